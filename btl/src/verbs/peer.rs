//! One connection, and the record of the requests outstanding on it.

use std::collections::VecDeque;

use ironrail_rte::Rank;
use ironrail_verbs::{AddressHandle, RcQueuePair, Status};
use smallvec::SmallVec;

use super::budget::Account;
use super::handshake::Retry;
use super::queues::{MAX_QUEUES, MAX_SEND_DEPTH};
use super::remote::Transfer;
use super::ring::Ring;
use super::wire::Address;
use crate::{Endpoint, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Our queue pair waits for the number of theirs.
    Offered,
    /// Ours receives; theirs may not yet.
    Connected,
    /// Both receive.
    Ready,
    /// Nothing more is posted. The queue pair is kept, for its flushed requests to return their
    /// buffers.
    Failed,
}

/// The lane that also carries puts, gets, atomics and alerts.
pub(super) const MAIN: usize = 0;

pub(super) struct Peer {
    pub(super) state: State,
    /// One for each receive queue.
    pub(super) lanes: SmallVec<[Lane; 1]>,
    /// Dropped after the queue pairs.
    pub(super) ring: Option<Ring>,
    /// Small frames that it sent, since its ring was last shut.
    pub(super) heat: u32,
    pub(super) rank: Rank,
    pub(super) max_send_size: usize,
    /// The pieces of a put or get that did not fit in the send queue.
    pub(super) rest: Option<Transfer>,
    pub(super) alert_due: bool,
    /// Whether it is in the module's list of peers with something left to post.
    pub(super) listed: bool,
    /// Whether a frame was refused for lack of credits since the last probe.
    pub(super) starved: bool,
    /// Seconds of polling since it was last heard from or probed.
    pub(super) silence: u32,
    /// Whether it said that it is closing.
    pub(super) has_left: bool,
    /// How its first failed request ended. Those after it are only flushed.
    pub(super) first_error: Option<Status>,
    /// Set while this side waits for the handshake.
    pub(super) retry: Option<Retry>,
    pub(super) address: Address,
    pub(super) datagram_route: Option<AddressHandle>,
    /// How the last call through rdma_cm ended.
    pub(super) setback: Option<String>,
}

impl Peer {
    pub(super) fn pair_numbers(&self) -> [u32; MAX_QUEUES] {
        std::array::from_fn(|index| self.lanes.get(index).map_or(0, |lane| lane.pair.number()))
    }
}

/// The queue pair that leads to one of a peer's receive queues.
pub(super) struct Lane {
    pub(super) pair: RcQueuePair,
    /// The longest frame, with its header.
    pub(super) capacity: usize,
    /// The longest frame that goes inline.
    pub(super) inline: usize,
    /// Frames that we may still send.
    pub(super) credits: u32,
    /// Credits that we have yet to return.
    pub(super) owed: u32,
    /// So many are returned without waiting for a frame to carry them.
    pub(super) window: u32,
    /// The number of the next request. It wraps.
    pub(super) next: u32,
    /// Sends that we posted, and sends of the peer that we took. Both wrap.
    pub(super) sends_posted: u32,
    pub(super) sends_taken: u32,
    pub(super) account: Account,
    /// The outstanding requests that need more than counting, oldest first.
    pub(super) pending: VecDeque<Pending>,
}

impl Lane {
    pub(super) fn new(
        pair: RcQueuePair,
        capacity: usize,
        inline: u32,
        credits: u32,
        window: u32,
    ) -> Self {
        Self {
            inline: pair.max_inline().min(inline) as usize,
            pair,
            capacity,
            credits,
            owed: 0,
            window,
            next: 0,
            sends_posted: 0,
            sends_taken: 0,
            account: Account::default(),
            pending: VecDeque::with_capacity(MAX_SEND_DEPTH as usize),
        }
    }
}

/// What to do when a request completes.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) number: u32,
    pub(super) duty: Duty,
}

#[derive(Clone, Copy)]
pub(super) enum Duty {
    /// Free this send buffer.
    Buffer(u32),
    /// Report a put or get.
    Transfer(Token),
    /// Report an atomic, whose result is in this send buffer.
    Atomic(Token, u32),
}

/// The identifier of a request on a send queue. That of a receive names its buffer, and
/// leaves the top bit clear; a failed completion has nothing else to tell the two apart.
#[derive(Clone, Copy)]
pub(super) struct RequestId {
    pub(super) peer: Endpoint,
    pub(super) lane: usize,
    pub(super) number: u32,
    /// Whether its failure is no loss if the peer has left.
    pub(super) dispensable: bool,
}

impl RequestId {
    #[inline(always)]
    pub(super) fn encode(self) -> u64 {
        // Queue pairs have 24-bit numbers, so there are fewer peers than 2 to the 24th.
        1 << 63
            | u64::from(self.dispensable) << 62
            | (self.lane as u64) << 56
            | u64::from(self.peer.0) << 32
            | u64::from(self.number)
    }

    #[inline(always)]
    pub(super) fn decode(id: u64) -> Option<Self> {
        (id >> 63 == 1).then_some(Self {
            peer: Endpoint((id << 8 >> 40) as u32),
            lane: (id >> 56 & 63) as usize,
            number: id as u32,
            dispensable: id >> 62 & 1 == 1,
        })
    }
}
