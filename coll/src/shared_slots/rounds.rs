//! The protocol of the slots: when a rank may write its own, and when it may read another's.

use std::sync::atomic::AtomicU64 as LocalCounter;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::streaming::Streamer;
use super::sync::{
    self, AtomicU64, PAGE, SLOTS, SharedRegion, prefetch_for_read, prefetch_for_write,
};

pub(super) const LINE: usize = 64;
/// Processors fetch cache lines in pairs.
const SLOT: usize = 2 * LINE;
/// Where the data begins in a slot, which aligns every element.
const INLINE_DATA: usize = 16;
/// Where the buffer for longer data begins in a rank's part.
const BUFFER: usize = (1 + SLOTS as usize) * SLOT;
/// After data up to this long, a rank asks for as many lines of its buffer again.
const LONGEST_PREFETCH: usize = 1024;
/// A stamp holds the length of the data in this many bits, and above them the round plus one.
const LEN_BITS: u32 = 20;
pub(crate) const MAX_CAPACITY: usize = (1 << LEN_BITS) - 1;

/// The sizes of one rank's part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SlotLayout {
    /// The most bytes that a rank publishes in a round.
    pub(crate) capacity: usize,
    buffer_len: u64,
    pub(crate) bytes_per_rank: usize,
}

impl SlotLayout {
    /// The buffer holds at least `rounds` of the longest data, and at least two.
    pub(crate) fn new(capacity: usize, rounds: usize) -> Self {
        let buffer_len = (rounds.max(2) * capacity.next_multiple_of(LINE)).next_power_of_two();
        let bytes_per_rank = (BUFFER + buffer_len).next_multiple_of(PAGE);
        Self { capacity, buffer_len: buffer_len as u64, bytes_per_rank }
    }
}

/// One rank's view of the slots of all ranks on its node. Its counters are atomic only so that
/// schedules can share it: one executor at a time uses them.
#[derive(Debug)]
pub(crate) struct SharedSlots {
    memory: SharedRegion,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// Their ranks in the job.
    pub(super) members: Box<[u32]>,
    pub(crate) layout: SlotLayout,
    pub(super) streamer: Streamer,
    /// The rounds that have been given to this rank's runs.
    reserved: LocalCounter,
    /// The rounds that this rank has finished, which is the number of its current one.
    round: LocalCounter,
    /// The rounds that every rank is known to have finished.
    finished_by_all: LocalCounter,
    /// The bytes of the buffer that have ever been claimed, now and when each of the last rounds began.
    used: LocalCounter,
    used_before: [LocalCounter; SLOTS as usize],
    /// Where this rank's last claim lies in its part, and its length.
    place: LocalCounter,
    claimed: LocalCounter,
    /// The rank for which this one last had to wait.
    pub(super) awaited: LocalCounter,
}

impl SharedSlots {
    /// # Safety
    /// `memory` began zeroed, has the layout's bytes for each member, and is used only through their views of it.
    pub(crate) unsafe fn new(
        memory: SharedRegion,
        (rank, members): (u32, Box<[u32]>),
        layout: SlotLayout,
        streamer: Streamer,
    ) -> Self {
        let [reserved, round, finished_by_all, used, place, claimed, awaited] = Default::default();
        Self {
            memory,
            rank,
            size: members.len() as u32,
            members,
            layout,
            streamer,
            reserved,
            round,
            finished_by_all,
            used,
            used_before: Default::default(),
            place,
            claimed,
            awaited,
        }
    }

    /// A word before the buffer in a rank's part.
    #[inline(always)]
    pub(super) fn word(&self, rank: u32, offset: usize) -> &AtomicU64 {
        self.current().word(rank, offset)
    }

    #[inline(always)]
    pub(super) fn finished(&self, rank: u32) -> &AtomicU64 {
        self.word(rank, 0)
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

    #[inline(always)]
    pub(crate) fn current(&self) -> Round<'_> {
        let (number, stride) = (self.round(), self.layout.bytes_per_rank);
        let slot = (1 + (number % SLOTS) as usize) * SLOT;
        Round {
            slots: self,
            number,
            slot,
            base: self.memory.base(),
            stride,
            rank: self.rank,
            size: self.size,
        }
    }

    #[inline(never)]
    fn find_slowest(&self) {
        let others = (0..self.size).filter(|&rank| rank != self.rank);
        let slowest = others.map(|rank| (self.finished(rank).load(Acquire), rank)).min();
        let (finished, rank) = slowest.unwrap_or((u64::MAX, 0));
        self.finished_by_all.store(finished.min(self.round()), Relaxed);
        self.awaited.store(rank.into(), Relaxed);
    }

    /// The ranks that have neither published in this rank's unfinished round nor left it.
    pub(crate) fn late_ranks(&self) -> impl Iterator<Item = u32> {
        let is_late = |&rank: &u32| {
            self.current().read_stamp(rank).is_none()
                && self.finished(rank).load(Acquire) <= self.round()
        };
        (0..self.size).filter(|&rank| rank != self.rank && !self.is_idle()).filter(is_late)
    }
}

/// This rank's current round, with what each of its steps would otherwise load again.
#[derive(Clone, Copy)]
pub(crate) struct Round<'a> {
    pub(super) slots: &'a SharedSlots,
    number: u64,
    /// Where its slot lies in each part. That begins with the stamp, and the place of the data.
    slot: usize,
    base: *mut u8,
    stride: usize,
    pub(crate) rank: u32,
    pub(crate) size: u32,
}

