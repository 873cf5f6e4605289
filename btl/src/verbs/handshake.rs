//! Gives the [connections](super::connections) their datagrams and queue pairs.

use std::time::Duration;

use ironrail_rte::Rank;
use ironrail_verbs::{Connection, Mtu};

use super::Verbs;
use super::connections::{Connections, Message, Port, Shortage};
use super::datagrams::DatagramEvent;
use super::peer::{MAIN_LANE, Peer, State};
use super::routes::Lookup;
use super::wire::{Address, Handshake};
use super::work_request::PostKind;
use crate::stable_box::StableBox;
use crate::{Endpoint, Error};

/// Datagram completions that one poll takes.
const BATCH: usize = 32;

impl Verbs {
    /// Finds or makes the endpoint for a peer.
    pub(super) fn endpoint(&mut self, rank: Rank, address: Address) -> Result<Endpoint, Error> {
        if let Some(&endpoint) = self.by_rank.get(&rank) {
            return match self.peers[endpoint.0 as usize].address.secret == address.secret {
                true => Ok(endpoint),
                false => Err(self.link_error(rank, "two processes claim that rank".into())),
            };
        }
        let (ours, theirs) = (self.address.queue_count(), address.queue_count());
        if ours != theirs {
            let cause = format!(
                "btl_verbs_receive_queues lists {ours} here and {theirs} there; give all ranks the same number of queues"
            );
            return Err(self.link_error(rank, cause));
        }
        self.make_shared_buffers().map_err(|error| self.link_error(rank, error.to_string()))?;
        let peer = StableBox::new(Peer::new(rank, address, &self.address));
        let is_unlisted = |endpoint: &Endpoint| {
            !self.deferred_peers.contains(endpoint)
                && !self.stalled.contains(endpoint)
                && !self.aborted.contains(endpoint)
                && self.connections.is_idle(*endpoint)
        };
        let vacant = self.vacant.iter().position(is_unlisted).filter(|_| self.probes.is_empty());
        let endpoint = match vacant.map(|at| self.vacant.swap_remove(at)) {
            Some(endpoint) => {
                self.peers[endpoint.0 as usize] = peer;
                self.connections.renew(endpoint);
                endpoint
            }
            None => {
                self.peers.push(peer);
                self.connections.add();
                Endpoint(self.peers.len() as u32 - 1)
            }
        };
        self.by_rank.insert(rank, endpoint);
        Ok(endpoint)
    }

    /// Lends the connections, with the time. They hear of the links that have failed, before and after.
    pub(super) fn with_connections(
        &mut self,
        change: impl FnOnce(&mut Connections, &mut Self, Duration),
    ) {
        let (mut connections, now) =
            (std::mem::take(&mut self.connections), self.opened_at.elapsed());
        let report_failures = |connections: &mut Connections, port: &mut Self| {
            while let Some(peer) = port.aborted.pop() {
                connections.abort(port, peer, connections.epoch(peer) + 1);
                let Peer { rank, has_ended, .. } = *port.peers[peer.0 as usize];
                if !has_ended {
                    port.reports.link_changed(rank, true);
                }
            }
        };
        report_failures(&mut connections, self);
        change(&mut connections, self, now);
        report_failures(&mut connections, self);
        self.connections = connections;
    }

    #[inline(always)]
    pub(super) fn has_connection_work(&self) -> bool {
        self.connections.has_work()
            || self.routes.wants_polls()
            || !self.aborted.is_empty()
            || !self.probes.is_empty()
    }

    #[cold]
    pub(super) fn advance_connections(&mut self) {
        for handshake in self.routes.poll() {
            self.on_handshake(&handshake);
        }
        self.poll_probes();
        self.with_connections(|connections, port, now| connections.progress(port, now));
    }

    /// Takes the datagrams that have arrived. Returns whether there were any.
    #[inline]
    pub(super) fn poll_datagrams(&mut self) -> bool {
        let mut has_arrived = false;
        for _ in 0..BATCH {
            match self.datagrams.poll() {
                Ok(None) => break,
                Ok(Some(DatagramEvent::Other)) => {}
                Ok(Some(DatagramEvent::Handshake(handshake))) => {
                    self.on_handshake(&handshake);
                    has_arrived = true;
                }
                Ok(Some(DatagramEvent::Failure)) => self.restart_datagrams(),
                Err(error) => {
                    self.fail_module(error.to_string());
                    break;
                }
            }
        }
        has_arrived
    }

    /// A send fails when the port's address has gone, as it does on Ethernet while the link is down.
    #[cold]
    fn restart_datagrams(&mut self) {
        self.is_address_in_doubt = true;
        if let Err(error) = self.datagrams.restart() {
            self.fail_module(error.to_string());
        }
    }

    fn route_to(&mut self, address: &Address) -> Lookup {
        match self.broken.is_none() && self.confirm_address() {
            true => self.routes.look_up((&self.local, &self.domain), address),
            false => Lookup::Unreachable,
        }
    }

    #[cold]
    fn on_handshake(&mut self, handshake: &Handshake) {
        let rank = Rank(handshake.rank);
        if handshake.receiver_secret != self.address.secret || self.roster.is_disconnected(rank) {
            return;
        }
        let from = match self.endpoint(rank, handshake.from) {
            Ok(from) if self.peers[from.0 as usize].has_ended => return,
            Ok(from) => from,
            Err(error) => return self.reports.fail(error),
        };
        let Lookup::Found(route) = self.route_to(&handshake.from) else {
            return self.routes.hold(handshake);
        };
        self.with_connections(|connections, port, now| {
            if connections.is_offer(from, &handshake.message) {
                port.peers[from.0 as usize].offer = Some(Box::new((handshake.offer, route)));
            }
            connections.receive(port, from, handshake.message, now);
        });
    }

