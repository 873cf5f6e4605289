//! Short collectives in one round, in which each rank reads what it needs straight from the others' slots.
//!
//! All have one form, which both a [schedule](super::planner) and the [path without one](crate::team::short)
//! follow. So each rank decides for itself which of the two it takes.

use std::ops::Range;

use super::settings::Settings;
use super::tree::RADIX;
use crate::Operation::{self, *};

/// Between two ranks, longer blocks that are only copied are faster as messages, whose cells stay in the cache.
const LONGEST_FOR_A_PAIR: usize = 4096;

/// What all ranks know of a call.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) operation: Operation,
    pub(crate) size: u32,
    pub(crate) root: u32,
    /// The bytes that one rank gives to another; in a reduce-scatter, the most.
    pub(crate) block: usize,
}

/// One rank's part in the round.
#[derive(Clone)]
pub(crate) struct Flat {
    pub(crate) publishes: bool,
    /// The bytes that a rank publishes, which are its whole input.
    pub(crate) each: usize,
    /// The ranks whose inputs this one needs, perhaps its own too, and which bytes of them.
    pub(crate) sources: Range<u32>,
    pub(crate) part: Range<usize>,
    /// Whether the parts are combined from left to right. If not, each is copied to the output at `stride`
    /// times its rank.
    pub(crate) folds: bool,
    pub(crate) stride: usize,
    /// Whether this rank's own part must be read from its slot, since the output overwrites it.
    pub(crate) reads_own_slot: bool,
}

impl Shape {
    #[inline(always)]
    pub(crate) fn folds(&self) -> bool {
        matches!(
            self.operation,
            Barrier | Reduce | Allreduce | Scan | Exscan | ReduceScatter | ReduceScatterBlock
        )
    }

    /// The bytes of an input.
    #[inline(always)]
    pub(crate) fn each(&self) -> usize {
        match self.operation {
            Scatter | Alltoall | ReduceScatter | ReduceScatterBlock => {
                self.block.saturating_mul(self.size as usize)
            }
            _ => self.block,
        }
    }

    /// The bytes of an output.
    #[inline(always)]
    pub(crate) fn output_len(&self) -> usize {
        self.block * if self.keeps_blocks_apart() { self.size as usize } else { 1 }
    }

    #[inline(always)]
    fn keeps_blocks_apart(&self) -> bool {
        matches!(self.operation, Gather | Allgather | Alltoall)
    }

    /// Whether the call takes this form. Among many ranks, those that can use a [tree](super::tree) do.
    #[inline(always)]
    pub(crate) fn is_flat(&self, settings: &Settings) -> bool {
        let (reads, most_ranks) = match self.operation {
            Broadcast => (1, RADIX as u32),
            Barrier | Reduce | Allreduce => (self.size - 1, RADIX as u32),
            Scatter => (1, u32::MAX),
            Gather | Allgather | Alltoall | Scan | Exscan | ReduceScatter | ReduceScatterBlock => {
                (self.size - 1, u32::MAX)
            }
            Gatherv | Scatterv | Allgatherv | Alltoallv | NeighbourAllgather
            | NeighbourAlltoall => return false,
        };
        self.size <= most_ranks
            && self.each() <= settings.capacity
            && self.block * reads as usize <= settings.max_bytes
            && (self.size > 2 || self.folds() || self.block <= LONGEST_FOR_A_PAIR)
    }

    #[inline(always)]
    pub(crate) fn flat(&self, rank: u32, is_in_place: bool) -> Flat {
        let Self { operation, size, root, block } = *self;
        let (is_root, own) = (rank == root, rank as usize * block..(rank as usize + 1) * block);
        let (is_read, sources, part) = match operation {
            Broadcast => (is_root, if is_root { 0..0 } else { root..root + 1 }, 0..block),
            Scatter => (is_root, if is_root && is_in_place { 0..0 } else { root..root + 1 }, own),
            Gather | Reduce => (!is_root, if is_root { 0..size } else { 0..0 }, 0..block),
            Scan => (rank + 1 < size, 0..rank + 1, 0..block),
            Exscan => (rank + 1 < size, 0..rank, 0..block),
            Alltoall | ReduceScatter | ReduceScatterBlock => (true, 0..size, own),
            _ => (true, 0..size, 0..block),
        };
        // The first reduction has read the parts of ranks 0 and 1 when it overwrites them.
        let is_overwritten = rank >= 2 || matches!(operation, ReduceScatter | ReduceScatterBlock);
        let reads_own_slot =
            self.folds() && is_in_place && is_overwritten && sources.contains(&rank);
        let stride = if self.keeps_blocks_apart() { block } else { 0 };
        let (publishes, each, folds) = (is_read || reads_own_slot, self.each(), self.folds());
        Flat { publishes, each, sources, part, folds, stride, reads_own_slot }
    }
}
