//! Runs schedules over the point-to-point layer.
//!
//! A run goes as far as it can, then asks the point-to-point layer for a notice when the request
//! that stopped it completes. So progress visits only the runs that can move.

mod reduction_job;
mod schedule_table;
mod scratch;
mod steps;

use std::collections::VecDeque;
use std::sync::Arc;

use ironrail_handles::{Handle, Slots};
use ironrail_pml::{Buffer, Context, Envelope, Pml};
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

pub use self::reduction_job::ReductionJob;
use self::schedule_table::ScheduleTable;
use self::scratch::Pool;
use self::steps::{RunState, StopReason};
use crate::key::{Operands, SplitCall};
use crate::schedule::CompiledSchedule;
use crate::{Blocks, Call, Error, Reduction, Schedule, Team};

/// A collective that has been started. A stale one is detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "a collective's result must be taken"]
pub struct Run(Handle);

impl Run {
    /// The run as a number of 28 bits, for handles in other languages.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0.to_bits()
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        Self(Handle::from_bits(bits))
    }
}

/// A persistent collective: a call that can be started again and again.
#[derive(Clone, Debug)]
pub struct Prepared {
    schedule: Arc<CompiledSchedule>,
    envelope: Envelope,
    operands: Operands,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Active,
    /// Its job is queued or being run.
    AwaitingJob,
    Complete,
}

struct RunEntry {
    phase: Phase,
    /// Its schedule's index in the table.
    schedule: u32,
    state: RunState,
    /// Set if nobody will take the run.
    owner: Option<Box<dyn Send>>,
}

/// The collectives of one rank that are under way. It always works with the same [`Pml`], which
/// no other executor uses. Unless it is idle, drop it after the `Pml`, to which it lends scratch.
#[derive(Default)]
pub struct Executor {
    /// A vacant slot looks complete.
    runs: Slots<RunEntry>,
    /// The runs that are not complete.
    in_flight: usize,
    /// Runs to advance at the next progress call, for which no notice will come.
    ready: VecDeque<u32>,
    /// Runs to visit at every progress call. At most one of them polls each set of slots.
    polling: Vec<u32>,
    /// The runs behind those, by the slots' address and the round that they wait for.
    queued: FxHashMap<(usize, u64), u32>,
    jobs: VecDeque<ReductionJob>,
    schedules: ScheduleTable,
    pool: Pool,
}

