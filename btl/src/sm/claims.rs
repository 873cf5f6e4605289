//! Divides the chunks of one copy between its owner and a helper in another process.
//!
//! The owner claims from the front and the helper from the back, so each keeps to the same half
//! of a reused buffer. A helper that never comes leaves every chunk to the owner; one that comes
//! late finds another generation and does nothing.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::AtomicU64;

/// Added to the count of finished chunks when the helper could not copy one.
const FAILURE: u64 = 1 << 32;

/// Zeroed memory has nothing to claim.
#[derive(Default)]
#[repr(C, align(128))]
pub(super) struct Claims {
    /// The generation (32 bits), then the end and the start (16 each) of the unclaimed chunks.
    unclaimed: AtomicU64,
    helped: AtomicU64,
}

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Claims, size = 128, { unclaimed: 0, helped: 8 });

/// How the helper's share went.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Help {
    Working,
    Done,
    /// It has stopped, and some of its chunks are not copied.
    Failed,
}

impl Claims {
    /// Offers chunks `1..chunks`; the owner has chunk 0. The last copy's helper must have stopped.
    /// Returns the generation to tell the helper.
    pub(super) fn open(&self, chunks: u16) -> u32 {
        let generation = ((self.unclaimed.load(Relaxed) >> 32) as u32).wrapping_add(1);
        self.helped.store(0, Relaxed);
        self.unclaimed.store(u64::from(generation) << 32 | u64::from(chunks) << 16 | 1, Release);
        generation
    }

    fn claim(&self, generation: u32, step: fn(u64) -> u64) -> Option<u64> {
        let update = |word: u64| {
            let open = (word >> 32) as u32 == generation && (word as u16) < (word >> 16) as u16;
            open.then(|| step(word))
        };
        self.unclaimed.fetch_update(Acquire, Relaxed, update).ok()
    }

    /// The owner's next chunk.
    pub(super) fn claim_front(&self, generation: u32) -> Option<u16> {
        self.claim(generation, |word| word + 1).map(|word| word as u16)
    }

    /// The helper's next chunk, which it must then [`finish`](Self::finish).
    pub(super) fn claim_back(&self, generation: u32) -> Option<u16> {
        self.claim(generation, |word| word - (1 << 16)).map(|word| (word >> 16) as u16 - 1)
    }

    pub(super) fn finish(&self, copied: bool) {
        self.helped.fetch_add(if copied { 1 } else { 1 + FAILURE }, Release);
    }

    /// For the owner, once nothing is left to claim and the helper's share is `chunks`.
    pub(super) fn help(&self, chunks: u16) -> Help {
        match self.helped.load(Acquire) {
            count if count as u16 != chunks => Help::Working,
            count if count >= FAILURE => Help::Failed,
            _ => Help::Done,
        }
    }
}
