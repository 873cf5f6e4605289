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
use super::ring::FrameInfo;
use super::{SharedMemory, cma};
use crate::{Disconnect, Frame, Kind, Sink};

const DISCONNECTED_BY_PEER: &str = "it has given this rank up";

impl SharedMemory {
    pub(super) fn close_link(&mut self, rank: Rank) -> Disconnect {
        if rank == self.rank || rank.0 >= FrameInfo::SOURCES {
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
            self.peers[endpoint.0 as usize].close();
        }
        self.deferred.reports.finish_disconnect(rank)
    }

    fn stop_receiving(&mut self, rank: Rank) {
        for receiver in self.receive_queues.extract_if(.., |receiver| receiver.writer == Some(rank))
        {
            // In a backing directory, a late writer could find no space and get a SIGBUS.
            if self.config.backing_directory.is_none() {
                self.segment.release_ring(receiver.number);
            }
        }
        if let Some(shared) =
            self.receive_queues.extract_if(.., |receiver| receiver.writer.is_none()).next()
        {
            self.filtered_queue = Some(shared.queue);
            self.deferred.is_due = true;
        }
    }

    /// Reads the shared queue, and drops the frames of disconnected peers. Returns whether it had any.
    pub(super) fn poll_filtered_queue(&mut self, sink: &mut impl Sink) -> bool {
        let Some(queue) = self.filtered_queue.as_mut().filter(|queue| queue.is_ready()) else {
            return false;
        };
        self.active = true;
        let mut take = |info: FrameInfo, header: &[u8], payload: &[u8]| {
            let from = Rank(info.source());
            if self.disconnected.contains(&from) {
                return true;
            }
            if info.is_control() {
                self.deferred.take_control_frame(info, header, payload);
                return false;
            }
            sink.frame(Frame::new(from, Kind(info.kind()), header, payload));
            !sink.should_stop_polling()
        };
        let _ = (0..super::BATCH).all(|_| queue.pop(&mut take) == Some(true));
        true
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
