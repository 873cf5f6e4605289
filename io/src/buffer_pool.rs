//! A file's staging buffers. They are kept between calls, since fresh pages cost more than copying into them.

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Mutex, PoisonError};

use crate::{Class, Error, Result};

#[derive(Default)]
pub(crate) struct BufferPool(Mutex<Vec<Vec<u8>>>);

/// It goes back to the pool when it is dropped. Its bytes are whatever the last user left.
pub(crate) struct Staging<'a> {
    pool: &'a BufferPool,
    bytes: Vec<u8>,
    used: Range<usize>,
}

const PAGE: usize = 4096;

impl BufferPool {
    /// A buffer for the bytes at an offset of a file. It has their place within a page, from which the kernel copies fastest.
    pub(crate) fn take(&self, wanted: usize, offset: u64) -> Result<Staging<'_>> {
        let len = if wanted == 0 { 0 } else { wanted + PAGE };
        let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The shortest that fits, or else the longest, which is replaced.
        let fit = |at: &usize| (spare[*at].len() < len, spare[*at].len().abs_diff(len));
        let best = (0..spare.len()).min_by_key(fit).filter(|_| len > 0);
        let mut bytes = best.map(|at| spare.swap_remove(at)).unwrap_or_default();
        if bytes.len() < len {
            bytes = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
                Error::new(
                    Class::NO_MEM,
                    format_args!("there is no memory for a buffer of {len} bytes"),
                )
            })?;
        }
        let start = if wanted == 0 {
            0
        } else {
            (offset as usize).wrapping_sub(bytes.as_ptr().addr()) % PAGE
        };
        Ok(Staging { pool: self, bytes, used: start..start + wanted })
    }
}

impl Deref for Staging<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.used.clone()]
    }
}

impl DerefMut for Staging<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.used.clone()]
    }
}

impl Staging<'_> {
    /// Its first byte, for lending parts that are in use at the same time.
    pub(crate) fn base(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr().wrapping_add(self.used.start)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            let bytes = std::mem::take(&mut self.bytes);
            self.pool.0.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
        }
    }
}
