//! The names of the types of parameters.

use ironrail_mca::{Kind, Parameter};

/// Our names for the types, and Open MPI's.
pub(super) const TYPES: [&str; 7] = ["size", "size_t", "int", "bool", "string", "list", "choice"];

pub(super) fn open_mpi_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Size => "size_t",
        Kind::Int => "int",
        Kind::Flag => "bool",
        _ => "string",
    }
}

pub(super) fn is_of_type(parameter: &Parameter, name: &str) -> bool {
    open_mpi_type(parameter.kind) == name || parameter.kind.to_string() == name
}
