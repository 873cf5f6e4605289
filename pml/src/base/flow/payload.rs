//! The copy of a message that waits, at either end.

use crate::Buffer;
use crate::base::buffer_pool::BufferPool;

/// So many bytes fit beside the length and the variant.
const INLINE: usize = 30;

/// The bytes of a message. A tiny one needs no allocation.
pub(crate) enum Payload {
    Inline(u8, [u8; INLINE]),
    Heap(Vec<u8>),
}

impl Payload {
    /// What a kept message of `len` bytes counts against a budget: its entry in a queue, its
    /// bytes, and what the allocator adds.
    pub(crate) fn cost(len: usize) -> usize {
        64 + if len <= INLINE { 0 } else { len + 16 }
    }

    #[inline]
    pub(crate) fn of(bytes: &[u8], pool: &mut BufferPool) -> Self {
        // SAFETY: the slice is alive, and nothing writes it.
        unsafe { Self::copy(&Buffer::bytes(bytes.as_ptr(), bytes.len()), pool) }
    }

    /// # Safety
    /// The buffer's memory is alive, and nothing is writing it.
    #[inline]
    pub(super) unsafe fn copy(buffer: &Buffer, pool: &mut BufferPool) -> Self {
        let len = buffer.len();
        if len <= INLINE {
            let mut bytes = [0; INLINE];
            // SAFETY: the caller vouches for the memory.
            unsafe { buffer.read(0, &mut bytes[..len]) };
            return Self::Inline(len as u8, bytes);
        }
        let mut bytes = pool.take(len);
        // SAFETY: likewise.
        unsafe { buffer.append_to(&mut bytes) };
        Self::Heap(bytes)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline(len, bytes) => &bytes[..usize::from(*len)],
            Self::Heap(bytes) => bytes,
        }
    }

    /// The bytes, at an address that stays when they are moved.
    pub(super) fn into_vec(self, pool: &mut BufferPool) -> Vec<u8> {
        match self {
            Self::Inline(..) => {
                let mut bytes = pool.take(INLINE);
                bytes.extend(self.bytes());
                bytes
            }
            Self::Heap(bytes) => bytes,
        }
    }

    pub(crate) fn recycle(self, pool: &mut BufferPool) {
        if let Self::Heap(bytes) = self {
            pool.give_back(bytes);
        }
    }
}
