//! The `nbc` component: every collective as sends and receives, on any team.

mod choose;
mod inter;
mod tuning;
mod two_level;

use ironrail_mca::Registry;

use self::tuning::{Algorithm, Tuning};
use crate::algorithms::{Group, Vectors, gather, neighbour, scatter};
use crate::schedule::Draft;
use crate::source::Source;
use crate::task::{Operation, Parts, Task};
use crate::{Root, Team};

#[derive(Debug)]
pub(crate) struct Nbc(Tuning);

impl Nbc {
    pub(crate) fn resolve(registry: &mut Registry) -> Self {
        Self(Tuning::resolve(registry))
    }

    /// Whether the parameters say how an operation is to be done.
    pub(crate) fn is_prescribed(&self, operation: Operation) -> bool {
        self.0.forced(operation) != Algorithm::Auto
            || self.0.reproducible && matches!(operation, Operation::Reduce | Operation::Allreduce)
    }
}

impl Source for Nbc {
    fn covers(&self, _: &Team, _: Operation) -> bool {
        true
    }

    fn plan(&self, team: &Team, task: &Task) -> Option<Draft> {
        let may_reorder = task.commutes && !self.0.reproducible;
        let mut planner = Planner {
            tuning: &self.0,
            team,
            may_reorder,
            may_use_board: !task.is_persistent,
            draft: Draft::default(),
        };
        let group = Group { rank: team.rank(), size: team.size(), members: None };
        match team.remote_size() {
            None => planner.within(group, task)?,
            Some(remote) => planner.between(group, remote, task)?,
        }
        Some(planner.draft)
    }
}

/// Writes one call's schedule, perhaps from several algorithms.
struct Planner<'a> {
    tuning: &'a Tuning,
    team: &'a Team,
    /// Whether a reduction may depart from the butterfly's order.
    may_reorder: bool,
    may_use_board: bool,
    draft: Draft,
}

impl Planner<'_> {
    /// A collective on a team with one side.
    fn within(&mut self, group: Group, task: &Task) -> Option<()> {
        use Operation::*;
        let Root::Rank(root) = task.root else { return None };
        let (input, output) =
            (task.input.and_then(Parts::whole), task.output.and_then(Parts::whole));
        let vectors = Vectors { input: task.source(), output, element: task.element };
        match task.operation {
            Barrier => self.barrier(group),
            Broadcast => self.broadcast(group, root, output?),
            Gather => self.gather(group, root, input, output),
            Gatherv => gather::linear(&mut self.draft, group, root, input, task.output),
            Scatter => self.scatter(group, root, input, output),
            Scatterv => scatter::linear(&mut self.draft, group, root, task.input, output),
            Allgather | Allgatherv => {
                let blocks = task.output?;
                self.allgather(group, input.unwrap_or(blocks.block(group.rank)), blocks);
            }
            Alltoall | Alltoallv => self.alltoall(task.operation, group, task.input, task.output?),
            Reduce => self.reduce(group, root, vectors),
            Allreduce => self.allreduce(group, vectors),
            ReduceScatter | ReduceScatterBlock => {
                let len = Parts::Cut(vectors.input, &task.cuts).block(group.rank).len;
                let output = output?.slice(0..len);
                self.reduce_scatter(task.operation, group, vectors.input, output, &task.cuts);
            }
            Scan | Exscan => self.scan(task.operation, group, vectors.input, output?),
            NeighbourAllgather | NeighbourAlltoall => {
                neighbour::linear(&mut self.draft, group.rank, self.team.neighbours()?, task)?;
            }
        }
        Some(())
    }
}
