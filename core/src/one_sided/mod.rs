//! One-sided communication: windows, epochs, and put, get and accumulate. The data moves in
//! [`ironrail_osc`].

pub(crate) mod abandoned;
pub(crate) mod access;
pub(crate) mod entry;
pub(crate) mod epoch;
pub(crate) mod window;

pub use access::{Access, Target, accumulation};
pub use entry::WindowAttributes;
