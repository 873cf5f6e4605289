//! Tells all members that a communicator is revoked.
//!
//! Each member that hears of it tells those 1, 2, 4 and so on places after it in the ring. It also makes sure of the
//! next one that can pass the word on: if that has died or has freed the communicator, it goes on to the one after.
//! Until one answers, it keeps the communicator, even if the program frees it.

use ironrail_pml::REVOKED;
use ironrail_rte::Rank;

use crate::communicators::context::ContextId;
use crate::communicators::row::Row;
use crate::engine::Engine;
use crate::engine::signals::Signal;

impl Engine {
    /// A communicator's members from this rank on, by their distance, and their number.
    fn ring(&self, context: ContextId) -> Option<(impl Fn(u32) -> Rank + use<>, u32)> {
        let comm = self.objects.comms.with_context(context.user())?;
        let row = Row::new(&self.worker.names(), &comm.group, comm.remote.as_ref());
        let (own, size) = (row.place_of(self.objects.comms.me)?, row.size());
        Some((move |distance| row.member((own + distance) % size), size))
    }

    pub(super) fn is_revoked(&self, context: ContextId) -> bool {
        let comm = self.objects.comms.with_context(context.user());
        comm.is_some_and(|comm| comm.closed_by == Some(REVOKED))
    }

    pub(super) fn revoke(&mut self, context: ContextId) {
        let Some((member, size)) = self.ring(context).filter(|_| !self.is_revoked(context)) else {
            return;
        };
        self.interrupt(context, REVOKED, true);
        self.tell_next(context);
        for distance in (1..u32::BITS).map(|bit| 1 << bit).take_while(|&it| it < size) {
            self.signal(member(distance), (Signal::Revoke, true), &[context.0]);
        }
    }

    fn tell_next(&mut self, context: ContextId) {
        let hold = self.objects.comms.hold_context(context);
        self.faults.relaying.retain(|it| it.0 != context);
        let Some((member, size)) = self.ring(context) else { return };
        let comm = self.objects.comms.with_context(context.user());
        let mut later = comm.map_or(size, |comm| comm.revocation_reach + 1)..size;
        let Some(next) = later.find(|&distance| self.is_reachable(member(distance))) else {
            return;
        };
        self.signal(member(next), (Signal::Revoke, true), &[context.0]);
        self.faults.relaying.extend(hold.map(|hold| (context, hold)));
        let comm = self.objects.comms.with_context_mut(context.user());
        comm.into_iter().for_each(|comm| comm.revocation_reach = next);
    }

    /// The member that this rank counts on.
    fn last_told(&self, context: ContextId) -> Option<Rank> {
        let comm = self.objects.comms.with_context(context.user())?;
        Some(self.ring(context).filter(|_| self.is_revoked(context))?.0(comm.revocation_reach))
    }

    /// For a communicator that has lost a member.
    pub(super) fn pass_revocation_on(&mut self, context: ContextId) {
        if self.last_told(context).is_some_and(|member| !self.is_reachable(member)) {
            self.tell_next(context);
        }
    }

    pub(crate) fn hear_revocation(&mut self, from: Rank, context: ContextId) {
        match self.objects.comms.with_context(context.user()) {
            Some(comm) if comm.has(from) => {
                self.revoke(context);
                self.signal(from, (Signal::Relaying, true), &[context.0]);
            }
            None if self.objects.creations.is_reserved(context) => {
                self.faults.revoked_early.push((from, context))
            }
            _ => self.signal(from, (Signal::Absent, true), &[context.0]),
        }
    }

    pub(crate) fn hear_relaying(&mut self, from: Rank, context: ContextId) {
        if self.last_told(context) == Some(from) {
            self.faults.relaying.retain(|it| it.0 != context);
        }
    }

    pub(crate) fn hear_absence(&mut self, from: Rank, context: ContextId) {
        if self.last_told(context) == Some(from) {
            self.tell_next(context);
        }
    }

    /// Returns whether a communicator that was revoked early has been made, or given up.
    pub(crate) fn advance_revocations(&mut self) -> bool {
        let early = std::mem::take(&mut self.faults.revoked_early);
        early.iter().for_each(|&(from, context)| self.hear_revocation(from, context));
        self.faults.revoked_early.len() < early.len()
    }
}
