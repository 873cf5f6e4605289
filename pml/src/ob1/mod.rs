//! The `ob1` component: matching in software, over any transports.
//!
//! ```text
//! eager, one frame     Eager -->
//! eager, longer        Open, More... -->
//! synchronous eager    Open, More... -->   <-- Fin, at the match
//! get                  Open, More... -->   <== get, by the receiver alone   <-- Fin
//! put                  Open -->   <-- PutWanted   put ==>   PutDone -->   <-- Fin
//! copied fragments     Open, More... -->   <-- CopyWanted   Data... -->   <-- Fin
//! cancel               Open -->   Cancel -->   <-- Fin
//! ```
//!
//! The sink ([`arrival`]) changes only [`State`]; whatever needs a transport waits in the
//! [`outbox`] until the poll has returned.

mod arrival;
mod contest;
mod direct;
mod explain;
mod inspect;
mod mail;
mod matching;
mod outbox;
mod peer;
mod pipeline;
mod queues;
mod receive;
mod reorder;
mod route;
mod send;
mod spares;
mod unexpected;
mod wire;

use std::collections::VecDeque;

use std::time::{Duration, Instant};

use ironrail_btl::Transports;
use ironrail_rte::Rank;
use slab::Slab;

use self::direct::{Departure, Unpolled};
pub use self::explain::protocols;
pub use self::inspect::{Unmatched, Waiting};
use self::mail::Mailbox;
pub use self::mail::{FIRST_MAIL_KIND, Letter, MAIL_TOKEN, Parcel};
use self::matching::Posted;
pub(crate) use self::peer::PeerKey;
use self::peer::Peers;
use self::pipeline::Piece;
use self::receive::Receive;
use self::send::Outgoing;
pub(crate) use self::spares::Spares;
use self::unexpected::Unexpected;
pub(crate) use self::wire::Open;
use self::wire::{Fin, Ping, Pong, PutDone, PutWanted};
use crate::cm::{Cm, Selection};
use crate::flow::{Budgets, Fetches, Notice, QueuedSends, Throttles};
use crate::request::{Phase, Requests};
use crate::{Buffer, Config, Envelope, Error, Pattern, RequestId, Stale, Status};

/// When a send completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// When its buffer may be reused.
    Standard,
    /// When a receive has matched it as well.
    Synchronous,
}

/// A message that [`Pml::claim`] set aside for one receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageId(u64);

impl MessageId {
    /// The id as a number, for handles in other languages.
    #[doc(hidden)]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[doc(hidden)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// Something that the sink saw, and whose handling needs the transports.
pub(crate) enum Event {
    Tell(PeerKey, Notice),
    /// A fetch with this request has matched a withheld message.
    Fetch(PeerKey, u32, Open),
    /// The eager budget affords the copy of a send that has left its queue.
    RoomForCopy,
    /// A peer has to hear of a change in its [`Gaps`](reorder::Gaps).
    Gap(PeerKey),
    ChooseMethod(u32),
    PieceEnded(u32),
    PutWanted(PeerKey, PutWanted),
    PutDone(PeerKey, PutDone),
    Fin(PeerKey, Fin),
    Ping(PeerKey, Ping),
    Pong(PeerKey, Pong),
}

/// All but the transports, so that it can be their sink.
pub(crate) struct State {
    pub(crate) requests: Requests,
    pub(crate) posted: Posted,
    pub(crate) unexpected: Unexpected,
    pub(crate) peers: Peers,
    sends: Slab<Outgoing>,
    receives: Slab<Receive>,
    pieces: Slab<Piece>,
    pub(crate) events: VecDeque<Event>,
    mailbox: Mailbox,
    pub(crate) budgets: Budgets,
    pub(crate) queued: QueuedSends,
    pub(crate) throttles: Throttles,
    pub(crate) fetches: Fetches,
    unpolled: Unpolled,
    /// The rank is about to leave the job.
    pub(crate) is_finishing: bool,
    /// What the frames count that have overtaken others, from all peers.
    overtaking: usize,
    pub(crate) spares: Spares,
    /// The time since some fixed moment, for measuring rails and protocols.
    pub(crate) clock: Box<dyn Fn() -> Duration + Send>,
    times_protocols: bool,
    /// The last frame completed the last receive.
    sated: bool,
    failure: Option<Box<Error>>,
}

impl State {
    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(Box::new(error));
    }

