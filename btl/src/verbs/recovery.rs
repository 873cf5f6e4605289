//! The module's part in failover, and the counters that tell which atomics a peer has seen.
//!
//! An atomic leaves no trace at its target. So it follows a write of its number to a counter there. If the counter
//! lacks that number once the connection is closed, the atomic was not carried out, and can be repeated.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use ironrail_rte::Rank;
use ironrail_verbs::{Access, Buffer, ProtectionDomain, Remote, Result};

use super::Verbs;
use super::peer::State;
use crate::{Endpoint, Error, Health, LinkState, Patience, Recover, Remains};

/// A counter for each connection.
pub(super) struct Counters {
    memory: Buffer,
    free: Vec<u32>,
    /// Those from here on have never been taken.
    next: u32,
}

impl Counters {
    pub(super) fn new(domain: &ProtectionDomain, connections: usize) -> Result<Self> {
        let memory = Buffer::new(domain, connections * size_of::<u32>(), Access::REMOTE_WRITE)?;
        Ok(Self { memory, free: Vec::new(), next: 0 })
    }

    fn word(&self, index: u32) -> &AtomicU32 {
        // SAFETY: no more counters are taken than there can be connections, and only the adapter writes them too.
        unsafe { AtomicU32::from_ptr(self.memory.as_ptr().cast::<u32>().add(index as usize)) }
    }

    pub(super) fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| (self.next, self.next += 1).0)
    }

    pub(super) fn give_back(&mut self, index: u32) {
        self.word(index).store(0, Ordering::Release);
        self.free.push(index);
    }

    pub(super) fn remote(&self, index: u32) -> Remote {
        self.memory.remote(index as usize * size_of::<u32>())
    }
}

impl Verbs {
    pub(super) fn atomics_seen(&self, peer: Endpoint) -> u32 {
        let counter = self.counters.as_ref().zip(self.peers[peer.0 as usize].counter);
        counter.map_or(0, |(counters, index)| counters.word(index).load(Ordering::Acquire))
    }
}

impl Recover for Verbs {
    fn enable(&mut self, patience: Patience) {
        self.patience = Some(patience);
    }

    fn health(&self, peer: Rank) -> Health {
        let Some(&endpoint) = self.by_rank.get(&peer) else {
            let state = if self.broken.is_some() { LinkState::Refused } else { LinkState::New };
            return Health { state, ..Health::default() };
        };
        let (peer, connections) = (&self.peers[endpoint.0 as usize], &self.connections);
        let state = match connections.is_down(endpoint) {
            // Its remains come first.
            _ if self.aborted.contains(&endpoint) => LinkState::New,
            true if connections.is_dismantling(endpoint) => LinkState::New,
            true if peer.is_refused || self.broken.is_some() => LinkState::Refused,
            true => LinkState::Down,
            false if self.stalled.contains(&endpoint) => LinkState::Stalled,
            false if peer.is_known_to_work => LinkState::Up,
            false => LinkState::New,
        };
        Health {
            state,
            epoch: connections.epoch(endpoint),
            atomics_seen: self.atomics_seen(endpoint),
            oldest_atomic: peer.operations.iter().find_map(|operation| operation.atomic_number),
        }
    }

    fn abort(&mut self, peer: Rank, epoch: u64) -> bool {
        let Some(&endpoint) = self.by_rank.get(&peer) else { return true };
        self.with_connections(|connections, port, _| {
            if connections.epoch(endpoint) <= epoch {
                port.peers[endpoint.0 as usize].is_known_to_work = false;
                connections.abort(port, endpoint, epoch + 1);
            }
        });
        !self.connections.is_dismantling(endpoint)
    }

    fn take_remains(&mut self, peer: Rank) -> Option<Remains> {
        let remains = &mut self.peers[self.by_rank.get(&peer)?.0 as usize].remains;
        (!remains.is_empty()).then(|| remains.remove(0))
    }

    fn take_refusal(&mut self, peer: Rank) -> Option<Error> {
        let peer = &mut self.peers[self.by_rank.get(&peer)?.0 as usize];
        (peer.state == State::Closed).then(|| peer.error.take())?
    }

    fn redial(&mut self, peer: Rank, pause: Duration) {
        if let Some(&endpoint) = self.by_rank.get(&peer).filter(|_| self.broken.is_none()) {
            self.connections.redial(endpoint, self.opened_at.elapsed() + pause);
        }
    }

    fn has_connections(&self) -> bool {
        self.connections.used().iter().any(|peer| self.peers[peer.0 as usize].state != State::Made)
    }
}
