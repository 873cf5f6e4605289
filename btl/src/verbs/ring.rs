//! The memory of an [eager RDMA](super::eager_rdma) ring.
//!
//! A frame in the ring takes a credit of the main lane, and the ring has a slot for each credit.
//! A frame ends at the end of its slot, with a [`Trailer`] whose last byte marks it complete. If the
//! receiver's adapter may place the bytes of a write in any order, a checksum must agree too. The
//! trailer also counts the sends that came before, which keeps the lane's order.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU8, Ordering};

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use ironrail_verbs::{Access, Buffer, Operation, ProtectionDomain, Remote, Result};
use rustc_hash::FxBuildHasher;

use super::wire::{Immediate, RingOffer};

const SLOT: usize = 256;
pub(super) const TRAILER: usize = size_of::<Trailer>();
/// The longest frame in a ring.
pub(super) const CAPACITY: usize = SLOT - TRAILER;

// Offsets in a ring's memory, before the slots.
/// The byte that the peer sets while it polls its own ring.
const OPEN: usize = 0;
/// A 0 and a 1, as sources for writing that byte of the peer.
pub(super) const BITS: usize = 64;
pub(super) const OFFER: usize = 72;
const SLOTS: usize = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    checksum: u32,
    immediate: u32,
    sends_before: u32,
    len: u8,
    unused: [u8; 2],
    lap: u8,
}

pin_layout!(Trailer, size = 16, {
    checksum: 0, immediate: 4, sends_before: 8, len: 12, unused: 13, lap: 15,
});

impl Trailer {
    /// The checksum of a frame and the rest of its trailer.
    #[inline(never)]
    fn checksum_with(self, frame: &[u8]) -> u32 {
        let hash =
            FxBuildHasher.hash_one((frame, bytemuck::bytes_of(&Self { checksum: 0, ..self })));
        (hash ^ hash >> 32) as u32
    }
}

/// A place in a ring. Neighbouring laps differ, and none is 0, so slots need no clearing.
#[derive(Clone, Copy)]
struct Position {
    slot: u32,
    lap: u8,
    slots: u32,
}

impl Position {
    fn first(slots: u32) -> Self {
        Self { slot: 0, lap: 1, slots }
    }

    fn end(self) -> usize {
        SLOTS + (self.slot as usize + 1) * SLOT
    }

    fn advance(&mut self) {
        self.slot += 1;
        if self.slot == self.slots {
            (self.slot, self.lap) = (0, self.lap % 255 + 1);
        }
    }
}

/// Our ring for a peer, and our place in its ring for us.
pub(super) struct Ring {
    pub(super) memory: Buffer,
    read: Position,
    pub(super) theirs: Option<Remote>,
    write: Position,
    /// Whether frames have checksums: those that we read, and those that we write.
    reads_checksums: bool,
    pub(super) writes_checksums: bool,
    pub(super) offered: bool,
    /// What we last wrote to the peer's [`OPEN`].
    pub(super) open: bool,
    /// Whether we wrote a frame since we last saw the peer's ring closed.
    pub(super) wrote: bool,
}

impl Ring {
    /// A ring of `slots` frames, for a peer whose own ring has `their_slots`.
    pub(super) fn new(
        domain: &ProtectionDomain,
        slots: u32,
        their_slots: u32,
        reads_checksums: bool,
    ) -> Result<Self> {
        let memory = Buffer::new(domain, SLOTS + slots as usize * SLOT, Access::REMOTE_WRITE)?;
        let Remote { address, key } = memory.remote(0);
        let offer = RingOffer { address, key: key.0, wants_checksums: reads_checksums.into() };
        // SAFETY: both places are in the new buffer, which nobody else knows of yet.
        unsafe {
            memory.as_ptr().add(BITS + 1).write(1);
            memory.as_ptr().add(OFFER).cast::<RingOffer>().write(offer);
        }
        Ok(Self {
            memory,
            read: Position::first(slots),
            theirs: None,
            write: Position::first(their_slots),
            reads_checksums,
            writes_checksums: false,
            offered: false,
            open: false,
            wrote: false,
        })
    }

    #[inline(always)]
    fn byte(&self, offset: usize) -> u8 {
        // SAFETY: callers name bytes of the ring, which only the adapter writes.
        unsafe { AtomicU8::from_ptr(self.memory.as_ptr().add(offset)) }.load(Ordering::Acquire)
    }

    /// Whether the peer polls its ring.
    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.theirs.is_some() && self.byte(OPEN) != 0
    }

    /// Ends `entry`, a frame with room for a trailer, and returns the write that delivers it.
    #[inline(always)]
    pub(super) fn seal(
        &mut self,
        entry: &mut [u8],
        immediate: Immediate,
        sends_before: u32,
    ) -> Operation {
        let len = entry.len() - TRAILER;
        let mut trailer = Trailer {
            checksum: 0,
            immediate: immediate.0,
            sends_before,
            len: len as u8,
            unused: [0; 2],
            lap: self.write.lap,
        };
        if self.writes_checksums {
            trailer.checksum = trailer.checksum_with(&entry[..len]);
        }
        entry[len..].copy_from_slice(bytemuck::bytes_of(&trailer));
        let mut place = self.theirs.expect("the ring is open");
        place.address += (self.write.end() - entry.len()) as u64;
        self.write.advance();
        self.wrote = true;
        Operation::Write(place)
    }

    /// The next frame, if it is complete and no send comes before it.
    ///
    /// # Safety
    /// The bytes are not used after the frame's credit is returned.
    #[inline(always)]
    pub(super) unsafe fn take(&mut self, sends_taken: u32) -> Option<(Immediate, &[u8])> {
        let end = self.read.end();
        if self.byte(end - 1) != self.read.lap {
            return None;
        }
        // SAFETY: the slot is complete, and the peer leaves it alone until it has the credit back.
        let slot =
            unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(end - SLOT), SLOT) };
        let trailer: Trailer = bytemuck::pod_read_unaligned(&slot[CAPACITY..]);
        let frame = &slot[CAPACITY.saturating_sub(trailer.len.into())..CAPACITY];
        if trailer.sends_before != sends_taken
            || self.reads_checksums && trailer.checksum != trailer.checksum_with(frame)
        {
            return None;
        }
        self.read.advance();
        Some((Immediate(trailer.immediate), frame))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_that_has_partly_landed_fails_its_checksum() {
        let trailer = Trailer { len: 64, lap: 2, ..Trailer::zeroed() };
        let (old, new): (Vec<u8>, Vec<u8>) = ((0..64).collect(), (100..164).collect());
        let whole = trailer.checksum_with(&new);
        for missing in 1..=64 {
            assert_ne!(trailer.checksum_with(&[&old[..missing], &new[missing..]].concat()), whole);
        }
        assert_ne!(Trailer { immediate: 1, ..trailer }.checksum_with(&new), whole);
        assert_eq!(Trailer { checksum: whole, ..trailer }.checksum_with(&new), whole);
    }
}
