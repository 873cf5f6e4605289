//! The rails to one peer, and which of them are the quickest.
//!
//! ```text
//! Ping -->   <-- Pong      on each rail, where there is a choice; the least round trip counts
//! ```
//!
//! Ports that report the same speed may not have it, so the figures decide only if the user set them.

use std::time::Duration;

use ironrail_btl::{Rail, Transports};

use crate::wire::{PING, PONG};

/// The most rails to one peer.
pub const MAX_RAILS: usize = 8;

/// Pings on each rail when the endpoint is made, and in all.
const FIRST_PINGS: u32 = 8;
const ALL_PINGS: u32 = 64;

/// One rail to a peer, and what is known of it.
pub struct RailState {
    /// The rail.
    pub rail: Rail,
    /// Whether no other rail has a clearly lower latency.
    pub is_quickest: bool,
    /// False until its link has opened, and while that stands still or is down. It can be used all the same.
    pub is_up: bool,
    /// As its module gives it.
    latency: u32,
    /// `None` if the latency is not measured.
    pings: Option<Pings>,
    is_pong_due: bool,
}

#[derive(Default)]
struct Pings {
    is_due: bool,
    sent_at: Option<Duration>,
    answered: u32,
    least: Option<Duration>,
}

impl RailState {
    /// The least round trip, if it has been measured.
    pub fn round_trip(&self) -> Option<Duration> {
        self.pings.as_ref()?.least
    }
}

/// The ways to one peer.
pub struct Endpoint {
    rails: Vec<RailState>,
    primary: usize,
    /// Whether a rail has answered its first pings.
    is_measured: bool,
    has_detour: bool,
}

impl Endpoint {
    /// An endpoint of these rails, of which there is at least one.
    pub fn new(mut rails: Vec<Rail>, transports: &Transports) -> Self {
        rails.truncate(MAX_RAILS);
        let figures: Vec<_> = rails.iter().map(|&rail| transports.properties(rail)).collect();
        let least = figures.iter().map(|figures| figures.latency).min();
        // If the user's figures are only bandwidths, measuring breaks ties.
        let is_believed = figures.iter().any(|figures| figures.latency_is_set);
        let only_ties = figures.iter().any(|figures| figures.bandwidth_is_set);
        let is_candidate = |latency| !is_believed && (!only_ties || Some(latency) == least);
        let has_choice = figures.iter().filter(|figures| is_candidate(figures.latency)).count() > 1;
        let rails: Vec<_> = (rails.iter().zip(&figures))
            .map(|(&rail, figures)| RailState {
                rail,
                is_quickest: Some(figures.latency) == least,
                is_up: true,
                latency: figures.latency,
                pings: (has_choice && is_candidate(figures.latency))
                    .then(|| Pings { is_due: true, ..Pings::default() }),
                is_pong_due: false,
            })
            .collect();
        let primary = rails.iter().position(|rail| rail.is_quickest).expect("a peer has a rail");
        Self { rails, primary, is_measured: false, has_detour: false }
    }

    /// Its rails, in the same order as at the peer.
    pub fn rails(&self) -> &[RailState] {
        &self.rails
    }

    /// The index of the rail of lowest latency, as far as is known.
    pub fn primary(&self) -> usize {
        self.primary
    }

    /// That rail.
    pub fn primary_rail(&self) -> Rail {
        self.rails[self.primary].rail
    }

    /// Its rails, beginning with that one.
    pub fn from_primary(&self) -> impl Iterator<Item = Rail> {
        let (before, from_primary) = self.rails.split_at(self.primary);
        from_primary.iter().chain(before).map(|state| state.rail)
    }

    /// Whether it is known which way leads to the peer: a rail is up, or has been found to be down.
    pub fn is_settled(&self) -> bool {
        self.has_detour || self.rails.iter().any(|rail| rail.is_up)
    }

