//! Collective operations in their three forms.

use ironrail_coll::{Call, Root, Run, ShortCall, SplitCall};

use super::short::TRIES_PER_POLL;
use crate::communicators::communicator::Comm;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::requests::handle::RequestKind;
use crate::requests::persistent::{PersistentRequest, Work};
use crate::tools::hang_report::name_of;
use crate::{CommId, Error, ErrorClass, PROC_NULL, Request, Result, Runtime, error};

/// In place of a root on an intercommunicator, this rank.
pub const ROOT: i32 = -4;

/// What decides which arguments of a collective mean something at this rank.
#[derive(Clone, Copy, Debug)]
pub struct CommLayout {
    /// This rank's number in its own group.
    pub rank: usize,
    /// The size of that group.
    pub size: usize,
    /// The number of blocks in a buffer that has one for each peer.
    pub peers: usize,
    /// Whether it is an intercommunicator.
    pub is_inter: bool,
    neighbours: Option<(usize, usize)>,
}

/// A rank's part in a collective that has a root.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// The root.
    pub root: Root,
    /// Whether the root's arguments mean something here.
    pub is_root: bool,
    /// Whether this rank has data of its own to give or to get.
    pub takes_part: bool,
}

impl CommLayout {
    #[inline(always)]
    fn of(comm: &Comm) -> Self {
        Self {
            rank: comm.rank as usize,
            size: comm.size as usize,
            peers: comm.remote_size().unwrap_or(comm.size) as usize,
            is_inter: comm.remote_size().is_some(),
            neighbours: comm.neighbour_counts,
        }
    }

    /// Checks a root, which on an intercommunicator may be [`ROOT`] or [`PROC_NULL`].
    #[inline(always)]
    pub fn role(&self, root: i32) -> Result<Role> {
        let (root, is_root, takes_part) = match root {
            ROOT if self.is_inter => (Root::This, true, false),
            PROC_NULL if self.is_inter => (Root::Elsewhere, false, false),
            _ if (root as usize) < self.peers => {
                (Root::Rank(root as u32), !self.is_inter && root as usize == self.rank, true)
            }
            _ => return Err(error::no_such_rank(ErrorClass::Root, root.into(), self.peers as u32)),
        };
        Ok(Role { root, is_root, takes_part })
    }

    /// How many blocks a neighbour collective receives, and how many it sends.
    pub fn neighbours(&self) -> Result<(usize, usize)> {
        self.neighbours.ok_or_else(|| {
            Error::new(
                ErrorClass::Topology,
                "a neighbour collective needs a communicator with a topology",
            )
        })
    }
}

/// Where a blocking collective stands when the lock must be let go.
enum Pause {
    Done,
    Jobs(Run),
}

impl Engine {
    /// # Safety
    /// The buffers are lent until the run completes.
    #[inline(always)]
    pub(crate) unsafe fn start_call(
        &mut self,
        comm: CommId,
        call: &mut SplitCall,
        patience: Option<u32>,
    ) -> Result<(Run, bool)> {
        self.objects.comms.check_members(comm, &self.worker)?;
        let team = &mut self.objects.comms.get(comm)?.team;
        // SAFETY: the caller's promise is passed on.
        Ok((
            unsafe {
                self.worker.collectives.start_with(team, &mut self.worker.pml, call, patience)
            }?,
            team.wants_shm_setup(),
        ))
    }
}

impl Runtime {
    /// This rank's place in a communicator.
    #[inline(always)]
    pub fn layout(&self, comm: CommId) -> Result<CommLayout> {
        let layout = self.shared.if_biased(
            #[inline(always)]
            |engine| engine.objects.comms.find(comm).map(CommLayout::of),
        );
        layout.flatten().map_or_else(|| self.layout_under_lock(comm), Ok)
    }

    #[inline(never)]
    fn layout_under_lock(&self, comm: CommId) -> Result<CommLayout> {
        self.with_comm(comm, |comm| CommLayout::of(comm))
    }

