//! What waits to be written to a connection: copied bytes, with the program's memory between them.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::slice;

use smallvec::SmallVec;
use socket2::Socket;

use super::splice::{Pipe, Splicer};
use crate::valgrind;

/// The most zero-copy chunks in one system call.
const CHUNKS_PER_WRITE: usize = 4;

/// The data of a put or a get.
#[derive(Clone, Copy)]
pub(super) struct RdmaData {
    pub(super) address: usize,
    pub(super) len: usize,
    /// Where it goes in the peer.
    pub(super) destination: u64,
}

/// Memory that is written straight from where it lies.
struct ZeroCopyChunk {
    /// It follows this many of the copied bytes.
    after: usize,
    address: usize,
    len: usize,
    /// Whether its pages are to be lent to the kernel.
    is_spliced: bool,
}

pub(super) struct Outbound {
    bytes: Vec<u8>,
    written: usize,
    chunks: VecDeque<ZeroCopyChunk>,
    splicer: Splicer,
    /// While it holds bytes, which go before all others.
    pipe: Option<Pipe>,
}

/// How much the socket took, which is nothing if it is full.
pub(super) fn write(socket: &Socket, parts: &[IoSlice<'_>], has_more: bool) -> io::Result<usize> {
    let flags = libc::MSG_NOSIGNAL | if has_more { libc::MSG_MORE } else { 0 };
    let written = valgrind::unchecked(|| match parts {
        [only] => socket.send_with_flags(only, flags),
        _ => socket.send_vectored_with_flags(parts, flags),
    });
    written.or_else(
        |error| {
            if error.kind() == io::ErrorKind::WouldBlock { Ok(0) } else { Err(error) }
        },
    )
}

impl Outbound {
    pub(super) fn new(splicer: Splicer) -> Self {
        Self { bytes: Vec::new(), written: 0, chunks: VecDeque::new(), splicer, pipe: None }
    }

    /// Drops all that waits. If that takes the module's pipe with it, the module may make another.
    pub(super) fn discard(self) {
        if self.pipe.is_some() {
            self.splicer.replace_pipe();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.chunks.is_empty() && self.pipe.is_none()
    }

    /// The copied bytes that take up memory. It falls only when all is written.
    pub(super) fn held(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn push_with(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) -> &[u8] {
        let start = self.bytes.len();
        self.bytes.resize(start + len, 0);
        fill(&mut self.bytes[start..]);
        &self.bytes[start..]
    }

    /// # Safety
    /// The memory stays as it is until the peer has it at `destination`, or this value is dropped.
    pub(super) unsafe fn push_zero_copy(
        &mut self,
        RdmaData { address, len, destination }: RdmaData,
    ) {
        if len > 0 {
            let is_spliced = self.splicer.suits(address, destination, len);
            self.chunks.push_back(ZeroCopyChunk {
                after: self.bytes.len(),
                address,
                len,
                is_spliced,
            });
        }
    }

    /// Writes what the socket takes. Returns whether that was anything.
    pub(super) fn flush(&mut self, socket: &Socket) -> io::Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let wrote = self.pipe.is_none() && self.next_splice().is_none() && self.copy(socket)?;
        if self.pipe.is_none() && self.next_splice().is_none() {
            return Ok(wrote);
        }
        Ok(self.splice(socket)? | wrote)
    }

    fn next_splice(&mut self) -> Option<&mut ZeroCopyChunk> {
        self.chunks.front_mut().filter(|chunk| chunk.is_spliced && chunk.after == self.written)
    }

    /// Makes one call, for what comes before any spliced chunk.
    fn copy(&mut self, socket: &Socket) -> io::Result<bool> {
        let mut parts = SmallVec::<[IoSlice<'_>; 2 * CHUNKS_PER_WRITE + 1]>::new();
        let mut at = self.written;
        for chunk in self.chunks.iter().take(CHUNKS_PER_WRITE).take_while(|chunk| !chunk.is_spliced)
        {
            parts.push(IoSlice::new(&self.bytes[at..chunk.after]));
            // SAFETY: the caller of `push_zero_copy` vouched for the memory.
            parts.push(IoSlice::new(unsafe {
                slice::from_raw_parts(chunk.address as *const u8, chunk.len)
            }));
            at = chunk.after;
        }
        let next = self.chunks.get(parts.len() / 2);
        parts.push(IoSlice::new(&self.bytes[at..next.map_or(self.bytes.len(), |next| next.after)]));
        let written = write(socket, &parts, next.is_some_and(|next| next.is_spliced))?;
        drop(parts);
        self.advance(written);
        Ok(written > 0)
    }

    /// Goes on until the socket is full, or the next bytes are to be copied.
    #[inline(never)]
    fn splice(&mut self, socket: &Socket) -> io::Result<bool> {
        let (mut pipe, mut wrote) = (self.pipe.take().or_else(|| self.splicer.take()), false);
        loop {
            if let Some(held) = pipe.as_mut().filter(|pipe| !pipe.is_empty()) {
                let drained = held.drain(socket).inspect_err(|_| self.splicer.replace_pipe());
                let Some(moved) = drained? else {
                    // The pipe is not given back, so all later data is copied.
                    self.put_back(&pipe.take().map_or(Ok(Vec::new()), Pipe::into_bytes)?);
                    continue;
                };
                wrote |= moved;
                if !held.is_empty() {
                    self.pipe = pipe;
                    return Ok(wrote);
                }
            }
            let Some(chunk) = self.next_splice() else { break };
            let taken = pipe.as_mut().map_or(0, |pipe| pipe.fill(chunk.address, chunk.len));
            chunk.is_spliced = taken > 0;
            self.advance(taken);
        }
        pipe.into_iter().for_each(|pipe| self.splicer.give_back(pipe));
        Ok(!self.is_empty() && self.copy(socket)? || wrote)
    }

    /// Makes `bytes` the next to be written.
    fn put_back(&mut self, bytes: &[u8]) {
        self.bytes.splice(self.written..self.written, bytes.iter().copied());
        self.chunks.iter_mut().for_each(|chunk| chunk.after += bytes.len());
    }

    fn advance(&mut self, mut written: usize) {
        while let Some(chunk) = self.chunks.front_mut()
            && written > chunk.after - self.written
        {
            written -= chunk.after - std::mem::replace(&mut self.written, chunk.after);
            let taken = written.min(chunk.len);
            (chunk.address, chunk.len, written) =
                (chunk.address + taken, chunk.len - taken, written - taken);
            if chunk.len == 0 {
                self.chunks.pop_front();
            }
        }
        self.written += written;
        if self.written == self.bytes.len() && self.chunks.is_empty() {
            self.bytes.clear();
            self.written = 0;
        }
    }
}
