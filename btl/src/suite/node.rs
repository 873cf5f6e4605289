//! One rank of a test, with a record of all that its polls found.

use std::time::{Duration, Instant};

use crate::{Busy, Config, Error, Frame, Kind, Rail, Sink, Stage, Token, Transports};
use ironrail_mca::{Registry, Settings};
use ironrail_rte::Rank;
use rustix::event::{PollFd, PollFlags, Timespec};

/// Generous, because the verbs tests run in an emulated guest.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq, Eq)]
pub struct Arrival {
    pub from: Rank,
    pub kind: Kind,
    pub header: Vec<u8>,
    pub payload: Vec<u8>,
}

#[derive(Default)]
pub struct Record {
    pub frames: Vec<Arrival>,
    pub completed: Vec<(Token, Stage)>,
    pub aborted: Vec<Token>,
    pub failures: Vec<Error>,
}

impl Sink for Record {
    fn frame(&mut self, frame: Frame<'_>) {
        let (header, payload) = (frame.header.to_vec(), frame.payload.to_vec());
        self.frames.push(Arrival { from: frame.from, kind: frame.kind, header, payload });
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        self.completed.push((token, stage));
    }

    fn aborted(&mut self, token: Token) {
        self.aborted.push(token);
    }

    fn failed(&mut self, error: Error) {
        self.failures.push(error);
    }
}

pub struct Node {
    pub transports: Transports,
    pub record: Record,
}

pub fn open(rank: u32, parameters: &[(&str, &str)]) -> Result<Transports, Error> {
    let mut settings = Settings::new();
    for (name, value) in parameters {
        settings.set(name, value);
    }
    let mut registry = Registry::new(settings);
    let config = Config::resolve(&mut registry);
    registry.check().unwrap();
    assert_eq!(registry.warnings(), Vec::<String>::new());
    Transports::open_for(&config, Rank(rank), crate::Spread::OneHost)
}

impl Node {
    pub fn new(rank: u32, parameters: &[(&str, &str)]) -> Self {
        Self { transports: open(rank, parameters).unwrap(), record: Record::default() }
    }

    pub fn connect(&mut self, peer: &Node) -> Rail {
        self.transports.connect(peer.transports.rank(), &peer.transports.address()).unwrap()[0]
    }

    pub fn poll(&mut self) {
        self.poll_past_failures();
        assert_eq!(self.record.failures, []);
    }

    pub fn poll_past_failures(&mut self) {
        self.transports.request_full_poll();
        self.transports.poll(&mut self.record);
    }

    /// Whether a wake descriptor is readable, or becomes so within `seconds`.
    pub fn is_woken(&self, seconds: i64) -> bool {
        let descriptors = self.transports.wake_descriptors();
        let mut watched: Vec<_> =
            descriptors.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        rustix::event::poll(&mut watched, Some(&Timespec { tv_sec: seconds, tv_nsec: 0 })).unwrap()
            > 0
    }
}

/// Polls all nodes until `done`.
pub fn drive(nodes: &mut [Node], done: impl FnMut(&mut [Node]) -> bool) {
    repeat(Node::poll, nodes, done);
}

/// Like [`drive`], but a failure is only recorded.
pub fn drive_past_failures(nodes: &mut [Node], done: impl FnMut(&mut [Node]) -> bool) {
    repeat(Node::poll_past_failures, nodes, done);
}

fn repeat(poll: fn(&mut Node), nodes: &mut [Node], mut done: impl FnMut(&mut [Node]) -> bool) {
    let deadline = Instant::now() + TIME_LIMIT;
    while !done(nodes) {
        nodes.iter_mut().for_each(poll);
        assert!(Instant::now() < deadline, "timed out");
    }
}

/// Polls all nodes until the first one's `attempt` is not `Busy`.
pub fn insist(nodes: &mut [Node], mut attempt: impl FnMut(&mut Transports) -> Result<(), Busy>) {
    drive(nodes, |nodes| attempt(&mut nodes[0].transports).is_ok());
}
