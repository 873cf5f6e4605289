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
//! This crate holds MPI's semantics, over all the layers below it. The C library is built on it.

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
compile_error!("Ironrail runs on 64-bit Linux only");

mod attribute;
pub mod collective;
mod communicator;
mod config;
mod creation;
mod data;
mod engine;
mod environment;
mod error;
mod group;
mod message;
mod persistent;
#[doc(hidden)]
pub mod raw;
mod request;
mod status;
mod topology;
pub mod window;

pub use attribute::Key;
pub use bytemuck::Pod;
pub use communicator::Communicator;
pub use creation::{OwnedCommunicator, PendingCommunicator};
pub use data::{Data, DataMut, Owned, Typed};
pub use environment::{Builder, Mpi, init, run};
pub use error::{Error, ErrorClass, Result};
pub use group::Group;
pub use ironrail_datatype as datatype;
pub use message::Message;
pub use persistent::Persistent;
pub use raw::send::Mode;
pub use raw::{Axis, Likeness, balanced_dims};
pub use request::Request;
pub use status::Status;
pub use topology::Neighbours;

/// In place of a source or a tag, accepts any.
pub const ANY: Option<u32> = None;

/// The largest tag.
pub const MAX_TAG: u32 = i32::MAX as u32;
