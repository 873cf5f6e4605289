//! What a rank keeps about each peer that it has talked to.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use ironrail_btl::{Rail, Shortcut};
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use super::pipeline::Operation;
use super::reorder::{Early, Gaps};
use super::route::{Route, fragment_size};
use super::wire::{CopyWanted, FIRST_SEQUENCE, Fin, PutDone, PutWanted};
use crate::flow::{Notice, Notices, SendQueue};
use crate::{Envelope, Error, Protocol, Tally};

/// The rank of one of the [`Peers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PeerKey(u32);

impl PeerKey {
    pub(crate) const FIRST: Self = Self(0);
    pub(crate) const LAST: Self = Self(u32::MAX);
}

/// A frame without payload that answers the peer.
#[derive(Clone, Copy)]
pub(super) enum Reply {
    Fin(Fin),
    CopyWanted(CopyWanted),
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
}

/// The rail for a message that can leave at once, and the most that it may hold.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    pub(super) rail: Rail,
    pub(super) limit: usize,
}

pub(crate) struct Peer {
    pub(crate) rank: Rank,
    /// `None` while there is no route, earlier messages are waiting, or the peer has paused a flow.
    pub(super) direct: Option<Direct>,
    /// The same way for the shortest messages, once a direct send has found that its rail has one.
    pub(super) shortcut: Shortcut,
    /// False if `cm` carries the messages.
    pub(super) takes_messages: bool,
    /// Counts the frames that took a sequence number.
    sent: u64,
    /// Those beyond this many went the direct way, with these bytes, and are not yet in the primary
    /// lane's counters.
    counted: u64,
    uncounted_bytes: u64,
    sent_when_asked: u64,
    pub(crate) notices: Notices,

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
    /// The sends to ask back, after that one.
    pub(super) cancels: VecDeque<(Envelope, u32)>,
    /// The sends after those. `cm` serves it, if that carries the messages.
    pub(crate) queue: SendQueue,
    /// Receives with pieces that no rail has claimed.
    pub(super) pulls: VecDeque<u32>,
    pub(super) operations: VecDeque<Operation>,
    pub(super) copies: VecDeque<CopyWanted>,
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
    pub(super) fn update_direct(&mut self) {
        let route = self.route.as_ref().filter(|_| !self.is_sending() && self.queue.is_clear());
        self.direct = route.filter(|_| self.takes_messages).map(|route| {
            let rail = route.lanes[route.primary].rail;
            Direct { rail, limit: route.eager_limit.min(fragment_size(route.mover, rail, 0)) }
        });
        // With several rails, the direct one may have changed.
        if self.direct.is_none() || route.is_some_and(|route| route.lanes.len() > 1) {
            self.shortcut = Shortcut::default();
        }
    }

    /// Whether the outbox holds something that a rail was too busy for.
    pub(super) fn is_blocked(&self) -> bool {
        !(self.replies.is_empty() && self.operations.is_empty() && self.copies.is_empty())
            || self.is_sending()
            || self.takes_messages && self.queue.can_move()
            || self.route.as_ref().is_some_and(Route::owes_pings)
    }
}

const KNOWN: &str = "a key is made with its peer";

pub(crate) struct Peers {
    /// Pages of it that no peer touches are never resident.
    by_rank: Vec<Option<Box<Peer>>>,
    keys: Vec<PeerKey>,
    /// The peers whose outbox needs serving.
    waiting: Vec<PeerKey>,
    take_messages: bool,
}

impl Peers {
    pub(super) fn new(size: u32, take_messages: bool) -> Self {
        Self {
            by_rank: bytemuck::zeroed_vec(size as usize),
            keys: Vec::new(),
            waiting: Vec::new(),
            take_messages,
        }
    }

    #[inline(always)]
    pub(super) fn known(&mut self, rank: Rank) -> Option<(PeerKey, &mut Peer)> {
        Some((PeerKey(rank.0), self.by_rank.get_mut(rank.0 as usize)?.as_deref_mut()?))
    }

    pub(crate) fn find_or_add(&mut self, rank: Rank) -> Result<PeerKey, Error> {
        let slot = self.by_rank.get_mut(rank.0 as usize).ok_or(Error::NoSuchRank(rank))?;
        if slot.is_none() {
            *slot = Some(Box::new(Peer {
                rank,
                direct: None,
                shortcut: Shortcut::default(),
                takes_messages: self.take_messages,
                sent: FIRST_SEQUENCE.into(),
                counted: FIRST_SEQUENCE.into(),
                uncounted_bytes: 0,
                sent_when_asked: FIRST_SEQUENCE.into(),
                notices: Notices::default(),
                next_in: FIRST_SEQUENCE,
                early: FxHashMap::default(),
                gaps: Gaps::default(),
                arriving: Arriving::Nothing,
                route: None,
                replies: VecDeque::new(),
                sending: None,
                cancels: VecDeque::new(),
                queue: SendQueue::default(),
                pulls: VecDeque::new(),
                operations: VecDeque::new(),
                copies: VecDeque::new(),
                listed: false,
            }));
            self.keys.push(PeerKey(rank.0));
        }
        Ok(PeerKey(rank.0))
    }

    /// The peer, for adding to its outbox: the next progress call serves it.
    pub(super) fn outbox(&mut self, key: PeerKey) -> &mut Peer {
        if !std::mem::replace(&mut self[key].listed, true) {
            self.waiting.push(key);
        }
        &mut self[key]
    }

    #[inline(always)]
    pub(super) fn waiting(&self) -> &[PeerKey] {
        &self.waiting
    }

    /// Takes the peers whose outbox is no longer blocked off the waiting list.
    pub(super) fn unlist_served(&mut self) {
        self.waiting.retain(|key| {
            let peer = self.by_rank[key.0 as usize].as_mut().expect(KNOWN);
            peer.listed = peer.is_blocked();
            peer.listed
        });
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = PeerKey> + use<> {
        self.keys.clone().into_iter()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.keys.iter().map(|&key| &self[key])
    }
}

impl Index<PeerKey> for Peers {
    type Output = Peer;

    #[inline(always)]
    fn index(&self, key: PeerKey) -> &Peer {
        self.by_rank[key.0 as usize].as_ref().expect(KNOWN)
    }
}

impl IndexMut<PeerKey> for Peers {
    #[inline(always)]
    fn index_mut(&mut self, key: PeerKey) -> &mut Peer {
        self.by_rank[key.0 as usize].as_mut().expect(KNOWN)
    }
}
