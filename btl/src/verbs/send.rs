//! Posts frames, and the small messages that keep a link going.

use ironrail_datatype::copy_small;
use ironrail_verbs::{Operation, RemoteKey, Segment, SendFlags};

use super::Verbs;
use super::budget::Budget;
use super::peer::{Duty, Lane, MAIN, Pending, State};
use super::ring;
use super::wire::{Content, Label};
use crate::{Busy, Endpoint, Kind, MAX_HEADER};

/// How a request is posted and recorded.
#[derive(Clone, Copy)]
pub(super) enum Request {
    /// A frame that is copied during the call.
    Inline,
    /// The same from a [shortcut](super::short), which never takes the last credit and so is no alert.
    Short,
    /// A frame in this send buffer.
    Buffered(u32),
    /// Always signalled, because someone waits for it.
    Awaited(Option<Duty>),
    /// Returned credits.
    Control,
    /// Solicited, so that it wakes a peer that listens for nothing else.
    Alert,
    /// A keep-alive, a farewell or a ring's upkeep: signalled, but no loss to a peer that has left.
    Courtesy,
}

impl Lane {
    /// # Safety
    /// As for [`RcQueuePair::post`](ironrail_verbs::RcQueuePair::post), and the peer is ready.
    #[inline(always)]
    pub(super) unsafe fn post(
        &mut self,
        budget: &mut Budget,
        operation: Operation,
        segment: Segment,
        request: Request,
    ) -> ironrail_verbs::Result<()> {
        let (duty, urgent) = match request {
            Request::Inline | Request::Short | Request::Control | Request::Alert => (None, false),
            Request::Buffered(index) => (Some(Duty::Buffer(index)), false),
            Request::Courtesy => (None, true),
            Request::Awaited(duty) => (duty, true),
        };
        let buffered = matches!(duty, Some(Duty::Buffer(_) | Duty::Atomic(..)));
        let mut flags = SendFlags::empty();
        let is_send = matches!(operation, Operation::SendWithImmediate(_));
        // Without credits no alert can follow, so the send that takes the last one is an alert too.
        let wakes = match request {
            Request::Alert => true,
            Request::Short => false,
            _ => is_send && self.credits == 0,
        };
        flags.set(SendFlags::SOLICITED, wakes);
        flags.set(SendFlags::INLINE, matches!(request, Request::Inline | Request::Short));
        flags.set(SendFlags::SIGNALED, budget.spend(&mut self.account, buffered, urgent));
        let number = self.next;
        let dispensable = matches!(request, Request::Control | Request::Alert | Request::Courtesy);
        let id = self.ids.with(number, dispensable);
        self.next = number.wrapping_add(1);
        self.sends_posted = self.sends_posted.wrapping_add(is_send.into());
        if let Some(duty) = duty {
            self.pending.push_back(Pending { number, duty });
        }
        // SAFETY: the caller vouches for the segment, and a ready peer has its queue pairs.
        unsafe { self.pair.as_ref().unwrap_unchecked().post(id, operation, segment, flags) }
    }
}

impl Verbs {
    #[inline(always)]
    pub(super) fn send_frame(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let peer = &mut *self.peers[to.0 as usize];
        assert!(header.len() <= MAX_HEADER && len <= peer.max_send_size);
        let total = header.len() + len;
        // The last lane takes any frame that passed the assertion.
        let mut index = 0;
        while total > peer.lanes[index].capacity {
            index += 1;
        }
        let (lane, outbox) = (&mut peer.lanes[index], &mut self.outboxes[index]);
        let fits = index == MAIN && total <= ring::CAPACITY.min(lane.capacity - ring::TRAILER);
        // The last credit goes on a send, which can wake the peer.
        let ring = peer.ring.as_mut().filter(|ring| fits && lane.credits > 1 && ring.is_open());
        let total = total + ring.as_ref().map_or(0, |_| ring::TRAILER);
        let buffered = total > lane.inline;
        if lane.credits == 0 {
            peer.starved = true;
            return Err(Busy);
        }
        if peer.state != State::Ready || !outbox.budget.allows(&lane.account, buffered) {
            return Err(Busy);
        }
        let (buffer, space) = match buffered {
            true => {
                (outbox.pool.take(total)).map(|(index, space)| (Some(index), space)).ok_or(Busy)?
            }
            false => (None, &mut self.scratch[..total]),
        };
        let (head, payload) = space.split_at_mut(header.len());
        copy_small(head, header);
        fill(&mut payload[..len]);
        lane.credits -= 1;
        let content = Content::Frame { kind, header: header.len() };
        let label = Label::new(content, std::mem::take(&mut lane.owed));
        let operation = match ring {
            Some(ring) => ring.seal(space, label, lane.sends_posted),
            None => Operation::SendWithImmediate(label.0),
        };
        self.post_frame(to, index, operation, buffer, total);
        Ok(())
    }

