//! Partitioned point-to-point communication.

pub(crate) mod calls;
pub(crate) mod pairing;
