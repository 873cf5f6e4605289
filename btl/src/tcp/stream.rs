//! An authenticated connection: writes records, and reads and serves the peer's.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Read};
use std::slice;
use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use socket2::Socket;

use super::outbound::{self, Outbound, RdmaData};
use super::read_buffer::ReadBuffer;
use super::regions::Regions;
use super::replay_log::ReplayLog;
use super::splice::Splicer;
use super::wire::{self, Prefix, RdmaHeader};
use crate::{Access, Atomic, Busy, Frame, Kind, MAX_HEADER, Operation, Remote, Sink, Stage, Token};

/// Sends are `Busy` while this many bytes wait for the socket.
const HELD_LIMIT: usize = 128 << 10;
/// Puts, gets and atomics in flight. It bounds the answers that the peer may have to hold.
const OUTSTANDING_LIMIT: usize = 256;
/// A payload this long is worth a system call of its own, and is not copied first.
const LONG: usize = 4 << 10;
/// Coalesced frames leave when there are this many bytes.
const COALESCED_LIMIT: usize = 16 << 10;
/// Sends that are further apart are not back to back.
const BURST_GAP: Duration = Duration::from_micros(25);
/// The reading buffer starts small, and doubles up to a limit whenever a read fills it.
const FIRST_BUFFER: usize = 4 << 10;
const USUAL_BUFFER: usize = 128 << 10;

/// The rest of a put's or get's data, which is read straight into place.
struct IncomingData {
    address: usize,
    left: usize,
    /// Our get; `None` for the peer's put.
    get: Option<(Token, Operation)>,
}

/// When small frames share system calls.
#[derive(Clone, Copy)]
pub(super) struct Coalescing {
    /// The sends of a burst that leave one by one; `None` for all.
    pub(super) after: Option<u32>,
    /// How often the module has been polled.
    pub(super) polls: u64,
}

/// Sends in a row, with no poll or pause between them.
struct Burst {
    sends: u32,
    polls: u64,
    last: Instant,
}

pub(super) struct Stream {
    pub(super) socket: Socket,
    outbound: Outbound,
    /// Our requests that the peer has not answered.
    outstanding: VecDeque<(Token, Operation)>,
    /// `None` unless the link may fail over.
    pub(super) log: Option<ReplayLog>,
    burst: Burst,
    /// The unhandled bytes are `buffer[start..end]`.
    buffer: ReadBuffer,
    start: usize,
    end: usize,
    incoming: Option<IncomingData>,
    /// The last read filled its space, so the socket may hold more.
    unread: bool,
}

