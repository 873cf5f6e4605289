//! The `tcp` component: one module for each network interface, and one connection for each peer.
//!
//! Frames, puts, gets and atomics are records on the connection ([`wire`]); the peer's polls serve
//! the last three. The wake descriptor is readable whenever a socket is, so a rank's background
//! thread serves them while its program computes.

mod address;
mod config;
mod connections;
mod dial;
mod handshake;
mod interfaces;
mod open;
mod outbound;
mod read_buffer;
mod recovery;
mod regions;
mod replay_log;
mod splice;
mod stream;
mod watchdog;
mod wire;

use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use rustix::event::{Timespec, epoll};
use socket2::Socket;

use self::address::Address;
pub(crate) use self::config::Config;
use self::dial::{Dial, Timeouts};
use self::handshake::Unauthenticated;
use self::recovery::Recovery;
use self::regions::Regions;
use self::stream::{Coalescing, Stream};
use self::watchdog::Watchdog;
use crate::error::DISCONNECTED;
use crate::reports::Reports;
use crate::roster::Roster;
use crate::{
    Access, Alias, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Kind, Link, Local,
    MAX_HEADER, Mover, Operation, Patience, Properties, Reach, Registration, Remote, Sink, Token,
    valgrind,
};

/// With one peer, reading its socket saves a system call, and epoll is asked only this seldom.
const POLLS_PER_EPOLL: u32 = 64;
const EVENTS_PER_POLL: usize = 32;

pub(crate) struct Tcp {
    rank: Rank,
    properties: Properties,
    address: Address,
    timeouts: Timeouts,
    /// `None` unless recovery is enabled.
    patience: Option<Patience>,
    coalescing: Coalescing,
    epoll: OwnedFd,
    listeners: Vec<Socket>,
    /// The unauthenticated connections, by order of arrival.
    unauthenticated: BTreeMap<u64, Unauthenticated>,
    last_accepted: u64,
    peers: Vec<Peer>,
    endpoints: FxHashMap<Rank, Endpoint>,
    /// Those of forgotten peers.
    vacant: Vec<Endpoint>,
    roster: Roster,
    /// Peers that the next poll visits whatever their sockets show.
    unfinished: Vec<Endpoint>,
    /// Epoll had more events, or a listener more clients, than the last poll took.
    backlogged: bool,
    polls_until_epoll: u32,
    next_check: Instant,
    regions: Regions,
    splicer: splice::Splicer,
    reports: Reports,
}

struct Peer {
    rank: Rank,
    state: State,
    /// Whether it is in [`Tcp::unfinished`].
    listed: bool,
    /// `None` unless the link may fail over.
    recovery: Option<Box<Recovery>>,
}

enum State {
    Unconnected,
    Dialling(Box<Dial>),
    Open(Box<Stream>, Box<Watchdog>),
    /// With the operations that were in flight, until a disconnect reports them.
    Broken(Vec<Token>),
}

impl Peer {
    fn has_work(&self) -> bool {
        match &self.state {
            State::Dialling(dial) => dial.wants_polls(),
            State::Open(stream, _) => stream.has_work(),
            State::Unconnected | State::Broken(_) => false,
        }
    }
}

/// What an epoll event is about.
#[derive(Clone, Copy)]
enum EpollKey {
    Peer(Endpoint),
    Listener(usize),
    Unauthenticated(u64),
}

impl From<EpollKey> for epoll::EventData {
    fn from(key: EpollKey) -> Self {
        Self::new_u64(match key {
            EpollKey::Peer(endpoint) => u64::from(endpoint.0) << 2,
            EpollKey::Listener(index) => (index as u64) << 2 | 1,
            EpollKey::Unauthenticated(key) => key << 2 | 2,
        })
    }
}

impl From<epoll::EventData> for EpollKey {
    fn from(data: epoll::EventData) -> Self {
        match (data.u64() & 3, data.u64() >> 2) {
            (0, index) => Self::Peer(Endpoint(index as u32)),
            (1, index) => Self::Listener(index as usize),
            (_, key) => Self::Unauthenticated(key),
        }
    }
}

