//! How `ob1` uses a peer's endpoint: the sizes that follow from its rails, and how fast each moves large
//! messages. Ports that report the same speed may not have it, so that is measured from their pieces.

use std::time::Duration;

use ironrail_bml::{Endpoint, Endpoints, Error};
use ironrail_btl::{Busy, Flags, Mover, Rail, RegistrationCost, Transports};
use ironrail_rte::Rank;

use super::tuners::Tuners;
use crate::report::Counters;

/// Where processors copy frames in and out, a message up to this long is not cut for overlap's sake.
const LONGEST_UNCUT: usize = 12 << 10;

/// Where each message would be registered anew at both ends, one up to this long is copied.
const LONGEST_UNREGISTERED: usize = 256 << 10;

/// The longest message that goes in one frame.
pub(super) fn longest_uncut(mover: Option<Mover>, rail: Rail) -> usize {
    rail.max_send_size.min(if mover == Some(Mover::Caller) { LONGEST_UNCUT } else { usize::MAX })
}

/// The most bytes in one frame of a message of `len`. Where the two processors' copies overlap, the
/// best size grows with the root of the length: the first frame delays, and each one costs.
#[inline]
pub(super) fn fragment_size(mover: Option<Mover>, rail: Rail, len: usize) -> usize {
    if mover != Some(Mover::Caller) || len <= LONGEST_UNCUT {
        return rail.max_send_size;
    }
    let best = (64 << len.next_power_of_two().ilog2().div_ceil(2)).min(rail.max_send_size);
    // Equal parts, on whole cache lines.
    len.div_ceil(len.div_ceil(best)).next_multiple_of(64).min(best)
}

/// A rail, and this peer's use of it.
pub(super) struct Lane {
    pub(super) rail: Rail,
    /// Whether no rail has a lower latency.
    pub(super) quickest: bool,
    /// Whether it is up, or no rail is.
    pub(super) is_usable: bool,
    /// Whether its module keeps registrations, so that a buffer is best registered whole.
    pub(super) keeps_registrations: bool,
    pub(super) counters: Counters,
    pub(super) gap_due: bool,
    pub(super) pieces_in_flight: usize,
    pub(super) bytes_in_flight: usize,
    /// Since when the oldest piece in flight has had the rail.
    busy_since: Duration,
    /// Bytes moved and the time that they took, with older pieces fading out.
    moved: (usize, Duration),
    last_took: Duration,
    /// The messages since its last piece.
    times_passed_over: u32,
}

impl Lane {
    pub(super) fn begin_piece(&mut self, len: usize, now: Duration) {
        if self.pieces_in_flight == 0 {
            self.busy_since = now;
        }
        self.times_passed_over = 0;
        self.pieces_in_flight += 1;
        self.bytes_in_flight += len;
    }

    pub(super) fn end_piece(&mut self, len: usize, landed: bool, now: Duration) {
        self.pieces_in_flight -= 1;
        self.bytes_in_flight -= len;
        let took = now - std::mem::replace(&mut self.busy_since, now);
        self.last_took = took;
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
    /// The longest message that is copied although a put or get could move it.
    pub(super) longest_copied: usize,
    /// Who moves the bytes of a put or get, if there is only one rail.
    pub(super) mover: Option<Mover>,
    pub(super) tuners: Tuners,
    /// A bit for each power of two of length: whether the peer asked for fragments of our last such message.
    asks_for_fragments: u64,
    /// Whether a long message has left since the peer's last one came.
    pub(super) has_sent_long: bool,
    /// Whether the peer asked for fragments of our last message that it could get.
    pub(super) was_copied: bool,
}

impl Route {
    #[cold]
    pub(super) fn connect(endpoints: &mut Endpoints, peer: Rank) -> Result<Self, Error> {
        endpoints.connect(peer)?;
        Ok(Self::new(endpoints.endpoint(peer).expect("it is connected"), endpoints.transports()))
    }

