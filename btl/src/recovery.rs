//! What a module offers so that the layer above can carry on after a link has failed.
//!
//! A link is a series of connections, numbered by *epoch* alike at both ends. A module keeps each frame
//! until it is known to have arrived. When a connection is aborted, each end gets its [`Remains`]. With the
//! other end's [`Receipt`], those tell which frames and operations must be repeated, and no others.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use ironrail_mca::Scope;
use ironrail_rte::Rank;

use crate::{Error, Kind, Operation, Token};

/// The most queues of one connection. Each keeps only its own order.
pub(crate) const MAX_QUEUES: usize = 6;

/// When a link counts as cut, and when a peer counts as lost.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// A link that stands still for this long is [stalled](LinkState::Stalled).
    pub stall: Duration,
    /// A peer is lost when all its links have failed, and none has worked for this long.
    pub outage: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { stall: Duration::from_secs(1), outage: Duration::from_secs(30) }
    }
}

impl Patience {
    /// `None` if failover is turned off.
    pub(crate) fn resolve(scope: &mut Scope<'_>) -> Option<Self> {
        let usual = Self::default();
        let stall = scope
            .int("failover_delay", usual.stall.as_millis() as i64)
            .range(100..=1 << 30)
            .level(3)
            .help("Milliseconds without progress on a rail after which the peer is tried over other paths")
            .get();
        let outage = scope
            .int("failover_timeout", usual.outage.as_secs() as i64)
            .range(0..=1 << 30)
            .level(3)
            .help("Seconds for which a peer is waited for when all its links have failed (0: no failover, so one failed link loses the peer)")
            .get();
        (outage > 0).then(|| Self {
            stall: Duration::from_millis(stall as u64),
            outage: Duration::from_secs(outage as u64),
        })
    }
}

/// What is known of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkState {
    /// It has yet to open.
    #[default]
    New,
    /// It works. Its connection may be closed while it is idle.
    Up,
    /// Something waits for the peer in vain. The sink [hears of it](crate::Sink::link_changed) again and again.
    Stalled,
    /// A connection was aborted, and no other has opened since. Sends are [`Busy`](crate::Busy).
    Down,
    /// The same, and the last attempt to connect has failed.
    Refused,
}

/// A link at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Health {
    /// Whether it works.
    pub state: LinkState,
    /// Of the present or the next connection.
    pub epoch: u64,
    /// The peer's atomics that may have been carried out on that connection.
    pub atomics_seen: u32,
    /// The number of our oldest atomic that is in flight and must not be repeated. The first has 0.
    pub oldest_atomic: Option<u32>,
}

/// Whether a number is among the first `count`. Both wrap.
pub(crate) fn is_among(number: u32, count: u32) -> bool {
    (count.wrapping_sub(number) as i32) > 0
}

impl Health {
    /// Whether aborting the connection would lose the result of an atomic, if the peer has seen so many.
    pub fn awaits_result(&self, seen_by_peer: u32) -> bool {
        self.oldest_atomic.is_some_and(|number| is_among(number, seen_by_peer))
    }
}

/// What one end of a connection had received when it was aborted.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Receipt {
    pub(crate) frames: [u32; MAX_QUEUES],
    pub(crate) atomics_seen: u32,
}

pin_layout!(Receipt, size = 28, { frames: 0, atomics_seen: 24 });

/// A frame that may not have arrived.
#[derive(Clone, Debug)]
pub struct KeptFrame {
    /// Its kind.
    pub kind: Kind,
    /// How many of the bytes are its header.
    pub header_len: usize,
    /// The header, and then the payload.
    pub bytes: Vec<u8>,
}

/// The last frames that were sent on one queue.
#[derive(Debug, Default)]
pub(crate) struct KeptFrames {
    /// How many were sent in all. It wraps.
    pub(crate) sent: u32,
    pub(crate) last: Vec<KeptFrame>,
}

/// A put, get or atomic that was in flight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unfinished {
    pub(crate) token: Token,
    pub(crate) operation: Operation,
    /// Set if it must not be carried out twice.
    pub(crate) atomic_number: Option<u32>,
}

