//! The hosts of a job, and which rank runs on which.

mod file;
pub(super) mod host;
pub(super) mod hostfile;
pub(super) mod map_by;
pub(super) mod mapping;
mod rankfile;
#[cfg(test)]
mod tests;
pub(super) mod values;
