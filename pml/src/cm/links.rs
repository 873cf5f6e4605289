//! Notices a cut link under a provider that runs over TCP.
//!
//! An adapter gives up on a silent peer within seconds, and its provider reports that. TCP goes on
//! for a quarter of an hour, and its providers reconnect for ever. A peer that does not answer may
//! just be computing or stopped, but its kernel still acknowledges. So once a second this asks our
//! kernel about the provider's connections, which costs no traffic.

use std::net::{IpAddr, SocketAddr};
use std::os::fd::RawFd;
use std::time::Duration;

use ironrail_rte::Rank;
use rustc_hash::{FxHashMap, FxHashSet};

use super::component::Fabric;
use super::sockets::{self, Connection};

const INTERVAL: Duration = Duration::from_secs(1);

/// A connection whose packets are not acknowledged.
#[derive(Clone, Copy)]
struct Silence {
    since: Duration,
    /// The kernel's count of them at the last look.
    tries: u32,
    /// The count at the first look after the timeout.
    tries_in_time: Option<u32>,
}

pub(super) struct Links {
    timeout: Duration,
    /// Where the provider listens, here and at the peers.
    own: SocketAddr,
    peers: FxHashMap<SocketAddr, Rank>,
    next_look: Duration,
    silences: FxHashMap<(RawFd, SocketAddr), Silence>,
    /// For how long this rank has been seen to try in vain to connect to a peer.
    unconnected: FxHashMap<Rank, Duration>,
}

impl Links {
    /// `None` unless the provider's connections are TCP's.
    pub(super) fn watch(fabric: &Fabric, timeout: Duration) -> Option<Self> {
        let own = sockets::parse(&fabric.name).filter(|_| fabric.limits.is_over_tcp())?;
        let (peers, silences, unconnected) = Default::default();
        Some(Self { timeout, own, peers, next_look: INTERVAL, silences, unconnected })
    }

    pub(super) fn add(&mut self, peer: Rank, name: &[u8]) {
        self.peers.extend(sockets::parse(name).map(|address| (address, peer)));
    }

    /// The peer at the other end, if the connection is the provider's. One that the peer made tells
    /// only its host.
    fn peer_at(&self, connection: &Connection) -> Option<Rank> {
        let on_host = |host: IpAddr| {
            self.peers
                .iter()
                .filter(|(address, _)| address.ip() == host)
                .map(|(_, &rank)| rank)
                .min()
        };
        let accepted = (connection.local == self.own).then(|| on_host(connection.remote.ip()));
        accepted.unwrap_or_else(|| self.peers.get(&connection.remote).copied())
    }

    /// A peer whose link is cut, and how that shows. `is_unreached` says whether the provider has
    /// refused all that was to be sent to a peer.
    pub(super) fn look(
        &mut self,
        now: Duration,
        is_unreached: impl Fn(Rank) -> bool,
    ) -> Option<(Rank, String)> {
        if now < self.next_look || self.peers.is_empty() {
            return None;
        }
        self.next_look = now + INTERVAL;
        let mut connections = sockets::connections()?;
        connections.retain(|it| it.local == self.own || self.peers.contains_key(&it.remote));
        let seconds = self.timeout.as_secs();
        let advice = "; pml_cm_link_timeout sets how long a link may be silent";

        let before = std::mem::take(&mut self.silences);
        for connection in connections.iter().filter(|connection| connection.tries > 0) {
            let Connection { descriptor, remote, tries, since_acknowledged, .. } = *connection;
            let goes_on = |silence: &Silence| {
                silence.tries <= tries && since_acknowledged + INTERVAL / 2 >= now - silence.since
            };
            let new = Silence { since: now, tries, tries_in_time: None };
            let mut silence =
                before.get(&(descriptor, remote)).copied().filter(goes_on).unwrap_or(new);
            // The tries come at doubling intervals, so only one that fails after the timeout shows
            // that the outage has lasted that long.
            if now - silence.since >= self.timeout
                && silence.tries > *silence.tries_in_time.get_or_insert(tries)
                && let Some(peer) = self.peer_at(connection)
            {
                let host = remote.ip();
                return Some((
                    peer,
                    format!("{host} has acknowledged nothing for {seconds} s{advice}"),
                ));
            }
            self.silences.insert((descriptor, remote), Silence { tries, ..silence });
        }

        let open = connections.iter().filter(|connection| connection.is_open);
        let hosts: FxHashSet<_> = open.map(|connection| connection.remote.ip()).collect();
        let before = std::mem::take(&mut self.unconnected);
        for (address, &peer) in &self.peers {
            if !hosts.contains(&address.ip()) && is_unreached(peer) {
                let tried = before.get(&peer).map_or(Duration::ZERO, |&tried| tried + INTERVAL);
                // Twice, because requests for a connection come at doubling intervals too.
                if tried > 2 * self.timeout {
                    let seconds = 2 * seconds;
                    return Some((
                        peer,
                        format!("no connection to {address} in {seconds} s{advice}"),
                    ));
                }
                self.unconnected.insert(peer, tried);
            }
        }
        None
    }
}
