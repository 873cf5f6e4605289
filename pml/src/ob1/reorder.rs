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
//! [Flow control](crate::base) cannot do this: it counts only what is in order, and its notices may
//! take the rail that stands still. Every missing frame has left already, so the gap always closes.

use ironrail_bml::Endpoints;
use ironrail_btl::{Frame, Kind};
use ironrail_rte::Rank;

use super::outbox::send_header;
use super::wire::Gap;
use super::{Event, Ob1};
use crate::base::Base;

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
pub(super) struct Gaps {
    /// What the peer's early frames count.
    pub(super) kept: usize,
    /// The latest [`Gap::changes`] in each direction.
    told: u64,
    heard: u64,
}

impl Gaps {
    fn frame(&self) -> Gap {
        Gap { changes: self.told }
    }

    fn has_stopped_peer(&self) -> bool {
        self.told % 2 == 1
    }
}

impl Ob1 {
    /// Returns `None` if the peer has used the sequence number twice.
    pub(super) fn keep_early(
        &mut self,
        base: &Base,
        sequence: u32,
        frame: Frame<'_>,
    ) -> Option<()> {
        let peer =
            Some(&mut self.peers[frame.from]).filter(|peer| !peer.early.contains_key(&sequence))?;
        let early = Early {
            kind: frame.kind,
            header: frame.header.to_vec(),
            payload: frame.payload.to_vec(),
        };
        peer.gaps.kept += early.cost();
        self.overtaking += early.cost();
        peer.early.insert(sequence, early);
        if self.overtaking > base.budgets.unexpected_limit / SHARE
            && peer.gaps.kept > base.budgets.slack
            && !peer.gaps.has_stopped_peer()
        {
            peer.gaps.told += 1;
            self.events.push_back((frame.from, Event::Gap));
        }
        Some(())
    }

    /// Call it when an early frame's turn has come.
    pub(super) fn count_caught_up(&mut self, base: &Base, from: Rank, early: &Early) {
        let gaps = &mut self.peers[from].gaps;
        gaps.kept -= early.cost();
        self.overtaking -= early.cost();
        if gaps.has_stopped_peer() && gaps.kept <= base.budgets.slack / 2 {
            gaps.told += 1;
            self.events.push_back((from, Event::Gap));
        }
    }

    pub(super) fn hear_of_gap(&mut self, base: &mut Base, from: Rank, gap: Gap) {
        let (peer, queue) = (self.peers.outbox(from), &mut base.peers[from].queue);
        peer.gaps.heard = peer.gaps.heard.max(gap.changes);
        queue.is_stopped = peer.gaps.heard % 2 == 1;
        peer.update_direct(queue);
    }

    pub(super) fn announce_gap(&mut self, peer: Rank) {
        self.peers.outbox(peer).route_mut().lanes.iter_mut().for_each(|lane| lane.gap_due = true);
    }

    /// Returns whether a frame left.
    pub(super) fn send_gaps(&mut self, endpoints: &mut Endpoints, peer: Rank) -> bool {
        let (mut happened, peer) = (false, &mut self.peers[peer]);
        let gap = peer.gaps.frame();
        for lane in peer.route.iter_mut().flat_map(|route| &mut route.lanes) {
            if lane.gap_due && send_header(endpoints, lane.rail, gap).is_ok() {
                (lane.gap_due, happened) = (false, true);
            }
        }
        happened
    }
}
