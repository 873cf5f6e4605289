//! Starting one host's ranks.

use std::collections::HashSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::{net::UnixStream, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ironrail_mca::launch::Variables;
use ironrail_rte::{usable_cpus, wire};
use rustix::io::Errno;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getpid, getppid, getrlimit, set_parent_process_death_signal,
    setrlimit,
};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};
use rustix::thread::{CpuSet, sched_setaffinity};

use super::failure::Failure;
use super::placement::{self, Machine, cores::Cores, policy::Policy};
use super::remote::callback;
use super::signals::{self, Mask};
use super::socket_keeper::SocketKeeper;
use crate::abis::detection::Invocation;
use crate::diagnostics::status_of_failed_start;

/// What one host is to run.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct HostPlan {
    /// The host's name, as the user wrote it.
    pub(super) host: String,
    /// The number of the job's rank 0 among the processes of all jobs.
    pub(super) first: usize,
    /// How many processes of other jobs run on the host.
    pub(super) bystanders: usize,
    /// The host's number among those of the job.
    pub(super) index: usize,
    /// The rank that reads standard input, if it is here.
    pub(super) input: Option<usize>,
    pub(super) programs: Vec<Executable>,
    pub(super) local_ranks: Vec<LocalRank>,
    pub(super) policy: Policy,
    pub(super) report_bindings: bool,
    /// Whether the job's output goes to a terminal.
    pub(super) terminal: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Executable {
    /// The program and its arguments; never empty.
    pub(super) command: Vec<OsString>,
    pub(super) variables: Variables,
    /// Whether those are all that it gets.
    pub(super) has_only_those: bool,
    /// Where to look for it before `PATH`, with colons between the folders.
    pub(super) path: OsString,
    pub(super) directory: PathBuf,
    /// Whether a missing directory is an error. Otherwise the rank starts in the daemon's own.
    pub(super) needs_directory: bool,
}

impl Executable {
    /// Where its program is, if that is on this host too.
    pub(super) fn file(&self) -> PathBuf {
        let (command, variables, directory) =
            (&self.found_command(), &self.variables, &self.directory);
        Invocation { command, directory, variables }
            .find(&command[0])
            .unwrap_or_else(|| (&command[0]).into())
    }

    /// Its command, with the program's place if that is in one of the folders of `--path`.
    fn found_command(&self) -> Vec<OsString> {
        let folders = env::split_paths(&self.path).filter(|_| !self.path.is_empty());
        let found = folders
            .map(|folder| self.directory.join(folder).join(&self.command[0]))
            .find(|file| file.is_file());
        [found.map_or(self.command[0].clone(), Into::into)]
            .into_iter()
            .chain(self.command[1..].iter().cloned())
            .collect()
    }
}

/// A rank on its host.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LocalRank {
    pub(super) rank: usize,
    /// Which of the job's programs it runs: MPI's `appnum`.
    pub(super) program: usize,
    /// The cores that a rankfile binds it to.
    pub(super) cores: Option<Cores>,
    /// The command that starts it, such as a debugger.
    pub(super) wrapper: Vec<OsString>,
}

/// The launcher's ends of a rank's connections.
pub(super) struct Started {
    pub(super) pid: Pid,
    pub(super) pmi: UnixStream,
    /// Standard output and standard error.
    pub(super) output: [OwnedFd; 2],
}

pub(super) struct Spawner<'a> {
    plan: &'a HostPlan,
    keeper: &'a SocketKeeper,
    /// Whether the CPUs below exist here.
    binds: bool,
    /// The CPUs of each local rank; `None` if it is unbound.
    cpus: Vec<Option<Vec<usize>>>,
    /// For each program, the variables that make it load our library.
    redirections: Vec<Variables>,
    crowded: bool,
    /// The limit and mask that the launcher started with.
    open_files: Rlimit,
    mask: Mask,
}

/// Raises the limit on open files so that `files` more fit.
pub(super) fn raise_file_limit(files: usize, ranks: usize) -> Result<(), Failure> {
    let open_files = getrlimit(Resource::Nofile);
    let needed = files as u64 + 24;
    if let Some(limit) = open_files.maximum.filter(|&limit| limit < needed) {
        let why = format!(
            "{ranks} ranks need {needed} open files, but the limit on {} is {limit}; raise `ulimit -Hn`",
            ironrail_rte::host_name()
        );
        return Err(Failure::new(1, why));
    }
    setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files })
        .map_err(io::Error::from)?;
    Ok(())
}