    pub(super) fn new(endpoint: &Endpoint, transports: &Transports) -> Self {
        let rails = || endpoint.rails().iter().map(|state| state.rail);
        let lane = |rail| Lane {
            rail,
            quickest: false,
            is_usable: true,
            keeps_registrations: transports.registration_cost(rail) == RegistrationCost::Cached,
            counters: Counters::default(),
            gap_due: false,
            pieces_in_flight: 0,
            bytes_in_flight: 0,
            busy_since: Duration::ZERO,
            moved: (0, Duration::ZERO),
            last_took: Duration::ZERO,
            times_passed_over: 0,
        };
        let rdma = rails().filter(|rail| rail.flags.intersects(Flags::PUT | Flags::GET));
        let mut route = Self {
            lanes: rails().map(lane).collect(),
            primary: 0,
            eager_limit: 0,
            rndv_eager_limit: 0,
            rdma_alignment: rdma.map(|rail| transports.properties(rail).buffer_alignment).max(),
            longest_copied: match rails()
                .all(|rail| transports.registration_cost(rail) == RegistrationCost::EachTime)
            {
                true => LONGEST_UNREGISTERED,
                false => 0,
            },
            mover: (rails().len() == 1).then(|| transports.mover(endpoint.primary_rail())),
            tuners: Tuners::default(),
            asks_for_fragments: 0,
            has_sent_long: false,
            was_copied: true,
        };
        route.follow(endpoint, transports);
        route
    }

    /// Takes over the endpoint's ranking of the rails.
    pub(super) fn follow(&mut self, endpoint: &Endpoint, transports: &Transports) {
        let is_any_up = endpoint.rails().iter().any(|state| state.is_up);
        for (lane, state) in self.lanes.iter_mut().zip(endpoint.rails()) {
            if !lane.is_usable && lane.pieces_in_flight == 0 {
                // The last pieces may have waited for a failover.
                lane.moved = Default::default();
            }
            (lane.quickest, lane.is_usable) = (state.is_quickest, state.is_up || !is_any_up);
        }
        let figures = transports.properties(endpoint.primary_rail());
        (self.primary, self.eager_limit, self.rndv_eager_limit) =
            (endpoint.primary(), figures.eager_limit, figures.rndv_eager_limit);
    }

    /// Forgets the speed of a lane that has long been passed over for it: the machine may only have been busy when
    /// that was measured. Trying it again then costs a fiftieth of the time at most.
    pub(super) fn doubt_idle_lanes(&mut self) {
        let latest = self.lanes.iter().map(|lane| lane.busy_since).max().unwrap_or_default();
        for lane in self.lanes.iter_mut().filter(|lane| lane.pieces_in_flight == 0) {
            if latest - lane.busy_since > 50 * lane.last_took && lane.times_passed_over > 2 {
                lane.moved = Default::default();
            }
            lane.times_passed_over = lane.times_passed_over.saturating_add(1);
        }
    }

    /// The shortest message that put or get can move: it has a byte between its unaligned ends.
    pub(super) fn shortest_rdma(&self) -> Option<usize> {
        self.rdma_alignment.map(|alignment| 2 * alignment - 1)
    }

    /// Whether the start of a message of `len` bytes should go ahead in frames, while the peer's answer travels.
    pub(super) fn sends_ahead(&self, len: usize) -> bool {
        match self.mover {
            Some(Mover::Caller) => self.asks_for_fragments >> len.ilog2() & 1 != 0,
            mover => mover == Some(Mover::Peer),
        }
    }

    /// Notes how the peer has taken a message that it could get.
    pub(super) fn note_method(&mut self, len: u64, is_copied: bool) {
        (self.has_sent_long, self.was_copied) = (true, is_copied);
        self.asks_for_fragments &= !(1 << len.ilog2());
        self.asks_for_fragments |= u64::from(is_copied) << len.ilog2();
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

    pub(super) fn owes_gaps(&self) -> bool {
        self.lanes.iter().any(|lane| lane.gap_due)
    }
}
