//! The `verbs` component: RDMA over InfiniBand and RoCE. A module serves one port.
//!
//! A peer gets a reliable connection when it is needed, and may lose it to another while it is idle
//! ([`connections`]). That has a queue pair for each of the receive [`queues`], and a frame takes the first that it
//! fits. All report to one completion queue. A port pins its [`buffers`] when it gets its first peer. Peers that send
//! often bypass the receive queue ([`eager_rdma`]).
//!
//! ```text
//!   sender                                     receiver
//!   spends a credit  --- frame, credits --->   lends the frame to its sink, owes a credit
//!                    <-- frame, credits ----   returns what it owes with a frame of its own,
//!                    <------ credits -------   or alone once it owes a whole window
//! ```
//!
//! Credits keep one peer from emptying a shared queue. Several together can, and their adapters
//! then send again until it is refilled. The device's event for that wakes a listener, as an alert
//! would. [`budget`] keeps the sending side within its queues.
//!
//! Both completion queues notify one channel. They are armed at the start, and only
//! [`arm`](Btl::arm) empties the channel, arming them again as it does. So the channel is always
//! either readable or about to become so at the next completion, and a handshake or an alert cannot
//! go unnoticed. A notification comes only once, so [`listen`](Btl::listen) renews it for those two
//! alone: an alert is a solicited send, which a frame is only if it takes the last credit.

mod budget;
mod buffer_pool;
mod buffers;
mod close;
mod config;
mod connections;
mod datagrams;
mod disconnect;
mod eager_rdma;
mod failure;
mod handshake;
mod interface;
pub(crate) mod nearness;
mod open;
mod partition;
mod peer;
mod port;
mod port_pattern;
mod progress;
mod queues;
mod reachability;
mod receive_buffers;
mod recovery;
mod remote;
mod request_log;
mod ring;
mod routes;
mod send;
mod short;
mod sizing;
mod wire;
mod work_request;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use ironrail_datatype::copy_small;
use ironrail_rte::Rank;
use ironrail_verbs::{CompletionQueue, ProtectionDomain};
use rustc_hash::{FxHashMap, FxHashSet};
use slab::Slab;

use self::budget::Budget;
use self::buffer_pool::BufferPool;
pub(crate) use self::config::Config;
use self::config::{EagerRdmaPolicy, QpSettings};
use self::connections::Connections;
use self::datagrams::Datagrams;
use self::peer::{Peer, State};
use self::port::UsablePort;
pub(crate) use self::port::has_active_port;
use self::reachability::ReachabilityProbe;
use self::receive_buffers::ReceiveBuffers;
use self::recovery::Counters;
use self::routes::Routes;
pub(crate) use self::short::{Refusal, ShortLink};
use self::sizing::Sizing;
use self::wire::Address;
use crate::error::DISCONNECTED;
use crate::pairing::Rating;
use crate::registration::SharedCache;
use crate::reports::Reports;
use crate::roster::Roster;
use crate::stable_box::StableBox;
use crate::{
    Access, Alias, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Kind, Link, Local,
    Operation, Patience, Properties, Reach, Registration, RegistrationCost, Remote, Sink, Token,
};

/// The sending side of one queue, which all peers share.
struct SendResources {
    pool: BufferPool,
    budget: StableBox<Budget>,
    /// Since when no frame has found a buffer.
    lacking_since: Option<Instant>,
}

pub(crate) struct Verbs {
    // Fields are dropped in this order: queue pairs before the memory that they use.
    datagrams: Datagrams,
    probes: Vec<ReachabilityProbe>,
    peers: Vec<StableBox<Peer>>,
    receive_buffers: Slab<ReceiveBuffers>,
    /// Made with the first peer.
    counters: Option<Counters>,
    /// One for each receive queue, once there is a peer.
    send_resources: Vec<SendResources>,
    completions: CompletionQueue,
    cache: SharedCache,
    domain: ProtectionDomain,
    local: UsablePort,

    connections: Connections,
    routes: Routes,
    /// For each queue that is shared, its index in `receive_buffers`.
    shared_receive_buffers: Vec<Option<usize>>,
    by_rank: FxHashMap<Rank, Endpoint>,
    by_pair: FxHashMap<u32, (Endpoint, usize)>,
    roster: Roster,
    /// The endpoints of forgotten peers.
    vacant: Vec<Endpoint>,
    /// The links that have failed since the connections last heard.
    aborted: Vec<Endpoint>,
    /// Those that stood still for too long at the last tick.
    stalled: FxHashSet<Endpoint>,
    /// The peers with credits, an alert or pieces of a transfer left to post.
    deferred_peers: Vec<Endpoint>,
    /// The peers with an eager ring.
    ring_peers: Vec<Endpoint>,
    /// Puts, gets and atomics that are begun on working links and not yet reported.
    rdma_in_flight: usize,
    reports: Reports,
    /// Why the whole module stopped working.
    broken: Option<String>,
    /// When the port was seen to go down, until it is up again.
    down_since: Option<Instant>,
    /// Whether the port may have lost its address, or have it in another row.
    is_address_in_doubt: bool,
    opened_at: Instant,
    polls: u32,
    /// Counts the polls that emptied the completion queue.
    cq_drains: u32,
    last_health_check: Instant,

