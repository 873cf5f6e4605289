//! Giving the CPU to other ranks, without losing it to strangers.
//!
//! A yield among ranks that also yield is back in microseconds. Beside a process that computes, it
//! costs a whole time slice, and no message ends it early. So yields are timed, and after two slow
//! ones in a short run the rank sleeps instead for a while: a sleeper is woken. The job's own ranks
//! compute at times too, so that while is short at first, and grows only as long as the cause lasts.
//! If this rank has been one of those that compute, and stops, the others have probably stopped too, and it
//! tries yielding again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use rustix::time::ClockId;

/// Just less than the scheduler's time slice on two CPUs.
const SLOW: Duration = Duration::from_micros(1300);
const LONGEST_AVOIDANCE: Duration = Duration::from_millis(250);
/// A rank that uses the CPU for this long between two sleeps is computing or copying.
const LONG_WORK: Duration = Duration::from_micros(150);
/// So many sleeps cost about as much as one slow yield.
const SLEEPS_PER_TRIAL: u8 = 48;
/// A caller that cannot be woken runs for this long between two naps.
const RUN: Duration = Duration::from_micros(100);
/// The kernel adds its timer slack, by default 50 microseconds.
const NAP: Duration = Duration::from_micros(10);

/// What a rank's threads have learnt of yielding. It is only a hint, so they may race on it.
pub(super) struct Yields {
    /// The times below are nanoseconds since this.
    start: Instant,
    /// One bit for each of the last yields, set if it was slow.
    history: AtomicU8,
    avoided_for: AtomicU64,
    avoided_until: AtomicU64,
    next_nap: AtomicU64,
    /// The thread's CPU time at the last sleep in place of a yield.
    worked: AtomicU64,
    /// How many more of those, with no long work between them, end the avoidance; 0 for none.
    sleeps_left: AtomicU8,
}

impl Yields {
    pub(super) fn new() -> Self {
        Self {
            start: Instant::now(),
            history: AtomicU8::new(0),
            avoided_for: AtomicU64::new(0),
            avoided_until: AtomicU64::new(0),
            next_nap: AtomicU64::new(0),
            worked: AtomicU64::new(0),
            sleeps_left: AtomicU8::new(0),
        }
    }

    /// Whether a wait should sleep where it would yield.
    pub(super) fn are_costly(&self) -> bool {
        self.are_costly_at(self.start.elapsed())
    }

    fn are_costly_at(&self, now: Duration) -> bool {
        now < Duration::from_nanos(self.avoided_until.load(Relaxed))
    }

    /// Lets other threads run, in the way that is cheaper at present.
    #[inline(never)]
    pub(super) fn give_way(&self) {
        let now = self.start.elapsed();
        if !self.are_costly_at(now) {
            thread::yield_now();
            self.note(now, self.start.elapsed());
        } else if now >= Duration::from_nanos(self.next_nap.load(Relaxed)) {
            thread::sleep(NAP);
            self.next_nap.store((self.start.elapsed() + RUN).as_nanos() as u64, Relaxed);
        }
    }

    /// Call it before each sleep that [`are_costly`](Self::are_costly) has caused.
    pub(super) fn count_sleep(&self) {
        let worked = rustix::time::clock_gettime(ClockId::ThreadCPUTime);
        self.note_sleep(self.start.elapsed(), Duration::try_from(worked).unwrap_or_default());
    }

    fn note_sleep(&self, now: Duration, worked: Duration) {
        let before = Duration::from_nanos(self.worked.load(Relaxed));
        self.worked.store(worked.as_nanos() as u64, Relaxed);
        let left = self.sleeps_left.load(Relaxed);
        let is_working = worked.saturating_sub(before) >= LONG_WORK;
        self.sleeps_left
            .store(if is_working { SLEEPS_PER_TRIAL } else { left.saturating_sub(1) }, Relaxed);
        if left == 1 && !is_working {
            self.avoided_until.store(now.as_nanos() as u64, Relaxed);
        }
    }

    fn note(&self, from: Duration, to: Duration) {
        let (cost, earlier) = (to.saturating_sub(from), self.history.load(Relaxed) << 1);
        self.history.store(earlier | u8::from(cost >= SLOW), Relaxed);
        if cost >= SLOW && earlier != 0 {
            let [last, ended] = [&self.avoided_for, &self.avoided_until]
                .map(|time| Duration::from_nanos(time.load(Relaxed)));
            let span = if from < ended + last { 2 * last } else { SLOW }.min(LONGEST_AVOIDANCE);
            self.avoided_for.store(span.as_nanos() as u64, Relaxed);
            self.avoided_until.store((to + span).as_nanos() as u64, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The state after yields of these lengths in microseconds, and the time then.
    fn after(costs: &[u64]) -> (Yields, Duration) {
        let (yields, mut now) = (Yields::new(), Duration::ZERO);
        for cost in costs.iter().copied().map(Duration::from_micros) {
            yields.note(now, now + cost);
            now += cost;
        }
        (yields, now)
    }

    #[test]
    fn slow_yields_are_avoided_for_a_while() {
        let (yields, now) = after(&[3000, 2, 2, 60_000_000]);
        assert!(yields.are_costly_at(now));
        assert!(!yields.are_costly_at(now + SLOW));
    }

    #[test]
    fn they_are_avoided_for_longer_while_they_stay_slow() {
        let (yields, now) = after(&[3000; 20]);
        assert!(yields.are_costly_at(now + LONGEST_AVOIDANCE / 2));
        assert!(!yields.are_costly_at(now + LONGEST_AVOIDANCE));
    }

    #[test]
    fn they_are_tried_again_soon_after_the_ranks_own_long_work_and_not_otherwise() {
        let (yields, now) = after(&[3000; 20]);
        let mut worked = Duration::ZERO;
        let mut sleep = |count, micros| {
            for _ in 0..count {
                worked += Duration::from_micros(micros);
                yields.note_sleep(now, worked);
            }
            yields.are_costly_at(now)
        };
        assert!(sleep(200, 5) && sleep(200, 900) && sleep(SLEEPS_PER_TRIAL - 1, 5));
        assert!(!sleep(1, 5));
        yields.note(now, now + SLOW);
        assert!(yields.are_costly_at(now + LONGEST_AVOIDANCE / 2));
    }

    #[test]
    fn a_rare_slow_yield_changes_nothing() {
        let (yields, now) = after(&[3000, 2, 2, 2, 2, 2, 2, 2, 3000]);
        assert!(!yields.are_costly_at(now));
    }
}
