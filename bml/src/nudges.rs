//! Tells a peer that a message is on its way which it does not expect, and must act on although its program may be
//! computing. The owner of the endpoints sends that message, and looks for it.

use ironrail_rte::Rank;

use crate::wire::NUDGE;
use crate::{Endpoint, Endpoints};

impl Endpoints {
    /// Announces one such message. Unlike [`wake`](Self::wake), this is never lost.
    pub fn nudge(&mut self, peer: Rank) {
        self.queue_nudge(peer, 1);
        self.send_nudges();
    }

    pub(crate) fn queue_nudge(&mut self, peer: Rank, messages: u32) {
        self.unsent_nudges.push((peer, messages));
        self.is_due = true;
    }

    /// Returns whether any left.
    pub(crate) fn send_nudges(&mut self) -> bool {
        let mut nudges = std::mem::take(&mut self.unsent_nudges);
        let before = nudges.len();
        nudges.retain(|&(peer, messages)| {
            let Some(rail) = self.try_connect(peer).map(Endpoint::primary_rail) else {
                return self.peer_failure(peer).is_none();
            };
            let sent = self.am_send_bytes(rail, NUDGE, &messages.to_le_bytes(), &[]);
            if messages > 0 {
                self.module(rail).alert(rail.endpoint);
            }
            sent.is_err()
        });
        let happened = nudges.len() < before;
        self.unsent_nudges.extend(nudges);
        happened
    }

    pub(crate) fn take_nudge(&mut self, peer: Rank, messages: u32) {
        if messages == 0 {
            self.try_connect(peer);
        } else {
            self.nudged.push((peer, messages));
            self.has_news = true;
        }
    }

    /// Makes [`has_news`](Self::has_news) hold for good, as a failure does.
    pub fn keep_news(&mut self) {
        (self.has_news, self.keeps_news) = (true, true);
    }

    /// Whether there has been a [failure](Self::failure), or nudges have come.
    #[inline(always)]
    pub fn has_news(&self) -> bool {
        self.has_news
    }

    /// The peers that have announced messages since the last call, each with their number.
    pub fn take_nudges(&mut self) -> Vec<(Rank, u32)> {
        self.has_news = self.keeps_news;
        std::mem::take(&mut self.nudged)
    }
}
