//! A lock that costs a thread plain stores and loads for as long as no other uses it.
//!
//! ```text
//! the thread that has the bias        anyone else
//! its seat's state = INSIDE           take the mutex; bias = nobody's
//! light fence                         heavy fence (membarrier)
//! if the bias has gone: back out,     wait until that seat's state is not INSIDE
//!   and take the mutex
//! ```
//!
//! Either the first sees that the bias has gone, or the other sees that the first is inside. The
//! background thread gives the bias back after its visit. An application thread leaves the lock a plain
//! mutex, until one thread has taken it many times in a row and so gets the bias.
//!
//! A thread may store to its seat long after it has lost the bias, so no two threads ever have the same seat.

use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{
    self, AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Mutex, MutexGuard,
};

/// No thread has this id.
const INSIDE: usize = 0;
/// The seat that no thread has.
const NOBODY: usize = 0;
/// Each loss of the bias costs a system call, and doubles the streak that earns it, up to this length.
const LONGEST_STREAK: u32 = 1 << 16;

#[derive(Default)]
struct Seat {
    /// Its thread's id, except while that is [`INSIDE`]. Only that thread writes it.
    state: AtomicUsize,
    thread: AtomicUsize,
}

/// Who has taken the mutex last, and how often.
struct Streak {
    thread: usize,
    length: u32,
    needed: u32,
    /// The seat that has the bias once the mutex is let go.
    next_seat: usize,
}

pub(crate) struct BiasedLock<T> {
    /// The seat that has the bias. Written only under the mutex.
    bias: AtomicPtr<Seat>,
    /// Set by every entry of an application thread.
    was_entered: AtomicBool,
    /// Threads that come when all are taken always use the mutex.
    seats: Vec<Seat>,
    mutex: Mutex<Streak>,
    /// Application threads that wait for the mutex.
    queued: AtomicU32,
    /// Counts the times that `was_entered` was found set.
    activity: AtomicU64,
    value: UnsafeCell<T>,
}

// SAFETY: the lock gives the value to one thread at a time.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

/// The seat's thread is inside until this is dropped.
struct Inside<'a>(&'a Seat);

impl Drop for Inside<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.state.store(sync::thread_id(), Release);
    }
}

pub(crate) struct Guard<'a, T> {
    lock: &'a BiasedLock<T>,
    seat: &'a Seat,
    /// `None` if the thread came in by its seat.
    mutex: Option<MutexGuard<'a, Streak>>,
}

impl<T> BiasedLock<T> {
    /// The calling thread gets the bias.
    pub(crate) fn new(value: T) -> Self {
        let count = if sync::enable_heavy_fence() { sync::SEATS } else { 0 };
        let seats: Vec<_> = (0..=count).map(|_| Seat::default()).collect();
        let first = Self::seat_of(&seats, sync::thread_id());
        Self {
            bias: AtomicPtr::new(ptr::from_ref(&seats[first]).cast_mut()),
            was_entered: AtomicBool::new(false),
            seats,
            mutex: Mutex::new(Streak {
                thread: INSIDE,
                length: 0,
                needed: sync::FIRST_STREAK,
                next_seat: first,
            }),
            queued: AtomicU32::new(0),
            activity: AtomicU64::new(0),
            value: UnsafeCell::new(value),
        }
    }

    /// The calling thread's seat, which it takes now if it has none and one is left.
    fn seat_of(seats: &[Seat], thread: usize) -> usize {
        let fits = |&index: &usize| [thread, INSIDE].contains(&seats[index].thread.load(Relaxed));
        let found = (NOBODY + 1..seats.len()).find(fits);
        found.map_or(NOBODY, |index| {
            seats[index].state.store(thread, Relaxed);
            seats[index].thread.store(thread, Relaxed);
            index
        })
    }

    #[inline(always)]
    fn biased_seat(&self) -> &Seat {
        // SAFETY: it always points into `seats`, which never changes.
        unsafe { &*self.bias.load(Relaxed) }
    }

