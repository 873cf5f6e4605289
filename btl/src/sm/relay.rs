//! Put and get through the rings, for when the system refuses cross-memory attach.
//!
//! ```text
//! put   |-- Data, ... -------------------------->| stores each piece
//!       |-- ReadWanted of nothing, doorbell ---->|
//!       |<------------------------- RelayDone ---|
//!
//! get   |-- ReadWanted, doorbell --------------->|
//!       |<------------- Data, ..., RelayDone ----|
//! ```
//!
//! The doorbell wakes the peer's background thread, so a peer that computes delays neither.

use std::ptr;

use super::SharedMemory;
use super::cma::Span;
use super::control::{Control, Data, ReadWanted, RelayDone};
use super::ring::Label;
use crate::{Endpoint, Token};

/// A piece that stays in the cache between its two copies.
const PIECE: usize = 32 << 10;

pub(super) const BAD_BUFFER: &str = "a buffer is shorter than its count, or was freed";

/// Bytes of ours that are on their way into a peer's memory.
pub(super) struct Relay {
    peer: Endpoint,
    source: u64,
    destination: u64,
    left: u64,
    then: Closing,
}

/// The frame that follows the bytes.
enum Closing {
    Ask(ReadWanted),
    Answer(RelayDone),
}

impl Relay {
    /// Our own put or get.
    ///
    /// # Safety
    /// As for [`Btl::put`](crate::Btl::put) or [`Btl::get`](crate::Btl::get).
    pub(super) unsafe fn begin(peer: Endpoint, span: Span, Token(token): Token) -> Self {
        let (left, len) = if span.inward { (0, span.len) } else { (span.len, 0) };
        let wanted = ReadWanted { token, source: span.there, destination: span.here, len };
        Self { peer, source: span.here, destination: span.there, left, then: Closing::Ask(wanted) }
    }

    /// # Safety
    /// The request comes from a rank of this job, whose caller vouched for both ranges.
    pub(super) unsafe fn answer(peer: Endpoint, wanted: ReadWanted) -> Self {
        let ReadWanted { token, source, destination, len } = wanted;
        Self { peer, source, destination, left: len, then: Closing::Answer(RelayDone { token }) }
    }
}

/// The kernel gives the same error for memory that it cannot lend as for memory that is not there.
/// This keeps the second an error, and not a crash.
fn is_mapped(address: u64, len: usize) -> bool {
    let page = rustix::param::page_size();
    let (skip, mut resident) = (address as usize % page, [0; PIECE / 4096 + 1]);
    let start = (address as usize - skip) as *mut libc::c_void;
    // SAFETY: the call writes a byte for each page, and `resident` has room for those of a piece.
    let failed = unsafe { libc::mincore(start, skip + len.min(PIECE), resident.as_mut_ptr()) } != 0;
    !(failed && std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM))
}

/// Stores a piece, unless its place is not mapped.
///
/// # Safety
/// The frame comes from a rank of this job, so the caller of a put or get vouched for the place.
pub(super) unsafe fn store(Data { destination }: Data, bytes: &[u8]) -> bool {
    let is_there = is_mapped(destination, bytes.len());
    if is_there {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), destination as *mut u8, bytes.len()) };
    }
    is_there
}

impl SharedMemory {
    /// Sends what the rings take. Returns whether that was anything.
    pub(super) fn advance_relays(&mut self) -> bool {
        let (mut relays, mut happened) = (std::mem::take(&mut self.chores.relays), false);
        relays.retain_mut(|relay| {
            let before = relay.left;
            let is_over = self.advance_relay(relay);
            happened |= is_over || relay.left < before;
            // Only the peer can empty a full ring, and it does not expect what we begin.
            if !is_over || matches!(relay.then, Closing::Ask(_)) {
                self.peers[relay.peer.0 as usize].ring_doorbell();
            }
            !is_over
        });
        self.chores.relays = relays;
        happened
    }

    /// Returns whether this side's part is over.
    fn advance_relay(&mut self, relay: &mut Relay) -> bool {
        let label = Label::new(self.rank.0, Data::KIND, true);
        while relay.left > 0 {
            let peer = &mut self.peers[relay.peer.0 as usize];
            let len = (relay.left as usize).min(PIECE).min(peer.max_payload());
            if !is_mapped(relay.source, len) {
                let rank = peer.rank;
                self.fail_link(rank, BAD_BUFFER.into());
                return true;
            }
            let header = Data { destination: relay.destination };
            // SAFETY: whoever made the relay vouched for the source.
            let fill = |space: &mut [u8]| unsafe {
                ptr::copy_nonoverlapping(relay.source as *const u8, space.as_mut_ptr(), len)
            };
            if peer.send(label, bytemuck::bytes_of(&header), len, fill).is_err() {
                return false;
            }
            relay.source += len as u64;
            relay.destination += len as u64;
            relay.left -= len as u64;
        }
        match relay.then {
            Closing::Ask(wanted) => self.call(relay.peer, wanted).is_ok(),
            Closing::Answer(done) => self.call(relay.peer, done).is_ok(),
        }
    }
}