impl<'a> Round<'a> {
    /// An address in a rank's part of the memory.
    #[inline(always)]
    fn at(self, rank: u32, offset: usize) -> *mut u8 {
        assert!(rank < self.size);
        self.base.wrapping_add(rank as usize * self.stride + offset)
    }

    #[inline(always)]
    pub(super) fn word(self, rank: u32, offset: usize) -> &'a AtomicU64 {
        debug_assert!(offset < BUFFER && (offset < SLOT || offset % SLOT < INLINE_DATA));
        // SAFETY: the words before the first slot and before each slot's data are only used atomically.
        unsafe { sync::word(&self.slots.memory, self.at(rank, offset)) }
    }

    /// Finds a place for `len` bytes to publish, which begins on a cache line unless it is in the slot. There is
    /// none while some rank may still read what that place, or the slot, last held.
    #[inline(always)]
    pub(crate) fn claim(self, len: usize) -> Option<*mut u8> {
        let SharedSlots { layout, finished_by_all, used, used_before, .. } = self.slots;
        assert!(len <= layout.capacity);
        let (mut place, mut end) = (self.slot + INLINE_DATA, None);
        if len > SLOT - INLINE_DATA {
            let (used, size) = (used.load(Relaxed), len.next_multiple_of(LINE) as u64);
            let to_end = layout.buffer_len - (used & (layout.buffer_len - 1));
            let start = used + if size > to_end { to_end } else { 0 };
            (place, end) =
                (BUFFER + (start & (layout.buffer_len - 1)) as usize, Some(start + size));
        }
        let is_free = || {
            let oldest = finished_by_all.load(Relaxed);
            let in_use = |end| end - used_before[(oldest % SLOTS) as usize].load(Relaxed);
            oldest + SLOTS > self.number && end.is_none_or(|end| in_use(end) <= layout.buffer_len)
        };
        if !is_free() && !(self.slots.find_slowest(), is_free()).1 {
            return None;
        }
        if let Some(end) = end {
            used.store(end, Relaxed);
        }
        self.slots.place.store(place as u64, Relaxed);
        self.slots.claimed.store(len as u64, Relaxed);
        Some(self.at(self.rank, place))
    }

    /// Where a rank's data lies, once it has claimed or published it. `reach` bytes from there are in its part,
    /// even if it has published fewer.
    #[inline(always)]
    pub(crate) fn data(self, rank: u32, reach: usize) -> *mut u8 {
        let place = match rank == self.rank {
            true => self.slots.place.load(Relaxed),
            false => self.word(rank, self.slot + 8).load(Relaxed),
        };
        self.at(rank, (place as usize).min(self.stride - reach))
    }

    /// Lets the other ranks read this rank's claim, and tells them `len`.
    #[inline(always)]
    pub(crate) fn publish(self, len: usize) {
        self.word(self.rank, self.slot + 8).store(self.slots.place.load(Relaxed), Relaxed);
        self.word(self.rank, self.slot).store((self.number + 1) << LEN_BITS | len as u64, Release);
    }

    #[inline(always)]
    fn read_stamp(self, rank: u32) -> Option<usize> {
        let len = self.word(rank, self.slot).load(Acquire) ^ (self.number + 1) << LEN_BITS;
        (len >> LEN_BITS == 0).then_some(len as usize)
    }

    /// The length of a rank's data, if it publishes that within so many more `tries`.
    #[inline(always)]
    pub(crate) fn published(self, rank: u32, mut tries: u32) -> Option<usize> {
        loop {
            match self.read_stamp(rank) {
                None if tries > 0 => tries -= 1,
                None => return (self.slots.awaited.store(rank.into(), Relaxed), None).1,
                len => return len,
            }
        }
    }

    /// Asks for a later slot of a rank that need not wait for this one, and so may have filled it already.
    #[inline(always)]
    pub(crate) fn read_ahead(self, rank: u32) {
        // Not the very next, which that rank may just have taken for writing.
        prefetch_for_read(self.at(rank, (1 + ((self.number + 2) % SLOTS) as usize) * SLOT));
    }

    /// Ends the round. `all_entered` says that the data which this rank has read shows every rank to
    /// have read all that it needs of the rounds before it.
    #[inline(always)]
    pub(crate) fn leave(self, all_entered: bool) {
        let SharedSlots { finished_by_all, used_before, .. } = self.slots;
        let (next, used) = (self.number + 1, self.slots.used.load(Relaxed));
        if all_entered {
            finished_by_all.store(self.number, Relaxed);
        }
        self.slots.round.store(next, Relaxed);
        used_before[(next % SLOTS) as usize].store(used, Relaxed);
        self.word(self.rank, 0).store(next, Release);
        // Taking the next lines from their last readers' caches outlasts the code before they are written.
        let slot = self.at(self.rank, (1 + (next % SLOTS) as usize) * SLOT);
        prefetch_for_write(slot);
        match self.slots.claimed.load(Relaxed) as usize {
            len if len <= LINE - INLINE_DATA => {}
            len if len <= SLOT - INLINE_DATA => prefetch_for_write(slot.wrapping_add(LINE)),
            len => {
                let start = (used & (self.slots.layout.buffer_len - 1)) as usize;
                let (data, lines) =
                    (self.at(self.rank, BUFFER + start), len.min(LONGEST_PREFETCH).div_ceil(LINE));
                (0..lines).for_each(|line| prefetch_for_write(data.wrapping_add(line * LINE)));
            }
        }
    }
}
