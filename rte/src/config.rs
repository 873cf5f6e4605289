//! Chooses the component that fits how this process was started.

use std::{env, sync::Arc};

use ironrail_mca::{Registry, by_priority};

use crate::environment::number;
use crate::pmix::{self, Pmix};
use crate::singleton::Singleton;
use crate::{Error, Rte, crash, local, pmi1::Pmi1, wire};

/// The `rte` framework's parameters.
#[derive(Clone, Debug)]
pub struct Config {
    /// `None` for a component that is ruled out.
    pmi1_priority: Option<i64>,
    pmix_priority: Option<i64>,
    single_priority: Option<i64>,
    pmix_library: String,
    pmix_collects: bool,
    single_launcher: String,
    /// Whether the job goes on after the death of a rank.
    pub survives_deaths: bool,
}

#[derive(Clone, Copy)]
enum Component {
    Pmi1,
    Pmix,
    Single,
}

impl Config {
    /// Declares the framework and reads its parameters.
    pub fn resolve(registry: &mut Registry) -> Self {
        let survives_deaths = crate::plm::Config::resolve(registry).survives_deaths;
        let filter = registry.components(
            "rte",
            &[
                ("pmi1", "Joins a job through its launcher, over the PMI-1 wire protocol"),
                ("pmix", "Joins a job through its launcher, by the PMIx library"),
                ("single", "A job of one rank, which needs no launcher"),
            ],
        );
        let pmix_library = registry
            .scope("rte", "pmix")
            .text("library", "libpmix.so.2")
            .level(4)
            .help("The PMIx library to load, by name or path")
            .get();
        let pmix_collects = registry
            .scope("rte", "pmix")
            .flag("collect", false)
            .level(4)
            .help("Whether start-up brings every rank's address to every host, as it always does under Slurm and before PMIx 4")
            .get();
        let single_launcher = registry
            .scope("rte", "single")
            .text("launcher", "")
            .level(4)
            .help("The ironrail program through which a process without a launcher spawns (empty: the one beside the library, or on PATH)")
            .get();
        let mut priority = |component, default| {
            let priority = registry.priority("rte", component, default);
            priority.filter(|_| filter.allows(component))
        };
        Self {
            pmi1_priority: priority("pmi1", 50),
            pmix_priority: priority("pmix", 40),
            single_priority: priority("single", 10),
            pmix_library,
            pmix_collects,
            single_launcher,
            survives_deaths,
        }
    }

    /// Joins the job. Under a launcher, a process can do so only once. From then on, a fatal signal
    /// for which the program has no handler prints a backtrace.
    pub fn open(&self) -> Result<Arc<dyn Rte>, Error> {
        let has_pmi = env::var_os(wire::FD).is_some();
        let has_pmix = self.pmix_priority.is_some() && env::var_os(pmix::NAMESPACE).is_some();
        // Never N jobs of one rank each, unless that is what the user asked for.
        let wants_single =
            self.single_priority.is_some() && self.pmi1_priority.or(self.pmix_priority).is_none();
        let can_join = has_pmix || has_pmi && self.pmi1_priority.is_some();
        let launcher = foreign_launcher().or(has_pmi.then_some(wire::FD));
        if let (false, false, Some(variable)) = (can_join, wants_single, launcher) {
            return Err(Error::ForeignLauncher(variable));
        }
        let candidates = [
            self.pmi1_priority.zip(has_pmi.then_some(Component::Pmi1)),
            self.pmix_priority.zip(has_pmix.then_some(Component::Pmix)),
            self.single_priority.zip(Some(Component::Single)),
        ];
        let rte: Arc<dyn Rte> =
            match by_priority(candidates.into_iter().flatten()).ok_or(Error::NoComponent)? {
                Component::Pmi1 => Arc::new(Pmi1::from_environment()?),
                Component::Pmix => Arc::new(Pmix::connect(&self.pmix_library, self.pmix_collects)?),
                Component::Single => {
                    let survives = self.survives_deaths.then_some(["mpi_ft_enable", "1"]);
                    let parameters = survives.iter().map(|pair| pair.map(String::from)).collect();
                    local::single(Singleton::new(self.single_launcher.clone(), parameters))
                }
            };
        crash::install(rte.rank());
        Ok(rte)
    }
}

/// Whether a launcher, ours or another, started this process as a rank.
pub fn launched() -> bool {
    env::var_os(wire::FD).is_some() || foreign_launcher().is_some()
}

/// The job's size, if it can be known without joining the job.
pub fn announced_size() -> Option<u32> {
    if !launched() {
        return Some(1);
    }
    [wire::SIZE, "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"].into_iter().find_map(number)
}

/// The variable that gives away a launcher other than by `PMI_FD`.
fn foreign_launcher() -> Option<&'static str> {
    // These two also start plain programs, such as a shell.
    let counts = ["SLURM_STEP_NUM_TASKS", "FLUX_JOB_SIZE"];
    ["PMIX_RANK", "OMPI_COMM_WORLD_SIZE", "PMI_PORT", "PALS_RANKID", "MV2_COMM_WORLD_RANK"]
        .into_iter()
        // Our launcher sets that one too.
        .filter(|&variable| {
            variable != "OMPI_COMM_WORLD_SIZE" || env::var_os(wire::OWN_SIZE).is_none()
        })
        .find(|variable| env::var_os(variable).is_some())
        .or_else(|| counts.into_iter().find(|&variable| number(variable) > Some(1)))
}
