//! The messages of collective buffering.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::{copy_small, pin_layout};

pub(super) const HELLO: u32 = 0;
pub(super) const LAYOUT: u32 = 1;

/// An aggregator may take a round's last data after the next round's first, so the two have different tags.
pub(super) fn data_tag(round: u64) -> u32 {
    2 + (round % 2) as u32
}

/// In place of a next block.
pub(super) const NO_BLOCK: u64 = u64::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Hello {
    pub(super) client: u64,
    pub(super) first_block: u64,
}

pin_layout!(Hello, size = 16, { client: 0, first_block: 8 });

/// Evenly spaced runs in a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Runs {
    pub(super) offset: u32,
    pub(super) len: u32,
    pub(super) stride: u32,
    pub(super) count: u32,
}

pin_layout!(Runs, size = 16, { offset: 0, len: 4, stride: 8, count: 12 });

/// A piece's layout. If it has more entries than fit here, the others follow in a message of their own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Layout {
    pub(super) next_block: u64,
    /// Where the piece begins in the client's data.
    pub(super) start: u64,
    pub(super) entries: u64,
    pub(super) first: [Runs; INLINE],
}

pub(super) const INLINE: usize = 14;

pin_layout!(Layout, size = 248, { next_block: 0, start: 8, entries: 16, first: 24 });

impl Runs {
    pub(super) fn bytes(self) -> usize {
        self.len as usize * self.count as usize
    }

    /// From the first byte to just past the last.
    pub(super) fn span(self) -> Range<usize> {
        let last = self.offset as usize + (self.count as usize - 1) * self.stride as usize;
        self.offset as usize..last + self.len as usize
    }

    /// Gives `copy` each run's place in the block and in the packed bytes. The usual short lengths get loops of their own.
    #[inline(always)]
    fn for_each(self, mut copy: impl FnMut(Range<usize>, Range<usize>)) {
        let mut each = |len: usize| {
            for index in 0..self.count as usize {
                let start = self.offset as usize + index * self.stride as usize;
                copy(start..start + len, index * len..(index + 1) * len);
            }
        };
        match self.len {
            4 => each(4),
            8 => each(8),
            len => each(len as usize),
        }
    }

    pub(super) fn scatter(self, packed: &[u8], block: &mut [u8]) {
        self.for_each(|run, part| copy_small(&mut block[run], &packed[part]));
    }

    pub(super) fn gather(self, block: &[u8], packed: &mut [u8]) {
        self.for_each(|run, part| copy_small(&mut packed[part], &block[run]));
    }

    /// How many of its bytes lie before an offset.
    pub(super) fn bytes_before(self, end: usize) -> usize {
        if self.span().end <= end {
            return self.bytes();
        }
        let (ahead, stride) =
            (end.saturating_sub(self.offset as usize), self.stride.max(self.len) as usize);
        ahead / stride * self.len as usize + (ahead % stride).min(self.len as usize)
    }
}
