//! A call to a peer, which tries its addresses in turn.
//!
//! A peer's kernel accepts the call even while the rank is stopped, as in a debugger. So a call that
//! was accepted stays open for as long as the host is alive, and only makes way for further addresses.
//! An address that cannot be reached is tried again until the outage has lasted `btl_tcp_link_timeout`.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use socket2::Socket;

use super::address::{Path, Secret};
use super::handshake::{Answer, Hello, Partial, bound_socket, matches, send_whole};
use super::watchdog::Watchdog;
use crate::warning::warn;

/// How often an address may hang up on us, since a crowded callee drops slow callers.
const HANG_UPS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub(super) connect: Duration,
    pub(super) link: Duration,
}

pub(super) struct Dial {
    hello: Hello,
    countersign: Secret,
    timeouts: Timeouts,
    waiting: VecDeque<Candidate>,
    calls: Vec<Call>,
    /// Each address that was given up, and why.
    tried: Vec<String>,
    has_warned: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    path: Path,
    due: Instant,
    unreachable_since: Option<Instant>,
    hang_ups: u32,
}

struct Call {
    candidate: Candidate,
    socket: Socket,
    /// Of the present stage.
    began: Instant,
    /// Once the peer's kernel has accepted the call, and has our greeting.
    greeted: Option<(Partial<Answer>, Watchdog)>,
}

enum Progress {
    Pending,
    Accepted,
    /// The peer is calling us instead.
    Declined,
}

impl Dial {
    pub(super) fn new(
        hello: Hello,
        countersign: Secret,
        paths: Vec<Path>,
        timeouts: Timeouts,
    ) -> Self {
        let due = Instant::now();
        let candidate = |path| Candidate { path, due, unreachable_since: None, hang_ups: 0 };
        let waiting = paths.into_iter().map(candidate).collect();
        let (calls, tried) = (Vec::new(), Vec::new());
        Self { hello, countersign, timeouts, waiting, calls, tried, has_warned: false }
    }

    /// Gives the proven connection when there is one, or what was tried when nothing is left.
    pub(super) fn advance(&mut self) -> Result<Option<Socket>, String> {
        loop {
            // Read first: what has come while this rank was away or stopped is in time.
            let now = Instant::now();
            for index in (0..self.calls.len()).rev() {
                match self.step(index, now) {
                    Ok(Progress::Pending) => {}
                    Ok(Progress::Accepted) => return Ok(Some(self.calls.remove(index).socket)),
                    Ok(Progress::Declined) => {
                        // If its call does not come, ours shows whether it is still there.
                        let candidate = self.calls.remove(index).candidate;
                        self.waiting.push_front(Candidate { unreachable_since: None, ..candidate });
                        let due = now + self.timeouts.connect;
                        self.waiting.iter_mut().for_each(|candidate| candidate.due = due);
                    }
                    Err(error) => {
                        let Call { candidate, began, .. } = self.calls.remove(index);
                        self.setback(candidate, began, &error);
                    }
                }
            }
            if self.calls.iter().any(|call| now < call.began + self.timeouts.connect) {
                return Ok(None);
            }
            let next = self.waiting.iter().position(|candidate| candidate.due <= now);
            match next.and_then(|index| self.waiting.remove(index)) {
                Some(candidate) => self.call(candidate),
                None if self.waiting.is_empty() => return self.nothing_left(),
                None => return Ok(None),
            }
        }
    }

    fn nothing_left(&mut self) -> Result<Option<Socket>, String> {
        let Some(call) = self.calls.first() else {
            return Err(format!(
                "cannot connect; tried {}; check the firewall, or choose interfaces with btl_tcp_if_include",
                self.tried.join(", ")
            ));
        };
        if !std::mem::replace(&mut self.has_warned, true) {
            warn(&format!(
                "rank {} still waits for rank {} to answer at {}; unless that rank is stopped, \
                 another program listens there, so choose interfaces with btl_tcp_if_include",
                self.hello.from, self.hello.to, call.candidate.path.to
            ));
        }
        Ok(None)
    }

    fn call(&mut self, candidate: Candidate) {
        let (Path { from, to, .. }, before) = (candidate.path, Instant::now());
        let connect = |socket: Socket| match socket.connect(&to.into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => Ok(socket),
        };
        match bound_socket(SocketAddr::new(from, 0)).and_then(connect) {
            Ok(socket) => {
                self.calls.push(Call { candidate, socket, began: Instant::now(), greeted: None })
            }
            Err(error) => self.setback(candidate, before, &error),
        }
    }

    fn step(&mut self, index: usize, now: Instant) -> io::Result<Progress> {
        let (call, timeouts) = (&mut self.calls[index], self.timeouts);
        let (answer, watchdog) = match &mut call.greeted {
            Some(greeted) => greeted,
            None => match send_whole(&call.socket, &self.hello) {
                Ok(()) => {
                    call.began = Instant::now();
                    let watchdog = Watchdog::start(&call.socket, timeouts.link)?;
                    call.greeted.insert((Partial::new(), watchdog))
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if now < call.began + timeouts.connect => return Ok(Progress::Pending),
                Err(_) => {
                    let seconds = timeouts.connect.as_secs();
                    let cause = format!("no answer in {seconds} s (btl_tcp_connect_timeout)");
                    return Err(io::Error::new(ErrorKind::TimedOut, cause));
                }
            },
        };
        match answer.read(&call.socket)? {
            None => watchdog.check(&call.socket).map(|()| Progress::Pending),
            Some(answer) if !matches(&answer.countersign, &self.countersign) => {
                Err(io::Error::other("something else answers there"))
            }
            Some(Answer { accepted: 0, .. }) => Ok(Progress::Declined),
            Some(_) => Ok(Progress::Accepted),
        }
    }

    /// Gives up an address after a call that `began` then, or queues it again.
    fn setback(&mut self, mut candidate: Candidate, began: Instant, error: &io::Error) {
        let mut may_be_outage = |last_packet: Instant| {
            last_packet < *candidate.unreachable_since.get_or_insert(began) + self.timeouts.link
        };
        let tries_again = match error.kind() {
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                candidate.hang_ups += 1;
                candidate.hang_ups < HANG_UPS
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
