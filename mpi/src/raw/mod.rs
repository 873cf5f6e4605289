//! MPI's semantics with C's argument types, under both the safe API and the C library.
//! Unstable: it may change in any release.
//!
//! Calls that take a [`Buffer`] are `unsafe`. Its memory must stay alive until the operation
//! completes; until then nothing may write a send's memory, or use a receive's.

mod access;
mod attributes;
pub(crate) mod buffered;
mod codes;
mod collective;
pub(crate) mod comms;
mod communicator;
mod completion;
pub(crate) mod creation;
mod derivation;
pub(crate) mod diagnosis;
mod disconnection;
mod epoch;
mod external;
mod group;
mod handler;
mod info;
mod joining;
mod leaving;
pub(crate) mod operations;
mod pairing;
mod partitioned;
pub(crate) mod persistent;
mod receive;
mod report;
mod request;
mod runtime;
pub(crate) mod send;
pub(crate) mod special;
pub(crate) mod survey;
pub(crate) mod table;
mod terms;
mod topology;
pub(crate) mod types;
mod variables;
pub(crate) mod window;

pub use access::{Access, Target, accumulation};
pub use attributes::{Callbacks, Object, Value};
pub use buffered::BufferOwner;
pub use codes::{Codes, LAST_PREDEFINED_CODE};
pub use collective::{ROOT, Role, Seat};
pub use comms::CommId;
pub use completion::Completion;
pub use creation::{Edge, HARDWARE_HINT, SplitType};
pub use derivation::{Derivation, Part};
pub use disconnection::SessionId;
pub use external::Scalar;
pub use group::{Group, GroupId, Likeness};
pub use handler::{ErrorHandler, Handlers, ObjectKind, UserHandler};
pub use info::{Info, Infos};
pub use ironrail_coll::{Blocks, Call, Reduction};
pub use ironrail_osc::{Lock, Memory, Window};
pub use ironrail_pml::Buffer;
pub use operations::{OpId, TypedFunction, kernel, predefined_reduction, reduce_local};
pub use receive::MessageHandle;
pub use request::{Request, Status};
pub(crate) use runtime::Refusal;
pub use runtime::Runtime;
pub use special::Hooks;
pub use table::Table;
pub use topology::{Adjacency, Axis, Graph, Grid, Neighbour, Topology, balanced_dims};
pub use types::{FIRST_ADDRESS, TypeId};
pub use variables::{COUNTERS, Controls, Form, describe_counter, number_of};
pub use window::Facts;

pub use crate::config::{Components, Config};
pub use crate::plain::Shape;
pub use crate::testing::run_test;

/// In place of a source, accepts any.
pub const ANY_SOURCE: i32 = -1;
/// In place of a tag, accepts any.
pub const ANY_TAG: i32 = -2;
/// In place of a peer, makes the call do nothing.
pub const PROC_NULL: i32 = -3;

/// The other end of a point-to-point call.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// The communicator.
    pub comm: CommId,
    /// A rank in it, [`PROC_NULL`] or, for a receive, [`ANY_SOURCE`].
    pub rank: i32,
    /// A tag or, for a receive, [`ANY_TAG`].
    pub tag: i32,
}
