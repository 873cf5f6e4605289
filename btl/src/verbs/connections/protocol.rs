//! The steps of one link: what it does on a message, and as time passes.

use std::time::Duration;

use super::eviction::Tally;
use super::{Connections, Link, Message, Phase, Port, QUIET_TICKS, Step};
use crate::Endpoint;

/// The pauses before a message is repeated: the first, the longest while the peer answers, and the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const ANSWERED_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

impl Message {
    fn step(&self) -> Option<Step> {
        use Step::*;
        [Idle, Knock, Wait, Offered, Connected, Ready, Closing]
            .into_iter()
            .find(|&step| step as u32 == self.step)
    }
}

impl Connections {
    /// Whether a message names the queue pairs that ours may be connected to next.
    pub(in crate::verbs) fn is_offer(&self, from: Endpoint, message: &Message) -> bool {
        message.epoch >= self.epoch(from)
            && matches!(message.step(), Some(Step::Offered | Step::Connected))
    }
}

impl Link {
    /// See [`Port::send`].
    pub(super) fn send(&mut self, port: &mut impl Port, peer: Endpoint, step: Step) -> bool {
        let Self { epoch, last_aborted, has_heard, .. } = *self;
        let message =
            Message { epoch, last_aborted, step: step as u32, is_answer: has_heard.into() };
        let is_sent = port.send(peer, message);
        self.has_heard &= !is_sent;
        is_sent
    }

    /// Whether its handshake has been silent for long enough to give way to another. Each time that takes longer, so a
    /// peer that seldom polls gets its turn in the end.
    fn is_overdue(&self) -> bool {
        self.silence >= QUIET_TICKS << self.withdrawals.min(8)
    }

    fn step(&self) -> Step {
        match self.phase {
            Phase::Closed | Phase::Dismantling if self.is_asked => Step::Wait,
            Phase::Closed if self.is_knocking || self.is_in_doubt => Step::Knock,
            Phase::Closed | Phase::Dismantling => Step::Idle,
            Phase::Offered => Step::Offered,
            Phase::Connected => Step::Connected,
            Phase::Open | Phase::Draining => Step::Ready,
            Phase::Drained => Step::Closing,
        }
    }

    /// Enters a phase whose message is repeated until it is over.
    pub(super) fn enter(&mut self, phase: Phase) {
        (self.phase, self.owes_message, self.pause) = (phase, true, FIRST_PAUSE);
    }

    fn repeats_message(&self) -> bool {
        !matches!(self.step(), Step::Idle | Step::Wait | Step::Ready)
    }

    fn send_if_due(&mut self, port: &mut impl Port, peer: Endpoint, now: Duration) {
        let is_due = self.owes_message || self.repeats_message() && now >= self.due;
        if is_due && self.send(port, peer, self.step()) {
            // Ranks that all ask one peer at once overflow its buffers, and must not ask again in step.
            self.due = now + self.pause - self.pause / 2 * fastrand::u32(..64) / 64;
            self.pause =
                (2 * self.pause).min(if self.silence < 2 { ANSWERED_PAUSE } else { LONGEST_PAUSE });
            self.owes_message = false;
        }
    }
}

impl Connections {
    /// Takes in a message. Call [`progress`](Self::progress) after it.
    pub(in crate::verbs) fn receive(
        &mut self,
        port: &mut impl Port,
        from: Endpoint,
        message: Message,
        now: Duration,
    ) {
        let Some(step) = message.step() else { return };
        self.attend_to(from);
        let link = self.link(from);
        link.has_heard = true;
        if message.is_answer != 0 {
            (link.silence, link.is_in_doubt) = (0, false);
            if std::mem::take(&mut link.is_knocking) {
                link.is_wanted = true;
                self.enqueue(from);
            }
        }
        let link = self.link(from);
        if message.epoch < link.epoch {
            link.owes_message = true;
            return;
        } else if message.epoch > link.epoch {
            let is_orderly = message.last_aborted < link.epoch
                && matches!(link.phase, Phase::Connected | Phase::Drained);
            match (Phase::Connected..=Phase::Drained).contains(&link.phase) && !is_orderly {
                true => self.abort(port, from, message.epoch),
                false => self.close(port, from, message.epoch, false),
            }
            self.link(from).owes_message = false;
        }
        let link = self.link(from);
        link.owes_message |= matches!(step, Step::Knock | Step::Offered | Step::Connected);
        match (step, link.phase) {
            (Step::Offered, Phase::Closed | Phase::Dismantling) if !link.is_asked => {
                link.is_asked = true;
                self.enqueue(from);
            }
            (Step::Offered, Phase::Offered) => {
                port.connect_pairs(from);
                link.enter(Phase::Connected);
            }
            (Step::Connected, Phase::Offered) => {
                port.connect_pairs(from);
                self.open(port, from, now);
            }
            (Step::Connected | Step::Ready, Phase::Connected) => self.open(port, from, now),
            (Step::Closing, Phase::Connected) => {
                link.peer_is_closing = true;
                self.open(port, from, now);
            }
            (Step::Closing, Phase::Open | Phase::Draining) => {
                (link.peer_is_closing, link.owes_message) = (true, true)
            }
            (Step::Closing, Phase::Drained) => self.close(port, from, message.epoch + 1, false),
            _ => {}
        }
    }

