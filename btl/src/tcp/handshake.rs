//! Making a connection, and proving who is at each end.
//!
//! ```text
//! caller  -- Hello: both ranks, the callee's password -->  callee
//!         <-- Answer: its countersign, and yes or wait --
//! ```
//!
//! Nothing else is sent or believed before that. When both call at once the lower rank says
//! "wait", and the higher one drops its own call, so a pair of ranks has one connection.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use ironrail_rte::Rank;
use socket2::{Domain, Socket, TcpKeepalive, Type};

use super::address::{Identity, Path, Secret};

const MAGIC: [u8; 8] = *b"ironrl\x00\x01";

/// How often an address that hung up on us is tried, since a crowded callee drops slow callers.
const ATTEMPTS: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Hello {
    magic: [u8; 8],
    password: Secret,
    from: u32,
    to: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Answer {
    countersign: Secret,
    accepted: u32,
}

/// Takes the same time wherever the two differ.
fn matches(one: &Secret, other: &Secret) -> bool {
    u128::from_ne_bytes(*one) ^ u128::from_ne_bytes(*other) == 0
}

/// A fixed-size message that may come in parts.
struct Partial<T> {
    value: T,
    filled: usize,
}

impl<T: Pod> Partial<T> {
    fn new() -> Self {
        Self { value: T::zeroed(), filled: 0 }
    }

    /// Reads no further than the message's end.
    fn read(&mut self, mut socket: &Socket) -> io::Result<Option<T>> {
        match socket.read(&mut bytemuck::bytes_of_mut(&mut self.value)[self.filled..]) {
            Ok(0) => return Err(io::Error::new(io::ErrorKind::ConnectionReset, "it hung up")),
            Ok(read) => self.filled += read,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok((self.filled == size_of::<T>()).then_some(self.value))
    }
}

/// A new socket's buffer takes a message this short whole.
fn send_whole(socket: &Socket, message: &impl Pod) -> io::Result<()> {
    let bytes = bytemuck::bytes_of(message);
    let whole = socket.send_with_flags(bytes, libc::MSG_NOSIGNAL)? == bytes.len();
    if whole { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

pub(super) fn bound_socket(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    if address.ip().is_loopback() {
        // Nothing is congested here, and a system default that paces, such as BBR, only adds delay.
        // Accepted connections inherit this. Every user may choose Reno, but it is not worth an error.
        let _ = socket.set_tcp_congestion(b"reno");
    }
    socket.bind(&address.into())?;
    Ok(socket)
}

/// Readies a proven connection. The kernel probes an idle one, and ends it after `link_timeout`.
pub(super) fn configure(socket: &Socket, link_timeout: Duration) -> io::Result<()> {
    let quarter = Duration::from_secs((link_timeout.as_secs() / 4).max(1));
    socket.set_tcp_keepalive(
        &TcpKeepalive::new().with_time(quarter).with_interval(quarter).with_retries(3),
    )?;
    socket.set_tcp_nodelay(true)
}

/// An accepted connection that has proved nothing yet.
pub(super) struct Stranger {
    pub(super) socket: Socket,
    hello: Partial<Hello>,
}

pub(super) enum Verdict {
    Undecided,
    Member(Rank),
    Stray,
}

impl Stranger {
    pub(super) fn new(socket: Socket) -> Self {
        Self { socket, hello: Partial::new() }
    }

    pub(super) fn examine(&mut self, me: Rank, identity: &Identity) -> Verdict {
        match self.hello.read(&self.socket) {
            Ok(None) => Verdict::Undecided,
            Ok(Some(hello))
                if hello.magic == MAGIC
                    && hello.to == me.0
                    && matches(&hello.password, &identity.password) =>
            {
                Verdict::Member(Rank(hello.from))
            }
            _ => Verdict::Stray,
        }
    }

    pub(super) fn answer(&self, identity: &Identity, accepted: bool) -> io::Result<()> {
        send_whole(
            &self.socket,
            &Answer { countersign: identity.countersign, accepted: accepted.into() },
        )
    }
}

/// A call to a peer, which tries each of its addresses in turn.
pub(super) struct Dial {
    hello: Hello,
    countersign: Secret,
    /// The first is being tried.
    paths: VecDeque<Path>,
    attempts: u32,
    stage: Stage,
    timeout: Duration,
    deadline: Instant,
    /// Each address that failed, and how.
    tried: Vec<String>,
}

enum Stage {
    Idle,
    Connecting(Socket),
    Greeted(Socket, Partial<Answer>),
    /// The peer is calling us instead.
    Waiting,
}

impl Dial {
    pub(super) fn new(
        (from, to): (Rank, Rank),
        callee: &Identity,
        paths: Vec<Path>,
        timeout: Duration,
    ) -> Self {
        Self {
            hello: Hello { magic: MAGIC, password: callee.password, from: from.0, to: to.0 },
            countersign: callee.countersign,
            paths: paths.into(),
            attempts: 0,
            stage: Stage::Idle,
            timeout,
            deadline: Instant::now(),
            tried: Vec::new(),
        }
    }

    /// Gives the proven connection when there is one, or what was tried when nothing is left.
    pub(super) fn advance(&mut self) -> Result<Option<Socket>, String> {
        while let Some(&path) = self.paths.front() {
            let error = match self.step(path) {
                Ok(None) if Instant::now() > self.deadline => io::Error::other(format!(
                    "no answer in {} s (btl_tcp_connect_timeout)",
                    self.timeout.as_secs()
                )),
                Ok(progress) => return Ok(progress),
                Err(error) => error,
            };
            self.stage = Stage::Idle;
            let hung_up =
                matches!(error.kind(), io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe);
            if !hung_up || self.attempts == ATTEMPTS {
                self.tried.push(format!("{}: {error}", path.to));
                self.paths.pop_front();
                self.attempts = 0;
            }
        }
        Err(format!(
            "cannot connect; tried {}; check the firewall, or choose interfaces with btl_tcp_if_include",
            self.tried.join(", ")
        ))
    }

    fn step(&mut self, path: Path) -> io::Result<Option<Socket>> {
        loop {
            self.stage = match std::mem::replace(&mut self.stage, Stage::Waiting) {
                Stage::Waiting => return Ok(None),
                Stage::Idle => {
                    self.attempts += 1;
                    self.deadline = Instant::now() + self.timeout;
                    let socket = bound_socket(SocketAddr::new(path.from, 0))?;
                    match socket.connect(&path.to.into()) {
                        Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => {
                            return Err(error);
                        }
                        _ => Stage::Connecting(socket),
                    }
                }
                Stage::Connecting(socket) => match send_whole(&socket, &self.hello) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        self.stage = Stage::Connecting(socket);
                        return Ok(None);
                    }
                    sent => {
                        // This rank may have been away, which is not the peer's fault.
                        self.deadline = Instant::now() + self.timeout;
                        sent.map(|()| Stage::Greeted(socket, Partial::new()))?
                    }
                },
                Stage::Greeted(socket, mut answer) => match answer.read(&socket)? {
                    None => {
                        self.stage = Stage::Greeted(socket, answer);
                        return Ok(None);
                    }
                    Some(answer) if !matches(&answer.countersign, &self.countersign) => {
                        return Err(io::Error::other("something else answers there"));
                    }
                    Some(Answer { accepted: 0, .. }) => {
                        self.deadline = Instant::now() + self.timeout;
                        Stage::Waiting
                    }
                    Some(_) => return Ok(Some(socket)),
                },
            };
        }
    }
}
