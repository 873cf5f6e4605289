//! Broadcasts.

use super::tree::Tree;
use super::{Group, allgather, cut, segments};
use crate::block_spans::BlockSpans;
use crate::schedule::{Draft, Span};

/// Down a tree, the largest subtree first. Radix 2 is binomial; the group's size, linear.
pub(crate) fn knomial(draft: &mut Draft, group: Group, root: u32, data: Span, radix: u32) {
    let tree = Tree::new(group, root, radix);
    if let Some(parent) = tree.parent() {
        draft.receive(parent, data);
        draft.wait();
    }
    for child in tree.children().iter().rev() {
        draft.send(tree.peer(child.start), data);
    }
    draft.wait();
}

/// In segments, down a tree in which each rank has `fanout` children: a chain if that is 1. A rank
/// passes one segment on while it receives the next.
pub(crate) fn pipeline(
    draft: &mut Draft,
    group: Group,
    root: u32,
    data: Span,
    fanout: u32,
    segment: usize,
) {
    let place = group.behind(root);
    let peer = |place: u32| group.peer((root + place) % group.size);
    let first = (fanout * place).saturating_add(1);
    for range in segments(data.len, segment) {
        if place != 0 {
            draft.receive(peer((place - 1) / fanout), data.slice(range.clone()));
        }
        draft.wait();
        for child in first..first.saturating_add(fanout).min(group.size) {
            draft.send(peer(child), data.slice(range.clone()));
        }
    }
    draft.wait();
}

/// Scatters down a binomial tree, then gathers around a ring: no rank sends the data more than twice.
pub(crate) fn scatter_allgather(draft: &mut Draft, group: Group, root: u32, data: Span) {
    let tree = Tree::new(group, root, 2);
    let offsets: Vec<_> =
        (0..=group.size).map(|place| cut(data.len, 1, group.size, place)).collect();
    let span = |places: std::ops::Range<u32>| {
        data.slice(offsets[places.start as usize]..offsets[places.end as usize])
    };
    if let Some(parent) = tree.parent() {
        draft.receive(parent, span(tree.subtree()));
        draft.wait();
    }
    for child in tree.children().into_iter().rev() {
        draft.send(tree.peer(child.start), span(child));
    }
    // The root's buffer may be read-only, so the ring is open there.
    let ring = Group { rank: tree.place, members: None, ..group };
    let parts = BlockSpans::Uneven(data, &offsets);
    for round in 0..group.size - 1 {
        draft.wait();
        let (sent, received) = allgather::ring_round(ring, round);
        if ring.ahead(1) != 0 {
            draft.send(tree.peer(ring.ahead(1)), parts.block(sent));
        }
        if tree.place != 0 {
            draft.receive(tree.peer(ring.behind(1)), parts.block(received));
        }
    }
    draft.wait();
}
