//! The rails to one peer: which are quickest for small messages, and how fast each moves large ones.
//!
//! Ports that report the same speed may not have it, so where there is a choice both are measured:
//! latency by a few pings, and bandwidth from the pieces of large messages as they complete.

use std::time::Duration;

use ironrail_btl::{Busy, Flags, Mover, Rail, Transports};
use rustc_hash::FxHashMap;

use super::contest::Contest;

use super::wire::MAX_RAILS;
use crate::report::Counters;

/// Pings on each rail when the route is made, and in all. The least round trip counts.
const FIRST_PINGS: u32 = 8;
const ALL_PINGS: u32 = 64;

/// Where processors copy frames in and out, no message is cut finer than this for overlap's sake.
const FINEST_FRAGMENT: usize = 8 << 10;

/// The most bytes in one frame of a message of `len`. Where the two processors' copies overlap, the
/// best size grows with the root of the length: the first frame delays, and each one costs.
pub(super) fn fragment_size(mover: Option<Mover>, rail: Rail, len: usize) -> usize {
    match mover {
        Some(Mover::Caller) if len > 2 * FINEST_FRAGMENT => {
            (64 << len.next_power_of_two().ilog2().div_ceil(2)).min(rail.max_send_size)
        }
        Some(Mover::Caller) => FINEST_FRAGMENT.min(rail.max_send_size),
        _ => rail.max_send_size,
    }
}

/// A rail, and this peer's use of it.
pub(super) struct Lane {
    pub(super) rail: Rail,
    /// Whether no rail has a lower latency.
    pub(super) quickest: bool,
    pub(super) counters: Counters,
    /// `None` if the latency is not measured.
    pub(super) pings: Option<Pings>,
    pub(super) pong_due: bool,
    pub(super) gap_due: bool,
    pub(super) pieces_in_flight: usize,
    pub(super) bytes_in_flight: usize,
    /// Since when the oldest piece in flight has had the rail.
    busy_since: Duration,
    /// Bytes moved and the time that they took, with older pieces fading out.
    moved: (usize, Duration),
}

#[derive(Default)]
pub(super) struct Pings {
    pub(super) due: bool,
    pub(super) sent_at: Option<Duration>,
    answered: u32,
    pub(super) least: Option<Duration>,
}

impl Lane {
    pub(super) fn begin_piece(&mut self, len: usize, now: Duration) {
        if self.pieces_in_flight == 0 {
            self.busy_since = now;
        }
        self.pieces_in_flight += 1;
        self.bytes_in_flight += len;
    }

    pub(super) fn end_piece(&mut self, len: usize, landed: bool, now: Duration) {
        self.pieces_in_flight -= 1;
        self.bytes_in_flight -= len;
        let took = now - std::mem::replace(&mut self.busy_since, now);
        if landed {
            self.moved =
                (self.moved.0 - self.moved.0 / 8 + len, self.moved.1 - self.moved.1 / 8 + took);
        }
    }

    /// Bytes per second, and at least 1, once a piece has shown it.
    pub(super) fn rate(&self) -> Option<u128> {
        Some((self.moved.0 as u128 * 1_000_000_000).checked_div(self.moved.1.as_nanos())?.max(1))
    }
}

/// The rails to a peer, and the sizes that follow from them.
pub(super) struct Route {
    /// In the same order as at the peer.
    pub(super) lanes: Vec<Lane>,
    /// The lane of lowest latency.
    pub(super) primary: usize,
    pub(super) eager_limit: usize,
    pub(super) rndv_eager_limit: usize,
    /// The strictest alignment of the rails that put or get; `None` if there are none.
    pub(super) rdma_alignment: Option<usize>,
    /// Who moves the bytes of a put or get, if there is only one rail.
    pub(super) mover: Option<Mover>,
    contests: FxHashMap<(u32, bool), Contest>,
}

