//! Collective operations, as schedules.
//!
//! An algorithm is a pure function from a rank, a size and the arguments to rounds of sends and
//! receives. A [`Team`] keeps the schedules that it has used, and one [`Executor`] runs them all.
//! This crate may use `pml` and what lies under it.
//!
//! ```
//! use ironrail_btl::Transports;
//! use ironrail_coll::{Config, Executor, Team};
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_pml::{Context, Pml};
//! use ironrail_rte::Rank;
//!
//! let mut registry = Registry::new(Settings::new());
//! let pml_config = ironrail_pml::Config::resolve(&mut registry);
//! let mut pml = Pml::new(&pml_config, Transports::new(Rank(0)), 1, |_| Err("no peers".into()))?;
//! let mut team = Team::new(&Config::resolve(&mut registry), Context(1), 0, 1, Rank)?;
//!
//! let mut executor = Executor::new();
//! let barrier = executor.barrier(&mut team, &mut pml);
//! while executor.take(&barrier).transpose()?.is_none() {
//!     pml.progress();
//!     executor.progress(&mut pml);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algorithms;
mod config;
mod executor;
mod schedule;
mod team;

pub use config::Config;
pub use executor::{Executor, Run};
pub use team::Team;

/// A collective was refused, or went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The parameters leave no component to use.
    #[error(
        "no coll component is left: allow nbc in the coll parameter, at a priority of 0 or more"
    )]
    NoComponent,
    /// A root, or a team's own rank, is not below the team's size.
    #[error("there is no rank {rank} among {size}")]
    NoSuchRank {
        /// The rank that was named.
        rank: u32,
        /// The team's size.
        size: u32,
    },
    /// The ranks did not agree on how much data there is.
    #[error("{sent} bytes came for a buffer of {room}; all ranks must give the same amount")]
    Truncated {
        /// What a peer sent.
        sent: usize,
        /// What this rank had room for.
        room: usize,
    },
    /// A message could not be sent.
    #[error(transparent)]
    Message(#[from] ironrail_pml::Error),
}
