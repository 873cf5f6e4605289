//! The `self` component: a rank's traffic to itself.

use std::os::fd::BorrowedFd;
use std::ptr;

use ironrail_rte::Rank;

use crate::error::DISCONNECTED;
use crate::{
    Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Frame, Kind, Link, Local, MAX_HEADER,
    Properties, Reach, Remote, Sink, Stage, Token,
};

/// Sends are `Busy` once this many bytes wait for a poll.
const BACKLOG_LIMIT: usize = 256 << 10;

pub(crate) struct Loopback {
    properties: Properties,
    rank: Rank,
    /// The kind, header length and payload length of each frame in `bytes`.
    frames: Vec<(Kind, usize, usize)>,
    bytes: Vec<u8>,
    completed: Vec<(Token, Stage)>,
    /// [`BACKLOG_LIMIT`], or zero once the rank has disconnected itself.
    backlog_limit: usize,
}

impl Loopback {
    pub(crate) fn defaults() -> Properties {
        Properties {
            exclusivity: 65536,
            latency: 0,
            bandwidth: 200_000,
            flags: Flags::all(),
            eager_limit: 16 << 10,
            max_send_size: 16 << 10,
            rdma_pipeline_frag_size: 16 << 20,
            rdma_pipeline_depth: 1,
            ..Properties::new("self")
        }
    }

    pub(crate) fn new(properties: Properties, rank: Rank) -> Self {
        let (frames, bytes, completed) = Default::default();
        Self { properties, rank, frames, bytes, completed, backlog_limit: BACKLOG_LIMIT }
    }

    fn check_connected(&self) -> Result<(), Busy> {
        if self.backlog_limit == 0 { Err(Busy) } else { Ok(()) }
    }
}

impl Btl for Loopback {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn reach(&self, peer: Rank, _: &[u8]) -> Reach {
        if peer == self.rank { Reach::Direct } else { Reach::No }
    }

    fn connect(&mut self, _: Rank, _: &[u8]) -> Result<Link, Error> {
        self.check_connected().map_err(|Busy| {
            let (rank, device) = (self.rank, self.properties.label());
            Error::Link { rank, peer: rank, device, cause: DISCONNECTED.into() }
        })?;
        Ok(Link::new(Endpoint(0), &self.properties))
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        if peer != self.rank {
            return Disconnect::Done;
        }
        (self.frames, self.bytes, self.backlog_limit) = Default::default();
        // Every operation is carried out when it is started, so only its report can be left.
        if self.completed.is_empty() { Disconnect::Done } else { Disconnect::Draining }
    }

    #[inline(never)]
    fn try_send(
        &mut self,
        _: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        assert!(header.len() <= MAX_HEADER && len <= self.properties.max_send_size);
        if self.bytes.len() + size_of_val(&self.frames[..]) >= self.backlog_limit {
            return Err(Busy);
        }
        self.frames.push((kind, header.len(), len));
        self.bytes.extend(header);
        let start = self.bytes.len();
        self.bytes.resize(start + len, 0);
        fill(&mut self.bytes[start..]);
        Ok(())
    }

    #[inline(never)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let happened = self.has_work();
        for (token, stage) in self.completed.drain(..) {
            sink.completed(token, stage);
        }
        let mut rest = &self.bytes[..];
        for (kind, header_len, len) in self.frames.drain(..) {
            let (header, payload) = rest[..header_len + len].split_at(header_len);
            sink.frame(Frame::new(self.rank, kind, header, payload));
            rest = &rest[header_len + len..];
        }
        self.bytes.clear();
        happened
    }

    fn is_active(&self) -> bool {
        self.has_work()
    }

    fn has_work(&self) -> bool {
        !self.frames.is_empty() || !self.completed.is_empty()
    }

    unsafe fn put(
        &mut self,
        _: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        self.check_connected()?;
        // SAFETY: the caller vouches for both ranges, and the remote one is in this process.
        unsafe { ptr::copy(local.base, remote.address as *mut u8, local.len) };
        self.completed.push((token, Stage::Remote));
        Ok(())
    }

    unsafe fn get(
        &mut self,
        _: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        self.check_connected()?;
        // SAFETY: as in `put`.
        unsafe { ptr::copy(remote.address as *const u8, local.base, local.len) };
        self.completed.push((token, Stage::Remote));
        Ok(())
    }

    unsafe fn atomic(
        &mut self,
        _: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        self.check_connected()?;
        // SAFETY: the caller vouches for the word, which is in this process.
        let old = unsafe { operation.apply(remote.address) };
        self.completed.push((token, Stage::Fetched(old)));
        Ok(())
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }

    // Only this rank makes work for this module, so nothing can arrive while it sleeps.
    fn arm(&mut self) {}

    fn alert(&mut self, _: Endpoint) {}
}
