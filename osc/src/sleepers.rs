//! Wakes the ranks of this node that have fallen asleep while they waited for a lock or a guard.
//!
//! A rank that is about to sleep marks itself in the control block that it watches. Whoever changes a word of
//! that block looks at the marks afterwards.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use ironrail_bml::Endpoints;

use crate::Osc;
use crate::control::{Block, SLEEPERS};
use crate::state::WindowState;

impl Osc {
    /// Has a wake descriptor made readable when a word changes that a call has waited for since the last time.
    /// Try that call once more before sleeping.
    pub fn arm(&mut self) {
        for (window, rank) in self.watched.drain(..) {
            if let Some(state) = self.windows.find(window)
                && let Some(block) = state.targets.get(rank).and_then(|target| target.control)
            {
                block.word(SLEEPERS).fetch_or(1 << (state.rank % u64::BITS), SeqCst);
            }
        }
    }
}

impl WindowState {
    /// Call it after changing a word of the block.
    #[inline(always)]
    pub(crate) fn wake_sleepers(&self, block: Block, endpoints: &mut Endpoints) {
        if block.word(SLEEPERS).load(Relaxed) != 0 {
            self.ring_doorbells(block, endpoints);
        }
    }

    #[cold]
    fn ring_doorbells(&self, block: Block, endpoints: &mut Endpoints) {
        let marks = block.word(SLEEPERS).swap(0, SeqCst);
        for (rank, target) in self.targets.iter() {
            if marks >> (rank % u64::BITS) & 1 != 0 && target.control.is_some() && rank != self.rank
            {
                endpoints.alert(target.rank);
            }
        }
    }
}
