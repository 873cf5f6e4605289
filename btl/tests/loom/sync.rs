//! Stands in for `src/sm/sync.rs`.

use std::collections::HashMap;
use std::rc::Rc;

use loom::cell::UnsafeCell;
pub(super) use loom::sync::atomic::{AtomicU32, AtomicU64};

/// A loom cell for each cache line, so that loom sees the plain reads and writes.
#[derive(Clone)]
pub(super) struct AccessTracker(Rc<HashMap<usize, UnsafeCell<()>>>);

impl AccessTracker {
    pub(super) fn over(addresses: impl Iterator<Item = usize>) -> Self {
        Self(Rc::new(addresses.map(|address| (address / 64, UnsafeCell::new(()))).collect()))
    }

    fn lines(&self, start: *const u8, len: usize) -> impl Iterator<Item = &UnsafeCell<()>> {
        (start.addr() / 64..(start.addr() + len).div_ceil(64)).map(|line| &self.0[&line])
    }

    pub(super) fn reading(&self, start: *const u8, len: usize) {
        self.lines(start, len).for_each(|line| line.with(|_| ()));
    }

    pub(super) fn writing(&self, start: *const u8, len: usize) {
        self.lines(start, len).for_each(|line| line.with_mut(|_| ()));
    }
}

pub(super) fn prefetch_beyond<const BYTES: usize, T>(_: *const T) {}

pub(super) fn prefetch_for_read<T>(_: *const T) {}
