//! The frames that two `sm` modules exchange for themselves.

use bytemuck::{Pod, Zeroable};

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
    pub(super) queue: u32,
}

/// The sender is copying between its memory and the receiver's, and has chunks to spare.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct HelpWanted {
    pub(super) owner_address: u64,
    pub(super) helper_address: u64,
    pub(super) len: u64,
    pub(super) chunk: u64,
    pub(super) generation: u32,
    pub(super) claims: u16,
    pub(super) to_owner: u16,
}

/// The receiver is to update one of its words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct AtomicWanted {
    pub(super) token: u64,
    pub(super) address: u64,
    compares: u64,
    expected: u64,
    operand: u64,
}

impl AtomicWanted {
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

/// The answer to [`AtomicWanted`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct AtomicDone {
    pub(super) token: u64,
    pub(super) old: u64,
}

/// The payload belongs at this address of the receiver.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Data {
    pub(super) destination: u64,
}

/// The receiver is to send some of its memory as [`Data`], and then [`RelayDone`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ReadWanted {
    pub(super) token: u64,
    pub(super) source: u64,
    pub(super) destination: u64,
    pub(super) len: u64,
}

/// The end of the answer to [`ReadWanted`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RelayDone {
    pub(super) token: u64,
}

impl Control for RingOpened {
    const KIND: u8 = 0;
}

impl Control for HelpWanted {
    const KIND: u8 = 1;
}

impl Control for AtomicWanted {
    const KIND: u8 = 2;
}

impl Control for AtomicDone {
    const KIND: u8 = 3;
}

impl Control for Data {
    const KIND: u8 = 4;
}

impl Control for ReadWanted {
    const KIND: u8 = 5;
}

impl Control for RelayDone {
    const KIND: u8 = 6;
}
