//! Takes completions: arrived frames, and finished requests.

use std::mem::MaybeUninit;

use ironrail_verbs::{Completion, Status};

use super::Verbs;
use super::inbox::Inbox;
use super::peer::{Duty, MAIN, RequestId, State};
use super::ring;
use super::wire::{Content, Label};
use crate::{Frame, Sink, Stage, valgrind};

/// Completions that one poll takes.
const BATCH: usize = 16;
/// A flood of frames delays a handshake by at most this many polls.
const DATAGRAM_PERIOD: u32 = 16;
/// The clock is read once in this many polls.
const WATCH_PERIOD: u32 = 1024;

impl Verbs {
    #[inline(never)]
    pub(super) fn progress(&mut self, sink: &mut impl Sink) -> bool {
        let mut space = [const { MaybeUninit::uninit() }; BATCH];
        let completions = self.completions.poll(&mut space).unwrap_or_else(|error| {
            self.fail_module(error.to_string());
            &[]
        });
        for completion in completions {
            match RequestId::decode(completion.id()) {
                Some(id) => self.finished(id, completion.status(), sink),
                None => self.arrived(completion, sink),
            }
        }

        let mut happened = !completions.is_empty();
        if !self.ringed.is_empty() {
            happened |= self.poll_rings(BATCH, sink);
        }
        self.lulls = self.lulls.wrapping_add(u32::from(completions.len() < BATCH));
        self.polls = self.polls.wrapping_add(1);
        if !happened || self.polls.is_multiple_of(DATAGRAM_PERIOD) {
            let greeted = self.poll_connector();
            // Answers that are already here are read before any is found overdue.
            if !greeted && !self.connecting.is_empty() {
                self.repeat_greetings();
            }
            happened |= greeted;
        }
        if !self.unsettled.is_empty() {
            self.settle_listed();
        }
        if self.polls.is_multiple_of(WATCH_PERIOD) {
            self.watch();
        }
        self.reports.deliver(sink) || happened
    }

    #[inline(always)]
    fn arrived(&mut self, completion: &Completion, sink: &mut impl Sink) {
        self.deliver(completion, sink);
        let inbox = &mut self.inboxes[Inbox::owner(completion.id())];
        if let Err(error) = inbox.replenish(&self.domain, self.lulls) {
            self.fail_module(error.to_string());
        }
    }

    #[inline(always)]
    fn deliver(&mut self, completion: &Completion, sink: &mut impl Sink) {
        let Some(&(from, index)) = self.by_pair.get(&completion.queue_pair()) else {
            return self.discard(completion);
        };
        if index == MAIN && !self.ringed.is_empty() {
            // What was written before this send is in the ring by now, and comes first.
            self.poll_ring(from, usize::MAX, sink);
        }
        let (len, immediate) = completion.received().unwrap_or_default();
        // SAFETY: this is the completion of the buffer's receive.
        let bytes =
            unsafe { self.inboxes[Inbox::owner(completion.id())].release(completion.id(), len) };
        let Some(label) = immediate.map(Label) else {
            return self.fail_request(from, completion.status());
        };
        let peer = &mut *self.peers[from.0 as usize];
        if peer.state == State::Connected {
            peer.state = State::Ready;
        }
        peer.silence = 0;
        let lane = &mut peer.lanes[index];
        lane.credits += label.credits();
        lane.sends_taken = lane.sends_taken.wrapping_add(1);
        let mut ring_due = false;
        match label.content() {
            Content::Frame { kind, header } => {
                let Some((header, payload)) = bytes.split_at_checked(header) else {
                    return self.fail_request(from, completion.status());
                };
                sink.frame(Frame::new(peer.rank, kind, header, payload));
                if index == MAIN && len <= ring::CAPACITY && peer.heat < self.ring_policy.threshold
                {
                    peer.heat += 1;
                    ring_due = peer.heat == self.ring_policy.threshold;
                }
            }
            Content::Alert => {}
            Content::Ring => {
                let Ok(offer) = bytemuck::try_pod_read_unaligned(bytes) else {
                    return self.fail_request(from, completion.status());
                };
                lane.owed += 1;
                self.ring_offered(from, offer);
                return self.settle(from);
            }
            Content::Credits => return,
            Content::Leaving => return peer.has_left = true,
        }
        lane.owed += 1;
        if ring_due {
            self.make_ring(from);
            self.settle(from);
        } else if lane.owed >= lane.window {
            self.settle(from);
        }
    }

    /// Takes an arrival on a queue pair that belongs to no connected peer.
    #[cold]
    fn discard(&mut self, completion: &Completion) {
        // SAFETY: this is the completion of the buffer's receive.
        unsafe { self.inboxes[Inbox::owner(completion.id())].release(completion.id(), 0) };
        if !self.closed_pairs.contains(&completion.queue_pair()) {
            self.fail_module("a completion names an unknown queue pair".into());
        }
    }

    /// Retires a request, and the unsignalled ones before it.
    fn finished(&mut self, id: RequestId, status: Status, sink: &mut impl Sink) {
        let peer = &mut *self.peers[id.peer.0 as usize];
        let (lane, outbox) = (&mut peer.lanes[id.lane], &mut self.outboxes[id.lane]);
        let oldest = lane.next.wrapping_sub(lane.account.outstanding());
        let count = id.number.wrapping_sub(oldest).wrapping_add(1);
        let mut buffers = 0;
        while let Some(done) =
            lane.pending.pop_front_if(|next| next.number.wrapping_sub(oldest) < count)
        {
            let mut release = |index| {
                buffers += 1;
                // SAFETY: a send queue completes in order, so the buffer's request is over.
                bytemuck::pod_read_unaligned(unsafe {
                    outbox.pool.release(index, size_of::<u64>())
                })
            };
            let (token, stage) = match done.duty {
                Duty::Buffer(index) => {
                    release(index);
                    continue;
                }
                Duty::Transfer(token) => (token, Stage::Remote),
                Duty::Atomic(token, index) => {
                    // The buffer may last have held a frame's undefined bytes.
                    let old: u64 = release(index);
                    valgrind::mark_defined((&raw const old).expose_provenance(), size_of::<u64>());
                    // SAFETY: it is a local. The compiler must not use an earlier copy of it.
                    (token, Stage::Fetched(unsafe { (&raw const old).read_volatile() }))
                }
            };
            self.awaited -= u32::from(peer.state != State::Failed);
            match status.is_success() {
                true => sink.completed(token, stage),
                false => peer.failed_operations.push(token),
            }
        }
        outbox.budget.refund(&mut lane.account, count, buffers);
        if !status.is_success() {
            // Credits for a peer that has finished and gone are no loss. The link is dead all the
            // same, and says why at the next request that matters.
            let first = *peer.first_error.get_or_insert(status);
            if !(id.dispensable && peer.has_left) {
                self.fail_request(id.peer, first);
            }
        }
    }
}
