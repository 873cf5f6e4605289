//! Words in memory that shows any stray write.

use std::cell::Cell;

use ironrail_datatype::{Datatype, Primitive};
use ironrail_pml::Buffer;

/// What lies around and between the words, and in an output that has not been written.
pub(crate) const BLANK: u32 = 0xDEAD_BEEF;

/// One word in every two, each lying before its base.
pub(crate) fn scattered() -> Datatype {
    let word = Datatype::hindexed(&[1], &[-4], &Primitive::U32.into()).unwrap();
    Datatype::resized(&word, -4, 8).unwrap()
}

pub(crate) struct Memory {
    cells: Vec<Cell<u32>>,
    stride: usize,
}

impl Memory {
    pub(crate) fn new(words: &[u32], is_scattered: bool) -> Self {
        let stride = 1 + usize::from(is_scattered);
        let memory = Self { cells: vec![Cell::new(BLANK); 2 + words.len() * stride], stride };
        memory.fill(words);
        memory
    }

    pub(crate) fn fill(&self, words: &[u32]) {
        self.cells[1..]
            .iter()
            .step_by(self.stride)
            .zip(words)
            .for_each(|(cell, &word)| cell.set(word));
    }

    pub(crate) fn buffer(&self) -> Buffer {
        let (base, count) = (self.cells.as_ptr().wrapping_add(self.stride).cast(), self.count());
        if self.stride == 1 {
            Buffer::bytes(base, 4 * count)
        } else {
            Buffer::typed(base, count, &scattered()).unwrap()
        }
    }

    fn count(&self) -> usize {
        (self.cells.len() - 2) / self.stride
    }

    pub(crate) fn words(&self) -> Vec<u32> {
        let mut words = Vec::with_capacity(self.count());
        for (at, cell) in self.cells.iter().enumerate() {
            if at > 0 && (at - 1) % self.stride == 0 && words.len() < self.count() {
                words.push(cell.get());
            } else {
                assert_eq!(cell.get(), BLANK, "a gap was written");
            }
        }
        words
    }
}