impl<'a> Spawner<'a> {
    /// Checks that this host has the directories and cores of the plan.
    pub(super) fn new(
        plan: &'a HostPlan,
        keeper: &'a SocketKeeper,
        open_files: Rlimit,
        mask: Mask,
    ) -> Result<Self, Failure> {
        let (machine, host, ranks) = (Machine::read(), &plan.host, plan.local_ranks.len());
        for local_rank in &plan.local_ranks {
            let Executable { directory, needs_directory, .. } = &plan.programs[local_rank.program];
            if *needs_directory && !directory.is_dir() {
                let why = format!(
                    "there is no directory {directory:?} on {host}; check {}",
                    if plan.first == 0 { "--wdir" } else { "the wdir key" }
                );
                return Err(Failure::new(1, why));
            }
        }
        let cpus = machine.place_all(&plan.policy, &plan.local_ranks);
        let cpus = cpus
            .map_err(|why| Failure::new(1, format!("cannot place the ranks on {host}: {why}")))?;
        // Binding may put several ranks on fewer CPUs than the host has.
        let bound: HashSet<_> = cpus.iter().flatten().flatten().collect();
        let crowded =
            ranks + plan.bystanders > usable_cpus() || cpus.iter().flatten().count() > bound.len();
        let redirect = |(index, executable @ Executable { variables, directory, .. }): (
            usize,
            &Executable,
        )| {
            if !plan.local_ranks.iter().any(|local_rank| local_rank.program == index) {
                return Ok(Variables::new());
            }
            let command = &executable.found_command();
            let redirection = Invocation { command, directory, variables }.redirection();
            redirection.map_err(|why| {
                Failure::new(1, format!("cannot start {:?} on {host}: {why}", command[0]))
            })
        };
        let redirections =
            plan.programs.iter().enumerate().map(redirect).collect::<Result<_, _>>()?;
        Ok(Self {
            plan,
            keeper,
            binds: machine.is_real(),
            cpus,
            redirections,
            crowded,
            open_files,
            mask,
        })
    }

