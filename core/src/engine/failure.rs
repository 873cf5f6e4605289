//! What becomes of a rank that has lost the link to a peer.
//!
//! The layers below end the operations that name the peer, once no device can touch their buffers. Here
//! the waiting receives are ended, since only a communicator knows which rank a source stands for.
//!
//! | a receive or probe | fails |
//! |---|---|
//! | from a lost rank | unless a whole message from it has come |
//! | from any source | once for each failure in its communicator, and always if no peer is left |
//! | of a collective | if any member is lost |
//!
//! If every error handler would end the job, the first thread to notice does so at once: the program may
//! be waiting for something else, or not be in MPI at all.

use std::io::{self, Write};

use ironrail_pml::Pattern;
use ironrail_rte::Rank;

use super::Engine;
use super::unwinding::without_unwinding;
use crate::communicators::communicator::Comm;
use crate::partitioned::pairing::partitioned_sender;
use crate::{Error, Group};

impl Comm {
    /// The one among the `failed` peers because of which nothing may ever match a pattern.
    fn lost_source(&self, pattern: Pattern, failed: &[Rank], me: Rank) -> Option<Rank> {
        let peers = self.peers();
        let if_failed = |source| Some(peers.member(source)).filter(|peer| failed.contains(peer));
        let first_in = |group: &Group, ranks: &[Rank]| {
            ranks.iter().copied().find(|&rank| group.rank_of(rank).is_some())
        };
        match (pattern.context() == self.context.user(), pattern.source()) {
            (true, Some(source)) => if_failed(source),
            (true, None) => first_in(peers, &failed[self.failures_reported..]).or_else(|| {
                let is_alone = peers.members().all(|peer| peer == me || failed.contains(&peer));
                first_in(peers, failed).filter(|_| is_alone)
            }),
            (false, source) => match source.and_then(|it| partitioned_sender(it, peers.size())) {
                Some(sender) => if_failed(sender),
                None => self.lost_member(failed),
            },
        }
    }
}

impl Engine {
    /// Ends the job, or else the receives that wait in vain. Returns whether there were any.
    pub(super) fn handle_failures(&mut self) -> bool {
        let (pml, comms) = (&self.worker.pml, &self.objects.comms);
        if pml.failure().is_none() || self.ending {
            return false;
        }
        self.first_failure.note();
        let count = Some(pml.failed_peers().len());
        let is_new = std::mem::replace(&mut self.failures_survived, count) != count;
        if pml.endpoints().is_beyond_recovery() || is_new && !self.objects.return_errors() {
            self.end_job();
        }
        let mut wildcards = Vec::new();
        let happened = self.worker.pml.fail_receives(|pattern, failed| {
            let peer =
                comms.with_context(pattern.context())?.lost_source(pattern, failed, comms.me)?;
            wildcards.extend(pattern.source().is_none().then_some(pattern));
            Some(peer)
        });
        wildcards.into_iter().for_each(|pattern| self.mark_reported(pattern));
        happened
    }

    fn mark_reported(&mut self, wildcard: Pattern) {
        if let Some(comm) = self.objects.comms.with_context_mut(wildcard.context()) {
            comm.failures_reported = self.worker.pml.failed_peers().len();
        }
    }

    /// The error of a probe that has found nothing, if it has one.
    #[inline]
    pub(crate) fn fail_probe(&mut self, pattern: Pattern) -> Option<Error> {
        let (pml, comms) = (&self.worker.pml, &self.objects.comms);
        pml.failure()?;
        let comm = comms.with_context(pattern.context())?;
        let lost = comm.lost_source(pattern, pml.failed_peers(), comms.me);
        // The component itself may have closed.
        let peer = lost.or_else(|| pml.failed_peer(comms.me))?;
        if pattern.source().is_none() {
            self.mark_reported(pattern);
        }
        self.worker.check_link(peer).err()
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
