//! The launcher's side of another host.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use ironrail_rte::plm;
use rustix::event::PollFlags;
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Signal, getpgrp};
use rustix::termios::tcgetpgrp;

use super::link::{Link, LinkError};
use super::message::{Message, VERSION};
use super::starter::Agent;
use crate::run::duplex::Duplex;
use crate::run::handle::Handle;
use crate::run::poll::{Poller, readable};
use crate::run::{failure::Failure, hosts::host::Host, spawn::HostPlan};

/// How much of the agent's standard error is kept, to explain a failure.
const AGENT_ERROR_BYTES: usize = 400;
/// Once the job has failed, how long a silent host is waited for.
const TIMEOUT_AFTER_FAILURE: Duration = Duration::from_millis(1500);

pub(in crate::run) enum Event {
    Started {
        process: usize,
        pid: u32,
    },
    /// A daemon has got a signal that is meant for the job, as from a batch system.
    Signalled(Signal),
    /// With the status that `wait` gave.
    Exited {
        process: usize,
        status: i32,
    },
    /// The job of this process could not be started.
    Failed {
        process: usize,
        failure: Failure,
    },
    Lost {
        host: Host,
        failure: Failure,
    },
}

pub(in crate::run) struct Remote {
    host: Host,
    agent_name: String,
    calls_back: bool,
    link: Link,
    heartbeat_timeout: Duration,
    errors: Option<OwnedFd>,
    agent_errors: Vec<u8>,
    /// Whether the daemon is still to be heard from.
    connected: bool,
}

