//! Starting one rank.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::{net::UnixStream, process::CommandExt};
use std::path::Path;
use std::process::{Command, Stdio};

use ironrail_mca::launch::Variables;
use ironrail_rte::{host_name, wire};
use rustix::io::Errno;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getpid, getppid, getrlimit, set_parent_process_death_signal,
    setrlimit,
};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};
use rustix::thread::{CpuSet, sched_setaffinity};

use super::Failure;
use super::signals::Mask;
use crate::status_of_failed_start;

/// What a rank is to run, and where.
pub(super) struct Plan<'a> {
    pub(super) rank: usize,
    /// Which of the job's programs it runs: MPI's `appnum`.
    pub(super) program: usize,
    pub(super) command: &'a [OsString],
    pub(super) variables: &'a Variables,
    pub(super) cpus: Option<CpuSet>,
}

/// The launcher's ends of a rank's connections.
pub(super) struct Started {
    pub(super) pid: Pid,
    pub(super) pmi: UnixStream,
    /// Standard output and standard error.
    pub(super) output: [OwnedFd; 2],
}

pub(super) struct Spawner {
    /// Holds a low descriptor number that nothing inherited uses, to be each rank's `PMI_FD`.
    reserved: File,
    /// The limit and mask that the launcher started with.
    open_files: Rlimit,
    mask: Mask,
}

impl Spawner {
    /// Makes room for the descriptors of `size` ranks.
    pub(super) fn new(size: usize, mask: Mask) -> Result<Self, Failure> {
        let open_files = getrlimit(Resource::Nofile);
        let needed = 3 * size as u64 + 16;
        if let Some(limit) = open_files.maximum.filter(|&limit| limit < needed) {
            let why = format!(
                "{size} ranks need {needed} open files, but the limit is {limit}; raise `ulimit -Hn`"
            );
            return Err(Failure::new(1, why));
        }
        setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files })
            .map_err(io::Error::from)?;
        Ok(Self { reserved: File::open("/dev/null")?, open_files, mask })
    }

    pub(super) fn start(&self, plan: &Plan) -> Result<Started, Failure> {
        let program = Path::new(&plan.command[0]);
        let mut outcome = self.start_as(program.as_ref(), plan);
        // Like other launchers, look in the current directory after `PATH`.
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
            && program.is_file()
        {
            outcome = self.start_as(Path::new(".").join(program).as_ref(), plan);
        }
        outcome.map_err(|error| {
            let advice = match error.kind() {
                io::ErrorKind::NotFound if program.is_file() => {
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
                plan.rank,
                host_name()
            );
            Failure::new(status_of_failed_start(&error), message)
        })
    }

    fn start_as(&self, program: &OsStr, plan: &Plan) -> io::Result<Started> {
        let (pmi, ranks_pmi) = UnixStream::pair()?;
        // Through a terminal, a rank's C library prints each line at once, as it would alone.
        let terminal = io::stdout().is_terminal().then(terminal).and_then(Result::ok);
        let (stdout, ranks_stdout) = terminal.map_or_else(pipe, Ok)?;
        let (stderr, ranks_stderr) = pipe()?;
        let (socket, number) = (ranks_pmi.as_raw_fd(), self.reserved.as_raw_fd());
        let inode = rustix::fs::fstat(&ranks_pmi)?.st_ino;

        let mut command = Command::new(program);
        command
            .args(&plan.command[1..])
            .envs(plan.variables)
            .env(wire::RANK, plan.rank.to_string())
            .env(wire::FD, number.to_string())
            .env(wire::SOCKET, format!("{number}:{inode}"))
            .stdin(if plan.rank == 0 { Stdio::inherit() } else { Stdio::null() })
            .stdout(ranks_stdout)
            .stderr(ranks_stderr);

        let (launcher, cpus, open_files, mask) = (getpid(), plan.cpus, self.open_files, self.mask);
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
            mask.install();
            Ok(())
        };
        // SAFETY: `prepare` only makes system calls; it takes no lock and does not allocate.
        let child = unsafe { command.pre_exec(prepare) }.spawn()?;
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
    termios::tcsetwinsize(&writer, termios::tcgetwinsize(io::stdout())?)?;
    Ok((reader, writer))
}
