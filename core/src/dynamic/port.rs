//! A port's sockets, and the way to one. Its calls block.
//!
//! ```text
//! caller  -- the password -->  port      it waits in the kernel's queue until the port accepts
//!         <-- the reply secret --
//! ```

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, TryLockError};
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags};
use socket2::{Domain, SockAddr, Socket, TcpKeepalive, Type};

use super::bridge::{await_any, transfer};
use super::port_name::PortName;

/// These keep a name within `MPI_MAX_PORT_NAME`.
const MOST_ADDRESSES: usize = 16;
/// The most callers that have yet to give the password. The oldest makes way for a new one.
const MOST_STRANGERS: usize = 128;
/// How long the port's host has to answer.
const DIAL_TIME: Duration = Duration::from_secs(10);

pub(super) struct Port {
    pub(super) name: PortName,
    listeners: Vec<Socket>,
    /// Readable once it is closed.
    closed: OwnedFd,
    /// Each with what it has sent.
    callers: Mutex<VecDeque<(Socket, Vec<u8>)>>,
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())?;
    Ok(bytes)
}

fn unix_address(id: u64) -> io::Result<SockAddr> {
    SockAddr::unix(format!("\0ironrail-port-{id:x}"))
}

fn listen(address: SockAddr) -> io::Result<Socket> {
    let socket = Socket::new(address.domain(), Type::STREAM.nonblocking(), None)?;
    if address.domain() == Domain::IPV6 {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address)?;
    socket.listen(i32::MAX).map(|()| socket)
}

/// This host's addresses that another may reach.
fn own_addresses() -> Vec<IpAddr> {
    let all = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
    all.filter(|it| !it.is_loopback() && !it.is_link_local()).map(|it| it.ip()).collect()
}

/// A dead host then ends a wait. A Unix socket refuses these options, and needs none.
fn tune(socket: &Socket) {
    let _ = socket.set_tcp_nodelay(true);
    let _ = socket
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(DIAL_TIME).with_interval(DIAL_TIME / 5));
}

impl Port {
    pub(super) fn open(host: u64) -> io::Result<Self> {
        let (id, mut addresses) = (u64::from_ne_bytes(random()?), own_addresses());
        addresses.truncate(MOST_ADDRESSES);
        let (mut listeners, mut tcp_port) = (vec![listen(unix_address(id)?)?], 0);
        if !addresses.is_empty() {
            let has_v6 = addresses.iter().any(IpAddr::is_ipv6);
            let any =
                if has_v6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
            let listener = listen(SocketAddr::new(any, 0).into())?;
            tcp_port = listener.local_addr()?.as_socket().map_or(0, |bound| bound.port());
            listeners.push(listener);
        }
        let secrets = [random()?, random()?].map(u128::from_ne_bytes);
        Ok(Self {
            name: PortName { host, id, secrets, tcp_port, addresses },
            listeners,
            closed: rustix::event::eventfd(0, EventfdFlags::CLOEXEC)?,
            callers: Mutex::default(),
        })
    }

    /// Ends any [`accept`](Self::accept). The sockets close when the last of those has let go.
    pub(super) fn close(&self) {
        let _ = rustix::io::write(&self.closed, &1u64.to_ne_bytes());
    }

