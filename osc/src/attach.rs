//! Copies between this process and scattered memory of another, by cross-memory attach.

use std::io;

use ironrail_btl::{kernel_copy_is_slow, valgrind};
use ironrail_datatype::Buffer;
use smallvec::SmallVec;

use crate::regions::runs;

/// The most runs that one call takes.
const RUNS: usize = 1024;
/// What cannot go straight from or to the origin's buffer goes in pieces that stay in the cache.
const STAGED: usize = 128 << 10;
/// Below this, a slow copy is still cheaper than a second one.
const WORTH_STAGING: usize = 2 << 10;

/// # Safety
/// `here` has as many bytes as `there`, and the destination may be overwritten.
unsafe fn copy_run(pid: i32, here: *mut u8, there: &Buffer, is_inward: bool) -> io::Result<()> {
    let call = if is_inward { libc::process_vm_readv } else { libc::process_vm_writev };
    let vector =
        |(address, len): (u64, usize)| libc::iovec { iov_base: address as *mut _, iov_len: len };
    let mut done = 0;
    while done < there.len() {
        let remote: SmallVec<[_; 4]> = runs(there, done).take(RUNS).map(vector).collect();
        let local = vector((here as u64 + done as u64, there.len() - done));
        // SAFETY: the kernel checks both sides, and the caller vouches for the write.
        let copy = || unsafe { call(pid, &local, 1, remote.as_ptr(), remote.len() as u64, 0) };
        // A put may hold padding that was never written.
        match valgrind::unchecked(copy) {
            -1 => return Err(io::Error::last_os_error()),
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            moved => done += moved as usize,
        }
    }
    Ok(())
}

/// Copies between `here` and `there`, which describes memory of process `pid`.
///
/// # Safety
/// The two are equally long, `here` is alive, and the destination may be overwritten.
pub(crate) unsafe fn copy(
    pid: i32,
    here: &Buffer,
    there: &Buffer,
    is_inward: bool,
) -> io::Result<()> {
    let is_slow = |here: *mut u8, there: *mut u8| {
        let (source, destination) = if is_inward { (there, here) } else { (here, there) };
        kernel_copy_is_slow(source as u64, destination as u64)
    };
    let would_crawl =
        |base| here.len() >= WORTH_STAGING && there.run().is_some_and(|there| is_slow(base, there));
    if let Some(base) = here.run().filter(|&base| !would_crawl(base)) {
        // SAFETY: the caller's promise is passed on.
        return unsafe { copy_run(pid, base, there, is_inward) };
    }
    let mut memory = vec![0; here.len().min(STAGED) + 64];
    for start in (0..here.len()).step_by(STAGED) {
        let part = there.slice(start..here.len().min(start + STAGED));
        let skip = memory.as_ptr().align_offset(64).min(64);
        let skip = (skip + part.run_at(0).0) % 64;
        let staged = &mut memory[skip..skip + part.len()];
        // SAFETY: the caller vouches for both buffers, and `staged` is as long as `part`.
        unsafe {
            if !is_inward {
                here.read(start, staged);
            }
            copy_run(pid, staged.as_mut_ptr(), &part, is_inward)?;
            if is_inward {
                here.write(start, staged);
            }
        }
    }
    Ok(())
}
