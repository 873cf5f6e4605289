//! A job from its first process to its last.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ironrail_rte::plm;
use rustix::event::PollFlags;
use rustix::process::Pid;

use super::children::{Children, GRACE, fatal_signal};
use super::failure::Failure;
use super::hang_report::HangQuery;
use super::hosts::mapping::Layout;
use super::job::Job;
use super::output::Forwarder;
use super::pmi;
use super::poll::{Poller, readable};
use super::remote::agent::{Event, Remote};
use super::signals::{self, Signals};
use super::spawn::{self, HostPlan, Spawner};
use crate::diagnostics::print_message;

/// The status after `--timeout`: `ETIMEDOUT`, as with Open MPI.
const TIMED_OUT: u8 = 110;
/// How long an agent may take to exit after its daemon.
const AGENT_WAIT: Duration = Duration::from_millis(300);

struct Supervisor {
    signals: Signals,
    children: Children,
    server: pmi::Server,
    /// This host's ranks that have not been reaped.
    local: HashMap<Pid, usize>,
    remotes: Vec<Remote>,
    /// What the other hosts have reported. Those behind the first failure may hold its cause.
    events: VecDeque<Event>,
    /// For each rank, whether it has yet to exit.
    running: Vec<bool>,
    /// The first rank known to die of a signal, and the signal. Other ranks' failures may follow from
    /// that and still be heard of sooner.
    first_killed: Option<(usize, i32)>,
    interrupted: bool,
}

/// Starts the ranks, by one plan for each host of the layout, and returns when they have all
/// ended, with the first failure if any.
pub(super) fn run(
    job: &Job,
    layout: &Layout,
    plans: &[HostPlan],
    config: &plm::Config,
    signals: Signals,
) -> Result<(), Failure> {
    let began = Instant::now();
    let mut supervisor = Supervisor {
        signals,
        children: Children::adopt_orphans()?,
        server: pmi::Server::new(&layout.host_of),
        local: HashMap::new(),
        remotes: Vec::new(),
        events: VecDeque::new(),
        running: vec![true; layout.host_of.len()],
        first_killed: None,
        interrupted: false,
    };
    let mut outputs = Vec::new();
    let started = supervisor.start(layout, plans, config, &mut outputs);
    let forwarder = Forwarder::start(outputs, job.tag_output).inspect_err(|_| supervisor.end())?;

    let outcome = started.and_then(|()| supervisor.watch(layout, began, job.timeout));
    match outcome {
        Ok(()) => supervisor.remotes.iter_mut().for_each(Remote::finish),
        Err(_) => {
            supervisor.server.read_pending_requests();
            supervisor.find_killed_rank();
            supervisor.end();
        }
    }
    let outcome = outcome.and(supervisor.release_hosts()).map_err(|failure| {
        let death = failure.rank.and(supervisor.first_killed);
        death.map_or(failure, |(rank, signal)| Failure::killed(rank, signal))
    });
    supervisor.drain(forwarder, outcome)
}

impl Supervisor {
    fn start(
        &mut self,
        layout: &Layout,
        plans: &[HostPlan],
        config: &plm::Config,
        outputs: &mut Vec<[OwnedFd; 2]>,
    ) -> Result<(), Failure> {
        let here = layout.hosts.iter().position(|(host, _)| host.is_here());
        let (size, mask) = (layout.host_of.len(), self.signals.original_mask());
        let remote_ranks = size - here.map_or(0, |here| plans[here].local_ranks.len());
        let limit = spawn::raise_file_limit(3 * (size + remote_ranks + plans.len()), size)?;
        let spawner = here.map(|here| Spawner::new(&plans[here], limit, mask)).transpose()?;
        // For each host, its index in `remotes`, and how many of its ranks have been started.
        let mut progress = Vec::new();
        for (host_index, ((host, _), plan)) in layout.hosts.iter().zip(plans).enumerate() {
            progress.push((self.remotes.len(), 0));
            if Some(host_index) != here {
                let remote = Remote::start(host, plan.clone(), config, mask)?;
                self.children.add_agent(remote.agent);
                self.remotes.push(remote);
            }
        }
        for (rank, &host_index) in layout.host_of.iter().enumerate() {
            self.check_signals()?;
            let (remote, index) = progress[host_index];
            progress[host_index].1 += 1;
            let (pmi, output) = match &spawner {
                Some(spawner) if Some(host_index) == here => {
                    let input = || Ok(if rank == 0 { Stdio::inherit() } else { Stdio::null() });
                    let started = spawner.start(index, input)?;
                    self.local.insert(started.pid, rank);
                    (started.pmi, started.output)
                }
                _ => self.remotes[remote].next_rank()?,
            };
            self.server.connect(pmi, plans[host_index].local_ranks[index].program);
            outputs.push(output);
        }
        Ok(())
    }

