//! The shared memory in which one rank receives.
//!
//! ```text
//! | header | shared queue | ring 0 | ring 1 | ... |
//! ```
//!
//! The file has no name, so nothing outlives the job; peers open it through `/proc`. Each part is
//! reserved before it is used, so lack of space is an error and never a SIGBUS.

use std::fs::File;
use std::io;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
use rustix::fs::{FallocateFlags, MemfdFlags, Mode, OFlags};
use rustix::mm::{MapFlags, ProtFlags};

use super::claims::Claims;
use super::ring::{LINE, Padded, Positions, Ring, Slot};
use super::sync::Witness;

/// Copies that one rank can have a peer help with at a time.
pub(super) const JOINT_COPIES: usize = 16;
const PAGE: usize = 4096;

#[repr(C)]
pub(super) struct Header {
    pub(super) token: AtomicU64,
    rings_granted: AtomicU64,
    /// Non-zero while the owner wants its doorbell rung for the next frame.
    pub(super) asleep: Padded,
    pub(super) claims: [Claims; JOINT_COPIES],
}

const _: () = assert!(size_of::<Header>() <= PAGE && size_of::<Slot>() == LINE);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Geometry {
    pub(super) rings: u32,
    pub(super) slots: u32,
    pub(super) bulk: u32,
}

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
        PAGE + queue as usize * (self.bulk_offset() + self.bulk as usize).next_multiple_of(PAGE)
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
    /// Makes this rank's segment. Peers can attach while the file stays open.
    pub(super) fn create(directory: Option<&Path>, geometry: Geometry) -> io::Result<(Self, File)> {
        let file = File::from(match directory {
            Some(directory) => {
                let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
                rustix::fs::open(directory, flags, Mode::RUSR | Mode::WUSR)?
            }
            None => rustix::fs::memfd_create("ironrail-sm", MemfdFlags::CLOEXEC)?,
        });
        file.set_len(geometry.len() as u64)?;
        reserve(&file, 0, geometry.offset(1))?;
        Ok((Self::map(&file, geometry)?, file))
    }

    pub(super) fn map(file: &File, geometry: Geometry) -> io::Result<Self> {
        if !geometry.is_valid() || file.metadata()?.len() != geometry.len() as u64 {
            return Err(io::Error::other("the segment is not the one that its address describes"));
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, at a place of the kernel's choice, disturbs nothing.
        let base = unsafe {
            rustix::mm::mmap(ptr::null_mut(), geometry.len(), access, MapFlags::SHARED, file, 0)?
        };
        Ok(Self { base: NonNull::new(base.cast()).expect("mmap returned null"), geometry })
    }

    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the first page is reserved and aligned, and a header is all atomics.
        unsafe { self.base.cast().as_ref() }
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
                Witness,
            )
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no ring outlives it.
        let _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.geometry.len()) };
    }
}

fn reserve(file: &File, start: usize, len: usize) -> io::Result<()> {
    let allocate =
        || rustix::fs::fallocate(file, FallocateFlags::empty(), start as u64, len as u64);
    Ok(rustix::io::retry_on_intr(allocate)?)
}