impl Tcp {
    /// See [`Address::duplicate`].
    pub(crate) fn duplicate_address(&self, peer: &[u8]) -> Option<std::net::IpAddr> {
        self.address.duplicate(&Address::parse(peer)?)
    }

    fn new(
        config: &Config,
        rank: Rank,
        properties: Properties,
        address: Address,
        listeners: Vec<Socket>,
    ) -> io::Result<Self> {
        let tcp = Self {
            rank,
            properties: Properties { reaches_other_jobs: true, ..properties },
            address,
            timeouts: Timeouts { connect: config.connect_timeout, link: config.link_timeout },
            patience: None,
            coalescing: Coalescing { after: config.coalesce_after, polls: 0 },
            epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?,
            listeners,
            unauthenticated: BTreeMap::new(),
            last_accepted: 0,
            peers: Vec::new(),
            endpoints: FxHashMap::default(),
            vacant: Vec::new(),
            roster: Roster::new(rank),
            unfinished: Vec::new(),
            backlogged: false,
            polls_until_epoll: 0,
            next_check: Instant::now(),
            regions: Regions::default(),
            splicer: splice::Splicer::new(config.zero_copy_min),
            reports: Reports::default(),
        };
        for (index, listener) in tcp.listeners.iter().enumerate() {
            tcp.watch(listener, EpollKey::Listener(index))?;
        }
        Ok(tcp)
    }

    /// Whether it listens only on addresses that no other host reaches.
    pub(crate) fn is_loopback(&self) -> bool {
        self.listeners
            .iter()
            .flat_map(|listener| listener.local_addr().ok()?.as_socket())
            .all(|address| address.ip().is_loopback())
    }

    fn list_if_unfinished(&mut self, endpoint: Endpoint) {
        let peer = &mut self.peers[endpoint.0 as usize];
        if !peer.listed && peer.has_work() {
            peer.listed = true;
            self.unfinished.push(endpoint);
        }
    }

    /// Runs `write` if the connection is open and has room. If it fails, the next poll says so.
    fn write(
        &mut self,
        to: Endpoint,
        write: impl FnOnce(&mut Stream) -> io::Result<()>,
    ) -> Result<(), Busy> {
        let State::Open(stream, _) = &mut self.peers[to.0 as usize].state else {
            return Err(Busy);
        };
        stream.has_room()?;
        match write(stream) {
            Ok(()) => self.list_if_unfinished(to),
            Err(error) => self.break_link(to, &error),
        }
        Ok(())
    }

    /// Returns whether anything happened.
    fn poll_peer(&mut self, endpoint: Endpoint, sink: &mut impl Sink) -> bool {
        let peer = &mut self.peers[endpoint.0 as usize];
        let State::Open(stream, _) = &mut peer.state else {
            return self.advance_dial(endpoint);
        };
        let polled = stream.poll(peer.rank, &self.regions, sink);
        self.list_if_unfinished(endpoint);
        polled.unwrap_or_else(|error| {
            self.break_link(endpoint, &error);
            true
        })
    }

    /// Returns whether anything happened.
    fn poll_ready(&mut self, sink: &mut impl Sink) -> bool {
        let mut events = [const { MaybeUninit::uninit() }; EVENTS_PER_POLL];
        // The call leaves an unused argument undefined.
        let now = Timespec::default();
        let Ok((ready, _)) =
            valgrind::unchecked(|| epoll::wait(&self.epoll, &mut events, Some(&now)))
        else {
            return false;
        };
        self.backlogged = ready.len() == EVENTS_PER_POLL;
        for event in ready.iter() {
            match event.data.into() {
                EpollKey::Peer(endpoint) => _ = self.poll_peer(endpoint, sink),
                EpollKey::Listener(index) => self.accept(index),
                EpollKey::Unauthenticated(key) => self.read_hello(key),
            }
        }
        self.check_links();
        !ready.is_empty()
    }
}

impl Btl for Tcp {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn address(&self) -> Vec<u8> {
        self.address.to_bytes()
    }

