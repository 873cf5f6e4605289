//! The protocol of the slots: when a rank may write its own, and when it may read another's.

use std::sync::atomic::AtomicU64 as LocalCounter;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::streaming::Streamer;
use super::sync::{self, AtomicU64, SharedRegion, prefetch_for_write};

/// How many rounds a rank can be ahead of the slowest.
const SLOTS: u64 = 4;
/// Processors fetch cache lines in pairs.
const LINE_PAIR: usize = 128;
/// Where the data begins in a short slot, which aligns every element, and in a long one.
const SHORT_DATA: usize = 16;
const LONG_DATA: usize = 64;
/// The bytes of a short slot that share a cache line with its stamp.
pub(crate) const FIRST_LINE: usize = 64 - SHORT_DATA;
/// A stamp holds the length of the data in this many bits, and above them the round plus one.
const LEN_BITS: u32 = 20;
pub(crate) const MAX_CAPACITY: usize = (1 << LEN_BITS) - 1;

// A rank's part has no struct, since the length of a slot is a parameter. These pin its layout.
const _: () = {
    assert!(size_of::<u64>() <= SHORT_DATA && SHORT_DATA.is_multiple_of(align_of::<u128>()));
    assert!(SHORT_DATA + FIRST_LINE == LONG_DATA && 2 * LONG_DATA == LINE_PAIR);
};

/// One rank's view of the slots of all ranks on its node. Its counters are atomic only so that
/// schedules can share it: one executor at a time uses them.
#[derive(Debug)]
pub(crate) struct SharedSlots {
    memory: SharedRegion,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// The most bytes of data in a slot.
    pub(crate) capacity: usize,
    slot_len: usize,
    data_offset: usize,
    /// Only long slots have one.
    pub(crate) streamer: Option<Streamer>,
    /// The rounds that have been given to this rank's runs.
    reserved: LocalCounter,
    /// The rounds that this rank has finished, which is the number of its current one.
    round: LocalCounter,
    /// The rounds that every rank is known to have finished.
    finished_by_all: LocalCounter,
}

/// Where each rank's data of one round lies.
#[derive(Clone, Copy, Default)]
pub(crate) struct SlotAddresses {
    first: usize,
    stride: usize,
}

impl SlotAddresses {
    #[inline(always)]
    pub(crate) fn of(self, rank: u32) -> *mut u8 {
        (self.first + rank as usize * self.stride) as *mut u8
    }
}

fn slot_len(capacity: usize) -> usize {
    (LONG_DATA + capacity).next_multiple_of(LINE_PAIR)
}

impl SharedSlots {
    pub(crate) fn bytes_per_rank(capacity: usize) -> usize {
        LINE_PAIR + SLOTS as usize * slot_len(capacity)
    }

    /// With a `streamer`, they are long slots.
    ///
    /// # Safety
    /// `memory` began zeroed, has [`bytes_per_rank`](Self::bytes_per_rank) for each of `size` ranks,
    /// and is used only through their views of it.
    pub(crate) unsafe fn new(
        memory: SharedRegion,
        rank: u32,
        size: u32,
        capacity: usize,
        streamer: Option<Streamer>,
    ) -> Self {
        let [reserved, round, finished_by_all] = Default::default();
        let data_offset = if streamer.is_some() { LONG_DATA } else { SHORT_DATA };
        let slot_len = slot_len(capacity);
        Self {
            memory,
            rank,
            size,
            capacity,
            slot_len,
            data_offset,
            streamer,
            reserved,
            round,
            finished_by_all,
        }
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        LINE_PAIR + SLOTS as usize * self.slot_len
    }

    /// The start of a rank's part of the memory.
    #[inline(always)]
    fn part(&self, rank: u32) -> *mut u8 {
        assert!(rank < self.size);
        self.memory.base().wrapping_add(rank as usize * self.stride())
    }

    /// A rank's slot for this rank's current round.
    #[inline(always)]
    fn slot(&self, rank: u32) -> *mut u8 {
        self.part(rank).wrapping_add(LINE_PAIR + (self.round() % SLOTS) as usize * self.slot_len)
    }

    #[inline(always)]
    fn finished(&self, rank: u32) -> &AtomicU64 {
        // SAFETY: a rank's part begins with an aligned word, which is only used atomically.
        unsafe { sync::word(&self.memory, self.part(rank)) }
    }

    #[inline(always)]
    fn stamp(&self, rank: u32) -> &AtomicU64 {
        // SAFETY: so does a slot.
        unsafe { sync::word(&self.memory, self.slot(rank)) }
    }

    #[inline(always)]
    pub(crate) fn round(&self) -> u64 {
        self.round.load(Relaxed)
    }

    /// Whether this rank has finished every round that it has reserved.
    #[inline(always)]
    pub(crate) fn is_idle(&self) -> bool {
        self.reserved.load(Relaxed) == self.round()
    }

    /// Gives a run its rounds, and returns the first.
    #[inline(always)]
    pub(crate) fn reserve_rounds(&self, rounds: u64) -> u64 {
        let first = self.reserved.load(Relaxed);
        self.reserved.store(first + rounds, Relaxed);
        first
    }

    /// Whether every rank has finished with the data that this rank's slot last held.
    #[inline(always)]
    pub(crate) fn is_slot_free(&self) -> bool {
        let is_free = || self.finished_by_all.load(Relaxed) + SLOTS > self.round();
        is_free() || {
            let finished = (0..self.size).map(|rank| self.finished(rank).load(Acquire));
            self.finished_by_all.store(finished.min().unwrap_or(0), Relaxed);
            is_free()
        }
    }

    #[inline(always)]
    pub(crate) fn addresses(&self) -> SlotAddresses {
        SlotAddresses { first: self.slot(0) as usize + self.data_offset, stride: self.stride() }
    }

    /// A reader of the rounds that the next rank has finished. It does nothing but the one load.
    pub(crate) fn next_ranks_rounds(&self) -> impl Fn() -> u64 {
        let finished = self.finished((self.rank + 1) % self.size);
        move || finished.load(Relaxed)
    }

    /// Lets the other ranks read the first `len` bytes of this rank's slot.
    #[inline(always)]
    pub(crate) fn publish(&self, len: usize) {
        self.stamp(self.rank).store((self.round() + 1) << LEN_BITS | len as u64, Release);
    }

    /// The length of a rank's data for this round, once it has published it.
    #[inline(always)]
    pub(crate) fn published(&self, rank: u32) -> Option<usize> {
        let stamp = self.stamp(rank).load(Acquire);
        ((stamp ^ (self.round() + 1) << LEN_BITS) >> LEN_BITS == 0)
            .then_some(stamp as usize & MAX_CAPACITY)
    }

    /// The ranks that have neither published in this rank's unfinished round nor left it.
    pub(crate) fn late_ranks(&self) -> impl Iterator<Item = u32> {
        let is_late = |&rank: &u32| {
            self.published(rank).is_none() && self.finished(rank).load(Acquire) <= self.round()
        };
        (0..self.size).filter(|&rank| rank != self.rank && !self.is_idle()).filter(is_late)
    }

    /// Ends the round. `all_entered` says that the data which this rank has read shows every rank to
    /// have entered it, and so to have finished the rounds before it.
    #[inline(always)]
    pub(crate) fn leave(&self, all_entered: bool) {
        let round = self.round();
        if all_entered {
            self.finished_by_all.store(round, Relaxed);
        }
        self.round.store(round + 1, Relaxed);
        self.finished(self.rank).store(round + 1, Release);
        // Taking the next slot from its last readers' caches outlasts the code before it is written.
        prefetch_for_write(self.slot(self.rank));
    }
}