    fn try_connect_pairs(&mut self, endpoint: Endpoint) -> Result<(), String> {
        let peer = &mut *self.peers[endpoint.0 as usize];
        let (offer, way) = *peer.offer.take().ok_or("its handshake is garbled")?;
        let mtu = Mtu::from_bytes(offer.mtu.min(self.address.mtu.into()))
            .ok_or("its handshake is garbled")?;
        let mut connection = Connection::new(way.route, 0, mtu.min(way.mtu));
        connection.partition_index = self.local.partition.0;
        // Packets of earlier queue pairs with the same numbers fall out of sequence.
        (connection.first_sent, connection.first_received) =
            (peer.first_packet, offer.first_packet);
        connection.reads_served = self.address.reads_served;
        connection.reads_issued = (self.local.context.limits().reads_issued)
            .min(self.qp_settings.reads)
            .min(peer.address.reads_served);
        connection.timeout = self.qp_settings.timeout;
        connection.retries = self.qp_settings.retries;
        connection.not_ready_delay = self.qp_settings.not_ready_delay;
        for (pair, theirs) in peer.lanes.iter_mut().flat_map(|lane| &mut lane.pair).zip(offer.pairs)
        {
            connection.peer = theirs;
            pair.connect(&connection).map_err(|error| error.to_string())?;
        }
        (peer.state, peer.their_counter) = (State::Connected, offer.counter());
        Ok(())
    }
}

impl Port for Verbs {
    fn send(&mut self, to: Endpoint, message: Message) -> bool {
        let theirs = self.peers[to.0 as usize].address;
        let route = match self.route_to(&theirs) {
            Lookup::Found(route) if !self.peers[to.0 as usize].has_ended => route,
            lookup => return !matches!(lookup, Lookup::Pending),
        };
        let peer = &self.peers[to.0 as usize];
        let counter = self
            .counters
            .as_ref()
            .zip(peer.counter)
            .map(|(counters, index)| counters.remote(index));
        let offer = peer.own_offer(route.mtu.bytes().min(self.address.mtu.into()), counter);
        let handshake = Handshake {
            receiver_secret: theirs.secret,
            from: self.address,
            message,
            offer,
            rank: self.roster.alias(peer.rank).known_as.0,
            padding: 0,
        };
        self.datagrams.send(route, theirs.datagram_pair, &handshake).unwrap_or_else(|_| {
            self.restart_datagrams();
            true
        })
    }

    fn make_pairs(&mut self, peer: Endpoint, must: bool) -> Result<(), Shortage> {
        let Err(error) = self.make_lanes(peer) else { return Ok(()) };
        if must {
            self.peers[peer.0 as usize].is_refused = true;
            self.fail(peer, error.to_string());
        }
        Err(if must { Shortage::Failed } else { Shortage::Room })
    }

    fn connect_pairs(&mut self, peer: Endpoint) {
        if self.peers[peer.0 as usize].state == State::Made
            && let Err(cause) = self.try_connect_pairs(peer)
        {
            self.fail(peer, cause);
        }
    }

    fn open(&mut self, endpoint: Endpoint) {
        let peer = &mut *self.peers[endpoint.0 as usize];
        if peer.state == State::Connected {
            peer.set_state(State::Ready);
            (peer.answered_at, peer.is_refused, peer.error) = (0, false, None);
            if !std::mem::replace(&mut peer.is_known_to_work, true) && self.patience.is_some() {
                self.reports.link_changed(peer.rank, false);
            }
            self.post_or_defer(endpoint);
        }
    }

    fn drain(&mut self, endpoint: Endpoint) -> bool {
        let peer = &mut self.peers[endpoint.0 as usize];
        if peer.state == State::Ready {
            peer.set_state(State::Draining);
        }
        peer.state == State::Draining
            && peer.unposted.is_none()
            && self.flush(endpoint, PostKind::Housekeeping)
    }

    fn dismantle(&mut self, peer: Endpoint, aborted: Option<u64>) {
        self.begin_dismantling(peer, aborted);
    }

    fn is_dismantled(&mut self, peer: Endpoint) -> bool {
        self.go_on_dismantling(peer)
    }

    fn has_left(&self, peer: Endpoint) -> bool {
        self.peers[peer.0 as usize].has_closed
    }

    fn activity(&self, peer: Endpoint) -> u32 {
        let atomics = self.atomics_seen(peer);
        let lanes = self.peers[peer.0 as usize].lanes.iter();
        lanes.fold(atomics, |sum, lane| sum.wrapping_add(lane.next).wrapping_add(lane.frames_taken))
    }

    fn stands_still(&mut self, endpoint: Endpoint) -> bool {
        let mut stands_still = false;
        for index in MAIN_LANE..self.send_resources.len() {
            let lane = &mut self.peers[endpoint.0 as usize].lanes[index];
            let oldest = (lane.usage.outstanding() > 0).then(|| lane.oldest());
            if std::mem::replace(&mut lane.oldest_at_last_tick, oldest) != oldest
                || oldest.is_none()
            {
                continue;
            } else if lane.usage.expects_completion() {
                stands_still = true;
            } else if self.patience.is_some() {
                // Without a completion, nothing would show that the last frames were lost.
                self.post_probe(endpoint, index, PostKind::Housekeeping);
            }
        }
        stands_still && !self.peers[endpoint.0 as usize].has_closed
    }
}
