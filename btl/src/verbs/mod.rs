//! The `verbs` component: RDMA over InfiniBand and RoCE. A module serves one port.
//!
//! Each peer gets a reliable connection when it is first needed ([`handshake`]), with a queue pair
//! for each of the receive [`queues`]. A frame takes the first that it fits. All report to one
//! completion queue. A port pins its [`buffers`] when it gets its first peer. rdma_cm can make
//! the connections instead ([`calls`]), and hot peers bypass the receive queue ([`ring`]).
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
mod buffers;
mod calls;
mod close;
mod config;
mod datagrams;
mod disconnect;
mod failure;
mod handshake;
mod inbox;
mod interface;
mod knock;
mod peer;
mod pool;
mod port;
mod progress;
mod queues;
mod remote;
mod ring;
mod send;
mod short;
mod wire;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use ironrail_datatype::copy_small;
use ironrail_rte::Rank;
use ironrail_verbs::{Atomics, CompletionChannel, CompletionQueue, Operation, ProtectionDomain};
use rustc_hash::{FxHashMap, FxHashSet};

use self::buffers::{Outbox, Plan};
use self::calls::Calls;
pub(crate) use self::config::Config;
use self::config::Wire;
use self::datagrams::Datagrams;
use self::handshake::Connector;
use self::inbox::Inbox;
use self::peer::{Peer, State};
use self::port::{PassedOver, Usable};
use self::queues::Queue;
pub(crate) use self::short::{Refusal, ShortLink};
use self::wire::Address;
use crate::anchored::Anchored;
use crate::error::DISCONNECTED;
use crate::registration::SharedCache;
use crate::reports::Reports;
use crate::secret::secret;
use crate::{
    Access, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Kind, Link, Local, Properties,
    Reach, Registration, Remote, Sink, Token,
};

/// In Mb/s, for a link whose speed is not known.
const ASSUMED_BANDWIDTH: u32 = 10_000;

pub(crate) struct Verbs {
    // Fields are dropped in this order: queue pairs before the routes and memory that they use.
    connector: Connector,
    peers: Vec<Anchored<Peer>>,
    inboxes: Vec<Inbox>,
    /// One for each queue, from the first peer on.
    outboxes: Vec<Outbox>,
    completions: CompletionQueue,
    cache: SharedCache,
    domain: ProtectionDomain,
    local: Usable,

    /// Where an inline frame is put together.
    scratch: Box<[u8]>,
    /// The inbox of each queue that is shared.
    shared_inboxes: Vec<Option<usize>>,
    /// The per-peer inboxes that disconnected peers left, each after the number of its queue.
    spare_inboxes: Vec<(usize, usize)>,
    by_rank: FxHashMap<Rank, Endpoint>,
    by_pair: FxHashMap<u32, (Endpoint, usize)>,
    disconnected: FxHashSet<Rank>,
    /// The queue pairs of those peers, whose late completions and events are dropped.
    closed_pairs: FxHashSet<u32>,
    /// The peers whose handshake this side waits for.
    connecting: Vec<Endpoint>,
    /// The peers with credits, an alert or pieces of a transfer left to post.
    unsettled: Vec<Endpoint>,
    /// The peers with an eager ring.
    ringed: Vec<Endpoint>,
    /// Puts, gets and atomics that are posted on working links and not yet reported.
    awaited: u32,
    reports: Reports,
    /// Why the whole module stopped working.
    broken: Option<String>,
    polls: u32,
    /// Counts the polls that emptied the completion queue.
    lulls: u32,
    watched: Instant,

    rank: Rank,
    address: Address,
    properties: Properties,
    /// Its place among the rank's ports.
    number: usize,
    plan: Plan,
    ring_policy: ring::Policy,
    wire: Wire,
    connect_timeout: Duration,
}

impl Verbs {
    /// Opens a module on each usable port, and says why the others have none.
    pub(crate) fn open(
        config: &Config,
        rank: Rank,
        passed_over: &mut PassedOver,
    ) -> Result<Vec<Self>, Error> {
        let (mut modules, mut reasons) = (Vec::new(), Vec::new());
        let ports = port::usable(config, &mut reasons)?;
        let (count, mut cache) = (ports.len(), None);
        for (number, local) in ports.into_iter().enumerate() {
            let cache = cache.get_or_insert_with(|| SharedCache::new(config.leave_pinned));
            let megabits = local.megabits.unwrap_or(ASSUMED_BANDWIDTH);
            let mut properties =
                (config.properties).get(local.context.name(), Some(local.port.number), megabits);
            let queues = match config.queues.last() {
                Some(largest) => {
                    properties.max_send_size = properties.max_send_size.min(largest.size as usize);
                    config.queues.clone()
                }
                None => vec![Queue::standard(properties.max_send_size)],
            };
            let (label, limit) = (properties.label(), cache.lock().limit());
            let plan = Plan::new(config, queues, local.context.limits(), count, limit)
                .map_err(|why| port::setup_error(format!("{}: {why}", local.name())))?;
            match Self::on_port(config, rank, number, local, properties, plan, cache.clone()) {
                Ok(module) => modules.push(module),
                Err(why) => reasons.push((label, why.to_string())),
            }
        }
        if modules.is_empty() {
            let each: Vec<_> = reasons.iter().map(|(port, why)| format!("{port}: {why}")).collect();
            return Err(port::unusable(config, each.join("; ")));
        }
        passed_over.append(&mut reasons);
        Ok(modules)
    }

