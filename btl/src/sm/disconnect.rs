//! Closes the link to one peer, whether that is alive, stopped or dead.
//!
//! The peer's [permit](super::permits) is revoked, and nothing more is read from it. Once it is in no
//! copy, its operations are aborted and its segment is unmapped. A live peer finds the revocation at
//! its next copy or full poll, and reports its own side of the link as lost.
//!
//! One case is not repaired. A peer that dies between claiming a slot of the shared queue and filling
//! it blocks that queue, and so every sender that has no ring yet.

use ironrail_rte::Rank;

use super::permits::Permit;
use super::slot::FrameInfo;
use super::{SharedMemory, cma};
use crate::Disconnect;

const DISCONNECTED_BY_PEER: &str = "it has given this rank up";

impl SharedMemory {
    pub(super) fn close_link(&mut self, rank: Rank) -> Disconnect {
        if rank == self.rank || rank.0 >= FrameInfo::LABELS {
            return Disconnect::Done;
        }
        let permits = &self.segment.header().permits;
        let copier = Permit::find(permits, rank.0).and_then(|place| permits[place].revoke());
        if self.disconnected.insert(rank) {
            self.stop_receiving(rank);
        }
        if copier.is_some_and(|pid| !cma::has_ended(pid)) {
            return Disconnect::Draining;
        }
        if let Some(endpoint) = self.endpoints.remove(&rank) {
            self.deferred.abort(rank, endpoint);
            self.cells.forget(endpoint);
            self.peers[endpoint.0 as usize].close();
        }
        self.deferred.reports.finish_disconnect(rank)
    }

    /// Its ring is never used again, since a live peer may still write there.
    fn stop_receiving(&mut self, rank: Rank) {
        for ring in self.rings.extract_if(.., |ring| ring.writer == rank) {
            ring.discard(self.address.geometry.slots, &mut self.cells, &mut self.deferred);
        }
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
