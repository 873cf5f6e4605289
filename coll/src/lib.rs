//! Collective operations, as schedules.
//!
//! An algorithm is a pure function from a rank, a size and the arguments to rounds of sends,
//! receives, copies and reductions. A [`Team`] keeps the schedules that it has used, and one
//! [`Executor`] runs them all: blocking, non-blocking and persistent calls differ only in who
//! waits. This crate may use `pml` and what lies under it.
//!
//! ```
//! use std::sync::Arc;
//!
//! use ironrail_btl::Transports;
//! use ironrail_coll::{Call, Config, Executor, Reduction, Team};
//! use ironrail_datatype::{Kernel, Op, Primitive};
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_pml::{Buffer, Context, Pml};
//! use ironrail_rte::Rank;
//!
//! let mut registry = Registry::new(Settings::new());
//! let pml_config = ironrail_pml::Config::resolve(&mut registry);
//! let mut pml = Pml::new(&pml_config, Transports::new(Rank(0)), 1, |_| Err("no peers".into()))?;
//! let mut team = Team::new(&Config::resolve(&mut registry), Context(1), 0, Arc::new(0..1))?;
//!
//! let (mine, mut total) = ([1u8, 2], [0u8; 2]);
//! let call = Call::Allreduce {
//!     input: Some(Buffer::bytes(mine.as_ptr(), 2)),
//!     output: Buffer::bytes(total.as_mut_ptr(), 2),
//!     reduction: Reduction::Builtin(Kernel::new(Op::Sum, &Primitive::U8.into()).unwrap()),
//! };
//! let mut executor = Executor::new();
//! // SAFETY: both arrays are left alone until the run has completed.
//! let run = unsafe { executor.start(&mut team, &mut pml, call) }?;
//! while executor.take(&run).transpose()?.is_none() {
//!     pml.progress();
//!     executor.progress(&mut pml);
//! }
//! assert_eq!(total, [1, 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algorithms;
mod block_spans;
mod builder;
mod call;
mod checked_call;
mod component;
mod config;
mod error;
mod executor;
mod key;
mod nbc;
mod node_map;
mod operation;
mod outside;
mod reduction;
mod schedule;
mod self_component;
mod shared_slots;
mod sm;
mod team;
mod team_info;

pub use builder::{Region, Schedule, ScheduleBuilder};
pub use call::{Blocks, Call, Root};
pub use config::Config;
pub use error::Error;
pub use executor::{Executor, Prepared, ReductionJob, Run};
pub use key::SplitCall;
pub use operation::Operation;
pub use outside::{Component, Outline};
pub use reduction::{Reduction, UserFunction};
pub use sm::locality::Locality;
pub use team::Team;
pub use team::exchange::{Exchange, ExchangeCall};
pub use team::shm_setup::ShmSetup;
pub use team::short::{ShortCall, ShortRun, Side};
pub use team_info::Members;
