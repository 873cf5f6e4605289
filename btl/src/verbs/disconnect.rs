//! Takes the queue pairs of one connection apart, while the others go on.
//!
//! ```text
//! queue pairs to the error state   the adapter stops, and flushes their requests
//! completion queue read through    every frame that the adapter has acknowledged is delivered
//! queue pairs destroyed            nothing can touch memory through them any more
//! completion queue read through    buffers and budgets return
//! ```

use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use ironrail_verbs::RcQueuePair;

use super::Verbs;
use super::peer::{Dismantling, Lanes, State};
use super::work_request::OnCompletion;
use crate::{Disconnect, Endpoint, Receipt, Remains};

/// How long the adapter gets to flush. It never does if it refused a request, or is gone.
const FLUSH_TIME: Duration = Duration::from_secs(1);

impl Verbs {
    /// See [`Btl::disconnect`](crate::Btl::disconnect).
    pub(super) fn close_link(&mut self, rank: Rank) -> Disconnect {
        let is_new = self.roster.disconnect(rank);
        if let Some(&endpoint) = self.by_rank.get(&rank) {
            if is_new {
                self.peers[endpoint.0 as usize].has_ended = true;
                self.stop_queue_pairs(endpoint);
                self.ring_peers.retain(|&other| other != endpoint);
                self.by_pair.retain(|_, owner| owner.0 != endpoint);
                self.aborted.push(endpoint);
                self.with_connections(|_, _, _| ());
            }
            if self.connections.is_dismantling(endpoint) {
                return Disconnect::Draining;
            }
            let peer = &mut *self.peers[endpoint.0 as usize];
            let earlier = peer.remains.drain(..).flat_map(|remains| remains.operations);
            self.reports.abort(
                rank,
                earlier.chain(peer.operations.drain(..)).map(|operation| operation.token),
            );
        }
        self.reports.finish_disconnect(rank)
    }

    /// Moves a peer's queue pairs to the error state, and copies the frames that they may not have delivered.
    pub(super) fn stop_queue_pairs(&mut self, endpoint: Endpoint) {
        let peer = &mut *self.peers[endpoint.0 as usize];
        if matches!(peer.state, State::Closed | State::Stopped) {
            return;
        }
        peer.set_state(State::Stopped);
        peer.unposted = None;
        self.rdma_in_flight -= peer.operations.len();
        for (lane, resources) in peer.lanes.iter_mut().zip(&self.send_resources) {
            // If even this fails the device is gone, and touches no memory either.
            let _ = lane.pair.as_mut().map(RcQueuePair::abort);
            peer.kept.push(lane.unconfirmed_frames(&resources.pool));
        }
    }

    /// See [`Port::dismantle`](super::connections::Port::dismantle).
    pub(super) fn begin_dismantling(&mut self, endpoint: Endpoint, aborted: Option<u64>) {
        if aborted.is_some() && self.patience.is_none() {
            self.end_link(endpoint, "it has aborted the connection".into());
        }
        self.stop_queue_pairs(endpoint);
        let (polls, cq_drains, since) = (self.polls, self.cq_drains, Instant::now());
        self.peers[endpoint.0 as usize].dismantling =
            Some(Dismantling { aborted, is_destroyed: false, since, polls, cq_drains });
    }

    /// Returns whether that is over.
    pub(super) fn go_on_dismantling(&mut self, endpoint: Endpoint) -> bool {
        let peer = &mut *self.peers[endpoint.0 as usize];
        let step = peer.dismantling.as_mut().expect("it has begun");
        // Polls have taken every completion that was queued when this step began. The one that was under way then may
        // have read the queue earlier.
        if self.cq_drains.wrapping_sub(step.cq_drains) < 2
            && self.polls.wrapping_sub(step.polls) <= self.sizing.completions
        {
            return false;
        } else if step.is_destroyed {
            let aborted = step.aborted;
            self.reclaim(endpoint, aborted);
            return true;
        }
        // Destroying a queue pair may discard its completions, and with them the receive buffers that they name.
        if peer.lanes.iter().all(|lane| lane.usage.outstanding() == 0)
            || step.since.elapsed() >= FLUSH_TIME
        {
            for pair in peer.lanes.iter_mut().filter_map(|lane| lane.pair.take()) {
                self.by_pair.remove(&pair.number());
            }
            (step.is_destroyed, step.polls, step.cq_drains) = (true, self.polls, self.cq_drains);
        }
        false
    }

    /// Frees what the connection held, and leaves the remains of one that was aborted.
    fn reclaim(&mut self, endpoint: Endpoint, aborted: Option<u64>) {
        let mut receipt =
            Receipt { atomics_seen: self.atomics_seen(endpoint), ..Receipt::default() };
        let peer = &mut *self.peers[endpoint.0 as usize];
        for (index, lane) in peer.lanes.iter_mut().enumerate() {
            let (resources, mut buffers) = (&mut self.send_resources[index], 0);
            for request in lane.pending.drain(..) {
                if let OnCompletion::FreeBuffer(buffer) | OnCompletion::ReportAtomic(buffer) =
                    request.on_completion
                {
                    // SAFETY: the queue pair that used the buffer is destroyed.
                    unsafe { resources.pool.release(buffer, 0) };
                    buffers += 1;
                }
            }
            let requests = lane.usage.outstanding();
            resources.budget.refund(&mut lane.usage, requests, buffers);
            if self.shared_receive_buffers[index].is_none() {
                self.receive_buffers.remove(lane.receive_index);
            }
            receipt.frames[index] = lane.frames_taken;
        }
        let queues = std::mem::take(&mut peer.kept);
        if let Some(epoch) = aborted.filter(|_| !peer.has_ended) {
            let operations = std::mem::take(&mut peer.operations).into();
            peer.remains.push(Remains {
                epoch,
                receipt,
                error: peer.error.take(),
                queues,
                operations,
            });
            peer.is_known_to_work = false;
        }
        if !peer.is_known_to_work && !peer.has_ended && self.patience.is_some() {
            self.reports.link_changed(peer.rank, aborted.is_some() || peer.error.is_some());
        }
        self.counters
            .iter_mut()
            .zip(peer.counter.take())
            .for_each(|(counters, index)| counters.give_back(index));
        (peer.state, peer.lanes, peer.ring, peer.dismantling) =
            (State::Closed, Lanes::default(), None, None);
        (peer.small_frames, peer.atomics_sent, peer.first_error, peer.idle_ticks) = (0, 0, None, 0);
        peer.operations.shrink_to_fit();
        self.ring_peers.retain(|&other| other != endpoint);
    }
}
