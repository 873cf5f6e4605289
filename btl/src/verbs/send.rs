//! Posts frames, and the small messages that keep a link going.

use ironrail_verbs::{Operation, RemoteKey, Segment, SendFlags};

use super::Verbs;
use super::peer::{Duty, Pending, RequestId, State};
use super::wire::{Content, Label};
use crate::{Busy, Endpoint, Kind, MAX_HEADER, copy_small};

/// How a request is posted and recorded.
#[derive(Clone, Copy)]
pub(super) enum Request {
    /// A frame that is copied during the call.
    Inline,
    /// A frame in this send buffer.
    Buffered(u32),
    /// Always signalled, because someone waits for it.
    Awaited(Option<Duty>),
    /// Credits or an alert.
    Control,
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
        let peer = &mut self.peers[to.0 as usize];
        assert!(header.len() <= MAX_HEADER && len <= peer.max_send_size);
        let total = header.len() + len;
        let buffered = total > peer.inline;
        if peer.credits == 0 {
            peer.starved = true;
            return Err(Busy);
        }
        if peer.state != State::Ready || !self.budget.allows(&peer.account, buffered) {
            return Err(Busy);
        }
        let (buffer, space) = match buffered {
            true => self
                .outbox
                .take(total)
                .map(|(index, space)| (Some(index), space))
                .ok_or(Busy)?,
            false => (None, &mut self.scratch[..total]),
        };
        let (head, payload) = space.split_at_mut(header.len());
        copy_small(head, header);
        fill(payload);
        self.post_frame(
            to,
            Content::Frame {
                kind,
                header: header.len(),
            },
            buffer,
            total,
        );
        Ok(())
    }

    /// Out of line, so that callers of `try_send` do not each carry a copy beside shared memory's.
    #[inline(never)]
    fn post_frame(&mut self, to: Endpoint, content: Content, buffer: Option<u32>, len: usize) {
        let peer = &mut self.peers[to.0 as usize];
        peer.credits -= 1;
        let label = Label::new(content, std::mem::take(&mut peer.owed));
        let (segment, request) = match buffer {
            Some(index) => (self.outbox.segment(index, len), Request::Buffered(index)),
            None => (Segment::inline(&self.scratch[..len]), Request::Inline),
        };
        // SAFETY: the budget allowed it, and a send buffer stays taken until its completion.
        unsafe { self.post(to, Operation::SendWithImmediate(label.0), segment, request) }
    }

    /// Whether a request can be posted now.
    pub(super) fn has_room(&self, to: Endpoint, buffered: bool) -> bool {
        let peer = &self.peers[to.0 as usize];
        peer.state == State::Ready && self.budget.allows(&peer.account, buffered)
    }

    /// Posts a request for which there is room. A refusal fails the link.
    ///
    /// # Safety
    /// As for [`RcQueuePair::post`](ironrail_verbs::RcQueuePair::post).
    #[inline(always)]
    pub(super) unsafe fn post(
        &mut self,
        to: Endpoint,
        operation: Operation,
        segment: Segment,
        request: Request,
    ) {
        let peer = &mut self.peers[to.0 as usize];
        let (duty, urgent) = match request {
            Request::Inline | Request::Control => (None, false),
            Request::Buffered(index) => (Some(Duty::Buffer(index)), false),
            Request::Awaited(duty) => (duty, true),
        };
        let buffered = matches!(duty, Some(Duty::Buffer(_) | Duty::Atomic(..)));
        let mut flags = SendFlags::empty();
        flags.set(SendFlags::INLINE, matches!(request, Request::Inline));
        flags.set(
            SendFlags::SIGNALED,
            self.budget.spend(&mut peer.account, buffered, urgent),
        );
        let number = peer.next;
        let id = RequestId {
            peer: to,
            number,
            dispensable: matches!(request, Request::Control),
        };
        // SAFETY: the caller vouches for the segment.
        let posted = unsafe { peer.pair.post(id.encode(), operation, segment, flags) };
        peer.next = number.wrapping_add(1);
        if let Some(duty) = duty {
            peer.pending.push_back(Pending { number, duty });
        }
        if let Err(error) = posted {
            self.fail(to, error.to_string());
        }
    }

    /// Posts a write of no bytes, which needs neither a credit nor the peer's attention. Its
    /// completion shows that the peer is there and has all that was sent before.
    pub(super) fn probe(&mut self, to: Endpoint) {
        if self.has_room(to, false) {
            let nowhere = ironrail_verbs::Remote {
                address: 0,
                key: RemoteKey(0),
            };
            // SAFETY: the request has no bytes.
            unsafe {
                self.post(
                    to,
                    Operation::Write(nowhere),
                    Segment::EMPTY,
                    Request::Awaited(None),
                )
            }
        }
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
        let window = self.queues.credit_window;
        let room = self.has_room(to, false);
        let peer = &mut self.peers[to.0 as usize];
        let alerting = peer.alert_due && peer.credits > 0;
        if room && (alerting || peer.owed >= window) {
            let mut content = Content::Credits;
            if alerting {
                (content, peer.alert_due) = (Content::Alert, false);
                peer.credits -= 1;
            }
            let label = Label::new(content, std::mem::take(&mut peer.owed));
            let operation = Operation::SendWithImmediate(label.0);
            // SAFETY: the request has no bytes.
            unsafe { self.post(to, operation, Segment::EMPTY, Request::Control) };
        }
        self.post_pieces(to);
        let peer = &mut self.peers[to.0 as usize];
        peer.alert_due &= !peer.has_left;
        peer.state == State::Failed || !peer.alert_due && peer.owed < window && peer.rest.is_none()
    }
}
