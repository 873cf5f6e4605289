//! What the two ends of a flow tell each other.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use super::Flow;
use crate::Tag;
use crate::ob1::{Event, PeerKey, State};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Notice {
    /// Counts the notices between two ranks, since rails and providers may reorder them.
    serial: u64,
    /// From a receiver: how much of the flow it keeps beyond its budget.
    pub(super) excess: u64,
    pub(super) flow: Flow,
    pub(super) tag: Tag,
    pub(super) kind: u32,
}

impl Notice {
    /// Send no more of the flow, and forget what was wanted of it.
    pub(super) const PAUSE: u32 = 0;
    pub(super) const RESUME: u32 = 1;
    /// Send the paused flow as far as its first message with `tag`, once there is one.
    pub(super) const WANT: u32 = 2;
    /// Only `excess` has changed.
    pub(super) const EXCESS: u32 = 3;
    /// From the sender: a message that was wanted has left.
    pub(super) const SERVED: u32 = 4;

    pub(super) fn new(kind: u32, flow: Flow, tag: Tag, excess: usize) -> Self {
        Self { serial: 0, excess: excess as u64, flow, tag, kind }
    }
}

/// Keeps the notices between this rank and a peer in order.
#[derive(Default)]
pub(crate) struct Notices {
    told: u64,
    heard: u64,
    early: BTreeMap<u64, Notice>,
}

impl State {
    /// The next progress call gives the notice to the component that carries the messages.
    pub(super) fn tell(&mut self, peer: PeerKey, notice: Notice) {
        let told = &mut self.peers[peer].notices.told;
        self.events.push_back(Event::Tell(peer, Notice { serial: *told, ..notice }));
        *told += 1;
    }

    /// Afterwards more of the peer's queue may be free to leave. Returns `None` if the notice makes
    /// no sense.
    pub(crate) fn hear(&mut self, peer: PeerKey, notice: Notice) -> Option<()> {
        self.peers[peer].notices.early.insert(notice.serial, notice);
        loop {
            let notices = &mut self.peers[peer].notices;
            let Some(notice) = notices.early.remove(&notices.heard) else {
                return Some(());
            };
            notices.heard += 1;
            match notice.kind {
                Notice::SERVED => self.want_again(peer, notice.flow, notice.tag),
                _ => self.obey(peer, notice)?,
            }
        }
    }
}
