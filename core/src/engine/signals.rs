//! The messages of revocations, agreements and farewells.
//!
//! They travel with those that make communicators, and so in order with the program's own. Nobody polls for them
//! unless such a thing is under way, so one that the receiver may not expect comes with a nudge.

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use super::Engine;
use super::sources::Source;
use crate::communicators::context::ContextId;
use crate::communicators::creation::messages;

/// A signal's first word. Its second says whether it has a nudge.
#[derive(Clone, Copy)]
pub(crate) enum Signal {
    Revoke,
    /// The sender passes that revocation on.
    Relaying,
    /// It cannot, since it has freed the communicator.
    Absent,
    /// It only opens a link, whose loss will show a death.
    Hello,
    Agree,
    Farewell,
    FarewellHeard,
}

/// For each peer, the nudges that have come less the signals with one.
#[derive(Default)]
pub(super) struct Signals(FxHashMap<Rank, i64>);

static SIGNALS: Source<Engine> = Source {
    poll: Engine::poll_signals,
    is_idle: |engine| {
        engine.signals.0.values().all(|&due| due <= 0)
            && engine.faults.is_idle()
            && engine.farewells.is_idle()
    },
};

impl Engine {
    /// Nothing is sent to a peer that has failed.
    pub(crate) fn signal(&mut self, to: Rank, (kind, nudges): (Signal, bool), body: &[u32]) {
        let words = [&[kind as u32, nudges.into()], body].concat();
        if self.is_reachable(to)
            && messages::send_signal(&mut self.worker, to, &words).is_ok()
            && nudges
        {
            self.worker.pml.endpoints_mut().nudge(to);
        }
    }

    /// Whether a process is known, and has not failed.
    pub(crate) fn is_reachable(&self, peer: Rank) -> bool {
        let endpoints = self.worker.pml.endpoints();
        endpoints.knows(peer) && endpoints.peer_failure(peer).is_none()
    }

    /// Polls for signals until nothing needs them.
    pub(crate) fn expect_signals(&mut self) {
        self.sources.join(&SIGNALS);
    }

    pub(super) fn take_nudges(&mut self) {
        for (peer, signals) in self.worker.pml.endpoints_mut().take_nudges() {
            *self.signals.0.entry(peer).or_default() += i64::from(signals);
            self.expect_signals();
        }
    }

    fn poll_signals(&mut self) -> bool {
        let mut happened = self.advance_creations();
        while let Some((from, words)) = self.objects.creations.inbox.signals.pop_front() {
            happened = true;
            let Some((&[kind, nudges], body)) = words.split_first_chunk() else { continue };
            *self.signals.0.entry(from).or_default() -= i64::from(nudges);
            let is = |signal: Signal| kind == signal as u32;
            match *body {
                [context] if is(Signal::Revoke) => self.hear_revocation(from, ContextId(context)),
                [context] if is(Signal::Relaying) => self.hear_relaying(from, ContextId(context)),
                [context] if is(Signal::Absent) => self.hear_absence(from, ContextId(context)),
                _ if is(Signal::Hello) => {}
                _ if is(Signal::Agree) => self.hear_agreement(from, body),
                _ => self.hear_farewell(from, is(Signal::FarewellHeard)),
            }
        }
        happened |= self.advance_revocations() | self.advance_agreements();
        happened |= self.advance_farewells();
        let mut due = std::mem::take(&mut self.signals.0);
        due.retain(|&peer, due| *due != 0 && self.is_reachable(peer));
        self.signals.0 = due;
        happened
    }
}
