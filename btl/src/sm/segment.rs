//! The shared memory in which one rank receives.
//!
//! ```text
//! | header | senders' addresses | shared queue | free list | ring 0 | ring 1 | ... | cells |
//! ```
//!
//! Each part is reserved before it is used, so lack of space is an error and never a SIGBUS. Rings and cells
//! get their memory only as the traffic needs them.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use rustix::mm::{MapFlags, ProtFlags};

use super::address::Address;
use super::blocked::BlockedSenders;
use super::cells::{Place, Pool};
use super::claims::Claims;
use super::free_list::{Counts, FreeList};
use super::grants::Offers;
use super::permits::Permit;
use super::queue_lock::QueueLock;
use super::ring::Ring;
use super::shared_queue::{Positions, SharedQueue};
use super::slot::{LINE, Padded, SlotArray};
use super::sync::AccessTracker;
use crate::unnamed_file::{self, reserve};

/// Copies that one rank can have a peer help with at a time.
pub(super) const JOINT_COPIES: usize = 16;
/// Peers that can use cross-memory attach on one rank, and get a ring. Any more use the shared queue alone.
pub(super) const PERMITS: usize = 1024;
const PAGE: usize = 4096;
const SENDERS: usize = size_of::<Header>().next_multiple_of(PAGE);
const SHARED_QUEUE: usize = (SENDERS + PERMITS * size_of::<Address>()).next_multiple_of(PAGE);
const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

#[repr(C)]
pub(super) struct Header {
    pub(super) secret: AtomicU64,
    pub(super) queue_lock: QueueLock,
    pub(super) offers: Offers,
    /// Non-zero while the owner wants its doorbell rung for the next frame.
    pub(super) asleep: Padded,
    pub(super) blocked: BlockedSenders,
    pub(super) claims: [Claims; JOINT_COPIES],
    pub(super) permits: [Permit; PERMITS],
}

pin_layout!(Header, size = 10752, {
    secret: 0, queue_lock: 8, offers: 64, asleep: 128, blocked: 256, claims: 512, permits: 2560,
});

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Geometry {
    pub(super) rings: u32,
    /// In a ring, and in the shared queue.
    pub(super) slots: u32,
    /// Besides the one that each ring brings.
    pub(super) cells: u32,
    /// The bytes in one of them, and so in the longest payload.
    pub(super) cell_size: u32,
}

pin_layout!(Geometry, size = 16, { rings: 0, slots: 4, cells: 8, cell_size: 12 });

impl Geometry {
    fn is_valid(self) -> bool {
        self.slots.is_power_of_two()
            && self.slots <= 1 << 16
            && self.rings.max(self.cells) <= 1 << 16
            && self.cell_size.is_power_of_two()
            && (LINE..=8 << 20).contains(&(self.cell_size as usize))
            && self.pool_len() <= Place::REACH
    }

    /// A quarter of the cells' bytes, or two of the longest payloads.
    fn bulk_len(self) -> usize {
        (self.cells as usize / 4).max(2).next_power_of_two() * self.cell_size as usize
    }

    /// The bytes of some slots, with the positions before them.
    fn slots_len(self) -> usize {
        (size_of::<Positions>() + self.slots as usize * LINE).next_multiple_of(PAGE)
    }

    fn free_list_offset(self) -> usize {
        (SHARED_QUEUE + self.slots_len() + self.bulk_len()).next_multiple_of(PAGE)
    }

    /// So many more than there are cells that takers and the owner are not in one cache line.
    fn free_entries(self) -> usize {
        (2 * (self.cells + self.rings) as usize + LINE).next_power_of_two()
    }

    fn ring_offset(self, ring: u32) -> usize {
        let free_list = size_of::<Counts>() + self.free_entries() * size_of::<AtomicU32>();
        self.free_list_offset()
            + free_list.next_multiple_of(PAGE)
            + ring as usize * self.slots_len()
    }

    fn pool_len(self) -> usize {
        (self.cells as usize + self.rings as usize) * self.cell_size as usize
    }

