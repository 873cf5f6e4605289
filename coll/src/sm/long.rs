//! Long collectives in which every rank does an equal share of the work, a piece at a time.
//!
//! A reduction combines the pieces straight from the slots, which saves the copy that a message would make
//! first. Data that all ranks need is written once.

use std::ops::Range;

use super::flat::Shape;
use super::planner::{SlotPlanner, pieces};
use crate::Operation;
use crate::algorithms::Vectors;
use crate::block_spans::BlockSpans;
use crate::schedule::{Span, Step};

/// Streaming stores write whole lines.
const LINE: usize = 64;

/// The part of a block that lies in a range, which may be none.
fn within(block: Span, range: &Range<usize>) -> Span {
    block.slice(range.start.min(block.len)..range.end.min(block.len))
}

impl SlotPlanner<'_> {
    /// The ranks after this one, around the ring.
    fn others(&self) -> impl Iterator<Item = u32> + use<> {
        let (rank, size) = (self.slots.rank, self.slots.size);
        (rank + 1..size).chain(0..rank)
    }

    /// The longest piece of whole elements, if a rank publishes `count` in a round. `None` if there is none.
    fn longest_piece(&self, count: u32, element: usize) -> Option<usize> {
        let room = self.slots.layout.capacity / count as usize / LINE * LINE;
        Some(room / element * element).filter(|&len| len > 0)
    }

    /// Where the piece for rank `to` begins in the slot of rank `from`, if no piece is longer than `longest`.
    fn piece_start(&self, from: u32, to: u32, longest: usize) -> usize {
        ((to + self.slots.size - from - 1) % self.slots.size) as usize
            * longest.next_multiple_of(LINE)
    }

    /// Publishes a piece for each other rank. `longest` stands for them all, and is the same at all ranks.
    fn publish_pieces(&mut self, piece: impl Fn(u32) -> Span, longest: usize) {
        for to in self.others() {
            self.write(piece(to), self.piece_start(self.slots.rank, to, longest));
        }
        self.draft.steps.push(Step::Publish { len: longest });
    }

    /// The `len` bytes that a rank has published for this one.
    fn read_piece(&mut self, from: u32, longest: usize, len: usize) -> Span {
        self.read(from, longest);
        let start = self.piece_start(from, self.slots.rank, longest);
        self.slot(from, start..start + len)
    }

    /// One round, in which each rank combines its piece of every input, beginning with its own.
    fn combine_pieces(&mut self, piece: impl Fn(u32) -> Span, longest: usize, result: Span) {
        self.round(true, |planner| {
            planner.publish_pieces(&piece, longest);
            planner.others().fold(piece(planner.slots.rank), |left, from| {
                let right = planner.read_piece(from, longest, result.len);
                planner.draft.reduce(left, right, result);
                result
            });
        });
    }

    /// One round, in which each rank publishes its `own` piece, and those that have `blocks` take them all.
    fn gather_pieces(&mut self, own: Span, blocks: Option<impl Fn(u32) -> Span>, is_read: bool) {
        self.round(blocks.is_some(), |planner| {
            if is_read {
                planner.publish(own);
            }
            let Some(block) = blocks else { return };
            planner.draft.copy(own, block(planner.slots.rank));
            for from in planner.others() {
                let slot = planner.read(from, block(from).len);
                planner.draft.copy(slot, block(from));
            }
        });
    }

    /// A reduce to `root`, or without one an allreduce. Each element is combined by one rank, and the
    /// operation must commute.
    pub(super) fn reduce_in_shares(&mut self, root: Option<u32>, vectors: Vectors) -> Option<()> {
        let (Vectors { input, output, element }, rank, size) =
            (vectors, self.slots.rank, self.slots.size);
        let most = self.longest_piece(size - 1, element)?;
        let scratch = self.draft.scratch(if output.is_none() { most } else { 0 });
        for range in pieces(input.len, most * size as usize) {
            let each = (range.len() / element).div_ceil(size as usize) * element;
            let share = |all: Span, of: u32| {
                within(all.slice(range.clone()), &(of as usize * each..(of as usize + 1) * each))
            };
            let result = output
                .map_or_else(|| scratch.slice(0..share(input, rank).len), |all| share(all, rank));
            self.combine_pieces(|to| share(input, to), each, result);
            self.gather_pieces(
                result,
                output.map(|all| move |of| share(all, of)),
                root != Some(rank),
            );
        }
        Some(())
    }

    /// An allreduce of two ranks, which each combine everything, in order.
    pub(super) fn allreduce_of_a_pair(
        &mut self,
        Vectors { input, output, element }: Vectors,
    ) -> Option<()> {
        for range in pieces(input.len, self.longest_piece(1, element)?) {
            let shape =
                Shape { operation: Operation::Allreduce, size: 2, root: 0, block: range.len() };
            self.flat(
                shape.flat(self.slots.rank, false),
                input.slice(range.clone()),
                output?.slice(range),
            );
        }
        Some(())
    }

    /// The operation must commute. The output may be the start of the input.
    pub(super) fn reduce_scatter(
        &mut self,
        parts: BlockSpans,
        output: Span,
        element: usize,
    ) -> Option<()> {
        let most = self.longest_piece(self.slots.size - 1, element)?;
        let is_in_place = parts.block(0).area == output.area;
        let result = if is_in_place { self.draft.scratch(output.len) } else { output };
        for range in pieces((0..self.slots.size).map(|rank| parts.block(rank).len).max()?, most) {
            self.combine_pieces(
                |to| within(parts.block(to), &range),
                range.len(),
                within(result, &range),
            );
        }
        self.draft.copy(result, output);
        Some(())
    }

    pub(super) fn allgather(&mut self, own: Span, blocks: BlockSpans) -> Option<()> {
        let longest = (0..self.slots.size).map(|rank| blocks.block(rank).len).max()?;
        for range in pieces(longest, self.longest_piece(1, 1)?) {
            self.gather_pieces(
                within(own, &range),
                Some(|of| within(blocks.block(of), &range)),
                true,
            );
        }
        Some(())
    }

    /// The input may be the output.
    pub(super) fn alltoall(&mut self, input: BlockSpans, output: BlockSpans) -> Option<()> {
        let rank = self.slots.rank;
        for range in pieces(output.block(0).len, self.longest_piece(self.slots.size - 1, 1)?) {
            let part = |blocks: BlockSpans, of| within(blocks.block(of), &range);
            self.round(true, |planner| {
                planner.publish_pieces(|to| part(input, to), range.len());
                planner.draft.copy(part(input, rank), part(output, rank));
                for from in planner.others() {
                    let piece = planner.read_piece(from, range.len(), range.len());
                    planner.draft.copy(piece, part(output, from));
                }
            });
        }
        Some(())
    }

    /// Each rank adds its input to the result of the one before. The input may be the output.
    pub(super) fn scan(
        &mut self,
        Vectors { input, output, element }: Vectors,
        is_inclusive: bool,
    ) -> Option<()> {
        let (rank, output) = (self.slots.rank, output?);
        let is_last = rank + 1 == self.slots.size;
        for range in pieces(input.len, self.piece_len(input.len, element)) {
            let (own, out) = (input.slice(range.clone()), output.slice(range));
            self.round(is_last, |planner| {
                let before = rank.checked_sub(1).map(|previous| planner.read(previous, own.len));
                let mut total = own;
                if let Some(before) = before.filter(|_| is_inclusive || !is_last) {
                    total = if is_inclusive { out } else { planner.slot(rank, 0..own.len) };
                    planner.draft.reduce(before, own, total);
                }
                if !is_last {
                    planner.publish(total);
                }
                if let Some(result) = if is_inclusive { Some(total) } else { before } {
                    planner.draft.copy(result, out);
                }
            });
        }
        Some(())
    }
}
