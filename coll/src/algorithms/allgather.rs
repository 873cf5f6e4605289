//! Allgathers, of blocks of any lengths. `own` may be this rank's block of the output.

use super::{Group, distances};
use crate::block_spans::{BlockSpans, offsets};
use crate::schedule::{Draft, SHORT, Span};

/// The blocks that a rank sends and receives in a round of a ring.
pub(super) fn ring_round(group: Group, round: u32) -> (u32, u32) {
    (group.behind(round), group.behind(round + 1))
}

/// Each block goes once around the ring.
pub(crate) fn ring(draft: &mut Draft, group: Group, own: Span, blocks: BlockSpans) {
    let (next, previous) = (group.peer(group.ahead(1)), group.peer(group.behind(1)));
    if group.size == 1 {
        draft.copy(own, blocks.block(0));
    }
    for round in 0..group.size - 1 {
        let (sent, received) = ring_round(group, round);
        draft.send(next, if round == 0 { own } else { blocks.block(sent) });
        draft.receive(previous, blocks.block(received));
        if round == 0 {
            draft.copy(own, blocks.block(sent));
        }
        draft.wait();
    }
}

/// For a power of two of ranks and equal blocks: partners swap all that they have.
pub(crate) fn recursive_doubling(draft: &mut Draft, group: Group, own: Span, all: Span) {
    let len = all.len / group.size as usize;
    let held = |rank: u32, count: u32| {
        let first = (rank & !(count - 1)) as usize;
        all.slice(first * len..(first + count as usize) * len)
    };
    draft.copy(own, held(group.rank, 1));
    for distance in distances(group.size) {
        let other = group.rank ^ distance;
        let peer = group.peer(other);
        draft.exchange(peer, held(group.rank, distance), peer, held(other, distance));
    }
}

/// A rank collects the blocks of those after it in scratch, doubling their number in each round.
pub(crate) fn bruck(draft: &mut Draft, group: Group, own: Span, blocks: BlockSpans) {
    let offsets = offsets((0..group.size).map(|distance| blocks.block(group.ahead(distance)).len));
    let stage = draft.scratch(offsets[group.size as usize]);
    let span = |first: u32, count: u32| {
        stage.slice(offsets[first as usize]..offsets[(first + count) as usize])
    };
    draft.copy(own, span(0, 1));
    for distance in distances(group.size) {
        let count = distance.min(group.size - distance);
        let (to, from) = (group.peer(group.behind(distance)), group.peer(group.ahead(distance)));
        draft.exchange(to, span(0, count), from, span(distance, count));
    }
    if let Some(all) = blocks.whole() {
        let (head, tail) =
            (span(0, group.size - group.rank), span(group.size - group.rank, group.rank));
        draft.copy(head, all.slice(tail.len..all.len));
        draft.copy(tail, all.slice(0..tail.len));
    } else {
        for distance in 0..group.size {
            draft.copy(span(distance, 1), blocks.block(group.ahead(distance)));
        }
    }
}

/// Each rank sends its block to every other, in one round.
pub(crate) fn linear(draft: &mut Draft, group: Group, own: Span, blocks: BlockSpans) {
    let send = |draft: &mut Draft| {
        (1..group.size).for_each(|to| draft.send(group.peer(group.ahead(to)), own))
    };
    if own.len <= SHORT {
        send(draft);
    }
    for from in (1..group.size).map(|distance| group.behind(distance)) {
        draft.receive(group.peer(from), blocks.block(from));
    }
    if own.len > SHORT {
        send(draft);
    }
    draft.copy(own, blocks.block(group.rank));
    draft.wait();
}
