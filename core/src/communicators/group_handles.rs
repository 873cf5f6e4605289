//! Groups that a program holds by handle.

use crate::{Error, ErrorClass, Group, GroupId, Result, Runtime, SessionId};

fn no_such_group() -> Error {
    Error::new(ErrorClass::Group, "the group is null, freed, or was never made")
}

impl Runtime {
    /// Gives a group a handle.
    pub fn add_group(&self, group: Group, session: Option<SessionId>) -> GroupId {
        GroupId(self.definitions.with(|all| all.groups.insert((group, session))))
    }

    /// A handle's group, and the session that it stems from.
    pub fn group(&self, id: GroupId) -> Result<(Group, Option<SessionId>)> {
        self.definitions.with(|all| all.groups.get(id.0).cloned()).ok_or_else(no_such_group)
    }

    /// Ends a handle. Communicators that have the group go on.
    pub fn free_group(&self, id: GroupId) -> Result<()> {
        let removed = self.definitions.with(|all| all.groups.remove(id.0));
        removed.map(drop).ok_or_else(no_such_group)
    }
}
