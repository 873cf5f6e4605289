//! The slots of which [rings](super::ring) and the [shared queue](super::shared_queue) are made.
//!
//! ```text
//! | word header payload | word header ....... | word ...     one cache line each
//! ```
//!
//! A frame is published by one store to its slot's word, which holds the lengths and a stamp that
//! flips on each lap, so a small frame costs one cache miss. A payload that does not fit lies elsewhere.

use std::cell::UnsafeCell;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AccessTracker, AtomicU64, prefetch_beyond, prefetch_for_read};

/// The bytes of header and payload that fit in a slot.
pub(crate) const INLINE: usize = 56;
pub(super) const LINE: usize = 64;

/// A producer asks for the line this many slots on, which the consumer read on the last lap. Any
/// nearer and it comes late; any further and the consumer's own prefetcher takes it back first.
pub(super) const PREFETCH_AHEAD: usize = 4;

/// The copy of this many bytes lasts longer than a cache miss.
const LONG: usize = 6 << 10;

#[derive(Default)]
#[repr(C, align(128))] // Processors fetch lines in pairs.
pub(super) struct Padded(pub(super) AtomicU64);

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Padded, size = 128, { 0: 0 });

#[repr(C, align(64))]
pub(super) struct Slot {
    pub(super) word: AtomicU64,
    pub(super) bytes: UnsafeCell<[u8; INLINE]>,
}

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Slot, size = LINE, { word: 0, bytes: 8 });

/// A frame's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FrameInfo(pub(super) u64);

// From the lowest bit: stamp 1, control 1, header length 6, kind 8, length 24, label 24.
impl FrameInfo {
    pub(super) const LABELS: u32 = 1 << 24;

    #[inline(always)]
    pub(super) fn new(kind: u8, control: bool) -> Self {
        Self(u64::from(kind) << 8 | u64::from(control) << 1)
    }

    /// In the shared queue, a frame's label is its sender. In a ring, it says where the payload lies.
    #[inline(always)]
    pub(super) fn with_label(self, label: u32) -> Self {
        Self(self.0 | u64::from(label) << 40)
    }

    #[inline(always)]
    pub(super) fn label(self) -> u32 {
        (self.0 >> 40) as u32
    }

    #[inline(always)]
    pub(super) fn kind(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// Whether the frame is for the transport itself.
    #[inline(always)]
    pub(super) fn is_control(self) -> bool {
        self.0 & 2 != 0
    }

    #[inline(always)]
    fn header_len(self) -> usize {
        (self.0 >> 2 & 63) as usize
    }

    #[inline(always)]
    pub(super) fn payload_len(self) -> usize {
        (self.0 >> 16 & 0xff_ffff) as usize
    }

    /// Whether the payload is in the slot.
    #[inline(always)]
    pub(super) fn is_inline(self) -> bool {
        self.header_len() + self.payload_len() <= INLINE
    }
}

/// Where the slots of one ring or queue lie in this process. Positions count slots modulo 2^32.
#[derive(Clone)]
pub(super) struct SlotArray {
    pub(super) first: *const Slot,
    pub(super) count: u32,
    tracker: AccessTracker,
}

// SAFETY: the memory belongs to no thread, and the protocol orders all access to it.
unsafe impl Send for SlotArray {}

impl SlotArray {
    /// # Safety
    /// The slots outlive this value and all made from it. Their number is a power of two.
    pub(super) unsafe fn new(slots: *const [Slot], tracker: AccessTracker) -> Self {
        Self { first: slots.cast(), count: slots.len() as u32, tracker }
    }

    #[inline(always)]
    pub(super) fn slot(&self, position: u32) -> &Slot {
        // SAFETY: the index is masked to the count, and a slot is all cells.
        unsafe { &*self.first.add((position & (self.count - 1)) as usize) }
    }

    #[inline(always)]
    pub(super) fn stamp(&self, position: u32) -> u64 {
        u64::from(position & self.count == 0)
    }

