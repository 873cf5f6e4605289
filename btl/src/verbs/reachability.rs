//! Gives up a handshake that goes unanswered, unless the peer's port can be reached.
//!
//! A handshake needs the peer's process, which may be stopped, as in a debugger. An rdma_cm request
//! to a port number that nothing can listen on is rejected by the peer's kernel alone. The timeout starts anew
//! whenever that happens.

use ironrail_verbs::{CmEvent, ConnectionManager, Gid, RcQueuePair};

use super::Verbs;
use super::connections::TICK;
use super::wire::Address;
use ironrail_rte::warn;

/// Such a request, in progress.
pub(super) struct ReachabilityProbe {
    to: [u8; 16],
    manager: ConnectionManager,
    _placeholder: RcQueuePair,
}

impl ReachabilityProbe {
    /// Whether the peer's kernel answered, once the request has ended.
    fn poll(&mut self) -> Option<bool> {
        let event = self.manager.next_event().transpose()?;
        Some(
            matches!(event, Ok((_, CmEvent::Ended(why))) if why.starts_with("RDMA_CM_EVENT_REJECTED")),
        )
    }
}

impl Verbs {
    /// Returns `None` without rdma_cm, or if either port has no IP address.
    fn start_probe(&self, theirs: &Address) -> Option<ReachabilityProbe> {
        let at = |address: &Address| {
            Some(self.local.socket(address.ip)).filter(|at| !at.ip().is_unspecified())
        };
        let mut manager = ConnectionManager::new(&self.local.context, at(&self.address)?).ok()?;
        let placeholder = RcQueuePair::with_own_receives(
            &self.domain,
            1,
            &self.completions,
            self.local.port.number,
            1,
            0,
        )
        .ok()?;
        manager.connect(at(theirs)?, placeholder.number(), [0; _]).ok()?;
        Some(ReachabilityProbe { to: theirs.gid, manager, _placeholder: placeholder })
    }

    pub(super) fn poll_probes(&mut self) {
        let mut answered = Vec::new();
        self.probes.retain_mut(|probe| {
            probe
                .poll()
                .inspect(|&is_answer| answered.extend(is_answer.then_some(probe.to)))
                .is_none()
        });
        for (endpoint, silence) in self.connections.silent().take_while(|_| !answered.is_empty()) {
            let peer = &mut self.peers[endpoint.0 as usize];
            if answered.contains(&peer.address.gid)
                && std::mem::replace(&mut peer.answered_at, silence) == 0
            {
                warn(&format!(
                    "rank {} still waits for rank {} to answer on {}; its port can be reached, so that rank is probably stopped",
                    self.rank,
                    peer.rank,
                    self.properties.label()
                ));
            }
        }
    }

    /// Called once a tick. A link that is down is tried for as long as the layer above wants.
    pub(super) fn check_handshakes(&mut self) {
        let connections = &self.connections;
        let is_awaited =
            |&(peer, _): &(_, u32)| connections.is_in_handshake(peer) && !connections.is_down(peer);
        let awaited: Vec<_> = connections.silent().filter(is_awaited).collect();
        let peers = &self.peers;
        self.probes.retain(|probe| {
            awaited.iter().any(|(peer, _)| peers[peer.0 as usize].address.gid == probe.to)
        });
        for (endpoint, silence) in awaited {
            let peer = &mut self.peers[endpoint.0 as usize];
            let (waited, theirs) = (TICK * silence.saturating_sub(peer.answered_at), peer.address);
            if waited >= self.connect_timeout {
                peer.is_refused = true;
                let why =
                    self.routes.failure(&theirs).map(|why| format!(" ({why})")).unwrap_or_default();
                let cause = format!(
                    "no answer from {} in {} s{why}; check that the peer runs and that the two ports reach each other, or raise \
                     btl_verbs_connect_timeout",
                    Gid(theirs.gid),
                    self.connect_timeout.as_secs()
                );
                self.fail(endpoint, cause);
            } else if waited >= self.connect_timeout / 2
                && self.probes.iter().all(|probe| probe.to != theirs.gid)
            {
                self.probes.extend(self.start_probe(&theirs));
            }
        }
    }
}
