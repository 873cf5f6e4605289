//! Collective communication, blocking, non-blocking and persistent, and reduction operations. The
//! algorithms are in [`ironrail_coll`].

pub(crate) mod calls;
pub(crate) mod closures;
pub(crate) mod reductions;

pub use calls::{CommLayout, ROOT, Role};
pub use reductions::{OpId, TypedFunction, kernel, predefined_reduction, reduce_local};
