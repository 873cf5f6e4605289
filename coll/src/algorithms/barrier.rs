//! Barriers.

use super::{ahead, distances};
use crate::schedule::{Schedule, Step};

/// In round k each rank tells the one 2^k places on, so that after it each has heard, directly or
/// not, from the 2^(k+1) - 1 ranks before it.
pub(crate) fn dissemination(rank: u32, size: u32) -> Schedule {
    let round = |distance| {
        let (next, previous) = (ahead(rank, distance, size), ahead(rank, size - distance, size));
        vec![Step::send(next, 0..0), Step::receive(previous, 0..0)]
    };
    distances(size).map(round).collect()
}
