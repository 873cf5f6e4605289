//! A queue of frames in shared memory, with one producer and one consumer.
//!
//! It is only [slots](super::slot); a longer payload lies in a [cell](super::cells). The producer reads
//! the consumer's position only when the ring looks full.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::slot::{FrameInfo, INLINE, Padded, Slot, SlotArray, SlotReader};
use super::sync::prefetch_beyond;

/// Where a ring lies in this process. Zeroed memory is an empty one.
#[derive(Clone)]
pub(super) struct Ring {
    consumed: *const Padded,
    slots: SlotArray,
}

// SAFETY: the memory belongs to no thread, and the protocol orders all access to it.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// Both parts are empty, outlive all that is made from the ring, and are used only by one [`Producer`]
    /// and one [`Consumer`].
    pub(super) unsafe fn new(consumed: *const Padded, slots: SlotArray) -> Self {
        Self { consumed, slots }
    }

    #[inline(always)]
    fn consumed(&self) -> &Padded {
        // SAFETY: it is alive by the contract of `new`, and atomic.
        unsafe { &*self.consumed }
    }
}

/// The only writer of a ring.
pub(super) struct Producer {
    ring: Ring,
    /// The next slots, as far as they are known to be free and lie in one lap.
    free: Range<*const Slot>,
    /// The stamp of their lap.
    stamp: u64,
    /// The position once they are used up.
    after_free: u32,
    /// The consumer's position when it was last read.
    consumed: u32,
    is_open: bool,
}

// SAFETY: it only points at slots of a ring, which is `Send`.
unsafe impl Send for Producer {}

impl Producer {
    pub(super) fn new(ring: Ring) -> Self {
        let free = ring.slots.first..ring.slots.first;
        let mut producer = Self { ring, free, stamp: 0, after_free: 0, consumed: 0, is_open: true };
        producer.find_free();
        producer
    }

    /// From now on it has no free slot, and touches nothing.
    pub(super) fn close(&mut self) {
        (self.free.start, self.is_open) = (self.free.end, false);
    }

    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether a frame can be pushed without [`find_free`](Self::find_free).
    #[inline(always)]
    pub(super) fn has_free(&self) -> bool {
        self.free.start != self.free.end
    }

    /// For when the free slots are used up: finds more by the consumer's position as it was last read.
    pub(super) fn find_free(&mut self) -> bool {
        debug_assert!(self.is_open && !self.has_free());
        let (slots, at) = (&self.ring.slots, self.after_free);
        let in_lap = at & (slots.count - 1);
        let first = slots.first.wrapping_add(in_lap as usize);
        let len = self.room().min(slots.count - in_lap);
        (self.free, self.stamp) = (first..first.wrapping_add(len as usize), slots.stamp(at));
        self.after_free = at.wrapping_add(len);
        len > 0
    }

    /// How many slots there are.
    pub(super) fn capacity(&self) -> u32 {
        self.ring.slots.count
    }

    /// How many of them are known to be empty, beyond the free ones.
    pub(super) fn room(&self) -> u32 {
        self.capacity() - self.after_free.wrapping_sub(self.consumed)
    }

    /// Reads the consumer's position. Returns whether it has moved, which makes the read a cache miss.
    #[inline(always)]
    pub(super) fn reload_consumed(&mut self) -> bool {
        let consumed = self.ring.consumed().0.load(Acquire) as u32;
        std::mem::replace(&mut self.consumed, consumed) != consumed
    }

    /// Asks for the next slot. The consumer's prefetcher may have taken it since the last frame.
    #[inline(always)]
    pub(super) fn prefetch_next(&self) {
        prefetch_beyond::<0, _>(self.free.start);
    }

    /// Adds a frame if there is a free slot, and the frame fits it or has a place `outside`.
    ///
    /// # Safety
    /// Any `len` bytes `outside` are the caller's, and are what the frame's label tells the consumer.
    #[inline(always)]
    pub(super) unsafe fn push(
        &mut self,
        info: FrameInfo,
        header: &[u8],
        (outside, len): (Option<*mut u8>, usize),
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let slot = self.free.start;
        if header.len() + if outside.is_some() { 0 } else { len } > INLINE || !self.has_free() {
            return false;
        }
        self.free.start = slot.wrapping_add(1);
        // SAFETY: the slot is among the ring's free ones, and there is no other producer.
        unsafe {
            self.ring.slots.publish(&*slot, info.0 | self.stamp, header, (outside, len), fill)
        };
        true
    }
}

/// The only reader of a ring.
pub(super) struct Consumer {
    ring: Ring,
    reader: SlotReader,
}

impl Consumer {
    pub(super) fn new(ring: Ring) -> Self {
        Self { reader: SlotReader::new(ring.slots.clone()), ring }
    }

    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        self.reader.is_ready()
    }

    /// How many frames it has read, modulo 2^32.
    pub(super) fn position(&self) -> u32 {
        self.reader.position
    }

    /// Lends the next frame's word, header and payload to `take`, then frees its slot.
    ///
    /// # Safety
    /// As for [`SlotReader::read`].
    #[inline(always)]
    pub(super) unsafe fn pop<R>(
        &mut self,
        locate: impl FnOnce(FrameInfo) -> *const u8,
        take: impl FnOnce(FrameInfo, &[u8], &[u8]) -> R,
    ) -> Option<R> {
        // SAFETY: the caller's promise is passed on.
        let taken = unsafe { self.reader.read(locate, take) }?;
        self.ring.consumed().0.store(self.reader.position.into(), Release);
        Some(taken)
    }

    /// Makes the ring a new one, once its producer has closed it.
    pub(super) fn clear(self) {
        let Ring { slots, .. } = &self.ring;
        (0..slots.count).for_each(|position| slots.slot(position).word.store(0, Relaxed));
        self.ring.consumed().0.store(0, Relaxed);
    }
}
