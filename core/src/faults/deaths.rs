//! What becomes of a rank whose peer has failed.
//!
//! Unless the job survives deaths, or some error handler returns, the first thread to notice ends the job at once:
//! the program may be waiting for something else, or not be in MPI at all.

use std::io::{self, Write};

use ironrail_bml::{Error as PeerError, Parting};
use ironrail_rte::{JobId, Rank};

use crate::communicators::context::ContextId;
use crate::engine::Engine;
use crate::engine::unwinding::without_unwinding;
use crate::names::{WireName, job_of};

/// The most polls that take in what a dead process has sent.
const LAST_POLLS: usize = 1000;
const MOST_OBITUARIES: usize = 8192;

impl Engine {
    /// Ends the job, or else the receives that wait in vain. Returns whether there were any.
    pub(crate) fn handle_failures(&mut self) -> bool {
        let pml = &self.worker.pml;
        if pml.failure().is_none() || self.ending {
            return false;
        }
        let count = pml.failed_peers().len();
        let before = self.faults.survived.replace(count);
        let goes_on = || self.faults.is_tolerant || self.objects.return_errors();
        let is_aloof = |peer| self.faults.aloof.contains(peer);
        let new = &pml.failed_peers()[before.unwrap_or(0)..];
        let is_harmless =
            before == Some(count) || !self.faults.aloof.is_empty() && new.iter().all(is_aloof);
        if !is_harmless {
            self.note_failure();
        }
        if pml.endpoints().is_beyond_recovery() || !is_harmless && !goes_on() {
            self.end_job();
        }
        for index in before.unwrap_or(0)..count {
            self.mourn(self.worker.pml.failed_peers()[index]);
        }
        self.fail_receives()
    }

    /// Where a death ends the job, its launcher gets time to name the cause.
    pub(crate) fn note_failure(&self) {
        if !self.faults.is_tolerant {
            self.first_failure.note();
        }
    }

    fn mourn(&mut self, peer: Rank) {
        for context in self.contexts_with(peer) {
            let comm = self.objects.comms.with_context_mut(context.user());
            comm.into_iter().for_each(|comm| comm.team.close_shortcuts());
            self.pass_revocation_on(context);
        }
        match self.rte.overseer().filter(|_| self.faults.is_tolerant) {
            _ if self.faults.confirmed.contains(&peer) => {}
            Some(overseer) => {
                let name = self.worker.names().of(peer);
                overseer.suspect(job_of(name), Rank(name[2]));
            }
            None => {
                self.faults.confirmed.push(peer);
                self.look_after_job_of(peer);
                self.settle_deaths(self.faults.confirmed.len());
            }
        }
    }

    /// The rest of a lost stranger's job has probably died too, which only links to them can show.
    fn look_after_job_of(&mut self, peer: Rank) {
        let (names, endpoints) = (self.worker.names(), self.worker.pml.endpoints());
        let job = job_of(names.of(peer));
        let others = endpoints.strangers().filter(|&other| job_of(names.of(other)) == job);
        others.collect::<Vec<_>>().into_iter().for_each(|other| self.make_contact(other));
    }

    fn contexts_with(&self, peer: Rank) -> Vec<ContextId> {
        self.objects.comms.all().filter(|comm| comm.has(peer)).map(|comm| comm.context).collect()
    }

    /// Takes in the launcher's notices, and returns how many deaths are confirmed now.
    pub(crate) fn take_deaths(&mut self, deaths: Vec<(JobId, Rank)>) -> usize {
        if !self.ending {
            self.worker.pml.request_full_poll();
            let _ = (0..LAST_POLLS).all(|_| self.progress());
        }
        let names = self.worker.names();
        for (job, rank) in deaths {
            match names.find_in(job, rank).filter(|&it| self.worker.pml.endpoints().knows(it)) {
                Some(peer) => self.confirm_death(peer),
                None => self.faults.obituaries.push_back((job, rank)),
            }
        }
        let surplus = self.faults.obituaries.len().saturating_sub(MOST_OBITUARIES);
        self.faults.obituaries.drain(..surplus);
        // The first closes the links, and the second ends what waits for them.
        let _ = [(); 2].map(|()| self.progress());
        self.faults.confirmed.len()
    }

    /// For a process that has just been introduced.
    pub(crate) fn check_obituaries(&mut self, peer: Rank, name: WireName) {
        if self.faults.obituaries.contains(&(job_of(name), Rank(name[2]))) {
            self.confirm_death(peer);
            self.settle_deaths(self.faults.confirmed.len());
        }
    }

    pub(super) fn confirm_death(&mut self, peer: Rank) {
        let has_contact = self.worker.pml.has_contact(peer);
        let (names, endpoints) = (self.worker.names(), self.worker.pml.endpoints_mut());
        if peer == self.objects.comms.me || self.faults.confirmed.contains(&peer) {
            return;
        } else if endpoints.parting(peer) != Parting::No {
            return endpoints.forget(peer);
        }
        match self.rte.overseer() {
            _ if self.faults.is_tolerant => {}
            Some(_) if !has_contact && !names.table.is_of_own_job(peer) => {
                self.faults.aloof.push(peer)
            }
            Some(overseer) if !names.table.is_of_own_job(peer) => {
                overseer.share_fate();
                without_unwinding(|| self.rte.abort(1))
            }
            // The launcher is ending this job.
            Some(_) => return,
            None => {}
        }
        endpoints.fail_peer(peer, PeerError::Other(format!("{} has died", names.describe(peer))));
        self.faults.confirmed.push(peer);
    }

    /// Gives up the collectives with the first so many confirmed dead.
    pub(crate) fn settle_deaths(&mut self, confirmed: usize) {
        for index in self.objects.comms.dead.len()..confirmed {
            let peer = self.faults.confirmed[index];
            self.objects.comms.dead.push(peer);
            for context in self.contexts_with(peer) {
                let comm = self.objects.comms.with_context(context.user());
                self.interrupt(context, peer, comm.is_some_and(|comm| comm.is_internal));
            }
            self.worker.pml.recheck_receives();
        }
    }

    /// Ends a communicator's collectives and, if it `closes`, its messages too. `cause` is a failed member, or
    /// [`REVOKED`](ironrail_pml::REVOKED).
    pub(crate) fn interrupt(&mut self, context: ContextId, cause: Rank, closes: bool) {
        let crate::worker::Worker { pml, collectives, .. } = &mut self.worker;
        pml.endpoints_mut().keep_news();
        self.objects.comms.break_up(context, cause, closes);
        collectives.abort(context.collective(), cause, pml);
        if closes {
            pml.interrupt(context.user(), cause);
            pml.interrupt(context.collective(), cause);
        }
    }

    /// It keeps the lock, so that no other thread gets back a buffer that a device may still be using.
    #[cold]
    fn end_job(&self) -> ! {
        self.first_failure.await_launcher();
        if let Some(failure) = self.worker.pml.failure() {
            let line = format!("ironrail: {}: {failure}\n", ironrail_rte::host_name());
            let _ = io::stderr().write_all(line.as_bytes());
        }
        without_unwinding(|| self.rte.abort(1))
    }
}
