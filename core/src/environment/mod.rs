//! The environment: start-up, finalizing, sessions, error handlers and error codes.

pub(crate) mod error_codes;
pub(crate) mod error_handlers;
pub(crate) mod finalize;
pub(crate) mod job_settings;
pub(crate) mod launcher;
mod locality_tree;
pub(crate) mod node_map;
mod other_jobs;
mod placement;
pub(crate) mod sessions;
pub(crate) mod startup;
pub(crate) mod startup_state;

pub use error_codes::Codes;
pub use error_handlers::{ErrorHandler, Handlers, ObjectKind, UserHandler};
