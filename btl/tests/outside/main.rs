//! Modules from another crate.

mod short_send;
mod violations;
