//! The launcher's jobs, from the first process to the last.

mod deaths;
mod finish;
mod requests;
mod signalling;
mod start;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ironrail_rte::inspection::{Asker, ReportSocket};
use ironrail_rte::{JobId, plm};
use rustix::event::PollFlags;
use rustix::process::{Pid, Rlimit};

use self::deaths::Deadline;
pub(super) use self::start::Launch;
use super::children::Children;
use super::epoll::Epoll;
use super::failure::Failure;
use super::hang_report::HangQuery;
use super::hosts::hostfile::HostSlots;
use super::job::Supervision;
use super::mpir::ProcessTable;
use super::output::{Forwarder, Output};
use super::poll::Poller;
use super::remote::agent::{Event, Remote};
use super::remote::starter::Starter;
use super::running_job::RunningJob;
use super::signals::Signals;
use super::socket_keeper::SocketKeeper;
use super::spawn::Executable;
use crate::diagnostics::print_message;

/// The status after `--timeout`: `ETIMEDOUT`, as with Open MPI.
const TIMED_OUT: u8 = 110;

/// Longer than the time between two heartbeats.
const STALL: Duration = Duration::from_secs(6);

struct Supervisor<'a> {
    config: &'a plm::Config,
    options: Supervision,
    starter: Starter<'a>,
    keeper: SocketKeeper,
    /// The PMI sockets, by the numbers of their processes.
    sockets: Epoll,
    /// For debuggers, with the first job's programs.
    table: ProcessTable,
    programs: Vec<PathBuf>,
    signals: Signals,
    children: Children,
    /// The limit that the launcher started with.
    open_files: Rlimit,
    /// By the numbers of their first processes. One leaves when all its ranks have exited.
    jobs: BTreeMap<usize, RunningJob>,
    /// How many jobs and processes there have been.
    job_count: usize,
    process_count: usize,
    /// Where spawned jobs go unless they name hosts.
    hosts: Vec<HostSlots>,
    /// This host's processes that have not been reaped.
    local: HashMap<Pid, usize>,
    /// Whether process 0 has started this launcher, and so ends when its socket closes.
    has_adopted: bool,
    remotes: Vec<Remote>,
    /// What the other hosts have reported. Those behind the first failure may hold its cause.
    events: VecDeque<Event>,
    /// The output of new ranks, until it is forwarded.
    outputs: Vec<Output>,
    /// The first process known to die of a signal, and the signal. Other ranks' failures may follow from
    /// that and still be heard of sooner.
    first_killed: Option<(usize, i32)>,
    /// The status of the first job that failed while others went on.
    failed_with: Option<u8>,
    /// That of the first rank whose death its job has survived, until some rank ends well.
    unredeemed: Option<u8>,
    /// The deaths to announce, oldest first.
    deaths: Vec<(JobId, usize)>,
    deadlines: Vec<Deadline>,
    /// The part of its request for a spawn that a process has sent.
    partial_spawns: HashMap<usize, Vec<u8>>,
    /// For each published name, its process and its port.
    names: HashMap<String, (usize, String)>,
    /// When each signal was last passed on, and whether it had come from a daemon.
    last_signals: HashMap<i32, (Instant, bool)>,
    wants_report: bool,
    /// After `SIGTERM`, when the ranks that are left are killed.
    terminating: Option<Instant>,
    /// When the launcher itself first got `SIGTERM`.
    first_term: Option<Instant>,
    /// The processes whose wrappers have ended since then, and whose programs may be saving their work.
    orphans: Vec<usize>,
    /// Since when the job is suspended, and for how long it has been before.
    suspension: (Option<Instant>, Duration),
    /// Whether no rank is served any more.
    is_finishing: bool,
    interrupted: bool,
}

