//! Posts frames, and the small messages that keep a link going.

use ironrail_datatype::copy_small;
use ironrail_verbs::{Operation, RemoteKey, Segment, SendFlags};

use super::Verbs;
use super::budget::Budget;
use super::peer::{Lane, MAIN_LANE, State};
use super::ring;
use super::wire::{Immediate, SendKind};
use super::work_request::{OnCompletion, PendingRequest, PostKind};
use crate::{Busy, Endpoint, Kind, MAX_HEADER};

impl Lane {
    /// # Safety
    /// As for [`RcQueuePair::post`](ironrail_verbs::RcQueuePair::post), and the peer is ready.
    #[inline(always)]
    pub(super) unsafe fn post(
        &mut self,
        budget: &mut Budget,
        operation: Operation,
        segment: Segment,
        request: PostKind,
    ) -> ironrail_verbs::Result<()> {
        let (on_completion, urgent) = match request {
            PostKind::Inline | PostKind::Short | PostKind::Control | PostKind::Alert => {
                (None, false)
            }
            PostKind::Buffered(index) => (Some(OnCompletion::FreeBuffer(index)), false),
            PostKind::Housekeeping => (None, true),
            PostKind::Awaited(on_completion) => (on_completion, true),
        };
        let buffered = matches!(
            on_completion,
            Some(OnCompletion::FreeBuffer(_) | OnCompletion::ReportAtomic(..))
        );
        let mut flags = SendFlags::empty();
        let is_send = matches!(operation, Operation::SendWithImmediate(_));
        // Without credits no alert can follow, so the send that takes the last one is an alert too.
        let wakes = match request {
            PostKind::Alert => true,
            PostKind::Short => false,
            _ => is_send && self.credits == 0,
        };
        flags.set(SendFlags::SOLICITED, wakes);
        flags.set(SendFlags::INLINE, matches!(request, PostKind::Inline | PostKind::Short));
        flags.set(SendFlags::SIGNALED, budget.spend(&mut self.usage, buffered, urgent));
        let number = self.next;
        if !matches!(request, PostKind::Inline | PostKind::Short | PostKind::Buffered(_)) {
            self.log.note_other(number);
        }
        let is_optional =
            matches!(request, PostKind::Control | PostKind::Alert | PostKind::Housekeeping);
        let id = self.ids.with(number, is_optional);
        self.next = number.wrapping_add(1);
        self.others_posted = self.others_posted.wrapping_add((!is_send).into());
        if let Some(on_completion) = on_completion {
            self.pending.push_back(PendingRequest { number, on_completion });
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
        if peer.state != State::Ready {
            return Err(self.await_connection(to));
        }
        let total = header.len() + len;
        // The last lane takes any frame that passed the assertion.
        let mut index = 0;
        while total > peer.lanes[index].capacity {
            index += 1;
        }
        let (lane, resources) = (&mut peer.lanes[index], &mut self.send_resources[index]);
        let fits = index == MAIN_LANE && total <= ring::CAPACITY.min(lane.capacity - ring::TRAILER);
        // The last credit goes on a send, which can wake the peer.
        let ring = peer.ring.as_mut().filter(|ring| fits && lane.credits > 1 && ring.is_open());
        let sealed = total + ring.as_ref().map_or(0, |_| ring::TRAILER);
        let buffered = sealed > lane.inline;
        if lane.credits == 0 {
            peer.lacked_credits = true;
            return Err(Busy);
        }
        if !resources.budget.allows(&lane.usage, buffered) {
            if buffered && resources.budget.lacks_buffers(&lane.usage) {
                self.lack_send_buffer(index);
            }
            return Err(Busy);
        }
        let frame = Immediate::new(SendKind::Frame { kind, header: header.len() }, 0);
        let sends_before = lane.sends_posted();
        let (buffer, space) = if buffered {
            let (buffer, space) = resources.pool.take(sealed).ok_or(Busy)?;
            lane.log.note_buffered(lane.next, frame, total);
            resources.lacking_since = None;
            (Some(buffer), space)
        } else {
            (None, &mut lane.log.inline(lane.next, frame, total)[..sealed])
        };
        let (head, payload) = space.split_at_mut(header.len());
        copy_small(head, header);
        fill(&mut payload[..len]);
        lane.credits -= 1;
        let immediate = frame.with_credits(std::mem::take(&mut lane.credits_owed));
        let operation = match ring {
            Some(ring) => ring.seal(space, immediate, sends_before),
            None => Operation::SendWithImmediate(immediate.0),
        };
        let inline = Segment::inline(space);
        self.post_frame(to, index, operation, buffer.map(|buffer| (buffer, sealed)), inline);
        Ok(())
    }

    /// Out of line, so that callers of `try_send` do not each carry a copy beside shared memory's.
    #[inline(never)]
    fn post_frame(
        &mut self,
        to: Endpoint,
        index: usize,
        operation: Operation,
        buffer: Option<(u32, usize)>,
        inline: Segment,
    ) {
        let (segment, request) = match buffer {
            Some((buffer, len)) => (
                self.send_resources[index].pool.segment(buffer, 0, len),
                PostKind::Buffered(buffer),
            ),
            None => (inline, PostKind::Inline),
        };
        // SAFETY: the budget allowed it, and a send buffer stays taken until its completion.
        unsafe { self.post(to, index, operation, segment, request) }
    }

    /// For a caller that has found a peer not ready.
    #[cold]
    #[inline(never)]
    pub(super) fn await_connection(&mut self, to: Endpoint) -> Busy {
        match self.peers[to.0 as usize].has_closed {
            true => self.end_link(to, "the peer has shut down".into()),
            false => self.connections.want(to),
        }
        Busy
    }

    /// Whether a request can be posted now.
    pub(super) fn has_room(&self, to: Endpoint, lane: usize, buffered: bool) -> bool {
        let peer = &self.peers[to.0 as usize];
        peer.state == State::Ready
            && self.send_resources[lane].budget.allows(&peer.lanes[lane].usage, buffered)
    }

    /// The same for one that only helps to end earlier ones.
    pub(super) fn has_room_to_finish(&self, to: Endpoint, lane: usize) -> bool {
        let peer = &self.peers[to.0 as usize];
        matches!(peer.state, State::Ready | State::Draining)
            && self.send_resources[lane].budget.allows(&peer.lanes[lane].usage, false)
    }

    /// Asks for a completion on each of a peer's lanes that needs one. Returns whether no request is outstanding.
    pub(super) fn flush(&mut self, to: Endpoint, request: PostKind) -> bool {
        let mut is_quiet = true;
        for lane in 0..=self.peers[to.0 as usize].lanes.others.len() {
            let usage = &self.peers[to.0 as usize].lanes[lane].usage;
            is_quiet &= usage.outstanding() == 0;
            if usage.outstanding() > 0 && !usage.expects_completion() {
                self.post_probe(to, lane, request);
            }
        }
        is_quiet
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
        request: PostKind,
    ) {
        let (lane, budget) =
            (&mut self.peers[to.0 as usize].lanes[index], &mut self.send_resources[index].budget);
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
    pub(super) fn post_probe(&mut self, to: Endpoint, lane: usize, request: PostKind) {
        if self.has_room_to_finish(to, lane) {
            let nowhere = ironrail_verbs::Remote { address: 0, key: RemoteKey(0) };
            // SAFETY: the request has no bytes.
            unsafe { self.post(to, lane, Operation::Write(nowhere), Segment::EMPTY, request) }
        }
    }

    /// Posts a message of no bytes, for which there is room, with the credits that are owed.
    pub(super) fn post_control(
        &mut self,
        to: Endpoint,
        index: usize,
        content: SendKind,
        request: PostKind,
    ) {
        let lane = &mut self.peers[to.0 as usize].lanes[index];
        let immediate = Immediate::new(content, std::mem::take(&mut lane.credits_owed));
        // SAFETY: the request has no bytes.
        unsafe {
            self.post(to, index, Operation::SendWithImmediate(immediate.0), Segment::EMPTY, request)
        };
    }

    /// Posts what is due to a peer, and lists it for later polls if something must wait.
    #[inline(never)]
    pub(super) fn post_or_defer(&mut self, to: Endpoint) {
        if !self.post_due(to)
            && !std::mem::replace(&mut self.peers[to.0 as usize].is_deferred, true)
        {
            self.deferred_peers.push(to);
        }
    }

    #[cold]
    pub(super) fn post_deferred(&mut self) {
        let mut deferred_peers = std::mem::take(&mut self.deferred_peers);
        deferred_peers.retain(|&to| {
            let waiting = !self.post_due(to);
            self.peers[to.0 as usize].is_deferred = waiting;
            waiting
        });
        self.deferred_peers = deferred_peers;
    }

    /// Posts a due alert, ring state, credits and pieces of a transfer. Returns whether nothing is
    /// left.
    fn post_due(&mut self, to: Endpoint) -> bool {
        if self.peers[to.0 as usize].state != State::Ready {
            // The rest is seen to when a connection opens.
            self.post_pieces(to);
            return self.peers[to.0 as usize].unposted.is_none();
        }
        let room = self.has_room(to, MAIN_LANE, false);
        let peer = &mut self.peers[to.0 as usize];
        if room && peer.alert_due && peer.lanes[MAIN_LANE].credits > 0 {
            peer.alert_due = false;
            peer.lanes[MAIN_LANE].credits -= 1;
            self.post_control(to, MAIN_LANE, SendKind::Alert, PostKind::Alert);
        }
        let mut owing = !self.post_ring_state(to);
        for index in 0..self.send_resources.len() {
            let lane = &self.peers[to.0 as usize].lanes[index];
            match (lane.credits_owed >= lane.window, self.has_room(to, index, false)) {
                (true, true) => self.post_control(to, index, SendKind::Credits, PostKind::Control),
                (due, _) => owing |= due,
            }
        }
        self.post_pieces(to);
        let peer = &mut self.peers[to.0 as usize];
        peer.alert_due &= !peer.has_closed;
        peer.state == State::Stopped || !peer.alert_due && !owing && peer.unposted.is_none()
    }
}
