//! The engine, as the threads of a rank share it.

use std::convert::Infallible;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crossbeam_queue::SegQueue;
use ironrail_bml::Endpoints;
use ironrail_btl::{Spread, Transports};
use ironrail_coll::ReductionJob;
use ironrail_osc::{Driver, Osc};
use ironrail_pml::Pml;
use ironrail_rte::Rte;

use super::Engine;
use super::alarm::Alarm;
use super::blocking_call::{Awaited, BlockingCall};
use super::first_failure::FirstFailure;
use super::unwinding::AbortOnPanic;
use super::wakers::{Arrivals, DueWakers};
use super::yielding::Yields;
use crate::communicators::table::CommTable;
use crate::config::Waiting;
use crate::environment::node_map::NodeMap;
use crate::faults::Faults;
use crate::lock::biased::{BiasedLock, Guard};

/// What a one-sided call means by a few microseconds.
const SHORT_SPIN: Duration = Duration::from_micros(50);

/// There are none until the transports are open, and more each time that those are opened for a wider spread.
#[derive(Default)]
pub(super) struct WakeDescriptors([OnceLock<Vec<OwnedFd>>; 3]);

impl WakeDescriptors {
    pub(super) fn iter(&self) -> impl Iterator<Item = &OwnedFd> {
        self.0.iter().flat_map(OnceLock::get).flatten()
    }

    /// Adds those of the transports that it lacks.
    fn extend(&self, transports: &Transports) -> io::Result<()> {
        let new = transports.wake_descriptors().into_iter().skip(self.iter().count());
        let new = new.map(|fd| fd.try_clone_to_owned()).collect::<io::Result<_>>()?;
        self.0.iter().find(|part| part.get().is_none()).map(|part| part.set(new));
        Ok(())
    }
}

pub(crate) struct Shared {
    pub(super) lock: BiasedLock<Engine>,
    /// Application threads that are in a long wait, and so drive the engine themselves.
    pub(super) waiters: AtomicU32,
    /// What each of those is doing that has waited for long, by its thread's id.
    pub(super) blocking_calls: Mutex<Vec<(usize, BlockingCall)>>,
    /// The calls that the threads of files have yet to finish.
    pub(crate) file_calls: AtomicU32,
    /// The transports' wake descriptors, for sleeping without the lock.
    pub(super) wake: WakeDescriptors,
    pub(super) alarm: Alarm,
    pub(super) arrivals: Arrivals,
    /// The calls of users' reduction functions that any waiting thread may make.
    pub(super) jobs: SegQueue<ReductionJob>,
    pub(crate) first_failure: Arc<FirstFailure>,
    pub(super) yields_at_once: bool,
    pub(super) yields: Yields,
    pub(super) waiting: Waiting,
}

impl Shared {
    pub(crate) fn new(
        pml: Pml,
        objects: (CommTable, Faults),
        job: (Arc<dyn Rte>, Arc<NodeMap>),
        waiting: Waiting,
    ) -> io::Result<Self> {
        let yields_at_once = waiting.yield_when_idle.unwrap_or_else(|| job.0.crowded());
        let engine = Engine::new(pml, objects, job, waiting.background_interval.is_some());
        Ok(Self {
            waiters: AtomicU32::new(0),
            blocking_calls: Mutex::default(),
            file_calls: AtomicU32::new(0),
            wake: WakeDescriptors::default(),
            alarm: Alarm::new()?,
            arrivals: Arrivals::default(),
            jobs: SegQueue::new(),
            first_failure: engine.first_failure.clone(),
            yields_at_once,
            yields: Yields::new(),
            waiting,
            lock: BiasedLock::new(engine),
        })
    }

    /// Takes out the wakers of the tasks that can go on.
    pub(super) fn due_wakers(&self, engine: &mut Engine) -> DueWakers {
        // Only the program's threads run its reductions, which they do when they poll.
        let has_jobs = engine.worker.collectives.has_jobs();
        let mut sleepers = std::mem::take(&mut engine.sleepers);
        let wakers = sleepers.take_due(&self.arrivals, |request| {
            has_jobs || !engine.is_pending(request).unwrap_or(false)
        });
        engine.sleepers = sleepers;
        wakers
    }

