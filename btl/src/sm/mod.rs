//! The `sm` component: shared memory between the ranks of one machine.
//!
//! Each rank receives in its own [`segment`]: through a queue that all peers share, and through a
//! [`ring`] for each peer that sends often. Put and get use cross-memory attach ([`remote`]), or
//! where that is refused the rings ([`relay`]).

mod address;
mod claims;
mod cma;
mod config;
mod control;
mod copy;
mod deferred;
mod disconnect;
mod distance;
mod peer;
mod permits;
mod processor;
mod receive_queue;
mod relay;
mod relayed_copy;
mod remote;
mod ring;
mod segment;
mod sync;
mod yama;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use ironrail_datatype::copy_small;
use ironrail_rte::Rank;
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::pipe::PipeFlags;

use self::address::Address;
pub use self::cma::may_attach;
pub(crate) use self::config::Config;
pub use self::copy::{StreamingCopy, streaming_copy};
use self::deferred::DeferredWork;
pub use self::distance::Distance;
pub(crate) use self::peer::Peer;
pub use self::processor::kernel_copy_is_slow;
use self::receive_queue::ReceiveQueue;
pub(crate) use self::ring::INLINE;
use self::ring::{Consumer, FrameInfo};
use self::segment::{Geometry, Segment};
use crate::descriptors::Export;
use crate::error::DISCONNECTED;
use crate::host::ShmDomain;
use crate::secret::secret;
use crate::stable_box::StableBox;
use crate::{
    Access, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Frame, Kind, Link, Local,
    MAX_HEADER, Mover, Properties, Reach, Registration, Remote, Sink, Token, valgrind,
};

const _: () = assert!(MAX_HEADER <= INLINE);

/// Frames that one poll takes from a queue, so that a flood hides no other peer.
const BATCH: usize = 64;

pub(crate) struct SharedMemory {
    rank: Rank,
    peers: Vec<StableBox<Peer>>,
    /// The shared queue, then the rings that peers have opened.
    receive_queues: Vec<ReceiveQueue>,
    /// The shared queue moves here at the first disconnect, so that other polls never check a source.
    filtered_queue: Option<Consumer>,
    disconnected: FxHashSet<Rank>,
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
    _export: Export,
    /// A pipe that peers write to.
    doorbell: OwnedFd,
    address: Address,
    config: Config,
}

