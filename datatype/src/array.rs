//! The constructors that pick part of a multi-dimensional array.
//!
//! Both work outwards from the dimension that varies fastest. Each step picks from one row and
//! resizes the result to the whole row, which makes it the element of the next step.

use crate::construct::same_length;
use crate::{Datatype, Error};

/// How an array is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Row-major: the last index varies fastest.
    C,
    /// Column-major: the first index varies fastest.
    Fortran,
}

impl Order {
    fn fastest_first(self, dimensions: usize) -> Result<impl Iterator<Item = usize>, Error> {
        if dimensions == 0 {
            return Err(Error::NoDimensions);
        }
        Ok((0..dimensions).map(move |n| if self == Self::C { dimensions - 1 - n } else { n }))
    }
}

/// How one dimension of an array is dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Distribution {
    /// One block each, of this size; by default the smallest that covers the array.
    Block(Option<usize>),
    /// Blocks of this size in turn; by default single elements.
    Cyclic(Option<usize>),
    /// The dimension is not divided.
    None,
}

impl Distribution {
    /// The block size of the cyclic distribution that equals this one, if this one is valid.
    fn block(self, size: usize, processes: usize) -> Option<usize> {
        match self {
            Self::Block(Some(block)) => {
                (block > 0 && block >= size.div_ceil(processes)).then_some(block)
            }
            Self::Block(None) => Some(size.div_ceil(processes).max(1)),
            Self::Cyclic(block) => Some(block.unwrap_or(1)).filter(|&block| block > 0),
            Self::None => Some(size.max(1)),
        }
    }
}

impl Datatype {
    /// The box of `subsizes` elements at `starts` in an array of `sizes`. Its bounds are those of
    /// the whole array.
    pub fn subarray(
        sizes: &[usize],
        subsizes: &[usize],
        starts: &[usize],
        order: Order,
        old: &Self,
    ) -> Result<Self, Error> {
        same_length(&[sizes.len(), subsizes.len(), starts.len()])?;
        order.fastest_first(sizes.len())?.try_fold(old.clone(), |element, dimension| {
            let (size, length, start) = (sizes[dimension], subsizes[dimension], starts[dimension]);
            if start.checked_add(length).is_none_or(|end| end > size) {
                return Err(Error::OutsideArray { dimension });
            }
            let picked = Self::hindexed_block(length, &[element.extents(start)?], &element)?;
            Self::resized(&picked, 0, element.extents(size)?)
        })
    }

    /// The share that `rank`, of `processes` arranged in a `grid`, has of an array of `sizes`. The
    /// grid is row-major whatever the `order`. The bounds are those of the whole array.
    pub fn darray(
        processes: usize,
        rank: usize,
        sizes: &[usize],
        distributions: &[Distribution],
        grid: &[usize],
        order: Order,
        old: &Self,
    ) -> Result<Self, Error> {
        same_length(&[sizes.len(), distributions.len(), grid.len()])?;
        let mut dimensions = order.fastest_first(sizes.len())?;
        if grid.iter().try_fold(1, |product: usize, &n| product.checked_mul(n)) != Some(processes) {
            return Err(Error::GridMismatch);
        }
        if rank >= processes {
            return Err(Error::RankOutsideGrid);
        }
        let mut step = processes;
        let coordinate = |&width: &usize| {
            step /= width;
            rank / step % width
        };
        let coordinates: Vec<usize> = grid.iter().map(coordinate).collect();
        dimensions.try_fold(old.clone(), |element, dimension| {
            let (size, width) = (sizes[dimension], grid[dimension]);
            let block = distributions[dimension].block(size, width);
            let block = block.ok_or(Error::BlockTooSmall { dimension })?;
            element.cyclic_blocks(size, block, width, coordinates[dimension])
        })
    }

    /// Of a row of `size` elements cut into blocks, every `width`th block from block `first` on.
    fn cyclic_blocks(
        &self,
        size: usize,
        block: usize,
        width: usize,
        first: usize,
    ) -> Result<Self, Error> {
        // Saturation is exact enough: a start or step past the row is never used as an offset.
        let start = first.saturating_mul(block).min(size);
        let step = width.saturating_mul(block);
        let whole = (size / block).saturating_sub(first).div_ceil(width);
        let ragged = if size / block % width == first { size % block } else { 0 };

        let stride = if whole > 1 { self.extents(step)? } else { 0 };
        let types = [Self::hvector(whole, block, stride, self)?, self.clone()];
        let displacements = [self.extents(start)?, self.extents(size - ragged)?];
        let picked = Self::structure(&[1, ragged], &displacements, &types)?;
        Self::resized(&picked, 0, self.extents(size)?)
    }
}
