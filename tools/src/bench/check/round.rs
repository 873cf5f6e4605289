//! One round, in which this host tests the links to another, or answers that host's tests.
//!
//! The answering host keeps no time and makes no decisions, so the two need not agree on which links work.

use std::thread;
use std::time::Duration;

use ironrail_btl::{Disconnect, Rail, Reach};
use ironrail_rte::{Rank, Rte};

use super::host::component;
use super::link::{End, Link};
use super::polling::poll_until;
use super::port::{Port, PortAddress};
use super::probe::{ECHO, HELLO, Probe, REQUEST};
use super::schedule::port_pairs;
use crate::bench::error::Result;

/// A link from one of this host's ports.
struct Connection {
    ends: [End; 2],
    port: usize,
    /// The index of the other end in [`Round::theirs`].
    peer: usize,
    rail: std::result::Result<Rail, String>,
}

pub(super) struct Round<'a> {
    ports: &'a mut [Port],
    wait: Duration,
    is_tester: bool,
    theirs: Vec<PortAddress>,
    connections: Vec<Connection>,
}

impl<'a> Round<'a> {
    /// A round in which this rank has no peer.
    pub(super) fn new(ports: &'a mut [Port], wait: Duration) -> Self {
        Self { ports, wait, is_tester: false, theirs: Vec::new(), connections: Vec::new() }
    }

    /// Begins to connect to a peer's ports. Of the two hosts' places, the lower is the tester's.
    pub(super) fn connect(&mut self, [own, peer]: [usize; 2], theirs: Vec<PortAddress>) {
        let is_tester = own < peer;
        fn tester_first<T>(is_tester: bool, [ours, theirs]: [T; 2]) -> [T; 2] {
            if is_tester { [ours, theirs] } else { [theirs, ours] }
        }
        let reach_of = |port: &mut Port| -> Vec<_> {
            let reach = |other: &PortAddress| match component(&other.label) {
                same if same == component(&port.label) => port.reach(other),
                _ => Reach::No,
            };
            theirs.iter().map(reach).collect()
        };
        let reach: Vec<_> = self.ports.iter_mut().map(reach_of).collect();
        let our_labels: Vec<_> = self.ports.iter().map(|port| &*port.label).collect();
        let their_labels: Vec<_> = theirs.iter().map(|port| &*port.label).collect();
        let pairs = port_pairs(tester_first(is_tester, [&our_labels, &their_labels]), |pair| {
            let [port, other] = tester_first(is_tester, pair);
            reach[port][other]
        });
        for [port, other] in pairs.into_iter().map(|pair| tester_first(is_tester, pair)) {
            self.connections.push(Connection {
                ends: tester_first(is_tester, [(own, port), (peer, other)]),
                port,
                peer: other,
                rail: self.ports[port].connect(&theirs[other]),
            });
        }
        (self.is_tester, self.theirs) = (is_tester, theirs);
    }

    /// All ranks call it. Returns the links that this one has tested, or could not connect.
    pub(super) fn run(mut self, rte: &dyn Rte) -> Result<Vec<Link>> {
        // Connecting blocks while an address is resolved, which must not count as silence.
        rte.fence()?;
        let mut links = Vec::new();
        if self.is_tester {
            self.greet();
            links = self.test();
            rte.fence()?;
        } else if self.connections.is_empty() {
            rte.fence()?;
        } else {
            self.answer_until_fence(rte)?;
        }
        for Connection { ends, port, peer, rail } in self.connections {
            disconnect(&mut self.ports[port], self.theirs[peer].id, self.wait);
            links.extend(rail.err().map(|cause| Link { ends, outcome: Err(cause) }));
        }
        Ok(links)
    }

    /// Tries all links at once, so that the dead ones share one wait.
    fn greet(&mut self) {
        let Self { ports, wait, theirs, connections, .. } = self;
        let mut silent: Vec<_> = connections.iter_mut().map(|link| (link, false)).collect();
        poll_until(ports, *wait, |ports| {
            silent.retain_mut(|(link, is_sent)| {
                let (Port { transports, inbox, .. }, peer) =
                    (&mut ports[link.port], theirs[link.peer].id);
                if let Some(cause) = inbox.failure(peer).filter(|_| link.rail.is_ok()) {
                    link.rail = Err(cause.clone());
                }
                let Ok(rail) = link.rail else { return false };
                *is_sent = *is_sent || transports.try_send_bytes(rail, HELLO, &[], &[]).is_ok();
                !inbox.frames.iter().any(|frame| frame.0 == peer)
            });
            silent.is_empty().then_some(())
        });
        for (link, _) in silent {
            link.rail = Err(format!("no answer in {} s", wait.as_secs()));
        }
    }

    /// Tests the links that have answered, one at a time, so that none slows another.
    fn test(&mut self) -> Vec<Link> {
        let mut links = Vec::new();
        for Connection { ends, port, peer, rail } in &self.connections {
            let (port, peer) = (&mut self.ports[*port], &self.theirs[*peer]);
            if let &Ok(rail) = rail {
                let outcome = Probe { port, rail, peer, wait: self.wait }.run();
                links.push(Link { ends: *ends, outcome });
            }
            disconnect(port, peer.id, self.wait);
        }
        links
    }

    fn answer_until_fence(&mut self, rte: &dyn Rte) -> Result<()> {
        let Self { ports, theirs, connections, .. } = self;
        let mut under_test = vec![None; ports.len()];
        let mut answer = |index: usize, port: &mut Port| {
            port.inbox.frames.retain(|&(from, kind, ref payload)| {
                // A link that was given up may still bring late puts, which would spoil the next one's data.
                if kind == REQUEST
                    && let Some(former) = under_test[index].replace(from).filter(|&it| it != from)
                {
                    port.transports.disconnect(former);
                }
                let is_its =
                    |link: &&Connection| link.port == index && theirs[link.peer].id == from;
                let rail = connections.iter().find(is_its).and_then(|link| link.rail.as_ref().ok());
                rail.filter(|rail| payload.len() <= rail.max_send_size).is_some_and(|&rail| {
                    port.transports.try_send_bytes(rail, ECHO, &[], payload).is_err()
                })
            });
        };
        thread::scope(|threads| {
            let fence = thread::Builder::new().spawn_scoped(threads, || rte.fence())?;
            poll_until(ports, Duration::MAX, |ports| {
                ports.iter_mut().enumerate().for_each(|(index, port)| answer(index, port));
                fence.is_finished().then_some(())
            });
            Ok(fence.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }
}

/// Closes a link, and forgets what it has brought. A port whose device does not let go is not used again.
fn disconnect(port: &mut Port, peer: Rank, wait: Duration) {
    let closed = poll_until(std::slice::from_mut(port), wait, |port| {
        (port[0].transports.disconnect(peer) == Disconnect::Done).then_some(())
    });
    port.inbox.frames.retain(|frame| frame.0 != peer);
    port.inbox.completed.clear();
    if closed.is_none() {
        port.inbox.broken_port.get_or_insert("the device does not close a connection".into());
    }
}
