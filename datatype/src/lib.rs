//! MPI's datatypes, a cursor that packs and unpacks them from any byte, and reduction kernels.
//!
//! A [`Datatype`] stands for a type map, but takes memory in proportion to its description. Its
//! constructors take their arguments in the standard's order. This crate uses no other crate of
//! Ironrail.
//!
//! ```
//! use ironrail_datatype::{Cursor, Datatype, Primitive};
//!
//! let matrix: [[u8; 3]; 3] = [[1, 2, 3], [4, 5, 6], [7, 8, 9]];
//! let column = Datatype::vector(3, 1, 3, &Datatype::primitive(Primitive::U8))?;
//! assert_eq!(column.span(1), Some(0..7));
//!
//! let mut last_two = [0; 2];
//! // SAFETY: the span of one column lies within the matrix.
//! unsafe { Cursor::new(&column, 1).pack(matrix.as_ptr().cast(), &mut last_two) };
//! assert_eq!(last_two, [4, 7]);
//! # Ok::<(), ironrail_datatype::Error>(())
//! ```

mod array;
mod balance;
mod bounds;
mod buffer;
mod construct;
mod copy;
mod cursor;
mod datatype;
mod element;
mod float;
mod kernel;
mod layout;
mod long_copy;
mod pinned_layout;
mod primitive;
mod runs;
mod signature;
mod small_copy;

pub use array::{Distribution, Order};
pub use buffer::Buffer;
pub use cursor::Cursor;
pub use datatype::Datatype;
pub use float::{FloatCaller, FloatMode};
pub use kernel::{Kernel, Op};
pub use long_copy::{amd_family, kernel_copy_is_slow};
/// The offset of a field, as [`pin_layout!`] measures it.
pub use memoffset::offset_of;
pub use primitive::Primitive;
pub use runs::{RunSummary, Strided};
pub use small_copy::copy_small;

/// Arguments from which no datatype can be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size, displacement or bound does not fit in an `isize`.
    #[error("the datatype's size or bounds do not fit in an address; check its counts and strides")]
    Overflow,
    /// Slices that describe the same blocks or dimensions differ in length.
    #[error("the arrays that describe the datatype must all have the same length")]
    LengthMismatch,
    /// An array type has no dimensions.
    #[error("an array datatype needs at least one dimension")]
    NoDimensions,
    /// A subarray reaches outside its array.
    #[error(
        "in dimension {dimension}, the subarray's start plus its size exceeds the array's size"
    )]
    OutsideArray {
        /// The dimension, counted from 0.
        dimension: usize,
    },
    /// The process grid does not have as many places as there are processes.
    #[error("the product of the process grid's dimensions must be the number of processes")]
    GridMismatch,
    /// The rank is not below the number of processes.
    #[error("the rank must be below the number of processes")]
    RankOutsideGrid,
    /// A distribution's block size is zero, or too small for one block each to cover the array.
    #[error("in dimension {dimension}, the blocks are too small to cover the array")]
    BlockTooSmall {
        /// The dimension, counted from 0.
        dimension: usize,
    },
}