    /// A frame has come, which shows that the peer is connected.
    pub(in crate::verbs) fn receive_frame(
        &mut self,
        port: &mut impl Port,
        from: Endpoint,
        now: Duration,
    ) {
        if self.link(from).phase == Phase::Connected {
            self.open(port, from, now);
        }
    }

    fn open(&mut self, port: &mut impl Port, peer: Endpoint, now: Duration) {
        port.open(peer);
        let (passes, link) = (self.passes, self.link(peer));
        (link.phase, link.silence, link.withdrawals) = (Phase::Open, 0, 0);
        (link.is_wanted, link.is_down, link.is_knocking) = (false, false, false);
        link.usage.begin(port.activity(peer), now - link.since, (now, passes));
    }

    /// Gives up the present epoch. The peer is told once.
    pub(super) fn close(
        &mut self,
        port: &mut impl Port,
        peer: Endpoint,
        next_epoch: u64,
        is_abort: bool,
    ) {
        let link = self.link(peer);
        let aborted = (is_abort && (Phase::Connected..=Phase::Drained).contains(&link.phase))
            .then_some(link.epoch);
        if !matches!(link.phase, Phase::Closed | Phase::Dismantling) {
            port.dismantle(peer, aborted);
            link.phase = Phase::Dismantling;
        }
        (link.epoch, link.last_aborted) = (next_epoch, aborted.unwrap_or(link.last_aborted));
        (link.is_asked, link.peer_is_closing, link.owes_message) = (false, false, true);
        self.attend_to(peer);
    }

    /// Takes the steps that are due, makes room for those who wait, and sends the messages.
    pub(in crate::verbs) fn progress(&mut self, port: &mut impl Port, now: Duration) {
        self.passes = self.passes.wrapping_add(1);
        let mut tally = Tally::default();
        for index in 0..self.pending.len() {
            self.advance(port, self.pending[index], now, &mut tally);
        }
        self.admit(port, now, &mut tally);
        self.evict(port, now, &mut tally);
        self.has_work = !(self.wanted.is_empty() && self.asked.is_empty());
        self.pending.retain(|&peer| {
            let link = &mut self.links[peer.0 as usize];
            link.send_if_due(port, peer, now);
            let is_quiet = link.silence >= QUIET_TICKS;
            link.owes_message &= !is_quiet;
            let is_closing =
                link.peer_is_closing || matches!(link.phase, Phase::Draining | Phase::Dismantling);
            link.is_pending = link.owes_message || link.repeats_message() || is_closing;
            self.has_work |= link.phase == Phase::Dismantling
                || link.is_pending && !is_quiet && !link.is_knocking;
            if !link.is_pending && link.phase == Phase::Closed {
                link.silence = 0;
            }
            link.is_pending
        });
    }

    fn advance(&mut self, port: &mut impl Port, peer: Endpoint, now: Duration, tally: &mut Tally) {
        let (passes, most_offers, is_contended) =
            (self.passes, self.most_offers(), !self.wanted.is_empty());
        let lacks_room = self.used.len() >= self.limit && (is_contended || !self.asked.is_empty());
        let link = self.link(peer);
        if link.phase == Phase::Open
            && link.peer_is_closing
            && link.usage.has_had_its_turn(now, passes)
        {
            (link.phase, link.since) = (Phase::Draining, now);
        }
        let next_epoch = link.epoch + 1;
        match link.phase {
            // A peer that is gone or stopped must not keep others from their turn.
            Phase::Offered if (is_contended || lacks_room) && link.is_overdue() => {
                (link.is_wanted, link.is_knocking, link.withdrawals) =
                    (false, true, link.withdrawals + 1);
                self.close(port, peer, next_epoch, false);
            }
            // The layer above aborts a silent link only if it is not down already.
            Phase::Connected if link.is_down && lacks_room && link.is_overdue() => {
                link.withdrawals += 1;
                self.abort(port, peer, next_epoch);
            }
            Phase::Offered if tally.offers >= most_offers => {
                self.close(port, peer, next_epoch, false)
            }
            Phase::Offered => tally.offers += 1,
            Phase::Draining | Phase::Drained if port.has_left(peer) => {
                self.close(port, peer, next_epoch, false)
            }
            Phase::Draining if port.drain(peer) => match link.peer_is_closing {
                true => self.close(port, peer, next_epoch, false),
                false => link.enter(Phase::Drained),
            },
            Phase::Dismantling if port.is_dismantled(peer) => {
                link.phase = Phase::Closed;
                self.used.retain(|&other| other != peer);
                self.enqueue(peer);
            }
            _ => {}
        }
        tally.count_leaving(self.link(peer), now);
    }
}
