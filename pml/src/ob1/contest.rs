//! Chooses between get and copied fragments by timing both, on a rail where either may win.
//!
//! Which is faster on shared memory depends on how near the cores are, on what pinning a page
//! costs, and on where the program left the data. So the faster method leads, and now and then the
//! other gets a few messages: seldom while nothing changes, and soon once the leader's time does.

use std::time::Duration;

use super::pipeline::Method;

/// Messages in a trial. The first few still pay for the caches that the other method left.
const TRIAL: usize = 4;
/// Messages between two trials: at first, and at most.
const FIRST_GAP: u32 = 8;
const LONGEST_GAP: u32 = 1024;
/// The challenger must take less than this share of the leader's time.
const MARGIN: f32 = 0.95;
/// A change of the leader's time by this factor brings the next trial forward.
const UPHEAVAL: f32 = 1.25;

/// The latest costs of one method, in nanoseconds a byte.
#[derive(Clone, Copy, Default)]
struct Costs {
    latest: [f32; TRIAL],
    count: usize,
}

impl Costs {
    /// The second best, which neither an interruption nor one lucky message moves.
    fn usual(mut self) -> Option<f32> {
        self.latest.sort_by(f32::total_cmp);
        (self.count >= TRIAL).then_some(self.latest[1])
    }
}

/// The contest for the messages of one peer whose lengths have one highest bit.
#[derive(Clone)]
pub(super) struct Contest {
    leader: Method,
    leading: Costs,
    challenging: Costs,
    /// The leader's cost at the last trial.
    settled_at: Option<f32>,
    gap: u32,
    /// Messages since the last trial.
    age: u32,
}

impl Default for Contest {
    fn default() -> Self {
        let (leading, challenging) = Default::default();
        Self { leader: Method::Get, leading, challenging, settled_at: None, gap: FIRST_GAP, age: 0 }
    }
}

impl Contest {
    fn challenger(&self) -> Method {
        if self.leader == Method::Get { Method::Copy } else { Method::Get }
    }

    /// The method for the next message.
    pub(super) fn choose(&mut self) -> Method {
        if self.age == self.gap + TRIAL as u32 {
            self.judge();
        }
        let has_changed = |(now, then): (f32, f32)| now.max(then) > UPHEAVAL * now.min(then);
        if (4 * FIRST_GAP..self.gap).contains(&self.age)
            && self.leading.usual().zip(self.settled_at).is_some_and(has_changed)
        {
            (self.gap, self.age) = (FIRST_GAP, FIRST_GAP);
        }
        self.age += 1;
        if self.age > self.gap { self.challenger() } else { self.leader }
    }

    fn judge(&mut self) {
        let challenging = std::mem::take(&mut self.challenging);
        let ratio = challenging.usual().zip(self.leading.usual()).map(|(new, old)| new / old);
        self.gap = match ratio {
            Some(..MARGIN) => {
                (self.leader, self.leading) = (self.challenger(), challenging);
                4 * FIRST_GAP
            }
            Some(..UPHEAVAL) => 2 * self.gap,
            _ => 8 * self.gap,
        }
        .min(LONGEST_GAP);
        (self.settled_at, self.age) = (self.leading.usual(), 0);
    }

    /// Takes in how long a message took that had the rail to itself.
    pub(super) fn record(&mut self, method: Method, len: usize, took: Duration) {
        let costs = if method == self.leader { &mut self.leading } else { &mut self.challenging };
        costs.latest[costs.count % TRIAL] = took.as_nanos() as f32 / len as f32;
        costs.count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of `count` messages are copied. Every 13th is interrupted.
    fn copied(contest: &mut Contest, count: usize, get: u64, copy: u64) -> usize {
        let is_copied = |number: &usize| {
            let method = contest.choose();
            let micros = if method == Method::Get { get } else { copy };
            let interruption = if number % 13 == 5 { 4000 } else { 0 };
            contest.record(method, 1 << 20, Duration::from_micros(micros + interruption));
            method == Method::Copy
        };
        (0..count).filter(is_copied).count()
    }

    #[test]
    fn the_faster_method_takes_nearly_every_message_and_a_change_is_followed() {
        let mut contest = Contest::default();
        assert!((1..100).contains(&copied(&mut contest, 10_000, 70, 95)));
        assert!(copied(&mut contest, 200, 53, 41) > 140);
        assert!(copied(&mut contest, 10_000, 53, 41) > 9900);
        assert!(copied(&mut contest, 200, 70, 160) < 60);
    }

    #[test]
    fn without_timings_get_keeps_the_lead() {
        let mut contest = Contest::default();
        assert!((0..10_000).filter(|_| contest.choose() == Method::Copy).count() < 100);
    }
}
