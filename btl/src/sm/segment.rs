//! The shared memory in which one rank receives.
//!
//! ```text
//! | header | shared queue | ring 0 | ring 1 | ... |
//! ```
//!
//! Each part is reserved before it is used, so lack of space is an error and never a SIGBUS.

use std::fs::File;
use std::io;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use rustix::mm::{Advice, MapFlags, ProtFlags};

use super::claims::Claims;
use super::permits::Permit;
use super::ring::{LINE, Padded, Positions, Ring};
use super::sync::AccessTracker;
use crate::unnamed_file::{self, reserve};

/// Copies that one rank can have a peer help with at a time.
pub(super) const JOINT_COPIES: usize = 16;
/// Peers that can use cross-memory attach on one rank. Any more copy through the rings.
const PERMITS: usize = 1024;
const PAGE: usize = 4096;
const HEADER_SPACE: usize = size_of::<Header>().next_multiple_of(PAGE);
const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

#[repr(C)]
pub(super) struct Header {
    pub(super) secret: AtomicU64,
    rings_granted: AtomicU64,
    /// Non-zero while the owner wants its doorbell rung for the next frame.
    pub(super) asleep: Padded,
    pub(super) claims: [Claims; JOINT_COPIES],
    pub(super) permits: [Permit; PERMITS],
}

pin_layout!(Header, size = 10496, {
    secret: 0, rings_granted: 8, asleep: 128, claims: 256, permits: 2304,
});

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Geometry {
    pub(super) rings: u32,
    pub(super) slots: u32,
    pub(super) bulk: u32,
}

pin_layout!(Geometry, size = 12, { rings: 0, slots: 4, bulk: 8 });

impl Geometry {
    fn is_valid(self) -> bool {
        self.rings <= 1 << 16
            && self.slots.is_power_of_two()
            && self.slots <= 1 << 16
            && self.bulk.is_power_of_two()
            && (128..=16 << 20).contains(&self.bulk)
    }

    fn bulk_offset(self) -> usize {
        (size_of::<Positions>() + self.slots as usize * LINE).next_multiple_of(PAGE)
    }

    /// Where a queue begins. Queue 0 is the shared one.
    fn offset(self, queue: u32) -> usize {
        HEADER_SPACE
            + queue as usize * (self.bulk_offset() + self.bulk as usize).next_multiple_of(PAGE)
    }

    fn len(self) -> usize {
        self.offset(self.rings + 1)
    }
}

/// A mapping of one rank's segment.
pub(super) struct Segment {
    base: NonNull<u8>,
    geometry: Geometry,
}

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Segment {}

impl Segment {
    /// Makes this rank's segment, and the file that peers map.
    pub(super) fn create(directory: Option<&Path>, geometry: Geometry) -> io::Result<(Self, File)> {
        let file = unnamed_file::create("ironrail-sm", directory, geometry.len())?;
        reserve(&file, 0, geometry.offset(1))?;
        let mut segment = Self::placeholder(geometry)?;
        segment.map(&file)?;
        Ok((segment, file))
    }

    /// Takes the addresses for a segment whose file has yet to come. Until then they hold zeros.
    pub(super) fn placeholder(geometry: Geometry) -> io::Result<Self> {
        if !geometry.is_valid() {
            return Err(io::Error::other("its address is garbled"));
        }
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: a new mapping, at a place of the kernel's choice, disturbs nothing.
        let base =
            unsafe { rustix::mm::mmap_anonymous(ptr::null_mut(), geometry.len(), ACCESS, flags)? };
        Ok(Self { base: NonNull::new(base.cast()).expect("mmap returned null"), geometry })
    }

    /// Puts the file in the place of a placeholder's zeros.
    pub(super) fn map(&mut self, file: &File) -> io::Result<()> {
        let (base, len) = (self.base.as_ptr().cast(), self.geometry.len());
        if file.metadata()?.len() != len as u64 {
            return Err(io::Error::other("the segment is not the one that its address describes"));
        }
        // SAFETY: the addresses are this value's own, and nothing borrows them.
        unsafe {
            rustix::mm::mmap(base, len, ACCESS, MapFlags::SHARED | MapFlags::FIXED, file, 0)?
        };
        Ok(())
    }

    /// Puts private zeros back in the place of the file. If that fails, the file stays mapped.
    pub(super) fn unmap_file(&mut self) {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::FIXED;
        let (base, len) = (self.base.as_ptr().cast(), self.geometry.len());
        // SAFETY: the addresses are this value's own, and nothing borrows them.
        let _ = unsafe { rustix::mm::mmap_anonymous(base, len, ACCESS, flags) };
    }

    /// Gives the pages of a ring that is no longer read back to the system.
    pub(super) fn release_ring(&self, queue: u32) {
        let page = rustix::param::page_size();
        let start = self.geometry.offset(queue).next_multiple_of(page);
        let len = (self.geometry.offset(queue + 1) / page * page).saturating_sub(start);
        let start = self.base.as_ptr().wrapping_add(start).cast();
        // SAFETY: the pages belong to that ring alone, and a late writer only gets new ones.
        let _ = unsafe { rustix::mm::madvise(start, len, Advice::LinuxRemove) };
    }

    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the first pages are reserved and aligned, and a header is all atomics.
        unsafe { self.base.cast().as_ref() }
    }

    pub(super) fn has_ring_left(&self) -> bool {
        self.header().rings_granted.load(Relaxed) < self.geometry.rings.into()
    }

    /// Takes and reserves a ring for one producer, if the owner has one left and memory allows.
    pub(super) fn take_ring(&self, file: &File) -> Option<u32> {
        let queue = self.header().rings_granted.fetch_add(1, Relaxed) + 1;
        let queue = u32::try_from(queue).ok().filter(|&queue| queue <= self.geometry.rings)?;
        let (start, end) = (self.geometry.offset(queue), self.geometry.offset(queue + 1));
        reserve(file, start, end - start).ok().map(|()| queue)
    }

    /// # Safety
    /// The queue is 0 or came from [`take_ring`](Self::take_ring). The result is dropped before
    /// the segment, and used as [`Ring::new`] demands.
    pub(super) unsafe fn queue(&self, queue: u32) -> Ring {
        let geometry = self.geometry;
        assert!(queue <= geometry.rings);
        // SAFETY: the three areas lie inside the mapping, aligned and apart, with valid sizes.
        unsafe {
            let start = self.base.as_ptr().add(geometry.offset(queue));
            let slots = start.add(size_of::<Positions>()).cast();
            let bulk = start.add(geometry.bulk_offset());
            Ring::new(
                start.cast(),
                ptr::slice_from_raw_parts(slots, geometry.slots as usize),
                ptr::slice_from_raw_parts_mut(bulk, geometry.bulk as usize),
                AccessTracker,
            )
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `placeholder` made, and no ring outlives it.
        let _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.geometry.len()) };
    }
}
