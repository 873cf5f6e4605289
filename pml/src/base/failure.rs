//! Ends the requests that need a peer which has failed.
//!
//! The peer's unexpected messages stay in their places. Dropping one whose data never came would let a
//! receive get a later one in silence; instead that receive fails.

use ironrail_rte::Rank;

use super::{Base, Event, Phase, RequestId, RequestKey};
use crate::Pattern;

#[derive(Default)]
pub(super) struct Failures {
    peers: Vec<Rank>,
    /// The peer whose failure closed the module.
    closed_by: Option<Rank>,
    /// The receives that were posted since the owner last looked. `None` stands for all.
    unchecked: Option<Vec<RequestId>>,
}

impl Base {
    /// For a module on a network of its own: gives up a peer, or this rank itself if the network is gone.
    #[cold]
    pub fn report_failure(&mut self, peer: Rank, error: ironrail_bml::Error) {
        self.defer(Event::Failure(peer, error));
    }

    /// Whether no more messages will pass between this rank and a known peer.
    #[inline]
    pub(crate) fn has_failed(&self, peer: Rank) -> bool {
        self.failed_peer(peer).is_some()
    }

    #[inline]
    pub(crate) fn failed_peer(&self, peer: Rank) -> Option<Rank> {
        if self.failures.peers.is_empty() {
            return None;
        }
        self.peers
            .get(peer)
            .filter(|peer| peer.has_failed)
            .map(|_| peer)
            .or(self.failures.closed_by)
    }

    pub(crate) fn failed_peers(&self) -> &[Rank] {
        &self.failures.peers
    }

    /// Ends what the base itself has for a peer. The module's sends and receives remain.
    pub(crate) fn fail_peer(&mut self, peer: Rank) {
        self.peers.get_or_insert_with(peer, Default::default).has_failed = true;
        self.failures.peers.push(peer);
        (self.failures.unchecked, self.watches_receives) = (None, true);
        self.drop_flows(peer, peer);
    }

    /// The same for a process that has left in good order.
    pub(crate) fn part_from(&mut self, peer: Rank) {
        self.peers.get_or_insert_with(peer, Default::default).has_failed = true;
        self.drop_flows(peer, peer);
    }

    /// Whether the module has nothing of a peer any more.
    pub(crate) fn is_gone(&self, peer: Rank) -> bool {
        self.peers.get(peer).is_none_or(|peer| peer.has_failed) || self.has_failed(peer)
    }

    fn drop_flows(&mut self, peer: Rank, cause: Rank) {
        self.throttles.remove_peer(peer);
        self.fetches.remove_peer(peer);
        self.fail_queue(peer, cause);
    }

    /// Ends every request, once the module has let go of them all because `cause` failed.
    pub(crate) fn fail_everything(&mut self, cause: Rank) {
        self.failures.closed_by = Some(cause);
        for peer in self.peers.ranks().to_vec() {
            self.drop_flows(peer, cause);
        }
        // A fetch that fails ends its receive, so those come first.
        for request in self.fetches.requests() {
            self.fail_receive(request, cause);
        }
        let is_open = |phase| !matches!(phase, Phase::Vacant | Phase::Complete);
        let open = self.requests.iter().filter(|(_, request)| is_open(request.phase));
        for request in open.map(|(index, _)| index).collect::<Vec<_>>() {
            self.requests.complete_failed(request, cause);
        }
        (self.posted, self.queued) = Default::default();
        self.budgets.refund_all();
        self.requests.set_background_work(false);
        self.events.clear();
        self.wants = 0;
    }

    /// Notes a receive that has just been posted. Returns false if it has failed at once.
    pub(crate) fn check_later(&mut self, id: RequestId) -> bool {
        let context = self.requests[id.key()].status.envelope.context;
        let interruption = self.requests.interrupted.get(&context).copied();
        if let Some(cause) = self.failures.closed_by.or(interruption) {
            self.fail_posted(id.key(), cause);
            return false;
        }
        let most = 2 * self.requests.slots();
        self.failures.unchecked.take_if(|unchecked| unchecked.len() > most);
        self.failures.unchecked.iter_mut().for_each(|unchecked| unchecked.push(id));
        true
    }

    pub(crate) fn recheck_receives(&mut self) {
        self.failures.unchecked = None;
    }

    pub(crate) fn fail_posted(&mut self, request: RequestKey, peer: Rank) {
        self.posted.remove(request, &self.requests);
        self.requests.complete_failed(request, peer);
    }

    pub(crate) fn fail_receives(
        &mut self,
        mut lost: impl FnMut(Pattern, &[Rank]) -> Option<Rank>,
    ) -> bool {
        if self.failures.peers.is_empty() {
            return false;
        }
        let requests = match self.failures.unchecked.replace(Vec::new()) {
            Some(unchecked) => unchecked.iter().map(|id| id.key()).collect(),
            None => self.requests.posted(),
        };
        let mut happened = false;
        for request in requests {
            if self.requests[request].phase == Phase::Posted
                && !self.posted.has_offloaded()
                && let Some(peer) = lost(self.requests[request].pattern(), &self.failures.peers)
            {
                self.fail_posted(request, peer);
                happened = true;
            }
        }
        happened
    }
}
