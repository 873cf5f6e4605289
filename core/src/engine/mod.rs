//! All the state of one rank, the lock around it, and the ways in which it is driven.
//!
//! Application threads drive it from inside their calls ([`wait`]). While they are away and work
//! is pending, one thread drives it for them ([`background`]).
//!
//! The only code of the program's that runs under the lock is its own components and launcher. A panic
//! there ends the process: unwinding would free buffers that the engine goes on using.

pub(crate) mod background;
pub(crate) mod hang_reporter;
pub(crate) mod jobs;
mod lock;
mod sync;
mod wait;
mod wakers;
mod yielding;

use std::convert::Infallible;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ironrail_bml::Endpoints;
use ironrail_coll::Executor;
use ironrail_osc::{Driver, Osc, Window};
use ironrail_pml::Pml;
use ironrail_rte::Rte;
use rustc_hash::FxHashMap;
use rustix::time::Timespec;

use self::background::Alarm;
use self::jobs::AbortOnPanic;
use self::lock::{BiasedLock, Guard};
use self::wakers::{Summons, Wakers};
use self::yielding::Yields;
use crate::Table;
use crate::collectives::reductions::UserOp;
use crate::communicators::creation::agreement::Creations;
use crate::communicators::table::CommTable;
use crate::config::Waiting;
use crate::datatypes::handles::{FreedTypes, TypeEntry};
use crate::environment::node_map::NodeMap;
use crate::one_sided::window::WindowEntry;
use crate::point_to_point::buffered::Buffers;
use crate::point_to_point::persistent::PersistentRequest;
use crate::requests::special::Specials;
use crate::tools::hang_report::{Awaited, BlockingCall};

/// If the peer has died, the launcher ends this rank meanwhile, and names the right one as the cause.
pub(crate) const LAST_WORDS: Duration = Duration::from_millis(400);

pub(crate) struct Engine {
    pub(crate) pml: Pml,
    pub(crate) collectives: Executor,
    pub(crate) windows: FxHashMap<Window, WindowEntry>,
    pub(crate) comms: CommTable,
    pub(crate) creations: Creations,
    pub(crate) nodes: Arc<NodeMap>,
    pub(crate) types: Table<TypeEntry>,
    pub(crate) freed_types: FreedTypes,
    pub(crate) ops: Table<UserOp>,
    pub(crate) persistent: Table<PersistentRequest>,
    pub(crate) specials: Specials,
    /// The buffers for buffered sends.
    pub(crate) attached: Buffers,
    sleepers: Wakers,
    /// Whether the background thread knows of pending work. Always so if there is no such thread.
    pub(crate) watched: bool,
    /// The background thread was woken, but left the engine to the application before it was done.
    visit_owed: bool,
    /// A thread waits for a store to shared memory, which no wake descriptor announces.
    pub(crate) awaits_memory: bool,
    /// The program has called `MPI_Finalize`.
    pub(crate) finalizing: bool,
    /// Every message has been received, so a peer that hangs up has merely finished first.
    pub(crate) ending: bool,
    /// When a call that does not block last looked at the idle transports.
    last_sweep: Timespec,
    rte: Arc<dyn Rte>,
}

impl Engine {
    /// Polls once whatever has work. Returns whether anything happened.
    #[inline(never)]
    pub(crate) fn progress(&mut self) -> bool {
        if self.pml.failure().is_some() && !self.ending {
            self.die();
        }
        let happened = self.pml.progress();
        if self.collectives.is_idle() {
            happened
        } else {
            let happened = self.collectives.progress(&mut self.pml) | happened;
            (self.collectives.has_guest() && self.advance_creations()) | happened
        }
    }

    /// Ends the job after a transport's failure. Returning an error instead would hand back
    /// buffers that a device or a peer may still be using.
    #[cold]
    fn die(&self) -> ! {
        std::thread::sleep(LAST_WORDS);
        if let Some(failure) = self.pml.failure() {
            let _ = io::stderr().write_all(
                format!("ironrail: {}: {failure}\n", ironrail_rte::host_name()).as_bytes(),
            );
        }
        jobs::without_unwinding(|| self.rte.abort(1))
    }

    /// Whether something waits that no wake descriptor will announce.
    fn is_stalled(&self) -> bool {
        !self.pml.may_sleep() || self.collectives.is_stalled()
    }