    fn len(self) -> usize {
        self.ring_offset(self.rings) + self.pool_len()
    }

    pub(super) fn reserve_ring(self, file: &File, ring: u32) -> bool {
        reserve(file, self.ring_offset(ring), self.slots_len()).is_ok()
    }

    pub(super) fn reserve_cells(self, file: &File, bytes: Range<usize>) -> bool {
        reserve(file, self.ring_offset(self.rings) + bytes.start, bytes.len()).is_ok()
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
        reserve(&file, 0, SENDERS)?;
        reserve(&file, SHARED_QUEUE, geometry.ring_offset(0) - SHARED_QUEUE)?;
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

    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the first pages are reserved and aligned, and a header is all atomics.
        unsafe { self.base.cast().as_ref() }
    }

    fn at<T>(&self, offset: usize) -> *mut T {
        self.base.as_ptr().wrapping_add(offset).cast()
    }

    fn sender_offset(place: usize) -> usize {
        assert!(place < PERMITS);
        SENDERS + place * size_of::<Address>()
    }

    /// Leaves our address at the place of our permit, before our first frame. False if there is no space.
    pub(super) fn set_sender(&self, file: &File, place: usize, address: &Address) -> bool {
        let is_reserved = reserve(file, Self::sender_offset(place), size_of::<Address>()).is_ok();
        if is_reserved {
            // SAFETY: the place is reserved and ours, and the owner reads it only after hearing from us.
            unsafe { self.at::<Address>(Self::sender_offset(place)).write(*address) };
        }
        is_reserved
    }

    /// The address of a peer that has opened a ring, or asked to be woken.
    pub(super) fn sender(&self, place: usize) -> Address {
        // SAFETY: the place lies in the mapping, and any bytes are an address.
        unsafe { self.at::<Address>(Self::sender_offset(place)).read() }
    }

    pub(super) fn pool(&self) -> Pool {
        let geometry = self.geometry;
        let base = self.at::<u8>(geometry.ring_offset(geometry.rings)).expose_provenance();
        Pool { base, len: geometry.pool_len(), cell_size: geometry.cell_size as usize }
    }

    /// # Safety
    /// Some slots begin at `offset`, with their positions. The result is dropped before the segment.
    unsafe fn slots(&self, offset: usize) -> SlotArray {
        let first = self.at(offset + size_of::<Positions>());
        // SAFETY: the slots lie inside the mapping, and their number is valid.
        unsafe {
            SlotArray::new(
                ptr::slice_from_raw_parts(first, self.geometry.slots as usize),
                AccessTracker,
            )
        }
    }

    /// # Safety
    /// The result is dropped before the segment, and only the owner reads it.
    pub(super) unsafe fn shared_queue(&self) -> SharedQueue {
        let bulk = self.at(SHARED_QUEUE + self.geometry.slots_len());
        let bulk = ptr::slice_from_raw_parts_mut(bulk, self.geometry.bulk_len());
        // SAFETY: the three parts lie inside the mapping, aligned and apart, with valid sizes.
        unsafe { SharedQueue::new(self.at(SHARED_QUEUE), self.slots(SHARED_QUEUE), bulk) }
    }

    /// # Safety
    /// The result is dropped before the segment.
    pub(super) unsafe fn free_list(&self) -> FreeList {
        let offset = self.geometry.free_list_offset();
        let entries = self.at(offset + size_of::<Counts>());
        // SAFETY: as above.
        unsafe {
            FreeList::new(
                self.at(offset),
                ptr::slice_from_raw_parts(entries, self.geometry.free_entries()),
            )
        }
    }

    /// # Safety
    /// The ring has been offered to one peer. The result is dropped before the segment, and used as
    /// [`Ring::new`] demands.
    pub(super) unsafe fn ring(&self, ring: u32) -> Ring {
        assert!(ring < self.geometry.rings);
        let offset = self.geometry.ring_offset(ring);
        // SAFETY: as above.
        unsafe { Ring::new(self.at::<Padded>(offset), self.slots(offset)) }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `placeholder` made, and no ring outlives it.
        let _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.geometry.len()) };
    }
}
