//! Closes the link to one peer, while the others go on.
//!
//! ```text
//! queue pairs to the error state   the adapter stops, and flushes their requests
//! queue pairs destroyed            nothing can touch memory through them any more
//! completion queue read through    buffers and budgets return, and the operations are aborted
//! ```

use std::time::Duration;

use ironrail_rte::Rank;

use super::Verbs;
use super::peer::DisconnectStep;
use super::work_request::OnCompletion;
use crate::{Disconnect, Endpoint};

/// How long the adapter gets to flush. It never does if it refused a request, or is gone.
const FLUSH_TIME: Duration = Duration::from_secs(1);

impl Verbs {
    pub(super) fn close_link(&mut self, rank: Rank) -> Disconnect {
        self.disconnected.insert(rank);
        if let Some(&endpoint) = self.by_rank.get(&rank) {
            match self.peers[endpoint.0 as usize].closing {
                None => self.begin_closing(endpoint),
                Some(closing) if !self.has_drained_cq(closing) => {}
                Some(closing) if !closing.is_destroyed => {
                    self.destroy_if_flushed(endpoint, closing)
                }
                Some(_) => self.reclaim(endpoint),
            }
        }
        match self.by_rank.contains_key(&rank) {
            true => Disconnect::Draining,
            false => self.reports.finish_disconnect(rank),
        }
    }

    fn closing_from_now(&self, is_destroyed: bool) -> Option<DisconnectStep> {
        let (polls, cq_drains) = (self.polls, self.cq_drains);
        Some(DisconnectStep { is_destroyed, since: std::time::Instant::now(), polls, cq_drains })
    }

    /// Whether polls have taken every completion that was queued when this step began.
    fn has_drained_cq(&self, step: DisconnectStep) -> bool {
        self.cq_drains != step.cq_drains
            || self.polls.wrapping_sub(step.polls) > self.sizing.completions
    }

    fn begin_closing(&mut self, endpoint: Endpoint) {
        self.abort_queue_pairs(endpoint);
        self.cancel_cm_requests(endpoint);
        self.ring_peers.retain(|&other| other != endpoint);
        self.connecting.retain(|&other| other != endpoint);
        let closing = self.closing_from_now(false);
        let peer = &mut self.peers[endpoint.0 as usize];
        (peer.closing, peer.retry) = (closing, None);
        for number in peer.lanes.iter().flat_map(|lane| &lane.pair).map(|pair| pair.number()) {
            self.by_pair.remove(&number);
            self.closed_pairs.insert(number);
        }
    }

    /// Destroying a queue pair may discard its completions, and with them the receive buffers that
    /// they name, so they are waited for first.
    fn destroy_if_flushed(&mut self, endpoint: Endpoint, step: DisconnectStep) {
        let closing = self.closing_from_now(true);
        let peer = &mut self.peers[endpoint.0 as usize];
        let is_flushed = peer.lanes.iter().all(|lane| lane.usage.outstanding() == 0);
        if is_flushed || step.since.elapsed() >= FLUSH_TIME {
            peer.lanes.iter_mut().for_each(|lane| lane.pair = None);
            peer.closing = closing;
        }
    }

    /// Frees what the peer held. Its address handle stays, since a datagram may still use it.
    fn reclaim(&mut self, endpoint: Endpoint) {
        let peer = &mut *self.peers[endpoint.0 as usize];
        for (index, lane) in peer.lanes.iter_mut().enumerate() {
            let (resources, mut buffers) = (&mut self.send_resources[index], 0);
            for request in std::mem::take(&mut lane.pending) {
                if let OnCompletion::FreeBuffer(buffer) | OnCompletion::ReportAtomic(_, buffer) =
                    request.on_completion
                {
                    // SAFETY: the queue pair that used the buffer is destroyed.
                    unsafe { resources.pool.release(buffer, 0) };
                    buffers += 1;
                }
                if let OnCompletion::ReportTransfer(token) | OnCompletion::ReportAtomic(token, _) =
                    request.on_completion
                {
                    peer.failed_operations.push(token);
                }
            }
            let requests = lane.usage.outstanding();
            resources.budget.refund(&mut lane.usage, requests, buffers);
            if self.shared_receive_buffers[index].is_none() {
                self.unused_receive_buffers.push((index, lane.receive_index));
            }
        }
        let unposted = peer.unposted.take().map(|transfer| transfer.token);
        self.reports.abort(peer.rank, peer.failed_operations.drain(..).chain(unposted));
        peer.ring = None;
        self.by_rank.remove(&peer.rank);
    }
}
