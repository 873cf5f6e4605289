//! The `sm` component: shared memory between the ranks of one machine.
//!
//! Each rank receives in its own [`segment`]: through a [`shared_queue`], and through a [`ring`] for each of
//! the peers that send most ([`grants`]), whose payloads travel in [`cells`]. Put and get use cross-memory attach ([`remote`]), or
//! where that is refused the rings ([`relay`]).

mod address;
mod blocked;
mod cells;
mod claims;
mod cma;
mod config;
mod control;
mod copy;
mod deferred;
mod disconnect;
mod distance;
mod free_list;
mod grants;
mod peer;
mod permits;
mod processor;
mod queue_lock;
mod receive;
mod relay;
mod relayed_copy;
mod remote;
mod ring;
mod segment;
mod send;
mod serve;
mod shared_queue;
mod slot;
mod sync;
mod yama;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::time::Instant;

use ironrail_datatype::copy_small;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use rustix::pipe::PipeFlags;

use self::address::Address;
use self::cells::Cells;
pub use self::cma::may_attach;
pub(crate) use self::config::Config;
pub use self::copy::{StreamingCopy, streaming_copy};
use self::deferred::DeferredWork;
pub use self::distance::Distance;
use self::grants::Grants;
pub(crate) use self::peer::Peer;
use self::permits::Permit;
use self::receive::InboundRing;
use self::segment::Segment;
use self::shared_queue::SharedConsumer;
use self::slot::FrameInfo;
pub(crate) use self::slot::INLINE;
use crate::descriptors::Export;
use crate::error::DISCONNECTED;
use crate::host::ShmDomain;
use crate::roster::Roster;
use crate::secret::secret;
use crate::stable_box::StableBox;
use crate::{
    Access, Alias, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Kind, Link, Local,
    MAX_HEADER, Mover, Properties, Reach, Registration, Remote, Sink, Token, valgrind,
};
pub use ironrail_datatype::kernel_copy_is_slow;

const _: () = assert!(MAX_HEADER <= INLINE);

pub(crate) struct SharedMemory {
    rank: Rank,
    peers: Vec<StableBox<Peer>>,
    rings: Vec<InboundRing>,
    shared: SharedConsumer,
    cells: Cells,
    grants: Grants,
    roster: Roster,
    /// The rings of disconnected peers.
    abandoned: Vec<InboundRing>,
    /// The endpoints of disconnected processes of other jobs, and those that new peers can have.
    closed: FxHashMap<Rank, Endpoint>,
    vacant: Vec<Endpoint>,
    /// When other jobs' processes were last looked at.
    checked_at: Instant,
    /// Whether a peer has been attached or heard from.
    active: bool,
    deferred: DeferredWork,
    streaming_copy: StreamingCopy,
    /// Where scattered data is packed, to be streamed from there.
    bounce_buffer: Vec<u8>,
    endpoints: FxHashMap<Rank, Endpoint>,
    /// Declared after the queues, so that it is unmapped after them.
    segment: Segment,
    /// The segment's file, and the doorbell's writing end, which keeps it from reading as closed.
    export: Export,
    /// A pipe that peers write to.
    doorbell: OwnedFd,
    address: Address,
    config: Config,
}

impl SharedMemory {
    pub(crate) fn open(config: &Config, rank: Rank) -> Result<Self, Error> {
        if rank.0 >= FrameInfo::LABELS {
            return Err(Error::Unavailable(format!(
                "it serves {} ranks at most",
                FrameInfo::LABELS
            )));
        }
        Self::create(config, rank).map_err(|error| {
            let cause = match &config.backing_directory {
                Some(directory) => format!(
                    "cannot make a segment in {}: {error}; free space there or change \
                     btl_sm_backing_directory",
                    directory.display()
                ),
                None => format!("cannot make a segment: {error}"),
            };
            Error::Setup { component: "sm", cause }
        })
    }

    fn create(config: &Config, rank: Rank) -> io::Result<Self> {
        let geometry = config.geometry;
        let (segment, file) = Segment::create(config.backing_directory.as_deref(), geometry)?;
        let (doorbell, doorbell_writer) =
            rustix::pipe::pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        let export = Export::new([file, doorbell_writer.into()])?;
        let secret = u64::from_ne_bytes(secret()?);
        segment.header().secret.store(secret, Relaxed);
        let mut secret_address = 0;
        if config.cross_memory_attach {
            yama::allow_job_to_attach();
            secret_address = segment.header().secret.as_ptr() as u64;
        }
        let address = Address {
            domain: ShmDomain::here(),
            secret,
            secret_address,
            files: export.locator(),
            geometry,
            rank: rank.0,
            is_robust: config.is_robust.into(),
        };
        // SAFETY: this is the owner, and the segment outlives both.
        let (shared, free) = unsafe { (segment.shared_queue(), segment.free_list()) };
        Ok(Self {
            rank,
            peers: Vec::new(),
            rings: Vec::new(),
            shared: SharedConsumer::new(shared),
            cells: Cells::new(segment.pool(), free, geometry.cells),
            grants: Grants::default(),
            roster: Roster::new(rank),
            abandoned: Vec::new(),
            closed: FxHashMap::default(),
            vacant: Vec::new(),
            checked_at: Instant::now(),
            active: false,
            deferred: DeferredWork::default(),
            streaming_copy: streaming_copy(),
            bounce_buffer: Vec::new(),
            endpoints: FxHashMap::default(),
            segment,
            export,
            doorbell,
            address,
            config: config.clone(),
        })
    }

