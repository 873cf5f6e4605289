//! `libmpi_abi.so.1`: the MPI 5.0 standard ABI.
//!
//! This crate turns handles, pointers and error codes into calls of `ironrail-core`, and holds
//! no logic of MPI's. Each module is a table of C functions, from which come the `MPI_` and `PMPI_`
//! symbols and `include/mpi.h`. After a change, `IRONRAIL_UPDATE=1 cargo test -p ironrail-abi`
//! writes the header again.

#[macro_use]
mod table;

mod absent;
mod accesses;
mod arguments;
mod attributes;
mod buffers;
mod callbacks;
mod codes;
mod collectives;
mod communicators;
mod completion;
mod constants;
#[cfg(test)]
mod coverage;
mod datatypes;
mod decoding;
mod environment;
mod epochs;
mod errors;
mod generalized;
mod groups;
mod handles;
#[cfg(test)]
mod header;
mod info;
mod integers;
mod life_cycle;
mod named_types;
mod ops;
mod packing;
mod partitions;
mod predefined;
mod receives;
mod sends;
mod sessions;
mod status;
mod tools;
mod topologies;
mod unsupported;
mod windows;
