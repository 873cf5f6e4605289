//! The shared memory on which the ranks of one node post their data for each other.
//!
//! ```text
//! rank 0 | rounds finished | slot 0: stamp, data... | slot 1 | slot 2 | slot 3 |
//! rank 1 | ...
//! ```
//!
//! All ranks go through the same numbered rounds, one at a time. In a round a rank may post once,
//! in its slot for that round, and read the others' posts where they lie. A stamp shares a line
//! with the first 48 bytes, so a small post is one cache miss for each reader. A reader's cache may
//! take the line for itself, so a rank avoids reading its own post: that would be a miss too.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use ironrail_btl::{Distance, SharedRegion, StreamingCopy, prefetch_for_write, streaming_copy};
use ironrail_pml::Buffer;

/// How many rounds a rank can be ahead of the slowest.
const SLOTS: u64 = 4;
/// Processors fetch lines in pairs.
const PAIR: usize = 128;
/// The data of a short post begins here, which aligns every element, and that of a long one on a line.
const DATA: usize = 16;
const LONG_DATA: usize = 64;
pub(super) const FIRST_LINE: usize = 64 - DATA;
/// A stamp is one more than the round, above the length of the post.
const LEN_BITS: u32 = 20;
pub(super) const MOST_ROOM: usize = (1 << LEN_BITS) - 1;

/// One rank's view of a board. Its counters are atomic only to be shared between plans: one
/// executor at a time uses them.
#[derive(Debug)]
pub(crate) struct Board {
    memory: SharedRegion,
    pub(super) rank: u32,
    pub(super) size: u32,
    /// The most bytes in a post.
    pub(super) room: usize,
    slot_len: usize,
    data: usize,
    /// Only on a board of long posts.
    streamer: Option<Mutex<Streamer>>,
    /// Rounds given to this rank's runs, and rounds that it has finished: the latter is the current one.
    booked: AtomicU64,
    round: AtomicU64,
    /// Rounds that every rank is known to have finished.
    floor: AtomicU64,
}

/// Writes long posts past the cache, unless the next rank is near.
#[derive(Debug)]
struct Streamer {
    distance: Distance,
    copy: StreamingCopy,
    /// That rank's finished rounds, when they were last read.
    seen: u64,
}

/// Where the posts of one round lie.
#[derive(Clone, Copy, Default)]
pub(crate) struct Posts {
    first: usize,
    stride: usize,
}

impl Posts {
    #[inline(always)]
    pub(crate) fn of(self, rank: u32) -> *mut u8 {
        (self.first + rank as usize * self.stride) as *mut u8
    }
}

fn slot_len(room: usize) -> usize {
    (LONG_DATA + room).next_multiple_of(PAIR)
}

impl Board {
    /// The bytes that each rank has.
    pub(super) fn share(room: usize) -> usize {
        PAIR + SLOTS as usize * slot_len(room)
    }

    /// With the latency below which a core is `near`, it is a board of long posts.
    ///
    /// # Safety
    /// `memory` began zeroed, has a [`share`](Self::share) for each of `size` ranks, and is used by
    /// nothing but their boards.
    pub(super) unsafe fn new(
        memory: SharedRegion,
        rank: u32,
        size: u32,
        room: usize,
        near: Option<Duration>,
    ) -> Self {
        let [booked, round, floor] = Default::default();
        let streamer = near.map(|near| {
            Mutex::new(Streamer { distance: Distance::new(near), copy: streaming_copy(), seen: 0 })
        });
        let data = if near.is_some() { LONG_DATA } else { DATA };
        Self {
            memory,
            rank,
            size,
            room,
            slot_len: slot_len(room),
            data,
            streamer,
            booked,
            round,
            floor,
        }
    }

    #[inline(always)]
    fn place(&self, rank: u32) -> *mut u8 {
        assert!(rank < self.size);
        self.memory.base().wrapping_add(rank as usize * (PAIR + SLOTS as usize * self.slot_len))
    }

    #[inline(always)]
    fn slot(&self, rank: u32) -> *mut u8 {
        self.place(rank).wrapping_add(PAIR + (self.round() % SLOTS) as usize * self.slot_len)
    }

    #[inline(always)]
    fn word(&self, at: *mut u8) -> &AtomicU64 {
        // SAFETY: a place and a slot each begin with an aligned word, which is only used atomically.
        unsafe { AtomicU64::from_ptr(at.cast()) }
    }

