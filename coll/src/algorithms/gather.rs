//! Gathers. `own` is `None` at a root whose block is in place, and only the root has `blocks`.

use super::Group;
use super::tree::Tree;
use crate::block_spans::BlockSpans;
use crate::schedule::{Draft, Span};

pub(crate) fn linear(
    draft: &mut Draft,
    group: Group,
    root: u32,
    own: Option<Span>,
    blocks: Option<BlockSpans>,
) {
    if let Some(blocks) = blocks {
        for rank in (1..group.size).map(|distance| group.ahead(distance)) {
            draft.receive(group.peer(rank), blocks.block(rank));
        }
        draft.copy(own.unwrap_or(blocks.block(root)), blocks.block(root));
    } else {
        draft.send(group.peer(root), own.unwrap_or(Span::EMPTY));
    }
    draft.wait();
}

/// For equal blocks. Each rank passes on those of its whole subtree in one message.
pub(crate) fn binomial(
    draft: &mut Draft,
    group: Group,
    root: u32,
    own: Option<Span>,
    all: Option<Span>,
) {
    let tree = Tree::new(group, root, 2);
    let (children, subtree) = (tree.children(), tree.subtree());
    let len = all.map_or(own.map_or(0, |own| own.len), |all| all.len / group.size as usize);
    let at = |place: u32| (place - tree.place) as usize * len;
    let own =
        own.or(all.map(|all| BlockSpans::Even(all, group.size).block(root))).unwrap_or(Span::EMPTY);
    let stage = match all {
        Some(all) if root == 0 => all,
        None if children.is_empty() => own,
        _ => draft.scratch(at(subtree.end)),
    };
    for child in children {
        draft.receive(tree.peer(child.start), stage.slice(at(child.start)..at(child.end)));
    }
    draft.copy(own, stage.slice(0..len));
    draft.wait();
    if let Some(parent) = tree.parent() {
        draft.send(parent, stage);
        draft.wait();
    } else if let Some(all) = all {
        let (before, after) = (at(root), all.len - at(root));
        draft.copy(stage.slice(0..after), all.slice(before..all.len));
        draft.copy(stage.slice(after..all.len), all.slice(0..before));
    }
}
