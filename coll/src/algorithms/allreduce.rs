//! Allreduces. Either every rank combines an element in the same order, or only one rank combines
//! it: so all get the same bits.

use super::butterfly::{Hypercube, Partial};
use super::{Group, Vectors, allgather, cut, distances};
use crate::block_spans::BlockSpans;
use crate::schedule::Draft;

/// Runs `middle` on the corners, and has them pass the result to the ranks that folded.
fn on_corners(
    draft: &mut Draft,
    group: Group,
    vectors: Vectors,
    middle: impl FnOnce(&mut Draft, Hypercube, &mut Partial),
) {
    let (cube, mut partial) = (Hypercube::new(group, 0), Partial::new(vectors));
    let home = partial.home(draft);
    if cube.fold(draft, &mut partial) {
        middle(draft, cube, &mut partial);
        draft.copy(partial.current, home);
        cube.partner().into_iter().for_each(|partner| draft.send(partner, home));
    } else {
        draft.receive(cube.peer(cube.corner), home);
    }
    draft.wait();
}

/// Partners swap whole vectors, in the [butterfly's](super::butterfly) order.
pub(crate) fn recursive_doubling(draft: &mut Draft, group: Group, vectors: Vectors) {
    on_corners(draft, group, vectors, |draft, cube, partial| {
        for other in distances(cube.corners).map(|distance| cube.corner ^ distance) {
            draft.send(cube.peer(other), partial.current);
            partial.receive_and_combine_all(draft, cube.peer(other), other < cube.corner);
        }
    });
}

/// Recursive halving in the butterfly's order, then the same way back (Rabenseifner's algorithm).
pub(crate) fn reduce_scatter_allgather(draft: &mut Draft, group: Group, vectors: Vectors) {
    on_corners(draft, group, vectors, |draft, cube, partial| {
        let cut = |piece| cut(vectors.input.len, vectors.element, cube.corners, piece);
        cube.halve(draft, partial, &cut);
        for distance in distances(cube.corners).rev() {
            let share = |corner| partial.current.slice(cube.share(corner, distance, &cut));
            let other = cube.corner ^ distance;
            draft.exchange(cube.peer(other), share(cube.corner), cube.peer(other), share(other));
        }
    });
}

/// Each piece goes around the ring once to be combined, and once more to be handed out. Pieces
/// start at different ranks, so the operation must commute.
pub(crate) fn ring(draft: &mut Draft, group: Group, vectors: Vectors) {
    let Vectors { input, element, .. } = vectors;
    let output = Partial::new(vectors).home(draft);
    let offsets: Vec<_> =
        (0..=group.size).map(|piece| cut(input.len, element, group.size, piece)).collect();
    let (inputs, outputs) =
        (BlockSpans::Uneven(input, &offsets), BlockSpans::Uneven(output, &offsets));
    let longest = (input.len / element).div_ceil(group.size as usize) * element;
    let spare = (input == output).then(|| draft.scratch(longest));
    let (next, previous) = (group.peer(group.ahead(1)), group.peer(group.behind(1)));
    let mut latest = inputs.block(group.behind(1));
    for piece in (2..=group.size).map(|distance| group.behind(distance)) {
        let out = outputs.block(piece);
        let theirs = spare.map_or(out, |spare| spare.slice(0..out.len));
        draft.exchange(next, latest, previous, theirs);
        draft.reduce(theirs, inputs.block(piece), out);
        latest = out;
    }
    allgather::ring(draft, group, latest, outputs);
}
