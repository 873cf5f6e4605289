//! The seam between teams and whatever makes their schedules.

use std::fmt::Debug;

use crate::Team;
use crate::schedule::Draft;
use crate::task::{Operation, Task};

/// A built-in component.
pub(crate) trait Source: Debug + Send + Sync {
    /// Whether it takes every call of this operation on this team.
    fn covers(&self, team: &Team, operation: Operation) -> bool;

    /// This rank's schedule, or `None` to decline. All ranks must decide alike.
    fn plan(&self, team: &Team, task: &Task) -> Option<Draft>;
}

/// Any component. A team offers each new call to them, by priority.
#[derive(Debug)]
pub(crate) enum Supplier {
    BuiltIn(Box<dyn Source>),
    Outside(crate::outside::Outside),
}
