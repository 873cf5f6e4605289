//! The blocking collectives that need no schedule: one round in the shared memory of a node, or of messages.

use std::cell::RefCell;

use ironrail_coll::{Exchange, ExchangeCall, Operation, ShortCall, ShortRun, SplitCall};

use crate::communicators::table::no_such_comm;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::tools::hang_report::name_of;
use crate::{CommId, Result, Runtime};

/// How many more times a collective looks for another rank in shared memory before its first poll of the
/// transports, which is about a microsecond, and between two later ones.
const FIRST_TRIES: u32 = 1500;
pub(super) const TRIES_PER_POLL: u32 = 64;

impl Engine {
    /// `None` if the call needs a schedule. Otherwise its outcome, or its run if some rank has yet to come.
    ///
    /// # Safety
    /// As for [`Runtime::try_short_collective`].
    #[inline(always)]
    unsafe fn begin_short(
        &mut self,
        comm: CommId,
        call: ShortCall,
        tries: u32,
    ) -> Option<Result<Result<()>, ShortRun>> {
        let pml = &mut self.worker.pml;
        let team = self.objects.comms.team(comm)?;
        // SAFETY: the caller's promise is passed on, and the run is that team's.
        unsafe {
            let mut run = team.begin_short(call, pml)?;
            Some(team.end_short(&mut run, tries, pml).map(|outcome| Ok(outcome?)).ok_or(run))
        }
    }
}

impl Runtime {
    #[inline(always)]
    pub(super) fn tries(&self, with_a_cpu: u32) -> u32 {
        if self.shared.is_crowded() { 0 } else { with_a_cpu }
    }

    /// Does a collective in the usual short case, and otherwise nothing, not even checks.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers). A reduction has a kernel, and its blocks are whole elements.
    #[inline(always)]
    pub unsafe fn try_short_collective(&self, comm: CommId, call: ShortCall) -> Option<Result<()>> {
        let begun = self.shared.if_biased(
            #[inline(always)]
            // SAFETY: the caller's promise is passed on.
            |engine| unsafe { engine.begin_short(comm, call, self.tries(FIRST_TRIES)) },
        );
        // SAFETY: likewise.
        Some(begun??.unwrap_or_else(|run| unsafe { self.finish_short(comm, call.operation, run) }))
    }

    /// The same for a collective whose blocks go straight to their ranks.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(never)]
    pub unsafe fn try_exchange(&self, comm: CommId, call: ExchangeCall<'_>) -> Option<Result<()>> {
        let exchange = RefCell::new(Exchange::default());
        let start = |Engine { objects, worker, .. }: &mut Engine| {
            let team = objects.comms.team(comm).ok_or(())?;
            // SAFETY: the caller lends the buffers until this call returns, after the exchange.
            unsafe { team.begin_exchange(call, &mut exchange.borrow_mut(), &mut worker.pml) }
                .ok_or(())
        };
        let outcome = self.shared.start_and_wait(
            |()| BlockingCall(name_of(call.operation), Awaited::Collective(comm)),
            start,
            |engine, ()| exchange.borrow_mut().poll(&mut engine.worker.pml).map(Ok),
        );
        outcome.ok().map(|outcome| Ok(outcome?))
    }

    /// Like [`try_short_collective`](Self::try_short_collective) for any caller, at some more cost.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(never)]
    pub(super) unsafe fn run_if_short(&self, comm: CommId, call: &SplitCall) -> Option<Result<()>> {
        let begun = self.shared.with(|engine| {
            let short = call.as_short(engine.objects.comms.team(comm)?)?;
            // SAFETY: the caller lends the buffers, and `as_short` has seen to the rest.
            unsafe { engine.begin_short(comm, short, self.tries(TRIES_PER_POLL)) }
        });
        // SAFETY: likewise.
        Some(begun?.unwrap_or_else(|run| unsafe { self.finish_short(comm, call.operation(), run) }))
    }

    /// # Safety
    /// The run was begun on that communicator, and its buffers are still lent.
    #[inline(never)]
    unsafe fn finish_short(
        &self,
        comm: CommId,
        operation: Operation,
        mut run: ShortRun,
    ) -> Result<()> {
        self.shared.wait(
            || BlockingCall(name_of(operation), Awaited::Collective(comm)),
            |Engine { objects, worker, awaits_memory, .. }| {
                let outcome = match objects.comms.team(comm) {
                    // SAFETY: the handle still names the team that began it, and the wait ends with the run.
                    Some(team) => unsafe {
                        team.end_short(&mut run, self.tries(TRIES_PER_POLL), &mut worker.pml)
                    }
                    .map(|outcome| Ok(outcome?)),
                    None => Some(Err(no_such_comm())),
                };
                let outcome = outcome.or_else(|| {
                    let cause = objects.comms.find(comm)?.broken_by?;
                    Some(Err(worker.error_of(cause)))
                });
                *awaits_memory = outcome.is_none();
                outcome
            },
        )
    }
}
