//! Aborts and reopens the connections of peers that have another path.

use std::time::{Duration, Instant};

use ironrail_rte::Rank;

use super::address::Address;
use super::dial::Timeouts;
use super::{State, Tcp};
use crate::recovery::Unfinished;
use crate::{Endpoint, Error, Health, LinkState, Patience, Receipt, Recover, Remains};

/// The kernel's pauses between attempts double, so a link that is down gets a new attempt after this long.
const REDIAL_TIMEOUT: Duration = Duration::from_secs(2);
/// Such an attempt is polled for this long, and then only when the links are checked.
const REDIAL_ATTENTION: Duration = Duration::from_millis(20);

/// What is kept of a link that may fail over.
#[derive(Default)]
pub(super) struct Recovery {
    pub(super) state: LinkState,
    pub(super) epoch: u64,
    /// Known once this side has connected.
    pub(super) address: Option<Address>,
    redial_at: Option<Instant>,
    remains: Vec<Remains>,
    refusal: Option<Error>,
}

impl Recovery {
    pub(super) fn is_down(&self) -> bool {
        matches!(self.state, LinkState::Down | LinkState::Refused)
    }
}

impl Tcp {
    fn recovery_of(&mut self, peer: Rank) -> Option<(Endpoint, &mut Recovery)> {
        let endpoint = *self.endpoints.get(&peer)?;
        Some((endpoint, self.peers[endpoint.0 as usize].recovery.as_mut()?))
    }

    /// Ends a connection or an attempt to make one, and goes on to a later epoch.
    pub(super) fn abort_connection(
        &mut self,
        endpoint: Endpoint,
        next_epoch: u64,
        error: Option<Error>,
    ) {
        let peer = &mut self.peers[endpoint.0 as usize];
        let (Some(recovery), false) = (&mut peer.recovery, matches!(peer.state, State::Broken(_)))
        else {
            return;
        };
        let epoch = std::mem::replace(&mut recovery.epoch, next_epoch);
        let stream = match std::mem::replace(&mut peer.state, State::Unconnected) {
            State::Open(stream, _) => Some(stream),
            _ => None,
        };
        recovery.state =
            if stream.is_none() && error.is_some() { LinkState::Refused } else { LinkState::Down };
        let mut remains = Remains {
            epoch,
            receipt: Receipt::default(),
            error,
            queues: Vec::new(),
            operations: Vec::new(),
        };
        if let Some(mut stream) = stream {
            let _ = rustix::event::epoll::delete(&self.epoll, &stream.socket);
            let log = stream.log.take().unwrap_or_default();
            remains.receipt.frames[0] = log.received;
            remains.queues.push(log.into_frames());
            let unfinished =
                |(token, operation)| Unfinished { token, operation, atomic_number: None };
            remains.operations.extend(stream.reset().into_iter().map(unfinished));
            recovery.remains.push(remains);
        } else if remains.error.is_some() {
            recovery.refusal = remains.error;
        }
        self.reports.link_changed(peer.rank, true);
    }

    /// Notes whether a link that is not down has stood still for too long.
    pub(super) fn note_stall(&mut self, endpoint: Endpoint, is_stalled: bool) {
        let peer = &mut self.peers[endpoint.0 as usize];
        match &mut peer.recovery {
            Some(recovery) if is_stalled && !recovery.is_down() => {
                recovery.state = LinkState::Stalled
            }
            Some(recovery) if recovery.state == LinkState::Stalled => {
                recovery.state = LinkState::Up
            }
            _ => return,
        }
        self.reports.link_changed(peer.rank, is_stalled);
    }

    pub(super) fn redial_if_due(&mut self, endpoint: Endpoint, now: Instant) {
        let peer = &mut self.peers[endpoint.0 as usize];
        if let Some(recovery) = &mut peer.recovery
            && recovery.redial_at.take_if(|due| *due <= now).is_some()
            && matches!(peer.state, State::Unconnected)
            && let Some(address) = recovery.address.clone()
        {
            let timeouts =
                Timeouts { connect: REDIAL_TIMEOUT.min(self.timeouts.connect), ..self.timeouts };
            self.start_dial(endpoint, &address, timeouts, Some(REDIAL_ATTENTION));
        }
    }
}

impl Recover for Tcp {
    fn enable(&mut self, patience: Patience) {
        self.patience = Some(patience);
    }

    fn expect_failover(&mut self, peer: Rank) {
        let endpoint = self.endpoint(peer);
        let peer = &mut self.peers[endpoint.0 as usize];
        if matches!(peer.state, State::Unconnected) {
            peer.recovery.get_or_insert_default();
        }
    }

    fn health(&self, peer: Rank) -> Health {
        let peer = self.endpoints.get(&peer).map(|endpoint| &self.peers[endpoint.0 as usize]);
        let (state, epoch) = match peer.map(|peer| &peer.recovery) {
            None => (LinkState::New, 0),
            // Its failure would be the peer's.
            Some(None) => (LinkState::Up, 0),
            Some(Some(recovery)) => (recovery.state, recovery.epoch),
        };
        Health { state, epoch, ..Health::default() }
    }

    fn abort(&mut self, peer: Rank, epoch: u64) -> bool {
        if let Some((endpoint, _)) = self.recovery_of(peer).filter(|found| found.1.epoch <= epoch) {
            self.abort_connection(endpoint, epoch + 1, None);
        }
        true
    }

    fn take_remains(&mut self, peer: Rank) -> Option<Remains> {
        let remains = &mut self.recovery_of(peer)?.1.remains;
        (!remains.is_empty()).then(|| remains.remove(0))
    }

    fn take_refusal(&mut self, peer: Rank) -> Option<Error> {
        self.recovery_of(peer)?.1.refusal.take()
    }

    fn redial(&mut self, peer: Rank, pause: Duration) {
        let Some((endpoint, recovery)) = self.recovery_of(peer) else { return };
        let now = Instant::now();
        recovery.redial_at =
            Some(recovery.redial_at.map_or(now + pause, |due| due.min(now + pause)));
        self.redial_if_due(endpoint, now);
        self.advance_dial(endpoint);
    }

    fn has_connections(&self) -> bool {
        self.peers.iter().any(|peer| matches!(peer.state, State::Open(..)))
    }
}
