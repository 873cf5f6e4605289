//! Where the block of each peer lies in a call's buffers.

use ironrail_pml::Buffer;

use crate::schedule::{Area, Span};

/// One block for each of some peers.
#[derive(Clone, Copy)]
pub(crate) enum BlockSpans<'a> {
    /// The whole, and how many equal blocks it has.
    Even(Span, u32),
    /// The area of each block, and the buffers, of which only the lengths count.
    Each(fn(u32) -> Area, &'a [Buffer]),
    /// The whole, and where in it each block starts and the last ends.
    Uneven(Span, &'a [usize]),
}

impl BlockSpans<'_> {
    pub(crate) fn block(self, index: u32) -> Span {
        let at = index as usize;
        match self {
            Self::Even(whole, count) => {
                let len = whole.len / count as usize;
                whole.slice(at * len..(at + 1) * len)
            }
            Self::Each(area, buffers) => {
                Span { area: area(index), start: 0, len: buffers[at].len() }
            }
            Self::Uneven(whole, offsets) => whole.slice(offsets[at]..offsets[at + 1]),
        }
    }

    /// All blocks, if they are slices of one buffer.
    pub(crate) fn whole(self) -> Option<Span> {
        match self {
            Self::Even(whole, _) | Self::Uneven(whole, _) => Some(whole),
            Self::Each(..) => None,
        }
    }
}

/// Where each of some blocks starts and the last ends, if they lie end to end.
pub(crate) fn offsets(lens: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lens.scan(0usize, |end, len| {
        *end = end.saturating_add(len);
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}
