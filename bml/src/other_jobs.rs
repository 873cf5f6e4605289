//! The processes of other jobs, which come and go.
//!
//! ```text
//! introduced --part: Begun--> --part: Closing--> --forget--> rails closed, users told --> unknown
//! ```
//!
//! Once parting has begun, a lost link is no failure, and only hastens the end.

use ironrail_btl::Alias;
use ironrail_rte::{JobId, Rank};

use crate::endpoints::{Address, Peer};
use crate::{Endpoints, Error};

/// How far this rank has come in parting from a process of another job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parting {
    /// They are connected.
    #[default]
    No,
    /// This rank needs nothing more from it. Its last messages still fail over.
    Begun,
    /// It needs nothing more from this rank either, and may close its links at any time.
    Closing,
}

impl Endpoints {
    /// Gives the processes of another job local ranks, unless they have them, and returns the first.
    pub fn add_job(&mut self, job: JobId, size: u32) -> Result<Rank, ironrail_rte::Error> {
        self.processes.add_job(job, size)
    }

    /// Makes one of them reachable, at its [`Transports::address`](ironrail_btl::Transports::address). It must do
    /// the same before either sends.
    pub fn introduce(&mut self, peer: Rank, address: Vec<u8>, alias: Alias) {
        self.peers.get_or_insert_with(peer, Peer::default).address = Address::Found(Ok(address));
        self.transports.introduce(peer, alias);
    }

    /// Whether a rank is of the own job, or has been introduced and not forgotten.
    pub fn knows(&self, peer: Rank) -> bool {
        self.processes.is_of_own_job(peer)
            || self.peers.get(peer).is_some_and(|it| matches!(it.address, Address::Found(_)))
    }

    /// The processes of other jobs that it knows, oldest first.
    pub fn strangers(&self) -> impl DoubleEndedIterator<Item = Rank> {
        let all = self.peers.ranks().iter().copied();
        all.filter(|&peer| !self.processes.is_of_own_job(peer) && self.knows(peer))
    }

    /// Takes the jobs out of the process table of which it knows no process, and returns them.
    pub fn remove_empty_jobs(&mut self) -> Vec<JobId> {
        let is_empty = |ranks: &std::ops::Range<u32>| {
            ranks.clone().all(|rank| self.peers.get(Rank(rank)).is_none())
        };
        let empty = self.processes.other_jobs().filter(|(_, ranks)| is_empty(ranks));
        let empty: Vec<_> = empty.map(|(job, _)| job).collect();
        empty.iter().for_each(|&job| self.processes.remove_job(job));
        empty
    }

    /// How far this rank has come in parting from a peer.
    pub fn parting(&self, peer: Rank) -> Parting {
        match self.peers.get(peer) {
            _ if !self.knows(peer) => Parting::Closing,
            state => state.map_or(Parting::No, |state| state.parting),
        }
    }

    /// Moves on to a later stage of parting, unless the peer has failed.
    pub fn part(&mut self, peer: Rank, stage: Parting) {
        if let Some(state) = self.peers.get_mut(peer).filter(|state| state.failure.is_none()) {
            state.parting = state.parting.max(stage);
        }
    }

    /// Closes the rails to such a process, tells the [users](crate::User::peer_left), and frees all that is held for
    /// it. That takes some progress calls.
    pub fn forget(&mut self, peer: Rank) {
        self.part(peer, Parting::Closing);
        self.fail_peer(peer, Error::Left);
    }

    pub(crate) fn remove_peer(&mut self, peer: Rank) {
        self.peers.remove(peer);
        self.transports.forget(peer);
        self.pinging.retain(|&other| other != peer);
        self.remeasured.retain(|other| other.0 != peer);
        self.unsent_nudges.retain(|other| other.0 != peer);
    }
}
