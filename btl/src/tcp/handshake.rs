//! Making a connection, and proving who is at each end.
//!
//! ```text
//! client  -- Hello: both ranks, the server's password -->  server
//!         <-- Answer: its reply secret, and yes or wait -
//! ```
//!
//! Nothing else is sent or believed before that. When both connect at once the lower rank says
//! "wait", and the higher one drops its own attempt, so a pair of ranks has one connection.

use std::io::{self, Read};
use std::net::SocketAddr;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use ironrail_rte::Rank;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use super::address::{Identity, Secret};

const MAGIC: [u8; 8] = *b"ironrl\x00\x01";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Hello {
    magic: [u8; 8],
    password: Secret,
    /// The server's number for the client, and the client's for the server.
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) epoch: u64,
    /// Non-zero if both ends are to keep their frames for a failover.
    pub(super) may_fail_over: u64,
}

pin_layout!(Hello, size = 48, { magic: 0, password: 8, from: 24, to: 28, epoch: 32, may_fail_over: 40 });

impl Hello {
    /// Only a link that may fail over has an epoch.
    pub(super) fn new(from: Rank, to: Rank, server: &Identity, epoch: Option<u64>) -> Self {
        let (may_fail_over, epoch) = (epoch.is_some().into(), epoch.unwrap_or(0));
        Self {
            magic: MAGIC,
            password: server.password,
            from: from.0,
            to: to.0,
            epoch,
            may_fail_over,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Answer {
    pub(super) reply_secret: Secret,
    pub(super) accepted: u64,
    /// The server's. It refuses an earlier one.
    pub(super) epoch: u64,
}

pin_layout!(Answer, size = 32, { reply_secret: 0, accepted: 16, epoch: 24 });

/// Compares two secrets in constant time.
pub(super) fn matches(one: &Secret, other: &Secret) -> bool {
    u128::from_ne_bytes(*one) ^ u128::from_ne_bytes(*other) == 0
}

/// A fixed-size message that may come in parts.
pub(super) struct Partial<T> {
    value: T,
    filled: usize,
}

impl<T: Pod> Partial<T> {
    pub(super) fn new() -> Self {
        Self { value: T::zeroed(), filled: 0 }
    }

    /// Reads no further than the message's end.
    pub(super) fn read(&mut self, mut socket: &Socket) -> io::Result<Option<T>> {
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
pub(super) fn send_whole(socket: &Socket, message: &impl Pod) -> io::Result<()> {
    let bytes = bytemuck::bytes_of(message);
    let whole = socket.send_with_flags(bytes, libc::MSG_NOSIGNAL)? == bytes.len();
    if whole { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

/// Raises the soft limit on open files if that is what a call has met. Returns whether to try again.
pub(super) fn allow_more_files(error: &io::Error) -> bool {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    error.raw_os_error() == Some(libc::EMFILE)
        && current != maximum
        && setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).is_ok()
}

pub(super) fn bound_socket(address: SocketAddr) -> io::Result<Socket> {
    let new = || Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None);
    let socket =
        new().or_else(|error| if allow_more_files(&error) { new() } else { Err(error) })?;
    if address.ip().is_loopback() {
        // Nothing is congested here, and a system default that paces, such as BBR, only adds delay.
        // Accepted connections inherit this. Every user may choose Reno, but it is not worth an error.
        let _ = socket.set_tcp_congestion(b"reno");
    }
    socket.bind(&address.into())?;
    Ok(socket)
}

/// An accepted connection whose [`Hello`] has not come yet.
pub(super) struct Unauthenticated {
    pub(super) socket: Socket,
    hello: Partial<Hello>,
}

pub(super) enum HelloOutcome {
    Incomplete,
    Authenticated(Hello),
    Rejected,
}

impl Unauthenticated {
    pub(super) fn new(socket: Socket) -> Self {
        Self { socket, hello: Partial::new() }
    }

    pub(super) fn read_hello(&mut self, identity: &Identity) -> HelloOutcome {
        match self.hello.read(&self.socket) {
            Ok(None) => HelloOutcome::Incomplete,
            Ok(Some(hello))
                if hello.magic == MAGIC && matches(&hello.password, &identity.password) =>
            {
                HelloOutcome::Authenticated(hello)
            }
            _ => HelloOutcome::Rejected,
        }
    }

    pub(super) fn answer(&self, identity: &Identity, accepted: bool, epoch: u64) -> io::Result<()> {
        send_whole(
            &self.socket,
            &Answer { reply_secret: identity.reply_secret, accepted: accepted.into(), epoch },
        )
    }
}
