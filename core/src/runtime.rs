//! One rank of a job, as it is before it has [joined](crate::environment) its peers.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;

use ironrail_btl::Transports;
use ironrail_mca::{Registry, Settings};
use ironrail_osc::Osc;
use ironrail_pml::Pml;
use ironrail_rte::{Rank, Rte};

use crate::collectives::closures::Closures;
use crate::communicators::attribute_table::Attributes;
use crate::communicators::table::CommTable;
use crate::definitions::Definitions;
use crate::dynamic::Services;
use crate::engine::background::Background;
use crate::engine::listener::Listener;
use crate::engine::shared::Shared;
use crate::engine::unwinding::without_unwinding;
use crate::environment::launcher::quietly;
use crate::environment::node_map;
use crate::environment::node_map::NodeMap;
use crate::environment::startup_state::Startup;
use crate::error::Origin;
use crate::faults::Faults;
use crate::files::table::Files;
use crate::lock::biased::BiasedLock;
use crate::{CommId, Config, Error, ErrorHandler, Request, Result, Status};

/// What the caller does when its settings are refused.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OnBadSettings {
    /// It may try again, so every rank gets the error.
    #[default]
    MayBeRetried,
    /// It ends the job, so one rank's message is enough.
    EndsJob,
}

/// One rank of a running job.
pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
    pub(crate) attributes: Mutex<Attributes>,
    pub(crate) definitions: BiasedLock<Definitions>,
    pub(crate) closures: Closures,
    pub(crate) files: Files,
    pub(crate) startup: Startup,
    /// They start once the transports are open.
    pub(crate) background: OnceLock<Option<Background>>,
    pub(crate) listener: OnceLock<Listener>,
    pub(crate) services: Services,
    pub(crate) finalizing_comm: OnceLock<Result<CommId>>,
    pub(crate) rte: Arc<dyn Rte>,
    /// Whether a report on the rails is still to be printed.
    pub(crate) reports: AtomicBool,
    checks_types: bool,
}

impl Runtime {
    /// Joins a job: the one that `rte` stands for, or else the one that started this process. Its calls
    /// return the error of a lost link.
    pub fn start(settings: Settings, rte: Option<Arc<dyn Rte>>) -> Result<Self> {
        let mut registry = Registry::new(settings);
        let config = Config::resolve(&mut registry);
        Self::start_with(Arc::new(registry), config, rte, OnBadSettings::EndsJob)
    }

    /// The same with settings that are resolved already.
    pub fn start_with(
        registry: Arc<Registry>,
        config: Config,
        rte: Option<Arc<dyn Rte>>,
        on_bad_settings: OnBadSettings,
    ) -> Result<Self> {
        let rte = Self::connect(&registry, &config, rte, on_bad_settings)?;
        let runtime = Self::new(registry, config, rte, false)?;
        // A Rust program gets every error.
        runtime.set_error_handler(CommId::WORLD, ErrorHandler::Return)?;
        match runtime.init() {
            Ok(()) => Ok(runtime),
            Err(error) => {
                // Peers may be sending already.
                runtime.abandon();
                Err(error)
            }
        }
    }

    /// A rank of the C interface that has waited for no other, and can reach none yet. `former` is
    /// what an earlier runtime of this process gave when it left.
    pub fn open(settings: Settings, former: Option<Arc<dyn Rte>>) -> Result<Self> {
        let mut registry = Registry::new(settings);
        let mut config = Config::resolve(&mut registry);
        let (is_idle, has_left) = (std::mem::take(&mut config.check_types), former.is_some());
        let rte = former
            .map_or_else(|| Self::connect(&registry, &config, None, OnBadSettings::EndsJob), Ok)?;
        if is_idle && !has_left && rte.rank() == Rank(0) {
            let _ = writeln!(
                io::stderr(),
                "ironrail: note: mpi_check_types has no effect on the C interface"
            );
        }
        let runtime = Self::new(Arc::new(registry), config, rte, has_left)?;
        runtime.shared.with(|engine| engine.faults.keeps_wildcards = true);
        Ok(runtime)
    }

    /// What `MPI_Init` waits for: the job's other ranks, and its parents if it has any.
    pub fn init(&self) -> Result<()> {
        self.join_all("MPI_Init").and_then(|()| self.connect_to_parents())
    }

    /// Checks the settings, and finds the launcher.
    fn connect(
        registry: &Registry,
        config: &Config,
        rte: Option<Arc<dyn Rte>>,
        on_bad_settings: OnBadSettings,
    ) -> Result<Arc<dyn Rte>> {
        let open = || rte.map_or_else(|| quietly(|| config.rte.open()), Ok);
        if let Err(error) = registry.check() {
            if on_bad_settings == OnBadSettings::EndsJob
                && let Ok(rte) = open()
            {
                node_map::defer_error_to_rank_0(&*rte);
            }
            return Err(Error::other(error));
        }
        let rte = open().map_err(Error::other)?;
        if rte.rank() == Rank(0) && std::env::var_os(ironrail_mca::launch::CHECKED).is_none() {
            for warning in registry.warnings() {
                let _ = writeln!(io::stderr(), "ironrail: warning: {warning}");
            }
        }
        Ok(rte)
    }

