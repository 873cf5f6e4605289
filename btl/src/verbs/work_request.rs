//! How a work request is posted, how its completion names it, and what that completion does.

use crate::Endpoint;

/// How a request is posted and recorded.
#[derive(Clone, Copy)]
pub(super) enum PostKind {
    /// A frame that is copied during the call.
    Inline,
    /// An inline frame from the [short send](super::short), which never takes the last credit and
    /// so is no alert.
    Short,
    /// A frame in this send buffer.
    Buffered(u32),
    /// Always signalled, because someone waits for it.
    Awaited(Option<OnCompletion>),
    /// Returned credits, or the number of the atomic that follows.
    Control,
    /// Solicited, so that it wakes a peer that listens for nothing else.
    Alert,
    /// A keep-alive, a notice of closing or a change of a ring's state. It is signalled, and may
    /// fail if the peer has closed.
    Housekeeping,
}

/// What to do when a request completes.
#[derive(Clone, Copy)]
pub(super) struct PendingRequest {
    pub(super) number: u32,
    pub(super) on_completion: OnCompletion,
}

#[derive(Clone, Copy)]
pub(super) enum OnCompletion {
    /// Free this send buffer.
    FreeBuffer(u32),
    /// Report the oldest operation, a put or get.
    ReportTransfer,
    /// The same for an atomic, whose result is in this send buffer.
    ReportAtomic(u32),
}

/// The identifier of a request on a send queue. That of a receive names its buffer, and
/// leaves the top bit clear; a failed completion has nothing else to tell the two apart.
#[derive(Clone, Copy)]
pub(super) struct RequestId {
    pub(super) peer: Endpoint,
    pub(super) lane: usize,
    pub(super) number: u32,
    /// Whether its failure is ignored if the peer has closed.
    pub(super) is_optional: bool,
}

impl RequestId {
    #[inline(always)]
    pub(super) fn decode(id: u64) -> Option<Self> {
        (id >> 63 == 1).then_some(Self {
            peer: Endpoint((id << 8 >> 40) as u32),
            lane: (id >> 56 & 63) as usize,
            number: id as u32,
            is_optional: id >> 62 & 1 == 1,
        })
    }
}

/// What the [`RequestId`]s of one lane have in common, encoded.
#[derive(Clone, Copy, Default)]
pub(super) struct RequestIds(u64);

impl RequestIds {
    pub(super) fn new(peer: Endpoint, lane: usize) -> Self {
        // A job has fewer ranks than 2 to the 24th.
        Self(1 << 63 | (lane as u64) << 56 | u64::from(peer.0) << 32)
    }

    #[inline(always)]
    pub(super) fn with(self, number: u32, is_optional: bool) -> u64 {
        self.0 | u64::from(is_optional) << 62 | u64::from(number)
    }
}
