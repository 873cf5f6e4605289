//! The calls of ULFM.

use ironrail_rte::Rank;

use super::agreement::Purpose;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::{CommId, Group, Request, Result, Runtime};

impl Engine {
    /// A communicator's failed members in the order of failing, each with its place among all failed peers.
    fn failed_members(&mut self, comm: CommId) -> Result<Vec<(usize, Rank)>> {
        let (comm, failed) = (self.objects.comms.get(comm)?, self.worker.pml.failed_peers());
        Ok(failed.iter().copied().enumerate().filter(|&(_, peer)| comm.has(peer)).collect())
    }
}

impl Runtime {
    /// Whether the job goes on after the death of a rank.
    pub fn survives_deaths(&self) -> bool {
        self.startup.config.rte.survives_deaths
    }

    /// Makes every operation on a communicator fail, on all its ranks, except agreements and shrinks. It waits for
    /// nobody.
    pub fn revoke(&self, comm: CommId) -> Result<()> {
        let mut outcome = Ok(());
        self.shared.complete(|engine| {
            let context = engine.objects.comms.get(comm).map(|comm| comm.context);
            outcome = context.map(|context| engine.revoke(context));
        });
        self.shared.with_lookups(Engine::progress);
        outcome
    }

    /// Whether this rank has heard that a communicator is revoked.
    pub fn is_revoked(&self, comm: CommId) -> Result<bool> {
        let context = self.with_comm(comm, |comm| comm.context)?;
        Ok(self.shared.test(|engine| engine.is_revoked(context).then_some(())).is_some())
    }

    /// The members that this rank knows to have failed, in the order of failing, and how many of them it has
    /// acknowledged.
    pub fn failed_members(&self, comm: CommId) -> Result<(Group, u32)> {
        self.shared.with_lookups(|engine| {
            engine.progress();
            let (failed, comm) = (engine.failed_members(comm)?, engine.objects.comms.get(comm)?);
            let acknowledged = failed.iter().filter(|it| it.0 < comm.failures_reported).count();
            Ok((failed.iter().map(|it| it.1).collect(), acknowledged as u32))
        })
    }

    /// Acknowledges the first `count` of them, and returns how many are acknowledged now.
    pub fn acknowledge_failures(&self, comm: CommId, count: usize) -> Result<u32> {
        self.shared.with(|engine| {
            let (failed, comm) = (engine.failed_members(comm)?, engine.objects.comms.get(comm)?);
            let end = failed.iter().take(count).next_back().map_or(0, |last| last.0 + 1);
            comm.failures_reported = comm.failures_reported.max(end);
            Ok(failed.iter().filter(|it| it.0 < comm.failures_reported).count() as u32)
        })
    }

    /// Starts to replace `flag` with the AND of the survivors' flags, or of the other group's. It fails on all ranks
    /// if a member has died that not all have acknowledged, and sets the flag even then.
    ///
    /// # Safety
    /// The flag stays alive and untouched until the request is complete or freed.
    pub unsafe fn start_agreeing(&self, comm: CommId, flag: *mut u32) -> Result<Request> {
        // SAFETY: the caller's promise.
        let (value, purpose) =
            (unsafe { flag.read() }, Purpose::Agree(Some(flag.expose_provenance())));
        self.shared.with_lookups(|engine| {
            engine.start_consensus(comm, value, purpose).inspect(|_| _ = engine.progress())
        })
    }

    /// The same, waiting for the outcome.
    pub fn agree_on_flag(&self, comm: CommId, flag: &mut u32) -> Result<()> {
        // SAFETY: the request is complete before the borrow ends.
        self.await_verdict("MPIX_Comm_agree", unsafe { self.start_agreeing(comm, flag) }?)
    }

    /// Starts to make a communicator of the survivors. The new id names nothing until the request is complete.
    pub fn start_shrinking(&self, comm: CommId) -> Result<(CommId, Request)> {
        self.shared.with_lookups(|engine| {
            let handler = engine.objects.comms.get(comm)?.handler.clone();
            let new = engine.objects.comms.reserve();
            let request =
                engine.start_consensus(comm, 0, Purpose::Shrink(new, [None; 2], handler))?;
            engine.progress();
            Ok((new, request))
        })
    }

    /// The same, waiting for it.
    pub fn shrink(&self, comm: CommId) -> Result<CommId> {
        let (new, request) = self.start_shrinking(comm)?;
        self.await_verdict("MPIX_Comm_shrink", request).map(|()| new)
    }

    fn await_verdict(&self, call: &'static str, request: Request) -> Result<()> {
        self.shared.wait(
            || BlockingCall(call, Awaited::Unknown),
            |engine| Some(engine.take(request)?.and_then(|status| engine.worker.check(status))),
        )
    }
}
