//! Where a type's bytes lie, in packing order, simplified as far as is cheap.
//!
//! Offsets within a [`Shape`] count from its first packed byte, so that equal patterns at
//! different places are the same shape. They are computed with wrapping arithmetic: a type whose
//! true extent overflows is refused by its bounds, and its layout is never used.

use std::sync::Arc;

/// A shape with at most this many runs or parts is copied into a sequence that includes it, where
/// it can merge with its neighbours. Larger ones are shared, which keeps memory linear.
const INLINE: usize = 8;

/// A pattern of bytes. Only an empty type has an empty one, which is `Run(0)`.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// This many consecutive bytes.
    Run(usize),
    Repeat(Arc<Repeat>),
    /// Two or more runs at irregular places.
    Runs(Arc<[Run]>),
    /// Two or more parts, not all of them runs.
    Sequence(Arc<Sequence>),
}

#[derive(Debug)]
pub(crate) struct Repeat {
    /// At least 2.
    pub(crate) count: usize,
    pub(crate) stride: isize,
    pub(crate) item: Shape,
    size: usize,
    depth: usize,
}

/// `end` is the packed position after the run, which lets a cursor seek by binary search.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) offset: isize,
    pub(crate) end: usize,
}

#[derive(Debug)]
pub(crate) struct Sequence {
    pub(crate) parts: Box<[Part]>,
    depth: usize,
}

#[derive(Debug)]
pub(crate) struct Part {
    pub(crate) offset: isize,
    pub(crate) end: usize,
    pub(crate) shape: Shape,
}

impl Shape {
    #[inline]
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Run(length) => *length,
            Self::Repeat(repeat) => repeat.size,
            Self::Runs(runs) => runs.last().map_or(0, |run| run.end),
            Self::Sequence(sequence) => sequence.parts.last().map_or(0, |part| part.end),
        }
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Run(_) | Self::Runs(_) => 0,
            Self::Repeat(repeat) => repeat.depth,
            Self::Sequence(sequence) => sequence.depth,
        }
    }

    /// `count` copies, `stride` apart. Their total size must fit in an `isize`.
    pub(crate) fn repeated(&self, count: usize, stride: isize) -> Self {
        let size = self.size() * count;
        let repeat = |count, stride, item: &Self| {
            let depth = item.depth() + 1;
            Self::Repeat(Arc::new(Repeat { count, stride, item: item.clone(), size, depth }))
        };
        match self {
            _ if size == 0 => Self::Run(0),
            _ if count == 1 => self.clone(),
            Self::Run(length) if *length as isize == stride => Self::Run(size),
            Self::Repeat(inner) if inner.continues_at(stride) => {
                repeat(inner.count * count, inner.stride, &inner.item)
            }
            _ => repeat(count, stride, self),
        }
    }
}

impl Repeat {
    /// Whether a copy of this, `stride` further on, just carries on the repetition.
    #[inline]
    pub(crate) fn continues_at(&self, stride: isize) -> bool {
        self.stride.checked_mul(self.count as isize) == Some(stride)
    }
}

/// A shape, and the displacement of its first packed byte.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) first: isize,
    pub(crate) shape: Shape,
}

/// Joins shapes, given in packing order, into one layout.
#[derive(Default)]
pub(crate) struct Concatenation {
    parts: Vec<Part>,
}

impl Concatenation {
    pub(crate) fn push(&mut self, offset: isize, shape: Shape) {
        match &shape {
            Shape::Run(0) => {}
            Shape::Runs(runs) if runs.len() <= INLINE => {
                let mut start = 0;
                for run in runs.iter() {
                    self.append(offset.wrapping_add(run.offset), Shape::Run(run.end - start));
                    start = run.end;
                }
            }
            Shape::Sequence(sequence) if sequence.parts.len() <= INLINE => {
                for part in &sequence.parts {
                    self.append(offset.wrapping_add(part.offset), part.shape.clone());
                }
            }
            Shape::Repeat(repeat)
                if repeat.count <= INLINE && matches!(repeat.item, Shape::Run(_)) =>
            {
                for index in 0..repeat.count as isize {
                    let at = offset.wrapping_add(index.wrapping_mul(repeat.stride));
                    self.append(at, repeat.item.clone());
                }
            }
            _ => self.append(offset, shape),
        }
    }

    /// Adds a shape as one part.
    pub(crate) fn append(&mut self, offset: isize, shape: Shape) {
        let end = self.parts.last().map_or(0, |part| part.end) + shape.size();
        if let (Some(last), Shape::Run(more)) = (self.parts.last_mut(), &shape)
            && let Shape::Run(length) = &mut last.shape
            && last.offset.wrapping_add_unsigned(*length) == offset
        {
            *length += more;
            last.end = end;
        } else {
            self.parts.push(Part { offset, end, shape });
        }
    }

    pub(crate) fn finish(self) -> Layout {
        let mut parts = self.parts;
        let first = parts.first().map_or(0, |part| part.offset);
        for part in &mut parts {
            part.offset = part.offset.wrapping_sub(first);
        }
        let shape = match &parts[..] {
            [] => Shape::Run(0),
            [only] => only.shape.clone(),
            _ if !parts.iter().all(|part| matches!(part.shape, Shape::Run(_))) => {
                let depth = parts.iter().map(|part| part.shape.depth()).max().unwrap_or(0) + 1;
                Shape::Sequence(Arc::new(Sequence { parts: parts.into(), depth }))
            }
            [head, second, ..] if evenly_spaced(&parts, head.end, second.offset) => {
                head.shape.repeated(parts.len(), second.offset)
            }
            _ => Shape::Runs(
                parts.iter().map(|&Part { offset, end, .. }| Run { offset, end }).collect(),
            ),
        };
        Layout { first, shape }
    }
}

fn evenly_spaced(parts: &[Part], size: usize, stride: isize) -> bool {
    parts.windows(2).all(|pair| {
        pair[1].end - pair[0].end == size && pair[1].offset.wrapping_sub(pair[0].offset) == stride
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Datatype, Primitive};

    fn strided(datatype: &Datatype) -> Option<(usize, isize, usize)> {
        match &datatype.0.layout.shape {
            Shape::Repeat(repeat) if repeat.item.depth() == 0 => {
                Some((repeat.count, repeat.stride, repeat.item.size()))
            }
            _ => None,
        }
    }

    #[test]
    fn every_spelling_of_a_stride_gets_the_strided_loop() {
        let int = Datatype::primitive(Primitive::I32);
        let spaced = Datatype::resized(&int, 0, 12).unwrap();
        let pair = Datatype::contiguous(2, &spaced).unwrap();
        for datatype in [
            Datatype::vector(4, 1, 3, &int),
            Datatype::contiguous(4, &spaced),
            Datatype::contiguous(2, &pair),
            Datatype::indexed_block(1, &[5, 8, 11, 14], &int),
            Datatype::indexed(&[1, 0, 3], &[0, 9, 1], &spaced),
        ] {
            assert_eq!(strided(&datatype.unwrap()), Some((4, 12, 4)));
        }
    }
}
