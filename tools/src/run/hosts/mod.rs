//! The hosts of a job, and which rank runs on which.

pub(super) mod allocation;
pub(super) mod file;
pub(super) mod host;
pub(super) mod hostfile;
pub(super) mod mapping;
mod ranges;
mod rankfile;
mod selection;
#[cfg(test)]
mod tests;
pub(super) mod values;
