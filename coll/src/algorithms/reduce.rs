//! Reductions to a root, which alone must have an output. Another rank's is used as scratch.

use super::butterfly::{Hypercube, Partial};
use super::tree::Tree;
use super::{Group, Vectors, cut, distances};
use crate::schedule::Draft;

/// Up a binomial tree, in the [butterfly's](super::butterfly) order.
pub(crate) fn binomial(draft: &mut Draft, group: Group, root: u32, vectors: Vectors) {
    let (cube, mut partial) = (Hypercube::new(group, root), Partial::new(vectors));
    if !cube.fold(draft, &mut partial) {
        return;
    }
    for distance in distances(cube.corners) {
        let other = cube.corner ^ distance;
        if (cube.corner ^ cube.corner_of(root)) & distance != 0 {
            draft.send(cube.peer(other), partial.current);
            return draft.wait();
        }
        partial.receive_and_combine_all(draft, cube.peer(other), other < cube.corner);
    }
    let home = partial.home(draft);
    draft.copy(partial.current, home);
}

/// Up a k-nomial tree. The order counts from the root, so the operation must commute.
pub(crate) fn knomial(draft: &mut Draft, group: Group, root: u32, vectors: Vectors, radix: u32) {
    let (tree, mut partial) = (Tree::new(group, root, radix), Partial::new(vectors));
    for child in tree.children() {
        partial.receive_and_combine_all(draft, tree.peer(child.start), true);
    }
    if let Some(parent) = tree.parent() {
        draft.send(parent, partial.current);
        draft.wait();
    } else {
        let home = partial.home(draft);
        draft.copy(partial.current, home);
    }
}

/// Recursive halving in the butterfly's order, then the same way back towards the root.
pub(crate) fn reduce_scatter_gather(draft: &mut Draft, group: Group, root: u32, vectors: Vectors) {
    let (cube, mut partial) = (Hypercube::new(group, root), Partial::new(vectors));
    if !cube.fold(draft, &mut partial) {
        return;
    }
    let cut = |piece| cut(vectors.input.len, vectors.element, cube.corners, piece);
    cube.halve(draft, &mut partial, &cut);
    let home = partial.home(draft);
    draft.copy(partial.current, home);
    for distance in distances(cube.corners).rev() {
        let other = cube.corner ^ distance;
        if (cube.corner ^ cube.corner_of(root)) & distance != 0 {
            draft.wait();
            draft.send(cube.peer(other), home.slice(cube.share(cube.corner, distance, &cut)));
            break;
        }
        draft.receive(cube.peer(other), home.slice(cube.share(other, distance, &cut)));
    }
    draft.wait();
}
