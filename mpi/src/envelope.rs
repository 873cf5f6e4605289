//! Where a message goes or comes from, and its tag.

use ironrail_core::{ANY_SOURCE, ANY_TAG, Address, PROC_NULL, error};

use crate::{Communicator, ErrorClass, Result};

/// In place of a receive's source or tag, accepts any.
pub const ANY: Selector = Selector::Any;

/// The sources or the tags that a receive accepts. A plain number stands for [`Only`](Self::Only).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    /// All of them: `MPI_ANY_SOURCE` or `MPI_ANY_TAG`.
    Any,
    /// Just this one.
    Only(u32),
}

/// A rank that may be missing, as it is beyond the edge of a grid. `Neighbour(None)` is `MPI_PROC_NULL`:
/// a send to it or a receive from it completes at once, and leaves the buffer as it is.
///
/// ```
/// use ironrail::{Axis, Neighbour};
///
/// let mpi = ironrail::init()?;
/// let line = mpi.self_comm().cartesian(&[Axis::bounded(1)])?.expect("the rank is on it");
/// let [left, right] = line.shift(0, 1)?.map(Neighbour);
/// let mut ghost = -1.0;
/// line.sendrecv(&2.5, right, 0, &mut ghost, left, 0)?;
/// assert_eq!(ghost, -1.0);
/// # Ok::<(), ironrail::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Neighbour(pub Option<u32>);

mod sealed {
    pub trait Numbered: Copy {
        /// Its number, or else the constant that C has for it. `any` is the wildcard's.
        fn number(self, any: i32) -> Result<u32, i32>;
    }
}

use sealed::Numbered;

impl Numbered for u32 {
    #[inline(always)]
    fn number(self, _: i32) -> Result<u32, i32> {
        Ok(self)
    }
}

impl Numbered for Selector {
    #[inline(always)]
    fn number(self, any: i32) -> Result<u32, i32> {
        match self {
            Self::Any => Err(any),
            Self::Only(number) => Ok(number),
        }
    }
}

impl Numbered for Neighbour {
    #[inline(always)]
    fn number(self, _: i32) -> Result<u32, i32> {
        self.0.ok_or(PROC_NULL)
    }
}

/// Where a message goes: a rank, or a [`Neighbour`].
#[diagnostic::on_unimplemented(
    message = "a message cannot be sent to a `{Self}`",
    label = "expected a rank, which is a `u32`, or a `Neighbour`",
    note = "for an `Option<u32>` from `shift`, write `Neighbour(rank)`; a send to `Neighbour(None)` completes at once"
)]
pub trait Destination: Numbered {}
impl Destination for u32 {}
impl Destination for Neighbour {}

/// Where a message comes from: a rank, a [`Neighbour`], or [`ANY`].
#[diagnostic::on_unimplemented(
    message = "a message cannot be received from a `{Self}`",
    label = "expected a rank, which is a `u32`, a `Neighbour` or `ANY`",
    note = "for an `Option<u32>` from `shift`, write `Neighbour(rank)`; a receive from `Neighbour(None)` completes at once",
    note = "if `None` is to mean any source, write `rank.map_or(ANY, Selector::Only)`"
)]
pub trait Source: Numbered {}
impl Source for u32 {}
impl Source for Neighbour {}
impl Source for Selector {}

/// The tag of a receive: a number, or [`ANY`].
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is not a tag",
    label = "expected a `u32` or `ANY`"
)]
pub trait Tag: Numbered {}
impl Tag for u32 {}
impl Tag for Selector {}

impl Communicator<'_> {
    #[inline(always)]
    pub(crate) fn member(&self, rank: u32) -> Result<i32> {
        if rank < self.peers {
            Ok(rank as i32)
        } else {
            Err(error::no_such_rank(ErrorClass::Rank, rank.into(), self.peers))
        }
    }

    #[inline(always)]
    pub(crate) fn address(&self, rank: impl Numbered, tag: impl Tag) -> Result<Address> {
        let checked_tag = |tag: u32| i32::try_from(tag).map_err(|_| error::bad_tag(tag.into()));
        Ok(Address {
            comm: self.id,
            rank: rank.number(ANY_SOURCE).map_or_else(Ok, |rank| self.member(rank))?,
            tag: tag.number(ANY_TAG).map_or_else(Ok, checked_tag)?,
        })
    }
}
