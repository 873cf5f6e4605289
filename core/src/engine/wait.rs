//! Waiting inside a call: spin, then yield the CPU, then sleep until a peer rings.

use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::time::ClockId;
use smallvec::SmallVec;

use super::Engine;
use super::blocking_call::{Awaited, BlockingCall};
use super::shared::Shared;
use super::unwinding::AbortOnPanic;
use crate::Result;
use crate::lock::biased::Guard;
use crate::lock::sync::thread_id;

/// Polls between two looks at the clock, for which the lock is held.
const BURST: u32 = 256;
/// A wait in which nothing has happened for this long would be part of a report on a hang.
const NOTEWORTHY: Duration = Duration::from_micros(500);

/// Sleeps of doubling length. The first is short because it can miss its wake-up.
pub(super) struct Backoff(Duration);

impl Backoff {
    const FIRST: Duration = Duration::from_micros(50);
    /// For when the wake-up can be lost, or comes from no descriptor.
    const LONGEST_UNANNOUNCED: Duration = Duration::from_millis(1);
    const LONGEST: Duration = Duration::from_millis(250);

    pub(super) fn new() -> Self {
        Self(Self::FIRST)
    }

    pub(super) fn next(&mut self, announced: bool) -> Duration {
        let nap = self.0.min(if announced { Self::LONGEST } else { Self::LONGEST_UNANNOUNCED });
        self.0 = nap * 2;
        nap
    }
}

pub(super) fn timespec(duration: Duration) -> Timespec {
    Timespec { tv_sec: duration.as_secs() as i64, tv_nsec: duration.subsec_nanos().into() }
}

/// The state of a wait that did not end at once.
struct LongWait<'a> {
    shared: &'a Shared,
    blocked_in: BlockingCall,
    /// Whether that is among the rank's `blocking_calls`.
    is_listed: bool,
    idle_since: Option<Instant>,
    /// Whether this thread is among the `waiters`.
    counted: bool,
    /// Whether the transports were armed before the last burst.
    armed: bool,
    naps: Backoff,
}

impl Engine {
    /// Has the next poll look at idle transports, once for each tick of the kernel's clock. A count
    /// of polls would leave a program that tests once a second waiting long for a first peer.
    fn request_full_poll_if_due(&mut self) {
        let tick = rustix::time::clock_gettime(ClockId::MonotonicCoarse);
        if std::mem::replace(&mut self.last_full_poll, tick) != tick {
            self.worker.pml.request_full_poll();
        }
    }
}

impl Shared {
    /// Drives the engine until `check` gives a result.
    #[inline(always)]
    pub(crate) fn wait<T>(
        &self,
        blocked_in: impl Fn() -> BlockingCall,
        check: impl FnMut(&mut Engine) -> Option<T>,
    ) -> T {
        let (guard, mut engine) = (AbortOnPanic, self.lock.lock());
        // Even if the wait is over at once: it may be for sends that a transport has coalesced.
        if engine.worker.pml.is_stalled() {
            engine.progress();
        }
        let result = self.wait_locked(engine, blocked_in, check);
        guard.pass();
        result
    }

    /// Starts something and waits for it, taking the lock once if it ends soon.
    #[inline(always)]
    pub(crate) fn start_and_wait<S, T, E>(
        &self,
        blocked_in: impl Fn(&S) -> BlockingCall,
        start: impl FnOnce(&mut Engine) -> Result<S, E>,
        mut check: impl FnMut(&mut Engine, &S) -> Option<Result<T, E>>,
    ) -> Result<T, E> {
        let (guard, mut engine) = (AbortOnPanic, self.lock.lock());
        let result = match start(&mut engine) {
            Ok(started) => self.wait_locked(
                engine,
                || blocked_in(&started),
                #[inline(always)]
                |engine| check(engine, &started),
            ),
            Err(error) => {
                self.leave(engine);
                Err(error)
            }
        };
        guard.pass();
        result
    }

    #[inline(always)]
    fn wait_locked<'a, T>(
        &'a self,
        mut engine: Guard<'a, Engine>,
        blocked_in: impl Fn() -> BlockingCall,
        mut check: impl FnMut(&mut Engine) -> Option<T>,
    ) -> T {
        let mut patience = None;
        // Holding on would keep the CPU from other ranks, or the lock from other threads.
        let burst = if self.yields_at_once {
            1
        } else if self.lock.is_shared() {
            8
        } else {
            BURST
        };
        loop {
            let mut happened = false;
            let mut polls = 0;
            loop {
                if let Some(result) = check(&mut engine) {
                    drop(patience);
                    self.leave(engine);
                    return result;
                }
                if polls == burst {
                    break;
                }
                polls += 1;
                happened |= engine.progress();
            }
            engine = patience
                .get_or_insert_with(|| LongWait::new(self, blocked_in()))
                .pause(engine, happened);
        }
    }

    /// Polls once for a call that does not block, then gives `check`'s result.
    #[inline(always)]
    pub(crate) fn test<T>(&self, mut check: impl FnMut(&mut Engine) -> Option<T>) -> Option<T> {
        let (mut happened, mut has_jobs) = (false, false);
        let result = self.with_lookups(|engine| {
            if engine.worker.pml.is_stalled() {
                happened = engine.progress();
            }
            check(engine).or_else(|| {
                engine.request_full_poll_if_due();
                happened |= engine.progress();
                has_jobs = engine.worker.collectives.has_jobs();
                check(engine)
            })
        });
        if has_jobs {
            self.run_jobs();
            return result.or_else(|| self.with(check));
        }
        // The caller is probably spinning on this call, and the peer or a file's thread may need the CPU.
        if result.is_none() && !happened && self.shares_cpu() {
            self.yields.give_way();
        }
        result
    }
}

