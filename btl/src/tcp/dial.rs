//! Connects to a peer, trying its addresses in turn.
//!
//! A peer's kernel accepts a connection even while the rank is stopped, as in a debugger. So an
//! accepted connection stays open for as long as the host is alive, while further addresses are
//! tried beside it. An address that cannot be reached is tried again until the outage has lasted
//! `btl_tcp_link_timeout`.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use socket2::Socket;

use super::address::{Path, Secret};
use super::handshake::{Answer, Hello, Partial, bound_socket, matches, send_whole};
use super::watchdog::Watchdog;
use ironrail_rte::warn;

/// How often an address may reset the connection, as an overloaded listener does to slow peers.
const MAX_RESETS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub(super) connect: Duration,
    pub(super) link: Duration,
}

pub(super) struct Dial {
    hello: Hello,
    reply_secret: Secret,
    timeouts: Timeouts,
    waiting: VecDeque<Candidate>,
    attempts: Vec<Attempt>,
    /// Each address that was given up, and why.
    tried: Vec<String>,
    pub(super) may_warn: bool,
    /// After this the peer's other paths carry the traffic, and the attempt is no reason to poll.
    pub(super) polled_until: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Candidate {
    path: Path,
    due: Instant,
    unreachable_since: Option<Instant>,
    resets: u32,
}

struct Attempt {
    candidate: Candidate,
    socket: Socket,
    /// When the present stage began: connecting, or waiting for the answer.
    began: Instant,
    /// Set once the peer's kernel has accepted the connection and the [`Hello`] is sent.
    hello_sent: Option<(Partial<Answer>, Watchdog)>,
}

enum AttemptStatus {
    Pending,
    Accepted,
    /// The peer is connecting to this rank instead.
    Declined,
    /// The peer has gone on to this epoch.
    Outdated(u64),
}

impl Dial {
    pub(super) fn new(
        hello: Hello,
        reply_secret: Secret,
        paths: Vec<Path>,
        timeouts: Timeouts,
    ) -> Self {
        let due = Instant::now();
        let candidate = |path| Candidate { path, due, unreachable_since: None, resets: 0 };
        let waiting = paths.into_iter().map(candidate).collect();
        let (attempts, tried) = (Vec::new(), Vec::new());
        Self {
            hello,
            reply_secret,
            timeouts,
            waiting,
            attempts,
            tried,
            may_warn: true,
            polled_until: None,
        }
    }

    pub(super) fn wants_polls(&self) -> bool {
        self.polled_until.is_none_or(|until| Instant::now() < until)
    }

    /// The epoch that it asks for.
    pub(super) fn epoch(&self) -> u64 {
        self.hello.epoch
    }

    /// Returns the authenticated connection when there is one, or what was tried when nothing is
    /// left.
    pub(super) fn advance(&mut self) -> Result<Option<Socket>, String> {
        loop {
            // Read first: what has come while this rank was away or stopped is in time.
            let now = Instant::now();
            for index in (0..self.attempts.len()).rev() {
                match self.step(index, now) {
                    Ok(AttemptStatus::Pending) => {}
                    Ok(AttemptStatus::Accepted) => {
                        return Ok(Some(self.attempts.remove(index).socket));
                    }
                    Ok(AttemptStatus::Declined) => {
                        // If the peer's connection does not come, another attempt shows whether it
                        // is still there.
                        let candidate = self.attempts.remove(index).candidate;
                        self.waiting.push_front(Candidate { unreachable_since: None, ..candidate });
                        let due = now + self.timeouts.connect;
                        self.waiting.iter_mut().for_each(|candidate| candidate.due = due);
                    }
                    Ok(AttemptStatus::Outdated(epoch)) => {
                        self.hello.epoch = epoch;
                        self.attempts
                            .drain(..)
                            .for_each(|attempt| self.waiting.push_front(attempt.candidate));
                        break;
                    }
                    Err(error) => {
                        let Attempt { candidate, began, .. } = self.attempts.remove(index);
                        self.on_failure(candidate, began, &error);
                    }
                }
            }
            if self.attempts.iter().any(|attempt| now < attempt.began + self.timeouts.connect) {
                return Ok(None);
            }
            let next = self.waiting.iter().position(|candidate| candidate.due <= now);
            match next.and_then(|index| self.waiting.remove(index)) {
                Some(candidate) => self.start_attempt(candidate),
                None if self.waiting.is_empty() => return self.nothing_left(),
                None => return Ok(None),
            }
        }
    }

