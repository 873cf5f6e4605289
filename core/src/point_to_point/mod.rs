//! Point-to-point communication: sends in every mode, receives, probes and persistent requests.

pub(crate) mod address;
pub(crate) mod buffered;
pub(crate) mod persistent;
pub(crate) mod receive;
pub(crate) mod send;

pub use address::{ANY_SOURCE, ANY_TAG, Address, MAX_TAG, PROC_NULL};
pub use buffered::BufferOwner;
pub use receive::MessageHandle;
pub use send::Mode;
