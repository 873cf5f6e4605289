//! A queue of frames in shared memory, with one consumer and either one producer or many.
//!
//! ```text
//! slots  | word header payload | word header ....... | word ...     one cache line each
//! bulk   |                       payload ........... |              when the slot is too small
//! ```
//!
//! A frame is published by one store to its slot's word, which holds the lengths and a stamp that
//! flips on each lap, so a small frame costs one cache miss. Both ends work out where a payload
//! lies from its length alone. A sole producer reads the consumer's position only when the ring
//! looks full.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AccessTracker, AtomicU64, prefetch_beyond, prefetch_for_read};

/// The bytes of header and payload that fit in a slot.
pub(crate) const INLINE: usize = 56;
pub(super) const LINE: usize = 64;

/// A producer asks for the line this many slots on, which the consumer read on the last lap. Any
/// nearer and it comes late; any further and the consumer's own prefetcher takes it back first.
const PREFETCH_AHEAD: usize = 4;
/// After a payload shorter than this, a producer asks for as many lines of the bulk area again. More
/// would take longer to ask for than the misses that they save.
const LONGEST_PREFETCH: usize = 4096;

#[derive(Default)]
#[repr(C, align(128))] // Processors fetch lines in pairs.
pub(super) struct Padded(pub(super) AtomicU64);

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Padded, size = 128, { 0: 0 });

/// Zeroed memory is an empty ring.
#[derive(Default)]
#[repr(C)]
pub(super) struct Positions {
    /// How far producers have claimed. A sole producer does not use it.
    claimed: Padded,
    consumed: Padded,
}

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Positions, size = 256, { claimed: 0, consumed: 128 });

#[repr(C, align(64))]
pub(super) struct Slot {
    pub(super) word: AtomicU64,
    pub(super) bytes: UnsafeCell<[u8; INLINE]>,
}

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Slot, size = LINE, { word: 0, bytes: 8 });

/// What a frame's word says besides its lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FrameInfo(u64);

// The word, from the lowest bit: stamp 1, control 1, header length 6, kind 8, length 24, source 24.
impl FrameInfo {
    pub(super) const SOURCES: u32 = 1 << 24;

    #[inline(always)]
    pub(super) fn new(source: u32, kind: u8, control: bool) -> Self {
        Self(u64::from(source) << 40 | u64::from(kind) << 8 | u64::from(control) << 1)
    }

    #[inline(always)]
    pub(super) fn source(self) -> u32 {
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
}

/// Slots and bulk bytes used so far, each modulo 2^32.
#[derive(Clone, Copy, Default)]
struct Position {
    slot: u32,
    bulk: u32,
}

impl Position {
    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, bulk: (bits >> 32) as u32 }
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        u64::from(self.slot) | u64::from(self.bulk) << 32
    }
}

/// Where a ring lies in this process.
#[derive(Clone)]
pub(super) struct Ring {
    positions: *const Positions,
    slots: *const Slot,
    bulk: *mut u8,
    slot_count: u32,
    bulk_size: u32,
    tracker: AccessTracker,
}

