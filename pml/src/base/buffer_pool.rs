//! Storage for copies of messages, kept so that steady traffic does not allocate.

/// The most that is kept, in bytes.
const LIMIT: usize = 4 << 20;
/// Storage comes in powers of two, from this size on.
const SMALLEST: usize = 64;
/// Larger storage is made to measure, and not kept: the copy costs more than the allocation.
const LARGEST: usize = 4096;
const SIZES: usize = (LARGEST / SMALLEST).ilog2() as usize + 1;

#[derive(Default)]
pub(crate) struct BufferPool {
    by_size: [Vec<Vec<u8>>; SIZES],
    bytes: usize,
    /// What has been allocated in powers of two and not freed. Past the limit, storage is made to
    /// measure, so that a long backlog takes no more than it counts.
    rounded: usize,
}

impl BufferPool {
    fn free_list(&mut self, capacity: usize) -> &mut Vec<Vec<u8>> {
        &mut self.by_size[(capacity / SMALLEST).ilog2() as usize]
    }

    /// An empty vector with room for `len` bytes.
    pub(crate) fn take(&mut self, len: usize) -> Vec<u8> {
        if len == 0 || len > LARGEST {
            return Vec::with_capacity(len);
        }
        let capacity = len.next_power_of_two().max(SMALLEST);
        let spare = self.free_list(capacity).pop().inspect(|spare| self.bytes -= spare.capacity());
        spare.unwrap_or_else(|| {
            let is_rounded = self.rounded + capacity <= LIMIT;
            self.rounded += if is_rounded { capacity } else { 0 };
            Vec::with_capacity(if is_rounded { capacity } else { len })
        })
    }

    pub(crate) fn give_back(&mut self, mut storage: Vec<u8>) {
        let capacity = storage.capacity();
        if !(SMALLEST..=LARGEST).contains(&capacity) || !capacity.is_power_of_two() {
            return;
        }
        if self.bytes + capacity <= LIMIT {
            storage.clear();
            self.bytes += capacity;
            self.free_list(capacity).push(storage);
        }
    }
}
