//! The records of an authenticated connection.
//!
//! ```text
//! Frame, header, payload -->
//! Put, Request, data -->        <-- Done
//! Get, Request -->              <-- Done, data
//! FetchAdd or CompareSwap, Request -->   <-- Done, old value
//! ```
//!
//! Requests are answered in order, so an answer need not name its request.

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;

pub(super) const FRAME: u8 = 1;
pub(super) const PUT: u8 = 2;
pub(super) const GET: u8 = 3;
pub(super) const FETCH_ADD: u8 = 4;
pub(super) const COMPARE_SWAP: u8 = 5;
pub(super) const DONE: u8 = 6;
/// On a link that may fail over: its header counts the frames that have arrived.
pub(super) const ACKNOWLEDGE: u8 = 7;

/// The longest payload that any rank's `max_send_size` allows.
pub(super) const MAX_PAYLOAD: usize = 4 << 20;

const PADDING: [u8; 64] = [0; 64];

/// Starts every record. Padding, a header and a payload follow, and then the data of a put or get.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Prefix {
    pub(super) record: u8,
    pub(super) kind: u8,
    pub(super) padding: u8,
    pub(super) header_len: u8,
    pub(super) payload_len: u32,
}

pin_layout!(Prefix, size = 8, { record: 0, kind: 1, padding: 2, header_len: 3, payload_len: 4 });

impl Prefix {
    pub(super) fn new(record: u8, kind: u8, header_len: usize, payload_len: usize) -> Self {
        Self {
            record,
            kind,
            padding: 0,
            header_len: header_len as u8,
            payload_len: payload_len as u32,
        }
    }

    /// Pads the record so that what follows its header, which the kernel copies from `source`,
    /// keeps its place in a cache line. On AMD processors that copy is several times slower when
    /// it shifts bytes forward by less than half a line, as a bare prefix and header would.
    pub(super) fn aligned_to(self, source: usize) -> Self {
        let unpadded = size_of::<Self>() + usize::from(self.header_len);
        Self { padding: (source.wrapping_sub(unpadded) % PADDING.len()) as u8, ..self }
    }

    pub(super) fn padding(self) -> &'static [u8] {
        &PADDING[..self.padding.into()]
    }

    /// Where the header begins.
    pub(super) fn header_start(self) -> usize {
        size_of::<Self>() + usize::from(self.padding)
    }

    /// The length of the prefix, padding, header and payload.
    pub(super) fn len(self) -> usize {
        self.header_start() + usize::from(self.header_len) + self.payload_len as usize
    }
}

/// The header of a put, get or atomic.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RdmaHeader {
    pub(super) address: u64,
    pub(super) key: u64,
    pub(super) len: u64,
    /// For a get, where its data goes.
    pub(super) operand: u64,
    pub(super) expected: u64,
}

pin_layout!(RdmaHeader, size = 40, { address: 0, key: 8, len: 16, operand: 24, expected: 32 });