impl Route {
    pub(super) fn new(mut rails: Vec<Rail>, transports: &mut Transports) -> Self {
        rails.truncate(MAX_RAILS);
        let mover = (rails.len() == 1).then(|| transports.module(rails[0]).mover());
        let figures: Vec<_> = rails.iter().map(|&rail| transports.properties(rail)).collect();
        let least = figures.iter().map(|figures| figures.latency).min();
        // The user's figures are believed. If those are only bandwidths, measuring breaks ties.
        let believed = figures.iter().any(|figures| figures.latency_is_set);
        let only_ties = figures.iter().any(|figures| figures.bandwidth_is_set);
        let is_candidate = |latency| !believed && (!only_ties || Some(latency) == least);
        let has_choice = figures.iter().filter(|figures| is_candidate(figures.latency)).count() > 1;
        let lanes: Vec<_> = (rails.iter().zip(&figures))
            .map(|(&rail, figures)| Lane {
                rail,

                quickest: Some(figures.latency) == least,
                counters: Counters::default(),
                pings: (has_choice && is_candidate(figures.latency))
                    .then(|| Pings { due: true, ..Pings::default() }),
                pong_due: false,
                gap_due: false,
                pieces_in_flight: 0,
                bytes_in_flight: 0,
                busy_since: Duration::ZERO,
                moved: (0, Duration::ZERO),
            })
            .collect();
        let rdma = rails.iter().filter(|rail| rail.flags.intersects(Flags::PUT | Flags::GET));
        let rdma_alignment = rdma.map(|&rail| transports.properties(rail).buffer_alignment).max();
        let primary = lanes.iter().position(|lane| lane.quickest).expect("a peer has a rail");
        let mut route = Self {
            lanes,
            primary,
            eager_limit: 0,
            rndv_eager_limit: 0,
            rdma_alignment,
            mover,
            contests: FxHashMap::default(),
        };
        route.make_primary(primary, transports);
        route
    }

    /// The shortest message that put or get can move: it has a byte between its unaligned ends.
    pub(super) fn shortest_rdma(&self) -> Option<usize> {
        self.rdma_alignment.map(|alignment| 2 * alignment - 1)
    }

    /// The contest for the peer's messages of about this length.
    pub(super) fn contest(&mut self, len: u64, is_exchange: bool) -> &mut Contest {
        self.contests.entry((len.ilog2(), is_exchange)).or_insert_with(|| Contest::new(is_exchange))
    }

    fn make_primary(&mut self, lane: usize, transports: &Transports) {
        let figures = transports.properties(self.lanes[lane].rail);
        (self.primary, self.eager_limit, self.rndv_eager_limit) =
            (lane, figures.eager_limit, figures.rndv_eager_limit);
    }

    /// Tries the primary lane, and then those that are as quick, until one is not busy.
    pub(super) fn on_quickest<T>(
        &mut self,
        mut send: impl FnMut(&mut Lane) -> Result<T, Busy>,
    ) -> Result<T, Busy> {
        let (before, from_primary) = self.lanes.split_at_mut(self.primary);
        from_primary
            .iter_mut()
            .chain(before)
            .filter(|lane| lane.quickest)
            .find_map(|lane| send(lane).ok())
            .ok_or(Busy)
    }

    pub(super) fn owes_pings(&self) -> bool {
        self.lanes.iter().any(|lane| {
            lane.pong_due || lane.gap_due || lane.pings.as_ref().is_some_and(|pings| pings.due)
        })
    }

    /// Asks for one more sample of each rail, since the first ones may have queued behind data.
    pub(super) fn ping_again(&mut self) {
        for pings in self.lanes.iter_mut().filter_map(|lane| lane.pings.as_mut()) {
            pings.due = pings.sent_at.is_none() && pings.answered < ALL_PINGS;
        }
    }

    /// Takes in the answer to a ping, which came at `now`.
    pub(super) fn pong(&mut self, lane: usize, now: Duration, transports: &Transports) {
        let Some(pings) = self.lanes.get_mut(lane).and_then(|lane| lane.pings.as_mut()) else {
            return;
        };
        let Some(round_trip) = pings.sent_at.take().map(|sent_at| now - sent_at) else {
            return;
        };
        pings.least = Some(pings.least.map_or(round_trip, |least| least.min(round_trip)));
        pings.answered += 1;
        pings.due = pings.answered < FIRST_PINGS;
        if pings.due {
            return;
        }
        let least = |lane: &Lane| lane.pings.as_ref()?.least;
        let measured =
            self.lanes.iter().enumerate().filter_map(|(index, lane)| Some((least(lane)?, index)));
        let Some((best, primary)) = measured.min() else {
            return;
        };
        for lane in &mut self.lanes {
            lane.quickest = least(lane).is_some_and(|round_trip| round_trip <= best + best / 4);
        }
        self.make_primary(primary, transports);
    }
}
