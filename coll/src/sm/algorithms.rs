//! Collectives on a [`Board`]. Data longer than a post takes several rounds.
//!
//! Reductions go from left to right in the order of the ranks, so any operation may be used and
//! every rank gets the same bits.

use std::ops::Range;
use std::sync::Arc;

use super::Board;
use crate::algorithms::Vectors;
use crate::schedule::{Area, Draft, Span, Step};
use crate::task::Parts;

/// Up to this many ranks all read each other's posts. More combine them up a tree of this radix.
pub(super) const FLAT: u32 = 8;

pub(crate) struct Writer<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) board: &'a Board,
}

/// At least one range, so that counts which disagree are noticed.
fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1)).step_by(most).map(move |start| start..len.min(start + most))
}

impl<'a> Writer<'a> {
    pub(super) fn new(draft: &'a mut Draft, board: &'a Arc<Board>) -> Self {
        draft.board = Some(board.clone());
        Self { draft, board }
    }

    /// The longest element, or block of an all-to-all, must fit in this.
    pub(crate) fn room(&self) -> usize {
        self.board.room
    }

    pub(super) fn post_of(&self, rank: u32, len: usize) -> Span {
        assert!(rank < self.board.size && len <= self.board.room);
        Span { area: Area::Post(rank), start: 0, len }
    }

    pub(super) fn round(&mut self, posts: bool, all_came: bool, steps: impl FnOnce(&mut Self)) {
        self.draft.wait();
        self.draft.steps.push(Step::Enter { posts });
        steps(self);
        self.draft.steps.push(Step::Leave { all_came });
    }

    fn post(&mut self, data: Span) {
        self.draft.copy(data, self.post_of(self.board.rank, data.len));
        self.draft.steps.push(Step::Post { len: data.len });
    }

    pub(super) fn read(&mut self, rank: u32, len: usize) -> Span {
        if rank != self.board.rank {
            self.draft.steps.push(Step::Await { rank, len });
        }
        self.post_of(rank, len)
    }

    /// Combines `first` and then the posts of `ranks` in `out`. Returns where the result is.
    fn fold(&mut self, first: Span, ranks: impl Iterator<Item = u32>, out: Span) -> Span {
        ranks.fold(first, |left, rank| {
            let right = self.read(rank, out.len);
            self.draft.reduce(left, right, out);
            out
        })
    }

    /// Combines every rank's post in `out`. This rank's part comes from `own`, unless that is
    /// overwritten by then.
    fn fold_all(&mut self, own: Span, out: Span) {
        let Board { rank, size, .. } = *self.board;
        // In place, the first reduction overwrites `own`, having read the parts of ranks 0 and 1.
        let is_kept = rank < 2 || own.area != out.area;
        let part = |writer: &mut Self, from| {
            if from == rank && is_kept { own } else { writer.read(from, own.len) }
        };
        let first = part(self, 0);
        let result = (1..size).fold(first, |left, from| {
            let right = part(self, from);
            self.draft.reduce(left, right, out);
            out
        });
        self.draft.copy(result, out);
    }

    /// Posts the combination of this rank's subtree, whose ranks follow it without a gap.
    fn climb(&mut self, own: Span) {
        let Board { rank, size, .. } = *self.board;
        let strides = std::iter::successors(Some(1u32), |stride| stride.checked_mul(FLAT));
        let strides =
            strides.take_while(|stride| *stride < size && (rank / stride).is_multiple_of(FLAT));
        let children = strides.flat_map(|stride| (1..FLAT).map(move |child| rank + child * stride));
        let result =
            self.fold(own, children.filter(|&child| child < size), self.post_of(rank, own.len));
        self.post(result);
    }

    /// With no data, a barrier.
    pub(crate) fn allreduce(&mut self, Vectors { input, output, element }: Vectors) {
        let Board { size, room, .. } = *self.board;
        for piece in pieces(input.len, room - room % element) {
            let (own, out) = (input.slice(piece.clone()), output.map(|all| all.slice(piece)));
            // A rank that gets no result waits for no more than its part in making it.
            self.round(true, out.is_some(), |writer| {
                if size <= FLAT {
                    writer.post(own)
                } else {
                    writer.climb(own)
                }
                match out {
                    Some(out) if size <= FLAT => writer.fold_all(own, out),
                    Some(out) => {
                        let result = writer.read(0, own.len);
                        writer.draft.copy(result, out);
                    }
                    None => {}
                }
            });
        }
    }

    /// Only the root's output is written.
    pub(crate) fn reduce(&mut self, root: u32, vectors: Vectors) {
        self.allreduce(Vectors {
            output: vectors.output.filter(|_| self.board.rank == root),
            ..vectors
        });
    }

    pub(crate) fn broadcast(&mut self, root: u32, data: Span) {
        let is_root = self.board.rank == root;
        for piece in pieces(data.len, self.board.room).map(|piece| data.slice(piece)) {
            self.round(is_root, false, |writer| {
                if is_root {
                    writer.post(piece);
                } else {
                    let post = writer.read(root, piece.len);
                    writer.draft.copy(post, piece);
                }
            });
        }
    }

    /// Every rank posts `own`, and one that has `blocks` takes `part` of each post into them.
    pub(super) fn exchange(&mut self, own: Span, part: Range<usize>, blocks: Option<Parts>) {
        let Board { rank, size, .. } = *self.board;
        self.round(true, blocks.is_some(), |writer| {
            writer.post(own);
            // This rank comes first, since in place the others' blocks overwrite `own`.
            for (blocks, from) in blocks
                .into_iter()
                .flat_map(|blocks| (rank..size).chain(0..rank).map(move |from| (blocks, from)))
            {
                let post = if from == rank { own } else { writer.read(from, own.len) };
                writer.draft.copy(post.slice(part.clone()), blocks.block(from));
            }
        });
    }
}
