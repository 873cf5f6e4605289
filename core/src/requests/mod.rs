//! Requests of every kind, their completion, and generalized requests.

mod completion;
mod generalized;
pub(crate) mod handle;
pub(crate) mod persistent;
mod release;
pub(crate) mod special;
mod state;
pub(crate) mod status;

pub use completion::Completion;
pub use handle::{Request, StoredRequest};
pub use special::Hooks;
pub use status::Status;
