//! The lock around the engine, and around the tables that stand apart from it.

pub(crate) mod biased;
pub(crate) mod sync;
