//! The process's one runtime, which every C function reaches through a global pointer.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use ironrail_core::{Error, ErrorClass, Result, Runtime};

/// Null before `MPI_Init` or the first session, and after the process has left its job.
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
/// Whether `MPI_Finalize` has returned.
pub(crate) static FINALIZED: AtomicBool = AtomicBool::new(false);
static ABORTING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn running() -> Option<&'static Runtime> {
    // SAFETY: it is freed only when it has no user, and the standard then allows no call that needs it.
    unsafe { RUNTIME.load(Acquire).as_ref() }
}

#[inline(always)]
pub(crate) fn runtime() -> Result<&'static Runtime> {
    running().ok_or_else(not_running)
}

#[cold]
pub(crate) fn not_running() -> Error {
    let when = if FINALIZED.load(Acquire) { "after MPI_Finalize" } else { "before MPI_Init" };
    Error::new(ErrorClass::Other, format_args!("called {when}"))
}

/// Makes `runtime` the one that all calls use.
pub(crate) fn install(runtime: Runtime) {
    RUNTIME.store(Box::into_raw(Box::new(runtime)), Release);
}

/// Takes the runtime away from all calls.
///
/// # Safety
///
/// No session and no world model may be open, so that no call holds a reference to it.
pub(crate) unsafe fn take() -> Option<Box<Runtime>> {
    let runtime = ptr::NonNull::new(RUNTIME.swap(ptr::null_mut(), AcqRel))?;
    // SAFETY: `install` made the box, and the swap gave it to this thread alone.
    Some(unsafe { Box::from_raw(runtime.as_ptr()) })
}

pub(crate) fn is_aborting() -> bool {
    ABORTING.load(Acquire) || ironrail_rte::is_aborting()
}

fn flush_output() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps its stream alive. Flushing all streams could wait for ever on a
    // thread that is reading one.
    unsafe { libc::fflush(stdout) };
}

/// Ends this process alone, keeping what the program has printed.
pub(crate) fn die(status: c_int) -> ! {
    flush_output();
    // SAFETY: the call has no precondition. It runs no handlers, which might call MPI.
    unsafe { libc::_exit(ironrail_rte::wire::exit_status(status).into()) }
}

/// The same for the whole job.
pub(crate) fn abort(status: c_int) -> ! {
    flush_output();
    ABORTING.store(true, Release);
    running().map_or_else(|| die(status), |runtime| runtime.abort(status))
}
