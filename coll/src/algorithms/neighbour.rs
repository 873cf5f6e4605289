//! Exchanges with the neighbours in a topology.

use std::collections::VecDeque;

use crate::Operation;
use crate::checked_call::CheckedCall;
use crate::schedule::{Draft, SHORT, Span};
use crate::team_info::Neighbours;

/// Everything in one round. Messages along repeated edges match in the order of posting, and edges
/// from a rank to itself become copies that match in the same way.
pub(crate) fn linear(
    draft: &mut Draft,
    rank: u32,
    graph: &Neighbours,
    call: &CheckedCall,
) -> Option<()> {
    let (input, output) = (call.input?, call.output?);
    let (mut looped, mut long) = (VecDeque::new(), Vec::new());
    for (index, &peer) in (0..).zip(&graph.destinations) {
        let block =
            input.block(if call.operation == Operation::NeighbourAlltoall { index } else { 0 });
        match peer {
            Some(peer) if peer == rank => looped.push_back(block),
            // A long send may poll, so it follows the receives. Later ones keep their place behind it.
            Some(peer) if block.len > SHORT || !long.is_empty() => long.push((peer, block)),
            Some(peer) => draft.send(peer, block),
            None => {}
        }
    }
    let mut copies = Vec::new();
    for (index, peer) in graph.arrivals() {
        match peer == rank {
            true => copies.push(output.block(index)),
            false => draft.receive(peer, output.block(index)),
        }
    }
    long.into_iter().for_each(|(peer, block)| draft.send(peer, block));
    for to in copies {
        draft.copy(looped.pop_front().unwrap_or(Span::EMPTY), to);
    }
    draft.wait();
    Some(())
}
