//! Ends the receives that wait for a failed peer.
//!
//! The layers below end the operations that name the peer, once no device can touch their buffers. Only a
//! communicator knows which process a source stands for.
//!
//! | a receive or probe | fails |
//! |---|---|
//! | from a failed rank | unless a whole message from it has come |
//! | from any source | once for each failure in its communicator, and always if no peer is left |
//! | the same, under `mpi_ft_enable` | when it is waited for, while a failure has not been acknowledged |
//! | of a collective | also once a death in its communicator is settled |

use ironrail_pml::{Pattern, RequestId, Stale};
use ironrail_rte::Rank;

use crate::communicators::communicator::Comm;
use crate::engine::Engine;
use crate::partitioned::pairing::partitioned_sender;
use crate::requests::special::Special;
use crate::{CommId, Error, Request, Result, Status};

impl Comm {
    /// The first among the `failed` peers that could send here, and has not been acknowledged.
    fn unacknowledged(&self, failed: &[Rank]) -> Option<Rank> {
        let new = failed[self.failures_reported..].iter();
        new.copied().find(|&rank| self.peers().rank_of(rank).is_some())
    }

    /// The one among the `failed` peers because of which nothing may ever match a pattern. `me` is `None` where
    /// wildcards are left to those who wait for them.
    fn lost_source(&self, pattern: Pattern, failed: &[Rank], me: Option<Rank>) -> Option<Rank> {
        let peers = self.peers();
        let if_failed = |source| Some(peers.member(source)).filter(|peer| failed.contains(peer));
        match (pattern.context() == self.context.user(), pattern.source()) {
            (true, Some(source)) => if_failed(source),
            (true, None) => self.unacknowledged(failed).filter(|_| me.is_some()).or_else(|| {
                let me = me?;
                let is_alone = peers.members().all(|peer| peer == me || failed.contains(&peer));
                failed.iter().copied().find(|&rank| is_alone && peers.rank_of(rank).is_some())
            }),
            (false, source) => match source.and_then(|it| partitioned_sender(it, peers.size())) {
                Some(sender) => if_failed(sender),
                None => self.broken_by.or_else(|| {
                    self.source(pattern.context(), source?).filter(|peer| failed.contains(peer))
                }),
            },
        }
    }
}

impl Engine {
    /// Returns whether there were any.
    pub(super) fn fail_receives(&mut self) -> bool {
        let (comms, mut wildcards) = (&self.objects.comms, Vec::new());
        let me = (!self.faults.is_tolerant).then_some(comms.me);
        let happened = self.worker.pml.fail_receives(|pattern, failed| {
            let peer = comms.with_context(pattern.context())?.lost_source(pattern, failed, me)?;
            wildcards.extend(pattern.source().is_none().then_some(pattern));
            Some(peer)
        });
        wildcards.into_iter().for_each(|pattern| self.mark_reported(pattern));
        happened
    }

    fn mark_reported(&mut self, wildcard: Pattern) {
        let comm = self.objects.comms.with_context_mut(wildcard.context());
        if let Some(comm) = comm.filter(|_| !self.faults.is_tolerant) {
            comm.failures_reported = self.worker.pml.failed_peers().len();
        }
    }

    fn doubted_wildcard(&self, pattern: Pattern) -> Option<Rank> {
        let comm = self.objects.comms.with_context(pattern.context())?;
        let is_doubted = self.faults.is_tolerant && pattern.source().is_none();
        comm.unacknowledged(self.worker.pml.failed_peers()).filter(|_| is_doubted)
    }

    /// For a request that is not complete: its status, if it is a wildcard that reports a death and goes on.
    #[inline]
    pub(crate) fn check_wildcard(&mut self, id: RequestId) -> Option<Status> {
        if !self.faults.keeps_wildcards || !self.worker.has_news() {
            self.give_up_wildcard(id);
            return None;
        }
        let pattern = self.worker.pml.waiting_wildcard(id)?;
        self.doubted_wildcard(pattern).map(|_| Status::of_unacknowledged_failure(pattern.context()))
    }

    /// Has such a wildcard fail instead, and returns whether it is one.
    #[inline(always)]
    pub(crate) fn give_up_wildcard(&mut self, id: RequestId) -> bool {
        self.worker.has_news() && self.fail_wildcard(id)
    }

    #[cold]
    fn fail_wildcard(&mut self, id: RequestId) -> bool {
        let pattern = self.worker.pml.waiting_wildcard(id);
        let peer = pattern.and_then(|pattern| self.doubted_wildcard(pattern));
        peer.map(|peer| self.worker.pml.fail_wildcard(id, peer)).is_some()
    }

    /// Ends a wait for all of some requests if one has failed, since the others may need this rank to recover first.
    #[cold]
    pub(crate) fn cut_wait_short(
        &mut self,
        requests: &mut [impl crate::StoredRequest],
        mut has_failed: bool,
        report: &mut dyn FnMut(usize, Status),
    ) -> Result<Option<()>, Stale> {
        if !self.faults.is_tolerant || !self.faults.keeps_wildcards {
            return Ok(None);
        }
        for request in requests.iter_mut() {
            has_failed |=
                self.if_ended(&mut request.get(), false, Status::has_failed)? == Some(true);
        }
        if !has_failed {
            return Ok(None);
        }
        for (index, request) in requests.iter_mut().enumerate() {
            report(
                index,
                request
                    .update(|request| self.if_ended(request, true, |status| status))?
                    .unwrap_or(Status::PENDING),
            );
        }
        Ok(Some(()))
    }

    /// The error of a probe that has found nothing, if it has one.
    #[inline]
    pub(crate) fn fail_probe(&mut self, pattern: Pattern) -> Option<Error> {
        let (pml, comms) = (&self.worker.pml, &self.objects.comms);
        pml.failure()?;
        let me = (!self.faults.is_tolerant).then_some(comms.me);
        let lost =
            comms.with_context(pattern.context())?.lost_source(pattern, pml.failed_peers(), me);
        // The component itself may have closed.
        let peer = lost.or_else(|| self.doubted_wildcard(pattern).or(pml.failed_peer(comms.me)))?;
        if pattern.source().is_none() {
            self.mark_reported(pattern);
        }
        self.worker.check_link(peer).err()
    }

    /// Takes the error of an operation that could not start. ULFM has its own errors come at the completion.
    #[cold]
    #[inline(never)]
    pub(crate) fn defer_fault(&mut self, comm: CommId, error: Error) -> Result<Request> {
        let is_deferred = self.faults.is_tolerant || !error.is_lost_link();
        let comm = self.objects.comms.find(comm).filter(|_| is_deferred);
        let status = comm.and_then(|comm| Status::of_fault(comm.context.user(), &error));
        Ok(self.objects.specials.add(Special::Verdict(Some(status.ok_or(error)?))))
    }
}
