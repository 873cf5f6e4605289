//! What all components share: the requests, the matching, and the flow control.
//!
//! A [`Module`](crate::Module) is lent the [`Base`] in each of its calls. The base never sends: what it
//! needs from the module waits for the next progress call.

mod announcement;
mod buffer_pool;
mod failure;
mod flow;
mod lone;
mod matching;
mod queues;
mod request;
mod unexpected;

use std::collections::VecDeque;
use std::time::Duration;

use ironrail_bml::{Clock, PeerTable};
use ironrail_rte::Rank;

pub use self::announcement::{Announcement, Answer};
use self::buffer_pool::BufferPool;
use self::failure::Failures;
pub(crate) use self::flow::{Budgets, SendQueue, Unpolled};
use self::flow::{Fetches, Notices, QueuedSends, Throttles};
pub use self::flow::{Leaving, Notice};
use self::lone::Lone;
use self::matching::Posted;
pub(crate) use self::request::Phase;
use self::request::Requests;
pub use self::request::{RequestId, RequestKey, Status};
use self::unexpected::Unexpected;
pub use self::unexpected::{Arrival, MessageId};
use crate::{Buffer, Envelope};

/// When a send completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// When its buffer may be reused.
    Standard,
    /// When a receive has matched it as well.
    Synchronous,
}

/// A send that the program has just started.
#[derive(Debug)]
#[non_exhaustive]
pub struct NewSend {
    /// Its destination.
    pub to: Rank,
    /// What it is matched by.
    pub envelope: Envelope,
    /// Its data.
    pub buffer: Buffer,
    /// When it completes.
    pub mode: Mode,
    /// Whether a copy may complete it early. The module clears this past its eager limit.
    pub may_copy: bool,
    /// Whether the caller will make progress calls until it completes.
    pub is_awaited: bool,
}

/// How a send ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its buffer is free, and it is matched if its mode asks for that.
    Sent,
    /// No receive will get it.
    Cancelled,
    /// This peer has failed.
    Failed(Rank),
}

/// What waits for the next progress call, since it needs the module or the endpoints.
pub(crate) enum Event {
    Notify(Rank, Notice),
    /// A fetch with this request has matched a withheld message.
    Fetch(Rank, RequestKey, Announcement),
    /// The eager budget affords the copy of a send that has left its queue.
    RoomForCopy,
    Failure(Rank, ironrail_bml::Error),
}

#[derive(Default)]
pub(crate) struct Peer {
    notices: Notices,
    pub(crate) queue: SendQueue,
    has_failed: bool,
    /// The sends that could have been copied, had the peer been connected.
    uncopied: Vec<RequestId>,
}

/// Something waits to be sent.
const STALLED: u8 = 1;
/// The module has a network of its own to poll.
const POLLED: u8 = 2;

/// The requests and messages of one rank.
pub struct Base {
    pub(crate) requests: Requests,
    pub(crate) posted: Posted,
    pub(crate) unexpected: Unexpected,
    pub(crate) lone: Lone,
    pub(crate) peers: PeerTable<Peer>,
    /// The number of ranks that exist.
    pub(crate) processes: u32,
    events: VecDeque<Event>,
    /// [`STALLED`] and [`POLLED`]: one test covers both.
    wants: u8,
    /// Whether the module or [`Failures`] must hear of each receive that is posted.
    pub(crate) watches_receives: bool,
    pub(crate) budgets: Budgets,
    queued: QueuedSends,
    throttles: Throttles,
    fetches: Fetches,
    failures: Failures,
    pub(crate) unpolled: Unpolled,
    /// The rank is about to leave the job.
    is_finishing: bool,
    pub(crate) pool: BufferPool,
    pub(crate) clock: Clock,
}

impl Base {
    pub(crate) fn new(budgets: Budgets, processes: u32, clock: Clock, is_polled: bool) -> Self {
        Self {
            requests: Requests::default(),
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            lone: Lone::default(),
            peers: PeerTable::default(),
            processes,
            events: VecDeque::new(),
            wants: if is_polled { POLLED } else { 0 },
            watches_receives: is_polled,
            budgets,
            queued: QueuedSends::default(),
            throttles: Throttles::default(),
            fetches: Fetches::default(),
            failures: Failures::default(),
            unpolled: Unpolled::default(),
            is_finishing: false,
            pool: BufferPool::default(),
            clock,
        }
    }

    /// The time since some fixed moment.
    pub fn now(&self) -> Duration {
        (self.clock)()
    }

