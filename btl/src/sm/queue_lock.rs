//! Keeps the [shared queue](super::shared_queue) usable after a sender's death, where the job survives those.
//!
//! A sender that dies between claiming a slot and filling it would block the queue, and nothing would say whose
//! slot that is. So senders hold this lock around both steps. The hole is then the last slot, and the owner
//! takes it back.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ironrail_rte::Rank;

/// How often a sender looks again before it leaves the frame for a later poll.
const TRIES: u32 = 200;

/// Zero, or the holder's number and its process id.
#[repr(transparent)]
pub(super) struct QueueLock(AtomicU64);

impl QueueLock {
    /// Runs `push`, unless another sender keeps the lock.
    pub(super) fn while_held(&self, (rank, pid): (Rank, u32), push: impl FnOnce() -> bool) -> bool {
        let holder = u64::from(rank.0) << 32 | u64::from(pid);
        let is_taken = |_| {
            std::hint::spin_loop();
            self.0.load(Relaxed) == 0
                && self.0.compare_exchange(0, holder, Acquire, Relaxed).is_ok()
        };
        (0..TRIES).any(is_taken) && (push(), self.release()).0
    }

    /// The process id of `rank`, if that holds the lock.
    pub(super) fn held_by(&self, rank: Rank) -> Option<u32> {
        let word = self.0.load(Acquire);
        (word != 0 && word >> 32 == u64::from(rank.0)).then_some(word as u32)
    }

    pub(super) fn release(&self) {
        self.0.store(0, Release);
    }
}