    fn new(
        registry: Arc<Registry>,
        mut config: Config,
        rte: Arc<dyn Rte>,
        has_left: bool,
    ) -> Result<Self> {
        let (rank, size) = (rte.rank(), rte.size());
        let nodes = Arc::new(NodeMap::new(rte.clone(), config.btl.locality()));
        let placement = nodes.clone();
        config.coll.set_nodes(Arc::new(move |rank| placement.of(rank)));
        if !nodes.use_shared_memory {
            config.osc.avoid_shared_memory();
        }
        config.pml.set_job(rte.job());
        if rte.crowded() {
            config.btl.expect_shared_cpus();
            config.pml.expect_shared_cpus();
        }
        let is_tolerant = config.rte.survives_deaths;
        if is_tolerant {
            config.btl.expect_deaths();
            config.pml.expect_deaths();
            if rank == Rank(0) && size > 1 && rte.overseer().is_none() {
                ironrail_rte::warn(
                    "mpi_ft_enable needs Ironrail's launcher to announce deaths; this one will probably end the job",
                );
            }
        }
        let faults = Faults::new(is_tolerant);
        let comms = CommTable::new(&config, rank, size, None)?;
        // The parameters may rule `ob1` out, but nothing is ever sent through this one.
        let defaults = ironrail_pml::Config::resolve(&mut Registry::new(Settings::new()));
        let too_soon = |_| Err("MPI_COMM_WORLD and MPI_COMM_SELF need MPI_Init".into());
        let mut pml = Pml::new(&defaults, Transports::new(rank), size, too_soon)?;
        pml.register(Osc::new(config.osc.clone()));
        let shared =
            Shared::new(pml, (comms, faults), (rte.clone(), nodes.clone()), config.waiting)
                .map_err(|error| {
                    Error::other(format_args!("cannot make the progress engine: {error}"))
                })?;
        Ok(Self {
            shared: Arc::new(shared),
            attributes: Mutex::default(),
            definitions: BiasedLock::new(Definitions::default()),
            closures: Closures::default(),
            files: Files::default(),
            background: OnceLock::new(),
            listener: OnceLock::new(),
            services: Services::default(),
            finalizing_comm: OnceLock::new(),
            rte,
            reports: config.report.into(),
            checks_types: config.check_types,
            startup: Startup::new(registry, config, nodes, has_left),
        })
    }

    /// This process's place in the job.
    pub fn rank(&self) -> Rank {
        self.rte.rank()
    }

    /// Whether the Rust interface labels its messages with their types.
    #[inline(always)]
    pub fn checks_types(&self) -> bool {
        self.checks_types
    }

    /// Drops a reduction's closure now or, if a collective still uses it, in a later call.
    pub fn retire_closure(&self, closure: ironrail_coll::UserFunction) {
        self.closures.retire(closure);
    }

    /// Drops the retired closures that no collective uses any more.
    pub fn drop_retired_closures(&self) {
        self.closures.sweep();
    }

    /// Which of the launcher's programs this process runs, if there is a launcher.
    pub fn program(&self) -> Option<u32> {
        self.rte.program()
    }

    /// Has a task woken once the request is no longer pending. False if there is no thread to do so.
    pub fn wake_after(&self, request: Request, waker: &Waker) -> bool {
        self.background
            .get()
            .and_then(Option::as_ref)
            .map(|thread| thread.wake_after(request, waker))
            .is_some()
    }

    /// Like [`abort`](Self::abort), but never by a panic, which would give back buffers in flight.
    pub fn abort_process(&self, status: i32) -> ! {
        without_unwinding(|| self.abort(status))
    }

    /// Ends the whole job with an exit status.
    pub fn abort(&self, status: i32) -> ! {
        self.await_launcher();
        self.rte.abort(status)
    }

    /// An operation's error, if it has one. Unlike [`Status::check`], it knows why a link was lost.
    #[inline(always)]
    pub fn check(&self, status: Status) -> Result<()> {
        status.check().map_err(|error| self.explain(error))
    }

    /// Gives an error from [`Status::check`] the cause of a lost link, or of a file's failure.
    #[cold]
    pub fn explain(&self, error: Error) -> Error {
        if let Some(Origin::File(file)) = error.origin() {
            return self.shared.with(|engine| engine.objects.file_failures.explain(file, error));
        }
        if !error.is_lost_link() {
            return error;
        }
        self.shared.with(|engine| {
            engine.note_failure();
            engine.worker.explain(error)
        })
    }

    /// Call it before reporting an error that ends the job. A lost link may only follow from a peer's death,
    /// and the launcher then ends this rank meanwhile, and names the right one as the cause.
    pub fn await_launcher(&self) {
        self.shared.first_failure.await_launcher();
    }
}
