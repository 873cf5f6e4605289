//! One rank's part in a collective.
//!
//! Steps are taken in order. A send or receive is only started; a copy or reduction is finished
//! before the next step, and so overlaps the transfers before it. A wait ends the round.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ironrail_rte::Rank;

use crate::shared_slots::SharedSlots;

/// Marks a peer, and a message's source, as being on the other side of the team. So one context
/// serves both local and crossing messages, and the sides need no order.
pub(crate) const REMOTE: u32 = 1 << 31;

/// Sends up to this long take so little time that they go before the receives of their round.
pub(crate) const SHORT: usize = 1024;

/// Scratch spans start on a cache line, which also aligns every element.
pub(crate) const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Area {
    /// A buffer of the call's input: 0 unless the blocks have one each.
    Input(u32),
    Output(u32),
    Scratch,
    /// The slot that a rank of this node has for this round, in the [`SharedSlots`].
    Slot(u32),
}

/// Packed bytes, so that ranks may use different datatypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) area: Area,
    pub(crate) start: usize,
    pub(crate) len: usize,
}

impl Span {
    pub(crate) const EMPTY: Self = Self { area: Area::Scratch, start: 0, len: 0 };

    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self { start: self.start.saturating_add(range.start), len: range.len(), ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// `peer` is a rank of the team, perhaps [`REMOTE`]. The team fills in `rank`, the job's.
    Send {
        peer: u32,
        rank: Rank,
        data: Span,
    },
    Receive {
        peer: u32,
        data: Span,
    },
    /// Lengths that differ are an error, as they are for a message.
    Copy {
        from: Span,
        to: Span,
    },
    /// The same error, for two of this rank's own counts.
    Mismatch {
        sent: usize,
        room: usize,
    },
    /// `out` is an operand, or overlaps neither.
    Reduce {
        left: Span,
        right: Span,
        out: Span,
    },
    /// Waits for every send and receive so far. One is implied at the end.
    Wait,
    /// Begins a round on the [`SharedSlots`] when its turn has come and, if this rank publishes, it can
    /// `claim` so many bytes.
    Enter {
        claim: Option<usize>,
    },
    /// A long copy into this rank's slot.
    Stream {
        from: Span,
        to: Span,
    },
    /// Lets the other ranks read this many bytes of this rank's slot.
    Publish {
        len: usize,
    },
    /// Waits until a rank of this node has published.
    Await {
        rank: u32,
        len: usize,
    },
    /// See [`SharedSlots::leave`].
    Leave {
        all_entered: bool,
    },
}

/// A schedule that is being written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    pub(crate) steps: Vec<Step>,
    pub(crate) scratch: usize,
    /// The shared slots that its rounds use.
    pub(crate) slots: Option<Arc<SharedSlots>>,
}

impl Draft {
    pub(crate) fn send(&mut self, peer: u32, data: Span) {
        self.steps.push(Step::Send { peer, rank: Rank(0), data });
    }

    pub(crate) fn receive(&mut self, peer: u32, data: Span) {
        self.steps.push(Step::Receive { peer, data });
    }

    /// A whole round. A short send goes first, since a peer may be waiting for it. A long one may
    /// poll, which would find the reply unexpected.
    pub(crate) fn exchange(&mut self, to: u32, sent: Span, from: u32, received: Span) {
        if sent.len <= SHORT {
            self.send(to, sent);
            self.receive(from, received);
        } else {
            self.receive(from, received);
            self.send(to, sent);
        }
        self.wait();
    }

    /// Does nothing if the two are the same.
    pub(crate) fn copy(&mut self, from: Span, to: Span) {
        if from != to && (from.len > 0 || to.len > 0) {
            self.steps.push(Step::Copy { from, to });
        }
    }

    /// Makes the run end in an error if the two are not equally long.
    pub(crate) fn check_lengths(&mut self, from: Span, to: Span) {
        if from.len != to.len {
            self.steps.push(Step::Mismatch { sent: from.len, room: to.len });
        }
    }

    pub(crate) fn reduce(&mut self, left: Span, right: Span, out: Span) {
        assert!(left.len == out.len && right.len == out.len);
        if out.len > 0 {
            self.steps.push(Step::Reduce { left, right, out });
        }
    }

    pub(crate) fn wait(&mut self) {
        if !matches!(self.steps.last(), None | Some(Step::Wait)) {
            self.steps.push(Step::Wait);
        }
    }

    /// Bytes of the run's own. A total that overflows is refused when the run starts.
    pub(crate) fn scratch(&mut self, len: usize) -> Span {
        let start = self.scratch.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        self.scratch = start.saturating_add(len);
        Span { area: Area::Scratch, start, len }
    }
}

/// A finished schedule, for one rank of one team.
#[derive(Debug)]
pub(crate) struct CompiledSchedule {
    pub(crate) steps: Box<[Step]>,
    pub(crate) scratch: usize,
    /// The shared slots that it uses, if any, and for how many rounds.
    pub(crate) slots: Option<Arc<SharedSlots>>,
    pub(crate) rounds: u64,
    /// Its last index in an executor's table. Only a hint.
    pub(crate) table_index: AtomicU32,
}

impl CompiledSchedule {
    #[inline(always)]
    pub(crate) fn slots(&self) -> &SharedSlots {
        self.slots.as_deref().expect("a schedule with rounds has shared slots")
    }
}
