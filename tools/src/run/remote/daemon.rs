//! `ironrail daemon`: starts one host's ranks for a launcher elsewhere.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use rustix::event::PollFlags;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process};

use super::callback;
use super::link::Link;
use super::message::Message;
use crate::run::children::{Children, GRACE, fatal_signal};
use crate::run::failure::{Failure, report_outcome};
use crate::run::poll::Poller;
use crate::run::signals::{self, Signals};
use crate::run::socket_keeper::SocketKeeper;
use crate::run::spawn::{self, HostPlan, Spawner};
use crate::run::{descendants, watchdog};

/// How long to wait for `Start`: the launcher may be busy with its own ranks.
const START_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(PartialEq, PartialOrd)]
enum Stage {
    Waiting,
    Running,
    /// The ranks have ended, and their last output is on its way.
    Draining,
    Done,
}

struct Daemon {
    link: Link,
    signals: Signals,
    children: Children,
    /// The limit that the daemon started with.
    open_files: Rlimit,
    /// The processes that have not been reaped, each with its number and its PMI channel.
    running: HashMap<Pid, (u32, u32)>,
    stage: Stage,
    keeper: SocketKeeper,
    /// Whether it has had `SIGTERM`, which the launcher then passes on to all ranks.
    is_terminating: bool,
    /// Standard input for the rank that reads it. It exists from the start, because bytes for it may come right behind `Start`.
    input: Option<io::PipeReader>,
}

/// A daemon that a batch system has started calls its launcher at `addresses`, as `host`.
pub(crate) fn main(addresses: &[SocketAddr], host: Option<String>) -> u8 {
    report_outcome(watchdog::run_guarded(false, |signals, _| {
        let keeper = SocketKeeper::start()?;
        let (input, output) = if addresses.is_empty() {
            (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?)
        } else {
            let stream = callback::call(
                addresses,
                &host.or(env::var("SLURMD_NODENAME").ok()).unwrap_or_default(),
            )?;
            (stream.try_clone()?.into(), stream.into())
        };
        let (reader, writer) = io::pipe()?;
        let mut daemon = Daemon {
            link: Link::to_launcher(input, output, START_TIMEOUT)?,
            signals,
            children: Children::adopt_orphans()?,
            open_files: getrlimit(Resource::Nofile),
            running: HashMap::new(),
            stage: Stage::Waiting,
            keeper,
            is_terminating: false,
            input: Some(reader),
        };
        daemon.link.attach(Some(OwnedFd::from(writer)))?;
        daemon.serve().inspect_err(|_| daemon.kill(&[], GRACE))
    }))
}

impl Daemon {
    fn serve(&mut self) -> Result<(), Failure> {
        loop {
            if self.stage == Stage::Draining && !self.link.has_open_channels() {
                self.link.send(&Message::Done);
                self.stage = Stage::Done;
            }
            let mut poller = Poller::default();
            self.link.watch_connection(&mut poller);
            if self.stage == Stage::Done && self.link.is_flushed() {
                return Ok(());
            }
            self.link.watch_channels(&mut poller);
            poller.watch(self.signals.as_fd(), PollFlags::IN);
            poller.wait()?;

            self.take_signals()?;
            let lost = || Failure::new(1, "the daemon lost its launcher");
            let messages = self.link.receive().map_err(|_| lost())?;
            self.link.forward_channels(&poller);
            for message in messages {
                match message {
                    Message::Start { plan, heartbeat_seconds } if self.stage <= Stage::Running => {
                        self.stage = Stage::Running;
                        self.link.timeout = Duration::from_secs(heartbeat_seconds.into());
                        self.link.excuse_silence();
                        self.start(&plan);
                    }
                    Message::Signal { process, signal } => {
                        let found = self.running.iter().find(|(_, rank)| rank.0 == process);
                        let target = found.zip(Signal::from_named_raw(signal as i32));
                        // It has not been reaped, so the id is still its own.
                        target.into_iter().for_each(|((&pid, _), it)| _ = kill_process(pid, it));
                    }
                    Message::SignalAll { signal } => {
                        let ranks = self.running.keys().copied();
                        Signal::from_named_raw(signal as i32)
                            .into_iter()
                            .for_each(|it| descendants::signal(ranks.clone(), it));
                    }
                    Message::Kill { aborted, grace_millis } => {
                        self.link.hurry();
                        self.kill(&aborted, Duration::from_millis(grace_millis.into()));
                        self.finish();
                    }
                    Message::Finish => self.finish(),
                    _ => return Err(lost()),
                }
            }
            self.reap();
        }
    }

