//! What follows when a process ends.
//!
//! A failure ends its own job. The other jobs are told, and each ends too if it is connected to that one. With
//! `mpi_ft_enable` a death is no failure, and is announced to all jobs.

use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use ironrail_rte::JobId;
use rustix::process::{Signal, kill_process};

use super::Supervisor;
use crate::diagnostics::print_message;
use crate::run::children::{GRACE, KILL_WAIT, fatal_signal};
use crate::run::failure::Failure;
use crate::run::hosts::host::Host;
use crate::run::poll::Poller;
use crate::run::running_job::RunningJob;
use crate::run::signals;

/// A process whose link is lost has usually died, and has this long to be seen to.
const DOUBT: Duration = Duration::from_millis(100);

/// What happens to a process unless it has exited by then.
pub(super) struct Deadline {
    pub(super) at: Instant,
    process: usize,
    step: Step,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// It is killed, because its job has failed.
    Kill,
    /// It is declared dead and killed, because a link to it is lost.
    Condemn,
    /// It counts as gone.
    GiveUp,
}

/// `None` for status 0.
fn failure_of(process: usize, status: i32) -> Option<Failure> {
    if let Some(signal) = signal_of(status) {
        return Some(Failure::killed(process, signal));
    }
    let code = ExitStatus::from_raw(status).code().filter(|&code| code != 0)?;
    let mut cause = format!("exited with status {code}");
    if let 129..160 = code {
        let signal = signals::describe(code - 128);
        cause += &format!(", as a script does whose program is killed by {signal}");
    }
    Some(Failure::of_rank(process, code as u8, cause))
}

fn signal_of(status: i32) -> Option<i32> {
    ExitStatus::from_raw(status).signal()
}

