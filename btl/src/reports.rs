//! What a module finds out between polls, and keeps for the next poll's sink.

use ironrail_rte::Rank;

use crate::{Disconnect, Error, Sink, Stage, Token};

enum Report {
    Completed(Rank, Token, Stage),
    Aborted(Rank, Token),
    Failed(Error),
    LinkChanged(Rank, bool),
}

/// The reports that wait for a poll, oldest first.
#[derive(Default)]
pub(crate) struct Reports(Vec<Report>);

impl Reports {
    pub(crate) fn complete(&mut self, peer: Rank, token: Token, stage: Stage) {
        self.0.push(Report::Completed(peer, token, stage));
    }

    pub(crate) fn abort(&mut self, peer: Rank, tokens: impl IntoIterator<Item = Token>) {
        self.0.extend(tokens.into_iter().map(|token| Report::Aborted(peer, token)));
    }

    pub(crate) fn fail(&mut self, error: Error) {
        self.0.push(Report::Failed(error));
    }

    pub(crate) fn link_changed(&mut self, peer: Rank, is_trouble: bool) {
        self.0.push(Report::LinkChanged(peer, is_trouble));
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The last step of a disconnect, which is done when all of the peer's operations are reported.
    pub(crate) fn finish_disconnect(&self, peer: Rank) -> Disconnect {
        let is_of_peer = |report: &Report| match *report {
            Report::Completed(rank, ..) | Report::Aborted(rank, _) => rank == peer,
            Report::Failed(_) | Report::LinkChanged(..) => false,
        };
        if self.0.iter().any(is_of_peer) { Disconnect::Draining } else { Disconnect::Done }
    }

    /// Gives all reports to the sink. Returns whether there were any.
    #[inline]
    pub(crate) fn deliver(&mut self, sink: &mut impl Sink) -> bool {
        if self.is_empty() {
            return false;
        }
        for report in self.0.drain(..) {
            match report {
                Report::Completed(_, token, stage) => sink.completed(token, stage),
                Report::Aborted(_, token) => sink.aborted(token),
                Report::Failed(error) => sink.failed(error),
                Report::LinkChanged(peer, is_trouble) => sink.link_changed(peer, is_trouble),
            }
        }
        true
    }
}
