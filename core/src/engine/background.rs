//! The thread that drives the engine while work is pending and the application is away.
//!
//! ```text
//! asleep --(a call leaves work behind, or a peer alerts)--> watching
//! watching: look at the lock's activity once per interval, and take nothing
//! watching --(the application stays away)--> serving: poll, then sleep on the wake descriptors
//! serving --(the application is back)--> watching;   --(no work is left)--> asleep
//! ```
//!
//! Only the first of a run of calls rings the alarm, because the thread keeps watching.

use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ironrail_btl::{valgrind, with_signals_blocked};
use rustix::event::{PollFd, PollFlags, epoll};

use super::Engine;
use super::shared::Shared;
use super::wait::{Backoff, timespec};
use crate::Request;

/// The application counts as away once it has made no call for this long.
const ABSENCE: Duration = Duration::from_micros(100);

/// After this many looks the thread takes the engine anyway: the application's calls may not be
/// ones that make progress, and the work may be over.
const LOOKS_PER_VISIT: u32 = 8;

/// Each look takes the CPU from a bound rank, so while it finds the application busy in the library
/// the interval doubles, up to this many times its length.
const MOST_INTERVALS: u32 = 8;

/// How long the thread polls after the last event, for the peer's answer to it.
const LINGER: Duration = Duration::from_micros(20);
/// The same after serving a one-sided request, which is seldom an origin's last.
const LINGER_FOR_ORIGIN: Duration = Duration::from_micros(50);

fn watch_edges(edges: &OwnedFd, fd: &OwnedFd) -> io::Result<()> {
    let flags = epoll::EventFlags::IN | epoll::EventFlags::ET;
    Ok(epoll::add(edges, fd, epoll::EventData::new_u64(0), flags)?)
}

/// The running thread. Dropping this stops it.
pub(crate) struct Background {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    /// Starts the thread, unless the parameters turn it off.
    pub(crate) fn start(shared: &Arc<Shared>) -> io::Result<Option<Self>> {
        let Some(interval) = shared.waiting.background_interval else {
            return Ok(None);
        };
        // Edges, because only the lock's holder can empty a descriptor.
        let edges = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        watch_edges(&edges, &shared.alarm.event)?;
        let watcher = ProgressThread {
            shared: shared.clone(),
            edges,
            watched: Cell::new(0),
            interval,
            visited_at: Cell::new(None),
            may_serve: Cell::new(false),
        };
        let builder = thread::Builder::new().name("ironrail".into());
        let thread = with_signals_blocked(|| {
            builder.spawn(move || {
                // It touches the program's buffers.
                ironrail_rte::unblock_faults();
                watcher.run()
            })
        })?;
        Ok(Some(Self { shared: shared.clone(), thread: Some(thread) }))
    }

    /// Has `waker` woken once the request is no longer pending.
    pub(crate) fn wake_after(&self, request: Request, waker: &Waker) {
        if self.shared.arrivals.add(request, waker.clone()) {
            self.thread.iter().for_each(|thread| thread.thread().unpark());
            self.shared.alarm.ring();
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.shared.alarm.stopping.store(true, Release);
        self.shared.alarm.ring();
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // A panic there has been printed, and has ended the job.
            let _ = thread.join();
        }
    }
}

struct ProgressThread {
    shared: Arc<Shared>,
    edges: OwnedFd,
    /// How many of the wake descriptors that has.
    watched: Cell<usize>,
    interval: Duration,
    /// The lock's activity at the last visit. While it stays so, the application is known to be away.
    visited_at: Cell<Option<u64>>,
    /// Whether, at that visit, other ranks could have one-sided requests for this one, or a task slept.
    may_serve: Cell<bool>,
}

impl Drop for ProgressThread {
    fn drop(&mut self) {
        // Nobody would hear of this thread's panic, and the engine may be half changed.
        if thread::panicking() {
            std::process::abort();
        }
    }
}

impl ProgressThread {
    fn is_stopping(&self) -> bool {
        self.shared.alarm.stopping.load(Acquire)
    }

    fn run(&self) {
        while !self.is_stopping() {
            if self.sleep(None) {
                self.watch();
            }
        }
    }

    /// Returns whether the alarm or a wake descriptor fired.
    fn sleep(&self, limit: Option<Duration>) -> bool {
        let new = self.shared.wake.iter().skip(self.watched.get());
        let added = new.take_while(|fd| watch_edges(&self.edges, fd).is_ok()).count();
        self.watched.set(self.watched.get() + added);
        // Waiting in epoll itself would round the limit up to milliseconds.
        let _ = rustix::event::poll(
            &mut [PollFd::new(&self.edges, PollFlags::IN)],
            limit.map(timespec).as_ref(),
        );
        let mut events = [const { MaybeUninit::uninit() }; 16];
        // The call leaves a register unset that the kernel does not read.
        valgrind::unchecked(|| {
            let fired = epoll::wait(&self.edges, &mut events, Some(&timespec(Duration::ZERO)));
            fired.is_ok_and(|(fired, _)| !fired.is_empty())
        })
    }

