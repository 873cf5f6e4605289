//! Runs schedules over the point-to-point layer.

use ironrail_pml::{Buffer, Envelope, Mode, Pattern, Pml, RequestId, Stale};
use slab::Slab;

use crate::schedule::Action;
use crate::team::{Call, Plan};
use crate::{Error, Team};

/// A collective that has been started.
#[derive(Debug)]
#[must_use = "a collective's result must be taken"]
pub struct Run {
    key: usize,
    /// Tells it from later runs with the same key.
    number: u64,
}

struct Running {
    number: u64,
    plan: Plan,
    next_round: usize,
    /// The requests of this round that were not complete when last seen.
    pending: Vec<RequestId>,
    buffer: Buffer,
    envelope: Envelope,
    outcome: Result<(), Error>,
}

/// The collectives of one rank that are under way.
#[derive(Default)]
pub struct Executor {
    runs: Slab<Running>,
    in_flight: Vec<usize>,
    started: u64,
    /// The last finished run's list, so that the next one need not allocate.
    spare: Vec<RequestId>,
}

impl Executor {
    /// An executor with nothing to do.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a barrier, which completes once every rank has started it.
    pub fn barrier(&mut self, team: &mut Team, pml: &mut Pml) -> Run {
        // SAFETY: the buffer is empty.
        unsafe { self.start(team, pml, Call::Barrier, Buffer::EMPTY) }
    }

    /// Starts to copy the root's buffer to every rank's.
    ///
    /// # Safety
    /// The buffer's memory stays alive until the run completes. Until then nothing writes it at
    /// the root, and nothing else uses it elsewhere.
    pub unsafe fn broadcast(
        &mut self,
        team: &mut Team,
        pml: &mut Pml,
        buffer: Buffer,
        root: u32,
    ) -> Result<Run, Error> {
        team.check(root)?;
        // SAFETY: the caller's promise is passed on.
        Ok(unsafe { self.start(team, pml, Call::Broadcast { root, len: buffer.len() }, buffer) })
    }

    /// # Safety
    /// The buffer is lent as the call's schedule needs it, until the run completes.
    unsafe fn start(&mut self, team: &mut Team, pml: &mut Pml, call: Call, buffer: Buffer) -> Run {
        self.started += 1;
        let key = self.runs.insert(Running {
            number: self.started,
            plan: team.plan(call),
            next_round: 0,
            pending: std::mem::take(&mut self.spare),
            buffer,
            envelope: team.next_envelope(),
            outcome: Ok(()),
        });
        let running = &mut self.runs[key];
        running.advance(pml);
        if !running.is_complete() {
            self.in_flight.push(key);
        }
        Run { key, number: self.started }
    }

    /// Whether [`progress`](Self::progress) has nothing to do.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Starts every round whose turn has come. Returns whether a step completed.
    pub fn progress(&mut self, pml: &mut Pml) -> bool {
        let mut happened = false;
        self.in_flight.retain(|&key| {
            happened |= self.runs[key].advance(pml);
            !self.runs[key].is_complete()
        });
        happened
    }

    /// How a run went, once it is complete. That ends the run.
    pub fn take(&mut self, run: &Run) -> Option<Result<(), Error>> {
        let Some(running) = self.runs.get(run.key).filter(|running| running.number == run.number)
        else {
            return Some(Err(Error::Message(Stale.into())));
        };
        running.is_complete().then(|| {
            let running = self.runs.remove(run.key);
            self.spare = running.pending;
            running.outcome
        })
    }
}

impl Running {
    fn is_complete(&self) -> bool {
        self.pending.is_empty() && self.next_round == self.plan.len()
    }

    /// Returns whether a step completed.
    fn advance(&mut self, pml: &mut Pml) -> bool {
        let mut happened = false;
        loop {
            while let Some(&request) = self.pending.last() {
                match pml.take(request) {
                    Ok(None) => return happened,
                    Ok(Some(status)) if status.is_truncated() => {
                        self.fail(Error::Truncated { sent: status.message_len, room: status.len });
                    }
                    Ok(Some(_)) => {}
                    Err(stale) => self.fail(Error::Message(stale.into())),
                }
                self.pending.pop();
                happened = true;
            }
            if self.next_round == self.plan.len() {
                return happened;
            }
            if let Err(error) = self.start_round(pml) {
                // A peer is out of reach, so its messages would never come either.
                self.pending.iter().for_each(|&request| _ = pml.cancel(request));
                self.next_round = self.plan.len();
                self.fail(error);
            }
        }
    }

    fn start_round(&mut self, pml: &mut Pml) -> Result<(), Error> {
        self.next_round += 1;
        for (step, rank) in &self.plan[self.next_round - 1] {
            let buffer = self.buffer.slice(step.bytes.clone());
            let pattern =
                Pattern::new(self.envelope.context, Some(step.peer), Some(self.envelope.tag));
            // SAFETY: the buffer is lent until the run completes, which waits for every request,
            // and no round both receives and sends a byte.
            self.pending.extend(unsafe {
                match step.action {
                    Action::Send => pml.send(*rank, self.envelope, buffer, Mode::Standard)?,
                    Action::Receive => Some(pml.receive(pattern, buffer)),
                }
            });
        }
        Ok(())
    }

    /// Keeps the first error. The run goes on, so that other ranks do not wait for ever.
    fn fail(&mut self, error: Error) {
        if self.outcome.is_ok() {
            self.outcome = Err(error);
        }
    }
}
