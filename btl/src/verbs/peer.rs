//! One connection, and the record of the requests outstanding on it.

use std::collections::VecDeque;
use std::iter::once;
use std::ops::{Index, IndexMut};
use std::time::Instant;

use ironrail_rte::Rank;
use ironrail_verbs::{AddressHandle, RcQueuePair, Status};

use super::budget::Account;
use super::handshake::Retry;
use super::queues::{MAX_QUEUES, MAX_SEND_DEPTH};
use super::remote::Transfer;
use super::ring::{Ring, TRAILER};
use super::short::ShortFrame;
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
    /// Nothing more is posted. The queue pair is kept until a disconnect, so that its flushed
    /// requests return their buffers.
    Failed,
}

/// One step of a [disconnect](super::disconnect), and when it began.
#[derive(Clone, Copy)]
pub(super) struct Closing {
    /// Whether the queue pairs are gone. Before that they are in the error state.
    pub(super) is_destroyed: bool,
    pub(super) since: Instant,
    pub(super) polls: u32,
    pub(super) lulls: u32,
}

/// The lane that also carries puts, gets, atomics and alerts.
pub(super) const MAIN: usize = 0;

pub(super) struct Peer {
    pub(super) state: State,
    pub(super) lanes: Lanes,
    /// Dropped after the queue pairs.
    pub(super) ring: Option<Ring>,
    /// Where a frame that takes a shortcut is put together.
    pub(super) short_frame: ShortFrame,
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
    /// The puts, gets and atomics among those requests, until a disconnect reports them.
    pub(super) failed_operations: Vec<Token>,
    pub(super) closing: Option<Closing>,
    /// Set while this side waits for the handshake.
    pub(super) retry: Option<Retry>,
    pub(super) address: Address,
    pub(super) datagram_route: Option<AddressHandle>,
    /// How the last call through rdma_cm ended.
    pub(super) setback: Option<String>,
}

impl Peer {
    pub(super) fn pair_numbers(&self) -> [u32; MAX_QUEUES] {
        let mut numbers = self.lanes.iter().flat_map(|lane| &lane.pair).map(RcQueuePair::number);
        std::array::from_fn(|_| numbers.next().unwrap_or(0))
    }
}

/// One for each receive queue. The main one lies in the peer itself, for a short frame's sake.
pub(super) struct Lanes {
    pub(super) main: Lane,
    pub(super) others: Vec<Lane>,
}

impl Lanes {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Lane> {
        once(&self.main).chain(&self.others)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Lane> {
        once(&mut self.main).chain(&mut self.others)
    }
}

impl Index<usize> for Lanes {
    type Output = Lane;

    #[inline(always)]
    fn index(&self, index: usize) -> &Lane {
        if index == MAIN { &self.main } else { &self.others[index - 1] }
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut Lane {
        if index == MAIN { &mut self.main } else { &mut self.others[index - 1] }
    }
}

/// The queue pair that leads to one of a peer's receive queues.
pub(super) struct Lane {
    /// `None` only late in a disconnect.
    pub(super) pair: Option<RcQueuePair>,
    /// The place of its receive queue among the module's inboxes.
    pub(super) inbox: usize,
    pub(super) ids: RequestIds,
    /// The longest frame, with its header.
    pub(super) capacity: usize,
    /// The longest frame that goes inline.
    pub(super) inline: usize,
    /// The longest that goes inline with room for a ring's trailer.
    pub(super) short: usize,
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
        inbox: usize,
        ids: RequestIds,
        capacity: usize,
        inline: u32,
        credits: u32,
        window: u32,
    ) -> Self {
        let inline = pair.max_inline().min(inline) as usize;
        Self {
            inline,
            short: inline.min(capacity).saturating_sub(TRAILER),
            pair: Some(pair),
            inbox,
            ids,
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
    pub(super) fn decode(id: u64) -> Option<Self> {
        (id >> 63 == 1).then_some(Self {
            peer: Endpoint((id << 8 >> 40) as u32),
            lane: (id >> 56 & 63) as usize,
            number: id as u32,
            dispensable: id >> 62 & 1 == 1,
        })
    }
}

/// What the [`RequestId`]s of one lane have in common, encoded.
#[derive(Clone, Copy)]
pub(super) struct RequestIds(u64);

impl RequestIds {
    pub(super) fn new(peer: Endpoint, lane: usize) -> Self {
        // Queue pairs have 24-bit numbers, so there are fewer peers than 2 to the 24th.
        Self(1 << 63 | (lane as u64) << 56 | u64::from(peer.0) << 32)
    }

    #[inline(always)]
    pub(super) fn with(self, number: u32, dispensable: bool) -> u64 {
        self.0 | u64::from(dispensable) << 62 | u64::from(number)
    }
}