impl Executor {
    /// An executor with nothing to do.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a collective.
    ///
    /// # Safety
    /// The buffers' memory stays alive until the run completes. Until then nothing writes what
    /// this rank sends, and nothing else uses what it receives. No output overlaps another buffer.
    /// If the executor is dropped before then, `pml` is not used again.
    #[inline(always)]
    pub unsafe fn start(
        &mut self,
        team: &mut Team,
        pml: &mut Pml,
        call: Call,
    ) -> Result<Run, Error> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start_with(team, pml, &mut call.split(), None) }
    }

    /// The same, taking the operands out of the call. With `patience`, the caller makes progress calls until the run completes, and each may look so
    /// many more times for a rank that is awaited in shared memory.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn start_with(
        &mut self,
        team: &mut Team,
        pml: &mut Pml,
        call: &mut SplitCall,
        patience: Option<u32>,
    ) -> Result<Run, Error> {
        let SplitCall { key, operands, lens } = call;
        let (schedule, envelope) = team.enter(key, operands, lens)?;
        self.launch(schedule, (envelope, patience), operands, pml)
    }

    /// Makes a persistent collective. It counts as a call in the team's order; its starts do not.
    ///
    /// # Safety
    /// The buffers are fit for [`start`](Self::start) whenever it is restarted.
    pub unsafe fn prepare(&mut self, team: &mut Team, call: Call) -> Result<Prepared, Error> {
        let SplitCall { key, operands, lens } = call.split();
        let (schedule, envelope) = team.enter(&key.for_persistent(), &operands, &lens)?;
        Ok(Prepared { schedule: schedule.clone(), envelope, operands })
    }

    /// Makes a persistent collective of a schedule of the program's own. Every rank of the team
    /// must do so with its part, as for any other call.
    ///
    /// # Safety
    /// As for [`prepare`](Self::prepare).
    pub unsafe fn prepare_schedule(
        &mut self,
        team: &mut Team,
        schedule: &Schedule,
        input: Buffer,
        output: Buffer,
        reduction: Option<Reduction>,
    ) -> Result<Prepared, Error> {
        let operands =
            Operands { input: Blocks::Even(input), output: Blocks::Even(output), reduction };
        let schedule = Arc::new(team.finish(schedule.draft(&team.info, &operands)?)?);
        Ok(Prepared { schedule, envelope: team.next_envelope(true), operands })
    }

    /// Starts a persistent collective.
    ///
    /// # Safety
    /// As for [`start`](Self::start), and its last run has completed.
    pub unsafe fn restart(&mut self, prepared: &Prepared, pml: &mut Pml) -> Result<Run, Error> {
        self.launch(
            &prepared.schedule,
            (prepared.envelope, None),
            &mut prepared.operands.clone(),
            pml,
        )
    }

    #[inline(always)]
    fn launch(
        &mut self,
        schedule: &Arc<CompiledSchedule>,
        (envelope, patience): (Envelope, Option<u32>),
        operands: &mut Operands,
        pml: &mut Pml,
    ) -> Result<Run, Error> {
        let new = || RunEntry {
            phase: Phase::Complete,
            schedule: 0,
            state: RunState::new(envelope),
            owner: None,
        };
        let (handle, entry) = self.runs.occupy(new);
        let index = handle.index();
        if schedule.scratch > entry.state.scratch.len()
            && let Err(error) = self.pool.lend(schedule.scratch, &mut entry.state.scratch)
        {
            self.runs.vacate(index);
            return Err(error);
        }
        entry.phase = Phase::Active;
        entry.schedule = self.schedules.hold(schedule);
        entry.state.begin(envelope, operands, patience);
        if let Some(slots) = &schedule.slots {
            entry.state.round = slots.reserve_rounds(schedule.rounds);
        }
        self.in_flight += 1;
        self.advance_run(index, pml);
        Ok(Run(handle))
    }

    /// Takes a run as far as it will go.
    fn advance_run(&mut self, index: u32, pml: &mut Pml) {
        let entry = &mut self.runs[index];
        debug_assert!(entry.phase == Phase::Active);
        let schedule = self.schedules.get(entry.schedule);
        // SAFETY: whoever started the run lends its buffers until it is complete.
        let stop = unsafe { entry.state.advance(schedule, index, pml) };
        let place = |round| (std::ptr::from_ref(schedule.slots()).addr(), round);
        if let Some(slots) = &schedule.slots {
            slots.current().wake_sleepers(pml);
            if !self.queued.is_empty() {
                self.ready.extend(self.queued.remove(&place(slots.round())));
            }
        }
        match stop {
            StopReason::Watching => {}
            StopReason::Polling => self.polling.push(index),
            StopReason::Queued => _ = self.queued.insert(place(entry.state.round), index),
            StopReason::ReductionJob(job) => {
                entry.phase = Phase::AwaitingJob;
                self.jobs.push_back(*job);
            }
            StopReason::Done => {
                entry.phase = Phase::Complete;
                entry.state.end();
                self.schedules.release(entry.schedule);
                self.pool.take_back(&mut entry.state.scratch);
                self.in_flight -= 1;
                if entry.owner.is_some() {
                    (entry.owner, entry.state.error) = (None, None);
                    self.runs.recycle(index);
                }
            }
        }
    }

    /// Has the collectives in a context end with the failure of the peer `cause`, which may be
    /// [`REVOKED`](ironrail_pml::REVOKED). No other may start on that team.
    #[cold]
    pub fn abort(&mut self, context: Context, cause: Rank, pml: &mut Pml) {
        let slots = self.runs.values().len() as u32;
        for index in 0..slots {
            let entry = &mut self.runs[index];
            if entry.phase == Phase::Complete || entry.state.envelope.context != context {
                continue;
            }
            entry.state.give_up(crate::error::lost(cause, pml), pml);
            // Any other is visited in time: as one that polls, or for its notice or its job.
            self.ready.extend(self.queued.extract_if(|_, run| *run == index).map(|(_, run)| run));
        }
    }

    /// Whether no collective is under way, so that [`progress`](Self::progress) has nothing to do.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }

    /// The context of each collective that is under way. One that waits for a job has no request
    /// that would show the point-to-point layer that its context is in use.
    pub fn contexts(&self) -> impl Iterator<Item = Context> {
        let active = self.runs.values().filter(|entry| entry.phase != Phase::Complete);
        active.map(|entry| entry.state.envelope.context)
    }

    /// Whether a run waits for something that a wake descriptor may fail to announce. Sleep only briefly
    /// while this holds.
    #[inline(always)]
    pub fn is_stalled(&self) -> bool {
        !self.polling.is_empty() || !self.ready.is_empty() || self.has_jobs()
    }

    /// Asks the ranks that are awaited in shared memory to make a wake descriptor readable when they come.
    /// Call it before [`Pml::arm`], and poll once more before sleeping.
    pub fn arm(&self) {
        let schedules =
            self.polling.iter().map(|&index| self.schedules.get(self.runs[index].schedule));
        schedules.flat_map(|schedule| &schedule.slots).for_each(|slots| slots.arm());
    }

    /// The context of a run's messages, unless it is stale.
    #[inline]
    pub fn context(&self, run: &Run) -> Option<Context> {
        self.entry(run).map(|entry| entry.state.envelope.context)
    }

    /// Takes every step whose turn has come. Returns whether there was one.
    pub fn progress(&mut self, pml: &mut Pml) -> bool {
        let mut happened = false;
        // A run that must go on polling puts itself back, behind those yet to be visited.
        for at in (0..self.polling.len()).rev() {
            let index = self.polling.swap_remove(at);
            let position = |state: &RunState| (state.next, state.copied);
            let before = position(&self.runs[index].state);
            self.advance_run(index, pml);
            happened |= position(&self.runs[index].state) != before;
        }
        while let Some(index) = pml.next_notice().or_else(|| self.ready.pop_front()) {
            self.advance_run(index, pml);
            happened = true;
        }
        happened
    }

    #[inline(always)]
    fn entry(&self, run: &Run) -> Option<&RunEntry> {
        self.runs.get(run.0)
    }

    /// How a run went, once it is complete. The run stays.
    #[inline]
    pub fn peek(&self, run: &Run) -> Option<Result<(), Error>> {
        let Some(entry) = self.entry(run) else { return Some(Err(Error::stale())) };
        let outcome = || entry.state.error.as_deref().cloned().map_or(Ok(()), Err);
        (entry.phase == Phase::Complete).then(outcome)
    }

    /// How a run went, once it is complete. That ends the run.
    #[inline(always)]
    pub fn take(&mut self, run: &Run) -> Option<Result<(), Error>> {
        let Some(entry) = self.entry(run) else { return Some(Err(Error::stale())) };
        if entry.phase != Phase::Complete {
            return None;
        }
        let error = self.runs.vacate(run.0.index()).state.error.take();
        Some(error.map_or(Ok(()), |error| Err(*error)))
    }

    /// Lets a run finish unwatched. `owner`, such as its buffers, is dropped when it has. Fails
    /// only if the run is stale.
    pub fn release(&mut self, run: Run, owner: Box<dyn Send>) -> Result<(), Error> {
        if self.entry(&run).ok_or_else(Error::stale)?.phase == Phase::Complete {
            self.take(&run);
        } else {
            self.runs[run.0.index()].owner = Some(owner);
            self.runs.close(run.0.index());
        }
        Ok(())
    }

    /// Whether a run waits for somebody to call a user's function.
    #[inline(always)]
    pub fn has_jobs(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// The oldest call of a user's function that is due. Its run stands still until the job is
    /// handed to [`finish_job`](Self::finish_job).
    pub fn take_job(&mut self) -> Option<ReductionJob> {
        self.jobs.pop_front()
    }

    /// Lets the job's run go on at the next [`progress`](Self::progress). If the job was not run,
    /// the collective ends in an error.
    ///
    /// # Panics
    /// May panic if the job is another executor's.
    pub fn finish_job(&mut self, job: ReductionJob) {
        let (index, outcome) = job.end();
        let entry = &mut self.runs[index];
        assert!(entry.phase == Phase::AwaitingJob, "the job is another executor's");
        entry.phase = Phase::Active;
        entry.state.record_error(outcome);
        self.ready.push_back(index);
    }
}
