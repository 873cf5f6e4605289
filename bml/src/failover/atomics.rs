//! Atomics that a peer has [relayed](super::relay), since it cannot reach this rank's adapter.
//!
//! Other peers may still reach it, and its atomics are not atomic against a processor's. So this rank gives the
//! atomic to that adapter itself, and uses its processor only while the adapter has no connection at all.

use ironrail_btl::{Atomic, Operation, Remote, Token};
use ironrail_rte::Rank;

use super::path::Course;
use super::records::Record;
use crate::{Endpoints, Error, UserId};

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) origin: Rank,
    pub(super) token: Token,
    pub(super) module: usize,
    pub(super) word: Remote,
    pub(super) atomic: Atomic,
}

impl Endpoints {
    /// Starts the atomics that wait, in their order. Returns whether there were any.
    pub(super) fn start_relayed_atomics(&mut self) -> bool {
        let mut waiting = std::mem::take(&mut self.failover.atomics);
        let before = waiting.len();
        // Those behind one that must wait keep their place, unless they are for another adapter.
        let mut busy = Vec::new();
        waiting.retain(|&request| {
            let is_over = !busy.contains(&request.module)
                && self.try_atomic(request).unwrap_or_else(|error| {
                    self.fail_peer(request.origin, error);
                    true
                });
            busy.extend((!is_over).then_some(request.module));
            !is_over
        });
        self.failover.atomics = waiting;
        self.failover.atomics.len() < before
    }

    /// Returns false if it must wait.
    fn try_atomic(
        &mut self,
        request @ Request { origin, module, word, atomic, .. }: Request,
    ) -> Result<bool, Error> {
        let me = self.transports.rank();
        let link =
            (module < self.transports.modules().count()).then(|| self.transports.recovery(module));
        // An atomic that is in flight to the adapter has a connection.
        if !link.flatten().ok_or(Error::Garbled(origin))?.has_connections() {
            // SAFETY: the origin vouches for the word, as it would have to the adapter.
            let old = unsafe { atomic.apply(word.address) };
            self.answer_atomic(request, old);
            return Ok(true);
        }
        let rail = self.rail_to_module(me, module, true)?.ok_or(Error::Garbled(origin))?;
        if self.failover.diversion(rail).is_some_and(|diversion| diversion.course != Course::Direct)
        {
            return Ok(false);
        }
        let token = UserId::BML.token(self.failover.atomics_in_flight.vacant_key() as u32);
        // SAFETY: as above.
        let started = unsafe {
            Operation::Atomic(word, atomic).start(self.module(rail), rail.endpoint, token)
        };
        Ok(started.map(|()| self.failover.atomics_in_flight.insert(request)).is_ok())
    }

    /// This rank's adapter has carried out the atomic with this key.
    pub(crate) fn atomic_ended(&mut self, key: u32, old: u64) {
        if let Some(request) = self.failover.atomics_in_flight.try_remove(key as usize) {
            self.answer_atomic(request, old);
        }
    }

    fn answer_atomic(&mut self, Request { origin, token, .. }: Request, old: u64) {
        if let Some(peer) = self.troubled_peer(origin) {
            peer.tunnel.push_record(Record::Fetched { token, old });
        }
    }
}
