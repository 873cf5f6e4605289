//! Takes completions: arrived frames, and finished requests.

use std::mem::MaybeUninit;

use ironrail_verbs::{Completion, Status};

use super::Verbs;
use super::peer::{MAIN_LANE, State};
use super::receive_buffers::ReceiveBuffers;
use super::ring;
use super::wire::{Immediate, SendKind};
use super::work_request::{OnCompletion, RequestId};
use crate::{Endpoint, Frame, Sink, Stage, valgrind};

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
            happened |= self.poll_datagrams();
            if self.has_connection_work() {
                self.advance_connections();
            }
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
        let source = self.by_pair.get(&completion.queue_pair()).copied();
        match source {
            Some((from, index)) => self.deliver(completion, from, index, sink),
            // Its queue pair is gone, or its peer disconnected.
            None => {
                // SAFETY: this is the completion of the buffer's receive.
                _ = unsafe {
                    self.receive_buffers[ReceiveBuffers::owner(completion.id())]
                        .release(completion.id(), 0)
                }
            }
        }
        let buffers = &mut self.receive_buffers[ReceiveBuffers::owner(completion.id())];
        if buffers.replenish(&self.domain, self.cq_drains, self.connections.used().len()) {
            let lane = source.map(|(from, index)| (&self.peers[from.0 as usize], index));
            let own = lane
                .filter(|(peer, _)| peer.state != State::Stopped)
                .and_then(|(peer, index)| peer.lanes[index].pair.as_ref());
            if let Err(error) = buffers.refill(own) {
                self.fail_module(error.to_string());
            }
        }
    }

    #[inline(always)]
    fn deliver(
        &mut self,
        completion: &Completion,
        from: Endpoint,
        index: usize,
        sink: &mut impl Sink,
    ) {
        if self.peers[from.0 as usize].state == State::Connected && completion.status().is_success()
        {
            self.with_connections(|connections, port, now| {
                connections.receive_frame(port, from, now)
            });
        }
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
        peer.idle_ticks = 0;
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
                lane.frames_taken = lane.frames_taken.wrapping_add(1);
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

    /// Retires a request, and the unsignalled ones before it.
    fn on_send_completion(&mut self, id: RequestId, status: Status, sink: &mut impl Sink) {
        if !status.is_success() {
            // Failing to return credits to a peer that has closed is no error. The link is dead all
            // the same, which the next request that matters reports. It comes first, since it keeps their frames.
            let peer = &mut *self.peers[id.peer.0 as usize];
            let first = *peer.first_error.get_or_insert(status);
            if !(id.is_optional && peer.has_closed) {
                self.fail_request(id.peer, first);
            }
        }
        let peer = &mut *self.peers[id.peer.0 as usize];
        let (lane, resources) = (&mut peer.lanes[id.lane], &mut self.send_resources[id.lane]);
        let oldest = lane.oldest();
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
            let stage = match done.on_completion {
                OnCompletion::FreeBuffer(index) => {
                    release(index);
                    continue;
                }
                OnCompletion::ReportTransfer => Stage::Remote,
                OnCompletion::ReportAtomic(index) => {
                    // The buffer may last have held a frame's undefined bytes.
                    let old: u64 = release(index);
                    valgrind::mark_defined((&raw const old).expose_provenance(), size_of::<u64>());
                    // SAFETY: it is a local. The compiler must not use an earlier copy of it.
                    Stage::Fetched(unsafe { (&raw const old).read_volatile() })
                }
            };
            // After one has failed, so do all the others, and they stay listed.
            if let Some(done) = peer.operations.pop_front_if(|_| status.is_success()) {
                self.rdma_in_flight -= usize::from(peer.state != State::Stopped);
                sink.completed(done.token, stage);
            }
        }
        resources.budget.refund(&mut lane.usage, count, buffers);
    }
}
