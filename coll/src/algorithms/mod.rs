//! Pure functions from a rank, a group's size and the arguments to a schedule.
//!
//! Each appends to a draft and ends its last round, so that they can be put end to end. Messages
//! between two ranks match in order, which is why one tag serves a whole collective. Empty
//! messages are sent like any other, so that counts that disagree are noticed.

pub(crate) mod allgather;
pub(crate) mod allreduce;
pub(crate) mod alltoall;
pub(crate) mod barrier;
pub(crate) mod broadcast;
mod butterfly;
pub(crate) mod gather;
pub(crate) mod neighbour;
pub(crate) mod reduce;
pub(crate) mod reduce_scatter;
pub(crate) mod scan;
pub(crate) mod scatter;
mod tree;

use crate::schedule::Span;

/// The ranks that an algorithm runs on, numbered from 0: one side of a team, or some of it.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a> {
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// Their ranks in the team, unless they are all of it.
    pub(crate) members: Option<&'a [u32]>,
}

impl Group<'_> {
    pub(crate) fn peer(self, rank: u32) -> u32 {
        self.members.map_or(rank, |members| members[rank as usize])
    }

    /// The rank `distance` places after this one, around a ring. The distance is at most the size.
    fn ahead(self, distance: u32) -> u32 {
        (self.rank + distance) % self.size
    }

    fn behind(self, distance: u32) -> u32 {
        self.ahead(self.size - distance)
    }
}

/// The operands of a reduction at one rank.
#[derive(Clone, Copy)]
pub(crate) struct Vectors {
    /// Only read, unless it is the output.
    pub(crate) input: Span,
    /// `None` at a rank that gets no result.
    pub(crate) output: Option<Span>,
    /// Data is cut only at multiples of this.
    pub(crate) element: usize,
}

/// The powers of two below `size`, ascending.
fn distances(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..u32::BITS).map(|bit| 1 << bit).filter(move |&distance| distance < size)
}

/// Where part `index` starts, if `len` bytes are cut into `parts` of whole elements.
fn cut(len: usize, element: usize, parts: u32, index: u32) -> usize {
    ((len / element) as u128 * u128::from(index) / u128::from(parts)) as usize * element
}

/// `len` bytes in pieces of at most `segment`; one piece if there are none.
fn segments(len: usize, segment: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..len.max(1)).step_by(segment).map(move |start| start..len.min(start.saturating_add(segment)))
}
