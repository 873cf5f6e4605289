//! Writes many short runs of a local file by storing them into a shared mapping of it.
//!
//! That touches no byte between the runs, so it needs no lock, whoever else writes the file. The kernel does the
//! copying: where a store of ours would get `SIGBUS`, as on a full disk, its call merely fails.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::ptr;

use rustix::mm::{Advice, MapFlags, ProtFlags};

/// With fewer runs in all, or in a page, a call for each is faster.
const LEAST_RUNS: usize = 32;
const LEAST_RUNS_IN_PAGE: usize = 3;
/// Linux's limit for one call.
const RUNS_IN_CALL: usize = 1024;

/// After false, some runs may have been written and others not.
pub(super) fn write(file: &File, runs: &[Range<u64>], bytes: &[u8]) -> io::Result<bool> {
    let (page, Some((last, others))) = (rustix::param::page_size(), runs.split_last()) else {
        return Ok(true);
    };
    let start = runs[0].start / page as u64 * page as u64;
    let len = (last.start - start) as usize;
    if runs.len() < LEAST_RUNS.max(len / page * LEAST_RUNS_IN_PAGE) {
        return Ok(false);
    }
    // The last run comes first, and makes the file long enough.
    let (mut bytes, tail) = bytes.split_at(bytes.len() - (last.end - last.start) as usize);
    file.write_all_at(tail, last.start)?;
    let protection = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the mapping is new, so it replaces nothing.
    let Ok(base) = (unsafe {
        rustix::mm::mmap(ptr::null_mut(), len, protection, MapFlags::SHARED, file, start)
    }) else {
        return Ok(false);
    };
    // SAFETY: the advice changes no byte. It only spares a fault for each page.
    let _ = unsafe { rustix::mm::madvise(base, len, Advice::LinuxPopulateWrite) };
    let (process, mut places) =
        (std::process::id() as libc::pid_t, Vec::with_capacity(RUNS_IN_CALL));
    let is_written = others.chunks(RUNS_IN_CALL).all(|runs| {
        places.clear();
        places.extend(runs.iter().map(|run| libc::iovec {
            iov_base: base.wrapping_byte_add((run.start - start) as usize),
            iov_len: (run.end - run.start) as usize,
        }));
        let part = bytes
            .split_off(..places.iter().map(|place| place.iov_len).sum())
            .expect("the runs have their bytes");
        let source = libc::iovec { iov_base: part.as_ptr().cast_mut().cast(), iov_len: part.len() };
        // SAFETY: the call reads the borrowed bytes, and writes only within the mapping, to which nothing refers.
        unsafe {
            libc::process_vm_readv(process, places.as_ptr(), places.len() as _, &source, 1, 0)
                == part.len() as isize
        }
    });
    // SAFETY: it is the mapping from above.
    unsafe { rustix::mm::munmap(base, len) }?;
    Ok(is_written)
}