    /// The one-sided layer, and the endpoints that it sends through.
    #[inline(always)]
    pub(crate) fn osc(&mut self) -> (&mut Osc, &mut Endpoints) {
        self.pml.user().expect("it is registered with every PML")
    }

    #[inline(always)]
    fn has_work(&self) -> bool {
        self.pml.has_work()
            || !self.collectives.is_idle()
            || self.visit_owed
            || !self.sleepers.is_empty()
    }
}

/// There are none until the transports are open.
#[derive(Default)]
struct WakeDescriptors(OnceLock<Vec<OwnedFd>>);

impl WakeDescriptors {
    fn iter(&self) -> impl Iterator<Item = &OwnedFd> {
        self.0.get().into_iter().flatten()
    }
}

/// The engine, as the threads of a rank share it.
pub(crate) struct Shared {
    lock: BiasedLock<Engine>,
    /// Application threads that are in a long wait, and so drive the engine themselves.
    waiters: AtomicU32,
    /// What each of those is doing that has waited for long, by its thread's id.
    blocking_calls: Mutex<Vec<(usize, BlockingCall)>>,
    /// The transports' wake descriptors, for sleeping without the lock.
    wake: WakeDescriptors,
    alarm: Alarm,
    summons: Summons,
    yields_at_once: bool,
    yields: Yields,
    waiting: Waiting,
}

impl Shared {
    pub(crate) fn new(
        pml: Pml,
        comms: CommTable,
        nodes: Arc<NodeMap>,
        rte: Arc<dyn Rte>,
        waiting: Waiting,
    ) -> io::Result<Self> {
        Ok(Self {
            waiters: AtomicU32::new(0),
            blocking_calls: Mutex::default(),
            wake: WakeDescriptors::default(),
            alarm: Alarm::new()?,
            summons: Summons::default(),
            yields_at_once: waiting.yield_when_idle.unwrap_or_else(|| rte.crowded()),
            yields: Yields::new(),
            waiting,
            lock: BiasedLock::new(Engine {
                pml,
                collectives: Executor::new(),
                windows: FxHashMap::default(),
                comms,
                creations: Creations::default(),
                nodes,
                types: Table::default(),
                freed_types: FreedTypes::default(),
                ops: Table::default(),
                persistent: Table::default(),
                specials: Specials::default(),
                attached: Buffers::new(),
                sleepers: Wakers::default(),
                watched: waiting.background_interval.is_none(),
                visit_owed: false,
                awaits_memory: false,
                finalizing: false,
                ending: false,
                last_sweep: Timespec::default(),
                rte,
            }),
        })
    }

    /// Gives the engine the PML that reaches its peers, before there is a communicator to use one.
    pub(crate) fn connect(&self, pml: Pml) -> io::Result<()> {
        let wake = pml
            .transports()
            .wake_descriptors()
            .iter()
            .map(|fd| fd.try_clone_to_owned())
            .collect::<io::Result<_>>()?;
        self.wake.0.get_or_init(|| wake);
        self.with(|engine| engine.pml = pml);
        Ok(())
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

    /// Returns to the application, and makes sure that pending work is watched.
    #[inline(always)]
    fn leave(&self, mut engine: Guard<'_, Engine>) {
        if !engine.watched && engine.has_work() {
            engine.watched = true;
            drop(engine);
            self.alarm.ring();
        }
    }
}

impl Driver for Shared {
    fn wait<T>(&self, mut step: impl FnMut(&mut Osc, &mut Endpoints) -> Option<T>) -> T {
        self.start_and_wait(
            |()| BlockingCall("a one-sided call", Awaited::Unknown),
            |_| Ok::<_, Infallible>(()),
            |engine, ()| {
                let (osc, endpoints) = engine.osc();
                let result = step(osc, endpoints);
                engine.awaits_memory = result.is_none();
                result.map(Ok)
            },
        )
        .unwrap_or_else(|never| match never {})
    }

    #[inline(always)]
    fn with<T>(&self, step: impl FnOnce(&mut Osc, &mut Endpoints) -> T) -> T {
        Shared::with(self, |engine| {
            let (osc, endpoints) = engine.osc();
            step(osc, endpoints)
        })
    }
}