impl SharedMemory {
    pub(crate) fn open(config: &Config, rank: Rank) -> Result<Self, Error> {
        if rank.0 >= FrameInfo::SOURCES {
            return Err(Error::Unavailable(format!(
                "it serves {} ranks at most",
                FrameInfo::SOURCES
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
        let geometry =
            Geometry { rings: config.ring_limit, slots: config.ring_slots, bulk: config.ring_bulk };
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
            padding: 0,
        };
        // SAFETY: this is the shared queue's one consumer, and the segment outlives it.
        let queue = Consumer::new(unsafe { segment.queue(0) });
        Ok(Self {
            rank,
            peers: Vec::new(),
            receive_queues: vec![ReceiveQueue { queue, writer: None, peer: None, number: 0 }],
            filtered_queue: None,
            disconnected: FxHashSet::default(),
            active: false,
            deferred: DeferredWork::default(),
            streaming_copy: streaming_copy(),
            bounce_buffer: Vec::new(),
            endpoints: FxHashMap::default(),
            segment,
            _export: export,
            doorbell,
            address,
            config: config.clone(),
        })
    }

    fn attach(&mut self, rank: Rank, address: Address) -> Result<Endpoint, Error> {
        if self.disconnected.contains(&rank) {
            return Err(self.link_error(rank, DISCONNECTED.into()));
        }
        if let Some(&endpoint) = self.endpoints.get(&rank) {
            return Ok(endpoint);
        }
        let endpoint = Endpoint(self.peers.len() as u32);
        let begun = Peer::new(self.rank, rank, address, &self.config)
            .and_then(|mut peer| Ok((peer.attach()?, peer)));
        let (is_attached, peer) = begun.map_err(|error| self.attach_error(rank, &error))?;
        if !is_attached {
            self.deferred.attaching.push_back(endpoint);
            self.deferred.schedule();
        }
        self.peers.push(StableBox::new(peer));
        self.endpoints.insert(rank, endpoint);
        for receiver in
            self.receive_queues.iter_mut().filter(|receiver| receiver.writer == Some(rank))
        {
            receiver.peer = Some(endpoint);
        }
        self.active = true;
        Ok(endpoint)
    }

    fn attach_error(&self, peer: Rank, error: &io::Error) -> Error {
        self.link_error(peer, format!("cannot attach to its segment: {error}"))
    }

    fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.config.properties.label(), cause }
    }

    /// Whether a payload should be written past the cache.
    #[inline(always)]
    fn should_stream(&mut self, to: Endpoint, len: usize) -> bool {
        len >= self.config.streaming_min.max(INLINE + 1) && !self.peers[to.0 as usize].is_near(len)
    }

    /// The peer, once it has a ring.
    pub(crate) fn short_link(&self, to: Endpoint) -> Option<NonNull<Peer>> {
        let peer = &self.peers[to.0 as usize];
        peer.has_ring().then(|| peer.as_non_null())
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
        match Address::parse(address) {
            Some(address) if peer != self.rank && address.domain == self.address.domain => {
                Reach::Direct
            }
            _ => Reach::No,
        }
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        let address = Address::parse(address)
            .ok_or_else(|| self.link_error(peer, "its address is garbled".into()))?;
        let mut link = Link::new(self.attach(peer, address)?, &self.config.properties);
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

    #[inline(always)]
    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let streaming = self.should_stream(to, len);
        let (bounce_buffer, copy) = (&mut self.bounce_buffer, self.streaming_copy);
        let fill = |space: &mut [u8]| match streaming {
            true => {
                bounce_buffer.resize(bounce_buffer.len().max(len), 0);
                fill(&mut bounce_buffer[..len]);
                copy((space, &bounce_buffer[..len]), Default::default());
            }
            false => fill(space),
        };
        self.peers[to.0 as usize].send(
            FrameInfo::new(self.rank.0, kind.0, false),
            header,
            len,
            fill,
        )
    }

    #[inline(always)]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        let (streaming, copy) = (self.should_stream(to, payload.len()), self.streaming_copy);
        let info = FrameInfo::new(self.rank.0, kind.0, false);
        self.peers[to.0 as usize].send(info, header, payload.len(), |space| match streaming {
            true => copy((space, payload), Default::default()),
            false => copy_small(space, payload),
        })
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut happened = false;
        for ReceiveQueue { queue, peer, .. } in &mut self.receive_queues {
            if !queue.is_ready() {
                continue;
            }
            if let Some(peer) = peer.and_then(|peer| self.peers.get_mut(peer.0 as usize)) {
                peer.expect_reply();
            }
            happened = true;
            self.active = true;
            for _ in 0..BATCH {
                let more = queue.pop(
                    #[inline(always)]
                    |info, header, payload| {
                        if info.is_control() {
                            self.deferred.take_control_frame(info, header, payload);
                            return false;
                        }
                        sink.frame(Frame::new(
                            Rank(info.source()),
                            Kind(info.kind()),
                            header,
                            payload,
                        ));
                        !sink.should_stop_polling()
                    },
                );
                if more != Some(true) {
                    break;
                }
            }
        }
        if self.deferred.is_due {
            happened |= self.do_deferred_work(sink);
        }
        happened
    }

    fn request_full_poll(&mut self) {
        self.report_revocations();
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
        fence(SeqCst);
    }

    fn alert(&mut self, peer: Endpoint) {
        self.peers[peer.0 as usize].ring_doorbell();
    }
}
