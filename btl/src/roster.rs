//! Which peers a module may talk to, and by which number each of them knows this rank.
//!
//! Two jobs number each other's processes differently. So a rank always signs its frames and handshakes
//! with the receiver's number for it, which within one job is its own.

use ironrail_rte::Rank;
use rustc_hash::{FxHashMap, FxHashSet};

/// How a process of another job sees this rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias {
    /// Its number for this rank.
    pub known_as: Rank,
    /// True at one of the two ends, which takes the part of the lower rank wherever the two must differ.
    pub leads: bool,
}

pub(crate) struct Roster {
    own: Rank,
    aliases: FxHashMap<Rank, Alias>,
    /// From this number on, a process without an alias has been forgotten.
    first_stranger: Rank,
    disconnected: FxHashSet<Rank>,
}

impl Roster {
    pub(crate) fn new(own: Rank) -> Self {
        let (aliases, disconnected) = Default::default();
        Self { own, aliases, first_stranger: Rank(u32::MAX), disconnected }
    }

    pub(crate) fn introduce(&mut self, peer: Rank, alias: Alias) {
        self.first_stranger = self.first_stranger.min(peer);
        self.aliases.insert(peer, alias);
    }

    pub(crate) fn forget(&mut self, peer: Rank) {
        self.aliases.remove(&peer);
        self.disconnected.remove(&peer);
    }

    /// The processes of other jobs.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = (Rank, Alias)> {
        self.aliases.iter().map(|(&peer, &alias)| (peer, alias))
    }

    pub(crate) fn is_of_other_job(&self, peer: Rank) -> bool {
        peer >= self.first_stranger
    }

    pub(crate) fn alias(&self, peer: Rank) -> Alias {
        let within_job = Alias { known_as: self.own, leads: self.own <= peer };
        self.aliases.get(&peer).copied().unwrap_or(within_job)
    }

    /// Returns false if it was disconnected already.
    pub(crate) fn disconnect(&mut self, peer: Rank) -> bool {
        !self.is_disconnected(peer) && self.disconnected.insert(peer)
    }

    #[inline]
    pub(crate) fn is_disconnected(&self, peer: Rank) -> bool {
        !self.disconnected.is_empty() && self.disconnected.contains(&peer)
            || self.is_of_other_job(peer) && !self.aliases.contains_key(&peer)
    }
}
