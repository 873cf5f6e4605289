//! The sends and receives that are in flight, or have yet to be taken.

use std::ops::{Index, IndexMut};

use ironrail_handles::{Handle, Slots};
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use crate::{Buffer, Context, Envelope, Pattern, Stale, Tag};

/// A send or receive that has not been taken or released. A stale one is detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(Handle);

/// A module's name for a request that it has been given. It is valid until the module ends that request.
pub type RequestKey = u32;

impl RequestId {
    /// The id as a number of [`Handle::BITS`] bits, for handles in other languages.
    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0.to_bits()
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self(Handle::from_bits(bits))
    }

    #[inline(always)]
    pub(crate) fn key(self) -> RequestKey {
        self.0.index()
    }
}

/// How an operation ended, or what a probe found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The message's envelope. Only its context has meaning after a cancelled receive.
    pub envelope: Envelope,
    /// The operation was cancelled, and moved nothing.
    pub cancelled: bool,
    has_failed: bool,
    /// The bytes that were sent or stored.
    pub len: usize,
    /// The message's whole length: more than `len` if the receive's buffer was too short. After a
    /// [failure](Self::failed_peer) it is [`FAILED`](Self::FAILED) plus the peer, so one comparison finds both errors.
    pub message_len: usize,
}

impl Status {
    /// More than the length of any message.
    pub const FAILED: usize = 1 << 63;

    #[inline(always)]
    pub(crate) fn new(envelope: Envelope, message_len: usize, room: usize) -> Self {
        Self {
            envelope,
            cancelled: false,
            has_failed: false,
            len: message_len.min(room),
            message_len,
        }
    }

    /// Whether the end of the message was dropped.
    #[inline]
    pub fn is_truncated(&self) -> bool {
        self.len < self.message_len && !self.has_failed
    }

    /// The peer whose failure ended the operation. A receive's buffer may then hold part of a message.
    #[inline]
    pub fn failed_peer(&self) -> Option<Rank> {
        self.has_failed.then_some(Rank(self.message_len as u32))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Vacant,
    /// A receive that waits for its message.
    Posted,
    /// A receive whose message is on its way.
    Matched,
    /// A send that waits in its peer's queue, with its key among those.
    Queued(u32),
    /// A send that has left the queue, with its key in its component's table.
    Sending(u32),
    Complete,
}

/// Its owner will ask about it.
const KEPT: u32 = 0;
/// Nobody will take it, so it goes when it completes.
const RELEASED: u32 = 1;
/// Its completion leaves a notice.
const WATCHED: u32 = 2;

pub(crate) struct Request {
    pub(crate) phase: Phase,
    /// [`KEPT`], [`RELEASED`], or [`WATCHED`] plus a token: one word, so that completion has one test.
    on_completion: u32,
    pub(crate) buffer: Buffer,
    /// While a receive is posted, the envelope is its pattern.
    pub(crate) status: Status,
    /// While a receive is posted, its place among all receives. While a module has a send, its
    /// destination.
    pub(crate) order: u64,
}

impl Request {
    fn vacant() -> Self {
        let status = Status::new(Envelope::new(Context(0), 0, Tag(0)), 0, 0);
        Self { phase: Phase::Vacant, on_completion: KEPT, buffer: Buffer::EMPTY, status, order: 0 }
    }

    #[inline(always)]
    fn empty(&mut self) {
        self.phase = Phase::Vacant;
        if self.buffer.run().is_none() {
            self.buffer = Buffer::EMPTY;
        }
    }

    pub(crate) fn pattern(&self) -> Pattern {
        Pattern(self.status.envelope)
    }
}

#[derive(Default)]
pub(crate) struct Requests {
    table: Slots<Request>,
    incomplete: usize,
    /// Whether `incomplete` counts one more, for work that belongs to no request.
    has_background_work: bool,
    /// Memory that released requests still use.
    owners: FxHashMap<u32, Box<dyn Send>>,
    /// The tokens of the watched requests that have completed.
    pub(crate) notices: Vec<u32>,
    /// The contexts in which a cancelled operation counts as failed, each with the cause.
    pub(crate) interrupted: FxHashMap<Context, Rank>,
}

impl Requests {
    #[inline(always)]
    pub(crate) fn start(&mut self, phase: Phase, envelope: Envelope, buffer: Buffer) -> RequestId {
        let (handle, request) = self.table.occupy(Request::vacant);
        self.incomplete += 1;
        request.phase = phase;
        request.status.envelope = envelope;
        // A vacant request's buffer holds no type, so there is nothing to drop.
        std::mem::forget(std::mem::replace(&mut request.buffer, buffer));
        RequestId(handle)
    }

    /// Starts a request of the layer's own, which goes when it completes.
    pub(crate) fn start_released(
        &mut self,
        phase: Phase,
        envelope: Envelope,
        buffer: Buffer,
    ) -> u32 {
        let index = self.start(phase, envelope, buffer).key();
        self.disown(index);
        index
    }