/// Starts the first job, and returns when it and all that it has spawned have ended, with the first failure if any.
pub(super) fn run(
    launch: Launch,
    options: Supervision,
    (config, starter): (&plm::Config, Starter),
    signals: Signals,
    mut table: ProcessTable,
) -> Result<(), Failure> {
    let (began, timeout) = (Instant::now(), options.timeout);
    table.expect(launch.layout.host_of.len());
    let mut supervisor = Supervisor {
        config,
        options,
        starter,
        keeper: SocketKeeper::start()?,
        sockets: Epoll::new()?,
        table,
        programs: launch.programs.iter().map(Executable::file).collect(),
        signals,
        children: Children::adopt_orphans()?,
        open_files: rustix::process::getrlimit(rustix::process::Resource::Nofile),
        jobs: BTreeMap::new(),
        job_count: 0,
        process_count: 0,
        hosts: launch.layout.usable_hosts.clone(),
        local: HashMap::new(),
        has_adopted: launch.adopted.is_some(),
        remotes: Vec::new(),
        events: VecDeque::new(),
        outputs: Vec::new(),
        first_killed: None,
        failed_with: None,
        unredeemed: None,
        deaths: Vec::new(),
        deadlines: Vec::new(),
        partial_spawns: HashMap::new(),
        names: HashMap::new(),
        last_signals: HashMap::new(),
        wants_report: false,
        terminating: None,
        first_term: None,
        orphans: Vec::new(),
        suspension: (None, Duration::ZERO),
        is_finishing: false,
        interrupted: false,
    };
    let started = supervisor.start(launch);
    let forwarder = Forwarder::start().inspect_err(|_| supervisor.end())?;
    forwarder.add(std::mem::take(&mut supervisor.outputs));
    let outcome = started.and_then(|()| supervisor.watch(&forwarder, began, timeout));
    supervisor.finish(forwarder, outcome)
}