    /// Does a collective. Returns whether its team should now set up shared memory.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    unsafe fn run_call(&self, comm: CommId, call: &mut SplitCall) -> (Result<()>, bool) {
        let (mut wants_shm_setup, blocked_in) =
            (false, BlockingCall(name_of(call.operation()), Awaited::Collective(comm)));
        let check = |engine: &mut Engine, run: &Run| match engine.worker.collectives.take(run) {
            Some(outcome) => Some(outcome.map(|()| Pause::Done).map_err(Error::from)),
            None => engine.worker.collectives.has_jobs().then_some(Ok(Pause::Jobs(*run))),
        };
        let start = |engine: &mut Engine| {
            let run;
            // SAFETY: the caller lends the buffers until this call returns, after the run.
            (run, wants_shm_setup) =
                unsafe { engine.start_call(comm, call, Some(self.tries(TRIES_PER_POLL))) }?;
            Ok(run)
        };
        let mut pause = self.shared.start_and_wait(|_| blocked_in, start, check);
        while let Ok(Pause::Jobs(run)) = pause {
            self.shared.run_jobs();
            pause = self.shared.wait(|| blocked_in, |engine| check(engine, &run));
        }
        (pause.map(drop), wants_shm_setup)
    }

    /// Does a collective.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub unsafe fn collective(&self, comm: CommId, call: Call) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run_blocking(comm, &mut call.split()) }
    }

    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(never)]
    unsafe fn run_blocking(&self, comm: CommId, call: &mut SplitCall) -> Result<()> {
        if call.may_be_short()
            // SAFETY: the caller's promise is passed on.
            && let Some(outcome) = unsafe { self.run_if_short(comm, call) }
        {
            return outcome;
        }
        // SAFETY: likewise.
        match unsafe { self.run_call(comm, call) } {
            (outcome, false) => outcome,
            (outcome, true) => outcome.and(self.share_memory(comm)),
        }
    }

    /// All ranks are in the same blocking call, so they can agree here on what later calls use.
    #[cold]
    fn share_memory(&self, comm: CommId) -> Result<()> {
        let mut sharing = self.shared.with(|engine| {
            let is_allowed = self.startup.nodes.use_shared_memory;
            engine.objects.comms.get(comm).map(|comm| comm.team.begin_shm_setup(is_allowed))
        })?;
        while let Some(call) = self.with_comm(comm, |comm| sharing.next(&mut comm.team))? {
            // SAFETY: the buffers are those of `sharing`, which is left alone meanwhile.
            unsafe { self.run_call(comm, &mut call.split()) }.0?;
        }
        Ok(())
    }

    /// Starts a collective.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub unsafe fn start_collective(&self, comm: CommId, call: Call) -> Result<Request> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start_split(comm, &mut call.split()) }
    }

    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(never)]
    unsafe fn start_split(&self, comm: CommId, call: &mut SplitCall) -> Result<Request> {
        self.shared.with_lookups(|engine| {
            // SAFETY: the caller's promise is passed on.
            match unsafe { engine.start_call(comm, call, None) } {
                Ok((run, _)) => Ok(Request::collective(run)),
                Err(error) => engine.defer_fault(comm, error),
            }
        })
    }

    /// Makes an inactive persistent collective.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers), for each time that it is started.
    pub unsafe fn prepare_collective(&self, comm: CommId, call: Call) -> Result<Request> {
        self.shared.with(|engine| {
            // SAFETY: the caller's promise is passed on.
            let prepared = unsafe {
                engine.worker.collectives.prepare(&mut engine.objects.comms.get(comm)?.team, call)
            }?;
            let persistent_request = PersistentRequest::new(
                engine.objects.comms.hold(comm)?,
                Work::Collective(Box::new(prepared)),
            );
            Ok(Request::new(
                RequestKind::Persistent,
                engine.objects.persistent.insert(persistent_request),
            ))
        })
    }

    /// Waits until every rank of the communicator has called it.
    pub fn barrier(&self, comm: CommId) -> Result<()> {
        // SAFETY: a barrier has no buffers.
        unsafe {
            self.try_short_collective(comm, ShortCall::BARRIER)
                .unwrap_or_else(|| self.collective(comm, Call::Barrier))
        }
    }
}