    /// Starts the local rank with this index.
    pub(super) fn start(
        &self,
        index: usize,
        input: impl Fn() -> io::Result<Stdio>,
    ) -> Result<Started, Failure> {
        let local_rank = &self.plan.local_ranks[index];
        let executable @ Executable { directory, .. } = &self.plan.programs[local_rank.program];
        let command = [local_rank.wrapper.clone(), executable.found_command()].concat();
        let program = Path::new(&command[0]);
        let is_file = || directory.join(program).is_file();
        let mut outcome = self.start_as((program.as_ref(), &command[1..]), index, input()?);
        // Like other launchers, look in the current directory after `PATH`.
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) && is_file()
        {
            outcome = self.start_as(
                (Path::new(".").join(program).as_ref(), &command[1..]),
                index,
                input()?,
            );
        }
        outcome.map_err(|error| {
            let advice = match error.kind() {
                io::ErrorKind::NotFound if is_file() => {
                    "its interpreter is missing; check its first line".into()
                }
                io::ErrorKind::NotFound => "no such program; check its name and PATH".into(),
                io::ErrorKind::PermissionDenied => {
                    "it is not an executable file; check its permissions".into()
                }
                _ => error.to_string(),
            };
            let message = format!(
                "cannot start {program:?} as rank {} on {}: {advice}",
                local_rank.rank, self.plan.host
            );
            Failure::new(status_of_failed_start(&error), message)
        })
    }

    /// Where a rank is, under our own names and those of Open MPI, Hydra and Slurm.
    fn place_variables(
        &self,
        index: usize,
        executable: &Executable,
    ) -> Vec<(&'static str, OsString)> {
        let plan = self.plan;
        let number = |number: usize| OsString::from(number.to_string());
        let (rank, size) =
            (plan.local_ranks[index].rank, executable.variables.get(OsStr::new(wire::SIZE)));
        let groups: [(&[_], _); 5] = [
            (&["IRONRAIL_RANK", "OMPI_COMM_WORLD_RANK", wire::RANK, "SLURM_PROCID"], number(rank)),
            (&[wire::OWN_SIZE, "OMPI_COMM_WORLD_SIZE"], size.cloned().unwrap_or_default()),
            (
                &[
                    "IRONRAIL_LOCAL_RANK",
                    "OMPI_COMM_WORLD_LOCAL_RANK",
                    "OMPI_COMM_WORLD_NODE_RANK",
                    wire::LOCAL_RANK,
                    "SLURM_LOCALID",
                ],
                number(index),
            ),
            (
                &["IRONRAIL_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", wire::LOCAL_SIZE],
                number(plan.local_ranks.len()),
            ),
            (&["IRONRAIL_HOST_INDEX", "SLURM_NODEID"], number(plan.index)),
        ];
        let all = groups
            .iter()
            .flat_map(|(names, value)| names.iter().map(move |&name| (name, value.clone())));
        // Slurm's are replaced only where they would be those of the daemon or the batch script.
        all.filter(|(name, _)| !name.starts_with("SLURM_") || env::var_os(name).is_some()).collect()
    }

    fn start_as(
        &self,
        (program, arguments): (&OsStr, &[OsString]),
        index: usize,
        input: Stdio,
    ) -> io::Result<Started> {
        let local_rank = &self.plan.local_ranks[index];
        let executable = &self.plan.programs[local_rank.program];
        let (pmi, ranks_pmi) = UnixStream::pair()?;
        // Through a terminal, a rank's C library prints each line at once, as it would alone.
        let terminal = self.plan.terminal.then(terminal).and_then(Result::ok);
        let (stdout, ranks_stdout) = terminal.map_or_else(pipe, Ok)?;
        let (stderr, ranks_stderr) = pipe()?;
        let (socket, number) = (ranks_pmi.as_raw_fd(), self.keeper.inherited_number());
        let inode = rustix::fs::fstat(&ranks_pmi)?.st_ino;

        if self.plan.report_bindings {
            let place = match &self.cpus[index] {
                Some(cpus) => format!("bound to CPUs {}", placement::describe(cpus)),
                None => "not bound".into(),
            };
            let line =
                format!("ironrail: rank {} on {} is {place}\n", local_rank.rank, self.plan.host);
            File::from(ranks_stderr.try_clone()?).write_all(line.as_bytes())?;
        }
        let cpus = self.cpus[index].as_ref().filter(|_| self.binds).map(|cpus| {
            let mut set = CpuSet::new();
            cpus.iter().for_each(|&cpu| set.set(cpu));
            set
        });

        let (mut command, process) = (Command::new(program), self.plan.first + local_rank.rank);
        if executable.has_only_those {
            command.env_clear();
        }
        if executable.directory.is_dir() {
            command.current_dir(&executable.directory).env("PWD", &executable.directory);
        }
        command
            .args(arguments)
            .env_remove(callback::SECRET)
            .envs(&executable.variables)
            .envs(&self.redirections[local_rank.program])
            .env(wire::CROWDED, u8::from(self.crowded).to_string())
            .envs(self.place_variables(index, executable))
            .env(wire::CLAIM, self.keeper.claim(process))
            .env(wire::FD, number.to_string())
            .env(wire::SOCKET, format!("{number}:{inode}"))
            .stdin(input)
            .stdout(ranks_stdout)
            .stderr(ranks_stderr);

        let (launcher, open_files, mask) = (getpid(), self.open_files, self.mask);
        let prepare = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() != Some(launcher) {
                return Err(Errno::SRCH.into());
            }
            // SAFETY: both descriptors are open, and the child has no use for the one replaced.
            if unsafe { libc::dup2(socket, number) } < 0 {
                return Err(io::Error::last_os_error());
            }
            if let Some(cpus) = &cpus {
                // Binding is for speed alone: where it is forbidden, the rank runs unbound.
                let _ = sched_setaffinity(None, cpus);
            }
            setrlimit(Resource::Nofile, open_files)?;
            // A daemon inherits that from its agent.
            signals::ignore_those_for_the_group(false);
            mask.install();
            Ok(())
        };
        // SAFETY: `prepare` only makes system calls; it takes no lock and does not allocate.
        let child = unsafe { command.pre_exec(prepare) }.spawn()?;
        self.keeper.keep(process, ranks_pmi);
        Ok(Started { pid: Pid::from_child(&child), pmi, output: [stdout, stderr] })
    }
}

/// The ends to read and to write.
fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))
}

/// Like [`pipe`], but a pseudo-terminal that passes bytes unchanged.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let reader = pty::openpt(flags)?;
    pty::unlockpt(&reader)?;
    let writer = pty::ioctl_tiocgptpeer(&reader, flags)?;
    let mut modes = termios::tcgetattr(&writer)?;
    modes.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&writer, OptionalActions::Now, &modes)?;
    if let Ok(size) = termios::tcgetwinsize(io::stdout()) {
        termios::tcsetwinsize(&writer, size)?;
    }
    Ok((reader, writer))
}
