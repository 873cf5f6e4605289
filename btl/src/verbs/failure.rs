//! Notices that a link or the module has broken down, and words the error.
//!
//! An adapter gives up on a request after `ib_retry_count + 1` time-outs, which is 30 s by default (InfiniBand lets it
//! take up to four times as long). Well before that, a link whose requests stand still and whose datagrams go
//! unanswered is reported as stalled. A link that is idle for `keepalive` seconds gets a request for those purposes,
//! so a rank that only receives notices too. A local port that goes down has as long to come back as the adapter resends.

use std::time::Instant;

use ironrail_rte::Rank;
use ironrail_verbs::{EventScope, Status};

use super::Verbs;
use super::connections::TICK;
use super::peer::{MAIN_LANE, State};
use super::work_request::PostKind;
use crate::{Endpoint, Error};
use ironrail_rte::warn_once;

/// In ticks, so that a datagram has had time for its answer.
const SHORTEST_STALL: u32 = 2;
/// A link that has yet to open gets so many ticks more. The kernel can take a second to find a neighbour that is there.
const FIRST_CONTACT: u32 = 4;

impl Verbs {
    pub(super) fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.properties.label(), cause }
    }

    /// Aborts a link's connection, because of something that another path or a later connection may be free of.
    #[cold]
    pub(super) fn fail(&mut self, endpoint: Endpoint, cause: String) {
        let peer = &self.peers[endpoint.0 as usize];
        if self.patience.is_none() {
            self.end_link(endpoint, cause);
        } else if peer.state != State::Stopped && !self.aborted.contains(&endpoint) {
            let error = self.link_error(peer.rank, cause);
            self.stop_queue_pairs(endpoint);
            let peer = &mut self.peers[endpoint.0 as usize];
            (peer.error, peer.is_known_to_work) = (Some(error), false);
            self.aborted.push(endpoint);
        }
    }

    /// Ends a link for good, and keeps the error for the next poll. Only a link's first cause is kept.
    #[cold]
    pub(super) fn end_link(&mut self, endpoint: Endpoint, cause: String) {
        let peer = &mut self.peers[endpoint.0 as usize];
        if !std::mem::replace(&mut peer.has_ended, true) {
            let rank = peer.rank;
            self.reports.fail(self.link_error(rank, cause));
            self.stop_queue_pairs(endpoint);
            self.aborted.push(endpoint);
        }
    }

    /// Fails a link because of a completion with this status, or of a frame that made no sense.
    #[cold]
    pub(super) fn fail_request(&mut self, endpoint: Endpoint, status: Status) {
        let (peer, what) = (&self.peers[endpoint.0 as usize], status.describe(&self.local.context));
        match status {
            _ if status.is_success() => self.end_link(endpoint, "it sent a garbled frame".into()),
            _ if peer.state == State::Stopped => {}
            _ if peer.has_closed => self.end_link(endpoint, format!("{what}; the peer has shut down")),
            Status::REMOTE_ACCESS => self.end_link(endpoint, format!("{what}; the peer's memory is not registered for this")),
            Status::RETRIES_EXCEEDED => self.fail(
                endpoint,
                format!("{what}; the peer has died or the network is cut (if it is only congested, raise btl_verbs_ib_timeout)"),
            ),
            _ => self.fail(endpoint, what),
        }
    }

    fn fail_all(&mut self, mut cause: String) -> String {
        if self.down_since.is_some() {
            cause = format!("the port went down, and {cause}; check its cable and switch");
        }
        for index in 0..self.peers.len() {
            self.fail(Endpoint(index as u32), cause.clone());
        }
        cause
    }

    /// Fails every link, and opens none again. A module that has none troubles nobody until it is asked to connect.
    #[cold]
    pub(super) fn fail_module(&mut self, cause: String) {
        if self.broken.is_none() {
            self.broken = Some(self.fail_all(cause));
        }
    }

    /// Once a tick, looks for the failures that no completion would report.
    #[cold]
    pub(super) fn check_health(&mut self) {
        let now = Instant::now();
        if now < self.last_health_check + TICK {
            return;
        }
        self.last_health_check = now;
        self.take_events();
        self.check_port();
        self.cache.lock().invalidate_changed();
        self.send_keepalives();
        // An answer that waits behind frames is no silence.
        self.poll_datagrams();
        self.with_connections(|connections, port, _| connections.tick(port));
        self.advance_connections();
        self.check_handshakes();
        self.report_stalls();
    }

    fn send_keepalives(&mut self) {
        let period = self.qp_settings.keepalive.saturating_mul(1000) / TICK.as_millis() as u32;
        for index in 0..self.connections.used().len() {
            let endpoint = self.connections.used()[index];
            let peer = &mut self.peers[endpoint.0 as usize];
            peer.idle_ticks = peer.idle_ticks.saturating_add(1);
            // A sender that waits for credits has nothing in flight, and must learn even of a peer
            // that left in good order.
            let lacked_credits = std::mem::take(&mut peer.lacked_credits) || peer.alert_due;
            let request = if lacked_credits && peer.lanes.iter().any(|lane| lane.credits == 0) {
                PostKind::Awaited(None)
            } else if (1..=peer.idle_ticks).contains(&period) && !peer.has_closed {
                PostKind::Housekeeping
            } else {
                continue;
            };
            if !peer.lanes[MAIN_LANE].usage.expects_completion() {
                peer.idle_ticks = 0;
                self.post_probe(endpoint, MAIN_LANE, request);
            }
        }
    }

    fn report_stalls(&mut self) {
        let Some(patience) = self.patience else { return };
        let ticks =
            SHORTEST_STALL.max(patience.stall.as_millis().div_ceil(TICK.as_millis()) as u32);
        let silent = self.connections.silent().filter(|&(peer, silence)| {
            let more = if self.peers[peer.0 as usize].is_known_to_work { 0 } else { FIRST_CONTACT };
            silence >= ticks + more && !self.connections.is_down(peer)
        });
        let before = std::mem::replace(&mut self.stalled, silent.map(|(peer, _)| peer).collect());
        for peer in before.union(&self.stalled) {
            self.reports
                .link_changed(self.peers[peer.0 as usize].rank, self.stalled.contains(peer));
        }
    }

    /// Notices that the port is back, and fails the links of one that has stayed down.
    fn check_port(&mut self) {
        let (Some(since), patience) = (self.down_since, self.qp_settings.patience()) else {
            return;
        };
        if self.local.context.port(self.local.port.number).is_ok_and(|port| port.is_active) {
            self.down_since = None;
            if !self.peers.is_empty() && self.peers.iter().all(|peer| peer.is_known_to_work) {
                warn_once(
                    &format!("{} flaps", self.properties.label()),
                    &format!(
                        "rank {}: {} went down, and is up again",
                        self.rank,
                        self.properties.label()
                    ),
                );
            }
            self.confirm_address();
        } else if since.elapsed() >= patience
            && self.peers.iter().any(|peer| peer.state == State::Ready)
        {
            self.fail_all(format!("it did not come back in {} s", patience.as_secs().max(1)));
        }
    }

    /// Whether the port is up, and has its address. An Ethernet port loses that while it is down, and may get it back
    /// in another row of its table, which no earlier queue pair can use.
    pub(super) fn confirm_address(&mut self) -> bool {
        if self.is_address_in_doubt && self.down_since.is_none() {
            self.routes.clear();
            let (rows, own) =
                (self.local.context.gids(&self.local.port).unwrap_or_default(), self.local.gid);
            let found = rows.into_iter().filter(|row| (row.gid, row.kind) == (own.gid, own.kind));
            if let Some(row) =
                found.min_by_key(|row| (row.interface != own.interface, row.index != own.index))
            {
                (self.local.gid, self.is_address_in_doubt) = (row, false);
                if row.index != own.index {
                    for endpoint in (0..self.peers.len() as u32).map(Endpoint) {
                        if self.peers[endpoint.0 as usize].state != State::Closed {
                            self.fail(endpoint, "the port lost its address for a while".into());
                        }
                    }
                }
            }
        }
        !self.is_address_in_doubt && self.down_since.is_none()
    }

    pub(super) fn take_events(&mut self) {
        loop {
            let event = match self.local.context.next_event() {
                Ok(Some(event)) => event,
                Ok(None) => return,
                Err(error) => return self.fail_module(error.to_string()),
            };
            let cause = format!("the device reports \"{event}\"");
            match (event.scope, event.is_failure) {
                (EventScope::Port(number), _) if number != self.local.port.number => {}
                (EventScope::Port(_), is_failure) => {
                    self.is_address_in_doubt = true;
                    match is_failure {
                        true => _ = self.down_since.get_or_insert_with(Instant::now),
                        false => self.check_port(),
                    }
                }
                (EventScope::QueuePair(number), true) => {
                    if let Some(&(endpoint, _)) = self.by_pair.get(&number) {
                        self.fail(endpoint, cause);
                    }
                }
                (_, true) => self.fail_module(cause),
                // It may say that a shared queue is empty, which is reported only once.
                (_, false) => self
                    .shared_receive_buffers
                    .iter()
                    .flatten()
                    .for_each(|&index| self.receive_buffers[index].arm()),
            }
        }
    }
}
