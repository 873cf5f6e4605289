//! Groups, contexts, communicators and attribute caching.

pub(crate) mod attributes;
pub(crate) mod communicator;
pub(crate) mod creation;
pub(crate) mod group;
pub(crate) mod table;

pub use attributes::{Callbacks, Object, Value};
pub use creation::{Edge, HARDWARE_HINT, SplitType};
pub use group::{Group, GroupId, Likeness};
pub use table::CommId;
