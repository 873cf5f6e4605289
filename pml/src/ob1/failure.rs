//! Ends all that is under way with a peer that has failed.

use ironrail_bml::Endpoints;
use ironrail_rte::Rank;
use slab::Slab;

use super::Ob1;
use super::peer::Arriving;
use crate::base::{Base, Outcome};

fn keys<T>(table: &Slab<T>, is_wanted: impl Fn(&T) -> bool) -> Vec<usize> {
    table.iter().filter(|(_, entry)| is_wanted(entry)).map(|(key, _)| key).collect()
}

impl Ob1 {
    /// No device touches memory for the peer any more, so its buffers can go back to the program.
    pub(super) fn drop_peer(&mut self, base: &mut Base, endpoints: &mut Endpoints, rank: Rank) {
        let Some(peer) = self.peers.remove(rank) else { return };
        self.overtaking -= peer.gaps.kept;
        if let Arriving::Eager(receive) = peer.arriving {
            self.eager_receives -= 1;
            base.fail_receive(receive.request, rank);
        }
        self.events.retain(|event| event.0 != rank);
        for key in keys(&self.pieces, |piece| piece.peer == rank) {
            self.pieces.remove(key).deregister(endpoints);
        }
        for key in keys(&self.sends, |send| send.peer == rank) {
            self.end_send(base, endpoints, key as u32, Outcome::Failed(rank));
        }
        for key in keys(&self.receives, |receive| receive.peer == rank) {
            self.receives[key].deregister(endpoints);
            base.fail_receive(self.receives.remove(key).request, rank);
        }
    }
}