    /// Fails unless a peer's frame was `handled`.
    fn require(&mut self, peer: PeerKey, handled: Option<()>) {
        if handled.is_none() {
            self.fail(Error::Garbled(self.peers[peer].rank));
        }
    }
}

pub(crate) type Lookup = Box<dyn FnMut(Rank) -> Result<Vec<u8>, String> + Send>;

/// The point-to-point state of one rank.
pub struct Pml {
    /// Declared first, so that devices stop before the memory of released requests is dropped.
    transports: Transports,
    /// If it is there, it carries the messages, and the transports only the mail.
    cm: Option<Box<Cm>>,
    state: State,
    lookup: Lookup,
}

impl Pml {
    /// A rank of a job of `size`. `lookup` gives a peer's [`Transports::address`], and is called
    /// when the first frame goes to a peer.
    pub fn new(
        config: &Config,
        transports: Transports,
        size: u32,
        lookup: impl FnMut(Rank) -> Result<Vec<u8>, String> + Send + 'static,
    ) -> Result<Self, Error> {
        Selection::ob1(config, None)?;
        Ok(Self::assemble(config, transports, size, Box::new(lookup), None))
    }

    /// Like [`new`](Self::new), for either component. `fabric_lookup` gives a peer's
    /// [`Selection::address`].
    #[doc(hidden)]
    pub fn selected(
        config: &Config,
        selection: Selection,
        transports: Transports,
        size: u32,
        lookup: impl FnMut(Rank) -> Result<Vec<u8>, String> + Send + 'static,
        fabric_lookup: impl FnMut(Rank) -> Result<Vec<u8>, String> + Send + 'static,
    ) -> Self {
        let cm = |fabric| Cm::new(config, fabric, transports.rank(), Box::new(fabric_lookup));
        let cm = selection.fabric.map(cm).map(Box::new);
        Self::assemble(config, transports, size, Box::new(lookup), cm)
    }

    fn assemble(
        config: &Config,
        transports: Transports,
        size: u32,
        lookup: Lookup,
        cm: Option<Box<Cm>>,
    ) -> Self {
        let start = Instant::now();
        let state = State {
            requests: Requests::default(),
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            peers: Peers::new(size, cm.is_none()),
            sends: Slab::new(),
            receives: Slab::new(),
            pieces: Slab::new(),
            events: VecDeque::new(),
            mailbox: Mailbox::default(),
            budgets: Budgets::new(config),
            queued: QueuedSends::default(),
            throttles: Throttles::default(),
            fetches: Fetches::default(),
            unpolled: Unpolled::default(),
            is_finishing: false,
            overtaking: 0,
            spares: Spares::default(),
            clock: Box::new(move || start.elapsed()),
            times_protocols: config.times_protocols,
            sated: false,
            failure: None,
        };
        Self { transports, cm, state, lookup }
    }

    /// Replaces the clock that rails are measured by, so that a simulation repeats exactly.
    #[doc(hidden)]
    pub fn set_clock(&mut self, clock: impl Fn() -> Duration + Send + 'static) {
        self.state.clock = Box::new(clock);
    }