    #[inline(always)]
    pub(crate) fn get(&self, id: RequestId) -> Result<&Request, Stale> {
        self.table.get(id.0).ok_or(Stale)
    }

    pub(crate) fn complete(&mut self, index: u32, status: Status) {
        self.complete_with(index, |_| status);
    }

    /// `last_use` has the buffer once more, and gives the status.
    #[inline(always)]
    pub(crate) fn complete_with(&mut self, index: u32, last_use: impl FnOnce(&Buffer) -> Status) {
        self.incomplete -= 1;
        let request = &mut self[index];
        request.status = last_use(&request.buffer);
        request.phase = Phase::Complete;
        if request.on_completion != KEPT {
            self.act_on_completion(index);
        }
    }

    pub(crate) fn complete_send(&mut self, index: u32) {
        let envelope = self[index].status.envelope;
        self.complete_with(index, |buffer| Status::new(envelope, buffer.len(), buffer.len()));
    }

    pub(crate) fn complete_cancelled(&mut self, index: u32) {
        if let Some(&cause) = self.interrupted.get(&self[index].status.envelope.context) {
            return self.complete_failed(index, cause);
        }
        let status = Status::new(self[index].status.envelope, 0, 0);
        self.complete(index, Status { cancelled: true, ..status });
    }

    pub(crate) fn complete_failed(&mut self, index: u32, peer: Rank) {
        let status = Status::new(self[index].status.envelope, Status::FAILED | peer.0 as usize, 0);
        self.complete(index, Status { has_failed: true, ..status });
    }

    /// Ends a send whose status says nothing, and returns whether it did.
    pub(crate) fn take_if_succeeded(&mut self, index: u32) -> bool {
        let is_complete = self[index].phase == Phase::Complete && !self[index].status.has_failed;
        if is_complete {
            self.vacate(index);
        }
        is_complete
    }

    #[inline(always)]
    pub(crate) fn vacate(&mut self, index: u32) {
        self.table.vacate(index).empty();
    }

    #[cold]
    #[inline(never)]
    fn act_on_completion(&mut self, index: u32) {
        let on_completion = std::mem::replace(&mut self[index].on_completion, KEPT);
        if on_completion == RELEASED {
            self.vacate_released(index)
        } else {
            self.notices.push(on_completion - WATCHED)
        }
    }

    #[inline(never)]
    fn vacate_released(&mut self, index: u32) {
        self.owners.remove(&index);
        self[index].empty();
        self.table.recycle(index);
    }

    #[inline(always)]
    pub(crate) fn watch(&mut self, index: u32, token: u32) {
        self[index].on_completion = WATCHED + token;
    }

    /// Makes an incomplete request's id stale. The request goes when it completes.
    fn disown(&mut self, index: u32) {
        self[index].on_completion = RELEASED;
        self.table.close(index);
    }

    /// Gives up the id. `owner` is dropped when the request completes.
    pub(crate) fn release(&mut self, id: RequestId, owner: Box<dyn Send>) -> Result<(), Stale> {
        if self.get(id)?.phase == Phase::Complete {
            self.vacate(id.key());
        } else {
            self.disown(id.key());
            self.owners.insert(id.key(), owner);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn incomplete(&self) -> usize {
        self.incomplete
    }

    /// Counts work that has no request as one that is incomplete.
    pub(crate) fn begin_work(&mut self) {
        self.incomplete += 1;
    }

    pub(crate) fn end_work(&mut self) {
        self.incomplete -= 1;
    }

    pub(crate) fn set_background_work(&mut self, has_background_work: bool) {
        self.incomplete -=
            usize::from(std::mem::replace(&mut self.has_background_work, has_background_work));
        self.incomplete += usize::from(has_background_work);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Request)> {
        (0..).zip(self.table.values())
    }

    /// The indices of the receives that wait for a message.
    pub(crate) fn posted(&self) -> Vec<u32> {
        let indices = 0..self.slots() as u32;
        indices.filter(|&index| self[index].phase == Phase::Posted).collect()
    }

    /// How many requests have ever been alive at once, which is what a walk over them costs.
    pub(crate) fn slots(&self) -> usize {
        self.table.values().len()
    }

    pub(crate) fn contexts(&self) -> impl Iterator<Item = Context> {
        let live = self.table.values().filter(|request| request.phase != Phase::Vacant);
        live.map(|request| request.status.envelope.context)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.owners.is_empty() && self.table.values().all(|request| request.phase == Phase::Vacant)
    }
}

impl Index<u32> for Requests {
    type Output = Request;

    #[inline(always)]
    fn index(&self, index: u32) -> &Request {
        &self.table[index]
    }
}

impl IndexMut<u32> for Requests {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut Request {
        &mut self.table[index]
    }
}
