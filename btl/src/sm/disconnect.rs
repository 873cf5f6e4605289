//! Closes the link to one peer, whether that is alive, stopped or dead.
//!
//! The peer's [permit](super::permits) is revoked, and nothing more is read from it. Once it is in no
//! copy, its operations are aborted and its segment is unmapped. A live peer finds the revocation at
//! its next copy or full poll, and reports its own side of the link as lost.

use std::time::{Duration, Instant};

use ironrail_rte::Rank;

use super::permits::Permit;
use super::slot::FrameInfo;
use super::{SharedMemory, cma};
use crate::Disconnect;

const DISCONNECTED_BY_PEER: &str = "it has given this rank up";
/// How often the processes of other jobs are looked at, since no launcher may say that one has ended.
const CHECK_PERIOD: Duration = Duration::from_millis(200);

impl SharedMemory {
    pub(super) fn close_link(&mut self, rank: Rank) -> Disconnect {
        if rank == self.rank || rank.0 >= FrameInfo::LABELS {
            return Disconnect::Done;
        }
        let permits = &self.segment.header().permits;
        let copier = Permit::find(permits, rank.0).and_then(|place| permits[place].revoke());
        if self.roster.disconnect(rank) {
            self.stop_receiving(rank);
        }
        if copier.is_some_and(|pid| !cma::has_ended(pid)) || !self.unlock_queue(rank) {
            return Disconnect::Draining;
        }
        if let Some(endpoint) = self.endpoints.remove(&rank) {
            self.deferred.abort(rank, endpoint);
            let peer = &mut self.peers[endpoint.0 as usize];
            peer.give_all_back(self.cells.forget(endpoint));
            peer.close();
            self.closed.extend(self.roster.is_of_other_job(rank).then_some((rank, endpoint)));
        }
        self.deferred.reports.finish_disconnect(rank)
    }

    /// Repairs the shared queue if `rank` has died while writing to it. Returns false while that must wait.
    fn unlock_queue(&mut self, rank: Rank) -> bool {
        let lock = &self.segment.header().queue_lock;
        let Some(pid) = lock.held_by(rank) else { return true };
        if !cma::has_ended(pid) || self.shared.is_ready() {
            return false;
        }
        if lock.held_by(rank).is_some() {
            self.shared.drop_claims();
            lock.release();
        }
        true
    }

    /// Its ring is used again only if it gives that back, since a live peer may still write there.
    fn stop_receiving(&mut self, rank: Rank) {
        for mut ring in self.rings.extract_if(.., |ring| ring.writer == rank) {
            ring.discard(self.address.geometry.slots, &mut self.cells);
            self.abandoned.push(ring);
        }
    }

    pub(super) fn forget_peer(&mut self, rank: Rank) {
        self.roster.forget(rank);
        Permit::free(&self.segment.header().permits, rank.0);
        self.vacant.extend(self.closed.remove(&rank));
    }

    /// Reports the processes of other jobs that have ended.
    pub(super) fn report_ends(&mut self) {
        if self.roster.aliases().next().is_none() || self.checked_at.elapsed() < CHECK_PERIOD {
            return;
        }
        self.checked_at = Instant::now();
        let others = self.peers.iter().filter(|peer| self.roster.is_of_other_job(peer.rank));
        let ended: Vec<_> = others.filter(|peer| peer.has_ended()).map(|peer| peer.rank).collect();
        ended.into_iter().for_each(|rank| self.fail_link(rank, "its process has ended".into()));
    }

    /// Reports, once, each peer that has disconnected this rank.
    pub(super) fn report_revocations(&mut self) {
        for index in 0..self.peers.len() {
            if self.peers[index].is_newly_revoked() {
                self.fail_link(self.peers[index].rank, DISCONNECTED_BY_PEER.into());
            }
        }
    }
}
