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
use super::peer::{Closing, Duty};
use crate::{Disconnect, Endpoint};

/// How long the adapter gets to flush. It never does if it refused a request, or is gone.
const FLUSH_TIME: Duration = Duration::from_secs(1);

impl Verbs {
    pub(super) fn close_link(&mut self, rank: Rank) -> Disconnect {
        self.disconnected.insert(rank);
        if let Some(&endpoint) = self.by_rank.get(&rank) {
            match self.peers[endpoint.0 as usize].closing {
                None => self.begin_closing(endpoint),
                Some(closing) if !self.has_read_through(closing) => {}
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

    fn closing_from_now(&self, is_destroyed: bool) -> Option<Closing> {
        let (polls, lulls) = (self.polls, self.lulls);
        Some(Closing { is_destroyed, since: std::time::Instant::now(), polls, lulls })
    }

    /// Whether polls have taken every completion that was queued when this step began.
    fn has_read_through(&self, step: Closing) -> bool {
        self.lulls != step.lulls || self.polls.wrapping_sub(step.polls) > self.plan.completions
    }

    fn begin_closing(&mut self, endpoint: Endpoint) {
        self.stop(endpoint);
        self.hang_up_calls(endpoint);
        self.ringed.retain(|&other| other != endpoint);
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
    fn destroy_if_flushed(&mut self, endpoint: Endpoint, step: Closing) {
        let closing = self.closing_from_now(true);
        let peer = &mut self.peers[endpoint.0 as usize];
        let is_flushed = peer.lanes.iter().all(|lane| lane.account.outstanding() == 0);
        if is_flushed || step.since.elapsed() >= FLUSH_TIME {
            peer.lanes.iter_mut().for_each(|lane| lane.pair = None);
            peer.closing = closing;
        }
    }

    /// Frees what the peer held. Its address handle stays, since a datagram may still use it.
    fn reclaim(&mut self, endpoint: Endpoint) {
        let peer = &mut *self.peers[endpoint.0 as usize];
        for (index, lane) in peer.lanes.iter_mut().enumerate() {
            let (outbox, mut buffers) = (&mut self.outboxes[index], 0);
            for request in std::mem::take(&mut lane.pending) {
                if let Duty::Buffer(buffer) | Duty::Atomic(_, buffer) = request.duty {
                    // SAFETY: the queue pair that used the buffer is destroyed.
                    unsafe { outbox.pool.release(buffer, 0) };
                    buffers += 1;
                }
                if let Duty::Transfer(token) | Duty::Atomic(token, _) = request.duty {
                    peer.failed_operations.push(token);
                }
            }
            let requests = lane.account.outstanding();
            outbox.budget.refund(&mut lane.account, requests, buffers);
            if self.shared_inboxes[index].is_none() {
                self.spare_inboxes.push((index, lane.inbox));
            }
        }
        let unposted = peer.rest.take().map(|transfer| transfer.token);
        self.reports.abort(peer.rank, peer.failed_operations.drain(..).chain(unposted));
        peer.ring = None;
        self.by_rank.remove(&peer.rank);
    }
}
