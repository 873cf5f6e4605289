//! How a rank ends the world model, and leaves its job.
//!
//! ```text
//! all ranks:       flush | barrier | take in the last messages, flush | barrier: does any rank stay?
//! if none stays:   last fence | close the transports | tell the launcher
//! ```
//!
//! Ranks stay for the sake of sessions. Each then [departs](Runtime::depart) when its process exits.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironrail_datatype::{Op, Primitive};
use ironrail_rte::{Rank, Rte};

use super::launcher::quietly;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::tools::report;
use crate::{Buffer, Call, CommId, Error, Result, Runtime, predefined_reduction};

const FINALIZE: &str = "MPI_Finalize";

impl Runtime {
    /// Peers keep polling until this rank leaves, so this ends even if nobody receives.
    fn flush_messages(&self) {
        self.shared.wait(
            || BlockingCall(FINALIZE, Awaited::Unknown),
            |engine| engine.worker.pml.is_flushed().then_some(()),
        );
    }

    fn report(&self) {
        if self.reports.swap(false, Relaxed) {
            let text = quietly(|| {
                self.shared.with_addresses(|engine| report::text(&mut engine.worker.pml))
            });
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }

    fn all_ranks(&self) -> Result<CommId> {
        self.finalizing_comm
            .get_or_init(|| self.shared.with(|engine| engine.objects.comms.for_finalizing()))
            .clone()
    }

    /// Whether a process that has left its job is sure to be taken back for a later session.
    pub fn can_rejoin(&self) -> bool {
        self.rte.has_own_launcher()
    }

    /// Tells the launcher whether a session or the world model is open.
    pub fn report_in_use(&self, is_in_use: bool) -> Result<()> {
        self.rte.report_in_use(is_in_use).map_err(Error::other)
    }

    /// The outcome of a barrier of all ranks. A rank that has lost all others needs none, if they know that
    /// too. They may not where its component has closed.
    fn unless_cut_off(&self, outcome: Result<()>) -> Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        let is_cut_off = self.shared.with(|engine| {
            let has_failed = |rank| engine.worker.pml.failed_peer(Rank(rank)).is_some();
            (0..self.rte.size()).all(|rank| has_failed(rank) != (Rank(rank) == self.rank()))
        });
        if is_cut_off && error.is_lost_link() {
            return Ok(());
        }
        // Programs seldom check, and the launcher will only say that this rank has not finalized.
        self.await_launcher();
        let line = format!("ironrail: rank {} cannot finalize: {error}\n", self.rank());
        let _ = io::stderr().write_all(line.as_bytes());
        Err(error)
    }

    /// In place of a barrier, which a death would break. Returns whether any rank `stays`.
    fn agree_to_finalize(&self, stays: bool) -> Result<bool> {
        let mut all_leave = (!stays).into();
        match self.agree_on_flag(self.all_ranks()?, &mut all_leave) {
            Err(error) if !error.is_lost_link() => Err(error),
            _ => Ok(all_leave == 0),
        }
    }

    /// Waits until every rank has begun to finalize. Sessions go on meanwhile.
    pub fn begin_finalize(&self, has_sessions: bool) -> Result<()> {
        self.close_files_of(|session| session.is_none() || !has_sessions);
        self.shared.with(|engine| {
            engine.finalizing = true;
            if !has_sessions {
                engine.worker.pml.finish();
            }
        });
        self.flush_messages();
        if !has_sessions {
            self.report();
        }
        if self.survives_deaths() {
            return self.agree_to_finalize(false).map(drop);
        }
        self.unless_cut_off(self.barrier(self.all_ranks()?))
    }

    /// Completes what the world model has left under way. Returns whether some rank `has_sessions`:
    /// all then stay in the job, and otherwise all must [`leave`](Self::leave).
    pub fn end_finalize(&self, has_sessions: bool) -> Result<bool> {
        // A receive that was freed may have matched only now, and still need its sender.
        self.shared.with(|engine| {
            engine.worker.pml.request_full_poll();
            while engine.progress() {}
            if !has_sessions {
                engine.worker.pml.cancel_receives();
            }
        });
        self.flush_messages();
        // After this, no rank needs anything more from us.
        let mut stays = u8::from(has_sessions);
        let reduction = predefined_reduction(Op::BitOr, &Primitive::Byte.into())?;
        let call =
            Call::Allreduce { input: None, output: Buffer::bytes(&raw mut stays, 1), reduction };
        if self.survives_deaths() {
            stays = self.agree_to_finalize(has_sessions)?.into();
        } else {
            // SAFETY: the buffer is the local above.
            self.unless_cut_off(unsafe { self.collective(self.all_ranks()?, call) })?;
        }
        self.flush_messages();
        self.shared.with(|engine| engine.finalizing = false);
        Ok(stays != 0)
    }

    /// Waits for every rank, and leaves the job. After an error the runtime is leaked, since peers
    /// may still be using memory that it owns.
    pub fn finalize(self) -> Result<()> {
        match self.begin_finalize(false).and_then(|()| self.end_finalize(false)) {
            Ok(_) => self.leave().map(drop),
            Err(error) => {
                self.abandon();
                Err(error)
            }
        }
    }

    /// Leaves a job whose ranks have all finalized. The result is for a later [`open`](Self::open).
    pub fn leave(self) -> Result<Arc<dyn Rte>> {
        // A provider acknowledges a peer's last message only while it is polled, and that peer waits
        // for this before it comes to the fence. So does a peer whose rail has lost our last message.
        let is_unattended = self.background.get().is_some_and(Option::is_none);
        let must_poll = self.shared.with(|engine| {
            engine.worker.pml.must_be_polled()
                || engine.faults.is_tolerant
                || is_unattended && engine.worker.pml.endpoints().may_fail_over()
        });
        self.close(must_poll)
    }

    /// Leaves the job at the end of a process that has had sessions. It serves its peers until they
    /// end too. Where the launcher allows, it does not wait for ranks that have met no other.
    pub fn depart(self) -> Result<Arc<dyn Rte>> {
        self.close_files_of(|_| true);
        if self.startup.is_outside() {
            return Ok(self.rte);
        }
        if self.rte.serves_subgroups() {
            self.shared.with(|engine| engine.worker.pml.finish());
            self.flush_messages();
            self.report();
            let must_poll = self.background.get().is_some();
            return self.close(must_poll);
        }
        let rte = self.rte.clone();
        match self.join_all("the process's exit") {
            Ok(()) => self.finalize().map(|()| rte),
            Err(error) => {
                self.abandon();
                Err(error)
            }
        }
    }

    fn close(self, must_poll: bool) -> Result<Arc<dyn Rte>> {
        self.part_from_all(FINALIZE);
        self.await_launcher();
        quietly(|| {
            self.shared.with(|engine| engine.ending = true);
            let groups = self.startup.groups();
            let leave = || self.rte.leave(groups.as_ref());
            let left =
                if must_poll { self.while_polling(FINALIZE, leave).flatten() } else { leave() };
            if let Err(error) = left {
                self.abandon();
                return Err(Error::other(error));
            }
            let Self { shared, background, listener, rte, .. } = self;
            drop((background, listener, shared));
            rte.finalize().map(|()| rte).map_err(Error::other)
        })
    }

    /// Stops working without waiting for anyone, and leaks what peers may still be using.
    pub fn abandon(self) {
        self.await_launcher();
        drop((self.background, self.listener));
        std::mem::forget(self.shared);
    }
}