    rank: Rank,
    address: Address,
    properties: Properties,
    /// The module's index among the rank's ports.
    number: usize,
    sizing: Sizing,
    ring_policy: EagerRdmaPolicy,
    qp_settings: QpSettings,
    /// Whether the buffers of long messages are registered for relaxed ordering.
    relaxes_order: bool,
    connect_timeout: Duration,
    /// `None` unless recovery is enabled.
    patience: Option<Patience>,
}

impl Verbs {
    pub(crate) fn rate(&self, address: &[u8]) -> Option<Rating> {
        Address::parse(address).map(|theirs| self.address.rate(&theirs))
    }

    pub(crate) fn why_unreachable(&self, address: &[u8]) -> Option<String> {
        let theirs = Address::parse(address)?;
        let (why, gid) = (self.address.reach(&theirs).err()?, ironrail_verbs::Gid(theirs.gid));
        Some(format!("{} ({}) does not reach {gid}: {why}", self.local.name(), self.local.gid.gid))
    }

    fn arm_queues(&mut self) -> ironrail_verbs::Result<()> {
        self.completions.channel().drain()?;
        self.completions.arm()?;
        self.datagrams.arm()
    }
}

impl Btl for Verbs {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn address(&self) -> Vec<u8> {
        bytemuck::bytes_of(&self.address).to_vec()
    }

    fn reach(&self, _: Rank, address: &[u8]) -> Reach {
        Address::parse(address)
            .and_then(|theirs| self.address.reach(&theirs).ok())
            .unwrap_or(Reach::No)
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        if self.roster.is_disconnected(peer) {
            return Err(self.link_error(peer, DISCONNECTED.into()));
        }
        if let Some(cause) = self.broken.as_ref().filter(|_| self.patience.is_none()) {
            return Err(self.link_error(peer, cause.clone()));
        }
        let theirs = Address::parse(address)
            .ok_or_else(|| self.link_error(peer, "its address is garbled".into()))?;
        let mut link = Link::new(self.endpoint(peer, theirs)?, &self.properties);
        match self.broken.clone() {
            Some(cause) => self.fail(link.endpoint, cause),
            None => self.connections.want(link.endpoint),
        }
        self.advance_connections();
        link.flags &= Flags::from_bits_truncate(theirs.flags);
        link.max_send_size = self.peers[link.endpoint.0 as usize].max_send_size;
        Ok(link)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.close_link(peer)
    }

    fn introduce(&mut self, peer: Rank, alias: Alias) {
        self.roster.introduce(peer, alias);
    }

    fn forget(&mut self, peer: Rank) {
        self.roster.forget(peer);
        self.vacant.extend(self.by_rank.remove(&peer));
    }

    #[inline(always)]
    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        self.send_frame(to, kind, header, len, fill)
    }

    #[inline(never)]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.send_frame(to, kind, header, payload.len(), |space| copy_small(space, payload))
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        self.progress(sink)
    }

    // A rank may poll too seldom to count its polls, and so does a background thread.
    fn request_full_poll(&mut self) {
        if self.is_active() {
            self.check_health();
        }
    }

    #[inline]
    fn is_active(&self) -> bool {
        !self.peers.is_empty()
    }

    #[inline]
    fn has_work(&self) -> bool {
        self.rdma_in_flight > 0
            || self.has_connection_work()
            || !(self.deferred_peers.is_empty() && self.reports.is_empty())
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.register_memory(base, len, access) }
    }

    fn registration_cost(&self) -> RegistrationCost {
        if self.cache.lock().is_caching() {
            RegistrationCost::Cached
        } else {
            RegistrationCost::EachTime
        }
    }

    fn deregister(&mut self, registration: Registration) {
        self.deregister_memory(registration);
    }

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise.
        unsafe { self.start(to, Operation::Put(local, remote), token) }
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise.
        unsafe { self.start(from, Operation::Get(local, remote), token) }
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise.
        unsafe { self.start(to, Operation::Atomic(remote, operation), token) }
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.completions.channel().as_fd(), self.local.context.event_fd()]
    }

    fn arm(&mut self) {
        if let Err(error) = self.arm_queues() {
            self.fail_module(error.to_string());
        }
        self.close_rings();
        self.take_events();
        self.check_health();
    }

    fn listen(&mut self) {
        let armed = self.completions.arm_solicited();
        if let Err(error) = armed.and_then(|()| self.datagrams.arm()) {
            self.fail_module(error.to_string());
        }
        self.take_events();
    }

    fn alert(&mut self, peer: Endpoint) {
        self.peers[peer.0 as usize].alert_due = true;
        if self.peers[peer.0 as usize].state == State::Closed {
            self.connections.want(peer);
        }
        self.post_or_defer(peer);
    }
}
