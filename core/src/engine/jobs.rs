//! Calls of users' reduction functions. Any application thread that waits or tests makes those
//! that are due, without the lock. The background thread never does: the program may not expect it.

use super::Engine;
use super::shared::Shared;
use super::unwinding::without_unwinding;

impl Shared {
    /// Whether a call is due. The caller holds the lock.
    #[inline(always)]
    pub(super) fn has_jobs(&self, engine: &Engine) -> bool {
        let collectives = &engine.worker.collectives;
        !collectives.is_idle() && (collectives.has_jobs() || !self.jobs.is_empty())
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