/// What an aborted connection leaves. It touches no memory any more, and brings no more frames.
#[derive(Debug)]
pub struct Remains {
    /// The connection's.
    pub epoch: u64,
    /// For the peer.
    pub receipt: Receipt,
    /// Why it ended, if this end found that out.
    pub error: Option<Error>,
    pub(crate) queues: Vec<KeptFrames>,
    pub(crate) operations: Vec<Unfinished>,
}

/// What must be sent again.
#[derive(Debug, Default)]
pub struct Replay {
    /// In the order in which they were sent.
    pub frames: Vec<KeptFrame>,
    /// With their tokens, which the module will not report.
    pub operations: Vec<(Token, Operation)>,
}

impl Remains {
    /// What the peer lacks, once its end is closed too. It has no receipt if it never had this connection, or
    /// closed it with nothing in flight. An error says what is beyond repair.
    pub fn replay(self, theirs: Option<Receipt>) -> Result<Replay, &'static str> {
        let (mut replay, receipt) = (Replay::default(), theirs.unwrap_or_default());
        for (KeptFrames { sent, mut last }, received) in self.queues.into_iter().zip(receipt.frames)
        {
            if theirs.is_some() || !last.is_empty() {
                let arrived = last.len().checked_sub(sent.wrapping_sub(received) as usize);
                replay.frames.extend(last.drain(
                    arrived.ok_or("the peer's adapter lost frames that it had acknowledged")?..,
                ));
            }
        }
        for Unfinished { token, operation, atomic_number } in self.operations {
            if atomic_number.is_some_and(|number| is_among(number, receipt.atomics_seen)) {
                return Err(
                    "the result of an atomic operation was lost, and it cannot be repeated",
                );
            }
            replay.operations.push((token, operation));
        }
        Ok(replay)
    }
}

/// A module whose links can be aborted, and opened again.
///
/// Once it is enabled, it reports a link that has failed through [`Sink::link_changed`](crate::Sink::link_changed),
/// and as a [failure](crate::Sink::failed) only if no other path could help.
pub trait Recover {
    /// Call it before the first peer.
    fn enable(&mut self, patience: Patience);

    /// Says that a peer has another path, before it is connected. A module that must copy frames to keep them
    /// recovers only the links of such peers.
    fn expect_failover(&mut self, _peer: Rank) {}

    /// The link to a peer, connected or not.
    fn health(&self, peer: Rank) -> Health;

    /// Aborts the connections to a connected peer up to an epoch, so that none of them can open later. Call it, with
    /// polls in between, until it returns true. Their remains can then be taken.
    fn abort(&mut self, peer: Rank, epoch: u64) -> bool;

    /// Those of the oldest aborted connection, if it had opened.
    fn take_remains(&mut self, peer: Rank) -> Option<Remains>;

    /// Why the link is [refused](LinkState::Refused).
    fn take_refusal(&mut self, peer: Rank) -> Option<Error>;

    /// Tries to open a connected peer's link that is down, after a pause, until it is up or refused.
    fn redial(&mut self, peer: Rank, pause: Duration);

    /// Whether any process can reach this rank's memory through the module now.
    fn has_connections(&self) -> bool;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_frames_past_the_receipt_are_repeated_also_across_a_wrap() {
        let repeated = |sent: u32, received: Option<u32>| {
            let frame = |kind| KeptFrame { kind: Kind(kind), header_len: 0, bytes: Vec::new() };
            let queues = vec![KeptFrames { sent, last: (0..3).map(frame).collect() }];
            let remains = Remains {
                epoch: 1,
                receipt: Receipt::default(),
                error: None,
                queues,
                operations: Vec::new(),
            };
            let receipt = received.map(|count| Receipt { frames: [count; _], atomics_seen: 0 });
            Some(
                remains
                    .replay(receipt)
                    .ok()?
                    .frames
                    .iter()
                    .map(|frame| frame.kind.0)
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(repeated(1, Some(u32::MAX)), Some(vec![1, 2]));
        assert_eq!(repeated(9, Some(9)), Some(vec![]));
        assert_eq!(repeated(3, None), Some(vec![0, 1, 2]));
        assert_eq!(
            [repeated(9, Some(5)), repeated(9, Some(10)), repeated(9, None)],
            [None, None, None]
        );
    }
}
