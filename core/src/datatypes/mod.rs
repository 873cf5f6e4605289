//! Datatypes: the handles of derived ones, their decoding, and external32. The type maps themselves
//! are in [`ironrail_datatype`].

pub(crate) mod derivation;
pub(crate) mod external32;
mod handles;
pub(crate) mod table;

pub use derivation::{Derivation, NamedRuns, Part};
pub use external32::Scalar;
pub use handles::{FIRST_ADDRESS, describe_buffer};
