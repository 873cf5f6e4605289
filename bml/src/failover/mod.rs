//! Keeps a rail usable when its link has failed, so that users need not know.
//!
//! ```text
//! up --stalls, and the peer answers on another path; or its transport gives up--> aborted at both ends
//! aborted --each end replays what the other lacks--> down: its traffic goes through the tunnel
//! down --the link opens again, and the tunnel has delivered its frames--> up
//! ```
//!
//! A peer's *paths* are its rails and some spare ones, such as TCP beside verbs. The [`tunnel`] is one reliable
//! stream over whichever of them works. It carries the [ending of a connection](path), and then the frames and the
//! [puts, gets and atomics](relay) of each rail that is down. None of this exists for a peer that has had no trouble.

mod atomics;
mod path;
mod peer;
mod records;
mod relay;
mod tunnel;

use std::collections::{BTreeMap, BTreeSet};

use ironrail_btl::{Atomic, Busy, Kind, LinkState, Operation, Rail, Sink, Token};
use ironrail_rte::Rank;
use slab::Slab;

use self::atomics::Request;
use self::path::Course;
use self::peer::Peer;
use crate::wire::TunnelHeader;
use crate::{Endpoints, Error};

/// A path whose traffic does not simply go to its module.
#[derive(Clone, Copy)]
struct Diversion {
    peer: Rank,
    course: Course,
}

#[derive(Default)]
pub(crate) struct Failover {
    /// By module and endpoint.
    diversions: BTreeMap<(usize, u32), Diversion>,
    peers: BTreeMap<Rank, Peer>,
    /// Those that want progress calls.
    due: BTreeSet<Rank>,
    atomics: Vec<Request>,
    atomics_in_flight: Slab<Request>,
}

impl Failover {
    #[inline(always)]
    pub(crate) fn is_diverting(&self) -> bool {
        !self.diversions.is_empty()
    }

    pub(crate) fn has_work(&self) -> bool {
        !self.due.is_empty() || !self.atomics.is_empty()
    }

    fn diversion(&self, rail: Rail) -> Option<Diversion> {
        self.diversions.get(&(rail.module(), rail.endpoint.0)).copied()
    }

    /// Whether a rail's traffic waits, or takes a detour.
    pub(crate) fn is_down(&self, rail: Rail) -> bool {
        self.diversion(rail).is_some_and(|it| matches!(it.course, Course::Held | Course::Tunnel))
    }

    /// Stops touching memory for a peer that has failed.
    pub(crate) fn forget(&mut self, peer: Rank) {
        self.peers.remove(&peer);
        self.due.remove(&peer);
        self.diversions.retain(|_, diversion| diversion.peer != peer);
        self.atomics.retain(|request| request.origin != peer);
    }
}

impl Endpoints {
    /// The state of a peer that has not failed, which the next progress call attends to.
    fn troubled_peer(&mut self, rank: Rank) -> Option<&mut Peer> {
        if self.peer_failure(rank).is_some() || !self.knows(rank) {
            return None;
        }
        self.is_due = true;
        self.failover.due.insert(rank);
        Some(self.failover.peers.entry(rank).or_insert_with(|| Peer::new(rank)))
    }

    /// The peer of a rail that is down, and the rail's place among its paths.
    fn detour(&mut self, rail: Rail) -> Result<(&mut Peer, usize), Busy> {
        let diversion = self.failover.diversion(rail).filter(|it| it.course == Course::Tunnel);
        let peer =
            diversion.and_then(|diversion| self.troubled_peer(diversion.peer)).ok_or(Busy)?;
        let index = peer.index_of(rail.module()).ok_or(Busy)?;
        Ok((peer, index))
    }

    /// Sends a frame while some path is diverted.
    #[cold]
    #[inline(never)]
    pub(crate) fn send_with_care(
        &mut self,
        rail: Rail,
        (kind, header): (Kind, &[u8]),
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        if !self.failover.is_down(rail) {
            return self.transports.try_send(rail, kind, header, len, fill);
        }
        let (peer, index) = self.detour(rail)?;
        peer.send(index, (kind, header), len, fill)?;
        let rank = peer.rank;
        if let Some(peer) = self.failover.peers.get_mut(&rank) {
            peer.transmit(&mut self.transports);
        }
        Ok(())
    }

    /// The same for a put, get or atomic.
    ///
    /// # Safety
    /// As for [`Operation::start`].
    #[cold]
    pub(crate) unsafe fn start_with_care(
        &mut self,
        rail: Rail,
        operation: Operation,
        token: Token,
    ) -> Result<(), Busy> {
        let may_repeat =
            !matches!(operation, Operation::Atomic(_, atomic) if atomic != Atomic::FetchAdd(0));
        match self.failover.diversion(rail).map_or(Course::Direct, |diversion| diversion.course) {
            Course::Stopping if !may_repeat => Err(Busy),
            // SAFETY: the caller's promise is passed on.
            Course::Direct | Course::Stopping => unsafe {
                operation.start(self.module(rail), rail.endpoint, token)
            },
            // SAFETY: likewise.
            Course::Held | Course::Tunnel => self
                .detour(rail)
                .map(|(peer, index)| unsafe { peer.relay(index, operation, token) }),
        }
    }

