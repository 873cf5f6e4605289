//! Wakes the ranks that have fallen asleep while they waited for this one.
//!
//! A rank that is about to sleep notes whom it waits for, and raises that rank's flag. Each rank looks at its
//! own flag after it has published or left a round. There is no fence before that look, so it can miss a
//! rank that is just falling asleep; that is why a first sleep is short.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::compiler_fence;

use ironrail_pml::Pml;
use ironrail_rte::Rank;

use super::SharedSlots;
use super::rounds::{LINE, Round};

/// Non-zero if some rank may be asleep for this one.
const IS_AWAITED: usize = LINE;
/// The rank that this one sleeps for, plus one.
const WAITS_FOR: usize = LINE + 8;

impl Round<'_> {
    /// Call it before waiting or returning, if this rank has published or left a round.
    #[inline(always)]
    pub(crate) fn wake_sleepers(self, pml: &mut Pml) {
        compiler_fence(SeqCst);
        if self.word(self.rank, IS_AWAITED).load(Relaxed) != 0 {
            self.slots.ring_doorbells(pml);
        }
    }
}

impl SharedSlots {
    /// Has the rank that this one last waited for ring its doorbell when it next moves on.
    pub(crate) fn arm(&self) {
        let awaited = self.awaited.load(Relaxed);
        self.word(self.rank, WAITS_FOR).store(awaited + 1, Relaxed);
        self.word(awaited as u32, IS_AWAITED).swap(1, Release);
    }

    #[cold]
    #[inline(never)]
    fn ring_doorbells(&self, pml: &mut Pml) {
        self.word(self.rank, IS_AWAITED).swap(0, Acquire);
        let us = u64::from(self.rank) + 1;
        for (rank, &member) in (0..).zip(&self.members) {
            let waits_for = self.word(rank, WAITS_FOR);
            if waits_for.load(Relaxed) == us
                && waits_for.compare_exchange(us, 0, Relaxed, Relaxed).is_ok()
            {
                pml.endpoints_mut().alert(Rank(member));
            }
        }
    }
}
