//! The launcher's parameters. They are declared here so that ranks and tools know their names too.

use std::time::Duration;

use ironrail_mca::Registry;

/// A batch system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are their names")]
pub enum BatchSystem {
    Slurm,
    Pbs,
    Lsf,
    GridEngine,
}

/// What starts the daemons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// The batch system's tool inside an allocation, and otherwise the agent.
    Auto,
    /// The agent, such as ssh.
    Agent,
    /// This batch system's tool.
    Batch(BatchSystem),
    /// Nothing: every host's ranks run here.
    Fork,
}

/// The defaults of the options that place ranks, as those are written.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "they are the options' names")]
pub struct Placement {
    pub map_by: String,
    pub bind_to: String,
    pub rank_by: String,
    pub cpu_set: String,
    pub use_hwthread_cpus: bool,
    pub report_bindings: bool,
    pub hostfile: String,
}

/// How the launcher reaches other hosts, and what it makes of a death.
#[derive(Clone, Debug)]
pub struct Config {
    /// Alternative commands, each as its words; none is empty, and there is at least one.
    pub agents: Vec<Vec<String>>,
    /// What starts the daemons.
    pub launcher: Launcher,
    /// Whether the hosts come from the batch system's allocation.
    pub uses_allocation: bool,
    /// Where ranks go unless the command line says.
    pub placement: Placement,
    /// Variables for every rank, as for `-x`.
    pub exports: Vec<String>,
    /// How long ranks have after `SIGTERM`.
    pub term_grace: Duration,
    /// How long a host may take to answer at first.
    pub start_timeout: Duration,
    /// How long a host, or the launcher, may then be silent.
    pub heartbeat_timeout: Duration,
    /// Whether a job goes on after the death of a rank.
    pub survives_deaths: bool,
}

impl Config {
    /// Declares the parameters and reads them.
    pub fn resolve(registry: &mut Registry) -> Self {
        let survives_deaths = registry
            .scope("mpi", "")
            .flag("ft_enable", false)
            .level(2)
            .help("Let a job go on when ranks die, so that the others get errors and can recover (--with-ft ulfm)")
            .get();
        let mut scope = registry.scope("plm", "");
        let mut text = |name, help| scope.text(name, "").level(3).help(help).get();
        let (map_by, bind_to, rank_by, cpu_set, hostfile, exports) = (
            text("map_by", "The default of --map-by"),
            text("bind_to", "The default of --bind-to"),
            text("rank_by", "The default of --rank-by"),
            text("cpu_set", "The default of --cpu-set"),
            text(
                "default_hostfile",
                "The hostfile for a job that names no hosts and has no allocation",
            ),
            text("export", "Variables for every rank, as for -x, with ; between them"),
        );
        let mut flag = |name, default, help| scope.flag(name, default).level(3).help(help).get();
        let placement = Placement {
            map_by,
            bind_to,
            rank_by,
            cpu_set,
            hostfile,
            use_hwthread_cpus: flag("use_hwthread_cpus", false, "The same as --use-hwthread-cpus"),
            report_bindings: flag("report_bindings", false, "The same as --report-bindings"),
        };
        let uses_allocation = flag(
            "use_allocation",
            true,
            "Take the hosts and slots from the batch system's allocation",
        );
        let mut launcher = scope
            .parsed("launcher", "auto", launcher)
            .level(3)
            .help("What starts the daemons on other hosts: ssh, slurm, pbs, lsf, sge or fork; auto takes the batch system's tool, unless plm_rsh_agent is set")
            .get();
        let term_grace = scope
            .int("term_grace", 30)
            .range(0..=86_400)
            .level(3)
            .help("Seconds that ranks have to exit after the launcher gets SIGTERM")
            .get();
        let mut scope = registry.scope("plm", "rsh");
        let arguments =
            scope.text("args", "").level(3).help("Further arguments for plm_rsh_agent").get();
        let named_agents = scope
            .parsed("agent", "ssh", agents)
            .level(2)
            .help("Command that is given a host and a command to run there; of several joined by ` : `, the first that exists")
            .get_set();
        if launcher == Launcher::Auto && named_agents.is_some() {
            launcher = Launcher::Agent;
        }
        let mut agents = named_agents.unwrap_or(vec![vec!["ssh".into()]]);
        agents
            .iter_mut()
            .for_each(|agent| agent.extend(arguments.split_whitespace().map(String::from)));
        let mut seconds = |name, default, help| {
            let seconds = scope.int(name, default).range(2..=86_400).level(4).help(help).get();
            Duration::from_secs(seconds as u64)
        };
        Self {
            agents,
            launcher,
            uses_allocation,
            placement,
            exports: exports
                .split(';')
                .filter(|export| !export.is_empty())
                .map(String::from)
                .collect(),
            term_grace: Duration::from_secs(term_grace as u64),
            survives_deaths,
            start_timeout: seconds(
                "start_timeout",
                30,
                "Seconds in which a host must first answer",
            ),
            heartbeat_timeout: seconds(
                "heartbeat_timeout",
                300,
                "Seconds of silence after which a host, or the launcher, counts as lost",
            ),
        }
    }
}

fn launcher(text: &str) -> Result<Launcher, String> {
    Ok(match text.to_ascii_lowercase().as_str() {
        "auto" => Launcher::Auto,
        "ssh" | "rsh" => Launcher::Agent,
        "slurm" => Launcher::Batch(BatchSystem::Slurm),
        "pbs" | "tm" => Launcher::Batch(BatchSystem::Pbs),
        "lsf" => Launcher::Batch(BatchSystem::Lsf),
        "sge" => Launcher::Batch(BatchSystem::GridEngine),
        "fork" | "isolated" => Launcher::Fork,
        // Open MPI's way to rule a batch system's tool out.
        other if other.starts_with('^') => Launcher::Agent,
        _ => return Err("one of auto, ssh, slurm, pbs, lsf, sge and fork".into()),
    })
}

fn agents(text: &str) -> Result<Vec<Vec<String>>, String> {
    let words: Vec<String> = text.split_whitespace().map(String::from).collect();
    let agents: Vec<_> = words.split(|word| word == ":").map(<[String]>::to_vec).collect();
    if agents.iter().any(Vec::is_empty) {
        return Err("a command, such as `ssh -p 2222`".into());
    }
    Ok(agents)
}
