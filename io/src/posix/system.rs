//! The system calls that the standard library lacks. They go through the C library, where I/O profilers see them.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;

fn checked(result: impl TryInto<usize>) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}

pub(super) fn read_at(
    file: &File,
    buffers: &mut [IoSliceMut<'_>],
    offset: u64,
) -> io::Result<usize> {
    if let [only] = buffers {
        return file.read_at(only, offset);
    }
    // SAFETY: the slices have the layout of `iovec`, and are borrowed for writing.
    checked(unsafe {
        libc::preadv(file.as_raw_fd(), buffers.as_ptr().cast(), buffers.len() as i32, offset as i64)
    })
}

pub(super) fn write_at(file: &File, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
    if let [only] = buffers {
        return file.write_at(only, offset);
    }
    // SAFETY: the slices have the layout of `iovec`.
    checked(unsafe {
        libc::pwritev(
            file.as_raw_fd(),
            buffers.as_ptr().cast(),
            buffers.len() as i32,
            offset as i64,
        )
    })
}

pub(super) fn preallocate(file: &File, size: u64) -> io::Result<()> {
    loop {
        // SAFETY: the call takes no memory.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as i64) } {
            0 => return Ok(()),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}

/// Waits for the pages that are being written to the device, starts no others, and reports any that have failed.
pub(super) fn check_writeback(file: &File) -> io::Result<()> {
    // SAFETY: the call takes no memory.
    match checked(unsafe {
        libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WAIT_BEFORE)
    }) {
        Err(error)
            if matches!(error.raw_os_error(), Some(libc::EIO | libc::ENOSPC | libc::EDQUOT)) =>
        {
            Err(error)
        }
        _ => Ok(()),
    }
}

pub(super) fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is owned, and is gone afterwards whatever the call returns.
    match checked(unsafe { libc::close(file.into_raw_fd()) }) {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
        _ => Ok(()),
    }
}

/// One of the `F_OFD_` commands, with a kind of lock. Gives the kind that the call leaves in its argument.
pub(super) fn lock(file: &File, command: i32, kind: i32, bytes: &Range<u64>) -> io::Result<i32> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: bytes.start as i64,
        l_len: (bytes.end - bytes.start) as i64,
        l_pid: 0,
    };
    loop {
        // SAFETY: these commands take a pointer to such a struct.
        match checked(unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome.map(|_| lock.l_type.into()),
        }
    }
}
