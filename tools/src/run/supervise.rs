//! A job from its first process to its last.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::children::Children;
use super::output::Forwarder;
use super::ready::readable;
use super::signals::{self, Signals};
use super::spawn::{Plan, Spawner};
use super::{Failure, pmi};

/// The time between `SIGTERM` and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(1);
/// How long to wait for killed processes, which may be stuck in the kernel.
const KILL_WAIT: Duration = Duration::from_secs(5);
/// How often to look for orphans while ending a job: adoption raises no signal.
const ORPHAN_CHECK: Duration = Duration::from_millis(50);

struct Supervisor {
    signals: Signals,
    children: Children,
    server: pmi::Server,
    /// The ranks that have not been reaped.
    running: HashMap<Pid, usize>,
    interrupted: bool,
}

/// Starts the ranks and returns when they have all ended, with the first failure if any.
pub(super) fn run(plans: &[Plan]) -> Result<(), Failure> {
    let mut job = Supervisor {
        signals: Signals::hold()?,
        children: Children::adopt_orphans()?,
        server: pmi::Server::new(plans.len()),
        running: HashMap::new(),
        interrupted: false,
    };
    let spawner = Spawner::new(plans.len(), job.signals.original_mask())?;
    let mut outputs = Vec::new();
    let started = plans.iter().try_for_each(|plan| {
        job.check_signals()?;
        let rank = spawner.start(plan)?;
        job.running.insert(rank.pid, plan.rank);
        job.server.connect(rank.pmi, plan.program);
        outputs.push(rank.output);
        Ok(())
    });
    let forwarder = Forwarder::start(outputs).inspect_err(|_| job.end())?;

    let outcome = started.and_then(|()| job.watch());
    if outcome.is_err() {
        job.end();
    }
    job.drain(forwarder, outcome)
}

impl Supervisor {
    fn check_signals(&mut self) -> Result<(), Failure> {
        let signal = self.signals.interruption();
        self.interrupted |= signal.is_some();
        signal.map_or(Ok(()), |signal| Err(Failure::interrupted(signal)))
    }

    /// Serves the ranks until all have exited or one has failed.
    fn watch(&mut self) -> Result<(), Failure> {
        let mut asking = Vec::new();
        loop {
            // Causes before their effects: Ctrl-C also kills ranks, and a death makes peers abort.
            self.check_signals()?;
            self.reap()?;
            for rank in asking {
                self.server.serve(rank)?;
            }
            if self.running.is_empty() {
                return Ok(());
            }
            let (ranks, mut fds): (Vec<usize>, Vec<BorrowedFd>) = self.server.sockets().unzip();
            fds.push(self.signals.as_fd());
            let ready = readable(&fds, None)?;
            asking = ranks
                .into_iter()
                .zip(ready)
                .filter_map(|(rank, ready)| ready.then_some(rank))
                .collect();
        }
    }

    fn reap(&mut self) -> Result<(), Failure> {
        while let Some((pid, status)) = self.children.reap() {
            let Some(rank) = self.running.remove(&pid) else {
                continue;
            };
            // Its last words may have been an abort.
            self.server.serve(rank)?;
            match (status.terminating_signal(), status.exit_status()) {
                (Some(signal), _) => {
                    self.check_signals()?;
                    return Err(Failure::killed(rank, signal));
                }
                (_, Some(code @ 1..)) => {
                    return Err(Failure::of_rank(
                        rank,
                        code as u8,
                        format!("exited with status {code}"),
                    ));
                }
                _ => self.server.exited(rank)?,
            }
        }
        Ok(())
    }

    /// Ends every process of the job: by `SIGTERM`, and after a grace or a second interruption by
    /// `SIGKILL`.
    fn end(&mut self) {
        let mut kill_at = Instant::now() + GRACE;
        // A rank that aborted is on its way out, and may still be flushing its output.
        let aborted = self.running.iter().filter(|&(_, &rank)| self.server.has_aborted(rank));
        let mut asked: HashSet<Pid> = aborted.map(|(&pid, _)| pid).collect();
        loop {
            while let Some((pid, _)) = self.children.reap() {
                self.running.remove(&pid);
                asked.remove(&pid);
            }
            let left: HashSet<Pid> =
                self.running.keys().copied().chain(self.children.of_job()).collect();
            let now = Instant::now();
            if left.is_empty() || now > kill_at + KILL_WAIT {
                return;
            }
            // Signalling fails only for a process that changed its user, which we cannot help.
            for pid in left {
                if now >= kill_at {
                    let _ = kill_process(pid, Signal::KILL);
                } else if asked.insert(pid) {
                    let _ = kill_process(pid, Signal::TERM);
                }
            }
            let _ = readable(&[self.signals.as_fd()], Some(now + ORPHAN_CHECK));
            if self.check_signals().is_err() {
                kill_at = kill_at.min(now);
            }
        }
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