fn garbled(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

impl Stream {
    pub(super) fn new(socket: Socket, splicer: Splicer) -> Self {
        Self {
            socket,
            outbound: Outbound::new(splicer),
            outstanding: VecDeque::new(),
            log: None,
            burst: Burst { sends: 0, polls: 0, last: Instant::now() },
            buffer: ReadBuffer::default(),
            start: 0,
            end: 0,
            incoming: None,
            unread: false,
        }
    }

    /// Resets the connection. Returns our operations that were in flight.
    pub(super) fn reset(self) -> Vec<(Token, Operation)> {
        // After a mere close the kernel would go on sending, perhaps from spliced pages, and a forked
        // child could keep the socket open. If this call is refused, closing without linger resets.
        if rustix::net::connect_unspec(&self.socket).is_err() {
            let _ = self.socket.set_linger(Some(Duration::ZERO));
        }
        self.outbound.discard();
        self.incoming
            .and_then(|incoming| incoming.get)
            .into_iter()
            .chain(self.outstanding)
            .collect()
    }

    /// Whether the next poll should come here even if the socket shows nothing new.
    pub(super) fn has_work(&self) -> bool {
        !self.outbound.is_empty() || self.unread
    }

    pub(super) fn has_room(&self) -> Result<(), Busy> {
        if self.outbound.held() < HELD_LIMIT && self.outstanding.len() < OUTSTANDING_LIMIT {
            Ok(())
        } else {
            Err(Busy)
        }
    }

    pub(super) fn send(
        &mut self,
        (kind, header): (Kind, &[u8]),
        len: usize,
        fill: impl FnOnce(&mut [u8]),
        coalescing: Coalescing,
    ) -> io::Result<()> {
        self.outbound.push(bytemuck::bytes_of(&Prefix::new(
            wire::FRAME,
            kind.0,
            header.len(),
            len,
        )));
        self.outbound.push(header);
        let payload = self.outbound.push_with(len, fill);
        self.log.iter_mut().for_each(|log| log.keep((kind, header), payload));
        let Burst { sends, polls, last } = self.burst;
        let goes_on = polls == coalescing.polls && last.elapsed() < BURST_GAP;
        let sends = if goes_on { sends.saturating_add(1) } else { 1 };
        if coalescing.after.is_none_or(|after| sends <= after)
            || self.outbound.held() >= COALESCED_LIMIT
        {
            self.outbound.flush(&self.socket)?;
        }
        self.burst = Burst { sends, polls: coalescing.polls, last: Instant::now() };
        Ok(())
    }

    pub(super) fn send_bytes(
        &mut self,
        (kind, header): (Kind, &[u8]),
        payload: &[u8],
        coalescing: Coalescing,
    ) -> io::Result<()> {
        if payload.len() < LONG || !self.outbound.is_empty() {
            return self.send(
                (kind, header),
                payload.len(),
                |space| space.copy_from_slice(payload),
                coalescing,
            );
        }
        let prefix = Prefix::new(wire::FRAME, kind.0, header.len(), payload.len())
            .aligned_to(payload.as_ptr().addr());
        let parts = [bytemuck::bytes_of(&prefix), prefix.padding(), header, payload];
        let written = outbound::write(&self.socket, &parts.map(IoSlice::new), false);
        // The copy is made while the peer reads.
        self.log.iter_mut().for_each(|log| log.keep((kind, header), payload));
        let mut written = written?;
        for part in parts {
            self.outbound.push(&part[written.min(part.len())..]);
            written = written.saturating_sub(part.len());
        }
        Ok(())
    }

    /// Sends a put, get or atomic.
    ///
    /// # Safety
    /// A put's source, or a get's destination, is lent until the operation completes.
    pub(super) unsafe fn request(&mut self, token: Token, operation: Operation) -> io::Result<()> {
        let header = |Remote { address, key }, len: usize, operand, expected| RdmaHeader {
            address,
            key: key.0,
            len: len as u64,
            operand,
            expected,
        };
        let (record, request, data) = match operation {
            Operation::Put(local, remote) => {
                let data = RdmaData {
                    address: local.base as usize,
                    len: local.len,
                    destination: remote.address,
                };
                (wire::PUT, header(remote, local.len, 0, 0), Some(data))
            }
            Operation::Get(local, remote) => {
                (wire::GET, header(remote, local.len, local.base as u64, 0), None)
            }
            Operation::Atomic(word, Atomic::FetchAdd(operand)) => {
                (wire::FETCH_ADD, header(word, 8, operand, 0), None)
            }
            Operation::Atomic(word, Atomic::CompareSwap { expected, new }) => {
                (wire::COMPARE_SWAP, header(word, 8, new, expected), None)
            }
        };
        // SAFETY: a put completes only after the peer has read all of it.
        unsafe { self.push_record(record, bytemuck::bytes_of(&request), data) };
        self.outstanding.push_back((token, operation));
        self.outbound.flush(&self.socket).map(drop)
    }

    /// Writes what waits, reads once, and handles what came. Returns whether bytes moved.
    pub(super) fn poll(
        &mut self,
        from: Rank,
        regions: &Regions,
        sink: &mut impl Sink,
    ) -> io::Result<bool> {
        let wrote = self.outbound.flush(&self.socket)?;
        let held = self.outbound.held();
        if !self.read(sink)? {
            return Ok(wrote);
        }
        while self.incoming.is_none() && self.next_record(from, regions, sink)? {}
        if self.outbound.held() > held {
            self.outbound.flush(&self.socket)?;
        }
        Ok(true)
    }

    /// Returns whether bytes came.
    fn read(&mut self, sink: &mut impl Sink) -> io::Result<bool> {
        let space = match &self.incoming {
            // SAFETY: the memory is our get's destination, or registered for the peer's put.
            Some(incoming) => unsafe {
                slice::from_raw_parts_mut(incoming.address as *mut u8, incoming.left)
            },
            None => {
                self.make_room();
                // Whatever of a get's data comes with its answer is copied twice, so read little.
                let expects_data =
                    matches!(self.outstanding.front(), Some((_, Operation::Get(..))));
                let end = if expects_data {
                    self.prefix().map_or(0, Prefix::len) + FIRST_BUFFER
                } else {
                    usize::MAX
                };
                let end = end.min(self.buffer.len());
                &mut self.buffer[self.end..end]
            }
        };
        let read = match (&self.socket).read(space) {
            Ok(0) => {
                return Err(io::Error::other("it closed the connection, so it has probably ended"));
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            read => read?,
        };
        self.unread = read == space.len();
        match self.incoming.take() {
            Some(incoming) => self.receive_data(
                IncomingData {
                    address: incoming.address + read,
                    left: incoming.left - read,
                    ..incoming
                },
                sink,
            ),
            None => self.end += read,
        }
        Ok(read > 0)
    }

    /// Moves an unfinished record to the front, in a buffer that is large enough for it.
    fn make_room(&mut self) {
        let was_filled = self.end == self.buffer.len();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let doubled = if was_filled { (2 * self.buffer.len()).min(USUAL_BUFFER) } else { 0 };
        self.buffer.grow_to(self.prefix().map_or(FIRST_BUFFER, Prefix::len).max(doubled));
    }

    fn prefix(&self) -> Option<Prefix> {
        self.buffer[self.start..self.end]
            .get(..size_of::<Prefix>())
            .map(bytemuck::pod_read_unaligned)
    }

    /// Handles the next record if it is whole, and says whether it was.
    fn next_record(
        &mut self,
        from: Rank,
        regions: &Regions,
        sink: &mut impl Sink,
    ) -> io::Result<bool> {
        let Some(prefix) = self.prefix() else {
            return Ok(false);
        };
        if usize::from(prefix.header_len) > MAX_HEADER
            || prefix.payload_len as usize > wire::MAX_PAYLOAD
        {
            return Err(garbled("it sent a record that is too long"));
        }
        let Some(record) = self.buffer[self.start..self.end].get(..prefix.len()) else {
            return Ok(false);
        };
        let (header, payload) = record[prefix.header_start()..].split_at(prefix.header_len.into());
        self.start += prefix.len();
        let unknown = |_| garbled("it sent a record of an unknown form");
        match prefix.record {
            wire::FRAME => {
                sink.frame(Frame::new(from, Kind(prefix.kind), header, payload));
                if let Some(count) =
                    self.log.as_mut().and_then(|log| log.count_received(prefix.len()))
                {
                    // SAFETY: nothing is lent.
                    unsafe { self.push_record(wire::ACKNOWLEDGE, &count.to_ne_bytes(), None) };
                }
            }
            wire::ACKNOWLEDGE => {
                let count = bytemuck::try_pod_read_unaligned(header).map_err(unknown)?;
                let dropped = self.log.as_mut().and_then(|log| log.acknowledged(count));
                dropped.ok_or_else(|| garbled("it acknowledged frames that were not sent"))?;
            }
            wire::DONE => {
                let old = bytemuck::try_pod_read_unaligned(header).map_err(unknown)?;
                match self
                    .outstanding
                    .pop_front()
                    .ok_or_else(|| garbled("it answered a request that was not made"))?
                {
                    (token, Operation::Put(..)) => sink.completed(token, Stage::Remote),
                    (token, Operation::Atomic(..)) => sink.completed(token, Stage::Fetched(old)),
                    get @ (_, Operation::Get(local, _)) => self.receive_data(
                        IncomingData {
                            address: local.base as usize,
                            left: local.len,
                            get: Some(get),
                        },
                        sink,
                    ),
                }
            }
            record => self.serve(
                record,
                bytemuck::try_pod_read_unaligned(header).map_err(unknown)?,
                regions,
                sink,
            )?,
        }
        Ok(true)
    }

    fn serve(
        &mut self,
        record: u8,
        request: RdmaHeader,
        regions: &Regions,
        sink: &mut impl Sink,
    ) -> io::Result<()> {
        let (address, len) = (request.address as usize, request.len as usize);
        match record {
            wire::PUT if regions.allow(&request, Access::REMOTE_WRITE) => {
                self.receive_data(IncomingData { address, left: len, get: None }, sink)
            }
            wire::GET if regions.allow(&request, Access::REMOTE_READ) => {
                // SAFETY: the range is registered, and stays so while the peer's get is in flight.
                unsafe {
                    self.push_record(
                        wire::DONE,
                        &[0; 8],
                        Some(RdmaData { address, len, destination: request.operand }),
                    )
                };
            }
            wire::FETCH_ADD | wire::COMPARE_SWAP
                if len == 8
                    && address % 8 == 0
                    && regions.allow(&request, Access::REMOTE_ATOMIC) =>
            {
                let operation = match record {
                    wire::FETCH_ADD => Atomic::FetchAdd(request.operand),
                    _ => Atomic::CompareSwap { expected: request.expected, new: request.operand },
                };
                // SAFETY: the word is aligned, and registered for this.
                self.done(unsafe { operation.apply(request.address) });
            }
            _ => {
                return Err(garbled("it asked for memory that is not registered for that"));
            }
        }
        Ok(())
    }

    fn done(&mut self, old: u64) {
        // SAFETY: nothing is lent.
        unsafe { self.push_record(wire::DONE, &old.to_ne_bytes(), None) };
    }

    /// Queues a record without payload, and any data that follows it.
    ///
    /// # Safety
    /// The data stays as it is until the peer has it.
    unsafe fn push_record(&mut self, record: u8, header: &[u8], data: Option<RdmaData>) {
        let bare = Prefix::new(record, 0, header.len(), 0);
        let prefix = data.map_or(bare, |data| bare.aligned_to(data.address));
        for part in [bytemuck::bytes_of(&prefix), prefix.padding(), header] {
            self.outbound.push(part);
        }
        if let Some(data) = data {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.outbound.push_zero_copy(data) };
        }
    }

    /// Takes what the buffer holds of some data, and ends the operation if that is all of it.
    fn receive_data(&mut self, incoming: IncomingData, sink: &mut impl Sink) {
        let taken = incoming.left.min(self.end - self.start);
        if taken > 0 {
            // SAFETY: as in `read`, and the buffer is ours alone.
            unsafe {
                (incoming.address as *mut u8).copy_from_nonoverlapping(
                    &raw const self.buffer[self.start..][..taken] as *const u8,
                    taken,
                )
            };
            self.start += taken;
        }
        match incoming.get {
            _ if taken < incoming.left => {
                self.incoming = Some(IncomingData {
                    address: incoming.address + taken,
                    left: incoming.left - taken,
                    ..incoming
                })
            }
            Some((token, _)) => sink.completed(token, Stage::Remote),
            None => self.done(0),
        }
    }
}

#[cfg(test)]
mod tests;
