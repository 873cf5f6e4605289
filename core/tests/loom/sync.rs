//! Stands in for `src/lock/sync.rs`. A pair of full fences is what `membarrier` promises.

pub(super) use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
use loom::sync::atomic::{Ordering, fence};
pub(super) use loom::sync::{Mutex, MutexGuard};

pub(super) const SEATS: usize = 2;
pub(super) const FIRST_STREAK: u32 = 1;

pub(super) fn enable_heavy_fence() -> bool {
    true
}

pub(super) fn heavy_fence() {
    fence(Ordering::SeqCst);
}

pub(super) fn light_fence() {
    fence(Ordering::SeqCst);
}

pub(super) fn pause() {
    loom::thread::yield_now();
}

pub(super) fn thread_id() -> usize {
    // Never reused: loom would not know that a thread's end comes before its successor's start.
    static LAST: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    loom::thread_local!(static ID: usize = LAST.fetch_add(1, Ordering::Relaxed) + 1);
    ID.with(|id| *id)
}
