//! Calls of users' reduction functions. Any application thread that waits or tests makes those
//! that are due, without the lock. The library's own threads never do: the program may not expect it.

use std::cell::Cell;

use super::Engine;
use super::shared::Shared;
use super::unwinding::without_unwinding;

thread_local! {
    /// Set by a thread of the library's that waits as the program's do.
    pub(crate) static IS_LIBRARY_THREAD: Cell<bool> = const { Cell::new(false) };
}

impl Shared {
    /// Whether a call is due. The caller holds the lock.
    #[inline(always)]
    pub(super) fn has_jobs(&self, engine: &Engine) -> bool {
        let collectives = &engine.worker.collectives;
        !collectives.is_idle()
            && (collectives.has_jobs() || !self.jobs.is_empty())
            && !IS_LIBRARY_THREAD.get()
    }

    /// Makes the calls that are due. Other threads that wait take their share.
    #[cold]
    pub(crate) fn run_jobs(&self) {
        let hand_out = |engine: &mut Engine| {
            std::iter::from_fn(|| engine.worker.collectives.take_job())
                .for_each(|job| self.jobs.push(job));
        };
        self.with(hand_out);
        while let Some(mut job) = self.jobs.pop() {
            // SAFETY: the executor is in `self`, and the standard has the function keep to its arguments.
            without_unwinding(|| unsafe { job.run() });
            self.with(|engine| {
                engine.worker.collectives.finish_job(job);
                engine.progress();
                hand_out(engine);
            });
        }
    }
}
