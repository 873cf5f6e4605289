//! `libmpi_abi.so.1`: the MPI 5.0 standard ABI.
//!
//! This crate turns handles, pointers and error codes into calls of `ironrail-core`, and holds
//! no logic of MPI's. Most modules are a table of C functions, from which come the `MPI_` and `PMPI_`
//! symbols and `include/mpi.h`. After a change, `IRONRAIL_UPDATE=1 cargo test -p ironrail-abi`
//! writes the header again.

#[macro_use]
mod table;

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
mod receives;
mod rma;
mod rma_synchronization;
mod runtime;
mod sends;
mod sessions;
mod status;
mod topologies;
mod windows;
