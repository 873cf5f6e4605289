//! Whether a peer's core shares a cache with ours, judged by how long its lines take to come.
//!
//! No table can say: ranks move, and a virtual machine's host moves its cores unannounced.

use std::time::{Duration, Instant};

use ironrail_mca::Scope;

use super::processor::string_copy_wins;

/// Payload bytes between two measurements, each of which costs about as much as two cache misses.
const SPACING: usize = 256 << 10;
/// This many contrary measurements in a row turn near into far, or far into near.
const VOTES_TO_CHANGE: i8 = 3;
/// A line comes from a core that shares a cache within this time.
const NEAR: Duration = Duration::from_nanos(105);

/// What is known of how far away one peer is.
#[derive(Debug)]
pub struct Distance {
    until_due: usize,
    /// Above 0 for near.
    votes: i8,
    limit: Duration,
}

impl Distance {
    /// Declares a component's `near_latency`, and returns the limit for [`new`](Self::new).
    pub fn limit(scope: &mut Scope<'_>) -> Duration {
        let parse = |text: &str| match text.parse::<u32>() {
            Ok(nanoseconds) => Ok(Duration::from_nanos(nanoseconds.into())),
            Err(_) if text.eq_ignore_ascii_case("auto") => {
                Ok(if string_copy_wins() { Duration::ZERO } else { NEAR })
            }
            Err(_) => Err("expected auto, or a whole number of nanoseconds".into()),
        };
        let help = "Nanoseconds within which a cache line comes from a near core, for which long data \
            is written with ordinary stores; auto: 105, or 0 from AMD Zen 5 on";
        scope.parsed("near_latency", "auto", parse).level(5).help(help).get()
    }

    /// A peer is near while its lines come in less than `limit`. It begins as far.
    pub fn new(limit: Duration) -> Self {
        Self { until_due: 0, votes: 0, limit }
    }

    /// Counts a fragment of `len` bytes, and returns whether the peer is near. If a measurement is
    /// due, `fetch` loads a line, and says whether the peer has written it since we last did.
    #[inline]
    pub fn is_near(&mut self, len: usize, fetch: impl FnOnce() -> bool) -> bool {
        self.until_due = self.until_due.saturating_sub(len);
        if self.until_due == 0
            && !self.limit.is_zero()
            && let Some(latency) = time(fetch)
        {
            self.vote(latency);
        }
        self.was_near()
    }

    /// What the measurements so far say.
    #[inline(always)]
    pub fn was_near(&self) -> bool {
        self.votes > 0
    }

    fn vote(&mut self, latency: Duration) {
        let vote = if latency < self.limit { 1 } else { -1 };
        self.votes = (self.votes + vote).clamp(1 - VOTES_TO_CHANGE, VOTES_TO_CHANGE);
        // While the measurements disagree, measure at every fragment.
        let is_settled = self.votes == VOTES_TO_CHANGE || self.votes == 1 - VOTES_TO_CHANGE;
        self.until_due = if is_settled { SPACING } else { 0 };
    }
}

/// How long `fetch` takes, less the time to read the clock, if it returns true.
#[inline(never)]
fn time(fetch: impl FnOnce() -> bool) -> Option<Duration> {
    let now = || {
        let now = Instant::now();
        // SAFETY: every x86-64 processor has the instruction. It keeps the load from starting early.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_lfence();
        }
        now
    };
    let before = now();
    let missed = fetch();
    let after = now();
    missed.then(|| (after - before).saturating_sub(now() - after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_outlasts_a_stray_measurement_and_follows_a_move() {
        let mut distance = Distance::new(Duration::from_nanos(70));
        let mut after = |latencies: &[u64]| {
            latencies.iter().for_each(|&nanos| distance.vote(Duration::from_nanos(nanos)));
            distance.is_near(1, || false)
        };
        assert!(!after(&[]));
        assert!(after(&[30; 100]));
        assert!(after(&[5000, 30, 5000, 120]));
        assert!(!after(&[120; 100]));
        assert!(!after(&[30, 30]));
        assert!(after(&[30]));
    }
}
