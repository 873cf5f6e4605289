//! The shared memory in which the ranks of one node publish their data for each other.
//!
//! ```text
//! rank 0 | rounds finished | slot 0: stamp, data... | slot 1 | slot 2 | slot 3 |
//! rank 1 | ...
//! ```
//!
//! All ranks go through the same numbered rounds, one at a time. In a round a rank may publish once,
//! in its slot for that round, and read the others' data where it lies. A stamp shares a cache line
//! with the first 48 bytes, so short data costs each reader one cache miss. A reader's cache may
//! take the line for itself, so a rank avoids reading its own slot: that would be a miss too.

mod rounds;
mod streaming;
mod sync;

pub(crate) use self::rounds::{FIRST_LINE, MAX_CAPACITY, SharedSlots, SlotAddresses};
pub(crate) use self::streaming::{Streamer, copy_to_slot};
