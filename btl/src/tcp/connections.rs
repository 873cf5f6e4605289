//! The life of connections: accepting, dialling, and breaking down.

use std::io;
use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use rustix::event::epoll;
use socket2::Socket;

use super::handshake::{HelloOutcome, Unauthenticated};
use super::stream::Stream;
use super::watchdog::Watchdog;
use super::{EpollKey, Peer, State, Tcp};
use crate::{Endpoint, Error, Token};

/// The most unauthenticated connections that are kept. The oldest makes way for a new one.
const UNAUTHENTICATED_LIMIT: usize = 128;
const CHECK_PERIOD: Duration = Duration::from_secs(1);

impl Tcp {
    pub(super) fn endpoint(&mut self, rank: Rank) -> Endpoint {
        *self.endpoints.entry(rank).or_insert_with(|| {
            self.peers.push(Peer { rank, state: State::Unconnected, listed: false });
            Endpoint(self.peers.len() as u32 - 1)
        })
    }

    pub(super) fn watch(&self, socket: &Socket, key: EpollKey) -> io::Result<()> {
        Ok(epoll::add(&self.epoll, socket, key.into(), epoll::EventFlags::IN)?)
    }

    /// A forked child may hold the socket open, so closing it is not enough.
    fn unwatch(&self, socket: &Socket) {
        let _ = epoll::delete(&self.epoll, socket);
    }

    pub(super) fn accept(&mut self, listener: usize) {
        for _ in 0..UNAUTHENTICATED_LIMIT {
            let socket = match self.listeners[listener]
                .accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)
            {
                Ok((socket, _)) => socket,
                Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                    if self.drop_oldest_unauthenticated() {
                        continue;
                    }
                    let cause = format!("cannot accept a connection: {error}; raise `ulimit -n`");
                    return self.reports.fail(Error::Device {
                        rank: self.rank,
                        device: self.properties.label(),
                        cause,
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // The client gave up.
                Err(_) => continue,
            };
            if self.unauthenticated.len() == UNAUTHENTICATED_LIMIT {
                self.drop_oldest_unauthenticated();
            }
            self.last_accepted += 1;
            if self.watch(&socket, EpollKey::Unauthenticated(self.last_accepted)).is_ok() {
                self.unauthenticated.insert(self.last_accepted, Unauthenticated::new(socket));
                self.read_hello(self.last_accepted);
            }
        }
        // Those that still wait make no new edge on the wake descriptor.
        self.backlogged = true;
    }

    fn drop_oldest_unauthenticated(&mut self) -> bool {
        self.unauthenticated
            .pop_first()
            .inspect(|(_, connection)| self.unwatch(&connection.socket))
            .is_some()
    }

    pub(super) fn read_hello(&mut self, key: u64) {
        let Some(mut connection) = self.unauthenticated.remove(&key) else {
            return;
        };
        let rank = match connection.read_hello(self.rank, &self.address.identity) {
            HelloOutcome::Incomplete => return drop(self.unauthenticated.insert(key, connection)),
            HelloOutcome::Rejected => return self.unwatch(&connection.socket),
            HelloOutcome::Authenticated(rank) => rank,
        };
        self.unwatch(&connection.socket);
        // Without an answer the client soon gives up, and reports its side of the link.
        if self.disconnected.contains(&rank) {
            return;
        }
        let endpoint = self.endpoint(rank);
        let accepted = match self.peers[endpoint.0 as usize].state {
            State::Unconnected => true,
            State::Dialling(_) => rank < self.rank,
            State::Open(..) => false,
            State::Broken(_) => return,
        };
        // If the answer cannot be sent, the client finds out and reports it.
        if connection.answer(&self.address.identity, accepted).is_ok() && accepted {
            self.establish(endpoint, connection.socket);
        }
    }

    /// Returns whether dialling has ended, with a connection or with an error.
    pub(super) fn advance_dial(&mut self, endpoint: Endpoint) -> bool {
        let State::Dialling(dial) = &mut self.peers[endpoint.0 as usize].state else {
            return false;
        };
        match dial.advance() {
            Ok(None) => return false,
            Ok(Some(socket)) => self.establish(endpoint, socket),
            Err(tried) => self.break_link(endpoint, tried),
        }
        true
    }

    fn establish(&mut self, endpoint: Endpoint, socket: Socket) {
        let ready = (socket.set_tcp_nodelay(true))
            .and_then(|()| self.watch(&socket, EpollKey::Peer(endpoint)))
            .and_then(|()| Watchdog::start(&socket, self.timeouts.link));
        match ready {
            Ok(watchdog) => {
                let stream = Stream::new(socket, self.splicer.clone());
                self.peers[endpoint.0 as usize].state = State::Open(stream.into(), watchdog.into());
            }
            Err(error) => self.break_link(endpoint, error.to_string()),
        }
    }

    pub(super) fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.properties.label(), cause }
    }

    #[cold]
    pub(super) fn break_link(&mut self, endpoint: Endpoint, cause: String) {
        let in_flight = self.close_connection(endpoint);
        let peer = &mut self.peers[endpoint.0 as usize];
        peer.state = State::Broken(in_flight);
        let rank = peer.rank;
        self.reports.fail(self.link_error(rank, cause));
    }

    /// Ends a peer's connection, or the attempt to make one, for good. Returns the operations that
    /// were in flight.
    pub(super) fn close_connection(&mut self, endpoint: Endpoint) -> Vec<Token> {
        let state = &mut self.peers[endpoint.0 as usize].state;
        match std::mem::replace(state, State::Broken(Vec::new())) {
            State::Open(stream, _) => {
                self.unwatch(&stream.socket);
                stream.reset()
            }
            State::Broken(in_flight) => in_flight,
            State::Unconnected | State::Dialling(_) => Vec::new(),
        }
    }

    /// At most once a period, checks every connection's watchdog for a cut link.
    pub(super) fn check_links(&mut self) {
        let now = Instant::now();
        if now < self.next_check {
            return;
        }
        self.next_check = now + CHECK_PERIOD.min(self.timeouts.link / 8);
        for index in 0..self.peers.len() {
            if let State::Open(stream, watchdog) = &mut self.peers[index].state
                && let Err(error) = watchdog.check(&stream.socket)
            {
                self.break_link(Endpoint(index as u32), error.to_string());
            }
        }
    }
}
