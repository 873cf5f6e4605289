//! Exchanges with the neighbours in a topology.

use std::collections::VecDeque;

use crate::Operation;
use crate::checked_call::CheckedCall;
use crate::schedule::{Draft, Span};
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
    let mut looped = VecDeque::new();
    for (index, &peer) in (0..).zip(&graph.destinations) {
        let block =
            input.block(if call.operation == Operation::NeighbourAlltoall { index } else { 0 });
        match peer {
            Some(peer) if peer == rank => looped.push_back(block),
            Some(peer) => draft.send(peer, block),
            None => {}
        }
    }
    let (count, mut copies) = (graph.sources.len() as u32, Vec::new());
    for index in 0..count {
        // In each dimension a rank sends down first, and that arrives from above.
        let index = if graph.cartesian { (index ^ 1).min(count - 1) } else { index };
        match graph.sources[index as usize] {
            Some(peer) if peer == rank => copies.push(output.block(index)),
            Some(peer) => draft.receive(peer, output.block(index)),
            None => {}
        }
    }
    for to in copies {
        draft.copy(looped.pop_front().unwrap_or(Span::EMPTY), to);
    }
    draft.wait();
    Some(())
}
