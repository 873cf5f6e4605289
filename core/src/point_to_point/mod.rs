//! Point-to-point communication: sends in every mode, receives, probes and persistent requests.

pub(crate) mod address;
pub(crate) mod attached;
mod buffered;
mod mode;
mod persistent;
mod receive;
mod resolve;
mod send;

pub use address::{ANY_SOURCE, ANY_TAG, Address, MAX_TAG, PROC_NULL};
pub use attached::BufferOwner;
pub use mode::Mode;
pub use receive::MessageHandle;
