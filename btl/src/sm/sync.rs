//! What the lock-free code is built from. The loom tests compile that code against their own
//! version of this module.

pub(super) use std::sync::atomic::{AtomicU32, AtomicU64};

/// Told of each plain access to shared bytes, so that a model checker can look for races.
#[derive(Clone, Default)]
pub(super) struct AccessTracker;

impl AccessTracker {
    #[inline(always)]
    pub(super) fn reading(&self, _start: *const u8, _len: usize) {}

    #[inline(always)]
    pub(super) fn writing(&self, _start: *const u8, _len: usize) {}
}

pub(super) use crate::prefetch::{prefetch_beyond, prefetch_for_read};
