//! The `sm` component: collectives straight on shared memory, with no messages and no matching.
//!
//! It serves whole teams on one node, and the on-node parts of `nbc`'s two-level algorithms. It
//! declines persistent collectives, whose starts need not come in one order at all ranks. It also leaves to
//! messages the data that goes from one rank to just one other, unless all know it to be short.

pub(crate) mod flat;
pub(crate) mod locality;
mod long;
pub(crate) mod planner;
pub(crate) mod settings;
pub(crate) mod tree;

use std::sync::Arc;

use self::flat::Shape;
use self::planner::SlotPlanner;
use self::tree::{RADIX, Tree};
use crate::Operation::{self, *};
use crate::Root;
use crate::algorithms::Vectors;
use crate::block_spans::BlockSpans;
use crate::checked_call::CheckedCall;
use crate::component::BuiltInComponent;
use crate::schedule::{Draft, Span};
use crate::shared_slots::SharedSlots;
use crate::team_info::TeamInfo;

/// A schedule may have this many steps for each rank that it reads. Longer calls go by messages.
const MOST_PIECES: usize = 1 << 14;
/// With less than this for each rank, a reduction is not worth sharing out.
const LEAST_SHARE: usize = 2 << 10;

/// A team's slots on this node, short or long, with the trees over their ranks.
pub(crate) struct NodeSlots {
    pub(crate) slots: Arc<SharedSlots>,
    pub(crate) by_locality: Tree,
    pub(crate) by_rank: Tree,
}

impl TeamInfo {
    /// A planner for a broadcast or a reduction of `len` bytes along the node's tree, if slots suit it.
    pub(crate) fn in_slots<'a>(
        &'a self,
        draft: &'a mut Draft,
        len: usize,
        element: Option<usize>,
    ) -> Option<SlotPlanner<'a>> {
        let (short, settings) = (self.slots.as_deref()?, self.sm?);
        let reads = element.map_or(1, |_| (short.slots.size as usize).min(RADIX) - 1);
        let node = match self.long_slots.as_deref().filter(|_| len > settings.capacity) {
            Some(long) => (len / long.slots.layout.capacity < MOST_PIECES).then_some(long),
            None => (len.saturating_mul(reads) <= settings.max_bytes).then_some(short),
        }?;
        (element.unwrap_or(1) <= node.slots.layout.capacity).then(|| SlotPlanner::new(draft, node))
    }

    /// Whether a call would use the long slots. None does before the short ones are set up.
    pub(crate) fn is_long(&self, call: &CheckedCall) -> bool {
        let Some((short, settings)) = self.slots.as_deref().zip(self.sm) else { return false };
        let Some(shape) = shape(call, self.size()) else { return false };
        let (Shape { size, block, .. }, longest) = (shape, settings.long_capacity);
        let is_spread = short.slots.size < size;
        let suits = match call.operation {
            Broadcast | Reduce | Allreduce if is_spread => block > settings.capacity,
            _ if is_spread || shape.is_flat(&settings) => false,
            Broadcast => size > 2 && block > settings.capacity,
            Reduce | Allreduce => {
                block > settings.capacity || block * (size as usize).min(RADIX) > settings.max_bytes
            }
            ReduceScatter | ReduceScatterBlock => call.commutes && block >= 256,
            // A chain needs enough pieces to keep its ranks busy.
            Scan | Exscan => size as usize <= RADIX || block / size as usize >= 8 << 10,
            Allgather | Allgatherv if size > 2 => {
                block > settings.capacity || block * size as usize > settings.max_bytes
            }
            Alltoall => size > 2 && size as usize <= RADIX && block > 0,
            _ => false,
        };
        let steps =
            |pieces: usize| pieces.saturating_mul(if is_spread { 1 } else { size as usize });
        suits
            && !call.is_persistent
            && call.element <= longest
            && steps(shape.each() / longest) < MOST_PIECES
    }
}

