//! Which peers have a connection. It is a cache of bounded size, kept by datagrams that may be lost, repeated or late.
//!
//! ```text
//!   A wants to send                          B need not
//!   makes its queue pairs  --- Offered --->  makes and connects its own; with no room, it says Wait and evicts
//!   connects, may send     <-- Connected --
//!                          ---- Ready ---->  may send (a frame from A shows this too)
//!
//!   A needs the room
//!   stops, and drains      --- Closing --->  stops, drains, and destroys its queue pairs
//!   destroys its own       <---- Idle -----  of the next epoch
//! ```
//!
//! Each [`Message`] states how far its sender is in which *epoch*, so a repeat changes nothing, and two ends that
//! begin at once need no tie-break. A side repeats its message until it is past that step. An end that closes or
//! aborts a connection goes on to the next epoch, and the other follows when it hears of that.
//!
//! Only half of the room goes to offers that are not answered yet. So the rest is always free, or on its way to an
//! open connection that can be evicted, and ranks never wait for each other in a circle.
//!
//! A rail may lose packets in one direction only. So a peer is *silent* until a message shows that it hears this rank.
//!
//! This module does no I/O, and is told the time.

mod eviction;
mod protocol;
#[cfg(test)]
mod simulation;

use std::collections::VecDeque;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;

use crate::Endpoint;

/// [`Connections::tick`] is called this often, while the rank polls.
pub(super) const TICK: Duration = Duration::from_millis(250);
/// A peer that has been silent for so many ticks is no reason to poll.
const QUIET_TICKS: u32 = 4;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Message {
    epoch: u64,
    /// The last epoch in which the sender aborted a connection that could have carried data.
    last_aborted: u64,
    /// A [`Step`].
    step: u32,
    /// Non-zero if the sender has had a message since it sent its last.
    is_answer: u32,
}

pin_layout!(Message, size = 24, { epoch: 0, last_aborted: 8, step: 16, is_answer: 20 });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Idle,
    /// Asks for any answer, as a sign of life.
    Knock,
    Wait,
    Offered,
    Connected,
    Ready,
    Closing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    #[default]
    Closed,
    /// Our queue pairs wait for the numbers of theirs.
    Offered,
    /// Ours receive; theirs may not yet.
    Connected,
    Open,
    /// Nothing more is posted, and what was has yet to complete.
    Draining,
    Drained,
    /// The queue pairs of an earlier epoch are not gone yet.
    Dismantling,
}

/// Why queue pairs were not made.
pub(super) enum Shortage {
    /// The device or the locked-memory limit has room for no more.
    Room,
    /// The link has failed, and will be [aborted](Connections::abort).
    Failed,
}

/// What the connections are made of. None of these calls comes back into [`Connections`].
pub(super) trait Port {
    /// Returns false if it should be tried again soon.
    fn send(&mut self, to: Endpoint, message: Message) -> bool;
    /// Unless it `must` succeed, a lack of room fails no link.
    fn make_pairs(&mut self, peer: Endpoint, must: bool) -> Result<(), Shortage>;
    /// To those that the peer's last [offer](Message::is_offer) named.
    fn connect_pairs(&mut self, peer: Endpoint);
    /// Requests may be posted from now on.
    fn open(&mut self, peer: Endpoint);
    /// Posts nothing new from now on. Returns whether all that was posted has completed.
    fn drain(&mut self, peer: Endpoint) -> bool;
    /// Begins to destroy the queue pairs. An epoch is given if they may have had something in flight, either way.
    fn dismantle(&mut self, peer: Endpoint, aborted: Option<u64>);
    fn is_dismantled(&mut self, peer: Endpoint) -> bool;
    /// Whether the peer has ended, and so will answer nothing.
    fn has_left(&self, peer: Endpoint) -> bool;
    /// Grows with the traffic in either direction. It wraps.
    fn activity(&self, peer: Endpoint) -> u32;
    /// Asked once a tick: whether requests have waited since the last, and none has completed.
    fn stands_still(&mut self, peer: Endpoint) -> bool;
}

#[derive(Default)]
struct Link {
    phase: Phase,
    epoch: u64,
    last_aborted: u64,
    /// Whether this rank waits for a connection, and whether the peer does.
    is_wanted: bool,
    is_asked: bool,
    /// Whether it was aborted and has not opened since. Only a [redial](Connections::redial) or the peer opens it.
    is_down: bool,
    /// Whether it waits for a sign of life before it makes queue pairs.
    is_knocking: bool,
    /// Whether it asks for one while it waits for room, which may be held by links on the same dead rail.
    is_in_doubt: bool,
    peer_is_closing: bool,
    owes_message: bool,
    /// Whether a message has come since the last one was sent.
    has_heard: bool,
    /// Whether it is in [`Connections::pending`].
    is_pending: bool,
    /// The ticks for which the peer has been awaited in vain.
    silence: u32,
    /// How often a handshake was given up since the last connection.
    withdrawals: u32,
    /// When to repeat the message, and the pause before that.
    due: Duration,
    pause: Duration,
    /// When the queue pairs were made, or they began to drain.
    since: Duration,
    usage: eviction::Usage,
}

