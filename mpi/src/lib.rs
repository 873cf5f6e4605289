//! MPI for Rust programs, with no system MPI needed.
//!
//! Start a program with `ironrail run -n 4 PROGRAM`. Without a launcher it is a job of one rank.
//!
//! ```
//! ironrail::run(|mpi| {
//!     let world = mpi.world();
//!     let (rank, size) = (world.rank(), world.size());
//!
//!     // Pass each rank's number around a ring.
//!     let sending = world.isend(vec![rank], (rank + 1) % size, 0)?;
//!     let mut left = [0u32];
//!     let status = world.recv(&mut left, ironrail::ANY, 0)?;
//!     sending.wait()?;
//!     assert_eq!(left[0], status.source());
//!
//!     world.barrier()
//! })?;
//! # Ok::<(), ironrail::Error>(())
//! ```
//!
//! | feature | adds |
//! |---|---|
//! | `serde` | `send_value`, `gather_value` and their kin, for any value that serde can write |
//! | `ndarray` | arrays and views as buffers; strided ones are not copied first |
//! | `num-complex`, `half` | those crates' numbers, in messages and reductions |
//!
//! This crate is the safe API alone. MPI's semantics are in `ironrail-core`, which the C library uses too.
//! Of the layers below that, it uses only the types that it re-exports.

// The derive names this crate as its users do.
extern crate self as ironrail;

#[cfg(feature = "ndarray")]
mod arrays;
mod attribute;
pub mod collective;
mod communicator;
mod creation;
mod data;
mod dynamic;
mod envelope;
mod environment;
pub mod file;
mod flight;
mod group;
mod label;
mod message;
mod owner;
mod parked;
mod partitioned;
mod persistent;
mod plain;
mod portable;
mod recovery;
mod request;
mod scalar;
mod scope;
#[cfg(feature = "serde")]
mod serialized;
mod status;
mod testing;
mod topology;
pub mod window;

pub use attribute::Key;
pub use collective::{Each, InPlace, Split};
pub use communicator::Communicator;
pub use creation::{OwnedCommunicator, PendingCommunicator};
pub use data::{Borrowed, Data, DataMut, Owned, Typed, pack, unpack};
pub use dynamic::{Port, Program};
pub use envelope::{ANY, Destination, Neighbour, Selector, Source, Tag};
pub use environment::{Builder, Mpi, init, run};
pub use group::Group;
pub use ironrail_core::{
    Axis, Edge, Error, ErrorClass, Likeness, MAX_TAG, Mode, Result, balanced_dims,
};
pub use ironrail_macros::Plain;
/// Makes a function a test that runs on several ranks, under `cargo test` or nextest, with no launcher.
///
/// Each rank is a process. If one panics, returns an error or crashes, the others are ended, and the
/// test fails with what that rank printed. It also fails after `timeout` seconds, 120 by default.
/// `ranks` is a number up to 256, 2 by default, or an array of them for a run with each.
///
/// ```
/// use ironrail::collective::op::Sum;
///
/// #[ironrail::test(ranks = [1, 4], timeout = 30)]
/// fn every_rank_is_counted(mpi: &ironrail::Mpi) -> ironrail::Result<()> {
///     let mut total = [0];
///     mpi.world().allreduce(&[1u32], &mut total, Sum)?;
///     assert_eq!(total, [mpi.world().size()]);
///     Ok(())
/// }
/// ```
pub use ironrail_macros::test;
pub use message::Message;
pub use partitioned::{Partition, PartitionedReceive, PartitionedSend};
pub use persistent::Persistent;
pub use plain::{Plain, datatype_of};
pub use portable::{pack_external, unpack_external};
pub use request::{InFlight, Request, wait_any};
pub use scalar::Scalar;
pub use scope::{Scope, Scoped};
pub use status::Status;
pub use topology::Neighbours;
pub use {
    ironrail_bml as bml, ironrail_btl as btl, ironrail_coll as coll, ironrail_datatype as datatype,
    ironrail_io as io, ironrail_mca as mca, ironrail_osc as osc, ironrail_pml as pml,
    ironrail_rte as rte,
};

/// What the code that the macros write refers to.
#[doc(hidden)]
pub mod macro_support {
    pub use ironrail_core::Buffer;

    pub use crate::collective::operands::sealed::Holds;
    pub use crate::data::sealed::{Readable, Writable};
    pub use crate::plain::Shape;
    pub use crate::testing::run_test;
}
