//! What the two ends of a flow tell each other.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use ironrail_bml::Garbled;
use ironrail_rte::Rank;

use super::Flow;
use crate::Tag;
use crate::base::{Base, Event};

/// A message of flow control, which a module carries as plain bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Notice {
    /// Counts the notices between two ranks, since rails and providers may reorder them.
    serial: u64,
    /// From a receiver: how much of the flow it keeps beyond its budget.
    pub(super) excess: u64,
    pub(super) flow: Flow,
    pub(super) tag: Tag,
    pub(super) kind: u32,
}

ironrail_datatype::pin_layout!(Notice, size = 32, { serial: 0, excess: 8, flow: 16, tag: 24, kind: 28 });

impl Notice {
    /// Its bytes, which fit a header.
    pub fn to_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Garbled> {
        bytemuck::try_pod_read_unaligned(bytes).map_err(|_| Garbled)
    }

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

impl Base {
    /// The next progress call gives the notice to the component that carries the messages.
    pub(super) fn send_notice(&mut self, peer: Rank, notice: Notice) {
        let told = &mut self.peers[peer].notices.told;
        let serial = std::mem::replace(told, *told + 1);
        self.defer(Event::Notify(peer, Notice { serial, ..notice }));
    }

    /// Takes in a peer's notice. Afterwards more of that peer's queue [may be free](Self::can_send) to leave.
    pub fn receive_notice(&mut self, peer: Rank, notice: Notice) -> Result<(), Garbled> {
        self.peers[peer].notices.early.insert(notice.serial, notice);
        loop {
            let notices = &mut self.peers[peer].notices;
            let Some(notice) = notices.early.remove(&notices.heard) else {
                return Ok(());
            };
            notices.heard += 1;
            match notice.kind {
                Notice::SERVED => self.want_again(peer, notice.flow, notice.tag),
                _ => self.obey(peer, notice).ok_or(Garbled)?,
            }
        }
    }
}
