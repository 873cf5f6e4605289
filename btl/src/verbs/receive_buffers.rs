//! The buffers of one receive queue. They start few, and double when a burst uses half of them.

use ironrail_verbs::{ProtectionDomain, Result, SharedReceiveQueue};

use super::buffer_pool::BufferPool;
use super::queues::Queue;

/// A receive's identifier is the number of its [`ReceiveBuffers`], then 8 bits of pool and 24 of buffer.
const POOL_SHIFT: u32 = 24;

pub(super) struct ReceiveBuffers {
    /// A per-peer queue is a shared one with a single user. Dropped before the buffers.
    pub(super) receives: SharedReceiveQueue,
    pools: Vec<BufferPool>,
    number: u64,
    queue: Queue,
    buffers: u32,
    max_buffers: u32,
    unposted: u32,
    /// Arrivals since the completion queue was last found empty, and the module's count of such
    /// times.
    burst: u32,
    cq_drains: u32,
}

impl ReceiveBuffers {
    /// Pins about `initial_bytes` bytes now, and at most about `max_bytes` later.
    pub(super) fn new(
        domain: &ProtectionDomain,
        number: usize,
        queue: Queue,
        initial_bytes: usize,
        max_bytes: usize,
    ) -> Result<Self> {
        let count =
            |bytes: usize| (bytes / queue.buffer_size()).clamp(2, queue.buffers as usize) as u32;
        let mut buffers = Self {
            receives: SharedReceiveQueue::new(domain, queue.buffers)?,
            pools: vec![BufferPool::new(domain, count(initial_bytes), queue.buffer_size())?],
            number: number as u64,
            queue,
            buffers: count(initial_bytes),
            max_buffers: count(max_bytes),
            unposted: 0,
            burst: 0,
            cq_drains: 0,
        };
        buffers.refill()?;
        buffers.arm();
        Ok(buffers)
    }

    /// Has the device report when peers together take the last buffer, since no alert could then arrive.
    pub(super) fn arm(&self) {
        if self.queue.shared {
            // On a device that cannot, such an alert waits for the next poll.
            let _ = self.receives.arm(1);
        }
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
        let (pool, index) = (id as u32 >> POOL_SHIFT, id as u32 % (1 << POOL_SHIFT));
        // SAFETY: the caller's promise.
        unsafe { self.pools[pool as usize].release(index, len) }
    }

    /// After each arrival: reposts used buffers at the low-water mark, and adds buffers after a
    /// burst.
    #[inline(always)]
    pub(super) fn replenish(&mut self, domain: &ProtectionDomain, cq_drains: u32) -> Result<()> {
        if self.buffers < self.max_buffers {
            self.burst = if self.cq_drains == cq_drains { self.burst + 1 } else { 1 };
            self.cq_drains = cq_drains;
            if self.burst > self.buffers / 2 {
                self.grow(domain);
                return self.refill();
            }
        }
        // The low-water mark is scaled to the buffers that exist so far.
        let used = u64::from(self.unposted) * u64::from(self.queue.buffers);
        match used >= u64::from(self.queue.refill) * u64::from(self.buffers) {
            true => self.refill(),
            false => Ok(()),
        }
    }

    #[cold]
    fn grow(&mut self, domain: &ProtectionDomain) {
        let count = self.buffers.min(self.max_buffers - self.buffers);
        self.burst = 0;
        match BufferPool::new(domain, count, self.queue.buffer_size()) {
            Ok(pool) => {
                self.pools.push(pool);
                self.buffers += count;
            }
            // Fewer buffers only make senders' adapters wait.
            Err(_) => self.max_buffers = self.buffers,
        }
    }

    fn refill(&mut self) -> Result<()> {
        self.unposted = 0;
        for (index, pool) in self.pools.iter_mut().enumerate() {
            let base = self.number << 32 | (index as u64) << POOL_SHIFT;
            let buffers = pool.take_all().map(|(id, segment)| (base | id, segment));
            // SAFETY: each buffer stays taken until its completion.
            unsafe { self.receives.post(buffers) }?;
        }
        Ok(())
    }
}
