//! Storage for copies of messages, kept so that steady traffic does not allocate.

/// The most that is kept, in bytes: of short storage, and again of long.
const LIMIT: usize = 4 << 20;
/// Storage comes in powers of two, from this size on.
const SMALLEST: usize = 64;
const LONGEST_SHORT: usize = 4096;
/// Larger storage is made to measure, and not kept. The allocator gives long storage back to the system, and
/// its page faults cost more than the copy, so this is the usual eager limit.
const LARGEST: usize = 256 << 10;
const SIZES: usize = (LARGEST / SMALLEST).ilog2() as usize + 1;

#[derive(Default)]
pub(crate) struct BufferPool {
    by_size: [Vec<Vec<u8>>; SIZES],
    bytes: [usize; 2],
    /// What has been allocated in powers of two and not freed. Past the limit, storage is made to
    /// measure, so that a long backlog takes no more than it counts.
    rounded: [usize; 2],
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
        let group = usize::from(capacity > LONGEST_SHORT);
        let spare =
            self.free_list(capacity).pop().inspect(|spare| self.bytes[group] -= spare.capacity());
        spare.unwrap_or_else(|| {
            let is_rounded = self.rounded[group] + capacity <= LIMIT;
            self.rounded[group] += if is_rounded { capacity } else { 0 };
            Vec::with_capacity(if is_rounded { capacity } else { len })
        })
    }

    pub(crate) fn give_back(&mut self, mut storage: Vec<u8>) {
        let capacity = storage.capacity();
        if !(SMALLEST..=LARGEST).contains(&capacity) || !capacity.is_power_of_two() {
            return;
        }
        let group = usize::from(capacity > LONGEST_SHORT);
        if self.bytes[group] + capacity <= LIMIT {
            storage.clear();
            self.bytes[group] += capacity;
            self.free_list(capacity).push(storage);
        }
    }
}
