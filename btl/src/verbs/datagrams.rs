//! The datagram queue pair that carries handshakes.

use std::mem::MaybeUninit;
use std::sync::Arc;

use ironrail_verbs::{CompletionChannel, CompletionQueue, ProtectionDomain, Result, UdQueuePair};

use super::buffer_pool::BufferPool;
use super::routes::Resolved;
use super::wire::Handshake;

/// Buffers each way. Peers whose datagrams overflow them send again.
const DEPTH: u32 = 256;
const KEY: u32 = u32::from_be_bytes(*b"Iron");
const RECEIVED_LEN: usize = UdQueuePair::HEADER + size_of::<Handshake>();
/// Marks the identifier of a send.
const SEND: u64 = 1 << 32;

pub(super) struct Datagrams {
    // Dropped before the buffers that it uses.
    pair: UdQueuePair,
    completions: CompletionQueue,
    receive_pool: BufferPool,
    send_pool: BufferPool,
    /// The route that each send buffer last took.
    routes: Vec<Option<Arc<Resolved>>>,
}

/// What one completion meant.
#[expect(clippy::large_enum_variant, reason = "it is only ever returned")]
pub(super) enum DatagramEvent {
    Handshake(Handshake),
    /// A send finished, or something that is no handshake message arrived.
    Other,
    /// The queue pair needs a [restart](Datagrams::restart).
    Failure,
}

impl Datagrams {
    pub(super) fn new(
        domain: &ProtectionDomain,
        channel: &CompletionChannel,
        port_and_partition: (u8, u16),
    ) -> Result<Self> {
        let completions = CompletionQueue::new(channel, 2 * DEPTH)?;
        let mut datagrams = Self {
            pair: UdQueuePair::in_partition(domain, &completions, port_and_partition, DEPTH, KEY)?,
            completions,
            receive_pool: BufferPool::new(domain, DEPTH, RECEIVED_LEN)?,
            send_pool: BufferPool::new(domain, DEPTH, size_of::<Handshake>())?,
            routes: vec![None; DEPTH as usize],
        };
        datagrams.refill()?;
        Ok(datagrams)
    }

    pub(super) fn number(&self) -> u32 {
        self.pair.number()
    }

    pub(super) fn arm(&self) -> Result<()> {
        self.completions.arm()
    }

    /// Returns false, having done nothing, if no buffer is free.
    pub(super) fn send(
        &mut self,
        route: Arc<Resolved>,
        pair: u32,
        handshake: &Handshake,
    ) -> Result<bool> {
        let bytes = bytemuck::bytes_of(handshake);
        let Some((index, space)) = self.send_pool.take(bytes.len()) else {
            return Ok(false);
        };
        space.copy_from_slice(bytes);
        let segment = self.send_pool.segment(index, 0, bytes.len());
        let route = self.routes[index as usize].insert(route);
        // SAFETY: the buffer and its route stay until the completion. A module's routes are all of its one domain.
        unsafe { self.pair.send(SEND | u64::from(index), &route.handle, pair, segment) }?;
        Ok(true)
    }

    /// Drops all datagrams that are under way, and makes the queue pair work again.
    pub(super) fn restart(&mut self) -> Result<()> {
        self.pair.restart()?;
        while !self.completions.poll(&mut [MaybeUninit::uninit()])?.is_empty() {}
        // SAFETY: the restart has ended every request.
        unsafe { (self.receive_pool.release_all(), self.send_pool.release_all()) };
        self.routes.fill(None);
        self.refill()
    }

    /// Takes one completion, if there is one.
    #[inline]
    pub(super) fn poll(&mut self) -> Result<Option<DatagramEvent>> {
        let mut space = [MaybeUninit::uninit()];
        let [completion] = self.completions.poll(&mut space)? else {
            return Ok(None);
        };
        let pool = match completion.id() & SEND {
            0 => &mut self.receive_pool,
            _ => &mut self.send_pool,
        };
        let len = completion.received().map_or(0, |(len, _)| len);
        // SAFETY: this is the completion of the buffer's request.
        let bytes = unsafe { pool.release(completion.id() as u32, len) };
        if !completion.status().is_success() {
            return Ok(Some(DatagramEvent::Failure));
        }
        let body = bytes.get(UdQueuePair::HEADER..).unwrap_or_default();
        let found = bytemuck::try_pod_read_unaligned(body)
            .map_or(DatagramEvent::Other, DatagramEvent::Handshake);
        self.refill()?;
        Ok(Some(found))
    }

    fn refill(&mut self) -> Result<()> {
        // SAFETY: each buffer stays taken until its completion.
        unsafe { self.pair.receive(self.receive_pool.take_all()) }
    }
}
