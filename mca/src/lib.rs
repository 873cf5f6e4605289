//! Run-time parameters and the selection of components.
//!
//! [`Settings`] holds what users wrote, as text, each with its [`Source`]. The other crates
//! declare their parameters in a [`Registry`], which gives back typed values at once and keeps
//! every complaint for one report. This crate uses no other crate of Ironrail.
//!
//! ```
//! use ironrail_mca::{Registry, Settings};
//!
//! let mut settings = Settings::new();
//! settings.set("btl_eager_limit", "32k");
//! settings.set("btl", "^verbs");
//!
//! let mut registry = Registry::new(settings);
//! let filter = registry.components("btl", &[("sm", "Shared memory"), ("verbs", "RDMA")]);
//! let limit = registry
//!     .scope("btl", "sm")
//!     .size("eager_limit", 4096)
//!     .help("Largest message that is sent without waiting for its receiver")
//!     .inherit()
//!     .get();
//! registry.check()?;
//!
//! assert_eq!(limit, 32 * 1024);
//! assert!(filter.allows("sm") && !filter.allows("verbs"));
//! # Ok::<(), ironrail_mca::Error>(())
//! ```

mod declare;
mod error;
mod file;
pub mod launch;
mod names;
mod prefix;
mod registry;
mod select;
mod settings;
mod value;
mod variables;

pub use declare::{Declaration, PerDevice, Scope};
pub use error::Error;
pub use names::component as component_name;
pub use prefix::install_prefix;
pub use registry::PriorityStatus;
pub use registry::{Component, Framework, Kind, Parameter, Registry};
pub use select::{Filter, by_priority, most_exclusive};
pub use settings::{Location, Settings, Source};
pub use value::parse_size;
