//! Where a byte of a type's packed stream lies, for memory that cannot be copied with a cursor.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Datatype;
use crate::layout::Shape;

/// Runs of equal length, evenly spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    /// Where the first begins.
    pub offset: isize,
    /// The bytes in each, at least 1.
    pub len: usize,
    /// From the start of one to the start of the next.
    pub stride: isize,
    /// How many there are, at least 1. It is `usize::MAX` if the pattern goes on through all elements.
    pub count: usize,
}

/// What is known of one element's runs without listing them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunSummary {
    /// How many there are. Some that touch may be counted apart.
    pub count: usize,
    /// Whether each begins at or after the end of the one before.
    pub is_ascending: bool,
}

/// The number of a shape's runs and, if they ascend, the offset at which the last ends.
type Survey = (usize, Option<isize>);

impl Shape {
    /// The offset of a packed byte from the first, and how many follow it there without a gap.
    fn locate(&self, at: usize) -> (isize, usize) {
        let (offset, (within, len)) = match self {
            Self::Run(len) => (0, (at as isize, len - at)),
            Self::Repeat(repeat) => {
                let size = repeat.item.size();
                (repeat.stride.wrapping_mul((at / size) as isize), repeat.item.locate(at % size))
            }
            Self::Runs(runs) => {
                let index = runs.partition_point(|run| run.end <= at);
                let start = runs[..index].last().map_or(0, |run| run.end);
                (runs[index].offset, ((at - start) as isize, runs[index].end - at))
            }
            Self::Sequence(sequence) => {
                let part = &sequence.parts[sequence.parts.partition_point(|part| part.end <= at)];
                (part.offset, part.shape.locate(at - (part.end - part.shape.size())))
            }
        };
        (offset.wrapping_add(within), len)
    }

    fn strided_at(&self, at: usize) -> Strided {
        match self {
            Self::Repeat(repeat) => repeat.item.strided_among(repeat.count, repeat.stride, at),
            Self::Sequence(sequence) => {
                let part = &sequence.parts[sequence.parts.partition_point(|part| part.end <= at)];
                let found = part.shape.strided_at(at - (part.end - part.shape.size()));
                Strided { offset: part.offset.wrapping_add(found.offset), ..found }
            }
            _ => {
                let (offset, len) = self.locate(at);
                Strided { offset, len, stride: 0, count: 1 }
            }
        }
    }

    /// The same in a row of `count` copies that are `stride` apart.
    fn strided_among(&self, count: usize, stride: isize, at: usize) -> Strided {
        let (index, within) = (at / self.size(), at % self.size());
        let start = stride.wrapping_mul(index as isize);
        if let (&Self::Run(len), 0) = (self, within) {
            let count = if count == usize::MAX { count } else { count - index };
            return Strided { offset: start, len, stride, count };
        }
        let found = self.strided_at(within);
        Strided { offset: start.wrapping_add(found.offset), ..found }
    }

    /// Shapes are shared, so `known` keeps each from being visited twice.
    fn survey(&self, known: &mut HashMap<*const (), Survey>) -> Survey {
        let key = match self {
            Self::Run(len) => return (1, Some(*len as isize)),
            Self::Repeat(repeat) => Arc::as_ptr(repeat).cast(),
            Self::Runs(runs) => Arc::as_ptr(runs).cast(),
            Self::Sequence(sequence) => Arc::as_ptr(sequence).cast(),
        };
        if let Some(&found) = known.get(&key) {
            return found;
        }
        let follow = |(runs, end): Survey, offset: isize, (more, len): Survey| {
            (runs + more, end.filter(|&end| end <= offset).and(len).map(|len| offset + len))
        };
        let found = match self {
            Self::Run(_) => unreachable!("it has returned"),
            Self::Repeat(repeat) => {
                let (runs, end) = repeat.item.survey(known);
                let last = |end| repeat.stride * (repeat.count as isize - 1) + end;
                (runs * repeat.count, end.filter(|&end| end <= repeat.stride).map(last))
            }
            Self::Runs(runs) => {
                let starts = std::iter::once(0).chain(runs.iter().map(|run| run.end));
                runs.iter().zip(starts).fold((0, Some(0)), |all, (run, start)| {
                    follow(all, run.offset, (1, Some((run.end - start) as isize)))
                })
            }
            Self::Sequence(sequence) => sequence
                .parts
                .iter()
                .fold((0, Some(0)), |all, part| follow(all, part.offset, part.shape.survey(known))),
        };
        known.insert(key, found);
        found
    }
}

impl Datatype {
    /// The offset from the base of byte `at` of the packed stream of consecutive elements, and a
    /// number of bytes, at least 1, that lie in one run from there.
    ///
    /// # Panics
    /// If the type is empty.
    pub fn locate(&self, at: usize) -> (isize, usize) {
        let (within, len) = self.0.layout.shape.locate(at % self.size());
        let element = self.extent().wrapping_mul((at / self.size()) as isize);
        (self.0.layout.first.wrapping_add(element).wrapping_add(within), len)
    }

    /// Like [`locate`](Self::locate), with the runs that follow that one at a fixed stride.
    ///
    /// # Panics
    /// If the type is empty.
    pub fn strided_at(&self, at: usize) -> Strided {
        let found = match &self.0.layout.shape {
            Shape::Repeat(repeat) if repeat.continues_at(self.extent()) => {
                repeat.item.strided_among(usize::MAX, repeat.stride, at)
            }
            shape => shape.strided_among(usize::MAX, self.extent(), at),
        };
        Strided { offset: self.0.layout.first.wrapping_add(found.offset), ..found }
    }

    /// Describes the runs of one element, in time that grows with the type's description.
    pub fn run_summary(&self) -> RunSummary {
        let (count, end) = self.0.layout.shape.survey(&mut HashMap::new());
        RunSummary { count, is_ascending: end.is_some() }
    }
}