    fn check_signals(&mut self) -> Result<(), Failure> {
        let signal = self.signals.interruption();
        self.interrupted |= signal.is_some();
        signal.map_or(Ok(()), |signal| Err(Failure::interrupted(signal)))
    }

    /// Waits for a signal, another host or what `poller` has, and queues the other hosts' events.
    fn wait(&mut self, poller: &mut Poller) -> io::Result<()> {
        poller.watch(self.signals.as_fd(), PollFlags::IN);
        self.remotes.iter_mut().for_each(|remote| remote.watch(poller));
        poller.wait()?;
        self.remotes.iter_mut().for_each(|remote| remote.advance(poller, &mut self.events));
        Ok(())
    }

    /// Serves the ranks until all have exited, one has failed, or the time is up.
    fn watch(
        &mut self,
        layout: &Layout,
        began: Instant,
        timeout: Option<Duration>,
    ) -> Result<(), Failure> {
        let (mut readable_ranks, mut hang_query) = (Vec::new(), None);
        loop {
            // Check causes before their effects: Ctrl-C also kills ranks, and a death makes peers abort.
            self.check_signals()?;
            while let Some((pid, status)) = self.children.reap() {
                if let Some(rank) = self.local.remove(&pid) {
                    self.exited(rank, status.as_raw())?;
                }
            }
            while let Some(event) = self.events.pop_front() {
                match event {
                    Event::Exited { rank, status } => self.exited(rank, status)?,
                    Event::Failed(failure) => return Err(failure),
                }
            }
            for rank in readable_ranks {
                self.server.serve(rank)?;
            }
            if self.server.crashed.is_some() {
                self.find_killed_rank();
            }
            if !self.running.contains(&true) {
                return Ok(());
            }
            let mut poller = Poller::default();
            let overdue = timeout.filter(|&timeout| began.elapsed() >= timeout);
            if std::mem::take(&mut self.signals.wants_report) || overdue.is_some() {
                hang_query.get_or_insert_with(|| HangQuery::begin(&mut self.server));
            }
            if let Some(report) = hang_query
                .as_mut()
                .and_then(|hang_query| hang_query.advance(&mut self.server, layout))
            {
                if let Some(timeout) = overdue {
                    return Err(self.timed_out(timeout, &report));
                }
                print_message(report);
                hang_query = None;
            }
            if let Some(next) = hang_query
                .as_ref()
                .map(|hang_query| hang_query.due)
                .or(timeout.map(|timeout| began + timeout))
            {
                poller.wake_at(next);
            }
            self.server.sockets().for_each(|(_, fd)| poller.watch(fd, PollFlags::IN));
            self.wait(&mut poller)?;
            let ready = self.server.sockets().filter(|&(_, fd)| poller.is_ready(fd));
            readable_ranks = ready.map(|(rank, _)| rank).collect();
        }
    }

    fn timed_out(&self, timeout: Duration, report: &str) -> Failure {
        let left = self.running.iter().filter(|&&running| running).count();
        let (seconds, size) = (timeout.as_secs(), self.running.len());
        let why = format!(
            "{report}\nended the job after {seconds} s (--timeout), with {left} of {size} ranks running"
        );
        Failure::new(TIMED_OUT, why)
    }

