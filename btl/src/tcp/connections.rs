//! The life of connections: accepting, dialling, and breaking down.

use std::io;
use std::time::{Duration, Instant};

use ironrail_rte::Rank;
use rustix::event::epoll;
use socket2::Socket;

use super::address::Address;
use super::dial::{Dial, Timeouts};
use super::handshake::{Hello, HelloOutcome, Unauthenticated, allow_more_files};
use super::stream::Stream;
use super::watchdog::Watchdog;
use super::{EpollKey, Peer, State, Tcp};
use crate::{Endpoint, Error, LinkState, Token};

/// The most unauthenticated connections that are kept. The oldest makes way for a new one.
const UNAUTHENTICATED_LIMIT: usize = 128;
const CHECK_PERIOD: Duration = Duration::from_millis(500);

impl Tcp {
    pub(super) fn endpoint(&mut self, rank: Rank) -> Endpoint {
        *self.endpoints.entry(rank).or_insert_with(|| {
            let peer = Peer { rank, state: State::Unconnected, listed: false, recovery: None };
            let Some(endpoint) = self.vacant.pop() else {
                self.peers.push(peer);
                return Endpoint(self.peers.len() as u32 - 1);
            };
            let place = &mut self.peers[endpoint.0 as usize];
            *place = Peer { listed: place.listed, ..peer };
            endpoint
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
                    if allow_more_files(&error) || self.drop_oldest_unauthenticated() {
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
        let hello = match connection.read_hello(&self.address.identity) {
            HelloOutcome::Incomplete => return drop(self.unauthenticated.insert(key, connection)),
            HelloOutcome::Rejected => return self.unwatch(&connection.socket),
            HelloOutcome::Authenticated(hello) => hello,
        };
        let rank = Rank(hello.from);
        self.unwatch(&connection.socket);
        // Without an answer the client soon gives up, and reports its side of the link.
        if self.roster.is_disconnected(rank) {
            return;
        }
        let endpoint = self.endpoint(rank);
        let peer = &mut self.peers[endpoint.0 as usize];
        if hello.may_fail_over != 0
            && self.patience.is_some()
            && matches!(peer.state, State::Unconnected)
        {
            peer.recovery.get_or_insert_default();
        }
        if peer.recovery.is_some() != (hello.may_fail_over != 0) {
            let cause =
                "only one of them can fail over; give all ranks the same btl_failover_timeout";
            return self.break_link(endpoint, &io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        let epoch = peer.recovery.as_ref().map_or(0, |recovery| recovery.epoch);
        if hello.epoch > epoch {
            self.abort_connection(endpoint, hello.epoch, None);
        }
        let accepted = match self.peers[endpoint.0 as usize].state {
            State::Broken(_) => return,
            _ if hello.epoch < epoch => false,
            State::Unconnected => true,
            State::Dialling(_) => !self.roster.alias(rank).leads,
            State::Open(..) => false,
        };
        // If the answer cannot be sent, the client finds out and reports it.
        if connection.answer(&self.address.identity, accepted, epoch).is_ok() && accepted {
            self.establish(endpoint, connection.socket);
        }
    }

    /// Polls attend to the attempt for a given time, or else until it ends.
    pub(super) fn start_dial(
        &mut self,
        endpoint: Endpoint,
        theirs: &Address,
        timeouts: Timeouts,
        attention: Option<Duration>,
    ) {
        let peer = &mut self.peers[endpoint.0 as usize];
        let epoch = peer.recovery.as_ref().map(|recovery| recovery.epoch);
        let hello =
            Hello::new(self.roster.alias(peer.rank).known_as, peer.rank, &theirs.identity, epoch);
        let mut dial =
            Dial::new(hello, theirs.identity.reply_secret, self.address.paths(theirs), timeouts);
        dial.polled_until = attention.map(|attention| Instant::now() + attention);
        dial.may_warn = !peer.recovery.as_ref().is_some_and(|recovery| recovery.is_down());
        peer.state = State::Dialling(Box::new(dial));
        self.advance_dial(endpoint);
        self.list_if_unfinished(endpoint);
    }

    /// Returns whether dialling has ended, with a connection or with an error.
    pub(super) fn advance_dial(&mut self, endpoint: Endpoint) -> bool {
        let Peer { state: State::Dialling(dial), recovery, .. } =
            &mut self.peers[endpoint.0 as usize]
        else {
            return false;
        };
        let outcome = dial.advance();
        recovery.iter_mut().for_each(|recovery| recovery.epoch = dial.epoch());
        match outcome {
            Ok(None) => return false,
            Ok(Some(socket)) => self.establish(endpoint, socket),
            Err(tried) => self.break_link(endpoint, &io::Error::other(tried)),
        }
        true
    }

    fn establish(&mut self, endpoint: Endpoint, socket: Socket) {
        let may_fail_over = self.peers[endpoint.0 as usize].recovery.is_some();
        let ready = (socket.set_tcp_nodelay(true))
            .and_then(|()| self.watch(&socket, EpollKey::Peer(endpoint)))
            .and_then(|()| Watchdog::start(&socket, self.timeouts.link, may_fail_over));
        match ready {
            Ok(watchdog) => {
                let (mut stream, peer) = (
                    Stream::new(socket, self.splicer.clone()),
                    &mut self.peers[endpoint.0 as usize],
                );
                if let Some(recovery) = &mut peer.recovery {
                    (stream.log, recovery.state) = (Some(Default::default()), LinkState::Up);
                    self.reports.link_changed(peer.rank, false);
                }
                peer.state = State::Open(stream.into(), watchdog.into());
            }
            Err(error) => self.break_link(endpoint, &error),
        }
    }

    pub(super) fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.properties.label(), cause }
    }

    #[cold]
    pub(super) fn break_link(&mut self, endpoint: Endpoint, cause: &io::Error) {
        let peer = &self.peers[endpoint.0 as usize];
        let error = self.link_error(peer.rank, cause.to_string());
        // No other path helps against a peer that makes no sense.
        if let Some(recovery) =
            peer.recovery.as_ref().filter(|_| cause.kind() != io::ErrorKind::InvalidData)
        {
            return self.abort_connection(endpoint, recovery.epoch + 1, Some(error));
        }
        let in_flight = self.close_connection(endpoint);
        self.peers[endpoint.0 as usize].state = State::Broken(in_flight);
        self.reports.fail(error);
    }

    /// Ends a peer's connection, or the attempt to make one, for good. Returns the operations that
    /// were in flight.
    pub(super) fn close_connection(&mut self, endpoint: Endpoint) -> Vec<Token> {
        let state = &mut self.peers[endpoint.0 as usize].state;
        match std::mem::replace(state, State::Broken(Vec::new())) {
            State::Open(stream, _) => {
                self.unwatch(&stream.socket);
                stream.reset().into_iter().map(|(token, _)| token).collect()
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
        let stall = self.patience.unwrap_or_default().stall;
        self.next_check = now + CHECK_PERIOD.min(self.timeouts.link / 8).min(stall / 2);
        for endpoint in (0..self.peers.len() as u32).map(Endpoint) {
            self.redial_if_due(endpoint, now);
            match &mut self.peers[endpoint.0 as usize].state {
                State::Open(stream, watchdog) => {
                    stream.log.iter_mut().for_each(|log| log.shrink());
                    match watchdog.check(&stream.socket).map(|()| watchdog.standstill()) {
                        Ok(standstill) => self.note_stall(endpoint, standstill >= stall),
                        Err(error) => self.break_link(endpoint, &error),
                    }
                }
                State::Dialling(dial) if !dial.wants_polls() => {
                    let has_ended = self.advance_dial(endpoint);
                    if !has_ended {
                        self.note_stall(endpoint, true);
                    }
                }
                _ => {}
            }
        }
    }
}
