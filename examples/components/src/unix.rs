//! A transport over Unix datagram sockets, which are reliable and keep their order.
//!
//! ```text
//! address:  secret (8 bytes) | the socket's name
//! datagram: the receiver's secret | sender (4) | kind (1) | header length (1) | header | payload
//! ```
//!
//! Anyone on the host can find the socket, so a datagram without the secret is dropped. An empty one
//! only wakes the receiver.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::{fs, io};

use ironrail::btl::{
    Btl, Busy, Component, Endpoint, Error, Frame, Kind, Link, MAX_HEADER, Properties, Reach, Sink,
};
use ironrail::mca::Scope;
use ironrail::rte::Rank;

const NAME: &str = "unix";
const SECRET: usize = 8;
const PREFIX: usize = SECRET + 6;
const MOST_PAYLOAD: usize = 32 << 10;

/// The transport `unix`.
pub struct Unix {
    properties: Properties,
    batch: usize,
}

impl Default for Unix {
    fn default() -> Self {
        let mut properties = Properties::new(NAME);
        // Above `tcp`, and below `sm`.
        (properties.exclusivity, properties.latency, properties.max_send_size) =
            (200, 5, MOST_PAYLOAD);
        Self { properties, batch: 16 }
    }
}

impl Component for Unix {
    type Module = Socket;

    fn name(&self) -> &'static str {
        NAME
    }

    fn description(&self) -> &'static str {
        "Unix datagram sockets, between ranks of one host"
    }

    fn resolve(&mut self, scope: &mut Scope<'_>) {
        self.properties = self.properties.clone().resolve(scope);
        if self.properties.max_send_size > MOST_PAYLOAD {
            scope.reject("max_send_size", "a datagram holds at most 32k");
        }
        self.batch = scope
            .size("batch", self.batch)
            .range(1..=1024)
            .help("Most datagrams that one poll takes")
            .get();
    }

    fn open(&self, rank: Rank) -> Result<Vec<Socket>, Error> {
        let open = || {
            let [secret, id] = [0, 1].map(|seed| RandomState::new().hash_one(seed));
            // Names are shared within one network namespace of one running kernel.
            let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
            let place = format!("{}{}", boot.trim(), fs::read_link("/proc/self/ns/net")?.display());
            let name = format!("{place}{id:x}");
            let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
            socket.set_nonblocking(true)?;
            let (address, space) = (
                [&secret.to_ne_bytes(), name.as_bytes()].concat(),
                vec![0; PREFIX + MAX_HEADER + MOST_PAYLOAD],
            );
            let (properties, batch) = (self.properties.clone(), self.batch);
            Ok(vec![Socket {
                properties,
                batch,
                rank,
                socket,
                place,
                address,
                space,
                peers: Vec::new(),
                failure: None,
            }])
        };
        open().map_err(|error: io::Error| Error::Unavailable(error.to_string()))
    }
}

/// One rank's module.
pub struct Socket {
    properties: Properties,
    batch: usize,
    rank: Rank,
    socket: UnixDatagram,
    place: String,
    address: Vec<u8>,
    /// For the datagram that is being read.
    space: Vec<u8>,
    peers: Vec<Peer>,
    failure: Option<Error>,
}

struct Peer {
    rank: Rank,
    socket: UnixDatagram,
    /// It begins with the peer's secret.
    datagram: Vec<u8>,
    /// The datagram was accepted, but the peer's queue was full.
    is_held: bool,
}

impl Socket {
    fn lost(&self, peer: Rank, error: io::Error) -> Error {
        Error::Link { rank: self.rank, peer, device: NAME.into(), cause: error.to_string() }
    }

    /// Returns whether a held datagram has left.
    fn flush(&mut self, index: usize) -> bool {
        let peer = &mut self.peers[index];
        match peer.is_held.then(|| peer.socket.send(&peer.datagram)) {
            Some(Ok(_)) => std::mem::take(&mut peer.is_held),
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                self.failure = Some(self.lost(self.peers[index].rank, error));
                false
            }
            _ => false,
        }
    }
}

impl Btl for Socket {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn address(&self) -> Vec<u8> {
        self.address.clone()
    }

    fn reach(&self, peer: Rank, address: &[u8]) -> Reach {
        let is_here =
            address.get(SECRET..).is_some_and(|name| name.starts_with(self.place.as_bytes()));
        if is_here && peer != self.rank { Reach::Direct } else { Reach::No }
    }

    fn connect(&mut self, rank: Rank, address: &[u8]) -> Result<Link, Error> {
        let index =
            self.peers.iter().position(|peer| peer.rank == rank).unwrap_or(self.peers.len());
        if index == self.peers.len() {
            let dial = || {
                let socket = UnixDatagram::unbound()?;
                socket.connect_addr(&SocketAddr::from_abstract_name(&address[SECRET..])?)?;
                socket.set_nonblocking(true).map(|()| socket)
            };
            let socket = dial().map_err(|error| self.lost(rank, error))?;
            self.peers.push(Peer {
                rank,
                socket,
                datagram: address[..SECRET].into(),
                is_held: false,
            });
        }
        Ok(Link::new(Endpoint(index as u32), &self.properties))
    }

    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        assert!(header.len() <= MAX_HEADER && len <= self.properties.max_send_size);
        let Peer { datagram, is_held, .. } = &mut self.peers[to.0 as usize];
        if std::mem::replace(is_held, true) {
            return Err(Busy);
        }
        datagram.truncate(SECRET);
        datagram.extend(
            self.rank.0.to_ne_bytes().iter().chain(&[kind.0, header.len() as u8]).chain(header),
        );
        datagram.resize(PREFIX + header.len() + len, 0);
        fill(&mut datagram[PREFIX + header.len()..]);
        self.flush(to.0 as usize);
        Ok(())
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut happened = (0..self.peers.len()).filter(|&index| self.flush(index)).count() > 0;
        for _ in 0..self.batch {
            let Ok(len) = self.socket.recv(&mut self.space) else { break };
            happened = true;
            if let Some(&[a, b, c, d, kind, header_len, ref rest @ ..]) =
                self.space[..len].strip_prefix(&self.address[..SECRET])
                && let Some((header, payload)) = rest.split_at_checked(header_len.into())
            {
                sink.frame(Frame::new(
                    Rank(u32::from_ne_bytes([a, b, c, d])),
                    Kind(kind),
                    header,
                    payload,
                ));
            }
        }
        self.failure.take().into_iter().for_each(|error| sink.failed(error));
        happened
    }

    fn is_active(&self) -> bool {
        !self.peers.is_empty()
    }

    fn has_work(&self) -> bool {
        self.peers.iter().any(|peer| peer.is_held)
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.socket.as_fd()]
    }

    // The socket is readable exactly while a poll would find something.
    fn arm(&mut self) {}

    fn alert(&mut self, peer: Endpoint) {
        // If the peer's queue is full, its socket is readable already.
        let _ = self.peers[peer.0 as usize].socket.send(&[]);
    }
}
