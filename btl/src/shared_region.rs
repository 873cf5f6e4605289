//! Memory that the ranks of one node map together, for layers that work on it directly.
//!
//! The file has no name, so nothing outlives the job; peers open it through `/proc`. Each part is
//! reserved before it is used, so lack of space is an error and never a SIGBUS.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::ptr::{self, NonNull};

use bytemuck::{Pod, Zeroable};
use rustix::fs::{FallocateFlags, MemfdFlags};
use rustix::mm::{MapFlags, ProtFlags};

/// What another process of the node needs in order to map a [`SharedRegion`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Ticket {
    pid: u32,
    fd: i32,
    /// Proves that the descriptor still stands for the same file.
    inode: u64,
    len: u64,
}

/// A mapping of shared memory, which begins zeroed and on a page.
#[derive(Debug)]
pub struct SharedRegion {
    base: NonNull<u8>,
    len: usize,
    /// The maker's keeps its ticket good.
    file: Option<File>,
}

// SAFETY: a mapping belongs to no thread, and this type only hands out its address.
unsafe impl Send for SharedRegion {}
// SAFETY: likewise.
unsafe impl Sync for SharedRegion {}

impl SharedRegion {
    /// Makes a region of `len` bytes, or of one if that is 0.
    pub fn create(len: usize) -> io::Result<(Self, Ticket)> {
        let len = len.max(1);
        let memory = rustix::system::sysinfo();
        // Reserving more would wake the out-of-memory killer instead of failing.
        if len as u64 / u64::from(memory.mem_unit) > memory.totalram + memory.totalswap {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let file = File::from(rustix::fs::memfd_create("ironrail", MemfdFlags::CLOEXEC)?);
        file.set_len(len as u64)?;
        let (pid, fd, inode) = (std::process::id(), file.as_raw_fd(), file.metadata()?.ino());
        Ok((Self::map(file, len)?, Ticket { pid, fd, inode, len: len as u64 }))
    }

    /// Maps a region whose maker has not [closed](Self::close) it.
    pub fn attach(ticket: Ticket) -> io::Result<Self> {
        let path = format!("/proc/{}/fd/{}", ticket.pid, ticket.fd);
        let file = (File::options().read(true).write(true).open(&path))
            .map_err(|error| io::Error::new(error.kind(), format!("{path}: {error}")))?;
        let found = file.metadata()?;
        if (found.ino(), found.len()) != (ticket.inode, ticket.len) {
            return Err(io::Error::other(format!("{path} is no longer the shared memory")));
        }
        Self::map(file, ticket.len as usize)
    }

    fn map(file: File, len: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, at a place of the kernel's choice, disturbs nothing.
        let base =
            unsafe { rustix::mm::mmap(ptr::null_mut(), len, access, MapFlags::SHARED, &file, 0)? };
        Ok(Self {
            base: NonNull::new(base.cast()).expect("mmap returned null"),
            len,
            file: Some(file),
        })
    }

    /// Gives a part its pages, near the caller's core. Some rank does so for each part, before it closes.
    pub fn reserve(&self, start: usize, len: usize) -> io::Result<()> {
        let file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let allocate =
            || rustix::fs::fallocate(file, FallocateFlags::empty(), start as u64, len as u64);
        if len == 0 { Ok(()) } else { Ok(rustix::io::retry_on_intr(allocate)?) }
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
    fn a_ticket_leads_to_the_same_memory_until_the_region_is_closed() {
        let (mut made, ticket) = SharedRegion::create(100).unwrap();
        let attached = SharedRegion::attach(ticket).unwrap();
        attached.reserve(0, 100).unwrap();
        made.close();
        // SAFETY: both mappings hold 100 bytes, and only this thread uses them.
        let seen = unsafe {
            made.base().add(99).write_volatile(7);
            attached.base().add(99).read_volatile()
        };
        assert_eq!(seen, 7);
        assert!(SharedRegion::attach(ticket).is_err());
        assert!(SharedRegion::create(1 << 60).is_err());
    }
}