    fn nothing_left(&mut self) -> Result<Option<Socket>, String> {
        let Some(attempt) = self.attempts.first() else {
            return Err(format!(
                "cannot connect; tried {}; check the firewall, or choose interfaces with btl_tcp_if_include",
                self.tried.join(", ")
            ));
        };
        if std::mem::take(&mut self.may_warn) {
            warn(&format!(
                "rank {} still waits for rank {} to answer at {}; unless that rank is stopped, \
                 another program listens there, so choose interfaces with btl_tcp_if_include",
                self.hello.from, self.hello.to, attempt.candidate.path.to
            ));
        }
        Ok(None)
    }

    fn start_attempt(&mut self, candidate: Candidate) {
        let (Path { from, to, .. }, before) = (candidate.path, Instant::now());
        let connect = |socket: Socket| match socket.connect(&to.into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => Ok(socket),
        };
        match bound_socket(SocketAddr::new(from, 0)).and_then(connect) {
            Ok(socket) => self.attempts.push(Attempt {
                candidate,
                socket,
                began: Instant::now(),
                hello_sent: None,
            }),
            Err(error) => self.on_failure(candidate, before, &error),
        }
    }

    fn step(&mut self, index: usize, now: Instant) -> io::Result<AttemptStatus> {
        let (attempt, timeouts) = (&mut self.attempts[index], self.timeouts);
        let (answer, watchdog) = match &mut attempt.hello_sent {
            Some(hello_sent) => hello_sent,
            None => match send_whole(&attempt.socket, &self.hello) {
                Ok(()) => {
                    attempt.began = Instant::now();
                    let watchdog = Watchdog::start(&attempt.socket, timeouts.link, false)?;
                    attempt.hello_sent.insert((Partial::new(), watchdog))
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if now < attempt.began + timeouts.connect => {
                    return Ok(AttemptStatus::Pending);
                }
                Err(_) => {
                    let seconds = timeouts.connect.as_secs();
                    let cause = format!("no answer in {seconds} s (btl_tcp_connect_timeout)");
                    return Err(io::Error::new(ErrorKind::TimedOut, cause));
                }
            },
        };
        match answer.read(&attempt.socket)? {
            None => watchdog.check(&attempt.socket).map(|()| AttemptStatus::Pending),
            Some(answer) if !matches(&answer.reply_secret, &self.reply_secret) => {
                Err(io::Error::other("something else answers there"))
            }
            Some(Answer { epoch, .. }) if epoch > self.hello.epoch => {
                Ok(AttemptStatus::Outdated(epoch))
            }
            Some(Answer { accepted: 0, .. }) => Ok(AttemptStatus::Declined),
            Some(_) => Ok(AttemptStatus::Accepted),
        }
    }

    /// Gives up an address after an attempt that `began` then, or queues it again.
    fn on_failure(&mut self, mut candidate: Candidate, began: Instant, error: &io::Error) {
        let mut may_be_outage = |last_packet: Instant| {
            last_packet < *candidate.unreachable_since.get_or_insert(began) + self.timeouts.link
        };
        let tries_again = match error.kind() {
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                candidate.resets += 1;
                candidate.resets < MAX_RESETS
            }
            // The kernel doubles its pauses, so its last packet left in the second half.
            ErrorKind::TimedOut => may_be_outage(began + began.elapsed() / 2),
            ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::NetworkDown
            | ErrorKind::AddrNotAvailable => may_be_outage(began),
            _ => false,
        };
        match tries_again {
            true => self.waiting.push_back(Candidate { due: began + RETRY_PAUSE, ..candidate }),
            false => self.tried.push(format!("{}: {error}", candidate.path.to)),
        }
    }
}