    /// The first caller with the password that is still there.
    pub(super) fn accept(&self, deadline: Option<Instant>) -> io::Result<Socket> {
        let [password, reply] = self.name.secrets;
        let mut callers = loop {
            match self.callers.try_lock() {
                Ok(callers) => break callers,
                Err(TryLockError::Poisoned(callers)) => break callers.into_inner(),
                // Another thread is accepting.
                Err(_) if deadline.is_some_and(|it| Instant::now() >= it) => {
                    return Err(ErrorKind::TimedOut.into());
                }
                Err(_) => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        loop {
            let sockets = self.listeners.iter().chain(callers.iter().map(|caller| &caller.0));
            let all = [self.closed.as_fd()].into_iter().chain(sockets.map(Socket::as_fd));
            let mut watched: Vec<_> =
                all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            await_any(&mut watched, deadline)?;
            if !watched[0].revents().is_empty() {
                return Err(io::Error::other("it has been closed"));
            }
            // One at a time, so that those who have the password are read before any could push them out.
            for listener in &self.listeners {
                match listener.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK) {
                    Ok((socket, _)) => callers.push_back((socket, Vec::new())),
                    Err(error) if error.raw_os_error() == Some(libc::EMFILE) => return Err(error),
                    Err(_) => {}
                }
            }
            for _ in 0..callers.len() {
                let Some((socket, mut said)) = callers.pop_front() else { break };
                let lacking = (size_of_val(&password) - said.len()) as u64;
                match (&socket).take(lacking).read_to_end(&mut said) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        callers.push_back((socket, said))
                    }
                    _ if said.try_into().map(u128::from_le_bytes) == Ok(password)
                        && !has_hung_up(socket.as_fd())
                        && transfer(socket.as_fd(), &reply.to_le_bytes(), &mut [], None)
                            .is_ok() =>
                    {
                        tune(&socket);
                        return Ok(socket);
                    }
                    _ => {}
                }
            }
            let surplus = callers.len().saturating_sub(MOST_STRANGERS);
            callers.drain(..surplus);
        }
    }
}

fn has_hung_up(socket: BorrowedFd<'_>) -> bool {
    await_any(&mut [PollFd::new(&socket, PollFlags::RDHUP)], Some(Instant::now())).is_ok()
}

/// Takes out of `addresses` the one that answers first, and those that refuse.
fn dial(addresses: &mut Vec<SockAddr>) -> io::Result<Socket> {
    let (deadline, mut error) =
        (Instant::now() + DIAL_TIME, io::Error::other("it has no address to try"));
    let mut attempts = Vec::new();
    for address in addresses.drain(..) {
        let socket = Socket::new(address.domain(), Type::STREAM.nonblocking(), None);
        match socket.and_then(|socket| match socket.connect(&address) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => Ok(socket),
        }) {
            Ok(socket) => attempts.push((socket, address)),
            Err(refusal) => error = refusal,
        }
    }
    while !attempts.is_empty() {
        let mut watched: Vec<_> =
            attempts.iter().map(|it| PollFd::new(&it.0, PollFlags::OUT)).collect();
        await_any(&mut watched, Some(deadline))?;
        let first = watched.iter().position(|fd| !fd.revents().is_empty());
        let (socket, _) = attempts.swap_remove(first.unwrap_or(0));
        match socket.take_error()? {
            Some(refusal) => error = refusal,
            None => {
                addresses.extend(attempts.into_iter().map(|attempt| attempt.1));
                return Ok(socket);
            }
        }
    }
    Err(error)
}

/// Calls a port from `host`, and waits until it accepts.
pub(super) fn call(name: &PortName, host: u64, deadline: Option<Instant>) -> io::Result<Socket> {
    let mut addresses = vec![unix_address(name.id)?];
    if name.host != host {
        // An address that both hosts have, such as a container bridge's, would lead back here.
        let own = own_addresses();
        let others = name.addresses.iter().filter(|address| !own.contains(address));
        addresses = others.map(|&ip| SocketAddr::new(ip, name.tcp_port).into()).collect();
    }
    loop {
        let (socket, mut reply) = (dial(&mut addresses)?, [0; 16]);
        tune(&socket);
        let error =
            match transfer(socket.as_fd(), &name.secrets[0].to_le_bytes(), &mut reply, deadline) {
                Ok(()) if u128::from_le_bytes(reply) == name.secrets[1] => return Ok(socket),
                Ok(()) => io::Error::other("something else answers there"),
                Err(error) => error,
            };
        if addresses.is_empty() || error.kind() == ErrorKind::TimedOut {
            return Err(error);
        }
    }
}
