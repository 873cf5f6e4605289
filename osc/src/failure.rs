//! Ends the operations on a peer that has failed.

use ironrail_bml::Endpoints;
use ironrail_rte::Rank;

use crate::targets::Target;
use crate::{Error, Operation, Osc};

impl Osc {
    /// No device touches memory for the peer any more, so the origins' buffers can go back.
    pub(crate) fn drop_peer(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        let error = Error::lost(endpoints, peer);
        self.server.drop_peer(peer);
        for state in self.windows.iter() {
            if let Some(index) = state.targets.members.iter().position(|&rank| rank == peer) {
                let index = index as u32;
                state.targets.get_mut(index).into_iter().for_each(|target| target.path = None);
                state.lost.get_or_insert_with(|| error.clone());
                if self.config.lost_peers_are_dead {
                    state.dead.insert(index, error.clone());
                    state.targets.get_mut(index).into_iter().for_each(Target::unmap);
                }
                state.module.iter_mut().for_each(|module| module.fail_target(index));
            }
        }
        for window in self.in_flight.drop_peer(endpoints, peer) {
            if let Some(state) = self.windows.find(window)
                && let Some(index) = state.targets.members.iter().position(|&rank| rank == peer)
            {
                state.errors.insert(index as u32, error.clone());
            }
        }
    }

    /// The peer whose failure has ended an operation. A get's buffer may then hold only part of its data.
    pub fn failed_peer(&self, operation: Operation) -> Option<Rank> {
        self.in_flight.failed.get(&operation.0).copied()
    }
}
