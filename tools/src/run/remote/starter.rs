//! Starts daemons on other hosts: through the batch system's tool, or through an agent such as `ssh`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use ironrail_rte::plm::{self, BatchSystem, Launcher};

use super::callback::{self, Port};
use crate::quoting::shell_word;
use crate::run::failure::Failure;
use crate::run::hosts::{allocation::Allocation, host::Host};
use crate::run::signals::{self, Mask};

/// What `srun` would take for options, and apply to the daemons instead of the ranks.
const SLURM_SHAPES: [&str; 6] = [
    "SLURM_CPUS_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_NTASKS_PER",
    "SLURM_DISTRIBUTION",
    "SLURM_CPU_BIND",
];

/// A process that has been started for some hosts. Its three streams are pipes.
pub(in crate::run) struct Agent {
    pub(in crate::run) name: String,
    pub(in crate::run) child: Child,
    pub(in crate::run) hosts: Vec<Host>,
    /// Whether their daemons call back, instead of talking through it.
    pub(in crate::run) calls_back: bool,
}

pub(in crate::run) struct Starter<'a> {
    config: &'a plm::Config,
    /// The `ironrail` program on the other hosts.
    program: PathBuf,
    /// The batch system, its tool, and the hosts that it reaches; `None` for any.
    batch: Option<(BatchSystem, PathBuf, Option<HashSet<Host>>)>,
    port: Option<Port>,
    mask: Mask,
}

fn tool_name(system: BatchSystem) -> &'static str {
    match system {
        BatchSystem::Slurm => "srun",
        BatchSystem::Pbs => "pbs_tmrsh",
        BatchSystem::Lsf => "blaunch",
        BatchSystem::GridEngine => "qrsh",
    }
}

fn find_tool(system: BatchSystem) -> Option<PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from);
    let own = match system {
        BatchSystem::Slurm => None,
        BatchSystem::Pbs => folder("PBS_EXEC").map(|home| home.join("bin")),
        BatchSystem::Lsf => folder("LSF_BINDIR"),
        BatchSystem::GridEngine => {
            folder("SGE_ROOT").zip(folder("ARC")).map(|(root, arch)| root.join("bin").join(arch))
        }
    };
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(own)
        .map(|folder| folder.join(tool_name(system)))
        .find(|file| file.is_file())
}

impl<'a> Starter<'a> {
    pub(in crate::run) fn new(
        config: &'a plm::Config,
        allocation: Option<&Allocation>,
        prefix: Option<&Path>,
        mask: Mask,
    ) -> Result<Self, Failure> {
        let batch = match (config.launcher, allocation) {
            (Launcher::Batch(system), _) => {
                Some((system, find_tool(system).unwrap_or(tool_name(system).into()), None))
            }
            (Launcher::Auto, Some(Allocation { system, lines })) => {
                find_tool(*system).map(|tool| {
                    (*system, tool, Some(lines.iter().map(|line| line.host.clone()).collect()))
                })
            }
            _ => None,
        };
        let program =
            prefix.map_or_else(env::current_exe, |prefix| Ok(prefix.join("bin/ironrail")))?;
        Ok(Self { config, program, batch, port: None, mask })
    }

    fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mask = self.mask;
        let prepare = move || {
            signals::ignore_those_for_the_group(true);
            mask.install();
            Ok(())
        };
        // SAFETY: `prepare` only makes system calls.
        unsafe { command.pre_exec(prepare) }
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }

    fn by_agent(&self, host: &Host) -> Result<Agent, Failure> {
        let try_one = |agent: &Vec<String>| {
            let mut command = Command::new(&agent[0]);
            command
                .args(&agent[1..])
                .args(host.port.into_iter().flat_map(|port| ["-p".into(), port.to_string()]));
            command
                .arg(host.to_string())
                .arg(shell_word(self.program.clone().into()))
                .arg("daemon");
            (agent[0].clone(), self.spawn(&mut command))
        };
        let mut tried = match self.config.launcher {
            Launcher::Fork => {
                ("the daemon".into(), self.spawn(Command::new(&self.program).arg("daemon")))
            }
            _ => try_one(&self.config.agents[0]),
        };
        for agent in &self.config.agents[1..] {
            if tried.1.is_err() {
                tried = try_one(agent);
            }
        }
        let (name, child) = tried;
        let child = child.map_err(|error| {
            Failure::new(
                1,
                format!(
                    "cannot reach host {host}: cannot start {name:?}: {error}; check plm_rsh_agent"
                ),
            )
        })?;
        Ok(Agent { name, child, hosts: vec![host.clone()], calls_back: false })
    }

    /// Only `srun` takes several hosts.
    fn by_tool(
        &self,
        system: BatchSystem,
        tool: &Path,
        port: &Port,
        hosts: &[Host],
    ) -> Result<Agent, Failure> {
        let (mut command, host, count) = (Command::new(tool), hosts[0].name(), hosts.len());
        let mut daemon: Vec<OsString> = vec![
            self.program.clone().into(),
            "daemon".into(),
            format!("--call={}", port.addresses).into(),
        ];
        daemon.extend((system != BatchSystem::Slurm).then(|| format!("--host={host}").into()));
        match system {
            BatchSystem::Slurm => {
                let list = hosts.iter().map(Host::name).collect::<Vec<_>>().join(",");
                command.args([
                    format!("--nodes={count}"),
                    format!("--ntasks={count}"),
                    format!("--nodelist={list}"),
                ]);
                command.args("--ntasks-per-node=1 --mpi=none --cpu-bind=none --input=none --export=ALL --kill-on-bad-exit=0 --wait=0 --no-kill".split(' '));
                // As variables, since older releases lack the options.
                command.envs([("SLURM_OVERLAP", "1"), ("SLURM_WHOLE", "1")]);
                let shapes = env::vars_os().filter(|(name, _)| {
                    SLURM_SHAPES.iter().any(|start| name.to_string_lossy().starts_with(start))
                });
                shapes.for_each(|(name, _)| _ = command.env_remove(name));
                command.args(daemon)
            }
            // It passes no variables on.
            BatchSystem::Pbs => command
                .args([host, "/usr/bin/env", &format!("{}={}", callback::SECRET, port.secret)])
                .args(daemon),
            BatchSystem::Lsf => command.args(["-n", host]).args(daemon.into_iter().map(shell_word)),
            BatchSystem::GridEngine => command
                .args(["-inherit", "-nostdin", "-V", host])
                .args(daemon.into_iter().map(shell_word)),
        };
        hosts.iter().for_each(|host| port.expect(host.name()));
        // These tools act on the terminal's signals even if they are ignored.
        let child = self.spawn(command.env(callback::SECRET, &port.secret).process_group(0));
        let name = tool_name(system).to_owned();
        let child = child.map_err(|error| {
            Failure::new(
                1,
                format!(
                    "cannot reach host {host}: cannot start {name}: {error}; check plm_launcher"
                ),
            )
        })?;
        Ok(Agent { name, child, hosts: hosts.into(), calls_back: true })
    }

    /// Gives each agent to `started` as soon as it runs.
    pub(in crate::run) fn start(
        &mut self,
        hosts: Vec<Host>,
        mut started: impl FnMut(Agent) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let is_reached = |host: &Host| {
            self.batch
                .as_ref()
                .is_some_and(|batch| batch.2.as_ref().is_none_or(|all| all.contains(host)))
        };
        let (allocated, others): (Vec<_>, Vec<_>) = hosts.into_iter().partition(is_reached);
        if !allocated.is_empty() && self.port.is_none() {
            self.port = Some(Port::open()?);
        }
        if let Some(((system, tool, _), port)) = self.batch.as_ref().zip(self.port.as_ref()) {
            // The list of hosts is one argument, whose length the kernel limits.
            for hosts in allocated.chunks(if *system == BatchSystem::Slurm { 2000 } else { 1 }) {
                started(self.by_tool(*system, tool, port, hosts)?)?;
            }
        }
        others.iter().try_for_each(|host| started(self.by_agent(host)?))
    }

    /// Becomes readable when a daemon has called back.
    pub(in crate::run) fn bell(&self) -> Option<BorrowedFd<'_>> {
        self.port.as_ref().map(AsFd::as_fd)
    }

    pub(in crate::run) fn calls(&self) -> Vec<(String, TcpStream)> {
        self.port.as_ref().map_or(Vec::new(), Port::calls)
    }
}
