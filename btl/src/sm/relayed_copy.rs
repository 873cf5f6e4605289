//! One copy on its way through the rings, and the storing of its pieces. [`relay`](super::relay) has the protocol.

use std::ptr;

use super::cma::CmaCopy;
use super::control::{Data, ReadReply, ReadRequest};
use crate::{Endpoint, Token};

/// A piece that stays in the cache between its two copies.
pub(super) const PIECE: usize = 32 << 10;

pub(super) const BAD_BUFFER: &str = "a buffer is shorter than its count, or was freed";

/// Bytes of ours that are on their way into a peer's memory.
pub(super) struct RelayedCopy {
    pub(super) peer: Endpoint,
    pub(super) source: u64,
    pub(super) destination: u64,
    pub(super) left: u64,
    pub(super) then: LastFrame,
}

/// The frame that follows the bytes.
pub(super) enum LastFrame {
    Ask(ReadRequest),
    Answer(ReadReply),
}

impl RelayedCopy {
    /// Our own put or get.
    ///
    /// # Safety
    /// As for [`Btl::put`](crate::Btl::put) or [`Btl::get`](crate::Btl::get).
    pub(super) unsafe fn begin(peer: Endpoint, span: CmaCopy, Token(token): Token) -> Self {
        let (left, len) = if span.is_read { (0, span.len) } else { (span.len, 0) };
        let request = ReadRequest {
            token,
            source: span.remote_address,
            destination: span.local_address,
            len,
        };
        Self {
            peer,
            source: span.local_address,
            destination: span.remote_address,
            left,
            then: LastFrame::Ask(request),
        }
    }

    /// # Safety
    /// The request comes from a rank of this job, whose caller vouched for both ranges.
    pub(super) unsafe fn answer(peer: Endpoint, request: ReadRequest) -> Self {
        let ReadRequest { token, source, destination, len } = request;
        Self { peer, source, destination, left: len, then: LastFrame::Answer(ReadReply { token }) }
    }
}

/// The kernel gives the same error for memory that it cannot lend as for memory that is not there.
/// This keeps the second an error, and not a crash.
pub(super) fn is_mapped(address: u64, len: usize) -> bool {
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