    /// Runs a step that completes a request from outside the engine, and wakes whoever waits for that.
    pub(crate) fn complete(&self, step: impl FnOnce(&mut Engine)) {
        let (wakers, has_sleepers) = self.with(|engine| {
            step(engine);
            (self.due_wakers(engine), !engine.sleepers.is_empty())
        });
        wakers.wake();
        // Those that have slept for long may not have been looked at.
        if has_sleepers {
            self.alarm.ring();
        }
    }

    /// Gives the engine the PML that reaches its peers, before there is a communicator to use one.
    pub(crate) fn connect(&self, pml: Pml) -> io::Result<()> {
        self.wake.extend(pml.transports())?;
        self.with(|engine| engine.worker.pml = pml);
        Ok(())
    }

    /// See [`Transports::widen`].
    pub(crate) fn widen(&self, config: &ironrail_btl::Config, spread: Spread) -> io::Result<()> {
        self.with(|engine| {
            let transports = engine.worker.pml.endpoints_mut().transports_mut();
            if transports.widen(config, spread).map_err(io::Error::other)? {
                self.wake.extend(transports)?;
                self.alarm.ring();
            }
            Ok(())
        })
    }

    /// Runs a step of a call under the lock.
    #[inline(always)]
    pub(crate) fn with<T>(&self, step: impl FnOnce(&mut Engine) -> T) -> T {
        let (guard, mut engine) = (AbortOnPanic, self.lock.lock());
        let result = step(&mut engine);
        guard.pass();
        self.leave(engine);
        result
    }

    /// Like [`with`](Self::with), for a step that leaves no unwatched work behind, and only if the lock
    /// comes for free.
    #[inline(always)]
    pub(crate) fn if_biased<T>(&self, step: impl FnOnce(&mut Engine) -> T) -> Option<T> {
        let guard = AbortOnPanic;
        let result = self.lock.if_biased(step);
        guard.pass();
        result
    }

    /// Whether ranks outnumber the CPUs, so that none should spin.
    #[inline(always)]
    pub(crate) fn is_crowded(&self) -> bool {
        self.yields_at_once
    }

    /// Whether a thread with nothing to do should give way at once. A file's thread shares the CPU of a bound rank.
    #[inline(always)]
    pub(super) fn shares_cpu(&self) -> bool {
        self.yields_at_once || self.file_calls.load(Relaxed) > 0
    }

    /// Returns to the application, and makes sure that pending work is watched.
    #[inline(always)]
    pub(super) fn leave<'a>(&'a self, mut engine: Guard<'a, Engine>) {
        if !engine.sleeping_threads.is_empty() {
            engine.wake_threads();
        }
        if !engine.watched && engine.has_work() {
            self.hand_over(engine);
        }
    }

    #[inline(never)]
    fn hand_over<'a>(&'a self, mut engine: Guard<'a, Engine>) {
        engine.watched = true;
        // A first answer to a peer must not wait for the background thread, since this rank may die first.
        if engine.faults.is_tolerant && engine.wants_addresses() {
            engine = self.look_up_addresses(engine, || self.lock.lock());
        }
        drop(engine);
        self.alarm.ring();
    }
}

impl Driver for Shared {
    fn wait<T>(&self, mut step: impl FnMut(&mut Osc, &mut Endpoints) -> Option<T>) -> T {
        self.start_and_wait(
            |()| BlockingCall("a one-sided call", Awaited::Unknown),
            |_| Ok::<_, Infallible>(()),
            |engine, ()| {
                let (osc, endpoints) = engine.worker.osc();
                let result = step(osc, endpoints);
                engine.awaits_memory = result.is_none();
                result.map(Ok)
            },
        )
        .unwrap_or_else(|never| match never {})
    }

    #[inline]
    fn may_spin(&self) -> bool {
        let Waiting { spin_time, sleep_after, .. } = self.waiting;
        !self.yields_at_once && spin_time.min(sleep_after) >= SHORT_SPIN && !self.lock.is_shared()
    }

    #[inline(always)]
    fn with<T>(&self, step: impl FnOnce(&mut Osc, &mut Endpoints) -> T) -> T {
        Shared::with(self, |engine| {
            let (osc, endpoints) = engine.worker.osc();
            step(osc, endpoints)
        })
    }
}