    /// A batch system signals the daemons, and may leave out the launcher and the ranks beside it.
    fn take_signals(&mut self) -> Result<(), Failure> {
        match self.signals.interruption() {
            Some(libc::SIGTERM) if !std::mem::replace(&mut self.is_terminating, true) => {
                self.signals.passed_on.push(Signal::TERM)
            }
            Some(signal) => {
                let message = format!("its daemon was ended by {}", signals::describe(signal));
                return Err(Failure::new(signals::exit_status(signal), message));
            }
            None => {}
        }
        for signal in std::mem::take(&mut self.signals.passed_on) {
            match signal {
                Signal::CONT => self.link.excuse_silence(),
                Signal::TSTP => {}
                _ => self.link.send(&Message::SignalAll { signal: signal.as_raw() as u32 }),
            }
        }
        Ok(())
    }

    /// Ranks that cannot be started count as having exited, and their channels as closed.
    fn start(&mut self, plan: &HostPlan) {
        let mut started = 0;
        let Err(Failure { status, message, .. }) = self.start_each(plan, &mut started) else {
            return;
        };
        self.link.send(&Message::Failed { first: plan.first as u32, status, message });
        for local_rank in &plan.local_ranks[started..] {
            (0..3).for_each(|_| self.link.skip());
            let process = (plan.first + local_rank.rank) as u32;
            self.link.send(&Message::Exited { process, status: 1 << 8 });
        }
    }

    fn start_each(&mut self, plan: &HostPlan, started: &mut usize) -> Result<(), Failure> {
        let ranks = self.running.len() + plan.local_ranks.len();
        spawn::raise_file_limit(4 * ranks, ranks)?;
        let spawner =
            Spawner::new(plan, &self.keeper, self.open_files, self.signals.original_mask())?;
        for (index, local_rank) in plan.local_ranks.iter().enumerate() {
            let process = plan.first + local_rank.rank;
            let input = self.input.take_if(|_| plan.input == Some(local_rank.rank));
            let rank = spawner.start(index, || match &input {
                Some(reader) => reader.try_clone().map(Stdio::from),
                None => Ok(Stdio::null()),
            })?;
            self.running.insert(rank.pid, (process as u32, self.link.next_channel()));
            self.link.send(&Message::Started {
                process: process as u32,
                pid: rank.pid.as_raw_nonzero().get() as u32,
            });
            *started += 1;
            for fd in [rank.pmi.into()].into_iter().chain(rank.output) {
                self.link.attach(Some(fd))?;
            }
            self.link.flush();
        }
        Ok(())
    }

    fn reap(&mut self) {
        while let Some((pid, status)) = self.children.reap() {
            if let Some((process, pmi)) = self.running.remove(&pid) {
                // It may have sent an abort just before it exited.
                self.keeper.forget(process as usize);
                self.link.read_channel(pmi);
                self.link.send(&Message::Exited { process, status: status.as_raw() as u32 });
            }
        }
    }

    fn kill(&mut self, aborted: &[u32], grace: Duration) {
        // One of these may be the cause of the failure that the launcher has heard of.
        for (&pid, &(process, _)) in &self.running {
            if let Some(signal) = fatal_signal(pid) {
                self.link.send(&Message::Exited { process, status: signal as u32 });
            }
        }
        let leaving = self.running.iter().filter(|(_, (rank, _))| aborted.contains(rank));
        let leaving = leaving.map(|(&pid, _)| pid).collect();
        let ranks = self.running.drain().map(|(pid, _)| pid).collect();
        self.children.end(ranks, leaving, grace, &mut self.signals, || self.link.flush());
    }

    fn finish(&mut self) {
        if self.stage < Stage::Draining {
            self.stage = Stage::Draining;
            self.link.close_after_sending();
        }
    }
}