    /// Says which rails are up. Returns whether that has changed.
    pub(crate) fn set_up(&mut self, up: &[bool], has_detour: bool) -> bool {
        let mut has_changed = false;
        for (rail, &is_up) in
            self.rails.iter_mut().zip(up).filter(|(rail, is_up)| rail.is_up != **is_up)
        {
            (rail.is_up, has_changed) = (is_up, true);
        }
        self.has_detour = has_detour;
        self.rank_rails();
        has_changed
    }

    /// Finds the quickest of the rails that are up, or of all if none is.
    fn rank_rails(&mut self) {
        let is_any_up = self.rails.iter().any(|rail| rail.is_up);
        let is_usable = |rail: &RailState| rail.is_up || !is_any_up;
        let is_measured = self.is_measured
            && self.rails.iter().any(|rail| is_usable(rail) && rail.round_trip().is_some());
        let time = |rail: &RailState| match is_measured {
            true => rail.round_trip().filter(|_| is_usable(rail)),
            false => is_usable(rail).then(|| Duration::from_micros(rail.latency.into())),
        };
        let times =
            self.rails.iter().zip(0..).filter_map(|(rail, index)| Some((time(rail)?, index)));
        let (best, primary) = times.min().expect("a rail is usable");
        let bound = if is_measured { best + best / 4 } else { best };
        for rail in &mut self.rails {
            rail.is_quickest = time(rail).is_some_and(|time| time <= bound);
        }
        self.primary = primary;
    }

    /// Pings wait for their rail to be up.
    pub(crate) fn owes_pings(&self) -> bool {
        let is_due = |pings: &Pings| pings.is_due;
        self.rails
            .iter()
            .filter(|rail| rail.is_up)
            .any(|rail| rail.is_pong_due || rail.pings.as_ref().is_some_and(is_due))
    }

    pub(crate) fn has_choice(&self) -> bool {
        self.rails.iter().any(|rail| rail.pings.is_some())
    }

    /// Asks for one more sample of each rail: unless it has enough, or `at_all_events`.
    pub(crate) fn ping_again(&mut self, at_all_events: bool) {
        for pings in self.rails.iter_mut().filter_map(|rail| rail.pings.as_mut()) {
            pings.is_due = pings.sent_at.is_none() && (at_all_events || pings.answered < ALL_PINGS);
        }
    }

    /// Sends the pings and pongs that are due. Returns whether one left.
    pub(crate) fn send_pings(
        &mut self,
        transports: &mut Transports,
        clock: impl Fn() -> Duration,
    ) -> bool {
        let mut happened = false;
        for (index, state) in (0u8..).zip(&mut self.rails).filter(|(_, state)| state.is_up) {
            let mut send =
                |kind| transports.try_send_bytes(state.rail, kind, &[index], &[]).is_ok();
            if state.is_pong_due && send(PONG) {
                (state.is_pong_due, happened) = (false, true);
            }
            if let Some(pings) = state.pings.as_mut().filter(|pings| pings.is_due) {
                let now = clock();
                if send(PING) {
                    (pings.is_due, pings.sent_at, happened) = (false, Some(now), true);
                }
            }
        }
        happened
    }

    pub(crate) fn take_ping(&mut self, index: u8) {
        if let Some(rail) = self.rails.get_mut(usize::from(index)) {
            rail.is_pong_due = true;
        }
    }

    /// Takes in a pong that came at `now`. Returns whether the rails have been ranked anew.
    pub(crate) fn take_pong(&mut self, index: u8, now: Duration) -> bool {
        let rail = self.rails.get_mut(usize::from(index));
        let Some(pings) = rail.and_then(|rail| rail.pings.as_mut()) else {
            return false;
        };
        let Some(round_trip) = pings.sent_at.take().map(|sent_at| now - sent_at) else {
            return false;
        };
        pings.least = Some(pings.least.map_or(round_trip, |least| least.min(round_trip)));
        pings.answered += 1;
        pings.is_due = pings.answered < FIRST_PINGS;
        if pings.is_due {
            return false;
        }
        self.is_measured = true;
        self.rank_rails();
        true
    }
}
