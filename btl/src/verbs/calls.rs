//! Connects queue pairs through rdma_cm, in place of the datagram [`handshake`](super::handshake).
//!
//! ```text
//!   A calls connect                            B need not have
//!   makes its queue pairs  ---- request ---->  makes and connects its own
//!   connects, may send     <--- accept ------
//!                          --- establish --->  may send (a frame from A shows this too)
//! ```
//!
//! The manager supplies the path, and each message carries an [`Offer`]. As with datagrams, a pair
//! of ranks has the same queue pairs whoever begins, so two calls that cross need no tie-break. The
//! kernel refuses two calls that name one queue pair, so a request names a placeholder instead.

use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6};

use bytemuck::{Pod, Zeroable};
use ironrail_rte::Rank;
use ironrail_verbs::{Call, CallEvent, ConnectionManager, GidType, Mtu, Note, RcQueuePair, Route};
use rustc_hash::FxHashMap;

use super::Verbs;
use super::handshake::Connector;
use super::interface::Interface;
use super::peer::State;
use super::port::Usable;
use super::queues::MAX_QUEUES;
use super::wire::Address;
use crate::Endpoint;

/// What of its address a rank's peer cannot take to be the same as its own, and its queue pairs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offer {
    /// The receiver's [`Address::token`].
    proof: u64,
    token: u64,
    rank: u32,
    max_send_size: u32,
    max_transfer: u32,
    mtu: u16,
    reads_served: u16,
    pairs: [u32; MAX_QUEUES],
}

pub(super) struct Calls {
    pub(super) manager: ConnectionManager,
    /// The peer of each call in progress, and the placeholder of one that this side made.
    open: FxHashMap<Call, (Endpoint, Option<RcQueuePair>)>,
}

impl Calls {
    /// Listens on the port's IP address.
    pub(super) fn new(local: &Usable) -> Result<Self, Box<dyn std::error::Error>> {
        let ip = ip_address(local).ok_or(
            "rdmacm needs an IPoIB address on the port; set btl_verbs_cpc_include to udcm",
        )?;
        let manager = ConnectionManager::new(&local.context, socket(local, ip, 0))?;
        Ok(Self { manager, open: FxHashMap::default() })
    }

    /// The IP address, mapped into IPv6, and the port that it listens on.
    pub(super) fn address(&self) -> ([u8; 16], u16) {
        let address = self.manager.address();
        let ip = match address.ip() {
            IpAddr::V4(v4) => v4.to_ipv6_mapped(),
            IpAddr::V6(v6) => v6,
        };
        (ip.octets(), address.port())
    }

    fn hang_up(&mut self, call: Call) {
        self.manager.hang_up(call);
        self.open.remove(&call);
    }
}

/// The port's GID, or on InfiniBand the address of its IPoIB interface.
pub(super) fn ip_address(local: &Usable) -> Option<[u8; 16]> {
    match local.gid.kind {
        GidType::InfiniBand => Interface::address_of_port(local.context.name(), local.port.number),
        _ => Some(local.gid.gid.0),
    }
}

pub(super) fn socket(local: &Usable, ip: [u8; 16], port: u16) -> SocketAddr {
    match Ipv6Addr::from(ip).to_canonical() {
        IpAddr::V6(v6) => SocketAddrV6::new(v6, port, 0, local.gid.interface).into(),
        v4 => SocketAddr::new(v4, port),
    }
}

impl Verbs {
    fn calls(&mut self) -> &mut Calls {
        match &mut self.connector {
            Connector::Calls(calls) => calls,
            Connector::Datagrams(_) => unreachable!("only a module that uses rdma_cm has calls"),
        }
    }

    fn offer(&self, to: Endpoint) -> Note {
        let peer = &self.peers[to.0 as usize];
        let offer = Offer {
            proof: peer.address.token,
            token: self.address.token,
            rank: self.rank.0,
            max_send_size: self.address.max_send_size,
            max_transfer: self.address.max_transfer,
            mtu: self.address.mtu,
            reads_served: self.address.reads_served.into(),
            pairs: peer.pair_numbers(),
        };
        let mut note: Note = [0; size_of::<Offer>()];
        note.copy_from_slice(bytemuck::bytes_of(&offer));
        note
    }

