//! The queue into which any peer can write, with no setting up.
//!
//! It is [slots](super::slot), and a bulk area for the payloads that do not fit them. A producer claims
//! its place in both with one atomic update, and the consumer works that place out from the length.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::slot::{FrameInfo, INLINE, LINE, Padded, SlotArray, SlotReader};

/// Zeroed memory is an empty queue.
#[derive(Default)]
#[repr(C)]
pub(super) struct Positions {
    claimed: Padded,
    consumed: Padded,
}

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Positions, size = 256, { claimed: 0, consumed: 128 });

/// Slots and bulk bytes used so far, each modulo 2^32.
#[derive(Clone, Copy)]
struct Position {
    slot: u32,
    bulk: u32,
}

impl Position {
    fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, bulk: (bits >> 32) as u32 }
    }

    fn bits(self) -> u64 {
        u64::from(self.slot) | u64::from(self.bulk) << 32
    }
}

/// Where a shared queue lies in this process.
#[derive(Clone)]
pub(super) struct SharedQueue {
    positions: *const Positions,
    slots: SlotArray,
    bulk: *mut u8,
    bulk_size: u32,
}

// SAFETY: the memory belongs to no thread, and the protocol orders all access to it.
unsafe impl Send for SharedQueue {}

impl SharedQueue {
    /// # Safety
    /// The three parts began zeroed, outlive all that is made from the queue, and have one [`SharedConsumer`].
    /// The length of `bulk` is a power of two from 128 bytes to 16 MiB.
    pub(super) unsafe fn new(
        positions: *const Positions,
        slots: SlotArray,
        bulk: *mut [u8],
    ) -> Self {
        Self { positions, slots, bulk: bulk.cast(), bulk_size: bulk.len() as u32 }
    }

    fn positions(&self) -> &Positions {
        // SAFETY: they are alive by the contract of `new`, and atomic.
        unsafe { &*self.positions }
    }

    /// Where `len` bytes lie if `used` have gone before them, and how many have been used then. Half of
    /// the bulk area always fits in an empty queue, wherever its position stands.
    #[inline]
    fn place(&self, used: u32, len: usize) -> (*mut u8, u32) {
        assert!(len <= self.bulk_size as usize / 2, "frame too long");
        let size = len.next_multiple_of(LINE) as u32;
        let to_end = self.bulk_size - (used & (self.bulk_size - 1));
        let start = used.wrapping_add(if size > to_end { to_end } else { 0 });
        (self.bulk.wrapping_add((start & (self.bulk_size - 1)) as usize), start.wrapping_add(size))
    }

    /// Adds a frame. Returns false if the queue is full.
    pub(super) fn push(
        &self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        assert!(header.len() <= INLINE, "frame too long");
        let Positions { claimed, consumed } = self.positions();
        // Read first, so that it cannot be ahead of the claimed position.
        let consumed = Position::from_bits(consumed.0.load(Acquire));
        let mut bits = claimed.0.load(Relaxed);
        loop {
            let at = Position::from_bits(bits);
            let outside = (header.len() + len > INLINE).then(|| self.place(at.bulk, len));
            let next = Position {
                slot: at.slot.wrapping_add(1),
                bulk: outside.map_or(at.bulk, |it| it.1),
            };
            if next.slot.wrapping_sub(consumed.slot) > self.slots.count
                || next.bulk.wrapping_sub(consumed.bulk) > self.bulk_size
            {
                return false;
            }
            if let Err(newer) = claimed.0.compare_exchange(bits, next.bits(), Relaxed, Relaxed) {
                bits = newer;
                continue;
            }
            let (slot, word) = (self.slots.slot(at.slot), info.0 | self.slots.stamp(at.slot));
            // SAFETY: the exchange gave the space to this producer alone.
            unsafe { self.slots.publish(slot, word, header, (outside.map(|it| it.0), len), fill) };
            return true;
        }
    }
}

/// The only reader of a shared queue.
pub(super) struct SharedConsumer {
    queue: SharedQueue,
    reader: SlotReader,
    bulk: u32,
}

impl SharedConsumer {
    pub(super) fn new(queue: SharedQueue) -> Self {
        Self { reader: SlotReader::new(queue.slots.clone()), queue, bulk: 0 }
    }

    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        self.reader.is_ready()
    }

    /// Takes back the slots that are claimed and not filled. All others have been read, and no producer is at work.
    pub(super) fn drop_claims(&mut self) {
        let position = Position { slot: self.reader.position, bulk: self.bulk };
        self.queue.positions().claimed.0.store(position.bits(), Relaxed);
    }

    /// Lends the next frame's word, header and payload to `take`, then frees its space.
    #[inline(always)]
    pub(super) fn pop<R>(&mut self, take: impl FnOnce(FrameInfo, &[u8], &[u8]) -> R) -> Option<R> {
        let locate = |info: FrameInfo| {
            let payload;
            (payload, self.bulk) = self.queue.place(self.bulk, info.payload_len());
            payload.cast_const()
        };
        // SAFETY: the producer worked out the same place, and none touches it until the store below.
        let taken = unsafe { self.reader.read(locate, take) }?;
        let position = Position { slot: self.reader.position, bulk: self.bulk };
        self.queue.positions().consumed.0.store(position.bits(), Release);
        Some(taken)
    }
}
