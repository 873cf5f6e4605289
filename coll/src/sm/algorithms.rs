//! Collectives on [`SharedSlots`]. Data longer than a slot takes several rounds.
//!
//! Reductions go from left to right in the order of the ranks, so any operation may be used and
//! every rank gets the same bits.

use std::ops::Range;
use std::sync::Arc;

use crate::algorithms::Vectors;
use crate::block_spans::BlockSpans;
use crate::schedule::{Area, Draft, Span, Step};
use crate::shared_slots::SharedSlots;

/// Up to this many ranks all read each other's slots. More combine their data up a tree of this radix.
pub(crate) const MAX_FLAT_RANKS: u32 = 8;

/// Appends rounds on the shared slots to a schedule.
pub(crate) struct SlotPlanner<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) slots: &'a SharedSlots,
}

/// Cuts `len` bytes into ranges. Even no bytes give one, so that counts that disagree are noticed.
fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1)).step_by(most).map(move |start| start..len.min(start + most))
}

impl<'a> SlotPlanner<'a> {
    pub(super) fn new(draft: &'a mut Draft, slots: &'a Arc<SharedSlots>) -> Self {
        draft.slots = Some(slots.clone());
        Self { draft, slots }
    }

    /// The longest element, or block of an all-to-all, must fit in this.
    pub(crate) fn capacity(&self) -> usize {
        self.slots.capacity
    }

    pub(super) fn slot_of(&self, rank: u32, len: usize) -> Span {
        assert!(rank < self.slots.size && len <= self.slots.capacity);
        Span { area: Area::Slot(rank), start: 0, len }
    }

    pub(super) fn round(
        &mut self,
        publishes: bool,
        all_entered: bool,
        steps: impl FnOnce(&mut Self),
    ) {
        self.draft.wait();
        self.draft.steps.push(Step::Enter { publishes });
        steps(self);
        self.draft.steps.push(Step::Leave { all_entered });
    }

    fn publish(&mut self, data: Span) {
        self.draft.copy(data, self.slot_of(self.slots.rank, data.len));
        self.draft.steps.push(Step::Publish { len: data.len });
    }

    pub(super) fn read(&mut self, rank: u32, len: usize) -> Span {
        if rank != self.slots.rank {
            self.draft.steps.push(Step::Await { rank, len });
        }
        self.slot_of(rank, len)
    }

    /// Combines `first` and then the slots of `ranks` in `out`. Returns where the result is.
    fn fold(&mut self, first: Span, ranks: impl Iterator<Item = u32>, out: Span) -> Span {
        ranks.fold(first, |left, rank| {
            let right = self.read(rank, out.len);
            self.draft.reduce(left, right, out);
            out
        })
    }

    /// Combines every rank's slot in `out`. This rank's part comes from `own`, unless that is
    /// overwritten by then.
    fn fold_all(&mut self, own: Span, out: Span) {
        let SharedSlots { rank, size, .. } = *self.slots;
        // In place, the first reduction overwrites `own`, having read the parts of ranks 0 and 1.
        let is_kept = rank < 2 || own.area != out.area;
        let part = |planner: &mut Self, from| {
            if from == rank && is_kept { own } else { planner.read(from, own.len) }
        };
        let first = part(self, 0);
        let result = (1..size).fold(first, |left, from| {
            let right = part(self, from);
            self.draft.reduce(left, right, out);
            out
        });
        self.draft.copy(result, out);
    }

    /// Publishes the combination of this rank's subtree, whose ranks follow it without a gap.
    fn reduce_subtree(&mut self, own: Span) {
        let SharedSlots { rank, size, .. } = *self.slots;
        let strides =
            std::iter::successors(Some(1u32), |stride| stride.checked_mul(MAX_FLAT_RANKS));
        let strides = strides
            .take_while(|stride| *stride < size && (rank / stride).is_multiple_of(MAX_FLAT_RANKS));
        let children =
            strides.flat_map(|stride| (1..MAX_FLAT_RANKS).map(move |child| rank + child * stride));
        let result =
            self.fold(own, children.filter(|&child| child < size), self.slot_of(rank, own.len));
        self.publish(result);
    }

    /// With no data, a barrier.
    pub(crate) fn allreduce(&mut self, Vectors { input, output, element }: Vectors) {
        let SharedSlots { size, capacity, .. } = *self.slots;
        for piece in pieces(input.len, capacity - capacity % element) {
            let (own, out) = (input.slice(piece.clone()), output.map(|all| all.slice(piece)));
            // A rank that gets no result waits for no more than its part in making it.
            self.round(true, out.is_some(), |planner| {
                if size <= MAX_FLAT_RANKS {
                    planner.publish(own)
                } else {
                    planner.reduce_subtree(own)
                }
                match out {
                    Some(out) if size <= MAX_FLAT_RANKS => planner.fold_all(own, out),
                    Some(out) => {
                        let result = planner.read(0, own.len);
                        planner.draft.copy(result, out);
                    }
                    None => {}
                }
            });
        }
    }

    /// Only the root's output is written.
    pub(crate) fn reduce(&mut self, root: u32, vectors: Vectors) {
        self.allreduce(Vectors {
            output: vectors.output.filter(|_| self.slots.rank == root),
            ..vectors
        });
    }

    pub(crate) fn broadcast(&mut self, root: u32, data: Span) {
        let is_root = self.slots.rank == root;
        for piece in pieces(data.len, self.slots.capacity).map(|piece| data.slice(piece)) {
            self.round(is_root, false, |planner| {
                if is_root {
                    planner.publish(piece);
                } else {
                    let slot = planner.read(root, piece.len);
                    planner.draft.copy(slot, piece);
                }
            });
        }
    }

    /// Every rank publishes `own`, and one that has `blocks` takes `part` of each slot into them.
    pub(super) fn exchange(&mut self, own: Span, part: Range<usize>, blocks: Option<BlockSpans>) {
        let SharedSlots { rank, size, .. } = *self.slots;
        self.round(true, blocks.is_some(), |planner| {
            planner.publish(own);
            // This rank comes first, since in place the others' blocks overwrite `own`.
            for (blocks, from) in blocks
                .into_iter()
                .flat_map(|blocks| (rank..size).chain(0..rank).map(move |from| (blocks, from)))
            {
                let slot = if from == rank { own } else { planner.read(from, own.len) };
                planner.draft.copy(slot.slice(part.clone()), blocks.block(from));
            }
        });
    }
}
