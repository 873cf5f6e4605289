//! Collective operations in their three forms.

use ironrail_coll::{Call, Reduction, Root, Run};
use ironrail_datatype::Kernel;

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
    /// Checks a root, which on an intercommunicator may be [`ROOT`] or [`PROC_NULL`].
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
    unsafe fn start_call(&mut self, comm: CommId, call: Call) -> Result<(Run, bool)> {
        self.objects.comms.check_members(comm, &self.worker)?;
        let team = &mut self.objects.comms.get(comm)?.team;
        // SAFETY: the caller's promise is passed on.
        Ok((
            unsafe { self.worker.collectives.start(team, &mut self.worker.pml, call) }?,
            team.wants_shm_setup(),
        ))
    }
}

impl Runtime {
    /// This rank's place in a communicator.
    #[inline]
    pub fn layout(&self, comm: CommId) -> Result<CommLayout> {
        self.with_comm(comm, |comm| CommLayout {
            rank: comm.rank as usize,
            size: comm.size as usize,
            peers: comm.remote_size().unwrap_or(comm.size) as usize,
            is_inter: comm.remote_size().is_some(),
            neighbours: comm.neighbour_counts(),
        })
    }

    /// Does a collective. Returns whether its team should now set up shared memory.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    unsafe fn run_call(&self, comm: CommId, call: Call) -> (Result<()>, bool) {
        let (mut wants_shm_setup, blocked_in) =
            (false, BlockingCall(name_of(&call), Awaited::Collective(comm)));
        let check = |engine: &mut Engine, run: &Run| match engine.worker.collectives.take(run) {
            Some(outcome) => Some(outcome.map(|()| Pause::Done).map_err(Error::from)),
            None => engine.worker.collectives.has_jobs().then_some(Ok(Pause::Jobs(*run))),
        };
        let start = |engine: &mut Engine| {
            let run;
            // SAFETY: the caller lends the buffers until this call returns, after the run.
            (run, wants_shm_setup) = unsafe { engine.start_call(comm, call) }?;
            Ok(run)
        };
        let mut pause = self.shared.start_and_wait(|_| blocked_in, start, check);
        while let Ok(Pause::Jobs(run)) = pause {
            self.shared.run_jobs();
            pause = self.shared.wait(|| blocked_in, |engine| check(engine, &run));
        }
        (pause.map(drop), wants_shm_setup)
    }

    /// Does a barrier or, with a kernel, an input and an output, an allreduce, if it needs no schedule.
    ///
    /// # Safety
    /// The buffers are alive and have `len` bytes, of whole elements.
    #[inline(always)]
    unsafe fn run_short(
        &self,
        comm: CommId,
        data: Option<(&Kernel, *const u8, *mut u8)>,
        len: usize,
    ) -> Option<Result<()>> {
        let begin = |engine: &mut Engine| {
            engine.objects.comms.check_members(comm, &engine.worker).map_err(drop)?;
            // SAFETY: the caller vouches for the input.
            let input = data.map(|(_, input, _)| unsafe { std::slice::from_raw_parts(input, len) });
            engine
                .objects
                .comms
                .get(comm)
                .is_ok_and(|comm| comm.team.begin_short(input))
                .then_some(())
                .ok_or(())
        };
        let end = |engine: &mut Engine, &(): &()| {
            let reduction = data.map(|(kernel, _, output)| {
                // SAFETY: the caller vouches for the output.
                (kernel, unsafe { std::slice::from_raw_parts_mut(output, len) })
            });
            let outcome = match engine.objects.comms.get(comm) {
                Ok(comm) => comm.team.end_short(reduction).map(|outcome| Ok(outcome?)),
                Err(error) => Some(Err(error)),
            };
            engine.awaits_memory = outcome.is_none();
            outcome.map(Ok)
        };
        let name = if data.is_some() { "MPI_Allreduce" } else { "MPI_Barrier" };
        self.shared
            .start_and_wait(|_| BlockingCall(name, Awaited::Collective(comm)), begin, end)
            .ok()
    }

    /// Does a collective.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub unsafe fn collective(&self, comm: CommId, call: Call) -> Result<()> {
        // SAFETY: the caller lends the buffers.
        let short = unsafe {
            match &call {
                Call::Barrier => self.run_short(comm, None, 0),
                Call::Allreduce { input, output, reduction: Reduction::Builtin(kernel) } => {
                    let (input, len) = (input.as_ref().unwrap_or(output), output.len());
                    let runs = input.run().zip(output.run()).filter(|_| {
                        input.len() == len && len.is_multiple_of(kernel.element_size())
                    });
                    runs.and_then(|(input, output)| {
                        self.run_short(comm, Some((kernel, input, output)), len)
                    })
                }
                _ => None,
            }
        };
        // SAFETY: likewise.
        short.unwrap_or_else(|| unsafe { self.run_scheduled(comm, call) })
    }

    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(never)]
    unsafe fn run_scheduled(&self, comm: CommId, call: Call) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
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
            unsafe { self.run_call(comm, call) }.0?;
        }
        Ok(())
    }

    /// Starts a collective.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub unsafe fn start_collective(&self, comm: CommId, call: Call) -> Result<Request> {
        self.shared.with_lookups(|engine| {
            // SAFETY: the caller's promise is passed on.
            Ok(Request::collective(unsafe { engine.start_call(comm, call) }?.0))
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
        unsafe { self.collective(comm, Call::Barrier) }
    }
}
