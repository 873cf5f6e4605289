//! The bytes into which a connection is read.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// It begins on a cache line, as the kernel's pages do. A copy from those to just past a page's start, where
/// a large allocation begins, [is slow](crate::kernel_copy_is_slow).
#[derive(Default)]
pub(super) struct ReadBuffer(Vec<Line>);

impl ReadBuffer {
    pub(super) fn grow_to(&mut self, len: usize) {
        self.0.resize(len.div_ceil(size_of::<Line>()).max(self.0.len()), Line::zeroed());
    }
}

impl Deref for ReadBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for ReadBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
