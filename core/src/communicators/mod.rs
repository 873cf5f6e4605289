//! Groups, contexts, communicators and attribute caching.

pub(crate) mod attribute_table;
mod attributes;
pub(crate) mod communicator;
pub(crate) mod context;
pub(crate) mod creation;
pub(crate) mod group;
mod group_handles;
mod queries;
pub(crate) mod row;
pub(crate) mod table;

pub use attribute_table::{Callbacks, Object, Value};
pub use creation::{Edge, HARDWARE_HINT, SplitType, hardware_resources};
pub use group::{Group, Likeness};
