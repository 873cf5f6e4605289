//! This layer's own frames, which measure a rail's latency. Each has the rail's index as its header.

use ironrail_btl::Kind;

use crate::UserId;

/// Asks for a [`PONG`] on the same rail.
pub(crate) const PING: Kind = UserId::BML.kind(0);
pub(crate) const PONG: Kind = UserId::BML.kind(1);

/// A ping for this index is not answered. It only wakes the peer.
pub(crate) const NO_RAIL: u8 = u8::MAX;
