//! The `self` component: on a team of one rank, every collective is a copy.

use crate::Operation;
use crate::algorithms::neighbour;
use crate::checked_call::CheckedCall;
use crate::component::BuiltInComponent;
use crate::schedule::Draft;
use crate::team_info::TeamInfo;

#[derive(Debug)]
pub(crate) struct SelfComponent;

impl BuiltInComponent for SelfComponent {
    fn covers(&self, team: &TeamInfo, _: Operation) -> bool {
        team.size() == 1 && team.remote_size().is_none()
    }

    fn plan(&self, team: &TeamInfo, call: &CheckedCall) -> Option<Draft> {
        let mut draft = self.covers(team, call.operation).then(Draft::default)?;
        match (call.operation, call.input, call.output) {
            (Operation::NeighbourAllgather | Operation::NeighbourAlltoall, ..) => {
                neighbour::linear(&mut draft, team.rank, team.neighbours()?, call)?;
            }
            (Operation::Exscan, ..) | (_, None, _) | (_, _, None) => {}
            (_, Some(input), Some(output)) => draft.copy(input.block(0), output.block(0)),
        }
        Some(draft)
    }
}