    fn reach(&self, peer: Rank, address: &[u8]) -> Reach {
        let theirs = Address::parse(address).filter(|_| peer != self.rank);
        theirs
            .and_then(|theirs| self.address.paths(&theirs).first().map(|path| path.reach))
            .unwrap_or(Reach::No)
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        if self.roster.is_disconnected(peer) {
            return Err(self.link_error(peer, DISCONNECTED.into()));
        }
        let garbled = || Error::Unreachable {
            rank: self.rank,
            peer,
            cause: "its tcp address is garbled".into(),
        };
        let theirs = Address::parse(address).ok_or_else(garbled)?;
        let endpoint = self.endpoint(peer);
        let mut link = Link::new(endpoint, &self.properties);
        let Peer { state, recovery, .. } = &mut self.peers[endpoint.0 as usize];
        let mut is_new = matches!(state, State::Unconnected);
        if let Some(recovery) = recovery {
            is_new &= !recovery.is_down();
            recovery.address = Some(theirs.clone());
            // A frame is repeated only if it did not arrive. An atomic's result could be lost.
            link.flags -= Flags::ATOMICS;
        }
        if is_new {
            let attention = recovery.as_ref().and(self.patience).map(|patience| patience.stall);
            self.start_dial(endpoint, &theirs, self.timeouts, attention);
        }
        Ok(link)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.roster.disconnect(peer);
        if let Some(&endpoint) = self.endpoints.get(&peer) {
            let in_flight = self.close_connection(endpoint);
            self.reports.abort(peer, in_flight);
        }
        self.reports.finish_disconnect(peer)
    }

    fn introduce(&mut self, peer: Rank, alias: Alias) {
        self.roster.introduce(peer, alias);
    }

    fn forget(&mut self, peer: Rank) {
        self.roster.forget(peer);
        if let Some(endpoint) = self.endpoints.remove(&peer) {
            self.peers[endpoint.0 as usize].recovery = None;
            self.vacant.push(endpoint);
        }
    }

    #[inline(never)]
    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        assert!(header.len() <= MAX_HEADER && len <= self.properties.max_send_size);
        let coalescing = self.coalescing;
        self.write(to, |stream| stream.send((kind, header), len, fill, coalescing))
    }

    #[inline(never)]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        assert!(header.len() <= MAX_HEADER && payload.len() <= self.properties.max_send_size);
        let coalescing = self.coalescing;
        self.write(to, |stream| stream.send_bytes((kind, header), payload, coalescing))
    }

    #[inline(never)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        self.coalescing.polls += 1;
        let mut happened = false;
        for index in 0..self.unfinished.len() {
            happened |= self.poll_peer(self.unfinished[index], sink);
        }
        if self.peers.len() != 1
            || self.polls_until_epoll == 0
            || !matches!(self.peers[0].state, State::Open(..))
        {
            self.polls_until_epoll = POLLS_PER_EPOLL;
            happened |= self.poll_ready(sink);
        } else {
            self.polls_until_epoll -= 1;
            if self.unfinished.is_empty() {
                happened |= self.poll_peer(Endpoint(0), sink);
            }
        }
        self.unfinished.retain(|endpoint| {
            let peer = &mut self.peers[endpoint.0 as usize];
            peer.listed = peer.has_work();
            peer.listed
        });
        self.reports.deliver(sink) | happened
    }

    fn request_full_poll(&mut self) {
        self.polls_until_epoll = 0;
    }

    fn is_active(&self) -> bool {
        !self.endpoints.is_empty()
    }

    fn has_work(&self) -> bool {
        !self.unfinished.is_empty() || self.backlogged || !self.reports.is_empty()
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        Ok(self.regions.insert(base as u64, len as u64, access))
    }

    fn deregister(&mut self, registration: Registration) {
        self.regions.remove(registration);
    }

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller lends the source until the put completes.
        self.write(to, |stream| unsafe { stream.request(token, Operation::Put(local, remote)) })
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller lends the destination until the get completes.
        self.write(from, |stream| unsafe { stream.request(token, Operation::Get(local, remote)) })
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: no memory of this side is involved.
        self.write(to, |stream| unsafe {
            stream.request(token, Operation::Atomic(remote, operation))
        })
    }

    fn mover(&self) -> Mover {
        Mover::Peer
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.epoll.as_fd()]
    }

    // Every byte that arrives makes the descriptor readable, until a poll has read it.
    fn arm(&mut self) {}

    fn alert(&mut self, _: Endpoint) {}
}