// SAFETY: the memory belongs to no thread, and the protocol orders all access to it.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// The three areas began zeroed, outlive the ring and all made from it, and are used only by
    /// one [`Consumer`], and either one [`Producer`] or any callers of [`Ring::push_shared`].
    /// Both sizes are powers of two, and `bulk_size` is from 128 bytes to 16 MiB.
    pub(super) unsafe fn new(
        positions: *const Positions,
        slots: *const [Slot],
        bulk: *mut [u8],
        tracker: AccessTracker,
    ) -> Self {
        let (slot_count, bulk_size) = (slots.len() as u32, bulk.len() as u32);
        Self { positions, slots: slots.cast(), bulk: bulk.cast(), slot_count, bulk_size, tracker }
    }

    /// Half of the bulk area always fits in an empty ring, wherever its position stands.
    #[inline(always)]
    pub(super) fn max_payload(&self) -> usize {
        self.bulk_size as usize / 2
    }

    #[inline(always)]
    fn positions(&self) -> &Positions {
        // SAFETY: alive by the contract of `new`, and made of atomics.
        unsafe { &*self.positions }
    }

    #[inline(always)]
    fn slot(&self, at: Position) -> &Slot {
        // SAFETY: the index is masked to the count, and a slot is all cells.
        unsafe { &*self.slots.add((at.slot & (self.slot_count - 1)) as usize) }
    }

    #[inline(always)]
    fn stamp(&self, at: Position) -> u64 {
        u64::from(at.slot & self.slot_count == 0)
    }

    /// Where the payload of a frame in the `slot` at `at` lies, and the position after that frame.
    #[inline(always)]
    fn place(
        &self,
        at: Position,
        slot: &Slot,
        header_len: usize,
        len: usize,
    ) -> (*mut u8, Position) {
        let bytes = slot.bytes.get().cast::<u8>();
        let slot = at.slot.wrapping_add(1);
        if header_len + len <= INLINE {
            return (bytes.wrapping_add(header_len), Position { slot, ..at });
        }
        assert!(header_len <= INLINE && len <= self.max_payload(), "frame too long");
        let size = len.next_multiple_of(LINE) as u32;
        let to_end = self.bulk_size - (at.bulk & (self.bulk_size - 1));
        let start = at.bulk.wrapping_add(if size > to_end { to_end } else { 0 });
        let payload = self.bulk.wrapping_add((start & (self.bulk_size - 1)) as usize);
        (payload, Position { slot, bulk: start.wrapping_add(size) })
    }

    #[inline(always)]
    fn holds(&self, from: Position, to: Position) -> bool {
        to.slot.wrapping_sub(from.slot) <= self.slot_count
            && to.bulk.wrapping_sub(from.bulk) <= self.bulk_size
    }

    #[inline(always)]
    fn consumed(&self) -> Position {
        Position::from_bits(self.positions().consumed.0.load(Acquire))
    }

    /// `word` is the frame's [`FrameInfo`] and the slot's stamp.
    ///
    /// # Safety
    /// The slot and `payload` are those of one position, whose space the caller alone has claimed for
    /// this frame.
    #[inline(always)]
    unsafe fn publish(
        &self,
        slot: &Slot,
        word: u64,
        header: &[u8],
        (payload, len): (*mut u8, usize),
        fill: impl FnOnce(&mut [u8]),
    ) {
        // Past the last slot this asks for a line that is of no use, which is cheaper than wrapping.
        prefetch_beyond::<{ PREFETCH_AHEAD * LINE }, _>(slot);
        let bytes = slot.bytes.get().cast::<u8>();
        self.tracker.writing(payload, len);
        self.tracker.writing(bytes, header.len());
        // The payload goes first: the consumer is reading the slot's line, and would take it
        // away again between a header and a late word.
        // SAFETY: `place` checked both lengths, and the consumer has released this space.
        unsafe {
            fill(slice::from_raw_parts_mut(payload, len));
            bytes.copy_from_nonoverlapping(header.as_ptr(), header.len());
        }
        let lengths = (len as u64) << 16 | (header.len() as u64) << 2;
        slot.word.store(word | lengths, Release);
    }

    /// Adds a frame as one producer of many. Returns false if the ring is full.
    pub(super) fn push_shared(
        &self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        // Read first, so that it cannot be ahead of the claimed position.
        let consumed = self.consumed();
        let claimed = &self.positions().claimed.0;
        let mut bits = claimed.load(Relaxed);
        loop {
            let at = Position::from_bits(bits);
            let (payload, next) = self.place(at, self.slot(at), header.len(), len);
            if !self.holds(consumed, next) {
                return false;
            }
            match claimed.compare_exchange(bits, next.bits(), Relaxed, Relaxed) {
                Ok(_) => {
                    // SAFETY: the exchange gave the space to this producer alone.
                    unsafe {
                        self.publish(
                            self.slot(at),
                            info.0 | self.stamp(at),
                            header,
                            (payload, len),
                            fill,
                        )
                    };
                    return true;
                }
                Err(newer) => bits = newer,
            }
        }
    }
}

/// The only writer of a ring.
pub(super) struct Producer {
    ring: Ring,
    source: u32,
    free: FreeSlots,
    /// The producer's position once `free` is used up.
    after_free: Position,
    /// The consumer's position when it was last read.
    consumed: Position,
    /// How many bytes of the bulk area the next frame probably takes.
    expected: usize,
}

/// The next slots, as far as they are known to be free and lie in one lap. A short frame needs no more.
struct FreeSlots {
    slots: Range<*const Slot>,
    /// The source, and the lap's stamp.
    word: u64,
}

// SAFETY: it only points at slots of a ring, which is `Send`.
unsafe impl Send for FreeSlots {}

impl Producer {
    pub(super) fn new(ring: Ring, source: u32) -> Self {
        let (start, free) =
            (Position::default(), FreeSlots { slots: ring.slots..ring.slots, word: 0 });
        let mut producer =
            Self { ring, source, free, after_free: start, consumed: start, expected: 0 };
        producer.move_to(start);
        producer
    }

    #[inline(always)]
    fn position(&self) -> Position {
        let left = (self.free.slots.end.addr() - self.free.slots.start.addr()) / size_of::<Slot>();
        Position { slot: self.after_free.slot.wrapping_sub(left as u32), ..self.after_free }
    }

    #[inline(always)]
    fn move_to(&mut self, at: Position) {
        let count = self.ring.slot_count;
        let (used, in_lap) = (at.slot.wrapping_sub(self.consumed.slot), at.slot & (count - 1));
        let (first, len) =
            (self.ring.slots.wrapping_add(in_lap as usize), count - used.max(in_lap));
        let word = FrameInfo::new(self.source, 0, false).0 | self.ring.stamp(at);
        self.free = FreeSlots { slots: first..first.wrapping_add(len as usize), word };
        self.after_free = Position { slot: at.slot.wrapping_add(len), ..at };
    }

