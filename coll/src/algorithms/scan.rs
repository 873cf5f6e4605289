//! Inclusive and exclusive scans. All keep the ranks' order, and the input may be the output.

use super::butterfly::Partial;
use super::{Group, Vectors, distances};
use crate::schedule::{Draft, Span};

/// After round k, a rank has combined the 2^(k+1) inputs that end with its own.
pub(crate) fn recursive_doubling(draft: &mut Draft, group: Group, input: Span, output: Span) {
    let mut partial = Partial::new(Vectors { input, output: Some(output), element: 1 });
    for distance in distances(group.size) {
        if group.rank + distance < group.size {
            draft.send(group.peer(group.rank + distance), partial.current);
        }
        if let Some(before) = group.rank.checked_sub(distance) {
            partial.receive_and_combine_all(draft, group.peer(before), true);
        }
    }
    draft.copy(partial.current, output);
    draft.wait();
}

/// Each rank adds its input to the result of the one before.
pub(crate) fn linear(draft: &mut Draft, group: Group, input: Span, output: Span) {
    let mut partial = Partial::new(Vectors { input, output: Some(output), element: 1 });
    if group.rank > 0 {
        partial.receive_and_combine_all(draft, group.peer(group.rank - 1), true);
    }
    if group.rank + 1 < group.size {
        draft.send(group.peer(group.rank + 1), partial.current);
    }
    draft.copy(partial.current, output);
    draft.wait();
}

/// Each rank hands its input to the next, and all but the first then do an `inclusive` scan.
pub(crate) fn exclusive(
    draft: &mut Draft,
    group: Group,
    input: Span,
    output: Span,
    inclusive: fn(&mut Draft, Group, Span, Span),
) {
    if group.rank + 1 < group.size {
        draft.send(group.peer(group.rank + 1), input);
    }
    let Some(rank) = group.rank.checked_sub(1) else { return draft.wait() };
    let shifted = if input == output { draft.scratch(input.len) } else { output };
    draft.receive(group.peer(rank), shifted);
    draft.wait();
    let members: Vec<_> = (1..group.size).map(|rank| group.peer(rank)).collect();
    inclusive(
        draft,
        Group { rank, size: group.size - 1, members: Some(&members) },
        shifted,
        output,
    );
}