#[derive(Default)]
pub(super) struct Connections {
    /// By endpoint.
    links: Vec<Link>,
    /// Those that have queue pairs.
    used: Vec<Endpoint>,
    /// How many may. A shortage lowers the first, and it then creeps back to the second.
    limit: usize,
    configured_limit: usize,
    /// Those that wait for room, oldest first: for this rank's sake, and for the peer's.
    wanted: VecDeque<Endpoint>,
    asked: VecDeque<Endpoint>,
    is_own_turn: bool,
    /// Whether one of them has got room since the last tick.
    has_admitted: bool,
    /// Those with a message to send or to repeat, or with a step to take.
    pending: Vec<Endpoint>,
    has_work: bool,
    /// Counts the calls of [`progress`](Self::progress).
    passes: u32,
    /// Where in `used` the search for a victim goes on, and since when nobody who waits has been admitted.
    hand: usize,
    starving_since: Option<Duration>,
}

impl Connections {
    /// At least 2.
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, configured_limit: limit, ..Self::default() }
    }

    /// Adds the next endpoint.
    pub(super) fn add(&mut self) {
        self.links.push(Link { epoch: 1, ..Link::default() });
    }

    /// Whether a link is closed, and in none of the queues.
    pub(super) fn is_idle(&self, peer: Endpoint) -> bool {
        let link = &self.links[peer.0 as usize];
        link.phase == Phase::Closed
            && !link.is_pending
            && !self.wanted.contains(&peer)
            && !self.asked.contains(&peer)
    }

    /// Gives such a link to a new peer.
    pub(super) fn renew(&mut self, peer: Endpoint) {
        *self.link(peer) = Link { epoch: 1, ..Link::default() };
    }

    fn link(&mut self, peer: Endpoint) -> &mut Link {
        &mut self.links[peer.0 as usize]
    }

    /// Has the next progress call attend to a link.
    fn attend_to(&mut self, peer: Endpoint) {
        self.has_work = true;
        if !std::mem::replace(&mut self.link(peer).is_pending, true) {
            self.pending.push(peer);
        }
    }

    /// Whether [`progress`](Self::progress) should be called at each poll. Otherwise each tick is enough.
    #[inline(always)]
    pub(super) fn has_work(&self) -> bool {
        self.has_work
    }

    /// The peers that have queue pairs.
    pub(super) fn used(&self) -> &[Endpoint] {
        &self.used
    }

    /// Those that have been awaited for at least a tick, with the number of ticks.
    pub(super) fn silent(&self) -> impl Iterator<Item = (Endpoint, u32)> {
        let others =
            self.pending.iter().filter(|peer| self.links[peer.0 as usize].phase == Phase::Closed);
        let all = self.used.iter().chain(others).map(|&peer| (peer, self.silence(peer)));
        all.filter(|&(_, silence)| silence > 0)
    }

    pub(super) fn silence(&self, peer: Endpoint) -> u32 {
        self.links[peer.0 as usize].silence
    }

    pub(super) fn epoch(&self, peer: Endpoint) -> u64 {
        self.links[peer.0 as usize].epoch
    }

    pub(super) fn is_down(&self, peer: Endpoint) -> bool {
        self.links[peer.0 as usize].is_down
    }

    pub(super) fn is_dismantling(&self, peer: Endpoint) -> bool {
        self.links[peer.0 as usize].phase == Phase::Dismantling
    }

    /// Whether it waits for the peer's process, and not only for its adapter.
    pub(super) fn is_in_handshake(&self, peer: Endpoint) -> bool {
        let link = &self.links[peer.0 as usize];
        link.is_knocking || matches!(link.phase, Phase::Offered | Phase::Connected | Phase::Drained)
    }

    /// Asks for a connection, unless the link is down.
    pub(super) fn want(&mut self, peer: Endpoint) {
        let link = self.link(peer);
        if !(link.is_wanted || link.is_down || link.is_knocking || link.phase == Phase::Open) {
            link.is_wanted = true;
            self.enqueue(peer);
        }
    }

    /// Asks for a connection on a link that is down, from some time on.
    pub(super) fn redial(&mut self, peer: Endpoint, at: Duration) {
        let link = self.link(peer);
        if link.is_down
            && !link.is_wanted
            && matches!(link.phase, Phase::Closed | Phase::Dismantling)
        {
            link.due = if link.is_knocking { link.due.min(at) } else { at };
            (link.is_knocking, link.pause) = (true, TICK);
            self.attend_to(peer);
        }
    }

    /// Ends the connection at once, whatever it has in flight, and goes on to a later epoch. The link is then down.
    pub(super) fn abort(&mut self, port: &mut impl Port, peer: Endpoint, next_epoch: u64) {
        let link = self.link(peer);
        (link.is_down, link.is_wanted, link.is_knocking, link.is_in_doubt) =
            (true, false, false, false);
        self.close(port, peer, next_epoch, true);
    }

    /// Counts the time for which peers are silent. Call [`progress`](Self::progress) after it.
    pub(super) fn tick(&mut self, port: &mut impl Port) {
        self.limit = self.configured_limit.min(self.limit + 1);
        for index in 0..self.used.len() {
            let peer = self.used[index];
            let link = self.link(peer);
            if matches!(link.phase, Phase::Open | Phase::Draining) {
                link.silence = if port.stands_still(peer) { link.silence + 1 } else { 0 };
                // A peer that answers is only slow, or its receive buffers have run out.
                if link.silence > 0 {
                    link.send(port, peer, Step::Knock);
                }
            }
        }
        for &peer in &self.pending {
            let link = &mut self.links[peer.0 as usize];
            if !matches!(link.phase, Phase::Open | Phase::Draining | Phase::Dismantling) {
                link.silence = link.silence.saturating_add(1);
            }
        }
        if !std::mem::take(&mut self.has_admitted) {
            self.doubt_those_who_wait();
        }
    }
}
