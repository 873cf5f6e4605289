//! The datatypes, reduction operations and groups that a program holds by handle.
//!
//! Traffic never looks one up, so they have a lock of their own and belong to no worker.

use ironrail_handles::Table;

use crate::collectives::user_op::UserOp;
use crate::datatypes::table::TypeTable;
use crate::{Group, SessionId};

#[derive(Default)]
pub(crate) struct Definitions {
    pub(crate) types: TypeTable,
    pub(crate) ops: Table<UserOp>,
    /// Each with the session that it stems from.
    pub(crate) groups: Table<(Group, Option<SessionId>)>,
}