    /// Makes a peer known, as any call that names it needs. That has been done for the destination of a
    /// send and the sender of an active message.
    #[inline]
    pub fn add_peer(&mut self, peer: Rank) -> Result<(), ironrail_bml::Error> {
        if peer.0 >= self.processes {
            return Err(ironrail_bml::Error::NoSuchRank(peer));
        }
        self.peers.get_or_insert_with(peer, Peer::default);
        Ok(())
    }

    /// A request's memory.
    pub fn buffer(&self, request: RequestKey) -> &Buffer {
        &self.requests[request].buffer
    }

    /// A send's envelope.
    pub fn envelope(&self, request: RequestKey) -> Envelope {
        self.requests[request].status.envelope
    }

    /// Starts a send that need not queue, since nothing [waits before it](Self::is_clear_for).
    ///
    /// # Safety
    /// The buffer's memory stays alive and unchanged until the send completes.
    pub unsafe fn start_send(&mut self, send: NewSend) -> (RequestId, Leaving) {
        let NewSend { envelope, buffer, mode, may_copy, .. } = send;
        let id = self.requests.start(Phase::Matched, envelope, buffer);
        (id, Leaving { request: id.key(), mode, is_withheld: false, may_copy, copy: None })
    }

    /// Whether a message with this envelope may leave for a peer without queuing.
    pub fn is_clear_for(&self, peer: Rank, envelope: Envelope) -> bool {
        self.peers[peer].queue.is_clear_for(envelope)
    }

    /// Whether [`next_send`](Self::next_send) may have something for a peer.
    pub fn can_send(&self, peer: Rank) -> bool {
        self.peers[peer].queue.can_move()
    }

    /// Notes the module's own key for a send that has left its queue, by which it can be cancelled.
    pub fn set_sending(&mut self, request: RequestKey, to: Rank, key: u32) {
        let request = &mut self.requests[request];
        (request.phase, request.order) = (Phase::Sending(key), to.0.into());
    }

    /// Completes a send. `copy` is that of its [`Leaving`].
    pub fn end_send(&mut self, request: RequestKey, copy: Option<Vec<u8>>, outcome: Outcome) {
        if let Phase::Sending(key) = self.requests[request].phase {
            self.stop_awaiting_room(self.requests[request].buffer.len(), key);
        }
        match outcome {
            Outcome::Sent => self.requests.complete_send(request),
            Outcome::Cancelled => self.requests.complete_cancelled(request),
            Outcome::Failed(peer) => self.requests.complete_failed(request, peer),
        }
        if let Some(copy) = copy {
            self.drop_copy(copy);
        }
    }

    /// Completes a receive with a message that has come whole.
    #[inline(always)]
    pub(crate) fn deliver_whole(
        &mut self,
        request: RequestKey,
        envelope: Envelope,
        payload: &[u8],
    ) {
        self.requests.complete_with(
            request,
            #[inline(always)]
            |buffer| {
                let status = Status::new(envelope, payload.len(), buffer.len());
                // SAFETY: the caller of `receive` lent the buffer until the request completes.
                unsafe { buffer.write(0, payload) };
                status
            },
        );
    }

    fn defer(&mut self, event: Event) {
        self.events.push_back(event);
        self.wants |= STALLED;
    }

    pub(crate) fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub(crate) fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Notes whether the module has something to send.
    #[inline(always)]
    pub(crate) fn set_stalled(&mut self, is_stalled: bool) {
        self.wants = self.wants & POLLED | u8::from(is_stalled || self.has_events());
    }

    #[inline(always)]
    pub(crate) fn wants_progress(&self) -> bool {
        self.wants != 0
    }

    #[inline(always)]
    pub(crate) fn is_stalled(&self) -> bool {
        self.wants & STALLED != 0
    }

    pub(crate) fn is_polled(&self) -> bool {
        self.wants & POLLED != 0
    }

    pub(crate) fn finish(&mut self) {
        self.is_finishing = true;
        self.lift_unexpected_budget();
    }

    pub(crate) fn is_flushed(&self) -> bool {
        !self.is_finishing || self.queued.is_empty()
    }

    /// Whether no request or message is left, and the budgets are whole.
    pub(crate) fn is_clean(&self) -> bool {
        self.requests.is_empty()
            && self.posted.is_empty()
            && self.unexpected.is_empty()
            && self.lone.message.is_none()
            && self.unexpected.held() == 0
            && self.budgets.are_whole()
            && self.queued.is_empty()
            && self.throttles.is_empty()
            && self.fetches.is_empty()
            && self.peers.iter().all(|(_, peer)| peer.queue.is_clear())
    }
}
