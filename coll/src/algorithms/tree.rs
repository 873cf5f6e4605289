//! K-nomial trees.

use std::ops::Range;

use super::Group;

/// Ranks are numbered by their *place*, which counts from the root. A rank's parent is its place
/// without the lowest non-zero digit, so each subtree is a range of places.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    group: Group<'a>,
    root: u32,
    radix: u64,
    pub(super) place: u32,
}

impl<'a> Tree<'a> {
    pub(super) fn new(group: Group<'a>, root: u32, radix: u32) -> Self {
        Self { group, root, radix: radix.into(), place: group.behind(root) }
    }

    /// The group's rank at a place.
    pub(super) fn rank(self, place: u32) -> u32 {
        (self.root + place) % self.group.size
    }

    pub(super) fn peer(self, place: u32) -> u32 {
        self.group.peer(self.rank(place))
    }

    /// The weight of the lowest non-zero digit of this rank's place; for the root, enough for all.
    fn reach(self) -> u64 {
        let mut reach = 1;
        while reach < self.group.size.into() && u64::from(self.place) % (reach * self.radix) == 0 {
            reach *= self.radix;
        }
        reach
    }

    /// As a peer.
    pub(super) fn parent(self) -> Option<u32> {
        let digit = u64::from(self.place) % (self.reach() * self.radix);
        (self.place != 0).then(|| self.peer(self.place - digit as u32))
    }

    fn places(self, first: u64, count: u64) -> Range<u32> {
        first as u32..(first + count).min(self.group.size.into()) as u32
    }

    pub(super) fn subtree(self) -> Range<u32> {
        self.places(self.place.into(), self.reach())
    }

    /// The children's subtrees, ascending. Each starts with the child.
    pub(super) fn children(self) -> Vec<Range<u32>> {
        let (mut children, mut weight) = (Vec::new(), 1);
        while weight < self.reach() {
            let firsts = (1..self.radix).map(|digit| u64::from(self.place) + digit * weight);
            let firsts = firsts.take_while(|&first| first < self.group.size.into());
            children.extend(firsts.map(|first| self.places(first, weight)));
            weight *= self.radix;
        }
        children
    }
}