    /// Starts a send. Returns `None` if it is complete already, as a standard send within the eager
    /// limit is for as long as `pml_ob1_eager_budget` lasts.
    ///
    /// # Safety
    /// The buffer's memory stays alive and unchanged until the send completes.
    #[inline]
    pub unsafe fn send(
        &mut self,
        to: Rank,
        envelope: Envelope,
        buffer: Buffer,
        mode: Mode,
    ) -> Result<Option<RequestId>, Error> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start_send(to, envelope, buffer, mode, mode == Mode::Standard) }
    }

    /// # Safety
    /// As for [`send`](Self::send).
    #[inline(always)]
    unsafe fn start_send(
        &mut self,
        to: Rank,
        envelope: Envelope,
        buffer: Buffer,
        mode: Mode,
        may_copy: bool,
    ) -> Result<Option<RequestId>, Error> {
        let len = buffer.len();
        // SAFETY: the caller vouches for the memory.
        let departure = match unsafe { buffer.as_slice() } {
            Some(bytes) if mode == Mode::Standard => self.send_direct(to, envelope, bytes),
            _ => Departure::None,
        };
        let request = match departure {
            Departure::Whole => None,
            // SAFETY: likewise.
            begun => unsafe { self.queue_send((to, envelope), buffer, mode, may_copy, begun) }?,
        };
        if request.is_none() && self.state.unpolled.is_poll_due(len) {
            self.poll_flow_control(to);
        }
        Ok(request)
    }

    /// Polls, so that a rank that only sends still sees flow-control messages, and measures the
    /// rails to `to` again.
    #[inline(never)]
    fn poll_flow_control(&mut self, to: Rank) {
        if let Some((key, peer)) = self.state.peers.known(to)
            && let Some(route) = peer.route.as_mut().filter(|route| route.lanes.len() > 1)
        {
            route.ping_again();
            self.state.peers.outbox(key);
        }
        self.progress();
    }

    /// Sends bytes that the layer keeps for as long as it needs them.
    pub fn send_owned(
        &mut self,
        to: Rank,
        envelope: Envelope,
        bytes: Vec<u8>,
    ) -> Result<(), Error> {
        let buffer = Buffer::bytes(bytes.as_ptr(), bytes.len());
        // SAFETY: the request keeps the vector, whose bytes do not move with it.
        match unsafe { self.start_send(to, envelope, buffer, Mode::Standard, false) }? {
            Some(id) => Ok(self.state.requests.release(id, Box::new(bytes))?),
            None => Ok(()),
        }
    }

    /// Starts a receive.
    ///
    /// # Safety
    /// The buffer's memory stays alive and writable, and nothing else uses it, until the receive
    /// completes.
    #[inline(always)]
    pub unsafe fn receive(&mut self, pattern: Pattern, buffer: Buffer) -> RequestId {
        let state = &mut self.state;
        let id = state.requests.start(Phase::Posted, pattern.0, buffer);
        if state.unexpected.is_empty() || !self.receive_unexpected(pattern, id) {
            self.state.posted.post(pattern, id.index, &mut self.state.requests);
            if let Some(cm) = &mut self.cm {
                std::hint::cold_path();
                cm.adopt(&mut self.state, id.index);
            }
        }
        id
    }

    #[inline(never)]
    fn receive_unexpected(&mut self, pattern: Pattern, id: RequestId) -> bool {
        let found = self.state.unexpected.find(pattern);
        match found {
            Some(key) => self.start_unexpected(id, key),
            None => self.state.want(pattern),
        }
        found.is_some()
    }

    fn start_unexpected(&mut self, id: RequestId, key: u32) {
        if let Some((peer, open, bytes)) = self.state.match_unexpected(id.index, key) {
            self.begin_receive(id.index, peer, open, &bytes);
            self.state.spares.give_back(bytes);
        }
        // A receive that is complete may see no more progress calls, and may owe a `Fin`.
        if self.state.requests[id.index].phase == Phase::Complete && self.has_chores() {
            self.do_chores();
        }
    }

    /// `unasked` is what has come of the message so far.
    fn begin_receive(&mut self, request: u32, peer: PeerKey, open: Open, unasked: &[u8]) {
        match &mut self.cm {
            Some(cm) => cm.begin_receive(&mut self.state, request, peer, open, unasked),
            None => self.state.begin_receive(request, peer, open, unasked),
        }
    }

    /// The first arrived message that a receive with `pattern` would get.
    pub fn probe(&mut self, pattern: Pattern) -> Option<Status> {
        if let Some(cm) = &mut self.cm {
            cm.want_net();
        }
        let unexpected = &mut self.state.unexpected;
        let Some(key) = unexpected.find(pattern) else {
            self.state.want(pattern);
            return None;
        };
        let envelope = unexpected.messages[key as usize].envelope;
        Some(Status::new(envelope, unexpected.len_of(key), usize::MAX))
    }

    /// Like [`probe`](Self::probe), and only [`receive_claimed`](Self::receive_claimed) can then
    /// get the message.
    pub fn claim(&mut self, pattern: Pattern) -> Option<(MessageId, Status)> {
        let status = self.probe(pattern)?;
        let key = self.state.unexpected.find(pattern)?;
        self.state.unexpected.claim(key);
        let order = self.state.unexpected.messages[key as usize].order;
        Some((MessageId(order << 32 | u64::from(key)), status))
    }

    /// Starts to receive a claimed message.
    ///
    /// # Safety
    /// As for [`receive`](Self::receive).
    pub unsafe fn receive_claimed(
        &mut self,
        message: MessageId,
        buffer: Buffer,
    ) -> Result<RequestId, Stale> {
        let (key, order) = (message.0 as u32, (message.0 >> 32) as u32);
        let found = self.state.unexpected.messages.get(key as usize);
        let is_claimed = self.state.unexpected.claimed.contains(&key);
        let found = found.filter(|found| is_claimed && found.order as u32 == order).ok_or(Stale)?;
        let id = self.state.requests.start(Phase::Matched, found.envelope, buffer);
        self.start_unexpected(id, key);
        Ok(id)
    }

    /// Polls the transports once, and sends what is waiting. Returns whether anything happened.
    #[inline(always)]
    pub fn progress(&mut self) -> bool {
        let happened = self.transports.poll(&mut self.state);
        if self.has_chores() || self.cm.is_some() { self.go_on() | happened } else { happened }
    }

    /// The rest of a progress call, which a small message on `ob1` does not need.
    #[inline(never)]
    fn go_on(&mut self) -> bool {
        let Some(cm) = &mut self.cm else {
            return self.do_chores();
        };
        let happened = cm.progress(&mut self.state);
        for peer in cm.due_knocks(&self.state) {
            self.knock(peer);
        }
        self.has_chores() && self.do_chores() || happened
    }

    /// Whether a request is complete.
    #[inline(always)]
    pub fn is_complete(&self, id: RequestId) -> Result<bool, Stale> {
        Ok(self.state.requests.get(id)?.phase == Phase::Complete)
    }

    /// A request's status if it is complete. The request stays.
    #[inline(always)]
    pub fn peek(&self, id: RequestId) -> Result<Option<Status>, Stale> {
        let request = self.state.requests.get(id)?;
        Ok((request.phase == Phase::Complete).then_some(request.status))
    }

    /// A request's status if it is complete, which ends the request.
    #[inline(always)]
    pub fn take(&mut self, id: RequestId) -> Result<Option<Status>, Stale> {
        let status = self.peek(id)?;
        if status.is_some() {
            self.state.requests.vacate(id.index);
        }
        Ok(status)
    }

    /// Like [`take`](Self::take). A request that is not complete yet will leave `token`, which is
    /// below 2^31, for [`next_notice`](Self::next_notice). Only the collectives use this.
    #[doc(hidden)]
    #[inline(always)]
    pub fn take_or_watch(&mut self, id: RequestId, token: u32) -> Result<Option<Status>, Stale> {
        let status = self.take(id)?;
        if status.is_none() {
            self.state.requests.watch(id.index, token);
        }
        Ok(status)
    }

    /// The token of a watched request that has completed.
    #[doc(hidden)]
    #[inline(always)]
    pub fn next_notice(&mut self) -> Option<u32> {
        self.state.requests.notices.pop()
    }

    /// Lets a request finish unwatched. `owner`, such as its buffer, is dropped when it has.
    pub fn release(&mut self, id: RequestId, owner: Box<dyn Send>) -> Result<(), Stale> {
        self.state.requests.release(id, owner)
    }

    /// Tries to cancel a request. It still completes, and its status says which way.
    pub fn cancel(&mut self, id: RequestId) -> Result<(), Stale> {
        match self.state.requests.get(id)?.phase {
            Phase::Posted => self.cancel_receive(id.index),
            Phase::Queued(key) => self.state.cancel_queued(key),
            Phase::Sending(key) => match &mut self.cm {
                Some(cm) => cm.cancel_send(&mut self.state, key),
                None => self.cancel_send(key),
            },
            Phase::Matched | Phase::Complete | Phase::Vacant => {}
        }
        Ok(())
    }

    /// Cancels every receive that has no message yet, released ones too.
    #[doc(hidden)]
    pub fn cancel_receives(&mut self) {
        for index in self.state.requests.posted() {
            self.cancel_receive(index);
        }
    }

    fn cancel_receive(&mut self, index: u32) {
        if !self.cm.as_mut().is_some_and(|cm| cm.cancel_receive(index)) {
            self.state.posted.remove(index, &self.state.requests);
            self.state.requests.complete_cancelled(index);
        }
    }

    /// The first failure of a transport. After one, requests may never complete, and their
    /// buffers stay lent until this value is dropped and the peers have stopped.
    #[inline]
    pub fn failure(&self) -> Option<&Error> {
        self.state.failure.as_deref()
    }

    /// Whether progress calls could advance a request, or are owed to a peer.
    #[inline(always)]
    pub fn has_work(&self) -> bool {
        self.state.requests.incomplete() > 0 || self.is_stalled()
    }

    /// Whether something waits that no wake descriptor will announce, such as room on a rail.
    /// Sleep only briefly while this holds.
    #[inline(always)]
    pub fn is_stalled(&self) -> bool {
        self.has_chores() || self.transports.has_work()
    }

    /// For a rank that is about to leave the job, and so will make no more room: it pauses no sender
    /// any more, and is [flushed](Self::is_flushed) only once its own paused messages have left.
    pub fn finish(&mut self) {
        self.state.is_finishing = true;
        self.state.lift_unexpected_budget();
    }

    /// Whether every frame that can leave unasked has left, and no matched message is under way.
    pub fn is_flushed(&self) -> bool {
        !self.is_stalled()
            && (!self.state.is_finishing || self.state.queued.is_empty())
            && self.state.receives.is_empty()
            && self.cm.as_ref().is_none_or(|cm| cm.is_flushed())
    }

    /// Whether messages come with no wake descriptor to announce them, so that sleeps must be brief.
    #[doc(hidden)]
    pub fn must_be_polled(&self) -> bool {
        self.cm.is_some()
    }

    /// For a rank that gives up before its first message. A provider's files would outlive it.
    #[doc(hidden)]
    pub fn close_fabric(&mut self) {
        self.cm = None;
    }

    /// The transports under this layer.
    pub fn transports(&self) -> &Transports {
        &self.transports
    }

    /// See [`Transports::arm`].
    pub fn arm(&mut self) {
        self.transports.arm();
    }

    /// See [`Transports::listen`].
    pub fn listen(&mut self) {
        self.transports.listen();
    }

    /// See [`Transports::sweep`].
    pub fn sweep(&mut self) {
        self.transports.sweep();
        if let Some(cm) = &mut self.cm {
            cm.sweep();
        }
    }
}
