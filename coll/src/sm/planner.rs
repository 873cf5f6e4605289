//! Writes rounds on [`SharedSlots`] into a schedule: a [flat](super::flat) one, or those along a
//! [tree](super::tree). Data longer than a round can take goes in pieces, which follow each other closely.

use std::ops::Range;

use super::NodeSlots;
use super::flat::Flat;
use super::tree::Links;
use crate::algorithms::Vectors;
use crate::schedule::{Area, Draft, Span, Step};
use crate::shared_slots::{SHORTEST_STREAMED, SharedSlots};

pub(crate) struct SlotPlanner<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) slots: &'a SharedSlots,
    node: &'a NodeSlots,
    /// How far the round's spans reach in this rank's slot.
    room: usize,
}

/// Cuts `len` bytes into ranges. Even no bytes give one, so that counts that disagree are noticed.
pub(super) fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1)).step_by(most).map(move |start| start..len.min(start + most))
}

impl<'a> SlotPlanner<'a> {
    pub(super) fn new(draft: &'a mut Draft, node: &'a NodeSlots) -> Self {
        draft.slots = Some(node.slots.clone());
        Self { draft, slots: &node.slots, node, room: 0 }
    }

    /// The bytes in a piece of data that passes from rank to rank. The first piece delays and each one costs,
    /// so the best size grows with the root of the length. An element must fit in a slot.
    pub(super) fn piece_len(&self, len: usize, element: usize) -> usize {
        let best = (64 << len.next_power_of_two().ilog2().div_ceil(2)).max(8 << 10);
        (best.min(self.slots.layout.capacity) / element).max(1) * element
    }

    /// Some bytes of what a rank publishes in this round.
    pub(super) fn slot(&mut self, rank: u32, bytes: Range<usize>) -> Span {
        assert!(rank < self.slots.size && bytes.end <= self.slots.layout.capacity);
        if rank == self.slots.rank {
            self.room = self.room.max(bytes.end);
        }
        Span { area: Area::Slot(rank), start: bytes.start, len: bytes.len() }
    }

    pub(super) fn round(&mut self, all_entered: bool, steps: impl FnOnce(&mut Self)) {
        self.draft.wait();
        let first = self.draft.steps.len();
        self.draft.steps.push(Step::Enter { claim: None });
        self.room = 0;
        steps(self);
        if self.draft.steps[first..].iter().any(|step| matches!(step, Step::Publish { .. })) {
            self.draft.steps[first] = Step::Enter { claim: Some(self.room) };
        }
        self.draft.steps.push(Step::Leave { all_entered });
    }

    /// Copies data into this rank's slot, at a multiple of a cache line.
    pub(super) fn write(&mut self, from: Span, at: usize) {
        let to = self.slot(self.slots.rank, at..at + from.len);
        match from.len {
            SHORTEST_STREAMED.. if from != to => self.draft.steps.push(Step::Stream { from, to }),
            _ => self.draft.copy(from, to),
        }
    }

    pub(super) fn publish(&mut self, data: Span) {
        self.write(data, 0);
        self.draft.steps.push(Step::Publish { len: data.len });
    }

    /// Waits for another rank to publish `len` bytes.
    pub(super) fn read(&mut self, rank: u32, len: usize) -> Span {
        self.draft.steps.push(Step::Await { rank, len });
        self.slot(rank, 0..len)
    }

    pub(super) fn flat(&mut self, flat: Flat, input: Span, output: Span) {
        let (rank, size) = (self.slots.rank, self.slots.size);
        let place = |source: u32| {
            let start = source as usize * flat.stride;
            output.slice(start..start + flat.part.len())
        };
        self.round(flat.sources == (0..size), |planner| {
            if flat.publishes {
                planner.publish(input);
            }
            let part = |planner: &mut Self, source| {
                let whole = match source == rank {
                    true if flat.reads_own_slot => planner.slot(rank, 0..flat.each),
                    true => input,
                    false => planner.read(source, flat.each),
                };
                whole.slice(flat.part.clone())
            };
            if !flat.folds {
                // This rank's own part comes first, while the others are on their way.
                for source in flat
                    .sources
                    .clone()
                    .filter(|&it| it >= rank)
                    .chain(flat.sources.start..flat.sources.end.min(rank))
                {
                    let from = part(planner, source);
                    planner.draft.copy(from, place(source));
                }
            } else if let Some(first) = flat.sources.clone().next() {
                let result =
                    (first + 1..flat.sources.end).fold(part(planner, first), |left, source| {
                        let right = part(planner, source);
                        planner.draft.reduce(left, right, place(0));
                        place(0)
                    });
                planner.draft.copy(result, place(0));
            }
        });
    }

    /// Only the root's output is written. Unless the operation `commutes`, the ranks keep their order.
    pub(crate) fn reduce(
        &mut self,
        root: u32,
        Vectors { input, output, element }: Vectors,
        commutes: bool,
    ) {
        let (tree, top) =
            if commutes { (&self.node.by_locality, root) } else { (&self.node.by_rank, 0) };
        let (Links { children, .. }, rank) = (tree.links(top), self.slots.rank);
        for piece in pieces(input.len, self.piece_len(input.len, element)) {
            let own = input.slice(piece.clone());
            let out = output.filter(|_| rank == root).map(|all| all.slice(piece));
            self.round(rank == root, |planner| {
                let kept = out.filter(|_| rank == top);
                let result = children.iter().fold(own, |left, &child| {
                    let into = kept.unwrap_or_else(|| planner.slot(rank, 0..own.len));
                    let right = planner.read(child, own.len);
                    planner.draft.reduce(left, right, into);
                    into
                });
                if kept.is_none() {
                    planner.publish(result);
                }
                if let Some(out) = out {
                    let result = if rank == top { result } else { planner.read(top, own.len) };
                    planner.draft.copy(result, out);
                }
            });
        }
    }

    pub(crate) fn broadcast(&mut self, root: u32, data: Span) {
        self.spread(root, data, false);
    }

    /// With no data, a barrier.
    pub(super) fn allreduce(&mut self, vectors: Vectors, commutes: bool) {
        self.reduce(0, vectors, commutes);
        self.spread(0, vectors.output.unwrap_or(vectors.input), true);
    }

    /// A broadcast, which shows that all have entered if it follows a reduction.
    fn spread(&mut self, root: u32, data: Span, mut all_entered: bool) {
        let Links { parent, children } = self.node.by_locality.links(root);
        for piece in pieces(data.len, self.piece_len(data.len, 1)).map(|piece| data.slice(piece)) {
            self.round(std::mem::take(&mut all_entered), |planner| {
                let source = parent.map_or(piece, |parent| planner.read(parent, piece.len));
                if !children.is_empty() {
                    planner.publish(source);
                }
                planner.draft.copy(source, piece);
            });
        }
    }
}
