//! The buffers of one receive queue. They start few, and double when a burst uses half of them.

use ironrail_verbs::{ProtectionDomain, RcQueuePair, Result, SharedReceiveQueue};

use super::buffer_pool::BufferPool;
use super::queues::Queue;

/// The standard queue may grow by this many buffers for each connection.
const PER_CONNECTION: u32 = 16;

pub(super) struct ReceiveBuffers {
    /// `None` for the buffers of one queue pair, which is destroyed before them. Dropped before the buffers.
    pub(super) shared: Option<SharedReceiveQueue>,
    pool: BufferPool,
    /// A receive's identifier is this number, and then the buffer's in 32 bits.
    number: u64,
    queue: Queue,
    max_buffers: u32,
    unposted: u32,
    /// Arrivals since the completion queue was last found empty, and the module's count of such
    /// times.
    burst: u32,
    cq_drains: u32,
}

impl ReceiveBuffers {
    /// Pins about `initial_bytes` bytes now, and at most about `max_bytes` later. [`refill`](Self::refill) posts them.
    pub(super) fn new(
        domain: &ProtectionDomain,
        number: usize,
        queue: Queue,
        initial_bytes: usize,
        max_bytes: usize,
    ) -> Result<Self> {
        let count =
            |bytes: usize| (bytes / queue.buffer_size()).clamp(2, queue.buffers as usize) as u32;
        Ok(Self {
            shared: queue
                .shared
                .then(|| SharedReceiveQueue::new(domain, queue.buffers))
                .transpose()?,
            pool: BufferPool::new(
                domain,
                count(initial_bytes).min(queue.least_buffers),
                queue.buffer_size(),
            )?,
            number: number as u64,
            queue,
            max_buffers: count(max_bytes),
            unposted: 0,
            burst: 0,
            cq_drains: 0,
        })
    }

    /// Has the device report when peers together take the last buffer, since no alert could then arrive.
    pub(super) fn arm(&self) {
        // On a device that cannot, such an alert waits for the next poll.
        let _ = self.shared.as_ref().map(|shared| shared.arm(1));
    }

    /// The number of the [`ReceiveBuffers`] that a receive belongs to.
    #[inline(always)]
    pub(super) fn owner(id: u64) -> usize {
        (id >> 32) as usize
    }

    /// Frees a buffer, and lends its first `len` bytes.
    ///
    /// # Safety
    /// `id` is from the completion of a receive of this queue.
    #[inline(always)]
    pub(super) unsafe fn release(&mut self, id: u64, len: usize) -> &[u8] {
        self.unposted += 1;
        // SAFETY: the caller's promise.
        unsafe { self.pool.release(id as u32, len) }
    }

    /// After each arrival: adds buffers after a burst. Returns whether to refill the queue, as at the low-water mark.
    #[inline(always)]
    pub(super) fn replenish(
        &mut self,
        domain: &ProtectionDomain,
        cq_drains: u32,
        connections: usize,
    ) -> bool {
        if self.pool.len() < self.max_buffers {
            self.burst = if self.cq_drains == cq_drains { self.burst + 1 } else { 1 };
            self.cq_drains = cq_drains;
            if self.burst > self.pool.len() / 2 {
                self.grow(domain, connections as u32);
                return true;
            }
        }
        // The low-water mark is scaled to the buffers that exist so far.
        let used = u64::from(self.unposted) * u64::from(self.queue.buffers);
        used >= u64::from(self.queue.refill) * u64::from(self.pool.len())
    }

    #[cold]
    fn grow(&mut self, domain: &ProtectionDomain, connections: u32) {
        let most = self
            .max_buffers
            .min(self.queue.least_buffers + PER_CONNECTION * connections.saturating_sub(1));
        let count = self.pool.len().min(most.saturating_sub(self.pool.len()));
        self.burst = 0;
        if count > 0 && self.pool.grow(domain, count).is_err() {
            // Fewer buffers only make senders' adapters wait.
            self.max_buffers = self.pool.len();
        }
    }

    /// Posts the free buffers: to the shared queue, or else to their queue pair if it still works.
    pub(super) fn refill(&mut self, own: Option<&RcQueuePair>) -> Result<()> {
        if self.shared.is_none() && own.is_none() {
            return Ok(());
        }
        self.unposted = 0;
        let base = self.number << 32;
        let buffers = self.pool.take_all().map(|(id, segment)| (base | id, segment));
        // SAFETY: each buffer stays taken until its completion.
        unsafe {
            match (&self.shared, own) {
                (Some(shared), _) => shared.post(buffers),
                (None, own) => own.map_or(Ok(()), |pair| pair.receive(buffers)),
            }
        }
    }
}
