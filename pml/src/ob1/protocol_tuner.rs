//! Chooses between get and copied fragments by timing both, on a rail where either may win.
//!
//! Which is faster on shared memory depends on how near the cores are, on what pinning a page
//! costs, and on where the program left the data. So the faster method leads, and now and then the
//! other gets a few messages: seldom while nothing changes, and soon once the leader's time does.

use std::time::Duration;

use super::pipeline::Method;

/// Messages in a trial, and how many of the slowest do not count: they may have been interrupted, or
/// have paid for the caches that the other method left.
const TRIAL: usize = 8;
const DISCARDED: usize = 2;
/// A method also slows what the program does next with the data, so a message costs the time until
/// the next one begins, unless that is more than so many times its own.
const AFTERMATH: u32 = 8;
/// Messages between two trials: before the first, and then at least and at most.
const FIRST_GAP: u32 = 16;
const SHORTEST_GAP: u32 = 100;
const LONGEST_GAP: u32 = 1600;
/// The challenger must take less than this percentage of the leader's time.
const MARGIN: u64 = 92;
/// The same for get in an exchange. There it wins only by not waiting for a sender that is away.
const EXCHANGE_MARGIN: u64 = 60;
/// A change of the leader's time to this percentage, or from it, brings the next trial forward.
const UPHEAVAL: u64 = 125;

/// Costs stop here, so that their percentages cannot overflow.
const DEAREST: u64 = 1 << 48;

/// The latest costs of one method, in nanoseconds a MiB.
#[derive(Clone, Copy, Default)]
struct Costs {
    latest: [u64; TRIAL],
    count: usize,
}

impl Costs {
    /// The mean of those that count.
    fn usual(mut self) -> Option<u64> {
        self.latest.sort_unstable();
        (self.count >= TRIAL).then(|| {
            self.latest[..TRIAL - DISCARDED].iter().sum::<u64>() / (TRIAL - DISCARDED) as u64
        })
    }
}

/// The measurements for the messages of one peer whose lengths have one highest bit, and which either
/// all cross a long message of ours or all do not.
#[derive(Clone)]
pub(super) struct ProtocolTuner {
    is_exchange: bool,
    leader: Method,
    leading: Costs,
    challenging: Costs,
    /// The leader's cost at the last trial.
    settled_at: Option<u64>,
    gap: u32,
    /// Messages since the last trial.
    age: u32,
    /// The last message's method, length, start and duration, if it had the rail to itself.
    last: Option<(Method, usize, Duration, Duration)>,
}

impl ProtocolTuner {
    /// In an exchange neither rank is free to help with the other's get, so copying leads at first.
    pub(super) fn new(is_exchange: bool) -> Self {
        let leader = if is_exchange { Method::Copy } else { Method::Get };
        let (leading, challenging) = Default::default();
        Self {
            is_exchange,
            leader,
            leading,
            challenging,
            settled_at: None,
            gap: FIRST_GAP,
            age: 0,
            last: None,
        }
    }

    fn margin(&self) -> u64 {
        match self.leader {
            _ if !self.is_exchange => MARGIN,
            Method::Copy => EXCHANGE_MARGIN,
            _ => 100,
        }
    }

    fn challenger(&self) -> Method {
        if self.leader == Method::Get { Method::Copy } else { Method::Get }
    }

    /// The method for a message that begins `now`.
    pub(super) fn choose(&mut self, now: Duration) -> Method {
        if let Some((method, len, start, took)) = self.last.take() {
            let costs =
                if method == self.leader { &mut self.leading } else { &mut self.challenging };
            let cost = ((now - start).min(took * AFTERMATH).as_nanos() << 20) / len as u128;
            costs.latest[costs.count % TRIAL] = cost.min(DEAREST.into()) as u64;
            costs.count += 1;
        }
        if self.age == self.gap + TRIAL as u32 || self.is_hopeless() {
            self.judge();
        }
        let has_changed = |(now, then): (u64, u64)| 100 * now.max(then) > UPHEAVAL * now.min(then);
        if (FIRST_GAP..self.gap).contains(&self.age)
            && self.leading.usual().zip(self.settled_at).is_some_and(has_changed)
        {
            (self.gap, self.age) = (FIRST_GAP, FIRST_GAP);
        }
        self.age += 1;
        if self.age > self.gap { self.challenger() } else { self.leader }
    }

    /// Whether the best of a trial's first messages is far behind, so that the rest would be wasted.
    fn is_hopeless(&self) -> bool {
        let Costs { latest, count } = self.challenging;
        let is_behind = |usual| {
            latest[..count].iter().all(|&cost| 100 * 100 * cost > UPHEAVAL * self.margin() * usual)
        };
        count == DISCARDED + 1 && self.leading.usual().is_some_and(is_behind)
    }

    fn judge(&mut self) {
        let challenging = std::mem::take(&mut self.challenging);
        let ratio = challenging
            .usual()
            .zip(self.leading.usual())
            .and_then(|(new, old)| (100 * 100 * new).checked_div(self.margin() * old));
        self.gap = match ratio {
            Some(..100) => {
                (self.leader, self.leading) = (self.challenger(), challenging);
                SHORTEST_GAP
            }
            Some(..UPHEAVAL) => 2 * self.gap.max(SHORTEST_GAP),
            _ => 8 * self.gap.max(SHORTEST_GAP),
        }
        .min(LONGEST_GAP);
        (self.settled_at, self.age) = (self.leading.usual(), 0);
    }

    /// Takes in the times of a message that had the rail to itself.
    pub(super) fn record(&mut self, method: Method, len: usize, start: Duration, end: Duration) {
        self.last = Some((method, len, start, end - start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of `count` messages are copied. Every 13th is interrupted.
    fn copied(tuner: &mut ProtocolTuner, count: usize, get: u64, copy: u64) -> usize {
        let is_copied = |number: &usize| {
            let start = tuner.last.map_or(Duration::ZERO, |last| last.2 + last.3);
            let method = tuner.choose(start);
            let micros = if method == Method::Get { get } else { copy };
            let interruption = if number % 13 == 5 { 4000 } else { 0 };
            tuner.record(
                method,
                1 << 20,
                start,
                start + Duration::from_micros(micros + interruption),
            );
            method == Method::Copy
        };
        (0..count).filter(is_copied).count()
    }

    #[test]
    fn the_faster_method_takes_nearly_every_message_and_a_change_is_followed() {
        let mut tuner = ProtocolTuner::new(false);
        assert!((1..150).contains(&copied(&mut tuner, 10_000, 70, 95)));
        assert!(copied(&mut tuner, 400, 53, 41) > 250);
        assert!(copied(&mut tuner, 10_000, 53, 41) > 9850);
        assert!(copied(&mut tuner, 400, 70, 160) < 150);
    }

    #[test]
    fn without_timings_get_keeps_the_lead() {
        let mut tuner = ProtocolTuner::new(false);
        assert!((0..10_000).filter(|_| tuner.choose(Duration::ZERO) == Method::Copy).count() < 150);
    }
}
