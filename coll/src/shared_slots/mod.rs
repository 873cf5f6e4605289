//! The shared memory in which the ranks of one node publish their data for each other.
//!
//! ```text
//! rank 0 | rounds finished, sleepers | slot 0: stamp, place, short data | slot 1 | ... | longer data ... |
//! rank 1 | ...
//! ```
//!
//! All ranks go through the same numbered rounds, one at a time. In a round a rank may publish once,
//! in its slot for that round, and read the others' data where it lies. A stamp shares a cache line
//! with the first 48 bytes, so short data costs each reader one cache miss. Longer data goes round a
//! buffer, so that its lines have left the readers' caches when they are written again. A reader's cache may
//! take a line for itself, so a rank avoids reading its own slot: that would be a miss too.

mod rounds;
mod sleepers;
mod streaming;
mod sync;

pub(crate) use self::rounds::{MAX_CAPACITY, SharedSlots, SlotLayout};
pub(crate) use self::streaming::{SHORTEST_STREAMED, Streamer};
