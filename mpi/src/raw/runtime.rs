//! Joining a job, and leaving it.

use std::io::{self, Write};
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread;

use ironrail_btl::{Transports, with_signals_blocked};
use ironrail_mca::{Registry, Settings};
use ironrail_osc::Osc;
use ironrail_pml::{Pml, Selection};
use ironrail_rte::{Rank, Rte};

use super::attributes::Attributes;
use super::comms::Comms;
use super::derivation::TypeNotes;
use super::diagnosis::{Awaited, Doing};
use super::terms::Terms;
use super::{Config, Request, report, survey};
use crate::engine::{Background, Inquiries, Shared};
use crate::{Error, Result};

/// The key under which each rank publishes its transports' address.
const ADDRESS: &str = "btl";
/// The same for its address on a fabric.
const FABRIC_ADDRESS: &str = "cm";

/// What the caller does when its settings are refused.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// It may try again, so every rank gets the error.
    #[default]
    MayBeRetried,
    /// It ends the job, so one rank's message is enough.
    EndsJob,
}

/// One rank of a running job.
pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
    pub(super) attributes: Mutex<Attributes>,
    pub(super) type_notes: Mutex<TypeNotes>,
    threads: (Option<Background>, Option<Inquiries>),
    rte: Arc<dyn Rte>,
    reports: bool,
    /// Whether the Rust interface labels its messages with their types.
    pub(crate) checks_types: bool,
}

impl Runtime {
    /// Joins a job: the one that `rte` stands for, or else the one that started this process.
    pub fn start(settings: Settings, rte: Option<Arc<dyn Rte>>) -> Result<Self> {
        let mut registry = Registry::new(settings);
        let config = Config::resolve(&mut registry);
        let is_idle = config.check_types;
        let config = Config { check_types: false, ..config };
        let runtime = Self::start_with(&registry, config, rte, Refusal::EndsJob)?;
        if is_idle && runtime.rank() == Rank(0) {
            let _ = writeln!(
                io::stderr(),
                "ironrail: note: mpi_check_types has no effect on the C interface"
            );
        }
        Ok(runtime)
    }

    pub(crate) fn start_with(
        registry: &Registry,
        mut config: Config,
        rte: Option<Arc<dyn Rte>>,
        refusal: Refusal,
    ) -> Result<Self> {
        let open = || rte.map_or_else(|| config.rte.open(), Ok);
        if let Err(error) = registry.check() {
            if refusal == Refusal::EndsJob
                && let Ok(rte) = open()
            {
                survey::let_rank_0_speak(&*rte);
            }
            return Err(Error::other(error));
        }
        let rte = open().map_err(Error::other)?;
        let (rank, size) = (rte.rank(), rte.size());
        if rank == Rank(0) && std::env::var_os(ironrail_mca::launch::CHECKED).is_none() {
            for warning in registry.warnings() {
                let _ = writeln!(io::stderr(), "ironrail: warning: {warning}");
            }
        }

        let (spread, nodes) =
            survey::survey(&*rte, &config.btl.locality()).map_err(Error::other)?;
        let nodes = Arc::new(nodes);
        let placement = nodes.clone();
        config.coll.set_nodes(Arc::new(move |rank| placement.of(rank)));
        if !nodes.use_shared_memory {
            config.osc.avoid_shared_memory();
        }
        let selection = Selection::make_for(&config.pml, size, spread)?;
        let terms = Terms::publish(&*rte, &selection, config.check_types)?;
        if let Some(address) = selection.address() {
            rte.put(FABRIC_ADDRESS, address).map_err(Error::other)?;
        }

        let comms = Comms::new(&config, rank, size, selection.contexts())?;
        let transports = Transports::open_for(&config.btl, rank, spread).map_err(Error::other)?;
        if rank == Rank(0) {
            let _ = io::stderr()
                .write_all(report::idle_settings(registry, &transports, &selection).as_bytes());
        }
        rte.put(ADDRESS, &transports.address()).map_err(Error::other)?;

        let lookup = |key| {
            let directory = rte.clone();
            move |peer| directory.get(peer, key).map_err(|error| error.to_string())
        };
        let (btl, cm) = (lookup(ADDRESS), lookup(FABRIC_ADDRESS));
        let pml = Pml::selected(&config.pml, selection, transports, size, btl, cm);
        let no_thread =
            |error| Error::other(format_args!("cannot start the progress engine: {error}"));
        let shared = Arc::new(
            Shared::new(pml, Osc::new(config.osc), comms, nodes, rte.clone(), config.waiting)
                .map_err(no_thread)?,
        );
        rte.fence().map_err(Error::other)?;
        let agreed = terms
            .agree_on_pml(&*rte)
            .inspect_err(|_| shared.with(|engine| engine.pml.close_fabric()))
            .and_then(|()| terms.agree_on_types(&*rte));
        if let Err(error) = agreed {
            // Peers may be sending already.
            std::mem::forget(shared);
            return Err(error);
        }
        let threads = (
            Background::start(&shared).map_err(no_thread)?,
            Inquiries::start(&shared, &rte).map_err(no_thread)?,
        );
        Ok(Self {
            shared,
            attributes: Mutex::default(),
            type_notes: Mutex::default(),
            threads,
            rte,
            reports: config.report,
            checks_types: config.check_types,
        })
    }