    /// Unless the link `is_needed`, it only serves to wake the peer, and its failure is not reported.
    fn attach(&mut self, rank: Rank, address: Address, is_needed: bool) -> Result<Endpoint, Error> {
        if self.roster.is_disconnected(rank) {
            return Err(self.link_error(rank, DISCONNECTED.into()));
        }
        if let Some(&endpoint) = self.endpoints.get(&rank) {
            self.peers[endpoint.0 as usize].is_needed |= is_needed;
            return Ok(endpoint);
        }
        let endpoint = self.vacant.last().copied().unwrap_or(Endpoint(self.peers.len() as u32));
        let begun =
            Peer::new(self.roster.alias(rank).known_as, (rank, endpoint), address, &self.config)
                .and_then(|mut peer| Ok((peer.attach(&self.address)?, peer)));
        let (is_attached, mut peer) = begun.map_err(|error| self.attach_error(rank, &error))?;
        if !is_attached {
            self.deferred.attaching.push_back(endpoint);
            self.deferred.schedule();
        }
        peer.is_needed = is_needed;
        for ring in self.rings.iter_mut().filter(|ring| ring.writer == rank) {
            ring.set_peer(endpoint, peer.pool);
        }
        match self.vacant.pop() {
            Some(_) => self.peers[endpoint.0 as usize] = StableBox::new(peer),
            None => self.peers.push(StableBox::new(peer)),
        }
        self.endpoints.insert(rank, endpoint);
        self.active = true;
        Ok(endpoint)
    }

    /// The link to the writer of a ring, if it can be had.
    fn attach_to_sender(&mut self, rank: Rank) -> Option<Endpoint> {
        let place = Permit::find(&self.segment.header().permits, rank.0)?;
        self.attach(rank, self.segment.sender(place), false).ok()
    }

    fn attach_error(&self, peer: Rank, error: &io::Error) -> Error {
        self.link_error(peer, format!("cannot attach to its segment: {error}"))
    }

    fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.config.properties.label(), cause }
    }

    /// The peer, once it has a ring.
    pub(crate) fn short_link(&self, to: Endpoint) -> Option<NonNull<Peer>> {
        let peer = &self.peers[to.0 as usize];
        peer.has_had_ring().then(|| peer.as_non_null())
    }
}

impl Btl for SharedMemory {
    fn properties(&self) -> &Properties {
        &self.config.properties
    }

    fn address(&self) -> Vec<u8> {
        bytemuck::bytes_of(&self.address).to_vec()
    }

    fn reach(&self, peer: Rank, address: &[u8]) -> Reach {
        let has_labels = peer.max(self.roster.alias(peer).known_as).0 < FrameInfo::LABELS;
        match Address::parse(address).filter(|_| peer != self.rank && has_labels) {
            Some(address) if address.domain == self.address.domain => Reach::Direct,
            _ => Reach::No,
        }
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        let address = Address::parse(address)
            .ok_or_else(|| self.link_error(peer, "its address is garbled".into()))?;
        let mut link = Link::new(self.attach(peer, address, true)?, &self.config.properties);
        let peer = &self.peers[link.endpoint.0 as usize];
        link.max_send_size = link.max_send_size.min(peer.max_payload());
        if !peer.can_use_cma {
            link.flags -= Flags::PUT | Flags::GET;
        }
        Ok(link)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.close_link(peer)
    }

    fn introduce(&mut self, peer: Rank, alias: Alias) {
        self.roster.introduce(peer, alias);
    }

    fn forget(&mut self, peer: Rank) {
        self.forget_peer(peer);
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
        let (bounce_buffer, copy) = (&mut self.bounce_buffer, self.streaming_copy);
        let fill = |space: &mut [u8], streams| match streams {
            true => {
                bounce_buffer.resize(bounce_buffer.len().max(len), 0);
                fill(&mut bounce_buffer[..len]);
                copy((space, &bounce_buffer[..len]), Default::default());
            }
            false => fill(space),
        };
        let info = FrameInfo::new(kind.0, false);
        self.peers[to.0 as usize].send(&mut self.cells, info, header, len, fill)
    }

    #[inline(always)]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        let (info, copy) = (FrameInfo::new(kind.0, false), self.streaming_copy);
        let fill = |space: &mut [u8], streams| match streams {
            true => copy((space, payload), Default::default()),
            false => copy_small(space, payload),
        };
        self.peers[to.0 as usize].send(&mut self.cells, info, header, payload.len(), fill)
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut happened = self.receive(sink);
        if happened && !self.segment.header().blocked.is_empty() {
            self.wake_blocked_senders();
        }
        if self.deferred.is_due {
            happened |= self.do_deferred_work(sink);
        }
        happened
    }

    fn request_full_poll(&mut self) {
        self.report_revocations();
        self.report_ends();
    }

    #[inline(always)]
    fn is_active(&self) -> bool {
        self.active
    }

    #[inline(always)]
    fn has_work(&self) -> bool {
        self.deferred.has_work
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        if access.writes() {
            valgrind::mark_defined(base.addr(), len);
        }
        Ok(Registration::default())
    }

    fn deregister(&mut self, _: Registration) {}

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.transfer(to, (local, remote), false, token) }
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.transfer(from, (local, remote), true, token) }
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        self.request_atomic(to, remote, operation, token)
    }

    fn mover(&self) -> Mover {
        Mover::Caller
    }

    fn prefers_copy(&self, source: u64, destination: u64) -> bool {
        kernel_copy_is_slow(source, destination)
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.doorbell.as_fd()]
    }

    fn arm(&mut self) {
        let mut rings = [0; 256];
        while rustix::io::read(&self.doorbell, &mut rings) == Ok(rings.len()) {}
        self.segment.header().asleep.0.store(1, Relaxed);
        self.peers.iter_mut().for_each(|peer| peer.ask_for_room());
        fence(SeqCst);
    }

    fn alert(&mut self, peer: Endpoint) {
        self.peers[peer.0 as usize].ring_doorbell();
    }
}
