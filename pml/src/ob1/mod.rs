//! The `ob1` component: messages over any transports, matched by the [base](crate::base).
//!
//! ```text
//! eager, one frame     Eager -->
//! eager, longer        Open, More... -->
//! synchronous eager    Open, More... -->   <-- Fin, at the match
//! get                  Open, More... -->   <== get, by the receiver alone   <-- Fin
//! put                  Open -->   <-- PutWanted   put ==>   PutDone -->   <-- Fin
//! copied fragments     Open, More... -->   <-- RestWanted   Data... -->
//! a piece of a get or put that cannot be registered:   <-- CopyWanted   Data... -->
//! cancel               Open -->   Cancel -->   <-- Fin
//! ```
//!
//! An [`arrival`] cannot send, so whatever needs a transport waits in the [`outbox`] until the poll
//! has returned.

mod arrival;
mod direct;
mod explain;
mod failure;
mod fragments;
mod outbox;
mod peer;
mod pipeline;
mod protocol_tuner;
mod receive;
mod reorder;
mod route;
mod send;
mod tuners;
mod wire;

use std::collections::VecDeque;

use ironrail_bml::{Endpoints, Garbled};
use ironrail_btl::{Frame, Stage};
use ironrail_rte::Rank;
use slab::Slab;

pub use self::explain::protocols;
use self::peer::{Peer, Peers, Reply};
use self::pipeline::Piece;
use self::receive::Receive;
use self::send::Outgoing;
use self::wire::{Fin, Open, PutDone, PutWanted};
use crate::base::{Announcement, Base, NewSend, Notice, RequestKey};
use crate::{Error, Module, RailReport, RequestId};

/// Something that has come from a peer, and whose handling needs the transports.
enum Event {
    /// The peer has to hear of a change in its [`Gaps`](reorder::Gaps).
    Gap,
    ChooseMethod(u32),
    PieceEnded(u32),
    PutWanted(PutWanted),
    PutDone(PutDone),
    Fin(Fin),
}

pub(crate) struct Ob1 {
    peers: Peers,
    sends: Slab<Outgoing>,
    receives: Slab<Receive>,
    /// How many peers have an [`EagerReceive`](fragments::EagerReceive) under way.
    eager_receives: usize,
    pieces: Slab<Piece>,
    events: VecDeque<(Rank, Event)>,
    /// What the frames count that have overtaken others, from all peers.
    overtaking: usize,
    times_protocols: bool,
    /// The last frame completed the last receive.
    pub(crate) no_receives_left: bool,
}

impl Ob1 {
    pub(crate) fn new(times_protocols: bool) -> Self {
        Self {
            peers: Peers::default(),
            sends: Slab::new(),
            receives: Slab::new(),
            eager_receives: 0,
            pieces: Slab::new(),
            events: VecDeque::new(),
            overtaking: 0,
            times_protocols,
            no_receives_left: false,
        }
    }
}

// SAFETY: a send or receive ends only after its pieces and registrations, or after the endpoints have
// said that no device touches memory for its peer. It is closed only when the transports are.
unsafe impl Module for Ob1 {
    #[inline]
    unsafe fn send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        send: NewSend,
    ) -> Result<Option<RequestId>, Error> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.queue_send(base, endpoints, send) }
    }

    fn begin_receive(
        &mut self,
        base: &mut Base,
        request: RequestKey,
        from: Rank,
        message: Announcement,
        unasked: &[u8],
    ) {
        match Open::from(message) {
            open if open.is_eager() && unasked.len() < message.len => {
                self.begin_eager(base, from, request, open, unasked)
            }
            open => self.start_receive(base, request, from, open, unasked),
        }
    }

    fn notify(&mut self, _: &mut Base, to: Rank, notice: Notice) {
        self.peers.outbox(to).replies.push_back(Reply::Notice(notice));
    }

    #[inline]
    fn receive(&mut self, base: &mut Base, frame: Frame<'_>) -> Result<(), Garbled> {
        self.receive_any(base, frame).ok_or(Garbled)
    }

    fn complete(&mut self, piece: u32, stage: Stage) {
        if stage == Stage::Remote {
            self.events.push_back((self.pieces[piece as usize].peer, Event::PieceEnded(piece)));
        }
    }

    #[inline]
    fn progress(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool {
        self.handle_events(base, endpoints) | self.serve_outboxes(base, endpoints)
    }

    #[inline(always)]
    fn is_stalled(&self) -> bool {
        !self.events.is_empty() || !self.peers.waiting().is_empty()
    }

    fn is_flushed(&self) -> bool {
        self.receives.is_empty() && self.eager_receives == 0
    }

    fn is_clean(&self) -> bool {
        let is_idle = |peer: &Peer| {
            let mut lanes = peer.route.iter().flat_map(|route| &route.lanes);
            peer.early.is_empty()
                && peer.pulls.is_empty()
                && lanes.all(|lane| lane.pieces_in_flight == 0)
        };
        self.sends.is_empty()
            && self.is_flushed()
            && self.pieces.is_empty()
            && self.overtaking == 0
            && self.peers.iter().all(|(_, peer)| is_idle(peer))
    }

    fn cancel_send(&mut self, base: &mut Base, endpoints: &mut Endpoints, key: u32) {
        self.take_back(base, endpoints, key);
    }

    fn copy_send(&mut self, base: &mut Base, key: u32) {
        self.copy_if_possible(base, key);
    }

    fn endpoint_changed(&mut self, base: &mut Base, endpoints: &mut Endpoints, rank: Rank) {
        if let Some(peer) = self.peers.get_mut(rank).filter(|peer| peer.route.is_some())
            && let Some(endpoint) = endpoints.endpoint(rank)
        {
            peer.route_mut().follow(endpoint, endpoints.transports());
            peer.update_direct(&base.peers[rank].queue);
        }
    }

    fn fail_peer(&mut self, base: &mut Base, endpoints: &mut Endpoints, peer: Rank) -> bool {
        self.drop_peer(base, endpoints, peer);
        true
    }

    fn close(&mut self) -> bool {
        self.is_clean()
    }

    fn report(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> Vec<RailReport> {
        let mut reports = Vec::new();
        for rank in self.peers.ranks().to_vec() {
            // A peer that cannot be reached has no rails to list.
            if self.connect(base, endpoints, rank).is_err() {
                continue;
            }
            let (route, endpoint) = (self.peers[rank].route_mut(), endpoints.endpoint(rank));
            reports.extend(route.lanes.iter().enumerate().map(|(index, lane)| RailReport {
                peer: rank,
                label: endpoints.transports().properties(lane.rail).label(),
                is_primary: index == route.primary,
                round_trip: endpoint.and_then(|endpoint| endpoint.rails()[index].round_trip()),
                counters: lane.counters.clone(),
            }));
        }
        reports
    }
}