    /// Returns when there is nothing more to watch for.
    fn watch(&self) {
        let mut intervals = 1;
        for look in 1u32.. {
            let is_summoned = self.shared.arrivals.take_summons();
            let activity = self.shared.lock.activity();
            let away = activity.is_some()
                && (is_summoned || activity == self.visited_at.get() || {
                    thread::park_timeout(ABSENCE);
                    self.shared.lock.activity() == activity
                });
            // An origin or a task would wait for as long as the application makes calls that do not poll.
            let is_awaited = is_summoned || self.may_serve.get() && look > 1;
            if self.is_stopping()
                || (away || is_awaited || look % LOOKS_PER_VISIT == 0) && !self.serve(activity)
            {
                return;
            }
            intervals = if away || is_awaited || look == 1 {
                1
            } else {
                (2 * intervals).min(MOST_INTERVALS)
            };
            thread::park_timeout(self.interval * intervals);
        }
    }

    /// Drives the engine for as long as the lock's activity stays as given.
    /// Returns whether work is left to watch.
    fn serve(&self, activity: Option<u64>) -> bool {
        let lock = &self.shared.lock;
        let mut naps = Backoff::new();
        loop {
            let mut engine = lock.visit();
            engine.worker.pml.listen();
            self.visited_at.set(activity);
            let has_sleepers = !engine.sleepers.is_empty() || !self.shared.arrivals.is_empty();
            self.may_serve.set(engine.worker.osc().0.may_serve() || has_sleepers);
            // A waiter drives the engine itself, and rings again when it leaves: it may do so
            // before it has seen what woke this thread.
            engine.visit_owed = self.shared.waiters.load(Relaxed) > 0;
            if engine.visit_owed {
                engine.watched = false;
                return false;
            }
            let away = activity.is_some() && lock.activity() == activity;
            if away && (engine.has_work() || has_sleepers) {
                engine.worker.arm();
            }
            engine.worker.pml.request_full_poll();
            engine.worker.osc().0.set_unattended(true);
            let mut happened = self.drive(&mut engine);
            engine.worker.osc().0.set_unattended(false);
            if engine.wants_addresses() {
                (engine, happened) = (self.shared.look_up_addresses(engine, || lock.visit()), true);
            }
            let wakers = self.shared.due_wakers(&mut engine);
            engine.watched = engine.has_work();
            if !engine.watched || !away || lock.is_wanted() || !wakers.is_empty() {
                let has_work = engine.watched;
                drop(engine);
                wakers.wake();
                return has_work;
            }
            let nap = (!happened).then(|| naps.next(!engine.worker.is_stalled()));
            // The next call may leave work that no descriptor announces, so it has to ring.
            engine.watched = nap.is_none_or(|nap| nap <= self.interval);
            drop(engine);
            if nap.is_none() || self.sleep(nap) {
                naps = Backoff::new();
            }
            if self.is_stopping() || lock.activity() != activity {
                return true;
            }
        }
    }

    /// Polls until things go quiet or the application wants the lock.
    /// Returns whether anything happened.
    fn drive(&self, engine: &mut Engine) -> bool {
        let (mut last_event, mut has_served) = (None::<Instant>, false);
        // Only an empty poll shows that the frame behind an alert has been seen.
        loop {
            if engine.progress() {
                last_event = Some(Instant::now());
                has_served |= engine.worker.osc().0.has_served();
            } else if last_event.is_none_or(|last| match has_served {
                true => last.elapsed() >= LINGER_FOR_ORIGIN,
                false => !engine.has_work() || last.elapsed() >= LINGER,
            }) {
                return last_event.is_some();
            }
            if self.shared.lock.is_wanted() {
                engine.visit_owed = true;
                return true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ironrail_mca::Settings;

    use super::*;
    use crate::{Address, Buffer, CommId, Runtime};

    #[test]
    fn a_call_rings_once_the_thread_takes_long_naps() {
        let job = ironrail_rte::in_process(1).pop();
        let runtime = Runtime::start(Settings::new(), job).unwrap();
        let nobody_sends = Address { comm: CommId::SELF, rank: 0, tag: 0 };
        // SAFETY: the buffer is empty.
        unsafe { runtime.irecv(nobody_sends, Buffer::EMPTY) }.unwrap();
        let would_ring = |_| {
            thread::sleep(Duration::from_millis(50));
            !runtime.shared.lock.lock().watched
        };
        assert!((0..400).any(would_ring));
        runtime.finalize().unwrap();
    }
}
