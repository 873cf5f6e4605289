//! What the lock-free code is built from. The loom test compiles that code against its own version of
//! this module.

pub(super) use std::sync::atomic::AtomicU64;

pub(super) use ironrail_btl::{SharedRegion, prefetch_for_read, prefetch_for_write};

/// How many rounds a rank can be ahead of the slowest.
pub(super) const SLOTS: u64 = 32;
/// Each rank's part has pages of its own, which lie near its core.
pub(super) const PAGE: usize = 4096;

/// The word at an address in the region.
///
/// # Safety
/// The word is aligned, and only ever used atomically.
#[inline(always)]
pub(super) unsafe fn word(_region: &SharedRegion, at: *mut u8) -> &AtomicU64 {
    // SAFETY: the caller's promise, and the region outlives the reference.
    unsafe { AtomicU64::from_ptr(at.cast()) }
}
