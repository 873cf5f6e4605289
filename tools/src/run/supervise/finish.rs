//! The end of the launcher: its last processes, the other hosts, and the last output.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use super::Supervisor;
use crate::run::children::GRACE;
use crate::run::failure::Failure;
use crate::run::output::Forwarder;
use crate::run::poll::{Poller, readable};
use crate::run::remote::agent::{Event, Remote};
use crate::run::signals;

/// How long an agent may take to exit after its daemon.
const AGENT_WAIT: Duration = Duration::from_millis(300);

impl Supervisor<'_> {
    pub(super) fn finish(
        mut self,
        forwarder: Forwarder,
        outcome: Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.is_finishing = true;
        if outcome.is_err() {
            self.jobs.values_mut().for_each(|job| job.server.read_pending_requests());
            self.find_killed_rank();
        }
        // A dead rank may have left processes behind, and its host may be out of reach.
        if outcome.is_err() || !self.deaths.is_empty() {
            self.end();
        } else {
            self.remotes.iter_mut().for_each(Remote::finish);
        }
        let outcome = outcome.and(self.release_hosts()).map_err(|failure| {
            let failure = self.blame(failure, 0..usize::MAX);
            Failure { status: self.failed_with.unwrap_or(failure.status), ..failure }
        });
        self.drain(forwarder, outcome)
    }

    /// Ends this host's processes, and has the other hosts end theirs.
    pub(super) fn end(&mut self) {
        let all = self.jobs.iter().flat_map(|(&first, job)| first..first + job.running.len());
        let aborted = all.filter(|&process| self.has_aborted(process));
        let aborted: Vec<u32> = aborted.map(|process| process as u32).collect();
        let grace = self.grace();
        self.remotes.iter_mut().for_each(|remote| remote.kill(aborted.clone(), grace));
        let leaving = self.local.iter().filter(|&(_, &process)| self.has_aborted(process));
        let leaving = leaving.map(|(&pid, _)| pid).collect();
        let ranks = self.local.drain().map(|(pid, _)| pid).collect();
        let keep_alive = || self.remotes.iter_mut().for_each(Remote::keep_alive);
        self.interrupted |= self.children.end(ranks, leaving, grace, &mut self.signals, keep_alive);
    }

    /// Takes the other hosts' last output, and waits for their agents to exit.
    fn release_hosts(&mut self) -> Result<(), Failure> {
        let (mut outcome, mut deadline) = (Ok(()), None);
        loop {
            while let Some(event) = self.events.pop_front() {
                match event {
                    Event::Lost { .. } if self.config.survives_deaths => {}
                    Event::Failed { process, .. } if process > 0 => {}
                    Event::Failed { failure, .. } | Event::Lost { failure, .. } => {
                        outcome = outcome.and(Err(failure))
                    }
                    Event::Exited { process, status } => self.record_fatal_signal(process, status),
                    Event::Started { .. } | Event::Signalled(_) => {}
                }
            }
            if self.remotes.iter().all(Remote::is_over) {
                break;
            }
            let mut poller = Poller::default();
            if self.interrupted {
                let deadline = *deadline
                    .get_or_insert_with(|| Instant::now() + self.grace().max(GRACE) + GRACE / 2);
                if Instant::now() >= deadline {
                    break;
                }
                poller.wake_at(deadline);
            }
            poller.watch(self.sockets.as_fd(), PollFlags::IN);
            self.wait(&mut poller)?;
            // A link is not over until all that it has brought is taken.
            for process in self.sockets.ready().into_keys() {
                self.locate(process).into_iter().for_each(|(job, rank)| job.server.discard(rank));
            }
            let signalled = self.check_signals();
            deadline = deadline.map(|deadline| {
                if signalled.is_err() { deadline.min(Instant::now() + GRACE) } else { deadline }
            });
            outcome = outcome.and(signalled);
        }
        self.remotes.clear();
        self.children.end_agents(Instant::now() + AGENT_WAIT, &mut self.signals);
        outcome
    }

    /// Waits for the last output to be written, for as long as its reader takes unless the
    /// launcher is interrupted. A failure's message comes after it, where it will be seen.
    fn drain(
        &mut self,
        forwarder: Forwarder,
        mut outcome: Result<(), Failure>,
    ) -> Result<(), Failure> {
        forwarder.ranks_have_ended();
        let mut deadline = None;
        loop {
            if self.interrupted {
                deadline.get_or_insert_with(|| Instant::now() + GRACE);
            }
            match readable(&[forwarder.as_fd(), self.signals.as_fd()], deadline)?[..] {
                [true, _] => break,
                [_, true] => outcome = outcome.and(self.check_signals()),
                // The reader has stalled, and it may be the one that would get our message.
                _ => return outcome.map_err(|failure| Failure::new(failure.status, "")),
            }
        }
        match (forwarder.join(), outcome) {
            (Err(error), Ok(())) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            (Err(error), Err(failure)) if error.kind() == io::ErrorKind::BrokenPipe => {
                // As in any pipeline, dying because `head` has had enough deserves no message.
                let quiet = failure.status == signals::exit_status(libc::SIGPIPE);
                Err(if quiet { Failure::new(failure.status, "") } else { failure })
            }
            (Err(error), _) => {
                Err(Failure::new(1, format!("cannot write the job's output: {error}")))
            }
            (Ok(ending), outcome) => {
                if ending.mid_line && outcome.is_err() {
                    let _ = writeln!(io::stderr());
                }
                outcome
            }
        }
    }
}
