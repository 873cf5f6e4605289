//! One connection, and the record of the requests outstanding on it.

use std::collections::VecDeque;
use std::iter::once;
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use ironrail_verbs::{AddressHandle, LocalKey, Operation, RcQueuePair, Status};

use super::budget::Usage;
use super::queues::MAX_SEND_DEPTH;
use super::reachability::ReachabilityProbe;
use super::ring::{Ring, TRAILER};
use super::wire::{Address, MAX_QUEUES};
use super::work_request::{PendingRequest, RequestIds};
use crate::{MAX_SHORT, Remote, Token};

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
pub(super) struct DisconnectStep {
    /// Whether the queue pairs are gone. Before that they are in the error state.
    pub(super) is_destroyed: bool,
    pub(super) since: Instant,
    pub(super) polls: u32,
    pub(super) cq_drains: u32,
}

/// When to send the handshake message again.
pub(super) struct HandshakeRetry {
    pub(super) due: Instant,
    /// The sum of the pauses. Time that this rank spent computing is not held against the peer.
    pub(super) waited: Duration,
    /// How much of that had passed when the peer's kernel last answered.
    pub(super) waited_at_last_answer: Duration,
    pub(super) reachability: Option<Box<ReachabilityProbe>>,
}

/// What is left to post of a put or get.
pub(super) struct Transfer {
    pub(super) operation: fn(ironrail_verbs::Remote) -> Operation,
    // An address, not a pointer: only the adapter follows it.
    pub(super) local: usize,
    pub(super) key: LocalKey,
    pub(super) remote: Remote,
    pub(super) len: usize,
    pub(super) token: Token,
}

/// Room for the longest short frame, and a ring's trailer.
pub(super) type ShortFrame = [u8; MAX_SHORT + TRAILER];
/// The lane that also carries puts, gets, atomics and alerts.
pub(super) const MAIN_LANE: usize = 0;

pub(super) struct Peer {
    pub(super) state: State,
    pub(super) lanes: Lanes,
    /// Dropped after the queue pairs.
    pub(super) ring: Option<Ring>,
    /// Where a frame that takes a shortcut is put together.
    pub(super) short_frame: ShortFrame,
    /// Small frames that it sent, since its ring was last closed.
    pub(super) small_frames: u32,
    pub(super) rank: Rank,
    pub(super) max_send_size: usize,
    /// The pieces of a put or get that did not fit in the send queue.
    pub(super) unposted: Option<Transfer>,
    pub(super) alert_due: bool,
    /// Whether it is in the module's list of peers with something left to post.
    pub(super) is_deferred: bool,
    /// Whether a frame was refused for lack of credits since the last probe.
    pub(super) lacked_credits: bool,
    /// Seconds of polling since it was last heard from or probed.
    pub(super) silence: u32,
    /// Whether it said that it is closing.
    pub(super) has_closed: bool,
    /// How its first failed request ended. Those after it are only flushed.
    pub(super) first_error: Option<Status>,
    /// The puts, gets and atomics among those requests, until a disconnect reports them.
    pub(super) failed_operations: Vec<Token>,
    pub(super) closing: Option<DisconnectStep>,
    /// Set while this side waits for the handshake.
    pub(super) retry: Option<HandshakeRetry>,
    pub(super) address: Address,
    pub(super) datagram_route: Option<AddressHandle>,
    /// Why the last rdma_cm request failed.
    pub(super) last_cm_error: Option<String>,
}

impl Peer {
    pub(super) fn pair_numbers(&self) -> [u32; MAX_QUEUES] {
        let mut numbers = self.lanes.iter().flat_map(|lane| &lane.pair).map(RcQueuePair::number);
        std::array::from_fn(|_| numbers.next().unwrap_or(0))
    }
}

/// One for each receive queue. The main lane is stored inline, which saves the short send a load.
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
        if index == MAIN_LANE { &self.main } else { &self.others[index - 1] }
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut Lane {
        if index == MAIN_LANE { &mut self.main } else { &mut self.others[index - 1] }
    }
}

/// The queue pair that leads to one of a peer's receive queues.
pub(super) struct Lane {
    /// `None` only late in a disconnect.
    pub(super) pair: Option<RcQueuePair>,
    /// The index of its receive buffers in the module's list.
    pub(super) receive_index: usize,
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
    pub(super) credits_owed: u32,
    /// Once this many credits are owed, they are returned in a message of their own.
    pub(super) window: u32,
    /// The number of the next request. It wraps.
    pub(super) next: u32,
    /// Sends that we posted, and sends of the peer that we took. Both wrap.
    pub(super) sends_posted: u32,
    pub(super) sends_taken: u32,
    pub(super) usage: Usage,
    /// The outstanding requests that need more than counting, oldest first.
    pub(super) pending: VecDeque<PendingRequest>,
}

impl Lane {
    pub(super) fn new(
        pair: RcQueuePair,
        receive_index: usize,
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
            receive_index,
            ids,
            capacity,
            credits,
            credits_owed: 0,
            window,
            next: 0,
            sends_posted: 0,
            sends_taken: 0,
            usage: Usage::default(),
            pending: VecDeque::with_capacity(MAX_SEND_DEPTH as usize),
        }
    }
}
