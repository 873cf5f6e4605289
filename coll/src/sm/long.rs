//! Long allreduces and all-to-alls among a few ranks, a piece at a time on a board of long posts.
//!
//! In each round a rank posts one piece for every other rank. An allreduce combines the pieces
//! straight from the posts, which saves the copy that a message would make first.

use std::ops::Range;

use super::Writer;
use crate::algorithms::Vectors;
use crate::schedule::{Span, Step};
use crate::task::Parts;

/// Streaming stores write whole lines.
const LINE: usize = 64;

impl Writer<'_> {
    /// The ranks after this one, around the ring.
    fn others(&self) -> impl Iterator<Item = u32> + use<> {
        let (rank, size) = (self.board.rank, self.board.size);
        (rank + 1..size).chain(0..rank)
    }

    /// The room in a post for each other rank.
    fn pitch(&self) -> usize {
        self.board.room / (self.board.size as usize - 1) / LINE * LINE
    }

    /// Where a piece lies in the post of rank `from`.
    fn piece(&self, from: u32, to: u32, len: usize) -> Span {
        let start = ((to + self.board.size - from - 1) % self.board.size) as usize * self.pitch();
        self.post_of(from, self.board.room).slice(start..start + len)
    }

    /// Posts a piece for each other rank. `mark` must be the same at all ranks.
    fn deal(&mut self, piece: impl Fn(u32) -> Span, mark: usize) {
        for to in self.others() {
            let from = piece(to);
            self.draft
                .steps
                .push(Step::Stream { from, to: self.piece(self.board.rank, to, from.len) });
        }
        self.draft.steps.push(Step::Post { len: mark });
    }

    /// Each element is combined by one rank, beginning with its own: the operation must commute.
    /// Returns `None` if an element does not fit in a piece.
    pub(super) fn long_allreduce(
        &mut self,
        Vectors { input, output, element }: Vectors,
    ) -> Option<()> {
        let (rank, size, output) = (self.board.rank, self.board.size as usize, output?);
        let most = Some(self.pitch() / element * element).filter(|&most| most > 0)?;
        for start in (0..input.len).step_by(most * size) {
            let end = input.len.min(start + most * size);
            let each = ((end - start) / element).div_ceil(size) * element;
            let range = |of: u32| -> Range<usize> {
                end.min(start + of as usize * each)..end.min(start + (of as usize + 1) * each)
            };
            let result = output.slice(range(rank));
            self.round(true, true, |writer| {
                writer.deal(|to| input.slice(range(to)), each);
                writer.others().fold(input.slice(range(rank)), |left, from| {
                    writer.read(from, each);
                    writer.draft.reduce(left, writer.piece(from, rank, result.len), result);
                    result
                });
            });
            self.round(true, true, |writer| {
                writer
                    .draft
                    .steps
                    .push(Step::Stream { from: result, to: writer.post_of(rank, result.len) });
                writer.draft.steps.push(Step::Post { len: result.len });
                for from in writer.others() {
                    let post = writer.read(from, range(from).len());
                    writer.draft.copy(post, output.slice(range(from)));
                }
            });
        }
        Some(())
    }

    /// The input may be the output.
    pub(super) fn long_alltoall(&mut self, input: Parts, output: Parts) -> Option<()> {
        let (rank, len) = (self.board.rank, output.block(0).len);
        let most = Some(self.pitch()).filter(|&most| most > 0 && input.block(0).len == len)?;
        for range in (0..len).step_by(most).map(|start| start..len.min(start + most)) {
            let part = |blocks: Parts, of| blocks.block(of).slice(range.clone());
            self.round(true, true, |writer| {
                writer.deal(|to| part(input, to), range.len());
                writer.draft.copy(part(input, rank), part(output, rank));
                for from in writer.others() {
                    writer.read(from, range.len());
                    writer.draft.copy(writer.piece(from, rank, range.len()), part(output, from));
                }
            });
        }
        Some(())
    }
}
