//! This layer's own frames.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::Kind;

use crate::UserId;

/// Asks for a [`PONG`] on the same rail, to measure its latency. Both have the rail's index as their header.
pub(crate) const PING: Kind = UserId::BML.kind(0);
pub(crate) const PONG: Kind = UserId::BML.kind(1);

/// A ping for this index is not answered. It only wakes the peer.
pub(crate) const NO_RAIL: u8 = u8::MAX;

/// Bytes of a failover's tunnel, and their acknowledgement.
pub(crate) const SEGMENT: Kind = UserId::BML.kind(2);
pub(crate) const ACK: Kind = UserId::BML.kind(3);

/// Asks the receiver to look for urgent messages, and has their number as its header. With none, it only shows a
/// process of another job that it has a link.
pub(crate) const NUDGE: Kind = UserId::BML.kind(4);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TunnelHeader {
    /// Of a segment's first byte, or of the first that has not been received.
    pub(crate) offset: u64,
    /// The receiver's module on the path that it takes.
    pub(crate) module: u64,
}
