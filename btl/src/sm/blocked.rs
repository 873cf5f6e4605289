//! Wakes the senders that have fallen asleep while they waited for room.
//!
//! A sender that arms itself marks the place of its [permit](super::permits) in the receiver's header. The
//! receiver looks there whenever it has read a frame.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::SharedMemory;
use super::segment::PERMITS;

const BITS: usize = u64::BITS as usize;

#[repr(C, align(128))]
pub(super) struct BlockedSenders {
    /// A bit for each word of `places` that is not 0.
    words: AtomicU64,
    places: [AtomicU64; PERMITS / BITS],
}

ironrail_datatype::pin_layout!(BlockedSenders, size = 256, { words: 0, places: 8 });

impl BlockedSenders {
    pub(super) fn add(&self, place: usize) {
        self.places[place / BITS].fetch_or(1 << (place % BITS), Release);
        self.words.fetch_or(1 << (place / BITS), Release);
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.words.load(Relaxed) == 0
    }
}

fn set_bits(word: u64) -> impl Iterator<Item = usize> {
    (0..BITS).filter(move |bit| word >> bit & 1 != 0)
}

impl SharedMemory {
    #[cold]
    #[inline(never)]
    pub(super) fn wake_blocked_senders(&mut self) {
        for word in set_bits(self.segment.header().blocked.words.swap(0, Acquire)) {
            for bit in set_bits(self.segment.header().blocked.places[word].swap(0, Acquire)) {
                let address = self.segment.sender(word * BITS + bit);
                if let Ok(sender) = self.attach(address.rank(), address, false) {
                    self.peers[sender.0 as usize].wake();
                }
            }
        }
    }
}