/// `None` if the ranks do not all know the lengths.
fn shape(call: &CheckedCall, size: u32) -> Option<Shape> {
    let Root::Rank(root) = call.root else { return None };
    let block = match call.operation {
        Gather | Allgather | Alltoall => call.output.or(call.input)?.block(0).len,
        Scatter => call.input.or(call.output)?.block(0).len,
        Allgatherv => (0..size).map(|rank| call.output.map_or(0, |it| it.block(rank).len)).max()?,
        ReduceScatter | ReduceScatterBlock => {
            call.offsets.windows(2).map(|ends| ends[1] - ends[0]).max()?
        }
        Barrier | Broadcast | Reduce | Allreduce | Scan | Exscan => call.source().len,
        Gatherv | Scatterv | Alltoallv | NeighbourAllgather | NeighbourAlltoall => return None,
    };
    Some(Shape { operation: call.operation, size, root, block })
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

    fn takes_flat_calls(&self, operation: Operation) -> bool {
        !self.declined.contains(&operation)
    }

    fn plan(&self, team: &TeamInfo, call: &CheckedCall) -> Option<Draft> {
        let short = team.slots.as_deref().filter(|short| short.slots.size == team.size())?;
        let (shape, settings) = (shape(call, team.size())?, team.sm?);
        if call.is_persistent || self.declined.contains(&call.operation) {
            return None;
        }
        let (mut draft, len) = (Draft::default(), shape.block);
        let output = call
            .output
            .and_then(BlockSpans::whole)
            .or((call.operation == Barrier).then_some(Span::EMPTY));
        let vectors = Vectors { input: call.source(), output, element: call.element };
        if shape.is_flat(&settings) {
            plan_flat(SlotPlanner::new(&mut draft, short), call, shape);
        } else if let Some(long) = team.long_slots.as_deref().filter(|_| team.is_long(call)) {
            plan_long(SlotPlanner::new(&mut draft, long), call, shape, vectors)?;
        } else {
            match call.operation {
                Broadcast if shape.size > 2 => {
                    team.in_slots(&mut draft, len, None)?.broadcast(shape.root, call.target())
                }
                Reduce => team.in_slots(&mut draft, len, Some(call.element))?.reduce(
                    shape.root,
                    vectors,
                    call.commutes,
                ),
                Barrier | Allreduce => team
                    .in_slots(&mut draft, len, Some(call.element))?
                    .allreduce(vectors, call.commutes),
                Allgatherv if (Shape { operation: Allgather, ..shape }).is_flat(&settings) => {
                    plan_allgather(SlotPlanner::new(&mut draft, short), call)?
                }
                _ => return None,
            }
        }
        Some(draft)
    }
}

fn plan_allgather(mut planner: SlotPlanner<'_>, call: &CheckedCall) -> Option<()> {
    let (blocks, rank) = (call.output?, planner.slots.rank);
    let own = call.input.and_then(BlockSpans::whole).unwrap_or(blocks.block(rank));
    planner.draft.check_lengths(own, blocks.block(rank));
    planner.allgather(own, blocks)
}

fn plan_flat(mut planner: SlotPlanner<'_>, call: &CheckedCall, shape: Shape) {
    let rank = planner.slots.rank;
    let is_in_place =
        if call.operation == Scatter { call.output.is_none() } else { call.input.is_none() };
    let (mut flat, mut input, mut output) =
        (shape.flat(rank, is_in_place), call.source(), call.target());
    match (call.operation, call.output) {
        (Gather | Allgather, Some(blocks)) if is_in_place => input = blocks.block(rank),
        (ReduceScatter | ReduceScatterBlock, _) => {
            (flat.each, flat.part) =
                (input.len, call.offsets[rank as usize]..call.offsets[rank as usize + 1]);
        }
        _ => {}
    }
    // A rank whose own two counts disagree gets an error, and still does its part in the round.
    if (flat.publishes || flat.sources.contains(&rank)) && input.len != flat.each {
        let stand_in = planner.draft.scratch(flat.each);
        planner.draft.copy(input, stand_in);
        input = stand_in;
    }
    if call.operation == Scatter && !is_in_place && output.len != flat.part.len() {
        planner.draft.check_lengths(Span { len: flat.part.len(), ..output }, output);
        output = planner.draft.scratch(flat.part.len());
    }
    planner.flat(flat, input, output);
}

fn plan_long(
    mut planner: SlotPlanner<'_>,
    call: &CheckedCall,
    shape: Shape,
    vectors: Vectors,
) -> Option<()> {
    let Shape { size, root, block, .. } = shape;
    let has_shares = call.commutes && block / size as usize >= LEAST_SHARE;
    match call.operation {
        Broadcast => planner.broadcast(root, call.target()),
        Reduce if has_shares && size > 3 => planner.reduce_in_shares(Some(root), vectors)?,
        Reduce => planner.reduce(root, vectors, call.commutes),
        Allreduce if size == 2 => planner.allreduce_of_a_pair(vectors)?,
        Allreduce if has_shares => planner.reduce_in_shares(None, vectors)?,
        Allreduce => planner.allreduce(vectors, call.commutes),
        Scan | Exscan => planner.scan(vectors, call.operation == Scan)?,
        ReduceScatter | ReduceScatterBlock => {
            let parts = BlockSpans::Uneven(vectors.input, &call.offsets);
            let output = call.target().slice(0..parts.block(planner.slots.rank).len);
            planner.reduce_scatter(parts, output, call.element)?
        }
        Alltoall => {
            let (input, output) = (call.input.or(call.output)?, call.output?);
            planner.draft.check_lengths(input.block(0), output.block(0));
            planner.alltoall(input, output)?
        }
        _ => plan_allgather(planner, call)?,
    }
    Some(())
}
