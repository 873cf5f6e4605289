//! MPI's semantics with C's argument types. The safe Rust API (`ironrail`) and the C library are both
//! thin layers over this crate, whose interface may change in any release.
//!
//! It may use every layer below it: `mca`, `rte`, `datatype`, `handles`, `btl`, `bml`, `pml`, `coll`, `osc` and `io`. It
//! knows nothing of any language's bindings, and keeps no global state: a [`Runtime`] is one rank, and
//! every MPI call is one of its methods. There is a module for each chapter of the standard.
//!
//! ```
//! use ironrail_core::{Address, Buffer, CommId, Completion, Mode, Runtime};
//!
//! let job = ironrail_rte::in_process(1).pop();
//! let runtime = Runtime::start(ironrail_mca::Settings::new(), job)?;
//! let myself = Address { comm: CommId::WORLD, rank: 0, tag: 7 };
//! let (sent, mut received) = (*b"ping", [0u8; 4]);
//! // SAFETY: both arrays are left alone until their operations are complete.
//! let mut request = unsafe {
//!     let request = runtime.irecv(myself, Buffer::bytes(received.as_mut_ptr(), 4))?;
//!     runtime.send(myself, Buffer::bytes(sent.as_ptr(), 4), Mode::Standard)?;
//!     request
//! };
//! let status = runtime.complete_one(Completion::Wait, &mut request)?;
//! assert_eq!((status.map(|status| status.tag), received), (Some(7), sent));
//! runtime.finalize()?;
//! # Ok::<(), ironrail_core::Error>(())
//! ```
//!
//! # Buffers
//!
//! Calls that take a [`Buffer`] are `unsafe`. Its memory must stay alive until the operation
//! completes; until then nothing may write a send's memory, or use a receive's.

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
compile_error!("Ironrail runs on 64-bit Linux only");

pub mod collectives;
pub mod communicators;
mod config;
pub mod datatypes;
mod definitions;
pub mod dynamic;
mod engine;
pub mod environment;
pub mod error;
mod faults;
pub mod files;
mod handles;
pub mod info;
mod lock;
mod names;
mod objects;
pub mod one_sided;
pub mod partitioned;
pub mod point_to_point;
pub mod requests;
mod runtime;
pub mod tools;
pub mod topologies;
mod worker;

pub use collectives::{
    CommLayout, ROOT, Role, TypedFunction, kernel, predefined_reduction, reduce_local,
};
pub use communicators::{
    Callbacks, Edge, Group, HARDWARE_HINT, Likeness, Object, SplitType, Value, hardware_resources,
};
pub use config::{Components, Config};
pub use datatypes::{Derivation, FIRST_ADDRESS, NamedRuns, Part, Scalar, describe_buffer};
pub use dynamic::{Child, Spawned};
pub use environment::{Codes, ErrorHandler, Handlers, ObjectKind, UserHandler};
pub use error::{Error, ErrorClass, Result};
pub use files::{FileAccess, OpenFile};
pub use handles::{CommId, FileId, GroupId, OpId, SessionId, TypeId};
pub use info::{Info, Infos};
pub use ironrail_coll::{
    Blocks, Call, ExchangeCall, Operation as Collective, Reduction, ShortCall, Side,
};
pub use ironrail_osc::{Lock, Memory, Operation, Update, Window};
pub use ironrail_pml::Buffer;
pub use one_sided::{Access, Target, WindowAttributes, accumulation};
pub use point_to_point::{
    ANY_SOURCE, ANY_TAG, Address, BufferOwner, MAX_TAG, MessageHandle, Mode, PROC_NULL,
};
pub use requests::{Completion, Hooks, Request, Status, StoredRequest};
pub use runtime::{OnBadSettings, Runtime};
pub use tools::{COUNTERS, ControlVariables, VariableType, describe_counter, number_of};
pub use topologies::{Adjacency, Axis, Graph, Grid, Neighbour, Topology, balanced_dims};