impl Supervisor<'_> {
    pub(super) fn exited(&mut self, process: usize, status: i32) -> Result<(), Failure> {
        if !self.is_running(process) {
            return Ok(());
        }
        // It may have sent an abort just before it exited.
        let served = self.serve(process);
        let (failure, is_killed) = (failure_of(process, status), signal_of(status).is_some());
        // A signal to the whole process group ends ranks too.
        let signalled = if failure.is_some() { self.check_signals() } else { Ok(()) };
        let (is_tolerant, is_terminating) =
            (self.config.survives_deaths, self.terminating.is_some());
        let prints = self.options.prints_statuses;
        if is_terminating
            && self.locate(process).is_some_and(|(job, rank)| job.server.is_inside(rank))
        {
            self.orphans.push(process);
            return signalled.and(served);
        }
        let Some((job, rank)) = self.mark_gone(process) else { return served };
        if prints {
            let how = failure.as_ref().map_or("exited with status 0", |failure| &failure.message);
            print_message(format_args!("{} {how}", job.describe(rank)));
        }
        signalled.and(served)?;
        if is_terminating {
            // The others may still be saving their work.
            let _ = job.server.died(rank);
            return Ok(());
        } else if job.is_ending {
            return Ok(());
        }
        if job.requester.is_some() {
            let early = Failure::of_rank(process, 1, "exited without calling MPI_Init");
            return self.fail_job(process, failure.unwrap_or(early));
        } else if is_tolerant && (is_killed || job.server.is_inside(rank)) {
            let early = Failure::of_rank(process, 1, "exited without calling MPI_Finalize");
            return self.survive(process, failure.unwrap_or(early));
        }
        match failure {
            Some(failure) if !job.server.has_finalized(rank) => {
                self.record_fatal_signal(process, status);
                return self.fail_job(process, failure);
            }
            Some(failure) => {
                // No other rank needs it, and they may have results to write.
                print_message(format_args!("{} {}", job.describe(rank), failure.message));
                job.server.crashed.take_if(|crashed| crashed.0 == rank);
                self.failed_with.get_or_insert(failure.status);
            }
            None => self.unredeemed = Some(0),
        }
        let judged = self.locate(process).map_or(Ok(()), |(job, rank)| job.server.exited(rank));
        self.unless_served(process, judged)
    }

    /// After `SIGTERM`, a rank lasts as long as its connection.
    pub(super) fn release_orphans(&mut self) {
        for process in std::mem::take(&mut self.orphans) {
            if self.locate(process).is_some_and(|(job, rank)| job.server.is_connected(rank)) {
                self.orphans.push(process);
            } else if let Some((job, rank)) = self.mark_gone(process) {
                let _ = job.server.died(rank);
            }
        }
    }

    fn mark_gone(&mut self, process: usize) -> Option<(&mut RunningJob, usize)> {
        self.names.retain(|_, name| name.0 != process);
        self.partial_spawns.remove(&process);
        self.deadlines.retain(|deadline| deadline.process != process);
        let (job, rank) = self.locate(process)?;
        job.running[rank] = false;
        Some((job, rank))
    }

    /// Announces a death, unless other ranks wait for that process in `MPI_Init`.
    fn survive(&mut self, process: usize, death: Failure) -> Result<(), Failure> {
        self.unredeemed.get_or_insert(death.status);
        let Failure { message, .. } = self.spell_out(death);
        print_message(format_args!("{message}; the others go on (mpi_ft_enable)"));
        self.bury(process)
    }

    fn bury(&mut self, process: usize) -> Result<(), Failure> {
        let Some((job, rank)) = self.mark_gone(process) else { return Ok(()) };
        let (id, outcome) = (job.id, job.server.died(rank));
        self.deaths.push((id, rank));
        self.unless_served(process, outcome)
    }

    /// Ends the job of a process. If that is the only one, the failure is returned instead.
    pub(super) fn fail_job(&mut self, process: usize, failure: Failure) -> Result<(), Failure> {
        if self.terminating.is_some() {
            return Ok(());
        }
        let is_alone = self.jobs.len() == 1;
        let Some((job, rank)) = self.locate(process).filter(|(job, _)| !job.is_ending) else {
            return Ok(());
        };
        let (first, requester) = (process - rank, job.requester.take());
        if is_alone && requester.is_none() {
            return Err(failure);
        }
        job.is_ending = true;
        let (id, size) = (job.id, job.running.len());
        let running: Vec<_> = job.running_ranks().map(|rank| first + rank).collect();
        self.find_killed_rank();
        let failure = self.blame(failure, first..first + size);
        self.first_killed = None;
        if let Some((requester, _)) = requester {
            self.answer_spawn(requester, Err(failure.message))?;
        } else {
            print_message(failure.message);
            self.failed_with.get_or_insert(failure.status);
            self.deaths.extend((0..size).map(|rank| (id, rank)));
        }
        let at = Instant::now() + GRACE;
        for process in running {
            self.deadlines.push(Deadline { at, process, step: Step::Kill });
            if !self.has_aborted(process) {
                self.signal(process, Signal::TERM);
            }
        }
        Ok(())
    }

    /// A failure in words. One of a rank may only follow from the death of another `among` some processes.
    pub(super) fn blame(&mut self, failure: Failure, among: Range<usize>) -> Failure {
        let death = failure.rank.and(self.first_killed).filter(|death| among.contains(&death.0));
        self.spell_out(death.map_or(failure, |(process, signal)| Failure::killed(process, signal)))
    }

    pub(super) fn lose_host(&mut self, host: &Host, failure: Failure) -> Result<(), Failure> {
        self.hosts.retain(|entry| entry.host != *host);
        let mut lost = Vec::new();
        for (&first, job) in &self.jobs {
            let ranks = job.layout.local_ranks(host).iter().filter(|it| job.running[it.rank]);
            let survives = self.config.survives_deaths && job.requester.is_none() && !job.is_ending;
            lost.extend(ranks.map(|local| (first + local.rank, survives)));
        }
        if lost.iter().any(|&(_, survives)| survives) {
            self.unredeemed.get_or_insert(failure.status);
            print_message(format_args!("{}; the others go on (mpi_ft_enable)", failure.message));
        } else if lost.is_empty() && !self.config.survives_deaths && self.job_count == 1 {
            return Err(failure);
        }
        lost.into_iter().try_for_each(|(process, survives)| match survives {
            true => self.bury(process),
            false => {
                self.mark_gone(process);
                self.fail_job(process, Failure::new(failure.status, &failure.message))
            }
        })
    }

    /// Takes a process's word that its link to another is lost. Both cannot go on: they would disagree for ever on
    /// who is alive. So the first to speak stays.
    pub(super) fn suspect(&mut self, witness: usize, id: JobId, rank: usize) {
        let is_doomed = |process| self.deadlines.iter().any(|it| it.process == process);
        let found = self.jobs.iter().find(|(_, job)| job.id == id);
        let found = found.filter(|(_, job)| job.running.get(rank) == Some(&true));
        match found.map(|(first, _)| first + rank) {
            _ if is_doomed(witness) || !self.config.survives_deaths => {}
            Some(process) if is_doomed(process) => {}
            Some(process) => {
                let at = Instant::now() + DOUBT;
                self.deadlines.push(Deadline { at, process, step: Step::Condemn });
            }
            // It has exited, or belongs to another launcher.
            None if !self.deaths.contains(&(id, rank)) => self.deaths.push((id, rank)),
            None => {}
        }
    }

    fn signal(&mut self, process: usize, signal: Signal) {
        if let Some((&pid, _)) = self.local.iter().find(|local| *local.1 == process) {
            // It has not been reaped, so the id is still its own.
            let _ = kill_process(pid, signal);
        } else if let Some((job, rank)) = self.locate(process) {
            let host = job.layout.host(rank).clone();
            let remote = self.remotes.iter_mut().find(|remote| remote.served_host() == Some(&host));
            remote.into_iter().for_each(|remote| remote.signal(process, signal));
        }
    }

    pub(super) fn meet_deadlines(&mut self) -> Result<(), Failure> {
        let now = Instant::now();
        let due: Vec<_> = self.deadlines.extract_if(.., |deadline| deadline.at <= now).collect();
        for Deadline { process, step, .. } in due {
            self.signal(process, Signal::KILL);
            match step {
                Step::Kill => self.deadlines.push(Deadline {
                    at: now + KILL_WAIT,
                    process,
                    step: Step::GiveUp,
                }),
                Step::Condemn if self.is_running(process) => {
                    let cause = "is out of another rank's reach, and has been ended";
                    self.survive(process, Failure::of_rank(process, 1, cause))?
                }
                Step::Condemn | Step::GiveUp => _ = self.mark_gone(process),
            }
        }
        Ok(())
    }

    /// Tells the ranks of as many deaths as their sockets take, and has the poller watch for more room.
    pub(super) fn announce_deaths(&mut self, poller: &mut Poller) {
        if !self.deaths.is_empty() {
            self.jobs.values_mut().for_each(|job| job.server.announce(&self.deaths, poller));
        }
    }

    /// Killing a rank may make a peer crash, but not the reverse. So a `SIGKILL` takes the blame before
    /// another rank's notice of a crash.
    pub(super) fn find_killed_rank(&mut self) {
        let crashed = self.jobs.iter().find_map(|(first, job)| {
            job.server.crashed.map(|(rank, signal)| (first + rank, signal))
        });
        let alive = self.local.iter().filter(|&(_, &process)| !self.has_aborted(process));
        let mut dying = alive.filter_map(|(&pid, &process)| Some((process, fatal_signal(pid)?)));
        let is_cause = |death: &(usize, i32)| {
            crashed.is_none_or(|crashed| crashed.0 != death.0 && death.1 == libc::SIGKILL)
        };
        if !self.config.survives_deaths {
            self.first_killed = self.first_killed.or_else(|| dying.find(is_cause).or(crashed));
        }
    }

    pub(super) fn record_fatal_signal(&mut self, process: usize, status: i32) {
        let is_tolerant = self.config.survives_deaths;
        let Some((job, rank)) = self.locate(process).filter(|_| !is_tolerant) else { return };
        let signal = signal_of(status).filter(|_| !job.server.has_aborted(rank));
        let notice = job.server.crashed.filter(|crashed| crashed.0 == rank).map(|it| it.1);
        self.first_killed = self.first_killed.or(notice.or(signal).map(|it| (process, it)));
    }
}