    fn on_port(
        config: &Config,
        rank: Rank,
        number: usize,
        local: Usable,
        mut properties: Properties,
        plan: Plan,
        cache: SharedCache,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let Usable { context, port, gid, .. } = &local;
        if context.limits().atomics == Atomics::None {
            properties.flags -= Flags::ATOMICS;
        }
        let token = secret()?;

        let domain = ProtectionDomain::new(context)?;
        let channel = CompletionChannel::new(context)?;
        let (datagram_pair, (manager_ip, manager_port), connector) = if config.use_rdma_cm {
            let calls = Calls::new(&local)?;
            (0, calls.address(), Connector::Calls(calls))
        } else {
            let datagrams = Datagrams::new(&domain, &channel, port.number)?;
            (
                datagrams.number(),
                (calls::ip_address(&local).unwrap_or_default(), 0),
                Connector::Datagrams(datagrams),
            )
        };
        let terms = |queue: &Queue| [queue.size, queue.credits];
        let address = Address {
            gid: gid.gid.0,
            datagram_pair,
            manager_ip,
            manager_port,
            max_send_size: properties.max_send_size as u32,
            max_transfer: port.max_message.min(config.wire.max_transfer),
            queues: std::array::from_fn(|index| plan.queues.get(index).map_or([0; 2], terms)),
            prefix: local.prefix,
            routed: local.routed.into(),
            lid: port.lid,
            mtu: port.mtu.min(config.mtu).bytes() as u16,
            network: Address::network_of(gid.kind),
            needs_global_route: port.needs_global_route.into(),
            reads_served: context.limits().reads_served.min(config.wire.reads),
            flags: properties.flags.bits(),
            token: u64::from_ne_bytes(token),
        };
        let mut module = Self {
            connector,
            ringed: Vec::new(),
            ring_policy: config.ring_policy,
            peers: Vec::new(),
            inboxes: Vec::new(),
            outboxes: Vec::new(),
            completions: CompletionQueue::new(&channel, plan.completions)?,
            cache,
            domain,
            local,
            scratch: vec![0; config.inline as usize].into(),
            shared_inboxes: Vec::new(),
            by_rank: FxHashMap::default(),
            by_pair: FxHashMap::default(),
            spare_inboxes: Vec::new(),
            disconnected: FxHashSet::default(),
            closed_pairs: FxHashSet::default(),
            connecting: Vec::new(),
            unsettled: Vec::new(),
            awaited: 0,
            reports: Reports::default(),
            broken: None,
            polls: 0,
            lulls: 0,
            watched: Instant::now(),
            rank,
            address,
            properties,
            number,
            plan,
            wire: config.wire,
            connect_timeout: config.connect_timeout,
        };
        // A port that cannot pin its buffers must not be offered to peers.
        if module.plan.is_tight() {
            module.make_shared_buffers()?;
        }
        module.arm_queues()?;
        Ok(module)
    }

    fn arm_queues(&mut self) -> ironrail_verbs::Result<()> {
        self.completions.channel().drain()?;
        self.completions.arm()?;
        self.arm_connector()
    }

    /// Makes the next handshake signal a wake descriptor.
    fn arm_connector(&mut self) -> ironrail_verbs::Result<()> {
        match &self.connector {
            Connector::Datagrams(datagrams) => datagrams.arm(),
            // Most polls skip rdma_cm, so its descriptor is emptied here.
            Connector::Calls(_) => {
                self.poll_calls();
                Ok(())
            }
        }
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
        Address::parse(address).map_or(Reach::No, |theirs| self.address.reach(&theirs))
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        if self.disconnected.contains(&peer) {
            return Err(self.link_error(peer, DISCONNECTED.into()));
        }
        if let Some(cause) = &self.broken {
            return Err(self.link_error(peer, cause.clone()));
        }
        let theirs = Address::parse(address)
            .ok_or_else(|| self.link_error(peer, "its address is garbled".into()))?;
        let mut link = Link::new(self.begin(peer, theirs)?, &self.properties);
        link.flags &= Flags::from_bits_truncate(theirs.flags);
        link.max_send_size = self.peers[link.endpoint.0 as usize].max_send_size;
        Ok(link)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.close_link(peer)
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

    #[inline]
    fn is_active(&self) -> bool {
        !self.peers.is_empty()
    }

    #[inline]
    fn has_work(&self) -> bool {
        // A handshake that is over stays listed until a quiet poll.
        let is_under_way = |endpoint: &Endpoint| {
            matches!(self.peers[endpoint.0 as usize].state, State::Offered | State::Connected)
        };
        self.awaited > 0
            || self.connecting.iter().any(is_under_way)
            || !(self.unsettled.is_empty() && self.reports.is_empty())
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.pin(base, len, access) }
    }

    fn deregister(&mut self, registration: Registration) {
        self.unpin(registration);
    }

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(to, Operation::Write, local, remote, token) }
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(from, Operation::Read, local, remote, token) }
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        self.update(to, remote, operation, token)
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let mut descriptors =
            vec![self.completions.channel().as_fd(), self.local.context.event_fd()];
        if let Connector::Calls(calls) = &self.connector {
            descriptors.push(calls.manager.as_fd());
        }
        descriptors
    }

    fn arm(&mut self) {
        if let Err(error) = self.arm_queues() {
            self.fail_module(error.to_string());
        }
        self.shut_rings();
        self.take_events();
        self.watch();
    }

    fn listen(&mut self) {
        let armed = self.completions.arm_solicited();
        if let Err(error) = armed.and_then(|()| self.arm_connector()) {
            self.fail_module(error.to_string());
        }
        self.take_events();
    }

    fn alert(&mut self, peer: Endpoint) {
        self.peers[peer.0 as usize].alert_due = true;
        self.settle(peer);
    }
}
