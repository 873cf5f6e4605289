//! Broadcasts.

use super::{ahead, distances};
use crate::schedule::{Schedule, Step};

/// Counting from the root, a rank's parent is its number without the lowest set bit. It serves its
/// largest subtree first.
pub(crate) fn binomial(rank: u32, size: u32, root: u32, len: usize) -> Schedule {
    let place = ahead(rank, size - root, size);
    let mut schedule = Schedule::new();
    let mut subtree = size;
    if place != 0 {
        subtree = (1 << place.trailing_zeros()).min(size - place);
        schedule.push(vec![Step::receive(ahead(root, place & (place - 1), size), 0..len)]);
    }
    let child = |distance| Step::send(ahead(rank, distance, size), 0..len);
    schedule.push(distances(subtree).rev().map(child).collect());
    schedule
}
