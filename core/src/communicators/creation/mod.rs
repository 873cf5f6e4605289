//! Making and freeing communicators.
//!
//! Every constructor works out its groups, [exchanges](exchange) what a rank cannot know alone, and then holds
//! an [`agreement`]. A rank that is in no new communicator gets `None`.

pub(crate) mod agreement;
mod constructors;
mod exchange;
mod intercomm;
pub(crate) mod introductions;
pub(crate) mod messages;
mod split;
mod split_type;
mod topology;
mod tree;

pub use split_type::{HARDWARE_HINT, SplitType, hardware_resources};
pub use topology::Edge;
