//! All-to-all exchanges.

use super::{Group, distances};
use crate::block_spans::BlockSpans;
use crate::schedule::{Draft, SHORT, Span};

/// Each block goes straight to its rank, `window` of them in a round: one is the pairwise
/// exchange, all is the linear one. The local copy overlaps the first round.
pub(crate) fn direct(
    draft: &mut Draft,
    group: Group,
    input: BlockSpans,
    output: BlockSpans,
    window: u32,
) {
    let mut local = Some((input.block(group.rank), output.block(group.rank)));
    for first in (1..group.size.max(2)).step_by(window as usize) {
        let round = first..first.saturating_add(window).min(group.size);
        let send = |draft: &mut Draft, is_short| {
            let all = round.clone().map(|distance| group.ahead(distance));
            all.filter(|&to| (input.block(to).len <= SHORT) == is_short)
                .for_each(|to| draft.send(group.peer(to), input.block(to)));
        };
        send(draft, true);
        for from in round.clone().map(|distance| group.behind(distance)) {
            draft.receive(group.peer(from), output.block(from));
        }
        send(draft, false);
        if let Some((from, to)) = local.take() {
            draft.copy(from, to);
        }
        draft.wait();
    }
}

/// A direct all-to-all in place. At each turn, ranks whose numbers add up to the turn's swap their
/// blocks, so only a window of blocks is ever held in scratch.
pub(crate) fn swap(draft: &mut Draft, group: Group, blocks: BlockSpans, window: u32) {
    let partner = |turn: u32| (turn + group.size - group.rank) % group.size;
    let rounds = || {
        (0..group.size).step_by(window as usize).map(|first| {
            let turns = first..first.saturating_add(window).min(group.size);
            turns.map(partner).filter(|&other| other != group.rank)
        })
    };
    let held = rounds()
        .map(|round| round.map(|other| blocks.block(other).len).fold(0, usize::saturating_add));
    let stage = draft.scratch(held.max().unwrap_or(0));
    for round in rounds() {
        let mut free = stage;
        for other in round {
            let block = blocks.block(other);
            let copy = free.slice(0..block.len);
            free = free.slice(block.len..free.len);
            draft.copy(block, copy);
            draft.send(group.peer(other), copy);
            draft.receive(group.peer(other), block);
        }
        draft.wait();
    }
}

/// For short, equal blocks. A block that must go `d` ranks on makes one hop for each bit of `d`,
/// together with all others that have that bit. The input may be the output.
pub(crate) fn bruck(draft: &mut Draft, group: Group, input: Span, output: Span) {
    let (size, len) = (group.size as usize, output.len / group.size as usize);
    let (stage, outgoing, incoming) =
        (draft.scratch(output.len), draft.scratch(size / 2 * len), draft.scratch(size / 2 * len));
    let (before, after) = (group.rank as usize, size - group.rank as usize);
    let split = input.len / size * before;
    draft.copy(input.slice(split..input.len), stage.slice(0..after * len));
    draft.copy(input.slice(0..split), stage.slice(after * len..stage.len));
    for distance in distances(group.size) {
        let step = distance as usize;
        let runs = (step..size).step_by(2 * step);
        let runs: Vec<_> =
            runs.map(|first| stage.slice(first * len..size.min(first + step) * len)).collect();
        let packed = |area: Span, index: usize| {
            area.slice(index * step * len..index * step * len + runs[index].len)
        };
        for (index, &run) in runs.iter().enumerate() {
            draft.copy(run, packed(outgoing, index));
        }
        let all = 0..runs.iter().map(|run| run.len).sum();
        let (to, from) = (group.peer(group.ahead(distance)), group.peer(group.behind(distance)));
        draft.exchange(to, outgoing.slice(all.clone()), from, incoming.slice(all));
        for (index, &run) in runs.iter().enumerate() {
            draft.copy(packed(incoming, index), run);
        }
    }
    let (stage, output) =
        (BlockSpans::Even(stage, group.size), BlockSpans::Even(output, group.size));
    for distance in 0..group.size {
        draft.copy(stage.block(distance), output.block(group.behind(distance)));
    }
}