    /// This process's place in the job.
    pub fn rank(&self) -> Rank {
        self.rte.rank()
    }

    /// Which of the launcher's programs this process runs, if there is a launcher.
    pub fn program(&self) -> Option<u32> {
        self.rte.program()
    }

    /// Waits for every rank, and leaves the job. After an error the runtime is leaked, since peers
    /// may still be using memory that it owns.
    pub fn finalize(self) -> Result<()> {
        let flush = || {
            self.shared.wait(
                || Doing("MPI_Finalize", Awaited::Unknown),
                |engine| (engine.pml.is_flushed() && !engine.pml.has_mail()).then_some(()),
            )
        };
        self.shared.with(|engine| engine.finalizing = true);
        // Peers keep polling until we join the barrier, so this ends even if nobody receives.
        flush();
        if self.reports {
            let text = self.shared.with(|engine| report::text(&mut engine.pml));
            let _ = io::stderr().write_all(text.as_bytes());
        }
        let ended = self.shared.with(|engine| engine.comms.for_finalizing()).and_then(|all| {
            self.barrier(all)?;
            // A receive that was freed may have matched only now, and still need its sender.
            self.shared.with(|engine| {
                engine.pml.sweep();
                while engine.progress() {}
                engine.pml.cancel_receives();
            });
            flush();
            // After this one, no rank needs anything more from us.
            self.barrier(all)?;
            flush();
            self.shared.with(|engine| engine.ending = true);
            self.last_fence()
        });
        if ended.is_err() {
            self.abandon();
            return ended;
        }
        let Self { shared, threads, rte, .. } = self;
        drop((threads, shared));
        rte.finalize().map_err(Error::other)
    }

    /// A provider acknowledges a peer's last message only while it is polled, and that peer waits
    /// for this before it comes to the fence.
    fn last_fence(&self) -> Result<()> {
        if !self.shared.with(|engine| engine.pml.must_be_polled()) {
            return self.rte.fence().map_err(Error::other);
        }
        thread::scope(|scope| {
            let start = || thread::Builder::new().spawn_scoped(scope, || self.rte.fence());
            let fence = with_signals_blocked(start).map_err(|error| {
                Error::other(format_args!("cannot start a thread to leave the job: {error}"))
            })?;
            let doing = || Doing("MPI_Finalize", Awaited::Unknown);
            self.shared.wait(doing, |_| fence.is_finished().then_some(()));
            fence.join().unwrap_or_else(|panic| resume_unwind(panic)).map_err(Error::other)
        })
    }

    /// Stops working without waiting for anyone, and leaks what peers may still be using.
    pub fn abandon(self) {
        drop(self.threads);
        std::mem::forget(self.shared);
    }

    /// Has a task woken once the request is no longer pending. False if there is no thread to do so.
    pub(crate) fn wake_after(&self, request: Request, waker: &Waker) -> bool {
        self.threads.0.as_ref().map(|thread| thread.wake_after(request, waker)).is_some()
    }

    /// Like [`abort`](Self::abort), but never by a panic, which would give back buffers in flight.
    pub(crate) fn abort_process(&self, status: i32) -> ! {
        crate::engine::without_unwinding(|| self.abort(status))
    }

    /// Ends the whole job with an exit status.
    pub fn abort(&self, status: i32) -> ! {
        self.rte.abort(status)
    }
}
