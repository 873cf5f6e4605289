//! The frames that two `sm` modules exchange for themselves.

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;

use crate::Atomic;

/// A control frame's header. Its payload is the sender's address where an answer is expected.
pub(super) trait Control: Pod {
    const KIND: u8;

    fn parse(header: &[u8]) -> Self {
        bytemuck::pod_read_unaligned(header)
    }
}

/// The sender's later frames are in this ring.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RingOpened {
    pub(super) ring: u32,
}

pin_layout!(RingOpened, size = 4, { ring: 0 });

/// The sender wants this ring of its segment back.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CloseRing {
    pub(super) ring: u32,
}

pin_layout!(CloseRing, size = 4, { ring: 0 });

/// The sender's later frames are in the shared queue.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RingClosed {
    pub(super) ring: u32,
    cell: u32,
}

pin_layout!(RingClosed, size = 8, { ring: 0, cell: 4 });

impl RingClosed {
    pub(super) fn new(ring: u32, cell: Option<u32>) -> Self {
        Self { ring, cell: cell.unwrap_or(u32::MAX) }
    }

    /// The cell that the sender was filling.
    pub(super) fn cell(self) -> Option<u32> {
        (self.cell != u32::MAX).then_some(self.cell)
    }
}

/// The sender has no more use for a cell of the receiver's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CellReturned {
    pub(super) cell: u32,
}

pin_layout!(CellReturned, size = 4, { cell: 0 });

/// The sender is copying between its memory and the receiver's, and the receiver may take over some
/// chunks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct HelpRequest {
    pub(super) owner_address: u64,
    pub(super) helper_address: u64,
    pub(super) len: u64,
    pub(super) chunk: u64,
    pub(super) generation: u32,
    pub(super) claims: u16,
    pub(super) to_owner: u16,
}

pin_layout!(HelpRequest, size = 40, {
    owner_address: 0, helper_address: 8, len: 16, chunk: 24, generation: 32, claims: 36,
    to_owner: 38,
});

/// The receiver is to update one of its words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct AtomicRequest {
    pub(super) token: u64,
    pub(super) address: u64,
    compares: u64,
    expected: u64,
    operand: u64,
}

pin_layout!(AtomicRequest, size = 40, {
    token: 0, address: 8, compares: 16, expected: 24, operand: 32,
});

impl AtomicRequest {
    pub(super) fn new(token: u64, address: u64, operation: Atomic) -> Self {
        let (compares, expected, operand) = match operation {
            Atomic::FetchAdd(operand) => (0, 0, operand),
            Atomic::CompareSwap { expected, new } => (1, expected, new),
        };
        Self { token, address, compares, expected, operand }
    }

    pub(super) fn operation(&self) -> Atomic {
        match self.compares {
            0 => Atomic::FetchAdd(self.operand),
            _ => Atomic::CompareSwap { expected: self.expected, new: self.operand },
        }
    }
}

/// The answer to [`AtomicRequest`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct AtomicReply {
    pub(super) token: u64,
    pub(super) old: u64,
}

pin_layout!(AtomicReply, size = 16, { token: 0, old: 8 });

/// The payload belongs at this address of the receiver.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Data {
    pub(super) destination: u64,
}

pin_layout!(Data, size = 8, { destination: 0 });

/// The receiver is to send some of its memory as [`Data`], and then [`ReadReply`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ReadRequest {
    pub(super) token: u64,
    pub(super) source: u64,
    pub(super) destination: u64,
    pub(super) len: u64,
}

pin_layout!(ReadRequest, size = 32, { token: 0, source: 8, destination: 16, len: 24 });

/// The end of the answer to [`ReadRequest`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ReadReply {
    pub(super) token: u64,
}

pin_layout!(ReadReply, size = 8, { token: 0 });

impl Control for RingOpened {
    const KIND: u8 = 0;
}

impl Control for HelpRequest {
    const KIND: u8 = 1;
}

impl Control for AtomicRequest {
    const KIND: u8 = 2;
}

impl Control for AtomicReply {
    const KIND: u8 = 3;
}

impl Control for Data {
    const KIND: u8 = 4;
}

impl Control for ReadRequest {
    const KIND: u8 = 5;
}

impl Control for ReadReply {
    const KIND: u8 = 6;
}

impl Control for CloseRing {
    const KIND: u8 = 7;
}

impl Control for RingClosed {
    const KIND: u8 = 8;
}

impl Control for CellReturned {
    const KIND: u8 = 9;
}
