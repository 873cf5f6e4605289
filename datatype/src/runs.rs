//! Where a byte of a type's packed stream lies, for memory that cannot be copied with a cursor.

use crate::Datatype;
use crate::layout::Shape;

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
}
