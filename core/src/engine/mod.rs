//! All the state of one rank, and the ways in which it is driven.
//!
//! Application threads drive it from inside their calls ([`wait`]). While they are away and work
//! is pending, one thread drives it for them ([`background`]).
//!
//! The only code of the program's that runs under the lock is its own components. A panic
//! there ends the process: unwinding would free buffers that the engine goes on using.

mod alarm;
pub(crate) mod background;
pub(crate) mod blocking_call;
pub(crate) mod first_failure;
pub(crate) mod jobs;
pub(crate) mod listener;
mod lookups;
pub(crate) mod shared;
pub(crate) mod signals;
mod sleeping_threads;
pub(crate) mod sources;
pub(crate) mod unwinding;
mod wait;
mod wakers;
mod yielding;

use std::sync::Arc;

use ironrail_coll::Executor;
use ironrail_pml::Pml;
use ironrail_rte::Rte;
use rustix::time::Timespec;

use self::first_failure::FirstFailure;
use self::signals::Signals;
use self::sleeping_threads::SleepingThreads;
use self::sources::Sources;
use self::wakers::Wakers;
use crate::communicators::table::CommTable;
use crate::dynamic::farewell::Farewells;
use crate::environment::node_map::NodeMap;
use crate::faults::Faults;
use crate::objects::Objects;
use crate::worker::Worker;

pub(crate) struct Engine {
    pub(crate) worker: Worker,
    pub(crate) objects: Objects,
    pub(crate) sources: Sources<Self>,
    pub(crate) faults: Faults,
    pub(crate) farewells: Farewells,
    signals: Signals,
    sleepers: Wakers,
    sleeping_threads: SleepingThreads,
    /// Whether the background thread knows of pending work. Always so if there is no such thread.
    pub(crate) watched: bool,
    /// The background thread was woken, but left the engine to the application before it was done.
    visit_owed: bool,
    /// A thread waits for a store to shared memory, which a wake descriptor may fail to announce.
    pub(crate) awaits_memory: bool,
    /// The program has called `MPI_Finalize`.
    pub(crate) finalizing: bool,
    /// Every message has been received, so a peer that hangs up has merely finished first.
    pub(crate) ending: bool,
    /// When a call that does not block last looked at the idle transports.
    last_full_poll: Timespec,
    pub(crate) first_failure: Arc<FirstFailure>,
    pub(crate) rte: Arc<dyn Rte>,
}

impl Engine {
    fn new(
        pml: Pml,
        (comms, faults): (CommTable, Faults),
        (rte, nodes): (Arc<dyn Rte>, Arc<NodeMap>),
        has_background_thread: bool,
    ) -> Self {
        Self {
            worker: Worker { pml, collectives: Executor::new(), job: rte.job() },
            objects: Objects::new(comms),
            sources: Sources::default(),
            faults,
            farewells: Farewells::new(nodes),
            signals: Signals::default(),
            sleepers: Wakers::default(),
            sleeping_threads: SleepingThreads::default(),
            watched: !has_background_thread,
            visit_owed: false,
            awaits_memory: false,
            finalizing: false,
            ending: false,
            last_full_poll: Timespec::default(),
            first_failure: Arc::default(),
            rte,
        }
    }

    /// Polls once whatever has work. Returns whether anything happened.
    #[inline(never)]
    pub(crate) fn progress(&mut self) -> bool {
        if self.worker.has_news() | !self.sources.is_empty() {
            return self.progress_in_full();
        }
        self.worker.progress()
    }

    #[inline(never)]
    fn progress_in_full(&mut self) -> bool {
        let happened = self.handle_failures() | self.worker.progress();
        self.take_nudges();
        Sources::poll(self, |engine| &mut engine.sources) | happened
    }

    #[inline(always)]
    fn has_work(&self) -> bool {
        self.worker.has_work()
            || !self.sources.is_empty()
            || self.visit_owed
            || !self.sleepers.is_empty()
    }
}
