//! The `nbc` component: every collective as sends and receives, on any team.

mod choose;
mod inter;
mod tuning;
mod two_level;

use ironrail_mca::Registry;

use self::tuning::{Algorithm, Tuning};
use crate::algorithms::{Group, Vectors, gather, neighbour, scatter};
use crate::block_spans::BlockSpans;
use crate::checked_call::CheckedCall;
use crate::component::BuiltInComponent;
use crate::schedule::Draft;
use crate::team_info::TeamInfo;
use crate::{Operation, Root};

#[derive(Debug)]
pub(crate) struct Nbc(Tuning);

impl Nbc {
    pub(crate) fn resolve(registry: &mut Registry) -> Self {
        Self(Tuning::resolve(registry))
    }

    /// Whether the parameters say how an operation is to be done.
    pub(crate) fn is_prescribed(&self, operation: Operation) -> bool {
        use Operation::*;
        self.0.forced(operation) != Algorithm::Auto
            || self.0.reproducible
                && matches!(
                    operation,
                    Reduce | Allreduce | ReduceScatter | ReduceScatterBlock | Scan | Exscan
                )
    }
}

impl BuiltInComponent for Nbc {
    fn covers(&self, _: &TeamInfo, _: Operation) -> bool {
        true
    }

    fn exchanges_at_once(&self, team: &TeamInfo, operation: Operation) -> bool {
        use Operation::*;
        team.remote_size().is_none()
            && match operation {
                Alltoallv => !self.is_prescribed(operation) && team.size() - 1 <= self.0.window,
                _ => {
                    matches!(operation, Gatherv | Scatterv | NeighbourAllgather | NeighbourAlltoall)
                }
            }
    }

    fn plan(&self, team: &TeamInfo, call: &CheckedCall) -> Option<Draft> {
        let may_reorder = call.commutes && !self.0.reproducible;
        let mut planner = Planner {
            tuning: &self.0,
            team,
            may_reorder,
            may_use_slots: !call.is_persistent,
            draft: Draft::default(),
        };
        let group = Group { rank: team.rank, size: team.size(), members: None };
        match team.remote_size() {
            None => planner.intra(group, call)?,
            Some(remote) => planner.inter(group, remote, call)?,
        }
        Some(planner.draft)
    }
}

/// Writes one call's schedule, perhaps from several algorithms.
struct Planner<'a> {
    tuning: &'a Tuning,
    team: &'a TeamInfo,
    /// Whether a reduction may depart from the butterfly's order.
    may_reorder: bool,
    may_use_slots: bool,
    draft: Draft,
}

impl Planner<'_> {
    /// A collective on an intracommunicator.
    fn intra(&mut self, group: Group, call: &CheckedCall) -> Option<()> {
        use Operation::*;
        let Root::Rank(root) = call.root else { return None };
        let (input, output) =
            (call.input.and_then(BlockSpans::whole), call.output.and_then(BlockSpans::whole));
        let vectors = Vectors { input: call.source(), output, element: call.element };
        match call.operation {
            Barrier => self.barrier(group),
            Broadcast => self.broadcast(group, root, output?),
            Gather => self.gather(group, root, input, output),
            Gatherv => gather::linear(&mut self.draft, group, root, input, call.output),
            Scatter => self.scatter(group, root, input, output),
            Scatterv => scatter::linear(&mut self.draft, group, root, call.input, output),
            Allgather | Allgatherv => {
                let blocks = call.output?;
                self.allgather(group, input.unwrap_or(blocks.block(group.rank)), blocks);
            }
            Alltoall | Alltoallv => self.alltoall(call.operation, group, call.input, call.output?),
            Reduce => self.reduce(group, root, vectors),
            Allreduce => self.allreduce(group, vectors),
            ReduceScatter | ReduceScatterBlock => {
                let len = BlockSpans::Uneven(vectors.input, &call.offsets).block(group.rank).len;
                let output = output?.slice(0..len);
                self.reduce_scatter(call.operation, group, vectors.input, output, &call.offsets);
            }
            Scan | Exscan => self.scan(call.operation, group, vectors.input, output?),
            NeighbourAllgather | NeighbourAlltoall => {
                neighbour::linear(&mut self.draft, group.rank, self.team.neighbours()?, call)?;
            }
        }
        Some(())
    }
}