    #[inline(always)]
    pub(crate) fn round(&self) -> u64 {
        self.round.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.booked.load(Relaxed) == self.round()
    }

    /// Gives a run its rounds, and returns the first.
    #[inline(always)]
    pub(crate) fn book(&self, rounds: u64) -> u64 {
        let first = self.booked.load(Relaxed);
        self.booked.store(first + rounds, Relaxed);
        first
    }

    /// Whether everybody has finished with what this rank's slot held.
    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        let is_free = || self.floor.load(Relaxed) + SLOTS > self.round();
        is_free() || {
            let finished = (0..self.size).map(|rank| self.word(self.place(rank)).load(Acquire));
            self.floor.store(finished.min().unwrap_or(0), Relaxed);
            is_free()
        }
    }

    #[inline(always)]
    pub(crate) fn posts(&self) -> Posts {
        Posts {
            first: self.slot(0) as usize + self.data,
            stride: PAIR + SLOTS as usize * self.slot_len,
        }
    }

    /// Copies to a part of this rank's slot that begins on a line. Returns whether it has also made the
    /// copy `beside`, which it does if that costs less than making it afterwards.
    ///
    /// # Safety
    /// As for [`Buffer::copy_from`], for each pair, and the first two are equally long. Only
    /// the two of `beside` may overlap.
    #[inline(never)]
    pub(crate) unsafe fn stream(
        &self,
        from: &Buffer,
        to: &Buffer,
        beside: Option<[Buffer; 2]>,
    ) -> bool {
        let next = self.word(self.place((self.rank + 1) % self.size));
        let far_copy = self.streamer.as_ref().and_then(|streamer| {
            let Streamer { distance, copy, seen } = &mut *streamer.lock().ok()?;
            let is_near = distance
                .is_near(from.len(), || std::mem::replace(seen, next.load(Relaxed)) != *seen);
            (!is_near).then_some(*copy)
        });
        // SAFETY: the caller vouches for both.
        unsafe {
            match (far_copy, from.as_slice(), to.run()) {
                (Some(copy), Some(bytes @ [_, ..]), Some(slot)) => {
                    let len = bytes.len();
                    let beside =
                        beside.filter(|pair| pair.iter().all(|buffer| buffer.len() == len));
                    let runs = beside.and_then(|[from, to]| from.run().zip(to.run()));
                    let apart = runs.filter(|(from, to)| from.addr().abs_diff(to.addr()) >= len);
                    let near = apart
                        .map(|(from, to)| (from_raw_parts_mut(to, len), from_raw_parts(from, len)));
                    copy((from_raw_parts_mut(slot, len), bytes), near.unwrap_or_default());
                    apart.is_some()
                }
                _ => {
                    to.copy_from(from);
                    false
                }
            }
        }
    }

    /// Publishes the first `len` bytes of this rank's slot.
    #[inline(always)]
    pub(crate) fn post(&self, len: usize) {
        self.word(self.slot(self.rank)).store((self.round() + 1) << LEN_BITS | len as u64, Release);
    }

    /// The length of a rank's post, once it is there.
    #[inline(always)]
    pub(crate) fn posted(&self, rank: u32) -> Option<usize> {
        let stamp = self.word(self.slot(rank)).load(Acquire);
        ((stamp ^ (self.round() + 1) << LEN_BITS) >> LEN_BITS == 0)
            .then_some(stamp as usize & MOST_ROOM)
    }

    /// The ranks that have neither posted in this rank's unfinished round nor left it.
    pub(crate) fn late(&self) -> impl Iterator<Item = u32> {
        let is_late = |&rank: &u32| {
            self.posted(rank).is_none() && self.word(self.place(rank)).load(Acquire) <= self.round()
        };
        (0..self.size).filter(|&rank| rank != self.rank && !self.is_idle()).filter(is_late)
    }

    /// Ends the round. If its posts show that `all_came`, all have finished the rounds before it.
    #[inline(always)]
    pub(crate) fn leave(&self, all_came: bool) {
        let round = self.round();
        if all_came {
            self.floor.store(round, Relaxed);
        }
        self.round.store(round + 1, Relaxed);
        self.word(self.place(self.rank)).store(round + 1, Release);
        // Taking the next slot from its last readers lasts longer than the way to the next post.
        prefetch_for_write(self.slot(self.rank));
    }
}
