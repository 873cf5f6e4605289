//! Equal, numbered buffers in registered memory. More can be added.

use ironrail_verbs::{Access, Buffer, LocalKey, ProtectionDomain, Result, Segment};

pub(super) struct BufferPool {
    memory: Vec<Buffer>,
    /// The address and the key of each buffer.
    buffers: Vec<(usize, LocalKey)>,
    size: usize,
    /// The buffers that the adapter does not have. It has room for all.
    free: Vec<u32>,
}

impl BufferPool {
    pub(super) fn new(domain: &ProtectionDomain, count: u32, size: usize) -> Result<Self> {
        let mut pool = Self { memory: Vec::new(), buffers: Vec::new(), size, free: Vec::new() };
        pool.grow(domain, count).map(|()| pool)
    }

    pub(super) fn grow(&mut self, domain: &ProtectionDomain, count: u32) -> Result<()> {
        let memory = Buffer::new(domain, count as usize * self.size, Access::LOCAL_WRITE)?;
        let (first, start) = (self.len(), memory.as_ptr().expose_provenance());
        self.buffers.extend(
            (0..count as usize).map(|index| (start + index * self.size, memory.local_key())),
        );
        self.free.reserve(self.buffers.len() - self.free.len());
        self.free.extend(first..self.len());
        self.memory.push(memory);
        Ok(())
    }

    /// How many buffers it has, free or not.
    pub(super) fn len(&self) -> u32 {
        self.buffers.len() as u32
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
        let (buffers, size) = (&self.buffers, self.size as u32);
        self.free.drain(..).map(move |index| {
            let (start, key) = buffers[index as usize];
            (index.into(), Segment::new(start as *const u8, size, key))
        })
    }

    /// The first `len` bytes of a buffer.
    ///
    /// # Safety
    /// The adapter does not write to it.
    #[inline]
    pub(super) unsafe fn bytes(&self, index: u32, len: usize) -> &[u8] {
        // SAFETY: the range is within the buffer, which cannot be taken again during the borrow.
        unsafe { std::slice::from_raw_parts(self.start(index), len.min(self.size)) }
    }

    /// Frees a buffer, and lends its first `len` bytes.
    ///
    /// # Safety
    /// The buffer was taken from this pool, and the adapter is done with it.
    #[inline]
    pub(super) unsafe fn release(&mut self, index: u32, len: usize) -> &[u8] {
        self.free.push(index);
        // SAFETY: the caller's promise.
        unsafe { self.bytes(index, len) }
    }

    /// # Safety
    /// The adapter is done with every buffer.
    pub(super) unsafe fn release_all(&mut self) {
        self.free.clear();
        self.free.extend(0..self.buffers.len() as u32);
    }

    /// Some bytes of a buffer, for a request.
    #[inline]
    pub(super) fn segment(&self, index: u32, offset: usize, len: usize) -> Segment {
        assert!(offset + len <= self.size);
        let (start, key) = self.buffers[index as usize];
        Segment::new((start + offset) as *const u8, len as u32, key)
    }

    #[inline]
    fn start(&self, index: u32) -> *mut u8 {
        self.buffers[index as usize].0 as *mut u8
    }
}
