//! Requests of every kind, their completion, and generalized requests.

pub(crate) mod completion;
pub(crate) mod request;
pub(crate) mod special;

pub use completion::Completion;
pub use request::{Request, Status};
pub use special::Hooks;