impl Remote {
    /// One for each of an agent's hosts. `input_host` has the rank that reads standard input.
    pub(in crate::run) fn of(
        agent: Agent,
        input_host: Option<&Host>,
        config: &plm::Config,
    ) -> io::Result<Vec<Self>> {
        let Agent { name, mut child, hosts, calls_back } = agent;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take())
        else {
            unreachable!("all three are piped");
        };
        ioctl_fionbio(&errors, true)?;
        let (mut errors, mut remotes) = (Some(errors.into()), Vec::new());
        for host in hosts {
            // Until a daemon calls back, the end of its agent's output shows that it never will.
            let mut link = Link::to_daemon(
                input.as_fd().try_clone_to_owned()?,
                output.as_fd().try_clone_to_owned()?,
                config.start_timeout,
            )?;
            link.attach((input_host == Some(&host)).then(copy_input).transpose()?)?;
            remotes.push(Self {
                host,
                agent_name: name.clone(),
                calls_back,
                link,
                heartbeat_timeout: config.heartbeat_timeout,
                errors: errors.take(),
                agent_errors: Vec::new(),
                connected: true,
            });
        }
        Ok(remotes)
    }

    /// Takes the connection of the daemon that has called from this host.
    pub(in crate::run) fn take_call(&mut self, stream: TcpStream) -> io::Result<()> {
        self.link.reconnect(stream.try_clone()?.into(), stream.into())
    }

    pub(in crate::run) fn awaits_call_from(&self, name: &str) -> bool {
        self.calls_back && self.connected && !self.link.greeted && self.host.name() == name
    }

    /// After the launcher has been stopped, the silence says nothing about the host.
    pub(in crate::run) fn excuse_silence(&mut self) {
        self.link.excuse_silence();
    }

    pub(in crate::run) fn signal_all(&mut self, signal: Signal) {
        self.link.send(&Message::SignalAll { signal: signal.as_raw() as u32 });
    }

    /// `None` once the daemon is gone.
    pub(in crate::run) fn served_host(&self) -> Option<&Host> {
        self.connected.then_some(&self.host)
    }

    /// The daemon gets the plan when it answers.
    pub(in crate::run) fn start_ranks(&mut self, plan: &HostPlan) {
        let heartbeat_seconds = self.heartbeat_timeout.as_secs() as u32;
        self.link.send(&Message::Start { plan: plan.clone().into(), heartbeat_seconds });
    }

    pub(in crate::run) fn signal(&mut self, process: usize, signal: Signal) {
        self.link
            .send(&Message::Signal { process: process as u32, signal: signal.as_raw() as u32 });
    }

    /// The PMI socket, output and errors of the host's next rank.
    pub(in crate::run) fn next_rank(&mut self) -> io::Result<(Handle, [Handle; 2])> {
        let mut channel = || {
            let [ours, theirs] = Duplex::pair().map(Handle::Duplex);
            self.link.attach(Some(ours)).map(|()| theirs)
        };
        Ok((channel()?, [channel()?, channel()?]))
    }

    /// Tells the daemon that all ranks have exited.
    pub(in crate::run) fn finish(&mut self) {
        self.link.send(&Message::Finish);
    }

    /// Tells the daemon to end its ranks.
    pub(in crate::run) fn kill(&mut self, aborted: Vec<u32>, grace: Duration) {
        self.link.send(&Message::Kill { aborted, grace_millis: grace.as_millis() as u32 });
        self.link.excuse_silence();
        self.link.timeout = TIMEOUT_AFTER_FAILURE;
        self.connected &= self.link.greeted;
        if !self.connected {
            self.link.close_after_writing();
            self.link.forward_channels(&Poller::default());
        }
        self.keep_alive();
    }

    pub(in crate::run) fn keep_alive(&mut self) {
        self.link.flush();
    }

    /// Whether the daemon has no more to say, and all that it said has been passed on.
    pub(in crate::run) fn is_over(&self) -> bool {
        !self.connected && !self.link.has_open_channels()
    }

    pub(in crate::run) fn watch(&mut self, poller: &mut Poller) {
        if self.connected {
            self.link.watch_connection(poller);
        }
        self.link.watch_channels(poller);
        if let Some(errors) = &self.errors {
            poller.watch(errors.as_fd(), PollFlags::IN);
        }
    }

    /// Does what can be done without waiting.
    pub(in crate::run) fn advance(&mut self, poller: &Poller, events: &mut VecDeque<Event>) {
        if self.errors.as_ref().is_some_and(|errors| poller.is_ready(errors.as_fd())) {
            self.read_agent_errors();
        }
        if self.connected
            && self.link.needs_attention(poller)
            && let Err(link_error) = self.receive(events)
        {
            self.connected = false;
            let failure = self.explain(link_error);
            events.push_back(Event::Lost { host: self.host.clone(), failure });
        }
        if !self.connected {
            self.link.close_after_writing();
        }
        self.link.forward_channels(poller);
    }

    fn receive(&mut self, events: &mut VecDeque<Event>) -> Result<(), LinkError> {
        let was_greeted = self.link.greeted;
        for message in self.link.receive()? {
            match message {
                Message::Exited { process, status } => {
                    events.push_back(Event::Exited {
                        process: process as usize,
                        status: status as i32,
                    });
                }
                Message::Failed { first, status, message } => {
                    let failure = Failure::new(status, message);
                    events.push_back(Event::Failed { process: first as usize, failure });
                }
                Message::Started { process, pid } => {
                    events.push_back(Event::Started { process: process as usize, pid })
                }
                Message::SignalAll { signal } => {
                    events.extend(Signal::from_named_raw(signal as i32).map(Event::Signalled))
                }
                Message::Done => self.connected = false,
                _ => return Err(LinkError::Garbled),
            }
        }
        if self.link.greeted && !was_greeted {
            self.link.timeout = self.heartbeat_timeout;
            // What was said while logging in does not explain a later loss.
            self.read_agent_errors();
            self.agent_errors.clear();
        }
        Ok(())
    }

    fn read_agent_errors(&mut self) {
        let mut buffer = [0; 1 << 16];
        match self.errors.as_ref().map(|errors| rustix::io::read(errors, &mut buffer)) {
            Some(Ok(length @ 1..)) => self.agent_errors.extend_from_slice(&buffer[..length]),
            Some(Err(Errno::AGAIN | Errno::INTR)) => {}
            _ => self.errors = None,
        }
        self.agent_errors.drain(..self.agent_errors.len().saturating_sub(AGENT_ERROR_BYTES));
    }

    fn explain(&mut self, link_error: LinkError) -> Failure {
        self.read_agent_errors();
        let (agent, seconds) = (&self.agent_name, self.link.timeout.as_secs());
        let why = match (link_error, self.link.greeted) {
            (LinkError::Closed, true) => "its connection closed".into(),
            (LinkError::Closed, false) if self.calls_back => {
                format!(
                    "{agent} ended; it must find Ironrail at the same path as here, or at --prefix"
                )
            }
            (LinkError::Closed, false) => format!(
                "{agent} ended; it must log in without a password, and find Ironrail at the same path as here"
            ),
            (LinkError::Silent, true) => {
                format!("silent for {seconds} s (plm_rsh_heartbeat_timeout)")
            }
            (LinkError::Silent, false) => {
                format!("no answer in {seconds} s (plm_rsh_start_timeout)")
            }
            (LinkError::Garbled, _) => format!(
                "{agent} passes on other bytes than the daemon's; it must not use a terminal"
            ),
            (LinkError::Version(theirs), _) => {
                format!(
                    "it has Ironrail {theirs}, and this host {VERSION}; install the same on both"
                )
            }
        };
        let said = String::from_utf8_lossy(&self.agent_errors).replace("ironrail: ", "");
        let said = said.replace(char::is_control, " ");
        let said =
            if said.trim().is_empty() { String::new() } else { format!(" ({})", said.trim()) };
        let verb = if self.link.greeted { "lost" } else { "cannot reach" };
        Failure::new(1, format!("{verb} host {}: {why}{said}", self.host))
    }
}

/// A socket that gives our standard input, which is shared and so must stay blocking.
fn copy_input() -> io::Result<OwnedFd> {
    let (reader, mut writer) = UnixStream::pair()?;
    thread::Builder::new().spawn(move || {
        let (mut input, mut buffer) = (io::stdin(), vec![0; 1 << 16]);
        while readable(&[input.as_fd()], None).is_ok() {
            // Reading the terminal from the background would stop the job.
            if tcgetpgrp(&input).is_ok_and(|group| group != getpgrp()) {
                thread::sleep(Duration::from_millis(200));
                continue;
            }
            match input.read(&mut buffer) {
                Ok(length @ 1..) if writer.write_all(&buffer[..length]).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => return,
            }
        }
    })?;
    Ok(reader.into())
}
