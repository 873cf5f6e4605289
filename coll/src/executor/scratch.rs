//! Scratch memory, which is zeroed only when new and is kept between runs, so its pages stay mapped.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use ironrail_pml::Buffer;

use crate::Error;
use crate::schedule::ALIGNMENT;

/// An entry of the executor keeps this much for its next run.
const KEPT_BY_ENTRY: usize = 512;
/// The pool keeps no more than this many blocks, and this many bytes.
const POOLED_BLOCKS: usize = 16;
const POOLED_BYTES: usize = 256 << 20;

/// Aligned bytes of any contents.
pub(super) struct Memory {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: it owns its bytes.
unsafe impl Send for Memory {}

impl Default for Memory {
    fn default() -> Self {
        Self { start: NonNull::dangling(), len: 0 }
    }
}

impl Memory {
    pub(super) fn new(len: usize) -> Result<Self, Error> {
        Self::made_by(alloc::alloc, len)
    }

    /// If ranks disagree on a count, bytes that no message filled can reach the program's buffers.
    fn zeroed(len: usize) -> Result<Self, Error> {
        Self::made_by(alloc::alloc_zeroed, len)
    }

    fn made_by(allocate: unsafe fn(Layout) -> *mut u8, len: usize) -> Result<Self, Error> {
        let len = len.max(1);
        let layout = Layout::from_size_align(len, ALIGNMENT).ok();
        // SAFETY: the size is not zero.
        let start = layout.and_then(|layout| NonNull::new(unsafe { allocate(layout) }));
        Ok(Self { start: start.ok_or(Error::OutOfMemory(len))?, len })
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline(always)]
    pub(super) fn buffer(&self) -> Buffer {
        Buffer::bytes(self.start(), self.len)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: `made_by` allocated it with this layout.
            unsafe {
                alloc::dealloc(self.start(), Layout::from_size_align_unchecked(self.len, ALIGNMENT))
            }
        }
    }
}

/// The blocks that no run is using, oldest first.
#[derive(Default)]
pub(super) struct Pool(Vec<Memory>);

impl Pool {
    /// Replaces `memory` with the smallest block of at least `len` bytes, or a new one.
    #[inline(never)]
    pub(super) fn lend(&mut self, len: usize, memory: &mut Memory) -> Result<(), Error> {
        let fitting = (0..self.0.len()).filter(|&at| self.0[at].len >= len);
        *memory = match fitting.min_by_key(|&at| self.0[at].len) {
            _ if len <= KEPT_BY_ENTRY => Memory::zeroed(KEPT_BY_ENTRY)?,
            Some(at) => self.0.remove(at),
            None => Memory::zeroed(len)?,
        };
        Ok(())
    }

    #[inline(always)]
    pub(super) fn take_back(&mut self, memory: &mut Memory) {
        if memory.len > KEPT_BY_ENTRY {
            self.keep(std::mem::take(memory));
        }
    }

    #[inline(never)]
    fn keep(&mut self, memory: Memory) {
        if memory.len <= POOLED_BYTES {
            self.0.push(memory);
        }
        while self.0.len() > POOLED_BLOCKS
            || self.0.iter().map(Memory::len).sum::<usize>() > POOLED_BYTES
        {
            self.0.remove(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_scratch_holds_nothing_of_the_heap() {
        for len in [KEPT_BY_ENTRY, 5000] {
            drop(std::hint::black_box(vec![0xAAu8; 4 * len]));
            let mut memory = Memory::default();
            Pool::default().lend(len, &mut memory).unwrap();
            // SAFETY: the memory is alive.
            assert_eq!(unsafe { memory.buffer().to_vec() }, vec![0; len]);
        }
    }
}
