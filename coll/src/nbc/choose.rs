//! Which algorithm serves a call: the forced one if it can, or else the one that the size and the
//! number of ranks call for. A choice rests only on what all ranks know.

use super::Planner;
use super::tuning::Algorithm::{self, *};
use crate::Operation;
use crate::algorithms::{
    Group, Vectors, allgather, allreduce, alltoall, barrier, broadcast, gather, reduce,
    reduce_scatter, scan, scatter,
};
use crate::block_spans::BlockSpans;
use crate::node_map::NodeMap;
use crate::schedule::Span;

impl<'a> Planner<'a> {
    /// The team's node map, if the operation is to take two levels. A level is never split again.
    fn levels(&self, operation: Operation, group: Group, by_default: bool) -> Option<&'a NodeMap> {
        let forced = self.tuning.forced(operation);
        let wanted = forced == TwoLevel || forced == Auto && by_default;
        if wanted && group.members.is_none() { self.team.node_map() } else { None }
    }

    /// The forced algorithm, unless it is one of `unfit`.
    fn pick(&self, operation: Operation, unfit: &[Algorithm], default: Algorithm) -> Algorithm {
        match self.tuning.forced(operation) {
            Auto | TwoLevel => default,
            forced if unfit.contains(&forced) => default,
            forced => forced,
        }
    }

    /// Like [`pick`](Self::pick), for a reduction, some of whose algorithms reorder its operands.
    fn pick_ordered(
        &self,
        operation: Operation,
        reordering: &[Algorithm],
        default: Algorithm,
    ) -> Algorithm {
        self.pick(operation, if self.may_reorder { &[] } else { reordering }, default)
    }

    /// Whether each rank's share of `len` bytes is worth a round of its own.
    fn has_long_pieces(&self, group: Group, len: usize) -> bool {
        len / group.size as usize >= self.tuning.piece
    }

    pub(super) fn barrier(&mut self, group: Group) {
        if let Some(node_map) = self.levels(Operation::Barrier, group, true) {
            return self.barrier_by_node(node_map);
        }
        match self.pick(Operation::Barrier, &[], Dissemination) {
            Knomial => barrier::knomial(&mut self.draft, group, self.tuning.radix),
            Linear => barrier::knomial(&mut self.draft, group, group.size.max(2)),
            _ => barrier::dissemination(&mut self.draft, group),
        }
    }

    pub(super) fn broadcast(&mut self, group: Group, root: u32, data: Span) {
        if let Some(node_map) = self.levels(Operation::Broadcast, group, true) {
            return self.broadcast_by_node(node_map, root, data);
        }
        let tuning = self.tuning;
        let default = match data.len {
            len if len <= tuning.broadcast_short => Knomial,
            len if len < tuning.broadcast_long || group.size <= 2 => Binomial,
            len if self.has_long_pieces(group, len) => ScatterAllgather,
            _ => BinaryTree,
        };
        let algorithm = self.pick(Operation::Broadcast, &[], default);
        let draft = &mut self.draft;
        match algorithm {
            Knomial => broadcast::knomial(draft, group, root, data, tuning.radix),
            Linear => broadcast::knomial(draft, group, root, data, group.size.max(2)),
            Pipeline => broadcast::pipeline(draft, group, root, data, 1, tuning.segment),
            BinaryTree => broadcast::pipeline(draft, group, root, data, 2, tuning.segment),
            ScatterAllgather => broadcast::scatter_allgather(draft, group, root, data),
            _ => broadcast::knomial(draft, group, root, data, 2),
        }
    }

    /// Whether a gather or scatter of equal blocks goes by a tree.
    fn takes_tree(
        &self,
        operation: Operation,
        group: Group,
        own: Option<Span>,
        all: Option<Span>,
    ) -> bool {
        let len = all.map_or(own.map_or(0, |own| own.len), |all| all.len / group.size as usize);
        let is_short = group.size > self.tuning.few_ranks && len <= self.tuning.gather_short;
        self.pick(operation, &[], if is_short { Binomial } else { Linear }) == Binomial
    }

    pub(super) fn gather(&mut self, group: Group, root: u32, own: Option<Span>, all: Option<Span>) {
        if self.takes_tree(Operation::Gather, group, own, all) {
            gather::binomial(&mut self.draft, group, root, own, all);
        } else {
            let blocks = all.map(|all| BlockSpans::Even(all, group.size));
            gather::linear(&mut self.draft, group, root, own, blocks);
        }
    }

    pub(super) fn scatter(
        &mut self,
        group: Group,
        root: u32,
        all: Option<Span>,
        own: Option<Span>,
    ) {
        if self.takes_tree(Operation::Scatter, group, own, all) {
            scatter::binomial(&mut self.draft, group, root, all, own);
        } else {
            let blocks = all.map(|all| BlockSpans::Even(all, group.size));
            scatter::linear(&mut self.draft, group, root, blocks, own);
        }
    }

    pub(super) fn allgather(&mut self, group: Group, own: Span, blocks: BlockSpans) {
        let even = if let BlockSpans::Even(all, _) = blocks { Some(all) } else { None };
        let operation = if even.is_some() { Operation::Allgather } else { Operation::Allgatherv };
        let len = (0..group.size).map(|rank| blocks.block(rank).len).fold(0, usize::saturating_add);
        let is_short = len <= self.tuning.allgather_short;
        if let Some(node_map) = self.levels(operation, group, is_short) {
            return self.allgather_by_node(node_map, own, blocks);
        }
        let doubles = even.filter(|_| group.size.is_power_of_two());
        let default = match doubles {
            _ if group.size <= 2 => Linear,
            _ if !is_short && self.has_long_pieces(group, len) => Ring,
            Some(_) => RecursiveDoubling,
            None => {
                if is_short {
                    Bruck
                } else {
                    Ring
                }
            }
        };
        let unfit: &[_] = if doubles.is_some() { &[] } else { &[RecursiveDoubling] };
        match (self.pick(operation, unfit, default), doubles) {
            (RecursiveDoubling, Some(all)) => {
                allgather::recursive_doubling(&mut self.draft, group, own, all)
            }
            (Bruck, _) => allgather::bruck(&mut self.draft, group, own, blocks),
            (Linear, _) => allgather::linear(&mut self.draft, group, own, blocks),
            _ => allgather::ring(&mut self.draft, group, own, blocks),
        }
    }

    pub(super) fn alltoall(
        &mut self,
        operation: Operation,
        group: Group,
        input: Option<BlockSpans>,
        output: BlockSpans,
    ) {
        let tuning = self.tuning;
        let even = input.unwrap_or(output).whole().zip(output.whole());
        let default = match even.map(|(_, all)| all.len / group.size as usize) {
            Some(len) if len <= tuning.alltoall_short && group.size > tuning.few_ranks => Bruck,
            // In place, a window of long blocks would need as much scratch.
            Some(len) if len >= tuning.piece && input.is_none() => Pairwise,
            _ => Linear,
        };
        let algorithm = self.pick(operation, &[], default);
        let window = if algorithm == Pairwise { 1 } else { tuning.window };
        match (algorithm, even, input) {
            (Bruck, Some((input, output)), _) => {
                alltoall::bruck(&mut self.draft, group, input, output)
            }
            (_, _, Some(input)) => alltoall::direct(&mut self.draft, group, input, output, window),
            (_, _, None) => alltoall::swap(&mut self.draft, group, output, window),
        }
    }

    pub(super) fn reduce(&mut self, group: Group, root: u32, vectors: Vectors) {
        if self.may_reorder
            && let Some(node_map) = self.levels(Operation::Reduce, group, true)
        {
            return self.reduce_by_node(node_map, root, vectors);
        }
        let is_long = vectors.input.len >= self.tuning.reduce_long && group.size > 2;
        let default = if is_long { ReduceScatterGather } else { Binomial };
        let algorithm = self.pick_ordered(Operation::Reduce, &[Knomial, Linear], default);
        let draft = &mut self.draft;
        match algorithm {
            Knomial => reduce::knomial(draft, group, root, vectors, self.tuning.radix),
            Linear => reduce::knomial(draft, group, root, vectors, group.size.max(2)),
            ReduceScatterGather => reduce::reduce_scatter_gather(draft, group, root, vectors),
            _ => reduce::binomial(draft, group, root, vectors),
        }
    }

    pub(super) fn allreduce(&mut self, group: Group, vectors: Vectors) {
        if self.may_reorder
            && let Some(node_map) = self.levels(Operation::Allreduce, group, true)
        {
            return self.allreduce_by_node(node_map, vectors);
        }
        // In a ring, the ranks beyond a power of two need not pass whole vectors.
        let suits_ring = self.may_reorder && !group.size.is_power_of_two();
        let default = match vectors.input.len {
            len if len < self.tuning.reduce_long => RecursiveDoubling,
            len if suits_ring && self.has_long_pieces(group, len) => Ring,
            _ => ReduceScatterAllgather,
        };
        let algorithm = self.pick_ordered(Operation::Allreduce, &[Ring], default);
        let draft = &mut self.draft;
        match (algorithm, vectors.output) {
            (Ring, _) => allreduce::ring(draft, group, vectors),
            (ReduceScatterAllgather, _) => {
                allreduce::reduce_scatter_allgather(draft, group, vectors)
            }
            (Binomial, Some(output)) => {
                reduce::binomial(draft, group, 0, vectors);
                broadcast::knomial(draft, group, 0, output, 2);
            }
            _ => allreduce::recursive_doubling(draft, group, vectors),
        }
    }

    pub(super) fn reduce_scatter(
        &mut self,
        operation: Operation,
        group: Group,
        input: Span,
        output: Span,
        offsets: &[usize],
    ) {
        let is_direct =
            self.may_reorder && (group.size <= 3 || self.has_long_pieces(group, input.len));
        let default = if is_direct { Pairwise } else { RecursiveHalving };
        match self.pick_ordered(operation, &[Pairwise], default) {
            Pairwise => reduce_scatter::pairwise(&mut self.draft, group, input, output, offsets),
            _ => reduce_scatter::recursive_halving(&mut self.draft, group, input, output, offsets),
        }
    }

    pub(super) fn scan(&mut self, operation: Operation, group: Group, input: Span, output: Span) {
        let inclusive = match self.pick(operation, &[], RecursiveDoubling) {
            Linear => scan::linear,
            _ => scan::recursive_doubling,
        };
        if operation == Operation::Scan {
            inclusive(&mut self.draft, group, input, output);
        } else {
            scan::exclusive(&mut self.draft, group, input, output, inclusive);
        }
    }
}
