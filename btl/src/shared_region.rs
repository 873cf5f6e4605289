//! Memory that the ranks of one node map together, for layers that work on it directly.
//!
//! Each part is reserved before it is used, so lack of space is an error and never a SIGBUS.

use std::fs::File;
use std::ptr::{self, NonNull};
use std::{fmt, io};

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use rustix::mm::{MapFlags, ProtFlags};

use crate::descriptors::{Export, FileLocator, Import};
use crate::unnamed_file;

/// What another process of the node needs in order to map a [`SharedRegion`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct RegionHandle(FileLocator);

pin_layout!(RegionHandle, size = 56, { 0: 0 });

/// A mapping of shared memory, which begins zeroed and on a page.
pub struct SharedRegion {
    base: NonNull<u8>,
    len: usize,
    /// `None` once it is closed.
    file: Option<Backing>,
}

enum Backing {
    /// The creator's, which keeps the handle valid.
    Made(Export),
    Attached(File),
}

impl Backing {
    fn file(&self) -> &File {
        match self {
            Self::Made(export) => &export.files()[0],
            Self::Attached(file) => file,
        }
    }
}

impl fmt::Debug for SharedRegion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedRegion({} bytes at {:p})", self.len, self.base)
    }
}

// SAFETY: a mapping belongs to no thread, and this type only hands out its address.
unsafe impl Send for SharedRegion {}
// SAFETY: likewise.
unsafe impl Sync for SharedRegion {}

impl SharedRegion {
    /// Makes a region of `len` bytes, or of one if that is 0.
    pub fn create(len: usize) -> io::Result<(Self, RegionHandle)> {
        let len = len.max(1);
        let memory = rustix::system::sysinfo();
        // Reserving more would wake the out-of-memory killer instead of failing.
        if len as u64 / u64::from(memory.mem_unit) > memory.totalram + memory.totalswap {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let export = Export::new([unnamed_file::create("ironrail", None, len)?])?;
        let handle = RegionHandle(export.locator());
        Ok((Self::map(Backing::Made(export))?, handle))
    }

    /// Maps a region whose creator has not [closed](Self::close) it. The creator need not be
    /// polling.
    pub fn attach(handle: RegionHandle) -> io::Result<Self> {
        let [file] = Import::new(handle.0).wait()?;
        Self::map(Backing::Attached(file))
    }

    fn map(backing: Backing) -> io::Result<Self> {
        let file = backing.file();
        let len = file.metadata()?.len() as usize;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, at a place of the kernel's choice, disturbs nothing.
        let base =
            unsafe { rustix::mm::mmap(ptr::null_mut(), len, access, MapFlags::SHARED, file, 0)? };
        Ok(Self {
            base: NonNull::new(base.cast()).expect("mmap returned null"),
            len,
            file: Some(backing),
        })
    }

    /// Gives a part its pages, near the caller's core. Each part must be reserved by some rank,
    /// before that rank closes the region.
    pub fn reserve(&self, start: usize, len: usize) -> io::Result<()> {
        let backing = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        if len == 0 { Ok(()) } else { unnamed_file::reserve(backing.file(), start, len) }
    }

    /// The length in bytes.
    #[expect(clippy::len_without_is_empty, reason = "it is never empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Gives up the descriptor, once every peer has attached. The mapping stays.
    pub fn close(&mut self) {
        self.file = None;
    }

    /// The first byte.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        self.base.as_ptr()
    }
}

impl Drop for SharedRegion {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made.
        let _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_leads_to_the_same_memory_until_the_region_is_closed() {
        let (mut made, handle) = SharedRegion::create(100).unwrap();
        let attached = SharedRegion::attach(handle).unwrap();
        attached.reserve(0, 100).unwrap();
        made.close();
        // SAFETY: both mappings hold 100 bytes, and only this thread uses them.
        let seen = unsafe {
            made.base().add(99).write_volatile(7);
            attached.base().add(99).read_volatile()
        };
        assert_eq!(seen, 7);
        assert!(SharedRegion::attach(handle).is_err());
        assert!(SharedRegion::create(1 << 60).is_err());
    }
}
