//! What a rank keeps about each peer that it has talked to.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use ironrail_bml::PeerTable;
use ironrail_btl::{Rail, Shortcut};
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use super::fragments::EagerReceive;
use super::pipeline::Operation;
use super::reorder::{Early, Gaps};
use super::route::{Route, longest_uncut};
use super::wire::{CopyWanted, FIRST_SEQUENCE, Fin, PutDone, PutWanted, RestWanted};
use crate::base::{Base, Notice, SendQueue};
use crate::{Envelope, Protocol, Tally};

/// A frame without payload that answers the peer.
#[derive(Clone, Copy)]
pub(super) enum Reply {
    Fin(Fin),
    CopyWanted(CopyWanted),
    RestWanted(RestWanted),
    PutWanted(PutWanted),
    Notice(Notice),
    /// It must follow the data, so it takes the same rail.
    PutDone(PutDone, Rail),
}

/// Where the peer's next `More` frame belongs.
#[derive(Clone, Copy)]
pub(super) enum Arriving {
    Nothing,
    Unexpected(u32),
    Matched(u32),
    Eager(EagerReceive),
}

/// The rail for a message that can leave at once, and the most that it may hold.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    pub(super) rail: Rail,
    pub(super) limit: usize,
}

pub(super) struct Peer {
    /// `None` while there is no route, earlier messages are waiting, or the peer has paused a flow.
    pub(super) direct: Option<Direct>,
    /// The same way for the shortest messages, once a direct send has found that its rail has one.
    pub(super) shortcut: Shortcut,
    /// The bytes of the message being started that left directly, before the rail was busy.
    pub(super) partly_sent: Option<usize>,
    /// Counts the frames that took a sequence number.
    sent: u64,
    /// Those beyond this many went the direct way, with these bytes, and are not yet in the primary
    /// lane's counters.
    counted: u64,
    uncounted_bytes: u64,
    sent_when_asked: u64,

    pub(super) next_in: u32,
    pub(super) early: FxHashMap<u32, Early>,
    pub(super) gaps: Gaps,
    pub(super) arriving: Arriving,
    /// Made at the first send or reply.
    pub(super) route: Option<Route>,

    // The outbox.
    pub(super) replies: VecDeque<Reply>,
    /// The send whose unasked frames are leaving.
    pub(super) sending: Option<u32>,
    /// The sends to ask back, after that one and before the peer's queue in the base.
    pub(super) cancels: VecDeque<(Envelope, u32)>,
    /// Receives with pieces that no rail has claimed.
    pub(super) pulls: VecDeque<u32>,
    pub(super) operations: VecDeque<Operation>,
    /// With whether each ends its send.
    pub(super) copies: VecDeque<(CopyWanted, bool)>,
    /// Whether the peer is in [`Peers::waiting`].
    listed: bool,
}

impl Peer {
    pub(super) fn route(&self) -> &Route {
        self.route.as_ref().expect("the peer is connected before it is served")
    }

    /// The route, with its counters up to date.
    pub(super) fn route_mut(&mut self) -> &mut Route {
        let route = self.route.as_mut().expect("the peer is connected before it is served");
        route.lanes[route.primary].counters[Protocol::Eager] += Tally {
            messages: self.sent - std::mem::replace(&mut self.counted, self.sent),
            bytes: std::mem::take(&mut self.uncounted_bytes),
        };
        route
    }

    /// The sequence number of the next frame to the peer.
    #[inline(always)]
    pub(super) fn next_out(&self) -> u32 {
        self.sent as u32
    }

    /// How many frames have left since the last call.
    #[inline(always)]
    pub(super) fn sent_since_asked(&mut self) -> u64 {
        self.sent - std::mem::replace(&mut self.sent_when_asked, self.sent)
    }

    /// Notes a message that has left the direct way.
    #[inline(always)]
    pub(super) fn count_direct(&mut self, len: usize) {
        self.sent += 1;
        self.uncounted_bytes += len as u64;
    }

    /// Notes a further frame of that message: a sequence number and bytes, but no new message.
    pub(super) fn count_further(&mut self, len: usize) {
        self.count_queued();
        self.uncounted_bytes += len as u64;
    }

    /// Notes a frame that has left the outbox, and which its lane has counted.
    pub(super) fn count_queued(&mut self) {
        self.sent += 1;
        self.counted += 1;
    }

    /// Whether a frame that needs a sequence number has been chosen to leave next.
    pub(super) fn is_sending(&self) -> bool {
        self.sending.is_some() || !self.cancels.is_empty()
    }

    /// Opens or closes the direct path, after a change to what it depends on.
    pub(super) fn update_direct(&mut self, queue: &SendQueue) {
        let route = self.route.as_ref().filter(|_| !self.is_sending() && queue.is_clear());
        self.direct = route.map(|route| {
            let rail = route.lanes[route.primary].rail;
            Direct { rail, limit: route.eager_limit.min(longest_uncut(route.mover, rail)) }
        });
        // With several rails, the direct one may have changed.
        if self.direct.is_none() || route.is_some_and(|route| route.lanes.len() > 1) {
            self.shortcut = Shortcut::default();
        }
    }

    /// Whether the outbox holds something that a rail was too busy for.
    pub(super) fn is_blocked(&self, queue: &SendQueue) -> bool {
        !(self.replies.is_empty() && self.operations.is_empty() && self.copies.is_empty())
            || self.is_sending()
            || queue.can_move()
            || self.route.as_ref().is_some_and(Route::owes_gaps)
    }
}

#[derive(Default)]
pub(super) struct Peers {
    table: PeerTable<Peer>,
    /// The peers whose outbox needs serving.
    waiting: Vec<Rank>,
}

impl Peers {
    /// The base must know the peer.
    #[inline]
    pub(super) fn add(&mut self, rank: Rank) -> &mut Peer {
        self.table.get_or_insert_with(rank, || Peer {
            direct: None,
            shortcut: Shortcut::default(),
            partly_sent: None,
            sent: FIRST_SEQUENCE.into(),
            counted: FIRST_SEQUENCE.into(),
            uncounted_bytes: 0,
            sent_when_asked: FIRST_SEQUENCE.into(),
            next_in: FIRST_SEQUENCE,
            early: FxHashMap::default(),
            gaps: Gaps::default(),
            arriving: Arriving::Nothing,
            route: None,
            replies: VecDeque::new(),
            sending: None,
            cancels: VecDeque::new(),
            pulls: VecDeque::new(),
            operations: VecDeque::new(),
            copies: VecDeque::new(),
            listed: false,
        })
    }

    pub(super) fn remove(&mut self, rank: Rank) -> Option<Box<Peer>> {
        self.waiting.retain(|&other| other != rank);
        self.table.remove(rank)
    }

    /// The peer, for adding to its outbox: the next progress call serves it.
    pub(super) fn outbox(&mut self, rank: Rank) -> &mut Peer {
        let peer = &mut self.table[rank];
        if !std::mem::replace(&mut peer.listed, true) {
            self.waiting.push(rank);
        }
        peer
    }

    #[inline(always)]
    pub(super) fn waiting(&self) -> &[Rank] {
        &self.waiting
    }

    /// Takes the peers whose outbox is no longer blocked off the waiting list.
    pub(super) fn unlist_served(&mut self, base: &Base) {
        self.waiting.retain(|&rank| {
            let peer = &mut self.table[rank];
            peer.listed = peer.is_blocked(&base.peers[rank].queue);
            peer.listed
        });
    }
}

impl Deref for Peers {
    type Target = PeerTable<Peer>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl DerefMut for Peers {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.table
    }
}
