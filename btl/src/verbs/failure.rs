//! Notices that a link or the module has broken down, and words the error.
//!
//! An adapter gives up on a request after `ib_retry_count + 1` time-outs, which is 30 s by default
//! (InfiniBand lets it take up to four times as long). A link that is silent for `keepalive`
//! seconds gets a request for that purpose, so a rank that is polling hears of a dead peer or a cut
//! rail within about 36 s even if it only receives. A local port that goes down has as long to come
//! back, while the adapter resends. A fatal event is reported within about a second.

use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use ironrail_verbs::{EventScope, RcQueuePair, Status};

use super::Verbs;
use super::peer::{MAIN_LANE, State};
use super::work_request::{OnCompletion, PostKind};
use crate::warning::warn;
use crate::{Endpoint, Error};

const HEALTH_INTERVAL: Duration = Duration::from_secs(1);

impl Verbs {
    pub(super) fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.properties.label(), cause }
    }

    /// Ends a link, and keeps the error for the next poll. Only a link's first cause is kept.
    #[cold]
    pub(super) fn fail(&mut self, endpoint: Endpoint, cause: String) {
        if self.abort_queue_pairs(endpoint) {
            self.reports.fail(self.link_error(self.peers[endpoint.0 as usize].rank, cause));
        }
    }

    /// Moves a peer's queue pairs to the error state. Returns false if that was done before.
    pub(super) fn abort_queue_pairs(&mut self, endpoint: Endpoint) -> bool {
        let peer = &mut self.peers[endpoint.0 as usize];
        if std::mem::replace(&mut peer.state, State::Failed) == State::Failed {
            return false;
        }
        for lane in peer.lanes.iter_mut() {
            // If even this fails the device is gone, and touches no memory either.
            let _ = lane.pair.as_mut().map(RcQueuePair::abort);
            let awaited = lane
                .pending
                .iter()
                .filter(|request| !matches!(request.on_completion, OnCompletion::FreeBuffer(_)));
            self.rdma_in_flight -= awaited.count() as u32;
        }
        true
    }

    /// Ends a link because of a completion with this status, or of a frame that made no sense.
    #[cold]
    pub(super) fn fail_request(&mut self, endpoint: Endpoint, status: Status) {
        let hint = match status {
            _ if status.is_success() => {
                return self.fail(endpoint, "it sent a garbled frame".into());
            }
            _ if self.peers[endpoint.0 as usize].has_closed => "; the peer has shut down",
            Status::RETRIES_EXCEEDED => {
                "; the peer has died or the network is cut (if it is only congested, raise \
                 btl_verbs_ib_timeout)"
            }
            Status::REMOTE_ACCESS => "; the peer's memory is not registered for this",
            _ => "",
        };
        self.fail(endpoint, format!("{}{hint}", status.describe(&self.local.context)));
    }

    /// Ends every link. A module that has none troubles nobody until it is asked to connect.
    #[cold]
    pub(super) fn fail_module(&mut self, mut cause: String) {
        if self.down_since.is_some() {
            cause = format!("the port went down, and {cause}; check its cable and switch");
        }
        for index in 0..self.peers.len() {
            self.fail(Endpoint(index as u32), cause.clone());
        }
        self.broken.get_or_insert(cause);
    }

    /// At most once a second, reads the device's events and sends keep-alives, to find the failures
    /// that no completion would report.
    #[cold]
    pub(super) fn check_health(&mut self) {
        let now = Instant::now();
        if now < self.last_health_check + HEALTH_INTERVAL {
            return;
        }
        self.last_health_check = now;
        self.take_events();
        self.check_port(now);
        self.cache.lock().invalidate_changed();
        for index in 0..self.peers.len() {
            let peer = &mut self.peers[index];
            peer.silence = peer.silence.saturating_add(1);
            // A sender that waits for credits has nothing in flight, and must learn even of a peer
            // that left in good order.
            let lacked_credits = std::mem::take(&mut peer.lacked_credits) || peer.alert_due;
            let request = if lacked_credits && peer.lanes.iter().any(|lane| lane.credits == 0) {
                PostKind::Awaited(None)
            } else if (1..=peer.silence).contains(&self.qp_settings.keepalive) && !peer.has_closed {
                PostKind::Housekeeping
            } else {
                continue;
            };
            if !peer.lanes[MAIN_LANE].usage.expects_completion() {
                peer.silence = 0;
                self.post_probe(Endpoint(index as u32), MAIN_LANE, request);
            }
        }
    }

    /// Ends the links of a port that has stayed down.
    fn check_port(&mut self, now: Instant) {
        let Some(since) = self.down_since else { return };
        let patience = self.qp_settings.patience();
        if self.local.context.port(self.local.port.number).is_ok_and(|port| port.is_active) {
            self.down_since = None;
            if !self.peers.is_empty() {
                warn(&format!(
                    "rank {}: {} went down, and is up again",
                    self.rank,
                    self.properties.label()
                ));
            }
        } else if now >= since + patience && !self.peers.is_empty() {
            self.fail_module(format!("it did not come back in {} s", patience.as_secs().max(1)));
            self.down_since = None;
        }
    }

    pub(super) fn take_events(&mut self) {
        loop {
            let event = match self.local.context.next_event() {
                Ok(Some(event)) if event.is_failure => event,
                Ok(Some(_)) => {
                    // It may say that a shared queue is empty, which is reported only once.
                    let shared = self.shared_receive_buffers.iter().flatten();
                    shared.for_each(|&receive_index| self.receive_buffers[receive_index].arm());
                    continue;
                }
                Ok(None) => return,
                Err(error) => return self.fail_module(error.to_string()),
            };
            let cause = format!("the device reports \"{event}\"");
            match event.scope {
                EventScope::QueuePair(number) => match self.by_pair.get(&number) {
                    Some(&(endpoint, _)) => self.fail(endpoint, cause),
                    None if self.closed_pairs.contains(&number) => {}
                    None => self.fail_module(cause),
                },
                EventScope::Port(number) if number != self.local.port.number => {}
                EventScope::Port(_) => _ = self.down_since.get_or_insert_with(Instant::now),
                _ => self.fail_module(cause),
            }
        }
    }
}
