//! Takes completions: arrived frames, and finished requests.

use std::mem::MaybeUninit;

use ironrail_verbs::{Completion, Status};

use super::Verbs;
use super::peer::{MAIN_LANE, State};
use super::receive_buffers::ReceiveBuffers;
use super::ring;
use super::wire::{Immediate, SendKind};
use super::work_request::{OnCompletion, RequestId};
use crate::{Frame, Sink, Stage, valgrind};

/// Completions that one poll takes.
const BATCH: usize = 16;
/// A flood of frames delays a handshake by at most this many polls.
const DATAGRAM_PERIOD: u32 = 16;
/// The clock is read once in this many polls.
const HEALTH_PERIOD: u32 = 1024;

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
                Some(id) => self.on_send_completion(id, completion.status(), sink),
                None => self.on_receive_completion(completion, sink),
            }
        }

        let mut happened = !completions.is_empty();
        if !self.ring_peers.is_empty() {
            happened |= self.poll_rings(BATCH, sink);
        }
        self.cq_drains = self.cq_drains.wrapping_add(u32::from(completions.len() < BATCH));
        self.polls = self.polls.wrapping_add(1);
        if !happened || self.polls.is_multiple_of(DATAGRAM_PERIOD) {
            let had_handshakes = self.poll_connector();
            // Answers that have arrived are read first, so that none of them times out.
            if !had_handshakes && !self.connecting.is_empty() {
                self.resend_handshakes();
            }
            happened |= had_handshakes;
        }
        if !self.deferred_peers.is_empty() {
            self.post_deferred();
        }
        if self.polls.is_multiple_of(HEALTH_PERIOD) {
            self.check_health();
        }
        self.reports.deliver(sink) || happened
    }

    #[inline(always)]
    fn on_receive_completion(&mut self, completion: &Completion, sink: &mut impl Sink) {
        self.deliver(completion, sink);
        let buffers = &mut self.receive_buffers[ReceiveBuffers::owner(completion.id())];
        if let Err(error) = buffers.replenish(&self.domain, self.cq_drains) {
            self.fail_module(error.to_string());
        }
    }

    #[inline(always)]
    fn deliver(&mut self, completion: &Completion, sink: &mut impl Sink) {
        let Some(&(from, index)) = self.by_pair.get(&completion.queue_pair()) else {
            return self.discard(completion);
        };
        if index == MAIN_LANE && !self.ring_peers.is_empty() {
            // What was written before this send is in the ring by now, and comes first.
            self.poll_ring(from, usize::MAX, sink);
        }
        let (len, immediate_data) = completion.received().unwrap_or_default();
        // SAFETY: this is the completion of the buffer's receive.
        let bytes = unsafe {
            self.receive_buffers[ReceiveBuffers::owner(completion.id())]
                .release(completion.id(), len)
        };
        let Some(immediate) = immediate_data.map(Immediate) else {
            return self.fail_request(from, completion.status());
        };
        let peer = &mut *self.peers[from.0 as usize];
        if peer.state == State::Connected {
            peer.state = State::Ready;
        }
        peer.silence = 0;
        let lane = &mut peer.lanes[index];
        lane.credits += immediate.credits();
        lane.sends_taken = lane.sends_taken.wrapping_add(1);
        let mut ring_due = false;
        match immediate.content() {
            SendKind::Frame { kind, header } => {
                let Some((header, payload)) = bytes.split_at_checked(header) else {
                    return self.fail_request(from, completion.status());
                };
                sink.frame(Frame::new(peer.rank, kind, header, payload));
                if index == MAIN_LANE
                    && len <= ring::CAPACITY
                    && peer.small_frames < self.ring_policy.threshold
                {
                    peer.small_frames += 1;
                    ring_due = peer.small_frames == self.ring_policy.threshold;
                }
            }
            SendKind::Alert => {}
            SendKind::Ring => {
                let Ok(offer) = bytemuck::try_pod_read_unaligned(bytes) else {
                    return self.fail_request(from, completion.status());
                };
                lane.credits_owed += 1;
                self.ring_offered(from, offer);
                return self.post_or_defer(from);
            }
            SendKind::Credits => return,
            SendKind::Closing => return peer.has_closed = true,
        }
        lane.credits_owed += 1;
        if ring_due {
            self.make_ring(from);
            self.post_or_defer(from);
        } else if lane.credits_owed >= lane.window {
            self.post_or_defer(from);
        }
    }

    /// Takes an arrival on a queue pair that belongs to no connected peer.
    #[cold]
    fn discard(&mut self, completion: &Completion) {
        // SAFETY: this is the completion of the buffer's receive.
        unsafe {
            self.receive_buffers[ReceiveBuffers::owner(completion.id())].release(completion.id(), 0)
        };
        if !self.closed_pairs.contains(&completion.queue_pair()) {
            self.fail_module("a completion names an unknown queue pair".into());
        }
    }

    /// Retires a request, and the unsignalled ones before it.
    fn on_send_completion(&mut self, id: RequestId, status: Status, sink: &mut impl Sink) {
        let peer = &mut *self.peers[id.peer.0 as usize];
        let (lane, resources) = (&mut peer.lanes[id.lane], &mut self.send_resources[id.lane]);
        let oldest = lane.next.wrapping_sub(lane.usage.outstanding());
        let count = id.number.wrapping_sub(oldest).wrapping_add(1);
        let mut buffers = 0;
        while let Some(done) =
            lane.pending.pop_front_if(|next| next.number.wrapping_sub(oldest) < count)
        {
            let mut release = |index| {
                buffers += 1;
                // SAFETY: a send queue completes in order, so the buffer's request is over.
                bytemuck::pod_read_unaligned(unsafe {
                    resources.pool.release(index, size_of::<u64>())
                })
            };
            let (token, stage) = match done.on_completion {
                OnCompletion::FreeBuffer(index) => {
                    release(index);
                    continue;
                }
                OnCompletion::ReportTransfer(token) => (token, Stage::Remote),
                OnCompletion::ReportAtomic(token, index) => {
                    // The buffer may last have held a frame's undefined bytes.
                    let old: u64 = release(index);
                    valgrind::mark_defined((&raw const old).expose_provenance(), size_of::<u64>());
                    // SAFETY: it is a local. The compiler must not use an earlier copy of it.
                    (token, Stage::Fetched(unsafe { (&raw const old).read_volatile() }))
                }
            };
            self.rdma_in_flight -= u32::from(peer.state != State::Failed);
            match status.is_success() {
                true => sink.completed(token, stage),
                false => peer.failed_operations.push(token),
            }
        }
        resources.budget.refund(&mut lane.usage, count, buffers);
        if !status.is_success() {
            // Failing to return credits to a peer that has closed is no error. The link is dead all
            // the same, which the next request that matters reports.
            let first = *peer.first_error.get_or_insert(status);
            if !(id.is_optional && peer.has_closed) {
                self.fail_request(id.peer, first);
            }
        }
    }
}