    /// The way in for the thread that has the bias.
    #[inline(always)]
    fn enter(&self) -> Option<Inside<'_>> {
        let seat = self.biased_seat();
        if seat.state.load(Relaxed) != sync::thread_id() {
            return None;
        }
        seat.state.store(INSIDE, Relaxed);
        self.was_entered.store(true, Relaxed);
        let inside = Inside(seat);
        sync::light_fence();
        ptr::eq(self.bias.load(Acquire), seat).then_some(inside)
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
    /// If the thread is inside by its bias already, which only a signal handler could bring about.
    #[inline(always)]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        match self.enter().map(ManuallyDrop::new) {
            // The guard takes over the duty to leave.
            Some(inside) => Guard { lock: self, seat: inside.0, mutex: None },
            None => Guard { lock: self, mutex: Some(self.lock_mutex()), seat: self.biased_seat() },
        }
    }

    /// Runs `step` under the lock, for an application thread.
    #[inline(always)]
    pub(crate) fn with<R>(&self, step: impl FnOnce(&mut T) -> R) -> R {
        step(&mut self.lock())
    }

    #[inline(never)]
    fn lock_mutex(&self) -> MutexGuard<'_, Streak> {
        let (thread, seat) = (sync::thread_id(), self.biased_seat());
        let is_inside = seat.thread.load(Relaxed) == thread && seat.state.load(Relaxed) == INSIDE;
        assert!(!is_inside, "MPI was called from inside MPI");
        let mut streak = self.mutex.try_lock().unwrap_or_else(|busy| {
            drop(busy);
            self.queued.fetch_add(1, Relaxed);
            let mutex = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
            self.queued.fetch_sub(1, Relaxed);
            mutex
        });
        self.was_entered.store(true, Relaxed);
        if streak.next_seat == NOBODY {
            streak.length = if streak.thread == thread { streak.length + 1 } else { 1 };
            streak.thread = thread;
            if streak.length == streak.needed {
                (streak.next_seat, streak.length) = (Self::seat_of(&self.seats, thread), 0);
            }
        } else if self.biased_seat().thread.load(Relaxed) != thread {
            self.take_bias();
            let needed = LONGEST_STREAK.min(2 * streak.needed);
            *streak = Streak { thread, length: 1, needed, next_seat: NOBODY };
        }
        streak
    }

    /// Takes the lock for the background thread, which leaves the bias as it found it.
    pub(crate) fn visit(&self) -> Guard<'_, T> {
        let streak = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        if streak.next_seat != NOBODY {
            self.take_bias();
        }
        Guard { lock: self, seat: self.biased_seat(), mutex: Some(streak) }
    }

    /// The caller holds the mutex, and some other thread has the bias.
    fn take_bias(&self) {
        let seat = self.biased_seat();
        self.give_bias(NOBODY);
        sync::heavy_fence();
        while seat.state.load(Acquire) == INSIDE {
            sync::pause();
        }
    }

    fn give_bias(&self, seat: usize) {
        self.bias.store(ptr::from_ref(&self.seats[seat]).cast_mut(), Release);
    }

    #[inline(never)]
    fn unlock_mutex(&self, streak: MutexGuard<'_, Streak>) {
        if streak.next_seat != NOBODY {
            self.give_bias(streak.next_seat);
        }
    }

    /// Whether nobody has the bias now.
    pub(crate) fn is_shared(&self) -> bool {
        self.biased_seat().thread.load(Relaxed) == INSIDE
    }

    /// Whether an application thread is waiting for the lock.
    pub(crate) fn is_wanted(&self) -> bool {
        self.queued.load(Relaxed) != 0
    }

    /// For the background thread: a number that changes whenever an application thread takes the lock, or
    /// `None` while one is inside by its bias. It is only a hint.
    pub(crate) fn activity(&self) -> Option<u64> {
        if self.was_entered.load(Relaxed) {
            self.was_entered.store(false, Relaxed);
            self.activity.fetch_add(1, Relaxed);
        }
        let seat = self.biased_seat();
        let is_inside = seat.state.load(Relaxed) == INSIDE && seat.thread.load(Relaxed) != INSIDE;
        (!is_inside).then(|| self.activity.load(Relaxed))
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.mutex.take() {
            None => drop(Inside(self.seat)),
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
