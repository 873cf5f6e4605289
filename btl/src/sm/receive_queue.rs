//! A queue that this rank reads.

use ironrail_rte::Rank;

use super::ring::Consumer;
use crate::Endpoint;

pub(super) struct ReceiveQueue {
    pub(super) queue: Consumer,
    /// Its only writer; `None` for the shared queue.
    pub(super) writer: Option<Rank>,
    /// That writer's place among the peers, once it has one.
    pub(super) peer: Option<Endpoint>,
    /// Its place in the segment.
    pub(super) number: u32,
}