    /// Calls the peer, unless a call to it is in progress.
    pub(super) fn call(&mut self, to: Endpoint) -> ironrail_verbs::Result<()> {
        let mut open = self.calls().open.values();
        if open.any(|(peer, placeholder)| *peer == to && placeholder.is_some()) {
            return Ok(());
        }
        let (receives, port) = (&self.inboxes[0].receives, self.local.port.number);
        let placeholder =
            (self.cache).with_room(|| RcQueuePair::new(receives, &self.completions, port, 1, 0))?;
        let theirs = &self.peers[to.0 as usize].address;
        let listener = socket(&self.local, theirs.manager_ip, theirs.manager_port);
        let (offer, calls) = (self.offer(to), self.calls());
        let call = calls.manager.call(listener, placeholder.number(), offer)?;
        calls.open.insert(call, (to, Some(placeholder)));
        Ok(())
    }

    /// Ends the calls in progress with a peer.
    pub(super) fn hang_up_calls(&mut self, peer: Endpoint) {
        if let Connector::Calls(Calls { manager, open }) = &mut self.connector {
            open.extract_if(|_, call| call.0 == peer).for_each(|call| manager.hang_up(call.0));
        }
    }

    /// Takes the manager's events. Returns whether there were any.
    #[cold]
    pub(super) fn poll_calls(&mut self) -> bool {
        let mut happened = false;
        loop {
            match self.calls().manager.next_event() {
                Ok(Some((call, event))) => {
                    happened = true;
                    if self.advance_call(call, event).is_none() {
                        self.calls().hang_up(call);
                    }
                }
                Ok(None) => return happened,
                Err(error) => {
                    self.fail_module(error.to_string());
                    return happened;
                }
            }
        }
    }

    /// Returns `None` once the call is over. After one that failed, a side that wants to send calls
    /// again.
    fn advance_call(&mut self, call: Call, event: CallEvent) -> Option<()> {
        if let CallEvent::Request(note, route, mtu) = event {
            let from = self.take_offer(note, route, mtu)?;
            let (offer, pair) = (self.offer(from), self.peers[from.0 as usize].pair_numbers()[0]);
            self.calls().open.insert(call, (from, None));
            return self.calls().manager.accept(call, pair, offer).ok();
        }
        let endpoint = self.calls().open.get(&call)?.0;
        match event {
            CallEvent::Accepted(note, route, mtu) => {
                self.take_offer(note, route, mtu).filter(|&from| from == endpoint)?;
                // If this is lost, the peer learns from our first frame or from a call of its own.
                let _ = self.calls().manager.establish(call);
            }
            CallEvent::Established => {}
            CallEvent::Ended(why) => {
                self.peers[endpoint.0 as usize].setback = Some(why);
                return None;
            }
            _ => return None,
        }
        let peer = &mut self.peers[endpoint.0 as usize];
        if peer.state == State::Connected {
            peer.state = State::Ready;
        }
        None
    }

    /// Connects our queue pairs to those on offer, unless that is done or the offer is a stray.
    fn take_offer(&mut self, note: Note, route: Route, mtu: Mtu) -> Option<Endpoint> {
        let offer: Offer = bytemuck::pod_read_unaligned(&note);
        if offer.proof != self.address.token || self.disconnected.contains(&Rank(offer.rank)) {
            return None;
        }
        // The caller has checked that the queues are alike. `begin` supplies the rest if it matters.
        let address = Address {
            token: offer.token,
            max_send_size: offer.max_send_size,
            max_transfer: offer.max_transfer,
            mtu: offer.mtu,
            reads_served: offer.reads_served as u8,
            ..self.address
        };
        let from = self.endpoint(Rank(offer.rank), address);
        let from = from.map_err(|error| self.reports.fail(error)).ok()?;
        if self.peers[from.0 as usize].state == State::Offered
            && let Err(cause) = self.join(from, offer.pairs, route, mtu)
        {
            self.fail(from, cause);
        }
        (self.peers[from.0 as usize].state != State::Failed).then_some(from)
    }
}
