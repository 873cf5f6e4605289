//! Long allreduces and all-to-alls among a few ranks, a piece at a time through the long slots.
//!
//! In each round a rank publishes one piece for every other rank. An allreduce combines the pieces
//! straight from the slots, which saves the copy that a message would make first.

use std::ops::Range;

use super::algorithms::SlotPlanner;
use crate::algorithms::Vectors;
use crate::block_spans::BlockSpans;
use crate::schedule::{Span, Step};

/// Streaming stores write whole lines.
const LINE: usize = 64;

impl SlotPlanner<'_> {
    /// The ranks after this one, around the ring.
    fn others(&self) -> impl Iterator<Item = u32> + use<> {
        let (rank, size) = (self.slots.rank, self.slots.size);
        (rank + 1..size).chain(0..rank)
    }

    /// The bytes of a slot that are meant for each other rank.
    fn piece_stride(&self) -> usize {
        self.slots.capacity / (self.slots.size as usize - 1) / LINE * LINE
    }

    /// Where a piece lies in the slot of rank `from`.
    fn piece(&self, from: u32, to: u32, len: usize) -> Span {
        let start =
            ((to + self.slots.size - from - 1) % self.slots.size) as usize * self.piece_stride();
        self.slot_of(from, self.slots.capacity).slice(start..start + len)
    }

    /// Publishes a piece for each other rank. The length `mark` stands for them all, and must be the
    /// same at all ranks.
    fn publish_pieces(&mut self, piece: impl Fn(u32) -> Span, mark: usize) {
        for to in self.others() {
            let from = piece(to);
            self.draft
                .steps
                .push(Step::Stream { from, to: self.piece(self.slots.rank, to, from.len) });
        }
        self.draft.steps.push(Step::Publish { len: mark });
    }

    /// Each element is combined by one rank, beginning with its own: the operation must commute.
    /// Returns `None` if an element does not fit in a piece.
    pub(super) fn long_allreduce(
        &mut self,
        Vectors { input, output, element }: Vectors,
    ) -> Option<()> {
        let (rank, size, output) = (self.slots.rank, self.slots.size as usize, output?);
        let most = Some(self.piece_stride() / element * element).filter(|&most| most > 0)?;
        for start in (0..input.len).step_by(most * size) {
            let end = input.len.min(start + most * size);
            let each = ((end - start) / element).div_ceil(size) * element;
            let range = |of: u32| -> Range<usize> {
                end.min(start + of as usize * each)..end.min(start + (of as usize + 1) * each)
            };
            let result = output.slice(range(rank));
            self.round(true, true, |planner| {
                planner.publish_pieces(|to| input.slice(range(to)), each);
                planner.others().fold(input.slice(range(rank)), |left, from| {
                    planner.read(from, each);
                    planner.draft.reduce(left, planner.piece(from, rank, result.len), result);
                    result
                });
            });
            self.round(true, true, |planner| {
                planner
                    .draft
                    .steps
                    .push(Step::Stream { from: result, to: planner.slot_of(rank, result.len) });
                planner.draft.steps.push(Step::Publish { len: result.len });
                for from in planner.others() {
                    let slot = planner.read(from, range(from).len());
                    planner.draft.copy(slot, output.slice(range(from)));
                }
            });
        }
        Some(())
    }

    /// The input may be the output.
    pub(super) fn long_alltoall(&mut self, input: BlockSpans, output: BlockSpans) -> Option<()> {
        let (rank, len) = (self.slots.rank, output.block(0).len);
        let most =
            Some(self.piece_stride()).filter(|&most| most > 0 && input.block(0).len == len)?;
        for range in (0..len).step_by(most).map(|start| start..len.min(start + most)) {
            let part = |blocks: BlockSpans, of| blocks.block(of).slice(range.clone());
            self.round(true, true, |planner| {
                planner.publish_pieces(|to| part(input, to), range.len());
                planner.draft.copy(part(input, rank), part(output, rank));
                for from in planner.others() {
                    planner.read(from, range.len());
                    planner.draft.copy(planner.piece(from, rank, range.len()), part(output, from));
                }
            });
        }
        Some(())
    }
}
