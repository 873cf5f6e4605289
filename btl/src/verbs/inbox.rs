//! The buffers of one receive queue. They start few, and double when a burst uses half of them.

use ironrail_verbs::{ProtectionDomain, Result, SharedReceiveQueue};

use super::pool::Pool;
use super::queues::Queue;

/// A receive's identifier is the inbox's number, then 8 bits of pool and 24 of buffer.
const POOL_SHIFT: u32 = 24;

pub(super) struct Inbox {
    /// A per-peer queue is a shared one with a single user. Dropped before the buffers.
    pub(super) receives: SharedReceiveQueue,
    pools: Vec<Pool>,
    number: u64,
    queue: Queue,
    buffers: u32,
    most: u32,
    unposted: u32,
    /// Arrivals since the completion queue was last found empty, which was in this `lull`.
    burst: u32,
    lull: u32,
}

impl Inbox {
    /// Pins about `first` bytes now, and at most about `most` later.
    pub(super) fn new(
        domain: &ProtectionDomain,
        number: usize,
        queue: Queue,
        first: usize,
        most: usize,
    ) -> Result<Self> {
        let count =
            |bytes: usize| (bytes / queue.buffer_size()).clamp(2, queue.buffers as usize) as u32;
        let mut inbox = Self {
            receives: SharedReceiveQueue::new(domain, queue.buffers)?,
            pools: vec![Pool::new(domain, count(first), queue.buffer_size())?],
            number: number as u64,
            queue,
            buffers: count(first),
            most: count(most),
            unposted: 0,
            burst: 0,
            lull: 0,
        };
        inbox.refill()?;
        inbox.arm();
        Ok(inbox)
    }

    /// Has the device report when peers together take the last buffer, since no alert could then arrive.
    pub(super) fn arm(&self) {
        if self.queue.shared {
            // On a device that cannot, such an alert waits for the next poll.
            let _ = self.receives.arm(1);
        }
    }

    /// The number of the inbox that a receive belongs to.
    #[inline(always)]
    pub(super) fn owner(id: u64) -> usize {
        (id >> 32) as usize
    }

    /// Frees a buffer, and lends its first `len` bytes.
    ///
    /// # Safety
    /// `id` is from the completion of a receive of this inbox.
    #[inline(always)]
    pub(super) unsafe fn release(&mut self, id: u64, len: usize) -> &[u8] {
        self.unposted += 1;
        let (pool, index) = (id as u32 >> POOL_SHIFT, id as u32 % (1 << POOL_SHIFT));
        // SAFETY: the caller's promise.
        unsafe { self.pools[pool as usize].release(index, len) }
    }

    /// After each arrival: posts used buffers, and more of them, when it is time.
    #[inline(always)]
    pub(super) fn replenish(&mut self, domain: &ProtectionDomain, lull: u32) -> Result<()> {
        if self.buffers < self.most {
            self.burst = if self.lull == lull { self.burst + 1 } else { 1 };
            self.lull = lull;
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
        let count = self.buffers.min(self.most - self.buffers);
        self.burst = 0;
        match Pool::new(domain, count, self.queue.buffer_size()) {
            Ok(pool) => {
                self.pools.push(pool);
                self.buffers += count;
            }
            // Fewer buffers only make senders' adapters wait.
            Err(_) => self.most = self.buffers,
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
