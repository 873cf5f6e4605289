//! The record of what an outside module was given, against which its reports are checked.

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use crate::{Endpoint, Error, Frame, Sink, Stage, Token};

#[derive(Default)]
pub(super) struct Ledger {
    /// The peers of the operations that are in flight under each token.
    pub(super) in_flight: FxHashMap<(u64, RdmaKind), Vec<Endpoint>>,
    pub(super) endpoints: FxHashMap<Rank, Endpoint>,
    pub(super) peers: FxHashMap<Rank, PeerState>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RdmaKind {
    Put,
    Get,
    Atomic,
}

/// Whether the module may bring frames from a peer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PeerState {
    /// It has brought frames, and the peer's rails are not known yet.
    Unpaired,
    Rail,
    NoRail,
    /// Its frames are dropped.
    Disconnected,
}

impl Ledger {
    /// Returns whether an operation in flight can reach this stage.
    fn complete(&mut self, Token(token): Token, stage: Stage) -> bool {
        let suitable: &[RdmaKind] = match stage {
            Stage::Local => return self.in_flight.contains_key(&(token, RdmaKind::Put)),
            Stage::Remote => &[RdmaKind::Put, RdmaKind::Get],
            Stage::Fetched(_) => &[RdmaKind::Atomic],
        };
        suitable.iter().any(|&operation| {
            let Some(mut peers) = self.in_flight.remove(&(token, operation)) else { return false };
            peers.pop();
            self.in_flight.extend((!peers.is_empty()).then_some(((token, operation), peers)));
            true
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Violation {
    Frame(Rank),
    Completion,
}

/// Passes on what the ledger allows.
pub(super) struct CheckedSink<'a> {
    pub(super) sink: &'a mut dyn Sink,
    pub(super) ledger: &'a mut Ledger,
    pub(super) violation: Option<Violation>,
}

impl Sink for CheckedSink<'_> {
    fn frame(&mut self, frame: Frame<'_>) {
        match self.ledger.peers.entry(frame.from).or_insert(PeerState::Unpaired) {
            PeerState::NoRail => self.violation = Some(Violation::Frame(frame.from)),
            PeerState::Disconnected => {}
            PeerState::Unpaired | PeerState::Rail => self.sink.frame(frame),
        }
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        match self.ledger.complete(token, stage) {
            true => self.sink.completed(token, stage),
            false => self.violation = Some(Violation::Completion),
        }
    }

    fn failed(&mut self, error: Error) {
        self.sink.failed(error);
    }

    fn link_changed(&mut self, peer: Rank, is_trouble: bool) {
        self.sink.link_changed(peer, is_trouble);
    }

    fn should_stop_polling(&self) -> bool {
        self.sink.should_stop_polling()
    }
}
