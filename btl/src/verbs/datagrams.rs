//! The datagram queue pair that carries handshakes.

use std::mem::MaybeUninit;

use ironrail_verbs::{
    AddressHandle, CompletionChannel, CompletionQueue, ProtectionDomain, Result, UdQueuePair,
};

use super::buffer_pool::BufferPool;
use super::wire::Handshake;

/// Buffers each way. Peers whose datagrams overflow them send again.
const DEPTH: u32 = 64;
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
}

/// What one completion meant.
pub(super) enum DatagramEvent {
    Handshake(Handshake),
    /// A send finished, or something that is no handshake message arrived.
    Other,
    Failure(ironrail_verbs::Status),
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
    ///
    /// # Safety
    /// `address` is of the same domain, and outlives `self`.
    pub(super) unsafe fn send(
        &mut self,
        address: &AddressHandle,
        pair: u32,
        handshake: &Handshake,
    ) -> Result<bool> {
        let bytes = bytemuck::bytes_of(handshake);
        let Some((index, space)) = self.send_pool.take(bytes.len()) else {
            return Ok(false);
        };
        space.copy_from_slice(bytes);
        let segment = self.send_pool.segment(index, bytes.len());
        // SAFETY: the buffer stays taken until its completion; the caller vouches for the address.
        unsafe { self.pair.send(SEND | u64::from(index), address, pair, segment) }?;
        Ok(true)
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
            return Ok(Some(DatagramEvent::Failure(completion.status())));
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