    /// See [`Sink::link_changed`]. Returns whether the peer's endpoint has changed.
    pub(crate) fn link_changed(&mut self, rank: Rank, is_trouble: bool) -> bool {
        if (is_trouble || self.failover.peers.contains_key(&rank))
            && let Some(peer) = self.troubled_peer(rank)
        {
            peer.has_changed = true;
            return false;
        }
        self.update_rails(rank)
    }

    /// Notes which of a peer's rails are up. Returns whether that has changed.
    pub(crate) fn update_rails(&mut self, peer: Rank) -> bool {
        let rails: Vec<_> =
            self.endpoint(peer).into_iter().flat_map(|it| it.rails()).map(|it| it.rail).collect();
        let is_up = |rail: Rail| {
            let state = self
                .transports
                .recovery(rail.module())
                .map_or(LinkState::Up, |link| link.health(peer).state);
            state == LinkState::Up && !self.failover.is_down(rail)
        };
        let up: Vec<_> = rails.into_iter().map(is_up).collect();
        let has_detour = self
            .failover
            .peers
            .get(&peer)
            .is_some_and(|peer| peer.paths.iter().any(|path| path.is_down));
        self.update(peer, |endpoint| endpoint.set_up(&up, has_detour)) == Some(true)
    }

    pub(crate) fn take_segment(&mut self, from: Rank, header: TunnelHeader, bytes: Vec<u8>) {
        if let Some(peer) = self.troubled_peer(from) {
            peer.take_segment(header, bytes);
        }
    }

    pub(crate) fn take_ack(&mut self, from: Rank, header: TunnelHeader) {
        if self.troubled_peer(from).is_some_and(|peer| peer.take_ack(header).is_none()) {
            self.fail_peer(from, Error::Garbled(from));
        }
    }

    /// Attends to the peers that are in trouble, and lends `sink` what their tunnels bring. It adds those whose
    /// endpoints have changed to a list. Returns whether anything happened.
    #[cold]
    pub(crate) fn fail_over(&mut self, sink: &mut impl Sink, changed: &mut Vec<Rank>) -> bool {
        let mut happened = false;
        for rank in std::mem::take(&mut self.failover.due) {
            match self.attend(rank, sink, changed) {
                Ok(has_moved) => happened |= has_moved,
                Err(error) => self.fail_unless_pending(rank, error),
            }
            if self.failover.peers.get(&rank).is_some_and(Peer::has_work) {
                self.failover.due.insert(rank);
            }
        }
        self.start_relayed_atomics() | happened
    }

    fn attend(
        &mut self,
        rank: Rank,
        sink: &mut impl Sink,
        changed: &mut Vec<Rank>,
    ) -> Result<bool, Error> {
        if self.failover.peers.get(&rank).is_some_and(|peer| peer.paths.is_empty()) {
            let rails: Vec<_> =
                self.connect(rank)?.rails().iter().map(|state| state.rail).collect();
            if !self.transports.are_trusted(rails.iter().copied()) {
                return self.do_without_failover(rank, &rails);
            }
            let address = self.address(rank)?;
            let peer = self.failover.peers.get_mut(&rank).expect("it was there a moment ago");
            peer.find_paths(&mut self.transports, &rails, address);
        }
        let now = self.clock()();
        let Failover { peers, diversions, atomics, .. } = &mut self.failover;
        let Some(peer) = peers.get_mut(&rank) else { return Ok(false) };
        let mut may_have_changed = peer.has_changed;
        let happened = peer.progress(&mut self.transports, now, sink, atomics)?;
        for path in &peer.paths {
            let Some(key) = path.rail.map(|rail| (rail.module(), rail.endpoint.0)) else {
                continue;
            };
            let before = match path.course() {
                Course::Direct => diversions.remove(&key),
                course => diversions.insert(key, Diversion { peer: rank, course }),
            };
            may_have_changed |=
                before.map_or(Course::Direct, |before| before.course) != path.course();
        }
        if may_have_changed && self.update_rails(rank) {
            changed.push(rank);
        }
        Ok(happened)
    }

    /// For a peer whose rails could forge what a tunnel carries: a link that has failed loses it.
    fn do_without_failover(&mut self, rank: Rank, rails: &[Rail]) -> Result<bool, Error> {
        self.failover.forget(rank);
        for &rail in rails {
            let Some(link) = self.transports.recovery(rail.module()) else { continue };
            if matches!(link.health(rank).state, LinkState::Down | LinkState::Refused) {
                let error = link
                    .take_remains(rank)
                    .and_then(|remains| remains.error)
                    .or_else(|| link.take_refusal(rank));
                return Err(error.map_or(
                    Error::Other(format!("rank {rank} has closed its link")),
                    Error::from,
                ));
            }
        }
        Ok(false)
    }
}
