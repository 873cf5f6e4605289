//! Calls of users' reduction functions. Any application thread that waits or tests makes those
//! that are due, without the lock. The background thread never does: the program may not expect it.

use super::Shared;

/// Unwinding out of a wait would free buffers that the collective is still using.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        std::process::abort();
    }
}

impl Shared {
    #[cold]
    pub(crate) fn run_jobs(&self) {
        while let Some(mut job) = self.with(|engine| engine.collectives.take_job()) {
            let guard = AbortOnPanic;
            // SAFETY: the executor is in `self`, and the standard has the function keep to its arguments.
            unsafe { job.run() };
            std::mem::forget(guard);
            self.with(|engine| {
                engine.collectives.finish_job(job);
                engine.progress();
            });
        }
    }
}
