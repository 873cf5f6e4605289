//! The buffers of collectives, as C describes them.

use std::ffi::c_int;

use ironrail_core::{Blocks, Buffer, Error, ErrorClass, FIRST_ADDRESS, Result, Runtime};

use crate::arguments::{self, IN_PLACE, In, Memory};
use crate::handles::Datatype;

/// A type of count, and the type of the displacements that go with it.
pub(crate) trait CountType: Copy + Into<i64> {
    type Displacement: Copy + TryInto<isize>;
}

impl CountType for c_int {
    type Displacement = c_int;
}

impl CountType for i64 {
    type Displacement = isize;
}

pub(crate) type Displacements<C> = In<<C as CountType>::Displacement>;

#[cold]
fn too_large() -> Error {
    Error::new(ErrorClass::Count, "the blocks do not fit in memory")
}

/// The sum of some counts.
pub(crate) fn total_count(counts: &[usize]) -> Result<i64> {
    counts.iter().try_fold(0i64, |sum, &count| sum.checked_add(count as i64)).ok_or_else(too_large)
}

/// The total count of `blocks` blocks of `count` elements each.
#[inline(always)]
pub(crate) fn repeated_count(count: impl Into<i64>, blocks: usize) -> Result<i64> {
    (arguments::count(count)? as i64).checked_mul(blocks as i64).ok_or_else(too_large)
}

/// Where the blocks of a `v` or `w` form lie.
pub(crate) enum BlockLayout<C, D> {
    /// Counts, and displacements in extents of the one type.
    OneType(In<C>, In<D>, Datatype),
    /// Counts, displacements in bytes, and types.
    TypePerBlock(In<C>, In<D>, In<Datatype>),
}

impl<const WRITTEN: bool> Memory<WRITTEN> {
    /// `None` for `MPI_IN_PLACE`, and otherwise what `describe` gives.
    #[inline(always)]
    pub(crate) fn unless_in_place<T>(
        self,
        describe: impl FnOnce(Self) -> Result<T>,
    ) -> Result<Option<T>> {
        (self.address() != IN_PLACE).then(|| describe(self)).transpose()
    }

    #[inline(always)]
    pub(crate) fn equal_blocks(
        self,
        count: impl Into<i64>,
        datatype: Datatype,
        blocks: usize,
    ) -> Result<Blocks> {
        self.buffer(repeated_count(count, blocks)?, datatype).map(Blocks::Even)
    }

    fn block(
        self,
        offset: isize,
        count: usize,
        datatype: &ironrail_datatype::Datatype,
    ) -> Result<Buffer> {
        let base = self.address().wrapping_add_signed(offset);
        let first = base.wrapping_add_signed(datatype.true_lower_bound());
        if self.address() == 0 && first >= FIRST_ADDRESS {
            return Buffer::typed(base as *const u8, count, datatype).ok_or_else(too_large);
        }
        let base = if self.base().addr() < FIRST_ADDRESS { self.base().addr() } else { base };
        Runtime::typed_buffer(base as *const u8, count, datatype)
    }

    /// The start and the length of a block of a basic type, if nothing is wrong with it.
    #[inline(always)]
    pub(super) fn basic_block(
        self,
        count: impl Into<i64>,
        displacement: impl TryInto<isize>,
        datatype: Datatype,
    ) -> Option<(*mut u8, usize)> {
        let (base, size) = self.contiguous_bytes(1, datatype)?;
        let start = base.wrapping_offset(displacement.try_into().ok()?.wrapping_mul(size as isize));
        let (_, len) = self.contiguous_bytes(count.into(), datatype)?;
        (start.addr() >= FIRST_ADDRESS).then_some((start, len))
    }

