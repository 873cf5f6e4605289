//! The C library: `libmpi_abi.so.1` for the MPI 5.0 standard ABI and, from the same sources, the libraries for
//! MPICH's ABI and Open MPI's.
//!
//! This crate turns handles, pointers and error codes into calls of `ironrail-core`, and holds
//! no logic of MPI's. Most modules are a table of C functions, from which come the `MPI_` and `PMPI_`
//! symbols and the headers. After a change, `IRONRAIL_UPDATE=1 cargo test -p ironrail-abi`
//! writes the headers again.

// The unit tests make the headers of all three, so they are built once.
#![cfg(any(not(test), abi = "standard"))]

#[macro_use]
mod table;

mod abis;
mod arguments;
mod attributes;
mod buffers;
mod call_error;
mod callbacks;
mod collectives;
mod communicators;
mod completion;
mod constants;
mod datatype_handles;
mod datatypes;
mod decoding;
mod dynamic;
mod environment;
mod error_classes;
mod error_codes;
mod errors;
mod external32;
mod faults;
mod files;
mod fortran;
mod generalized;
mod groups;
mod handle_conversion;
mod handles;
#[cfg(test)]
mod header;
mod info;
mod life_cycle;
mod mpi_t;
mod named_types;
mod ops;
mod packing;
mod partitions;
mod predefined;
#[cfg(test)]
mod prototype;
mod ranks;
mod receives;
mod request_handles;
mod rma;
mod rma_synchronization;
mod runtime;
mod sends;
mod sessions;
mod standard_classes;
mod status;
mod topologies;
mod windows;
