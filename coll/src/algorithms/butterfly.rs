//! What the reductions over a hypercube share: one order of combining.
//!
//! The first ranks fold in pairs until a power of two of *corners* is left. Corners then combine
//! at distances 1, 2, 4 and so on, the lower always on the left. That keeps the ranks' order, and
//! gives the same bits for any root and any way of cutting the data.

use std::ops::Range;

use super::{Group, Vectors, distances};
use crate::schedule::{Draft, Span};

/// A rank's partial result, which starts as its input and is never copied just to be combined.
pub(super) struct Partial {
    /// Where it is now.
    pub(super) current: Span,
    home: Option<Span>,
    spare: Span,
}

impl Partial {
    pub(super) fn new(vectors: Vectors) -> Self {
        Self { current: vectors.input, home: vectors.output, spare: Span::EMPTY }
    }

    /// Where results go: the output, or else scratch.
    pub(super) fn home(&mut self, draft: &mut Draft) -> Span {
        *self.home.get_or_insert_with(|| draft.scratch(self.current.len))
    }

    /// Receives a peer's share of `range`, ends the round, and combines. Bytes outside the range
    /// are given up.
    pub(super) fn receive_and_combine(
        &mut self,
        draft: &mut Draft,
        peer: u32,
        is_left: bool,
        range: Range<usize>,
    ) {
        let home = self.home(draft);
        let (mine, out) = (self.current.slice(range.clone()), home.slice(range));
        if self.current == home && self.spare.len < out.len {
            self.spare = draft.scratch(out.len);
        }
        let theirs = if self.current == home { self.spare.slice(0..out.len) } else { out };
        draft.receive(peer, theirs);
        draft.wait();
        let (left, right) = if is_left { (theirs, mine) } else { (mine, theirs) };
        draft.reduce(left, right, out);
        self.current = home;
    }

    pub(super) fn receive_and_combine_all(&mut self, draft: &mut Draft, peer: u32, is_left: bool) {
        self.receive_and_combine(draft, peer, is_left, 0..self.current.len);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Hypercube<'a> {
    group: Group<'a>,
    /// Always a corner itself.
    root: u32,
    pub(super) corners: u32,
    pairs: u32,
    /// This rank's corner, or its partner's.
    pub(super) corner: u32,
}

impl<'a> Hypercube<'a> {
    pub(super) fn new(group: Group<'a>, root: u32) -> Self {
        let corners = 1 << group.size.ilog2();
        let cube = Self { group, root, corners, pairs: group.size - corners, corner: 0 };
        Self { corner: cube.corner_of(group.rank), ..cube }
    }

    pub(super) fn corner_of(self, rank: u32) -> u32 {
        if rank < 2 * self.pairs { rank / 2 } else { rank - self.pairs }
    }

    /// The first rank that a corner stands for.
    pub(super) fn first(self, corner: u32) -> u32 {
        corner + corner.min(self.pairs)
    }

    pub(super) fn peer(self, corner: u32) -> u32 {
        self.group.peer(if corner == self.corner_of(self.root) {
            self.root
        } else {
            self.first(corner)
        })
    }

    /// The other rank of this one's pair, as a peer.
    pub(super) fn partner(self) -> Option<u32> {
        (self.corner < self.pairs).then(|| self.group.peer(self.group.rank ^ 1))
    }

    /// Returns whether this rank is a corner. If not, it has handed its data to its partner.
    pub(super) fn fold(self, draft: &mut Draft, partial: &mut Partial) -> bool {
        let Some(partner) = self.partner() else { return true };
        let stays = self.peer(self.corner) != partner;
        if stays {
            partial.receive_and_combine_all(draft, partner, self.group.rank % 2 == 1);
        } else {
            draft.send(partner, partial.current);
            draft.wait();
        }
        stays
    }

    /// Recursive halving, of data whose piece `i` starts at `cut(i)`. Afterwards the partial
    /// result is complete in piece [`piece_of`](Self::piece_of) this corner.
    pub(super) fn halve(
        self,
        draft: &mut Draft,
        partial: &mut Partial,
        cut: &dyn Fn(u32) -> usize,
    ) {
        for distance in distances(self.corners) {
            let other = self.corner ^ distance;
            draft.send(self.peer(other), partial.current.slice(self.share(other, distance, cut)));
            let kept = self.share(self.corner, distance, cut);
            partial.receive_and_combine(draft, self.peer(other), other < self.corner, kept);
        }
    }

    /// A corner's number with its bits reversed, so this is its own inverse.
    pub(super) fn piece_of(self, corner: u32) -> u32 {
        corner.reverse_bits().checked_shr(u32::BITS - self.corners.ilog2()).unwrap_or(0)
    }

    /// The bytes that a corner keeps when it halves at `distance`.
    pub(super) fn share(
        self,
        corner: u32,
        distance: u32,
        cut: &dyn Fn(u32) -> usize,
    ) -> Range<usize> {
        let pieces = self.corners / (2 * distance);
        let first = self.piece_of(corner) & !(pieces - 1);
        cut(first)..cut(first + pieces)
    }
}
