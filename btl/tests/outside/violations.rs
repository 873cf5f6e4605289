//! A module from another crate, written in safe code, that breaks the contract.

use std::os::fd::BorrowedFd;
use std::sync::mpsc::{Receiver, Sender, channel};

use ironrail_btl::suite::node::Node;
use ironrail_btl::{
    Btl, Busy, Disconnect, Endpoint, Error, Flags, Frame, Kind, Link, Local, Mover, Properties,
    Rail, Reach, Registration, Remote, Sink, Stage, Token,
};
use ironrail_rte::Rank;

enum Deed {
    Complete(u64, Stage),
    BringFrame(u32),
}

/// It claims to reach every rank, and does as it is told.
struct Rogue(Properties, Receiver<Deed>);

impl Btl for Rogue {
    fn properties(&self) -> &Properties {
        &self.0
    }

    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn reach(&self, _: Rank, _: &[u8]) -> Reach {
        Reach::Direct
    }

    fn connect(&mut self, _: Rank, _: &[u8]) -> Result<Link, Error> {
        Ok(Link::new(Endpoint(0), &self.0))
    }

    fn disconnect(&mut self, _: Rank) -> Disconnect {
        Disconnect::Done
    }

    fn try_send(
        &mut self,
        _: Endpoint,
        _: Kind,
        _: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        fill(&mut vec![0; len + 100]);
        Ok(())
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        self.1.try_iter().for_each(|deed| match deed {
            Deed::Complete(token, stage) => sink.completed(Token(token), stage),
            Deed::BringFrame(from) => sink.frame(Frame::new(Rank(from), Kind(0), &[], &[])),
        });
        false
    }

    unsafe fn get(&mut self, _: Endpoint, _: Local, _: Remote, _: Token) -> Result<(), Busy> {
        Ok(())
    }

    fn mover(&self) -> Mover {
        Mover::Caller
    }

    fn is_active(&self) -> bool {
        true
    }

    fn has_work(&self) -> bool {
        false
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }

    fn arm(&mut self) {}

    fn alert(&mut self, _: Endpoint) {}
}

/// A rank with `tcp`, whose exclusivity is 100, and a rogue.
fn open(rank: u32, exclusivity: u32) -> (Node, Sender<Deed>) {
    let (mut node, mut properties) = (Node::new(rank, &[("btl", "tcp")]), Properties::new("rogue"));
    (properties.exclusivity, properties.flags) = (exclusivity, Flags::PUT | Flags::GET);
    let (deeds, orders) = channel();
    node.transports.add(Rogue(properties, orders)).unwrap();
    (node, deeds)
}

fn start_empty_get(node: &mut Node, rail: Rail, token: u64) {
    let registration = Registration::default();
    let local = Local { base: std::ptr::dangling_mut(), len: 0, registration };
    let remote = Remote { address: 0, key: registration.key };
    // SAFETY: it touches no memory.
    unsafe { node.transports.module(rail).get(rail.endpoint, local, remote, Token(token)) }
        .unwrap();
}

/// Returns whether the deed got through. If not, it was reported.
fn passes((node, deeds): &mut (Node, Sender<Deed>), deed: Deed) -> bool {
    deeds.send(deed).unwrap();
    node.transports.poll(&mut node.record);
    let record = std::mem::take(&mut node.record);
    let passed = record.completed.len() + record.frames.len();
    assert_eq!(passed + record.failures.len(), 1);
    assert!(record.failures.iter().all(|error| error.to_string().contains("lost rogue")));
    passed == 1
}

#[test]
fn it_completes_only_its_own_operations_and_each_once() {
    let (mut rank, peer) = (open(0, 200), open(1, 200));
    let rail = rank.0.connect(&peer.0);
    start_empty_get(&mut rank.0, rail, 7);
    assert!(!passes(&mut rank, Deed::Complete(8, Stage::Remote)));
    assert!(!passes(&mut rank, Deed::Complete(7, Stage::Fetched(0))));
    assert!(!passes(&mut rank, Deed::Complete(7, Stage::Local)));
    assert!(passes(&mut rank, Deed::Complete(7, Stage::Remote)));
    assert!(!passes(&mut rank, Deed::Complete(7, Stage::Remote)));
}

#[test]
fn a_disconnect_aborts_its_operations_and_silences_the_peer() {
    let (mut rank, peer) = (open(0, 200), open(1, 200));
    let rail = rank.0.connect(&peer.0);
    start_empty_get(&mut rank.0, rail, 7);
    assert_eq!(rank.0.transports.disconnect(Rank(1)), Disconnect::Draining);
    rank.1.send(Deed::BringFrame(1)).unwrap();
    rank.0.poll();
    assert_eq!((&rank.0.record.aborted[..], rank.0.record.frames.len()), (&[Token(7)][..], 0));
    assert_eq!(rank.0.transports.disconnect(Rank(1)), Disconnect::Done);
    assert!(!passes(&mut rank, Deed::Complete(7, Stage::Remote)));
}

#[test]
fn it_speaks_for_no_peer_whose_rails_are_others() {
    let (mut rank, known, unknown) = (open(0, 1), open(1, 1), open(2, 1));
    rank.0.connect(&known.0);
    assert!(!passes(&mut rank, Deed::BringFrame(1)));
    assert!(passes(&mut rank, Deed::BringFrame(2)));
    for _ in 0..2 {
        assert!(rank.0.transports.connect(Rank(2), &unknown.0.transports.address()).is_err());
    }
}

#[test]
fn beside_it_no_other_rail_puts_or_gets() {
    let (mut rank, peer) = (open(0, 100), open(1, 100));
    let rails = rank.0.transports.connect(Rank(1), &peer.0.transports.address()).unwrap();
    let flags: Vec<_> = rails.iter().map(|rail| rail.flags).collect();
    assert_eq!(flags, [Flags::ATOMICS, Flags::GET]);
}

#[test]
fn it_is_given_no_more_of_a_buffer_than_was_sent() {
    let (mut rank, peer) = (open(0, 200), open(1, 200));
    let (rail, mut lent) = (rank.0.connect(&peer.0), 0);
    rank.0.transports.try_send(rail, Kind(0), &[], 5, |space| lent = space.len()).unwrap();
    assert_eq!(lent, 5);
}

#[test]
fn it_cannot_pass_for_cross_memory_attach() {
    let (mut rank, peer) = (open(0, 200), open(1, 200));
    let rail = rank.0.connect(&peer.0);
    assert_eq!((rank.0.transports.module(rail).mover(), rail.flags), (Mover::Caller, Flags::GET));
}
