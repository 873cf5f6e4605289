//! Stands in for `src/shared_slots/sync.rs`.

use std::rc::Rc;

use loom::cell::UnsafeCell;
pub(super) use loom::sync::atomic::AtomicU64;

/// Few, so that a short model writes them again.
pub(super) const SLOTS: u64 = 4;
pub(super) const PAGE: usize = LINE;
const LINE: usize = 64;

/// Memory at made-up addresses. Each line begins with two words, and has a cell that lets loom see plain accesses.
#[derive(Clone, Debug)]
pub(super) struct SharedRegion(Rc<[([AtomicU64; 2], UnsafeCell<u64>)]>);

impl SharedRegion {
    pub(super) fn new(len: usize) -> Self {
        Self((0..len / LINE).map(|_| Default::default()).collect())
    }

    pub(super) fn base(&self) -> *mut u8 {
        std::ptr::null_mut()
    }

    fn cells(&self, at: *mut u8, len: usize) -> impl Iterator<Item = &UnsafeCell<u64>> {
        self.0[at.addr() / LINE..(at.addr() + len).div_ceil(LINE)].iter().map(|line| &line.1)
    }

    pub(super) fn fill(&self, at: *mut u8, len: usize, value: u64) {
        // SAFETY: loom reports any unordered access to the cell.
        self.cells(at, len).for_each(|cell| cell.with_mut(|data| unsafe { *data = value }));
    }

    pub(super) fn holds(&self, at: *mut u8, len: usize, value: u64) -> bool {
        // SAFETY: as above.
        self.cells(at, len).all(|cell| cell.with(|data| unsafe { *data }) == value)
    }
}

pub(super) unsafe fn word(region: &SharedRegion, at: *mut u8) -> &AtomicU64 {
    &region.0[at.addr() / LINE].0[at.addr() % LINE / 8]
}

pub(super) fn prefetch_for_read(_: *mut u8) {}

pub(super) fn prefetch_for_write(_: *mut u8) {}
