//! Barriers.

use super::tree::Tree;
use super::{Group, broadcast, distances};
use crate::schedule::{Draft, Span};

/// In round k each rank tells the one 2^k places on, so that after it each has heard, directly or
/// not, from the 2^(k+1) - 1 ranks before it.
pub(crate) fn dissemination(draft: &mut Draft, group: Group) {
    for distance in distances(group.size) {
        let (next, previous) = (group.ahead(distance), group.behind(distance));
        draft.exchange(group.peer(next), Span::EMPTY, group.peer(previous), Span::EMPTY);
    }
}

/// Half a barrier: rank 0 hears, up a k-nomial tree, that all have come.
pub(crate) fn arrive(draft: &mut Draft, group: Group, radix: u32) {
    let tree = Tree::new(group, 0, radix);
    for child in tree.children() {
        draft.receive(tree.peer(child.start), Span::EMPTY);
    }
    draft.wait();
    if let Some(parent) = tree.parent() {
        draft.send(parent, Span::EMPTY);
        draft.wait();
    }
}

/// Up a tree and down again: twice the rounds, but only two messages for each rank.
pub(crate) fn knomial(draft: &mut Draft, group: Group, radix: u32) {
    arrive(draft, group, radix);
    broadcast::knomial(draft, group, 0, Span::EMPTY, radix);
}