    /// Killing a rank may make a peer crash, but not the reverse. So a `SIGKILL` takes the blame before
    /// another rank's notice of a crash.
    fn find_killed_rank(&mut self) {
        let alive = self.local.iter().filter(|&(_, &rank)| !self.server.has_aborted(rank));
        let mut dying = alive.filter_map(|(&pid, &rank)| Some((rank, fatal_signal(pid)?)));
        let crashed = self.server.crashed;
        self.first_killed = self.first_killed.or_else(|| {
            dying
                .find(|death| {
                    crashed.is_none_or(|crashed| crashed.0 != death.0 && death.1 == libc::SIGKILL)
                })
                .or(crashed)
        });
    }

    fn record_fatal_signal(&mut self, rank: usize, status: i32) {
        let signal = ExitStatus::from_raw(status)
            .signal()
            .filter(|_| rank < self.running.len() && !self.server.has_aborted(rank));
        let notice = self.server.crashed.filter(|crashed| crashed.0 == rank);
        self.first_killed = self.first_killed.or(notice).or(signal.map(|signal| (rank, signal)));
    }

    fn exited(&mut self, rank: usize, status: i32) -> Result<(), Failure> {
        if !self.running.get_mut(rank).is_some_and(std::mem::take) {
            return Ok(());
        }
        // It may have sent an abort just before it exited.
        self.server.serve(rank)?;
        self.record_fatal_signal(rank, status);
        let status = ExitStatus::from_raw(status);
        match (status.signal(), status.code()) {
            (Some(signal), _) => self.check_signals().and(Err(Failure::killed(rank, signal))),
            (_, Some(code @ 129..160)) => {
                let signal = signals::describe(code - 128);
                let cause = format!(
                    "exited with status {code}, as a script does whose program is killed by {signal}"
                );
                Err(Failure::of_rank(rank, code as u8, cause))
            }
            (_, Some(code @ 1..)) => {
                Err(Failure::of_rank(rank, code as u8, format!("exited with status {code}")))
            }
            _ => self.server.exited(rank),
        }
    }

    /// Ends this host's processes, and has the other hosts end theirs.
    fn end(&mut self) {
        let aborted = (0..self.running.len()).filter(|&rank| self.server.has_aborted(rank));
        let aborted: Vec<u32> = aborted.map(|rank| rank as u32).collect();
        self.remotes.iter_mut().for_each(|remote| remote.kill(aborted.clone()));
        let leaving = self.local.iter().filter(|&(_, &rank)| self.server.has_aborted(rank));
        let leaving = leaving.map(|(&pid, _)| pid).collect();
        let ranks = self.local.drain().map(|(pid, _)| pid).collect();
        let keep_alive = || self.remotes.iter_mut().for_each(Remote::keep_alive);
        self.interrupted |= self.children.end(ranks, leaving, &mut self.signals, keep_alive);
    }

    /// Takes the other hosts' last output, and waits for their agents to exit.
    fn release_hosts(&mut self) -> Result<(), Failure> {
        let (mut outcome, mut deadline) = (Ok(()), None);
        loop {
            while let Some(event) = self.events.pop_front() {
                match event {
                    Event::Failed(failure) => outcome = outcome.and(Err(failure)),
                    Event::Exited { rank, status } => self.record_fatal_signal(rank, status),
                }
            }
            if self.remotes.iter().all(Remote::is_over) {
                break;
            }
            let mut poller = Poller::default();
            if self.interrupted {
                let deadline = *deadline.get_or_insert_with(|| Instant::now() + GRACE * 3 / 2);
                if Instant::now() >= deadline {
                    break;
                }
                poller.wake_at(deadline);
            }
            self.wait(&mut poller)?;
            outcome = outcome.and(self.check_signals());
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
