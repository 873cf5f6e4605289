//! The free [cells](super::cells) of one rank, longest unused first. Their owner adds, and any peer takes.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::slot::Padded;
use super::sync::AtomicU32;

/// Zeroed memory is an empty list.
#[derive(Default)]
#[repr(C)]
pub(super) struct Counts {
    taken: Padded,
    added: Padded,
}

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Counts, size = 256, { taken: 0, added: 128 });

/// One rank's view of a list.
pub(super) struct FreeList {
    counts: *const Counts,
    entries: *const [AtomicU32],
    /// How many cells are known to have been added, which spares most reads of the owner's line.
    added: u64,
}

// SAFETY: the memory belongs to no thread, and is all atomics.
unsafe impl Send for FreeList {}

impl FreeList {
    /// # Safety
    /// Both parts began zeroed, and outlive the view. The entries are a power of two, and no fewer than the cells.
    pub(super) unsafe fn new(counts: *const Counts, entries: *const [AtomicU32]) -> Self {
        Self { counts, entries, added: 0 }
    }

    #[inline]
    fn counts(&self) -> &Counts {
        // SAFETY: they are alive by the contract of `new`.
        unsafe { &*self.counts }
    }

    #[inline]
    fn entry(&self, index: u64) -> &AtomicU32 {
        // SAFETY: likewise.
        let entries = unsafe { &*self.entries };
        &entries[index as usize & (entries.len() - 1)]
    }

    /// Only the owner may call it, for a cell that it has finished with.
    #[inline]
    pub(super) fn add(&mut self, cell: u32) {
        self.entry(self.added).store(cell, Relaxed);
        self.added += 1;
        self.counts().added.0.store(self.added, Release);
    }

    pub(super) fn take(&mut self) -> Option<u32> {
        let mut next = self.counts().taken.0.load(Relaxed);
        loop {
            if next >= self.added {
                self.added = self.counts().added.0.load(Acquire);
            }
            // The entry is written again only after it has been taken, and then the exchange fails.
            let cell = (next < self.added).then(|| self.entry(next).load(Relaxed))?;
            match self.counts().taken.0.compare_exchange(next, next + 1, AcqRel, Relaxed) {
                Ok(_) => return Some(cell),
                Err(newer) => next = newer,
            }
        }
    }
}
