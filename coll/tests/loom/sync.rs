//! Stands in for `src/shared_slots/sync.rs`.

use std::collections::HashMap;
use std::rc::Rc;

use loom::cell::UnsafeCell;
pub(super) use loom::sync::atomic::AtomicU64;

/// Counters and stamps each begin such a block, and a slot's data is in the block of its stamp.
const BLOCK: usize = 128;

/// Memory at made-up addresses. Each block has a word, and a cell that lets loom see plain accesses.
#[derive(Clone, Debug)]
pub(super) struct SharedRegion(Rc<HashMap<usize, (AtomicU64, UnsafeCell<u64>)>>);

impl SharedRegion {
    pub(super) fn new(len: usize) -> Self {
        Self(Rc::new((0..len / BLOCK).map(|block| (block, Default::default())).collect()))
    }

    pub(super) fn base(&self) -> *mut u8 {
        std::ptr::null_mut()
    }

    pub(super) fn write(&self, at: *mut u8, value: u64) {
        // SAFETY: loom reports any unordered access to the cell.
        self.0[&(at.addr() / BLOCK)].1.with_mut(|data| unsafe { *data = value });
    }

    pub(super) fn read(&self, at: *mut u8) -> u64 {
        // SAFETY: as above.
        self.0[&(at.addr() / BLOCK)].1.with(|data| unsafe { *data })
    }
}

pub(super) unsafe fn word(region: &SharedRegion, at: *mut u8) -> &AtomicU64 {
    assert!(at.addr().is_multiple_of(BLOCK));
    &region.0[&(at.addr() / BLOCK)].0
}

pub(super) fn prefetch_for_write(_: *mut u8) {}