    /// `word` is the frame's [`FrameInfo`] and the slot's stamp. Without `outside`, the payload follows
    /// the header.
    ///
    /// # Safety
    /// The caller alone has claimed the slot and any `len` bytes `outside`. What goes into the slot fits.
    #[inline(always)]
    pub(super) unsafe fn publish(
        &self,
        slot: &Slot,
        word: u64,
        header: &[u8],
        (outside, len): (Option<*mut u8>, usize),
        fill: impl FnOnce(&mut [u8]),
    ) {
        // Past the last slot this asks for a line that is of no use, which is cheaper than wrapping.
        prefetch_beyond::<{ PREFETCH_AHEAD * LINE }, _>(slot);
        let bytes = slot.bytes.get().cast::<u8>();
        let payload = outside.unwrap_or(bytes.wrapping_add(header.len()));
        self.tracker.writing(payload, len);
        self.tracker.writing(bytes, header.len());
        // The payload goes first: the consumer is reading the slot's line, and would take it
        // away again between a header and a late word.
        // SAFETY: the caller's promise.
        unsafe {
            fill(slice::from_raw_parts_mut(payload, len));
            bytes.copy_from_nonoverlapping(header.as_ptr(), header.len());
        }
        let lengths = (len as u64) << 16 | (header.len() as u64) << 2;
        slot.word.store(word | lengths, Release);
    }
}

/// The place of the only reader of some slots.
pub(super) struct SlotReader {
    slots: SlotArray,
    pub(super) position: u32,
    /// The slot there and the stamp that it will get, which is all that an idle poll needs.
    next: (*const Slot, u64),
}

// SAFETY: the pointer is to one of the slots, which are `Send`.
unsafe impl Send for SlotReader {}

impl SlotReader {
    pub(super) fn new(slots: SlotArray) -> Self {
        Self { next: (slots.slot(0), slots.stamp(0)), slots, position: 0 }
    }

    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        // SAFETY: the slot lives as long as this value.
        unsafe { &*self.next.0 }.word.load(Relaxed) & 1 == self.next.1
    }

    /// Lends the next frame's word, header and payload to `take`, and moves on.
    ///
    /// # Safety
    /// `locate` gives the address at which the producer wrote a payload that is not in the slot. No
    /// producer touches either before `take` has said so, or the new position has been published.
    #[inline(always)]
    pub(super) unsafe fn read<R>(
        &mut self,
        locate: impl FnOnce(FrameInfo) -> *const u8,
        take: impl FnOnce(FrameInfo, &[u8], &[u8]) -> R,
    ) -> Option<R> {
        // SAFETY: as above.
        let slot = unsafe { &*self.next.0 };
        let info = FrameInfo(slot.word.load(Acquire));
        if info.0 & 1 != self.next.1 {
            return None;
        }
        let (header, header_len) = (slot.bytes.get().cast::<u8>().cast_const(), info.header_len());
        let payload = if info.is_inline() {
            header.wrapping_add(header_len)
        } else {
            assert!(header_len <= INLINE, "frame too long");
            // Behind a long fragment, the next has often been written already.
            if info.payload_len() >= LONG {
                prefetch_for_read(self.next.0.wrapping_add(1));
            }
            locate(info)
        };
        // In a stream the producer is further on, and the misses overlap.
        prefetch_for_read(self.next.0.wrapping_add(PREFETCH_AHEAD));
        self.slots.tracker.reading(header, header_len);
        self.slots.tracker.reading(payload, info.payload_len());
        // SAFETY: the stamp shows that the bytes are written, and the caller vouches for the rest.
        let (header, payload) = unsafe {
            let payload = slice::from_raw_parts(payload, info.payload_len());
            (slice::from_raw_parts(header, header_len), payload)
        };
        let taken = take(info, header, payload);
        self.position = self.position.wrapping_add(1);
        self.next = (self.slots.slot(self.position), self.slots.stamp(self.position));
        Some(taken)
    }
}
