//! The frames with which an origin has a target serve it.
//!
//! ```text
//! Request: runs of (address, length), then the origin's data  -->  checked against the window
//!                                                             <--  Reply: the old data, if wanted
//! WordRequest                                                 -->
//!                                                             <--  Reply: the old word
//! ```
//!
//! A [`ReadRequest`] is one that the target [may ignore](crate::polled_get).

use bytemuck::{Pod, Zeroable};
use ironrail_bml::UserId;
use ironrail_btl::{Atomic, Kind};
use ironrail_datatype::{FloatMode, Kernel};

use crate::Update;
use crate::control::Word;
use crate::transfer::Action;
use crate::words::Place;

pub(crate) const REQUEST: Kind = UserId::OSC.kind(0);
pub(crate) const WORD_REQUEST: Kind = UserId::OSC.kind(1);
pub(crate) const REPLY: Kind = UserId::OSC.kind(2);
pub(crate) const READ_REQUEST: Kind = UserId::OSC.kind(3);
/// Its header is the request's serial number.
pub(crate) const READ_REPLY: Kind = UserId::OSC.kind(4);

/// An address at the target, and a length.
pub(crate) type Run = [u64; 2];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Request {
    pub(crate) window: u64,
    pub(crate) token: u32,
    pub(crate) runs: u32,
    /// In its top byte, how the origin rounds.
    kernel: u32,
    action: u8,
    fetches: u8,
    /// Non-zero for a get from the control block, or from the table of attached regions.
    pub(crate) is_control: u16,
}

ironrail_datatype::pin_layout!(Request, size = 24, { window: 0, token: 8, runs: 12, kernel: 16, action: 20, fetches: 21, is_control: 22 });

impl Request {
    pub(crate) fn new(window: u64, action: Action) -> Self {
        let (action, kernel, fetches) = match action {
            Action::Put => (0, 0, false),
            Action::Get => (1, 0, true),
            Action::Update(Update::Combine(kernel), fetches) => {
                (2, u32::from(FloatMode::current().0) << 24 | kernel.to_bits(), fetches)
            }
            Action::Update(Update::CompareSwap, fetches) => (3, 0, fetches),
        };
        Self { window, action, kernel, fetches: fetches.into(), ..Self::zeroed() }
    }

    pub(crate) fn fetches(&self) -> bool {
        self.fetches != 0
    }

    pub(crate) fn is_update(&self) -> bool {
        self.action >= 2
    }

    pub(crate) fn float_mode(&self) -> FloatMode {
        FloatMode((self.kernel >> 24) as u8)
    }

    pub(crate) fn action(&self) -> Option<Action> {
        let update = match self.action {
            0 => return Some(Action::Put),
            1 => return Some(Action::Get),
            2 => Update::Combine(Kernel::from_bits(self.kernel)?),
            _ => Update::CompareSwap,
        };
        Some(Action::Update(update, self.fetches()))
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct WordRequest {
    pub(crate) window: u64,
    /// An offset in the control block, or an address.
    word: u64,
    expected: u64,
    operand: u64,
    pub(crate) token: u32,
    compares: u8,
    is_data: u8,
    /// Non-zero if the target must [use its adapter](crate::relay).
    pub(crate) needs_adapter: u16,
}

ironrail_datatype::pin_layout!(WordRequest, size = 40, { window: 0, word: 8, expected: 16, operand: 24, token: 32, compares: 36, is_data: 37, needs_adapter: 38 });

impl WordRequest {
    pub(crate) fn new(window: u64, place: Place, token: u32, operation: Atomic) -> Self {
        let (is_data, word) = match place {
            Place::Control(word) => (0, word.0),
            Place::Data(address) => (1, address),
        };
        let (compares, expected, operand) = match operation {
            Atomic::CompareSwap { expected, new } => (1, expected, new),
            Atomic::FetchAdd(operand) => (0, 0, operand),
            _ => unreachable!("no other update is used"),
        };
        Self { window, word, expected, operand, token, compares, is_data, needs_adapter: 0 }
    }

    /// `None` if it names no word.
    pub(crate) fn place(&self) -> Option<Place> {
        match self.is_data {
            0 => Word(self.word).is_valid().then_some(Place::Control(Word(self.word))),
            _ => self.word.is_multiple_of(8).then_some(Place::Data(self.word)),
        }
    }

    pub(crate) fn operation(&self) -> Atomic {
        match self.compares {
            0 => Atomic::FetchAdd(self.operand),
            _ => Atomic::CompareSwap { expected: self.expected, new: self.operand },
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Reply {
    /// What a word held.
    pub(crate) old: u64,
    pub(crate) token: u32,
    /// Non-zero if the request reached outside the window, and nothing was done.
    pub(crate) is_refused: u32,
}

ironrail_datatype::pin_layout!(Reply, size = 16, { old: 0, token: 8, is_refused: 12 });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ReadRequest {
    pub(crate) window: u64,
    pub(crate) address: u64,
    pub(crate) len: u64,
    pub(crate) serial: u64,
    /// What the target's [`ABANDONED`](crate::control::ABANDONED) held.
    pub(crate) abandoned: u64,
}

ironrail_datatype::pin_layout!(ReadRequest, size = 40, { window: 0, address: 8, len: 16, serial: 24, abandoned: 32 });
