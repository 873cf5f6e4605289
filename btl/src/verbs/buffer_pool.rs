//! Equal, numbered buffers in one registration.

use ironrail_verbs::{Access, Buffer, ProtectionDomain, Result, Segment};

pub(super) struct BufferPool {
    memory: Buffer,
    size: usize,
    /// The buffers that the adapter does not have. It never outgrows its first capacity.
    free: Vec<u32>,
}

impl BufferPool {
    pub(super) fn new(domain: &ProtectionDomain, count: u32, size: usize) -> Result<Self> {
        let memory = Buffer::new(domain, count as usize * size, Access::LOCAL_WRITE)?;
        Ok(Self { memory, size, free: (0..count).collect() })
    }

    /// Takes a free buffer, and lends its first `len` bytes.
    #[inline]
    pub(super) fn take(&mut self, len: usize) -> Option<(u32, &mut [u8])> {
        assert!(len <= self.size);
        let index = self.free.pop()?;
        // SAFETY: the range is within a buffer that was free, so the adapter does not have it.
        Some((index, unsafe { std::slice::from_raw_parts_mut(self.start(index), len) }))
    }

    /// Takes all free buffers, each with its number, to be posted as receives.
    #[inline]
    pub(super) fn take_all(&mut self) -> impl Iterator<Item = (u64, Segment)> {
        let (memory, size) = (&self.memory, self.size);
        self.free.drain(..).map(move |index| {
            let start = index as usize * size;
            (index.into(), memory.segment(start..start + size))
        })
    }

    /// Frees a buffer, and lends its first `len` bytes.
    ///
    /// # Safety
    /// The buffer was taken from this pool, and the adapter is done with it.
    #[inline]
    pub(super) unsafe fn release(&mut self, index: u32, len: usize) -> &[u8] {
        self.free.push(index);
        // SAFETY: the range is within the buffer, which cannot be taken again during the borrow.
        unsafe { std::slice::from_raw_parts(self.start(index), len.min(self.size)) }
    }

    /// The first `len` bytes of a buffer, for a request.
    #[inline]
    pub(super) fn segment(&self, index: u32, len: usize) -> Segment {
        let start = index as usize * self.size;
        self.memory.segment(start..start + len)
    }

    #[inline]
    fn start(&self, index: u32) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(index as usize * self.size)
    }
}
