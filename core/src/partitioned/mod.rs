//! Partitioned point-to-point communication.

mod calls;
pub(crate) mod pairing;
pub(crate) mod transfer;
