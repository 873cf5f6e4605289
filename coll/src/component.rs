//! What a team asks of a component.

use std::fmt::Debug;

use crate::checked_call::CheckedCall;
use crate::outside::Outside;
use crate::schedule::Draft;
use crate::team_info::TeamInfo;
use crate::{Error, Operation};

/// A component of this crate. Unlike one from [outside](crate::Component), it sees the whole team.
pub(crate) trait BuiltInComponent: Debug + Send + Sync {
    /// Whether it takes every call of this operation on this team.
    fn covers(&self, team: &TeamInfo, operation: Operation) -> bool;

    /// Whether it takes the [flat](crate::sm::flat) calls of this operation, once the team has slots.
    fn takes_flat_calls(&self, _operation: Operation) -> bool {
        false
    }

    /// Whether its algorithm for an operation that it covers is one [exchange](crate::team::exchange).
    fn exchanges_at_once(&self, _team: &TeamInfo, _operation: Operation) -> bool {
        false
    }

    /// This rank's schedule, or `None` to decline. All ranks must decide alike.
    fn plan(&self, team: &TeamInfo, call: &CheckedCall) -> Option<Draft>;
}

/// Any component. A team offers each new call to them, by priority.
#[derive(Debug)]
pub(crate) enum AnyComponent {
    BuiltIn(Box<dyn BuiltInComponent>),
    Outside(Outside),
}

impl AnyComponent {
    /// Whether it is known to take every call of this operation on this team.
    pub(crate) fn covers(&self, team: &TeamInfo, operation: Operation) -> bool {
        matches!(self, Self::BuiltIn(component) if component.covers(team, operation))
    }

    /// `element` is the size of the reduction's elements, if the call has one.
    pub(crate) fn plan(
        &self,
        team: &TeamInfo,
        call: &CheckedCall,
        element: Option<usize>,
    ) -> Result<Option<Draft>, Error> {
        match self {
            Self::BuiltIn(component) => Ok(component.plan(team, call)),
            Self::Outside(component) => component.plan(team, call, element),
        }
    }
}