impl Supervisor<'_> {
    /// A process's job, and its rank there.
    fn locate(&mut self, process: usize) -> Option<(&mut RunningJob, usize)> {
        let (first, job) = self.jobs.range_mut(..=process).next_back()?;
        (process - first < job.running.len()).then(|| (job, process - first))
    }

    fn is_running(&mut self, process: usize) -> bool {
        self.locate(process).is_some_and(|(job, rank)| job.running[rank])
    }

    fn has_aborted(&self, process: usize) -> bool {
        let job = self.jobs.range(..=process).next_back();
        job.is_some_and(|(first, job)| job.server.has_aborted(process - first))
    }

    /// Puts the process that a failure is about into its text.
    fn spell_out(&mut self, failure: Failure) -> Failure {
        match failure.rank.and_then(|process| self.locate(process)) {
            Some((job, rank)) => failure.of(&job.describe(rank)),
            None => failure,
        }
    }

    /// Waits for a signal, another host or what `poller` has, and queues the other hosts' events.
    fn wait(&mut self, poller: &mut Poller) -> io::Result<()> {
        poller.watch(self.signals.as_fd(), PollFlags::IN);
        self.remotes.iter_mut().for_each(|remote| remote.watch(poller));
        self.starter.bell().inspect(|&bell| poller.watch(bell, PollFlags::IN));
        let began = Instant::now();
        poller.wait()?;
        for (host, stream) in self.starter.calls() {
            let remote = self.remotes.iter_mut().find(|remote| remote.awaits_call_from(&host));
            remote.map(|remote| remote.take_call(stream)).transpose()?;
        }
        // The wait ends at the next heartbeat, so a longer one means that the launcher was stopped.
        if began.elapsed() > STALL {
            self.remotes.iter_mut().for_each(Remote::excuse_silence);
        }
        self.remotes.iter_mut().for_each(|remote| remote.advance(poller, &mut self.events));
        Ok(())
    }

    /// Serves the ranks until all have exited, a failure concerns all that are left, or the time is up.
    fn watch(
        &mut self,
        forwarder: &Forwarder,
        began: Instant,
        timeout: Option<Duration>,
    ) -> Result<(), Failure> {
        let (mut readable, mut hang_query) = (Vec::new(), None);
        let first = &self.jobs[&0];
        let for_ps = ReportSocket::open(first.id, None, first.running.len() as u32, parent_id());
        let (mut askers, mut prints_report) = (Vec::<Asker>::new(), false);
        loop {
            let attended = self.attend(readable);
            forwarder.add(std::mem::take(&mut self.outputs));
            attended?;
            if self.jobs.is_empty() && self.terminating.is_some() {
                self.interrupted = true;
                return Err(Failure::interrupted(libc::SIGTERM));
            } else if self.jobs.is_empty() {
                let status = self.failed_with.or(self.unredeemed.filter(|&status| status != 0));
                return status.map_or(Ok(()), |status| Err(Failure::new(status, "")));
            }
            let mut poller = Poller::default();
            let (began, timeout) =
                (began + self.suspension.1, timeout.filter(|_| self.suspension.0.is_none()));
            let overdue = timeout.filter(|&timeout| began.elapsed() >= timeout);
            prints_report |= std::mem::take(&mut self.wants_report);
            askers.extend(for_ps.iter().flat_map(ReportSocket::askers));
            if prints_report || !askers.is_empty() || overdue.is_some() {
                hang_query.get_or_insert_with(|| HangQuery::begin(&mut self.jobs));
            }
            if let Some(report) = hang_query.as_mut().and_then(|query| query.advance(&self.jobs)) {
                if let Some(timeout) = overdue {
                    return Err(self.timed_out(timeout, &report));
                }
                let ids: Vec<_> = self.jobs.values().map(|job| job.id.0.to_string()).collect();
                askers
                    .drain(..)
                    .for_each(|asker| asker.answer(&format!("{}\n{report}", ids.join(","))));
                std::mem::take(&mut prints_report).then(|| print_message(report));
                hang_query = None;
            }
            let next = hang_query.as_ref().map(|query| query.due);
            let next = next.or(timeout.map(|timeout| began + timeout)).into_iter();
            next.chain(self.terminating)
                .chain(self.deadlines.iter().map(|it| it.at))
                .for_each(|at| poller.wake_at(at));
            self.announce_deaths(&mut poller);
            for_ps.iter().for_each(|socket| poller.watch(socket.as_fd(), PollFlags::IN));
            match self.table.hold() {
                Some(hold) => poller.watch(hold, PollFlags::IN),
                None => poller.watch(self.sockets.as_fd(), PollFlags::IN),
            }
            self.wait(&mut poller)?;
            if self.table.hold().is_some_and(|hold| poller.is_ready(hold)) {
                self.table.release();
            }
            readable = if poller.is_ready(self.sockets.as_fd()) {
                self.sockets.ready().into_keys().collect()
            } else {
                Vec::new()
            };
        }
    }

    /// Deals with all that has happened, and with the processes that have sent something.
    fn attend(&mut self, readable: Vec<usize>) -> Result<(), Failure> {
        // Check causes before their effects: Ctrl-C also kills ranks, and a death makes peers abort.
        self.check_signals()?;
        while let Some((pid, status)) = self.children.reap() {
            if let Some(process) = self.local.remove(&pid) {
                self.keeper.forget(process);
                self.exited(process, status.as_raw())?;
            }
        }
        while let Some(event) = self.events.pop_front() {
            match event {
                Event::Started { process, pid } => self.note_start(process, pid),
                Event::Signalled(signal) => self.pass_on(signal, true),
                Event::Exited { process, status } => self.exited(process, status)?,
                Event::Failed { process, failure } => self.fail_job(process, failure)?,
                Event::Lost { host, failure } => self.lose_host(&host, failure)?,
            }
        }
        readable.into_iter().try_for_each(|process| self.serve(process))?;
        if self.has_adopted && self.jobs.get(&0).is_some_and(|job| !job.server.is_connected(0)) {
            self.exited(0, 0)?;
        }
        self.release_orphans();
        self.meet_deadlines()?;
        if self.jobs.values().any(|job| job.server.crashed.is_some())
            && !self.config.survives_deaths
        {
            self.find_killed_rank();
        }
        self.jobs.retain(|_, job| job.running.contains(&true));
        self.remotes.retain(|remote| !remote.is_over());
        Ok(())
    }

    fn timed_out(&self, timeout: Duration, report: &str) -> Failure {
        let left: usize = self.jobs.values().map(|job| job.running_ranks().count()).sum();
        let size: usize = self.jobs.values().map(|job| job.running.len()).sum();
        let seconds = timeout.as_secs();
        let why = format!(
            "{report}\nended the job after {seconds} s (--timeout), with {left} of {size} ranks running"
        );
        Failure::new(TIMED_OUT, why)
    }
}