impl<'a> LongWait<'a> {
    fn new(shared: &'a Shared, blocked_in: BlockingCall) -> Self {
        Self {
            shared,
            blocked_in,
            is_listed: false,
            idle_since: None,
            counted: false,
            armed: false,
            naps: Backoff::new(),
        }
    }

    /// Lets go of the lock between two bursts, for longer the longer nothing has happened.
    #[inline(never)]
    fn pause(&mut self, mut engine: Guard<'a, Engine>, happened: bool) -> Guard<'a, Engine> {
        let shared = self.shared;
        if !std::mem::replace(&mut self.counted, true) {
            shared.waiters.fetch_add(1, Relaxed);
        }
        if let Awaited::Receive(request) = self.blocked_in.1
            && request.as_message().is_some_and(|id| engine.give_up_wildcard(id))
        {
            return engine;
        }
        if happened && !engine.sleeping_threads.is_empty() {
            engine.wake_threads();
        }
        if engine.wants_addresses() {
            (self.idle_since, self.armed) = (None, false);
            return shared.look_up_addresses(engine, || shared.lock.lock());
        }
        if shared.has_jobs(&engine) {
            drop(engine);
            shared.run_jobs();
            (self.idle_since, self.armed) = (None, false);
            return shared.lock.lock();
        }
        let wakers = shared.due_wakers(&mut engine);
        if !wakers.is_empty() {
            drop(engine);
            wakers.wake();
            (self.idle_since, self.armed) = (None, false);
            return shared.lock.lock();
        }
        if happened {
            (self.idle_since, self.armed, self.naps) = (None, false, Backoff::new());
        }
        let idle = (!happened).then(|| self.idle_since.get_or_insert_with(Instant::now).elapsed());
        if idle >= Some(NOTEWORTHY) && !std::mem::replace(&mut self.is_listed, true) {
            shared.blocking_calls().push((thread_id(), self.blocked_in));
        }
        let yields =
            idle.is_some_and(|idle| shared.shares_cpu() || idle >= shared.waiting.spin_time);
        let avoids_yield = yields && shared.yields.are_costly();
        let has_slept = avoids_yield || idle.is_some_and(|idle| idle >= shared.waiting.sleep_after);
        let mut event = None;
        if has_slept {
            self.armed = !self.armed;
            if self.armed {
                if let Awaited::Collective(comm) = self.blocked_in.1 {
                    engine.objects.comms.team(comm).into_iter().for_each(|team| team.arm());
                }
                engine.worker.arm();
                return engine;
            }
            event = engine.sleeping_threads.add(self.blocked_in.1);
            let announced = !engine.worker.is_stalled() && !engine.awaits_memory && event.is_some();
            drop(engine);
            if avoids_yield {
                shared.yields.count_sleep();
            }
            self.sleep(event.as_deref(), announced);
        } else {
            drop(engine);
            if !yields && !shared.lock.is_wanted() {
                return shared.lock.lock();
            }
            shared.yields.give_way();
        }
        let mut engine = shared.lock.lock();
        if has_slept {
            event.into_iter().for_each(|event| engine.sleeping_threads.remove(event));
            engine.worker.pml.request_full_poll();
        } else {
            engine.request_full_poll_if_due();
        }
        engine
    }

    fn sleep(&mut self, event: Option<&OwnedFd>, announced: bool) {
        // On a busy machine steady traffic sleeps too, and that must not allocate.
        let mut watched: SmallVec<[_; 16]> =
            self.shared.wake.iter().chain(event).map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        if rustix::event::poll(&mut watched, Some(&timespec(self.naps.next(announced)))) != Ok(0) {
            self.naps = Backoff::new();
        }
    }
}

impl Drop for LongWait<'_> {
    fn drop(&mut self) {
        if self.is_listed {
            self.shared.blocking_calls().retain(|blocked_in| blocked_in.0 != thread_id());
        }
        if self.counted {
            self.shared.waiters.fetch_sub(1, Relaxed);
        }
    }
}
