//! `ironrail daemon`: starts one host's ranks for a launcher elsewhere.

use std::collections::HashMap;
use std::io;
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::process::Pid;

use super::link::Link;
use super::message::Message;
use crate::run::children::{Children, fatal_signal};
use crate::run::failure::{Failure, report_outcome};
use crate::run::poll::Poller;
use crate::run::signals::{self, Signals};
use crate::run::spawn::{self, HostPlan, Spawner};
use crate::run::watchdog;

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
    /// The ranks that have not been reaped, each with its PMI channel.
    running: HashMap<Pid, (u32, usize)>,
    stage: Stage,
    /// Standard input for rank 0. It exists from the start, because bytes for it may come right behind `Start`.
    input: Option<io::PipeReader>,
}

pub(crate) fn main() -> u8 {
    report_outcome(watchdog::run_guarded(|signals| {
        let input = io::stdin().as_fd().try_clone_to_owned()?;
        let output = io::stdout().as_fd().try_clone_to_owned()?;
        let (reader, writer) = io::pipe()?;
        let mut daemon = Daemon {
            link: Link::to_launcher(input, output, START_TIMEOUT)?,
            signals,
            children: Children::adopt_orphans()?,
            running: HashMap::new(),
            stage: Stage::Waiting,
            input: Some(reader),
        };
        daemon.link.attach(Some(writer.into()))?;
        daemon.serve().inspect_err(|_| daemon.kill(&[]))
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

            if let Some(signal) = self.signals.interruption() {
                let message = format!("its daemon was ended by {}", signals::describe(signal));
                return Err(Failure::new(signals::exit_status(signal), message));
            }
            let lost = || Failure::new(1, "the daemon lost its launcher");
            let messages = self.link.receive().map_err(|_| lost())?;
            self.link.forward_channels(&poller);
            for message in messages {
                match message {
                    Message::Start { plan, heartbeat_seconds } if self.stage == Stage::Waiting => {
                        self.stage = Stage::Running;
                        self.link.timeout = Duration::from_secs(heartbeat_seconds.into());
                        if let Err(Failure { status, message, .. }) = self.start(&plan) {
                            self.link.send(&Message::Failed { status, message });
                        }
                    }
                    Message::Kill { aborted } => {
                        self.kill(&aborted);
                        self.finish();
                    }
                    Message::Finish => self.finish(),
                    _ => return Err(lost()),
                }
            }
            self.reap();
        }
    }

    fn start(&mut self, plan: &HostPlan) -> Result<(), Failure> {
        let limit = spawn::raise_file_limit(3 * plan.local_ranks.len(), plan.local_ranks.len())?;
        let spawner = Spawner::new(plan, limit, self.signals.original_mask())?;
        for (index, local_rank) in plan.local_ranks.iter().enumerate() {
            let input = self.input.take().filter(|_| local_rank.rank == 0);
            let rank = spawner.start(index, || match &input {
                Some(reader) => reader.try_clone().map(Stdio::from),
                None => Ok(Stdio::null()),
            })?;
            self.running.insert(rank.pid, (local_rank.rank as u32, 1 + 3 * index));
            for fd in [rank.pmi.into()].into_iter().chain(rank.output) {
                self.link.attach(Some(fd))?;
            }
            self.link.flush();
        }
        Ok(())
    }

    fn reap(&mut self) {
        while let Some((pid, status)) = self.children.reap() {
            if let Some((rank, pmi)) = self.running.remove(&pid) {
                // It may have sent an abort just before it exited.
                self.link.read_channel(pmi);
                self.link.send(&Message::Exited { rank, status: status.as_raw() as u32 });
            }
        }
    }

    fn kill(&mut self, aborted: &[u32]) {
        // One of these may be the cause of the failure that the launcher has heard of.
        for (&pid, &(rank, _)) in &self.running {
            if let Some(signal) = fatal_signal(pid) {
                self.link.send(&Message::Exited { rank, status: signal as u32 });
            }
        }
        let leaving = self.running.iter().filter(|(_, (rank, _))| aborted.contains(rank));
        let leaving = leaving.map(|(&pid, _)| pid).collect();
        let ranks = self.running.drain().map(|(pid, _)| pid).collect();
        self.children.end(ranks, leaving, &mut self.signals, || self.link.flush());
    }

    fn finish(&mut self) {
        if self.stage < Stage::Draining {
            self.stage = Stage::Draining;
            self.link.close_after_sending();
        }
    }
}
