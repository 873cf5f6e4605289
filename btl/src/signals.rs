//! Keeps the application's signal handlers off the library's threads, and SIGPIPE off the application.

use std::mem::MaybeUninit;
use std::ptr;

use rustix::io::Errno;

/// Runs `spawn` with every signal blocked, so that a thread that it starts inherits that mask.
pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let spawned = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        spawned
    }
}

/// Runs a call that has no flag to keep a closed pipe or connection from raising the signal. One that
/// moves less than `whole` may have raised it too.
pub(crate) fn without_sigpipe(
    call: impl FnOnce() -> Result<usize, Errno>,
    whole: usize,
) -> Result<usize, Errno> {
    let (mut only, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigemptyset(only.as_mut_ptr());
        libc::sigaddset(only.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, only.as_ptr(), before.as_mut_ptr());
        let moved = call();
        if moved != Ok(whole) && moved != Err(Errno::AGAIN) {
            libc::sigtimedwait(
                only.as_ptr(),
                ptr::null_mut(),
                &libc::timespec { tv_sec: 0, tv_nsec: 0 },
            );
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        moved
    }
}
