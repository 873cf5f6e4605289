//! The short send of a module from another crate.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};

use ironrail_btl::suite::{self, node::Node};
use ironrail_btl::{
    Btl, Busy, Endpoint, Error, Frame, Kind, Link, Properties, Reach, Sink, Transports,
};
use ironrail_rte::Rank;

const CAPACITY: usize = 100;

type Queue = Arc<Mutex<VecDeque<(Kind, Vec<u8>, Vec<u8>)>>>;

/// Carries frames from rank 0 to rank 1, through a bounded queue.
struct OneWay {
    properties: Properties,
    is_receiver: bool,
    queue: Queue,
    /// The short sends that it promises, from the room in the queue.
    promise: fn(u32) -> u32,
}

impl Btl for OneWay {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn reach(&self, _: Rank, _: &[u8]) -> Reach {
        Reach::Direct
    }

    fn connect(&mut self, _: Rank, _: &[u8]) -> Result<Link, Error> {
        Ok(Link::new(Endpoint(0), &self.properties))
    }

    fn try_send(
        &mut self,
        _: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let (mut queue, mut payload) = (self.queue.lock().unwrap(), vec![0; len]);
        if queue.len() == CAPACITY {
            return Err(Busy);
        }
        fill(&mut payload);
        queue.push_back((kind, header.into(), payload));
        Ok(())
    }

    fn short_send_credits(&self, _: Endpoint) -> u32 {
        (self.promise)((CAPACITY - self.queue.lock().unwrap().len()) as u32)
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut queue = self.queue.lock().unwrap();
        let count = if self.is_receiver { queue.len() } else { 0 };
        for (kind, header, payload) in queue.drain(..count) {
            sink.frame(Frame::new(Rank(0), kind, &header, &payload));
        }
        count > 0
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

fn opener(promise: fn(u32) -> u32) -> impl Fn(u32) -> Node {
    let queue = Queue::default();
    move |rank| {
        let (properties, mut transports) = (Properties::new("oneway"), Transports::new(Rank(rank)));
        let module = OneWay { properties, is_receiver: rank == 1, queue: queue.clone(), promise };
        transports.add(module).unwrap();
        Node { transports, record: Default::default() }
    }
}

#[test]
fn it_gets_the_short_sends_that_it_promises() {
    assert!(suite::short_sends_keep_their_place(opener(|room| room)) > 1800);
    assert_eq!(suite::short_sends_keep_their_place(opener(|_| 0)), 0);
}

#[test]
fn an_endless_promise_is_cut_short_and_a_broken_one_fails_the_link() {
    let open = opener(|_| u32::MAX);
    let mut node = open(0);
    let rail = node.connect(&open(1));
    let shortcut = node.transports.shortcut(rail);
    let mut run = || {
        node.transports.try_send_bytes(rail, Kind(0), &[], &[]).unwrap();
        // SAFETY: the shortcut is from these transports.
        (0..)
            .take_while(|_| unsafe { node.transports.try_send_short(&shortcut, Kind(0), &[], &[]) })
            .count()
    };
    assert_eq!([run(), run()], [63, CAPACITY - 64]);
    node.poll_past_failures();
    assert!(matches!(node.record.failures[..], [Error::Link { peer: Rank(1), .. }]));
}