    /// The same for all blocks.
    #[inline(always)]
    fn basic_blocks<C: Copy + Into<i64>, D: Copy + TryInto<isize>>(
        self,
        counts: &[C],
        displacements: &[D],
        datatype: Datatype,
    ) -> Option<Vec<Buffer>> {
        self.contiguous_bytes(1, datatype)?;
        let mut buffers = Vec::with_capacity(counts.len());
        for (&count, &displacement) in counts.iter().zip(displacements) {
            let (start, len) = self.basic_block(count, displacement, datatype)?;
            buffers.push(Buffer::bytes(start, len));
        }
        Some(buffers)
    }

    pub(crate) fn varying_blocks<C: Copy + Into<i64>, D: Copy + TryInto<isize>>(
        self,
        spread: BlockLayout<C, D>,
        blocks: usize,
    ) -> Result<Blocks> {
        let (BlockLayout::OneType(counts, displacements, _)
        | BlockLayout::TypePerBlock(counts, displacements, _)) = spread;
        if let BlockLayout::OneType(_, _, datatype) = spread
            && let Some(buffers) =
                self.basic_blocks(counts.slice(blocks)?, displacements.slice(blocks)?, datatype)
        {
            return Ok(Blocks::Each(buffers));
        }
        let counts = counts.map(blocks, arguments::count)?;
        let offsets =
            displacements.map(blocks, |offset| offset.try_into().map_err(|_| too_large()))?;
        let most = counts.iter().copied().max().unwrap_or(0);
        let places = offsets.into_iter().zip(counts);
        let buffers: Result<_> = match spread {
            BlockLayout::OneType(_, _, datatype) => {
                let datatype = datatype.or_any_if_empty(most as i64).committed()?;
                let block = |(offset, count): (isize, _)| {
                    self.block(offset.wrapping_mul(datatype.extent()), count, &datatype)
                };
                places.map(block).collect()
            }
            BlockLayout::TypePerBlock(_, _, datatypes) => {
                // Programs give any handle, even the null one, for a block of nothing.
                let block = |((offset, count), datatype): (_, Datatype)| match count {
                    0 => Ok(Buffer::EMPTY),
                    _ => self.block(offset, count, &*datatype.committed()?),
                };
                places.zip(datatypes.map(blocks, Ok)?).map(block).collect()
            }
        };
        buffers.map(Blocks::Each)
    }
}

/// Refuses two contiguous buffers that overlap, and non-contiguous buffers that begin with the same byte.
#[inline(always)]
pub(crate) fn check_disjoint(one: &Buffer, other: &Buffer) -> Result<()> {
    let overlap = match one.run().zip(other.run()) {
        Some((first, second)) => {
            first.addr().max(second.addr())
                < (first.addr() + one.len()).min(second.addr() + other.len())
        }
        None => begin_together(one, other),
    };
    if overlap {
        let cause = "the send and receive buffers overlap; use MPI_IN_PLACE";
        return Err(Error::new(ErrorClass::Buffer, cause));
    }
    Ok(())
}

#[inline(never)]
fn begin_together(one: &Buffer, other: &Buffer) -> bool {
    let first = |buffer: &Buffer| buffer.slice(0..1).run_at(0).0;
    !one.is_empty() && !other.is_empty() && first(one) == first(other)
}

/// The same for a buffer and each block, where both are given.
#[inline(always)]
pub(crate) fn check_disjoint_from_blocks(
    buffer: Option<&Buffer>,
    blocks: Option<&Blocks>,
) -> Result<()> {
    buffer.zip(blocks).map_or(Ok(()), |(buffer, blocks)| {
        buffers(blocks).iter().try_for_each(|block| check_disjoint(buffer, block))
    })
}

/// The same for the two blocks of each peer.
#[inline(always)]
pub(crate) fn check_pairs_disjoint(one: Option<&Blocks>, other: &Blocks) -> Result<()> {
    one.map_or(&[][..], buffers)
        .iter()
        .zip(buffers(other))
        .try_for_each(|(one, other)| check_disjoint(one, other))
}

#[inline(always)]
fn buffers(blocks: &Blocks) -> &[Buffer] {
    match blocks {
        Blocks::Even(buffer) => std::slice::from_ref(buffer),
        Blocks::Each(buffers) => buffers,
    }
}
