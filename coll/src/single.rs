//! The `self` component: on a team of one rank, every collective is a copy.

use crate::Team;
use crate::algorithms::neighbour;
use crate::schedule::Draft;
use crate::source::Source;
use crate::task::{Operation, Task};

#[derive(Debug)]
pub(crate) struct Single;

impl Source for Single {
    fn covers(&self, team: &Team, _: Operation) -> bool {
        team.size() == 1 && team.remote_size().is_none()
    }

    fn plan(&self, team: &Team, task: &Task) -> Option<Draft> {
        let mut draft = self.covers(team, task.operation).then(Draft::default)?;
        match (task.operation, task.input, task.output) {
            (Operation::NeighbourAllgather | Operation::NeighbourAlltoall, ..) => {
                neighbour::linear(&mut draft, team.rank(), team.neighbours()?, task)?;
            }
            (Operation::Exscan, ..) | (_, None, _) | (_, _, None) => {}
            (_, Some(input), Some(output)) => draft.copy(input.block(0), output.block(0)),
        }
        Some(draft)
    }
}
