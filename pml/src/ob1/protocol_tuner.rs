//! Chooses between get and copied fragments by timing both, on a rail where either may win.
//!
//! Which is faster on shared memory depends on how near the cores are, on what pinning a page
//! costs, and on where the program left the data. So the faster method leads, and now and then the
//! other gets a few messages: seldom while nothing changes, and soon once the leader's speed changes.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::pipeline::Method;

/// Messages in a trial, and how many of the slowest do not count: they may have been interrupted, or
/// have paid for the caches that the other method left.
const TRIAL: usize = 8;
const DISCARDED: usize = 2;
/// In an exchange so many more come first, untimed, while the peer follows.
const LEAD_IN: u32 = 2;
/// A method also slows what the program does next with the data, so a message costs the time until
/// the next one begins, unless that is more than so many times its own.
const AFTERMATH: u32 = 8;
/// Messages between two trials: before the first, and then at least and at most.
const FIRST_GAP: u32 = 16;
const SHORTEST_GAP: u32 = 100;
const LONGEST_GAP: u32 = 1600;
/// The challenger must take less than this percentage of the leader's time.
const MARGIN: u64 = 92;
/// A challenger whose time is beyond this percentage of what would win is far behind.
const FAR_BEHIND: u64 = 125;
/// The leader's time, as a percentage of that at the last trial. Outside this range the program or the cores have
/// changed, which brings the next trial forward.
const STEADY: RangeInclusive<u64> = 78..=160;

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

/// What else goes on while a message moves.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Setting {
    /// Its sender is in a blocking call.
    SenderWaits,
    /// Its sender may be computing, and only a get does not wait for that to end.
    SenderMayLeave,
    /// It crosses a long message of ours, so neither rank is free to help with the other's get.
    Exchange,
}

/// The measurements for the messages of one peer in one setting, whose lengths are alike.
#[derive(Clone)]
pub(super) struct ProtocolTuner {
    lead_in: u32,
    leader: Method,
    leading: Costs,
    challenging: Costs,
    /// The leader's cost at the last trial.
    settled_at: Option<u64>,
    gap: u32,
    /// Messages since the last trial.
    age: u32,
    /// The last message's method, length, start and duration.
    last: Option<(Method, usize, Duration, Duration)>,
}

impl ProtocolTuner {
    /// Copying leads at first where the sender is at hand, since it is the faster for freshly written data.
    pub(super) fn new(setting: Setting) -> Self {
        let leader = if setting == Setting::SenderMayLeave { Method::Get } else { Method::Copy };
        let (leading, challenging) = Default::default();
        Self {
            lead_in: if setting == Setting::Exchange { LEAD_IN } else { 0 },
            leader,
            leading,
            challenging,
            settled_at: None,
            gap: FIRST_GAP,
            age: 0,
            last: None,
        }
    }

    fn challenger(&self) -> Method {
        if self.leader == Method::Get { Method::Copy } else { Method::Get }
    }

    /// The method for a message that begins `now`.
    pub(super) fn choose(&mut self, now: Duration) -> Method {
        let leads_in = (self.gap + 1..=self.gap + self.lead_in).contains(&self.age);
        if let Some((method, len, start, took)) = self.last.take().filter(|_| !leads_in) {
            let costs =
                if method == self.leader { &mut self.leading } else { &mut self.challenging };
            let cost = ((now - start).min(took * AFTERMATH).as_nanos() << 20) / len as u128;
            costs.latest[costs.count % TRIAL] = cost.min(DEAREST.into()) as u64;
            costs.count += 1;
        }
        if self.age == self.gap + self.lead_in + TRIAL as u32 || self.is_hopeless() {
            self.judge();
        }
        let has_changed = |(now, then): (u64, u64)| {
            (100 * now).checked_div(then).is_some_and(|it| !STEADY.contains(&it))
        };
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
            latest[..count].iter().all(|&cost| 100 * 100 * cost > FAR_BEHIND * MARGIN * usual)
        };
        count == DISCARDED + 1 && self.leading.usual().is_some_and(is_behind)
    }

    fn judge(&mut self) {
        let challenging = std::mem::take(&mut self.challenging);
        let ratio = challenging
            .usual()
            .zip(self.leading.usual())
            .and_then(|(new, old)| (100 * 100 * new).checked_div(MARGIN * old));
        self.gap = match ratio {
            Some(..100) => {
                (self.leader, self.leading) = (self.challenger(), challenging);
                SHORTEST_GAP
            }
            Some(..FAR_BEHIND) => 2 * self.gap.max(SHORTEST_GAP),
            _ => 8 * self.gap.max(SHORTEST_GAP),
        }
        .min(LONGEST_GAP);
        (self.settled_at, self.age) = (self.leading.usual(), 0);
    }

    /// Takes in the times of the message that it last chose for.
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
        let mut tuner = ProtocolTuner::new(Setting::SenderMayLeave);
        assert!((1..150).contains(&copied(&mut tuner, 10_000, 70, 95)));
        assert!(copied(&mut tuner, 2000, 53, 41) > 250);
        assert!(copied(&mut tuner, 10_000, 53, 41) > 9850);
        assert!(copied(&mut tuner, 400, 70, 160) < 150);
    }

    #[test]
    fn without_timings_get_keeps_the_lead() {
        let mut tuner = ProtocolTuner::new(Setting::SenderMayLeave);
        assert!((0..10_000).filter(|_| tuner.choose(Duration::ZERO) == Method::Copy).count() < 150);
    }
}
