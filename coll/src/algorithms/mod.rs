//! Pure functions from a rank, a team's size and the arguments to a schedule.

pub(crate) mod barrier;
pub(crate) mod broadcast;

/// The powers of two below `size`, ascending.
fn distances(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..u32::BITS).map(|bit| 1 << bit).filter(move |&distance| distance < size)
}

/// The rank `distance` places after `rank`, around a ring of `size`.
fn ahead(rank: u32, distance: u32, size: u32) -> u32 {
    ((u64::from(rank) + u64::from(distance)) % u64::from(size)) as u32
}
