//! One connection, and the record of the requests outstanding on it.

use std::collections::VecDeque;
use std::iter::once;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Instant;

use ironrail_rte::Rank;
use ironrail_verbs::{LocalKey, Operation, RcQueuePair, RemoteKey, Status};

use super::budget::Usage;
use super::queues::MAX_SEND_DEPTH;
use super::request_log::RequestLog;
use super::ring::{Ring, TRAILER};
use super::routes::Resolved;
use super::wire::{Address, Offer};
use super::work_request::{PendingRequest, RequestIds};
use crate::recovery::{KeptFrames, Unfinished};
use crate::{Error, MAX_SHORT, Remains, Remote};

/// What the queue pairs can do. The [connections](super::connections) decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// There are none.
    Closed,
    Made,
    /// They receive.
    Connected,
    /// They take requests.
    Ready,
    /// They take only what ends the requests that they have.
    Draining,
    /// They are in the error state, and are kept until their flushed requests have returned their buffers.
    Stopped,
}

/// One step of [taking them apart](super::disconnect), and when it began.
pub(super) struct Dismantling {
    /// Their epoch, if they may have had something in flight.
    pub(super) aborted: Option<u64>,
    pub(super) is_destroyed: bool,
    pub(super) since: Instant,
    pub(super) polls: u32,
    pub(super) cq_drains: u32,
}

/// What is left to post of a put or get.
pub(super) struct Transfer {
    pub(super) operation: fn(ironrail_verbs::Remote) -> Operation,
    // An address, not a pointer: only the adapter follows it.
    pub(super) local: usize,
    pub(super) key: LocalKey,
    pub(super) remote: Remote,
    pub(super) len: usize,
}

/// The lane that also carries puts, gets, atomics and alerts.
pub(super) const MAIN_LANE: usize = 0;

pub(super) struct Peer {
    /// Only [`set_state`](Self::set_state) enters or leaves `Ready`.
    pub(super) state: State,
    pub(super) lanes: Lanes,
    /// Dropped after the queue pairs.
    pub(super) ring: Option<Ring>,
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
    /// Since it was last heard from or probed.
    pub(super) idle_ticks: u32,
    /// Whether it said that it is closing.
    pub(super) has_closed: bool,
    /// How its first failed request ended. Those after it are only flushed.
    pub(super) first_error: Option<Status>,
    /// The puts, gets and atomics that are not reported yet, oldest first.
    pub(super) operations: VecDeque<Unfinished>,
    /// Our [counter](super::recovery) of its atomics, its counter of ours, and how many we have sent.
    pub(super) counter: Option<u32>,
    pub(super) their_counter: ironrail_verbs::Remote,
    pub(super) atomics_sent: u32,
    pub(super) address: Address,
    /// The sequence number of our first packet.
    pub(super) first_packet: u32,
    /// Its queue pairs and the way to them, until ours are connected.
    pub(super) offer: Option<Box<(Offer, Arc<Resolved>)>>,
    /// The ticks of a handshake's silence when its kernel last [answered](super::reachability).
    pub(super) answered_at: u32,
    pub(super) dismantling: Option<Dismantling>,
    /// For each lane, the frames that stopped queue pairs may not have delivered.
    pub(super) kept: Vec<KeptFrames>,
    pub(super) remains: Vec<Remains>,
    /// Why the last connection or handshake failed, and whether for lack of any answer.
    pub(super) error: Option<Error>,
    pub(super) is_refused: bool,
    /// Whether a connection has opened, and none has failed since.
    pub(super) is_known_to_work: bool,
    /// Whether the link has failed for good, or is disconnected.
    pub(super) has_ended: bool,
}

impl Peer {
    pub(super) fn new(rank: Rank, address: Address, own: &Address) -> Self {
        Self {
            state: State::Closed,
            lanes: Lanes::default(),
            ring: None,
            small_frames: 0,
            rank,
            max_send_size: address.max_send_size.min(own.max_send_size) as usize,
            unposted: None,
            alert_due: false,
            is_deferred: false,
            lacked_credits: false,
            idle_ticks: 0,
            has_closed: false,
            first_error: None,
            operations: VecDeque::new(),
            counter: None,
            their_counter: ironrail_verbs::Remote { address: 0, key: RemoteKey(0) },
            atomics_sent: 0,
            address,
            first_packet: 0,
            offer: None,
            answered_at: 0,
            dismantling: None,
            kept: Vec::new(),
            remains: Vec::new(),
            error: None,
            is_refused: false,
            is_known_to_work: false,
            has_ended: false,
        }
    }

    pub(super) fn set_state(&mut self, state: State) {
        let lane = &mut self.lanes.main;
        // With room for a ring's trailer.
        let longest = lane.inline.min(lane.capacity).saturating_sub(TRAILER).min(MAX_SHORT);
        (self.state, lane.short) = (state, if state == State::Ready { longest } else { 0 });
    }

    pub(super) fn own_offer(&self, mtu: u32, counter: Option<ironrail_verbs::Remote>) -> Offer {
        let mut numbers = self.lanes.iter().flat_map(|lane| &lane.pair).map(RcQueuePair::number);
        Offer {
            pairs: std::array::from_fn(|_| numbers.next().unwrap_or(0)),
            first_packet: self.first_packet,
            mtu,
            counter: counter.map_or([0; 2], |counter| [counter.address, counter.key.0.into()]),
        }
    }
}

/// One for each receive queue. The main lane is stored inline, which saves the short send a load. The default suits
/// a peer that has no connection.
#[derive(Default)]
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
#[derive(Default)]
pub(super) struct Lane {
    /// `None` while it is closed.
    pub(super) pair: Option<RcQueuePair>,
    /// The index of its receive buffers in the module's list.
    pub(super) receive_index: usize,
    pub(super) ids: RequestIds,
    /// The longest frame, with its header.
    pub(super) capacity: usize,
    /// The longest frame that goes inline.
    pub(super) inline: usize,
    /// The longest that may take the [short send](super::short), which is none unless the peer is ready.
    pub(super) short: usize,
    /// Frames that we may still send.
    pub(super) credits: u32,
    /// Credits that we have yet to return.
    pub(super) credits_owed: u32,
    /// Once this many credits are owed, they are returned in a message of their own.
    pub(super) window: u32,
    /// The number of the next request. It wraps.
    pub(super) next: u32,
    /// Our requests that were no sends, and sends of the peer that we took. Both wrap.
    pub(super) others_posted: u32,
    pub(super) sends_taken: u32,
    /// Its frames that we took, from the receive queue or the ring. It wraps.
    pub(super) frames_taken: u32,
    pub(super) usage: Usage,
    pub(super) log: RequestLog,
    pub(super) oldest_at_last_tick: Option<u32>,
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
            pair: Some(pair),
            receive_index,
            ids,
            capacity,
            credits,
            window,
            log: RequestLog::new(inline),
            pending: VecDeque::with_capacity(MAX_SEND_DEPTH as usize),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(super) fn sends_posted(&self) -> u32 {
        self.next.wrapping_sub(self.others_posted)
    }

    /// The number of the oldest outstanding request.
    pub(super) fn oldest(&self) -> u32 {
        self.next.wrapping_sub(self.usage.outstanding())
    }
}
