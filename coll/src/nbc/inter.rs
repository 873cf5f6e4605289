//! Collectives between the two sides of an intercommunicator. Data that all of a side needs or
//! gives crosses once, at that side's rank 0; blocks for single ranks go straight to them.

use super::Planner;
use crate::algorithms::{Group, Vectors, barrier, scatter};
use crate::block_spans::BlockSpans;
use crate::checked_call::CheckedCall;
use crate::schedule::{REMOTE, Span};
use crate::{Operation, Root};

impl Planner<'_> {
    pub(super) fn inter(&mut self, group: Group, remote: u32, call: &CheckedCall) -> Option<()> {
        use Operation::*;
        let (input, output, leads) = (call.source(), call.target(), group.rank == 0);
        match (call.operation, call.root) {
            (_, Root::Elsewhere) => {}
            (Broadcast, Root::This) => self.draft.send(REMOTE, output),
            (Broadcast, Root::Rank(root)) => {
                if leads {
                    self.draft.receive(REMOTE | root, output);
                    self.draft.wait();
                }
                self.broadcast(group, 0, output);
            }
            (Gather | Gatherv, Root::This) => {
                let blocks = call.output?;
                (0..remote).for_each(|rank| self.draft.receive(REMOTE | rank, blocks.block(rank)));
            }
            (Gather | Gatherv, Root::Rank(root)) => self.draft.send(REMOTE | root, input),
            (Scatter | Scatterv, Root::This) => {
                let blocks = call.input?;
                (0..remote).for_each(|rank| self.draft.send(REMOTE | rank, blocks.block(rank)));
            }
            (Scatter | Scatterv, Root::Rank(root)) => self.draft.receive(REMOTE | root, output),
            (Reduce, Root::This) => self.draft.receive(REMOTE, output),
            (Reduce, Root::Rank(root)) => {
                if let Some(result) = self.reduce_at_leader(group, call) {
                    self.draft.send(REMOTE | root, result);
                }
            }
            (Barrier, _) => {
                barrier::arrive(&mut self.draft, group, self.tuning.radix);
                self.exchange_and_broadcast(group, leads.then_some(Span::EMPTY), Span::EMPTY);
            }
            (Allgather, _) => {
                let all = leads
                    .then(|| self.draft.scratch(input.len.saturating_mul(group.size as usize)));
                self.gather(group, 0, Some(input), all);
                self.exchange_and_broadcast(group, all, output);
            }
            (Allreduce, _) => {
                let result = self.reduce_at_leader(group, call);
                self.exchange_and_broadcast(group, result, output);
            }
            (ReduceScatter | ReduceScatterBlock, _) => {
                let theirs = self.reduce_at_leader(group, call).map(|ours| {
                    let theirs = self.draft.scratch(ours.len);
                    self.draft.exchange(REMOTE, ours, REMOTE, theirs);
                    BlockSpans::Uneven(theirs, &call.offsets)
                });
                scatter::linear(&mut self.draft, group, 0, theirs, Some(output));
            }
            (Allgatherv | Alltoall | Alltoallv, _) => {
                let (sent, received) = (call.input?, call.output?);
                for rank in (0..remote).map(|turn| (group.rank + turn) % remote) {
                    let block = if call.operation == Allgatherv { 0 } else { rank };
                    self.draft.send(REMOTE | rank, sent.block(block));
                    self.draft.receive(REMOTE | rank, received.block(rank));
                }
            }
            (Scan | Exscan | NeighbourAllgather | NeighbourAlltoall, _) => return None,
        }
        Some(())
    }

    /// Combines this side's inputs in scratch, which only rank 0 gets.
    fn reduce_at_leader(&mut self, group: Group, call: &CheckedCall) -> Option<Span> {
        let input = call.source();
        let output = (group.rank == 0).then(|| self.draft.scratch(input.len));
        self.reduce(group, 0, Vectors { input, output, element: call.element });
        output
    }

    /// Rank 0 swaps `ours` for the other side's, which then goes to all of this side.
    fn exchange_and_broadcast(&mut self, group: Group, ours: Option<Span>, theirs: Span) {
        if let Some(ours) = ours {
            self.draft.exchange(REMOTE, ours, REMOTE, theirs);
        }
        self.broadcast(group, 0, theirs);
    }
}
