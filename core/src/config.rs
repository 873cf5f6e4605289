//! Every parameter of the library, resolved once at start-up.

use std::time::Duration;

use ironrail_mca::Registry;

/// The settings of all layers.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) rte: ironrail_rte::Config,
    /// The transports' settings.
    pub btl: ironrail_btl::Config,
    /// The point-to-point layer's settings.
    pub pml: ironrail_pml::Config,
    pub(crate) coll: ironrail_coll::Config,
    pub(crate) osc: ironrail_osc::Config,
    pub(crate) io: ironrail_io::Config,
    pub(crate) waiting: Waiting,
    pub(crate) report: bool,
    pub(crate) check_types: bool,
    pub(crate) context_ids: u32,
    pub(crate) compat_mpi3: bool,
    pub(crate) connect_timeout: Duration,
    pub(crate) name_directory: String,
}

/// The program's own components.
#[derive(Default)]
pub struct Components {
    /// Transports.
    pub btl: Vec<ironrail_btl::Plugin>,
    /// Point-to-point components.
    pub pml: Vec<Box<dyn ironrail_pml::Component>>,
    /// One-sided components.
    pub osc: Vec<Box<dyn ironrail_osc::Component>>,
    /// Kinds of storage for files.
    pub io: Vec<Box<dyn ironrail_io::Component>>,
    /// Sources of collectives.
    pub coll: Vec<Box<dyn ironrail_coll::Component>>,
}

/// How the engine waits, and whether it works in the background.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    /// `None` leaves it to whether ranks outnumber CPUs.
    pub(crate) yield_when_idle: Option<bool>,
    pub(crate) spin_time: Duration,
    pub(crate) sleep_after: Duration,
    /// `None` without a background thread.
    pub(crate) background_interval: Option<Duration>,
}

impl Config {
    /// Declares every parameter and reads its value. It opens nothing.
    pub fn resolve(registry: &mut Registry) -> Self {
        Self::resolve_with(registry, Components::default())
    }

    /// The same, with components of the program's own.
    pub fn resolve_with(registry: &mut Registry, components: Components) -> Self {
        let mut config = Self {
            rte: ironrail_rte::Config::resolve(registry),
            btl: ironrail_btl::Config::resolve_with(registry, components.btl),
            pml: ironrail_pml::Config::resolve_with(registry, components.pml),
            coll: ironrail_coll::Config::resolve_with(registry, components.coll),
            osc: ironrail_osc::Config::resolve_with(registry, components.osc),
            io: ironrail_io::Config::resolve_with(registry, components.io),
            waiting: Waiting::resolve(registry),
            check_types: registry
                .scope("mpi", "")
                .flag("check_types", false)
                .level(3)
                .help("In a job of Rust programs, make a receive fail if its element type is not the send's")
                .get(),
            context_ids: registry
                .scope("mpi", "")
                .int("context_ids", i32::MAX.into())
                .range(1..=i32::MAX.into())
                .level(8)
                .help("How many context ids each rank can hand out to new communicators; never more than 2^31 divided by the job's size")
                .get() as u32,
            compat_mpi3: registry
                .scope("mpi", "")
                .flag("compat_mpi3", false)
                .level(4)
                .help("Give errors that belong to no object to MPI_COMM_WORLD's handler, as MPI 3 did, and not to MPI_COMM_SELF's")
                .get(),
            connect_timeout: Duration::from_secs(
                registry
                    .scope("mpi", "")
                    .int("connect_timeout", 150)
                    .range(1..=i32::MAX.into())
                    .level(3)
                    .help("Seconds for which MPI_Comm_connect waits at an open port that does not accept")
                    .get() as u64,
            ),
            name_directory: registry
                .scope("mpi", "")
                .text("name_directory", "/tmp")
                .level(3)
                .help("Where MPI_Publish_name keeps a folder for each user; a shared one makes names visible on other hosts")
                .get(),
            report: registry
                .scope("mpi", "")
                .flag("report", false)
                .level(1)
                .help("At the end, print each rank's rails, what they carried, and what was passed over")
                .get(),
        };
        if config.rte.survives_deaths {
            config.osc.expect_deaths();
        }
        // Nobody would send the coalesced frames while the program computes.
        if config.waiting.background_interval.is_none() {
            config.btl.never_coalesce();
        }
        config
    }
}

impl Waiting {
    fn resolve(registry: &mut Registry) -> Self {
        let mut scope = registry.scope("mpi", "");
        let yield_when_idle = scope
            .choice("yield_when_idle", None, &[("auto", None), ("true", Some(true)), ("false", Some(false))])
            .level(4)
            .help("Give up the CPU as soon as a wait finds nothing; auto: if ranks outnumber usable CPUs")
            .get();
        let background = scope
            .flag("background_progress", true)
            .level(4)
            .help("Advance pending operations from a sleeping thread while the program computes")
            .get();
        let mut microseconds = |name, default, least, help| {
            let declared = scope.int(name, default).range(least..=3_600_000_000);
            Duration::from_micros(declared.level(5).help(help).get() as u64)
        };
        Self {
            yield_when_idle,
            spin_time: microseconds("spin_time", 200, 0, "Microseconds that an idle wait spins before it yields the CPU"),
            sleep_after: microseconds("sleep_after", 10_000, 0, "Microseconds after which an idle wait sleeps until a peer wakes it"),
            background_interval: Some(microseconds(
                "background_interval",
                2000,
                50,
                "How often, in microseconds, the background thread checks whether the program is outside MPI; the interval grows up to eightfold while it is inside",
            ))
            .filter(|_| background),
        }
    }
}
