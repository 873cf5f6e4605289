//! Stands in for `src/engine/sync.rs`. A pair of full fences is what `membarrier` promises.

pub(super) use loom::sync::atomic::{AtomicU32, AtomicU64};
use loom::sync::atomic::{Ordering, fence};
pub(super) use loom::sync::{Mutex, MutexGuard};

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
    loom::thread_local!(static MARK: Box<u8> = Box::new(0));
    MARK.with(|mark| &raw const **mark as usize)
}
