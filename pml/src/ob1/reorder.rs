//! Keeps the frames that have overtaken others on another rail, and bounds their memory.
//!
//! ```text
//! sender                                  receiver
//! a frame, on a rail that stands still
//! later frames, on another -->            keeps them
//!                  <-- Gap, on all rails  they have become too many
//! queues its messages
//! the first frame arrives -->             handles them all
//!                  <-- Gap, on all rails
//! ```
//!
//! [Flow control](crate::flow) cannot do this: it counts only what is in order, and its notices may
//! take the rail that stands still. Every missing frame has left already, so the gap always closes.

use ironrail_btl::{Frame, Kind};

use super::peer::PeerKey;
use super::wire::Gap;
use super::{Event, Pml, State};

/// Such frames may take this fraction of the unexpected budget, on top of it.
const SHARE: usize = 8;
/// What one counts besides its bytes: its entry in a table, and two allocations.
const OVERHEAD: usize = 160;

/// A frame that overtook an earlier one.
pub(super) struct Early {
    pub(super) kind: Kind,
    pub(super) header: Vec<u8>,
    pub(super) payload: Vec<u8>,
}

impl Early {
    fn cost(&self) -> usize {
        OVERHEAD + self.header.len() + self.payload.len()
    }
}

/// The gaps in the frames between this rank and a peer.
#[derive(Default)]
pub(crate) struct Gaps {
    /// What the peer's early frames count.
    kept: usize,
    /// The latest [`Gap::changes`] in each direction.
    told: u64,
    heard: u64,
}

impl Gaps {
    pub(super) fn frame(&self) -> Gap {
        Gap { changes: self.told }
    }

    fn has_stopped_peer(&self) -> bool {
        self.told % 2 == 1
    }
}

impl State {
    pub(super) fn keep_early(&mut self, key: PeerKey, sequence: u32, frame: Frame<'_>) {
        let (header, payload) = (frame.header.to_vec(), frame.payload.to_vec());
        let (peer, early) = (&mut self.peers[key], Early { kind: frame.kind, header, payload });
        peer.gaps.kept += early.cost();
        self.overtaking += early.cost();
        peer.early.insert(sequence, early);
        if self.overtaking > self.budgets.unexpected_limit / SHARE
            && peer.gaps.kept > self.budgets.slack
            && !peer.gaps.has_stopped_peer()
        {
            peer.gaps.told += 1;
            self.events.push_back(Event::Gap(key));
        }
    }

    /// Call it when an early frame's turn has come.
    pub(super) fn count_caught_up(&mut self, key: PeerKey, early: &Early) {
        let gaps = &mut self.peers[key].gaps;
        gaps.kept -= early.cost();
        self.overtaking -= early.cost();
        if gaps.has_stopped_peer() && gaps.kept <= self.budgets.slack / 2 {
            gaps.told += 1;
            self.events.push_back(Event::Gap(key));
        }
    }

    pub(super) fn hear_of_gap(&mut self, key: PeerKey, gap: Gap) {
        let peer = self.peers.outbox(key);
        peer.gaps.heard = peer.gaps.heard.max(gap.changes);
        peer.queue.is_stopped = peer.gaps.heard % 2 == 1;
        peer.update_direct();
    }
}

impl Pml {
    pub(super) fn announce_gap(&mut self, peer: PeerKey) {
        if let Err(error) = self.connect(peer) {
            return self.state.fail(error);
        }
        for lane in &mut self.state.peers.outbox(peer).route_mut().lanes {
            lane.gap_due = true;
        }
    }
}
