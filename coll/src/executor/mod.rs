//! Runs schedules over the point-to-point layer.
//!
//! A run goes as far as it can, then asks the point-to-point layer for a notice when the request
//! that stopped it completes. So progress visits only the runs that can move.

mod job;
mod scratch;
mod shelf;
mod steps;

use std::collections::VecDeque;
use std::sync::Arc;

use ironrail_pml::{Buffer, Context, Envelope, Pml};

use rustc_hash::FxHashMap;

pub use self::job::Job;
use self::scratch::Pool;
use self::shelf::Shelf;
use self::steps::{Running, Stop};
use crate::schedule::Plan;
use crate::task::Operands;
use crate::{Blocks, Call, Error, Reduction, Schedule, Team};

/// A run's index fits in this many bits.
const INDEX_BITS: u32 = 29;

/// A collective that has been started. A stale one is detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "a collective's result must be taken"]
pub struct Run {
    index: u32,
    generation: u32,
}

impl Run {
    /// The run as a number, for handles in other languages. Bits 29 to 31 are zero, and the
    /// upper half is not.
    #[doc(hidden)]
    #[inline]
    pub fn to_bits(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.index)
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[doc(hidden)]
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self { index: bits as u32, generation: (bits >> 32) as u32 }
    }
}

/// A persistent collective: a call that can be started again and again.
#[derive(Clone, Debug)]
pub struct Prepared {
    plan: Arc<Plan>,
    envelope: Envelope,
    operands: Operands,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Vacant,
    Moving,
    /// Its job is queued or being run.
    Lent,
    Complete,
}

struct Slot {
    phase: Phase,
    generation: u32,
    /// Its plan's place on the shelf.
    plan: u32,
    running: Running,
    /// Set if nobody will take the run.
    owner: Option<Box<dyn Send>>,
}

impl Slot {
    #[inline(always)]
    fn outdate(&mut self) {
        self.generation = self.generation.wrapping_add(1).max(1);
    }
}

