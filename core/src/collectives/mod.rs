//! Collective communication, blocking, non-blocking and persistent, and reduction operations. The
//! algorithms are in [`ironrail_coll`].

pub(crate) mod calls;
pub(crate) mod closures;
mod reductions;
mod short;
pub(crate) mod user_op;

pub use calls::{CommLayout, ROOT, Role};
pub use reductions::{kernel, predefined_reduction, reduce_local};
pub use user_op::TypedFunction;
