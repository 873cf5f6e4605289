//! Connects two queue pairs by exchanging datagrams.
//!
//! ```text
//!   A calls connect                          B need not have
//!   makes its queue pair  --- OFFERED --->   makes and connects its own
//!   connects, may send    <-- CONNECTED --
//!                         ---- READY ---->   may send (a frame from A shows this too)
//! ```
//!
//! Each [`Handshake`] states how far its sender is, and the receiver answers with how far it is
//! itself, unless it read `READY`. A pair of ranks has the same queue pairs whoever begins, so
//! a duplicate changes nothing and two that begin at once need no tie-break. A side that wants to
//! send repeats its message until it may. A rank that connects to itself gets a queue pair that is
//! its own peer.
//!
//! A silent peer may only be stopped, so the timeout starts anew whenever its kernel answers a
//! [`reachability`](super::reachability) probe.

use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use ironrail_verbs::{AddressHandle, Connection, Gid, Mtu, Route};

use super::Verbs;
use super::connector::Connector;
use super::datagrams::DatagramEvent;
use super::peer::{HandshakeRetry, Lanes, MAIN_LANE, Peer, State};
use super::reachability::{ReachabilityProbe, is_rejection};
use super::wire::{Address, Handshake, MAX_QUEUES};
use crate::stable_box::StableBox;
use crate::warning::warn;
use crate::{Endpoint, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Datagram completions that one poll takes.
const BATCH: usize = 32;

/// Polling rdma_cm is a system call, so a module with peers does it once in this many polls.
const RDMA_CM_PERIOD: u32 = 256;

impl Verbs {
    /// Finds or makes the endpoint for a peer, and sees to it that it becomes ready.
    pub(super) fn start_connecting(
        &mut self,
        rank: Rank,
        address: Address,
    ) -> Result<Endpoint, Error> {
        if (self.address.cm_port == 0) != (address.cm_port == 0) {
            let cause =
                "only one of them uses rdmacm; give all ranks the same btl_verbs_cpc_include";
            return Err(self.link_error(rank, cause.into()));
        }
        if address.cm_port != 0 && address.queues != self.address.queues {
            let cause = "with rdmacm, all ranks need the same btl_verbs_receive_queues (or, without it, the same btl_verbs_max_send_size)";
            return Err(self.link_error(rank, cause.into()));
        }
        let endpoint = self.endpoint(rank, address)?;
        let peer = &mut self.peers[endpoint.0 as usize];
        // A peer's rdma_cm request gave only a part of its address.
        peer.address = address;
        if matches!(peer.state, State::Offered | State::Connected) && peer.retry.is_none() {
            let (waited, waited_at_last_answer) = Default::default();
            peer.retry = Some(HandshakeRetry {
                due: Instant::now(),
                waited,
                waited_at_last_answer,
                reachability: None,
            });
            self.connecting.push(endpoint);
            self.resend_handshake(endpoint, Instant::now());
        }
        Ok(endpoint)
    }

    pub(super) fn endpoint(&mut self, rank: Rank, address: Address) -> Result<Endpoint, Error> {
        if let Some(&endpoint) = self.by_rank.get(&rank) {
            return match self.peers[endpoint.0 as usize].address.secret == address.secret {
                true => Ok(endpoint),
                false => Err(self.link_error(rank, "two processes claim that rank".into())),
            };
        }
        let peer = self.new_peer(rank, address).map_err(|cause| self.link_error(rank, cause))?;
        let endpoint = Endpoint(self.peers.len() as u32);
        self.by_rank.insert(rank, endpoint);
        for (index, pair) in peer.lanes.iter().flat_map(|lane| &lane.pair).enumerate() {
            self.by_pair.insert(pair.number(), (endpoint, index));
        }
        self.peers.push(StableBox::new(peer));
        Ok(endpoint)
    }

    fn new_peer(&mut self, rank: Rank, address: Address) -> Result<Peer, String> {
        let (ours, theirs) = (self.address.queue_count(), address.queue_count());
        if ours != theirs {
            return Err(format!(
                "btl_verbs_receive_queues lists {ours} here and {theirs} there; give all ranks the \
                 same number of queues"
            ));
        }
        self.make_shared_buffers()?;
        let main = self.make_lane(MAIN_LANE, &address)?;
        let others = (MAIN_LANE + 1..ours).map(|index| self.make_lane(index, &address));
        Ok(Peer {
            state: State::Offered,
            lanes: Lanes { main, others: others.collect::<Result<_, _>>()? },
            rank,
            max_send_size: address.max_send_size.min(self.address.max_send_size) as usize,
            unposted: None,
            alert_due: false,
            is_deferred: false,
            lacked_credits: false,
            silence: 0,
            has_closed: false,
            first_error: None,
            failed_operations: Vec::new(),
            closing: None,
            retry: None,
            datagram_route: matches!(self.connector, Connector::Datagrams(_))
                .then(|| AddressHandle::new(&self.domain, self.route(&address)))
                .transpose()
                .map_err(|error| error.to_string())?,
            last_cm_error: None,
            ring: None,
            short_frame: [0; _],
            small_frames: 0,
            address,
        })
    }

    fn route(&self, to: &Address) -> Route {
        let route = Route::new(self.local.port.number, to.lid)
            .service_level(self.qp_settings.service_level);
        match self.address.needs_global_route | to.needs_global_route {
            0 => route,
            _ => self.local.classify(route.global(self.local.gid.index, Gid(to.gid))),
        }
    }

    /// Takes the datagrams or rdma_cm events that have arrived. Returns whether there were any.
    #[inline]
    pub(super) fn poll_connector(&mut self) -> bool {
        for taken in 0..BATCH {
            let Connector::Datagrams(datagrams) = &mut self.connector else {
                let expecting = self.peers.is_empty() || !self.connecting.is_empty();
                return (expecting || self.polls.is_multiple_of(RDMA_CM_PERIOD))
                    && self.poll_rdma_cm();
            };
            match datagrams.poll() {
                Ok(None) => return taken > 0,
                Ok(Some(DatagramEvent::Other)) => {}
                Ok(Some(DatagramEvent::Handshake(handshake))) => self.on_handshake(&handshake),
                Ok(Some(DatagramEvent::Failure(status))) => {
                    let status = status.describe(&self.local.context);
                    self.fail_module(format!("a handshake datagram ended with \"{status}\""));
                }
                Err(error) => {
                    self.fail_module(error.to_string());
                    return false;
                }
            }
        }
        true
    }

    #[cold]
    fn on_handshake(&mut self, handshake: &Handshake) {
        let rank = Rank(handshake.rank);
        if handshake.receiver_secret != self.address.secret || self.disconnected.contains(&rank) {
            return;
        }
        let endpoint = match self.endpoint(rank, handshake.from) {
            Ok(endpoint) => endpoint,
            Err(error) => return self.reports.fail(error),
        };
        if self.peers[endpoint.0 as usize].state == State::Offered
            && let Err(cause) = self.connect_queue_pairs(
                endpoint,
                handshake.pairs,
                self.route(&handshake.from),
                self.local.port.mtu,
            )
        {
            return self.fail(endpoint, cause);
        }
        let peer = &mut self.peers[endpoint.0 as usize];
        if peer.state == State::Connected && handshake.step != Handshake::OFFERED {
            peer.state = State::Ready;
        }
        if handshake.step != Handshake::READY {
            // If no buffer is free, the peer asks again.
            self.send_handshake(endpoint);
        }
    }

    /// Connects our queue pairs to `pairs`, along a route that carries packets of `path_mtu`.
    pub(super) fn connect_queue_pairs(
        &mut self,
        endpoint: Endpoint,
        pairs: [u32; MAX_QUEUES],
        route: Route,
        path_mtu: Mtu,
    ) -> Result<(), String> {
        let theirs = self.peers[endpoint.0 as usize].address;
        let mtu = Mtu::from_bytes(theirs.mtu.min(self.address.mtu).into());
        let mtu = mtu.ok_or("its address is garbled")?;
        let mut connection = Connection::new(self.local.classify(route), 0, mtu.min(path_mtu));
        connection.partition_index = self.local.partition.0;
        // Packets of an earlier job whose queue pairs had the same numbers fall out of sequence.
        connection.first_sent = first_packet(&self.address);
        connection.first_received = first_packet(&theirs);
        connection.reads_served = self.address.reads_served;
        connection.reads_issued = (self.local.context.limits().reads_issued)
            .min(self.qp_settings.reads)
            .min(theirs.reads_served);
        connection.timeout = self.qp_settings.timeout;
        connection.retries = self.qp_settings.retries;
        connection.not_ready_delay = self.qp_settings.not_ready_delay;
        let peer = &mut self.peers[endpoint.0 as usize];
        for (pair, theirs) in peer.lanes.iter_mut().flat_map(|lane| &mut lane.pair).zip(pairs) {
            connection.peer = theirs;
            pair.connect(&connection).map_err(|error| error.to_string())?;
        }
        peer.state = State::Connected;
        Ok(())
    }

    /// Tells the peer how far this side has come in the handshake. Returns false if that must be
    /// tried again.
    fn send_handshake(&mut self, endpoint: Endpoint) -> bool {
        let step = match self.peers[endpoint.0 as usize].state {
            State::Offered => Handshake::OFFERED,
            State::Connected => Handshake::CONNECTED,
            State::Ready => Handshake::READY,
            State::Failed => return true,
        };
        let peer = &self.peers[endpoint.0 as usize];
        let handshake = Handshake {
            receiver_secret: peer.address.secret,
            from: self.address,
            rank: self.rank.0,
            pairs: peer.pair_numbers(),
            step,
        };
        let sent = match (&mut self.connector, &peer.datagram_route) {
            // SAFETY: peers are never removed, and are dropped after `connector`.
            (Connector::Datagrams(datagrams), Some(route)) => unsafe {
                datagrams.send(route, peer.address.datagram_pair, &handshake)
            },
            _ => self.send_cm_request(endpoint).map(|()| true),
        };
        sent.unwrap_or_else(|error| {
            self.fail(endpoint, error.to_string());
            true
        })
    }

    #[cold]
    pub(super) fn resend_handshakes(&mut self) {
        let now = Instant::now();
        let mut connecting = std::mem::take(&mut self.connecting);
        connecting.retain(|&endpoint| self.resend_handshake(endpoint, now));
        self.connecting = connecting;
    }

    /// Sends the handshake message again if that is due. Returns whether the handshake goes on.
    fn resend_handshake(&mut self, endpoint: Endpoint, now: Instant) -> bool {
        let peer = &mut *self.peers[endpoint.0 as usize];
        let (State::Offered | State::Connected, Some(retry)) = (peer.state, &mut peer.retry) else {
            peer.retry = None;
            return false;
        };
        if let Some(has_answered) =
            retry.reachability.as_mut().and_then(|reachability| reachability.poll())
        {
            retry.reachability = None;
            if has_answered
                && std::mem::replace(&mut retry.waited_at_last_answer, retry.waited).is_zero()
            {
                warn(&format!(
                    "rank {} still waits for rank {} to answer on {}; its port can be reached, so \
                     that rank is probably stopped",
                    self.rank,
                    peer.rank,
                    self.properties.label()
                ));
            }
        }
        if now < retry.due {
            return true;
        }
        let (waited, silence) = (retry.waited, retry.waited - retry.waited_at_last_answer);
        if silence >= self.connect_timeout {
            retry.reachability = None;
            let last_cm_error =
                peer.last_cm_error.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
            let cause = format!(
                "no answer from {} in {} s{last_cm_error}; check that the peer runs and that the two ports reach \
                 each other, or raise btl_verbs_connect_timeout",
                Gid(peer.address.gid),
                self.connect_timeout.as_secs()
            );
            self.fail(endpoint, cause);
            return false;
        }
        let theirs = peer.address;
        // A peer whose rdma_cm listener has gone is not merely stopped.
        let has_ended = peer.last_cm_error.as_deref().is_some_and(is_rejection);
        let should_probe =
            silence >= self.connect_timeout / 2 && retry.reachability.is_none() && !has_ended;
        if self.send_handshake(endpoint) {
            let (receives, ends) = (&self.receive_buffers[0].receives, [&self.address, &theirs]);
            let start = || ReachabilityProbe::start(&self.local, receives, &self.completions, ends);
            let reachability = should_probe.then(start).flatten().map(Box::new);
            if let Some(retry) = &mut self.peers[endpoint.0 as usize].retry {
                let pause = waited.clamp(FIRST_PAUSE, LONGEST_PAUSE.min(self.connect_timeout / 4));
                // Ranks that all ask one peer at once overflow its buffers, and must not ask again in step.
                let pause = pause - pause / 2 * fastrand::u32(..64) / 64;
                (retry.due, retry.waited) = (now + pause, waited + pause);
                retry.reachability = reachability.or(retry.reachability.take());
            }
        }
        true
    }
}

fn first_packet(address: &Address) -> u32 {
    address.secret as u32 & 0xff_ffff
}
