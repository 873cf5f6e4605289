//! Scatters. `own` is `None` at a root whose block stays in place, and only the root has `blocks`.

use super::Group;
use super::tree::Tree;
use crate::block_spans::BlockSpans;
use crate::schedule::{Draft, Span};

pub(crate) fn linear(
    draft: &mut Draft,
    group: Group,
    root: u32,
    blocks: Option<BlockSpans>,
    own: Option<Span>,
) {
    if let Some(blocks) = blocks {
        for rank in (1..group.size).map(|distance| group.ahead(distance)) {
            draft.send(group.peer(rank), blocks.block(rank));
        }
        draft.copy(blocks.block(root), own.unwrap_or(blocks.block(root)));
    } else {
        draft.receive(group.peer(root), own.unwrap_or(Span::EMPTY));
    }
    draft.wait();
}

/// For equal blocks. Each rank gets those of its whole subtree in one message.
pub(crate) fn binomial(
    draft: &mut Draft,
    group: Group,
    root: u32,
    all: Option<Span>,
    own: Option<Span>,
) {
    let tree = Tree::new(group, root, 2);
    let (children, subtree) = (tree.children(), tree.subtree());
    let len = all.map_or(own.map_or(0, |own| own.len), |all| all.len / group.size as usize);
    let at = |place: u32| (place - tree.place) as usize * len;
    let stage = match (all, own) {
        (Some(all), _) if root == 0 => all,
        (None, Some(own)) if children.is_empty() => own,
        _ => draft.scratch(at(subtree.end)),
    };
    if let Some(parent) = tree.parent() {
        draft.receive(parent, stage);
        draft.wait();
    } else if let Some(all) = all {
        let (before, after) = (at(root), all.len - at(root));
        draft.copy(all.slice(before..all.len), stage.slice(0..after));
        draft.copy(all.slice(0..before), stage.slice(after..all.len));
    }
    for child in children.into_iter().rev() {
        draft.send(tree.peer(child.start), stage.slice(at(child.start)..at(child.end)));
    }
    if let Some(own) = own {
        draft.copy(stage.slice(0..len), own);
    }
    draft.wait();
}
