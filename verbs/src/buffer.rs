//! Registered memory that owns its pages.

use std::ops::Range;
use std::{io, ptr};

use crate::{Access, Error, LocalKey, MemoryRegion, ProtectionDomain, Remote, Result, Segment};

/// Zeroed, page-aligned, registered memory. It shares no page with other data, and lends only raw
/// pointers, because the adapter may be writing to it.
pub struct Buffer {
    // Dropped first: deregistering precedes unmapping.
    region: MemoryRegion,
    pages: Pages,
}

struct Pages {
    start: *mut u8,
    len: usize,
}

// SAFETY: the mapping belongs to the process, and is reached only through raw pointers.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that nothing else owns.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

impl Buffer {
    /// Maps and registers `len` bytes.
    pub fn new(domain: &ProtectionDomain, len: usize, access: Access) -> Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::call("mmap", domain.context().name(), io::Error::last_os_error()));
        }
        let pages = Pages { start: start.cast(), len };
        // SAFETY: the pages outlive the region, and no reference to them is handed out.
        let region = unsafe { MemoryRegion::new(domain, pages.start, len, access) }?;
        Ok(Self { region, pages })
    }

    /// The first byte.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.pages.start
    }

    /// The key by which a work request names it.
    pub fn local_key(&self) -> LocalKey {
        self.region.local_key()
    }

    /// Part of the buffer, for a work request.
    ///
    /// # Panics
    ///
    /// If `range` is not within the buffer, or covers 4 GiB or more.
    #[inline]
    pub fn segment(&self, range: Range<usize>) -> Segment {
        assert!(range.end <= self.pages.len, "the segment is outside the buffer");
        let len = range.len().try_into().expect("a segment is shorter than 4 GiB");
        Segment::new(self.as_ptr().wrapping_add(range.start), len, self.region.local_key())
    }

    /// How a peer names the byte at `offset`.
    pub fn remote(&self, offset: usize) -> Remote {
        let address = self.as_ptr().wrapping_add(offset) as u64;
        Remote { address, key: self.region.remote_key() }
    }
}
