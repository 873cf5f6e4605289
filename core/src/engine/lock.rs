//! A lock that costs its owner a plain store and a plain load.
//!
//! ```text
//! owner                          anyone else
//! inside = odd                   take the mutex; bias = suspended
//! light fence                    heavy fence (membarrier)
//! if bias is off: back out,      wait until inside is even
//!   and take the mutex
//! ```
//!
//! Either the owner sees that the bias is off, or the other sees that the owner is inside. The
//! background thread only suspends the bias for its visit. A second application thread ends it for
//! good, and the lock is then a plain mutex.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{self, AtomicU32, AtomicU64, Mutex, MutexGuard};

const BIASED: u32 = 0;
const SUSPENDED: u32 = 1;
const ENDED: u32 = 2;

pub(crate) struct BiasedLock<T> {
    owner: usize,
    /// Counts the owner's entries and exits, so it is odd while the owner is inside.
    inside: AtomicU64,
    /// Written only under the mutex.
    bias: AtomicU32,
    mutex: Mutex<()>,
    /// Application threads that wait for the mutex.
    queued: AtomicU32,
    /// Counts the entries of application threads through the mutex, under which it is written.
    slow_entries: AtomicU64,
    value: UnsafeCell<T>,
}

// SAFETY: the lock gives the value to one thread at a time.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

/// The owner is inside until this is dropped.
struct Inside<'a>(&'a AtomicU64);

impl Drop for Inside<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(self.0.load(Relaxed) + 1, Release);
    }
}

pub(crate) struct Guard<'a, T> {
    lock: &'a BiasedLock<T>,
    /// `None` for the owner on its fast path.
    mutex: Option<MutexGuard<'a, ()>>,
}

impl<T> BiasedLock<T> {
    /// The calling thread becomes the owner.
    pub(crate) fn new(value: T) -> Self {
        Self {
            owner: sync::thread_id(),
            inside: AtomicU64::new(0),
            bias: AtomicU32::new(if sync::enable_heavy_fence() { BIASED } else { ENDED }),
            mutex: Mutex::new(()),
            queued: AtomicU32::new(0),
            slow_entries: AtomicU64::new(0),
            value: UnsafeCell::new(value),
        }
    }

    /// The owner's way in.
    #[inline(always)]
    fn enter(&self) -> Option<Inside<'_>> {
        let count = self.inside.load(Relaxed);
        if sync::thread_id() != self.owner || count & 1 != 0 {
            return None;
        }
        self.inside.store(count + 1, Relaxed);
        let inside = Inside(&self.inside);
        sync::light_fence();
        (self.bias.load(Acquire) == BIASED).then_some(inside)
    }

    /// Runs `step` under the lock, if taking it needs no atomic operation.
    #[inline(always)]
    pub(crate) fn if_biased<R>(&self, step: impl FnOnce(&mut T) -> R) -> Option<R> {
        let _inside = self.enter()?;
        // SAFETY: this thread holds the lock until the call returns.
        Some(step(unsafe { &mut *self.value.get() }))
    }

    /// Takes the lock for an application thread.
    ///
    /// # Panics
    /// If the owner holds it already, which only a signal handler could bring about.
    #[inline(always)]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        // The guard takes over the duty to leave.
        let entered = self.enter().map(std::mem::forget).is_some();
        Guard { lock: self, mutex: (!entered).then(|| self.lock_mutex()) }
    }

    #[inline(never)]
    fn lock_mutex(&self) -> MutexGuard<'_, ()> {
        let is_owner = sync::thread_id() == self.owner;
        assert!(!is_owner || self.inside.load(Relaxed) & 1 == 0, "MPI was called from inside MPI");
        let mutex = self.mutex.try_lock().unwrap_or_else(|busy| {
            drop(busy);
            self.queued.fetch_add(1, Relaxed);
            let mutex = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
            self.queued.fetch_sub(1, Relaxed);
            mutex
        });
        if !is_owner {
            self.turn_bias_off(ENDED);
        }
        self.slow_entries.store(self.slow_entries.load(Relaxed) + 1, Relaxed);
        mutex
    }

    /// Takes the lock for the background thread, which leaves the bias as it found it.
    pub(crate) fn visit(&self) -> Guard<'_, T> {
        let mutex = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        self.turn_bias_off(SUSPENDED);
        Guard { lock: self, mutex: Some(mutex) }
    }

    /// The caller holds the mutex.
    fn turn_bias_off(&self, how: u32) {
        if self.bias.load(Relaxed) == BIASED {
            self.bias.store(how, Relaxed);
            sync::heavy_fence();
            while self.inside.load(Acquire) & 1 != 0 {
                sync::pause();
            }
        }
    }

    #[inline(never)]
    fn unlock_mutex(&self, mutex: MutexGuard<'_, ()>) {
        if self.bias.load(Relaxed) == SUSPENDED {
            self.bias.store(BIASED, Release);
        }
        drop(mutex);
    }

    /// Whether the lock has become a plain mutex.
    pub(crate) fn is_shared(&self) -> bool {
        self.bias.load(Relaxed) == ENDED
    }

    /// Whether an application thread is waiting for the lock.
    pub(crate) fn is_wanted(&self) -> bool {
        self.queued.load(Relaxed) != 0
    }

    /// A number that changes whenever an application thread takes the lock, or `None` while the
    /// owner is inside. It is only a hint.
    pub(crate) fn activity(&self) -> Option<u64> {
        let count = self.inside.load(Relaxed);
        (count & 1 == 0).then(|| count + self.slow_entries.load(Relaxed))
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.mutex.take() {
            None => drop(Inside(&self.lock.inside)),
            Some(mutex) => self.lock.unlock_mutex(mutex),
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a guard exists only while its thread holds the lock.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above, and there is one guard at a time.
        unsafe { &mut *self.lock.value.get() }
    }
}
