//! Reduce-scatters. Rank `i` gets the bytes `offsets[i]..offsets[i + 1]` of the result in `output`,
//! which may be the start of the input. Programs expect the rest of the input to stay as it was.

use super::Group;
use super::Vectors;
use super::butterfly::{Hypercube, Partial};
use crate::block_spans::BlockSpans;
use crate::schedule::{Draft, Span};

/// Recursive halving in the [butterfly's](super::butterfly) order. That leaves each corner with
/// the parts of another, so a last round takes them to their ranks.
pub(crate) fn recursive_halving(
    draft: &mut Draft,
    group: Group,
    input: Span,
    output: Span,
    offsets: &[usize],
) {
    let cube = Hypercube::new(group, 0);
    let mut partial = Partial::new(Vectors { input, output: None, element: 1 });
    if cube.fold(draft, &mut partial) {
        cube.halve(draft, &mut partial, &|piece| offsets[cube.first(piece) as usize]);
        let (piece, mut own) = (cube.piece_of(cube.corner), None);
        for rank in cube.first(piece)..cube.first(piece + 1) {
            let part = BlockSpans::Uneven(partial.current, offsets).block(rank);
            if rank == group.rank { own = Some(part) } else { draft.send(group.peer(rank), part) }
        }
        if let Some(part) = own {
            draft.copy(part, output);
            return draft.wait();
        }
    }
    draft.receive(cube.peer(cube.piece_of(cube.corner)), output);
    draft.wait();
}

/// Each rank gets its part of every other's input directly, one rank in each round. The order
/// starts at the receiver, so the operation must commute.
pub(crate) fn pairwise(
    draft: &mut Draft,
    group: Group,
    input: Span,
    output: Span,
    offsets: &[usize],
) {
    let parts = BlockSpans::Uneven(input, offsets);
    let home = (input.area != output.area).then_some(output);
    let mut partial =
        Partial::new(Vectors { input: parts.block(group.rank), output: home, element: 1 });
    for distance in 1..group.size {
        draft.send(group.peer(group.ahead(distance)), parts.block(group.ahead(distance)));
        partial.receive_and_combine_all(draft, group.peer(group.behind(distance)), true);
    }
    draft.copy(partial.current, output);
}