    /// Asks for the lines of the next frame. The consumer's prefetcher may have taken them since the last.
    #[inline(always)]
    pub(super) fn prefetch_next(&mut self) {
        prefetch_beyond::<0, _>(self.free.slots.start);
        let expected = std::mem::take(&mut self.expected);
        self.prefetch_bulk(expected);
    }

    #[inline(always)]
    fn prefetch_bulk(&self, len: usize) {
        let start = self.after_free.bulk as usize;
        for at in (start..start + len).step_by(LINE) {
            prefetch_beyond::<0, _>(
                self.ring.bulk.wrapping_add(at & (self.ring.bulk_size as usize - 1)),
            );
        }
    }

    /// Reads the consumer's position. Returns whether it has moved, which makes the read a cache miss.
    #[inline(always)]
    pub(super) fn reload_consumed(&mut self) -> bool {
        std::mem::replace(&mut self.consumed, self.ring.consumed()).slot != self.consumed.slot
    }

    /// Adds a frame that fits in a slot, if the ring is known to have one free.
    #[inline(always)]
    pub(super) fn push_short(
        &mut self,
        kind: u8,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let slot = self.free.slots.start;
        if header.len() + len > INLINE || slot == self.free.slots.end {
            return false;
        }
        self.free.slots.start = slot.wrapping_add(1);
        let word = self.free.word | FrameInfo::new(0, kind, false).0;
        // SAFETY: the slot is among the ring's free ones, and there is no other producer.
        unsafe {
            let payload = (*slot).bytes.get().cast::<u8>().add(header.len());
            self.ring.publish(&*slot, word, header, (payload, len), fill);
        }
        true
    }

    /// Adds a frame. Returns false if the ring is full.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let (ring, at) = (&self.ring, self.position());
        let (payload, next) = ring.place(at, ring.slot(at), header.len(), len);
        if !ring.holds(self.consumed, next) {
            self.consumed = ring.consumed();
            if !ring.holds(self.consumed, next) {
                return false;
            }
        }
        // SAFETY: there is no other producer, and the space is free.
        unsafe {
            ring.publish(ring.slot(at), info.0 | ring.stamp(at), header, (payload, len), fill)
        };
        self.move_to(next);
        self.expected = if next.bulk != at.bulk && len < LONGEST_PREFETCH { len } else { 0 };
        self.prefetch_bulk(self.expected);
        true
    }
}

/// The only reader of a ring.
pub(super) struct Consumer {
    ring: Ring,
    at: Position,
    /// The slot there and the stamp that it will get, which is all that an idle poll needs.
    next: (*const Slot, u64),
}

// SAFETY: the pointer is to a slot of the ring, which is `Send`.
unsafe impl Send for Consumer {}

impl Consumer {
    pub(super) fn new(ring: Ring) -> Self {
        let at = Position::default();
        Self { next: (ring.slot(at), ring.stamp(at)), ring, at }
    }

    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        // SAFETY: the slot lives as long as the ring.
        unsafe { &*self.next.0 }.word.load(Relaxed) & 1 == self.next.1
    }

    /// Lends the next frame's [`FrameInfo`], header and payload to `take`, then frees its space.
    #[inline(always)]
    pub(super) fn pop<R>(&mut self, take: impl FnOnce(FrameInfo, &[u8], &[u8]) -> R) -> Option<R> {
        let (ring, at) = (&self.ring, self.at);
        // SAFETY: as above.
        let (slot, stamp) = (unsafe { &*self.next.0 }, self.next.1);
        let word = slot.word.load(Acquire);
        if word & 1 != stamp {
            return None;
        }
        let (header_len, len) = ((word >> 2 & 63) as usize, (word >> 16 & 0xff_ffff) as usize);
        let (payload, next) = ring.place(at, slot, header_len, len);
        // In a stream the producer is further on, and the misses overlap.
        prefetch_for_read(self.next.0.wrapping_add(PREFETCH_AHEAD));
        let header = slot.bytes.get().cast::<u8>();
        ring.tracker.reading(header, header_len);
        ring.tracker.reading(payload, len);
        // SAFETY: `place` checked both lengths, the stamp shows that the bytes are written, and
        // no producer touches them until the store below.
        let (header, payload) = unsafe {
            (slice::from_raw_parts(header, header_len), slice::from_raw_parts(payload, len))
        };
        let taken = take(FrameInfo(word), header, payload);
        self.at = next;
        self.next = (ring.slot(next), ring.stamp(next));
        ring.positions().consumed.0.store(next.bits(), Release);
        Some(taken)
    }
}
