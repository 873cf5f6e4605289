//! Calls of users' reduction functions. Any application thread that waits or tests makes those
//! that are due, without the lock. The background thread never does: the program may not expect it.

use super::Shared;

/// Ends the process if it is dropped before it is [passed](Self::pass). It costs no instruction otherwise.
pub(super) struct AbortOnPanic;

impl AbortOnPanic {
    #[inline(always)]
    pub(super) fn pass(self) {
        std::mem::forget(self);
    }
}

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        std::process::abort();
    }
}

/// Runs the program's code inside a wait. Unwinding out of that would free buffers that are in flight.
pub(crate) fn without_unwinding<T>(code: impl FnOnce() -> T) -> T {
    let guard = AbortOnPanic;
    let result = code();
    guard.pass();
    result
}

impl Shared {
    #[cold]
    pub(crate) fn run_jobs(&self) {
        while let Some(mut job) = self.with(|engine| engine.collectives.take_job()) {
            // SAFETY: the executor is in `self`, and the standard has the function keep to its arguments.
            without_unwinding(|| unsafe { job.run() });
            self.with(|engine| {
                engine.collectives.finish_job(job);
                engine.progress();
            });
        }
    }
}