/// The collectives of one rank that are under way. It always works with the same [`Pml`], which
/// no other executor uses. Unless it is idle, drop it after the `Pml`, to which it lends scratch.
#[derive(Default)]
pub struct Executor {
    slots: Vec<Slot>,
    vacant: Vec<u32>,
    /// The runs that are not complete, and the guest.
    in_flight: usize,
    has_guest: bool,
    /// Runs to visit at the next progress call, for which no notice will come.
    ready: VecDeque<u32>,
    /// Runs that look at a board at every progress call: one for each board at the most.
    polling: Vec<u32>,
    /// The runs behind those, by the board's address and the round that they wait for.
    queued: FxHashMap<(usize, u64), u32>,
    jobs: VecDeque<Job>,
    shelf: Shelf,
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
        let (key, operands, lens) = call.split();
        let (plan, envelope) = team.enter(&key, &operands, &lens, false)?;
        self.launch(plan, envelope, operands, pml)
    }

    /// Makes a persistent collective. It counts as a call in the team's order; its starts do not.
    ///
    /// # Safety
    /// The buffers are fit for [`start`](Self::start) whenever it is restarted.
    pub unsafe fn prepare(&mut self, team: &mut Team, call: Call) -> Result<Prepared, Error> {
        let (key, operands, lens) = call.split();
        let (plan, envelope) = team.enter(&key, &operands, &lens, true)?;
        Ok(Prepared { plan: plan.clone(), envelope, operands })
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
        let plan = Arc::new(team.finish(schedule.draft(team, &operands)?)?);
        Ok(Prepared { plan, envelope: team.next_envelope(true), operands })
    }

    /// Starts a persistent collective.
    ///
    /// # Safety
    /// As for [`start`](Self::start), and its last run has completed.
    pub unsafe fn restart(&mut self, prepared: &Prepared, pml: &mut Pml) -> Result<Run, Error> {
        self.launch(&prepared.plan, prepared.envelope, prepared.operands.clone(), pml)
    }

    #[inline(always)]
    fn launch(
        &mut self,
        plan: &Arc<Plan>,
        envelope: Envelope,
        operands: Operands,
        pml: &mut Pml,
    ) -> Result<Run, Error> {
        let index = match self.vacant.pop() {
            Some(index) => index,
            None => self.grow(envelope)?,
        };
        let slot = &mut self.slots[index as usize];
        if plan.scratch > slot.running.scratch.len()
            && let Err(error) = self.pool.lend(plan.scratch, &mut slot.running.scratch)
        {
            self.vacant.push(index);
            return Err(error);
        }
        slot.phase = Phase::Moving;
        slot.plan = self.shelf.hold(plan);
        slot.running.begin(envelope, operands);
        if let Some(board) = &plan.board {
            slot.running.round = board.book(plan.rounds);
        }
        let run = Run { index, generation: slot.generation };
        self.in_flight += 1;
        self.visit(index, pml);
        Ok(run)
    }

    #[cold]
    fn grow(&mut self, envelope: Envelope) -> Result<u32, Error> {
        if self.slots.len() == 1 << INDEX_BITS {
            return Err(Error::Invalid("2^29 collectives are unfinished; wait for some of them"));
        }
        let running = Running::new(envelope);
        self.slots.push(Slot {
            phase: Phase::Vacant,
            generation: 1,
            plan: 0,
            running,
            owner: None,
        });
        Ok(self.slots.len() as u32 - 1)
    }

    /// Takes a run as far as it will go.
    fn visit(&mut self, index: u32, pml: &mut Pml) {
        let slot = &mut self.slots[index as usize];
        debug_assert!(slot.phase == Phase::Moving);
        let plan = self.shelf.get(slot.plan);
        // SAFETY: whoever started the run lends its buffers until it is complete.
        let stop = unsafe { slot.running.advance(plan, index, pml) };
        let place = |round| (std::ptr::from_ref(plan.board()).addr(), round);
        if !self.queued.is_empty() && plan.board.is_some() {
            self.ready.extend(self.queued.remove(&place(plan.board().round())));
        }
        match stop {
            Stop::Watching => {}
            Stop::Polling => self.polling.push(index),
            Stop::Queued => _ = self.queued.insert(place(slot.running.round), index),
            Stop::Job(job) => {
                slot.phase = Phase::Lent;
                self.jobs.push_back(*job);
            }
            Stop::Done => {
                slot.phase = Phase::Complete;
                slot.running.end();
                self.shelf.let_go(slot.plan);
                self.pool.take_back(&mut slot.running.scratch);
                self.in_flight -= 1;
                if slot.owner.is_some() {
                    (slot.owner, slot.running.error) = (None, None);
                    self.vacate(index);
                }
            }
        }
    }

    #[inline(always)]
    fn vacate(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        slot.phase = Phase::Vacant;
        slot.outdate();
        self.vacant.push(index);
    }

    /// Whether no collective is under way, so that [`progress`](Self::progress) has nothing to do.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }

    /// The context of each collective that is under way. One that waits for a job has no request
    /// that would show the point-to-point layer that its context is in use.
    #[doc(hidden)]
    pub fn contexts(&self) -> impl Iterator<Item = Context> {
        let moving =
            self.slots.iter().filter(|slot| matches!(slot.phase, Phase::Moving | Phase::Lent));
        moving.map(|slot| slot.running.envelope.context)
    }

    /// Says whether the owner has collective work of its own. That counts as a collective under way,
    /// so that one test in the owner's progress loop covers both.
    #[doc(hidden)]
    pub fn set_guest(&mut self, present: bool) {
        self.in_flight -= usize::from(std::mem::replace(&mut self.has_guest, present));
        self.in_flight += usize::from(present);
    }

    /// Whether [`set_guest`](Self::set_guest) last said so.
    #[doc(hidden)]
    #[inline(always)]
    pub fn has_guest(&self) -> bool {
        self.has_guest
    }

    /// Whether a run waits for something that no wake descriptor will announce. Sleep only briefly
    /// while this holds.
    #[inline(always)]
    pub fn is_stalled(&self) -> bool {
        !self.polling.is_empty() || !self.ready.is_empty() || self.has_jobs()
    }

    /// The context of a run's messages, unless it is stale.
    #[doc(hidden)]
    #[inline]
    pub fn context(&self, run: &Run) -> Option<Context> {
        self.slot(run).map(|slot| slot.running.envelope.context)
    }

    /// Takes every step whose turn has come. Returns whether there was one.
    pub fn progress(&mut self, pml: &mut Pml) -> bool {
        let mut happened = false;
        // A run that must go on polling puts itself back, behind those yet to be visited.
        for at in (0..self.polling.len()).rev() {
            let index = self.polling.swap_remove(at);
            let before = self.slots[index as usize].running.next;
            self.visit(index, pml);
            happened |= self.slots[index as usize].running.next != before;
        }
        while let Some(index) = pml.next_notice().or_else(|| self.ready.pop_front()) {
            self.visit(index, pml);
            happened = true;
        }
        happened
    }

    #[inline(always)]
    fn slot(&self, run: &Run) -> Option<&Slot> {
        let slot = self.slots.get(run.index as usize)?;
        let is_live = slot.phase != Phase::Vacant && slot.owner.is_none();
        (slot.generation == run.generation && is_live).then_some(slot)
    }

    /// How a run went, once it is complete. The run stays.
    #[inline]
    pub fn peek(&self, run: &Run) -> Option<Result<(), Error>> {
        let Some(slot) = self.slot(run) else { return Some(Err(Error::stale())) };
        let outcome = || slot.running.error.as_deref().cloned().map_or(Ok(()), Err);
        (slot.phase == Phase::Complete).then(outcome)
    }

    /// How a run went, once it is complete. That ends the run.
    #[inline(always)]
    pub fn take(&mut self, run: &Run) -> Option<Result<(), Error>> {
        let Some(slot) = self.slot(run) else { return Some(Err(Error::stale())) };
        if slot.phase != Phase::Complete {
            return None;
        }
        let error = self.slots[run.index as usize].running.error.take();
        self.vacate(run.index);
        Some(error.map_or(Ok(()), |error| Err(*error)))
    }

    /// Lets a run finish unwatched. `owner`, such as its buffers, is dropped when it has. Fails
    /// only if the run is stale.
    pub fn release(&mut self, run: Run, owner: Box<dyn Send>) -> Result<(), Error> {
        if self.slot(&run).ok_or_else(Error::stale)?.phase == Phase::Complete {
            self.take(&run);
        } else {
            self.slots[run.index as usize].owner = Some(owner);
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
    pub fn take_job(&mut self) -> Option<Job> {
        self.jobs.pop_front()
    }

    /// Lets the job's run go on at the next [`progress`](Self::progress). If the job was not run,
    /// the collective ends in an error.
    ///
    /// # Panics
    /// May panic if the job is another executor's.
    pub fn finish_job(&mut self, job: Job) {
        let (index, outcome) = job.end();
        let slot = &mut self.slots[index as usize];
        assert!(slot.phase == Phase::Lent, "the job is another executor's");
        slot.phase = Phase::Moving;
        slot.running.note(outcome);
        self.ready.push_back(index);
    }
}
