//! The `sm` component: collectives straight on shared memory, with no messages and no matching.
//!
//! It serves whole teams on one node, and the on-node parts of `nbc`'s two-level algorithms. It
//! declines persistent collectives, whose starts need not come in one order at all ranks.

pub(crate) mod algorithms;
mod long;
pub(crate) mod settings;

use self::algorithms::SlotPlanner;
use self::settings::Settings;
use crate::algorithms::Vectors;
use crate::block_spans::BlockSpans;
use crate::checked_call::CheckedCall;
use crate::component::BuiltInComponent;
use crate::schedule::{Draft, Span};
use crate::shared_slots::SharedSlots;
use crate::team_info::TeamInfo;
use crate::{Operation, Root};

impl TeamInfo {
    /// A planner for the on-node part of a collective, if the team's short slots suit its data.
    /// Each rank reads the others' `len` bytes `reads` times over.
    pub(crate) fn in_slots<'a>(
        &'a self,
        draft: &'a mut Draft,
        len: usize,
        reads: impl FnOnce(usize) -> usize,
    ) -> Option<SlotPlanner<'a>> {
        let slots = self.slots.as_ref()?;
        (len.saturating_mul(reads(slots.size as usize)) <= self.sm?.max_bytes)
            .then(|| SlotPlanner::new(draft, slots))
    }

    /// Whether a call should use the long slots. None does before the short ones are set up.
    pub(crate) fn is_long(&self, call: &CheckedCall) -> bool {
        let suits = |(slots, settings): (&SharedSlots, Settings)| {
            let len = call.source().len;
            slots.size == self.size()
                && slots.size <= algorithms::MAX_FLAT_RANKS
                && settings.long_capacity > 0
                && match call.operation {
                    Operation::Allreduce => {
                        call.commutes
                            && len.saturating_mul(slots.size as usize - 1) > settings.max_bytes
                    }
                    Operation::Alltoall => len > slots.capacity,
                    _ => false,
                }
        };
        !call.is_persistent && self.slots.as_deref().zip(self.sm).is_some_and(suits)
    }

    /// Like [`in_slots`](Self::in_slots), for a reduction.
    pub(crate) fn reducing_in_slots<'a>(
        &'a self,
        draft: &'a mut Draft,
        vectors: Vectors,
    ) -> Option<SlotPlanner<'a>> {
        let planner = self.in_slots(draft, vectors.input.len, |size| size.min(8) - 1)?;
        (vectors.element <= planner.capacity()).then_some(planner)
    }
}

#[derive(Debug)]
pub(crate) struct Sm {
    /// Operations whose algorithm, or order of combining, the parameters prescribe.
    pub(crate) declined: Vec<Operation>,
}

impl BuiltInComponent for Sm {
    fn covers(&self, _: &TeamInfo, _: Operation) -> bool {
        false
    }

    fn plan(&self, team: &TeamInfo, call: &CheckedCall) -> Option<Draft> {
        let slots = team
            .slots
            .as_deref()
            .filter(|slots| slots.size == team.size() && !call.is_persistent)?;
        let (Root::Rank(root), false) = (call.root, self.declined.contains(&call.operation)) else {
            return None;
        };
        let (mut draft, rank) = (Draft::default(), slots.rank);
        let vectors = Vectors {
            input: call.source(),
            output: call.output.and_then(BlockSpans::whole),
            element: call.element,
        };
        if let Some(slots) = team.long_slots.as_ref().filter(|_| team.is_long(call)) {
            let mut planner = SlotPlanner::new(&mut draft, slots);
            match call.operation {
                Operation::Allreduce => planner.long_allreduce(vectors),
                _ => planner.long_alltoall(call.input.or(call.output)?, call.output?),
            }?;
            return Some(draft);
        }
        let mut exchange = |own: Span, part: std::ops::Range<usize>| {
            let mut planner = team
                .in_slots(&mut draft, part.len(), |size| size - 1)
                .filter(|_| own.len <= slots.capacity)?;
            planner.exchange(own, part, call.output);
            Some(())
        };
        match call.operation {
            Operation::Gather | Operation::Allgather => {
                let own = call
                    .input
                    .and_then(BlockSpans::whole)
                    .or(call.output.map(|blocks| blocks.block(rank)))?;
                exchange(own, 0..own.len)?;
            }
            Operation::Alltoall => {
                let len = vectors.input.len / slots.size as usize;
                exchange(vectors.input, rank as usize * len..(rank as usize + 1) * len)?;
            }
            Operation::Barrier => team
                .reducing_in_slots(&mut draft, vectors)?
                .allreduce(Vectors { output: Some(Span::EMPTY), ..vectors }),
            Operation::Broadcast => {
                team.in_slots(&mut draft, call.target().len, |_| 1)?.broadcast(root, call.target())
            }
            Operation::Reduce => team.reducing_in_slots(&mut draft, vectors)?.reduce(root, vectors),
            Operation::Allreduce => team.reducing_in_slots(&mut draft, vectors)?.allreduce(vectors),
            _ => return None,
        }
        Some(draft)
    }
}