    /// Out of line, so that callers of `try_send` do not each carry a copy beside shared memory's.
    #[inline(never)]
    fn post_frame(
        &mut self,
        to: Endpoint,
        index: usize,
        operation: Operation,
        buffer: Option<u32>,
        len: usize,
    ) {
        let (segment, request) = match buffer {
            Some(buffer) => {
                (self.outboxes[index].pool.segment(buffer, len), Request::Buffered(buffer))
            }
            None => (Segment::inline(&self.scratch[..len]), Request::Inline),
        };
        // SAFETY: the budget allowed it, and a send buffer stays taken until its completion.
        unsafe { self.post(to, index, operation, segment, request) }
    }

    /// Whether a request can be posted now.
    pub(super) fn has_room(&self, to: Endpoint, lane: usize, buffered: bool) -> bool {
        let peer = &self.peers[to.0 as usize];
        peer.state == State::Ready
            && self.outboxes[lane].budget.allows(&peer.lanes[lane].account, buffered)
    }

    /// Posts a request for which there is room. A refusal fails the link.
    ///
    /// # Safety
    /// As for [`RcQueuePair::post`](ironrail_verbs::RcQueuePair::post).
    #[inline(always)]
    pub(super) unsafe fn post(
        &mut self,
        to: Endpoint,
        index: usize,
        operation: Operation,
        segment: Segment,
        request: Request,
    ) {
        let (lane, budget) =
            (&mut self.peers[to.0 as usize].lanes[index], &mut self.outboxes[index].budget);
        // SAFETY: the caller's promise is passed on.
        if let Err(error) = unsafe { lane.post(budget, operation, segment, request) } {
            self.refused(to, error);
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn refused(&mut self, to: Endpoint, error: ironrail_verbs::Error) {
        self.fail(to, error.to_string());
    }

    /// Posts a write of no bytes, which needs neither a credit nor the peer's attention. Its
    /// completion shows that the peer is there and has all that was sent before.
    pub(super) fn probe(&mut self, to: Endpoint, lane: usize, request: Request) {
        if self.has_room(to, lane, false) {
            let nowhere = ironrail_verbs::Remote { address: 0, key: RemoteKey(0) };
            // SAFETY: the request has no bytes.
            unsafe { self.post(to, lane, Operation::Write(nowhere), Segment::EMPTY, request) }
        }
    }

    /// Posts a message of no bytes, for which there is room, with the credits that are owed.
    pub(super) fn post_label(
        &mut self,
        to: Endpoint,
        index: usize,
        content: Content,
        request: Request,
    ) {
        let lane = &mut self.peers[to.0 as usize].lanes[index];
        let label = Label::new(content, std::mem::take(&mut lane.owed));
        // SAFETY: the request has no bytes.
        unsafe {
            self.post(to, index, Operation::SendWithImmediate(label.0), Segment::EMPTY, request)
        };
    }

    /// Posts what is due to a peer, and lists it for later polls if something must wait.
    #[inline(never)]
    pub(super) fn settle(&mut self, to: Endpoint) {
        if !self.post_due(to) && !std::mem::replace(&mut self.peers[to.0 as usize].listed, true) {
            self.unsettled.push(to);
        }
    }

    #[cold]
    pub(super) fn settle_listed(&mut self) {
        let mut unsettled = std::mem::take(&mut self.unsettled);
        unsettled.retain(|&to| {
            let waiting = !self.post_due(to);
            self.peers[to.0 as usize].listed = waiting;
            waiting
        });
        self.unsettled = unsettled;
    }

    /// Returns whether nothing is left.
    fn post_due(&mut self, to: Endpoint) -> bool {
        let room = self.has_room(to, MAIN, false);
        let peer = &mut self.peers[to.0 as usize];
        if room && peer.alert_due && peer.lanes[MAIN].credits > 0 {
            peer.alert_due = false;
            peer.lanes[MAIN].credits -= 1;
            self.post_label(to, MAIN, Content::Alert, Request::Alert);
        }
        let mut owing = !self.post_ring_state(to);
        for index in 0..self.outboxes.len() {
            let lane = &self.peers[to.0 as usize].lanes[index];
            match (lane.owed >= lane.window, self.has_room(to, index, false)) {
                (true, true) => self.post_label(to, index, Content::Credits, Request::Control),
                (due, _) => owing |= due,
            }
        }
        self.post_pieces(to);
        let peer = &mut self.peers[to.0 as usize];
        peer.alert_due &= !peer.has_left;
        peer.state == State::Failed || !peer.alert_due && !owing && peer.rest.is_none()
    }
}
