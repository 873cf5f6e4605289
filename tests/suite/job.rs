//! Running commands and jobs under a time limit, in a user's bare environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::hosts::TWO_HOSTS;
use crate::report::Report;
use crate::transport::{Place, Transport};
use crate::{installation, rust};

const SECONDS: &str = "150";
/// The status with which `timeout` reports that it had to act.
const TIMED_OUT: i32 = 124;
/// Leaves root, and with it the exemption from the locked-memory limit, but still reaches root's files.
const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups \
                         --inh-caps=+dac_override --ambient-caps=+dac_override";

/// A command that finds no library path and no parameters of the developer's.
pub(crate) fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["-k", "10", SECONDS]).arg(program).stdin(Stdio::null()).env_clear();
    command.envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
    command
}

/// Runs a shell script in a new folder, with the installed commands on its path, the test
/// programs in `$programs` and the source tree in `$source`.
pub(crate) fn script(shell: &[&str], text: &str) -> Finished {
    let installation = installation::get();
    let folder = TempDir::new().unwrap();
    let mut path = installation.prefix.join("bin").into_os_string();
    path.push(":");
    path.push(env::var_os("PATH").unwrap());
    let mut command = limited(shell[0]);
    command.args(&shell[1..]).args(["-euc", text]).current_dir(&folder);
    command.env("source", installation::source_root());
    Finished::of(command.env("PATH", path).env("programs", &installation.programs))
}

pub(crate) struct Job {
    ranks: u32,
    command: Vec<OsString>,
    rust_program: Option<&'static str>,
    options: Vec<String>,
    transport: Option<&'static Transport>,
}

impl Job {
    fn new(ranks: u32, program: OsString, rust_program: Option<&'static str>) -> Self {
        Self { ranks, command: vec![program], rust_program, options: Vec::new(), transport: None }
    }

    pub(crate) fn c(program: &str, ranks: u32) -> Self {
        Self::new(ranks, installation::get().programs.join(program).into(), None)
    }

    pub(crate) fn rust(program: &'static str, ranks: u32) -> Self {
        Self::new(ranks, env::current_exe().unwrap().into(), Some(program))
    }

    pub(crate) fn args(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.command.extend(words.into_iter().map(Into::into));
        self
    }

    /// Starts each rank through another command.
    pub(crate) fn inside(mut self, wrapper: &[&str]) -> Self {
        self.command.splice(..0, wrapper.iter().map(OsString::from));
        self
    }

    pub(crate) fn mca(mut self, name: &str, value: &str) -> Self {
        self.options.extend(["--mca", name, value].map(String::from));
        self
    }

    /// Sets a variable that the programs look for.
    pub(crate) fn env(mut self, name: &str) -> Self {
        self.options.extend(["-x".into(), format!("{name}=1")]);
        self
    }

    pub(crate) fn options<const N: usize>(mut self, words: [&str; N]) -> Self {
        self.options.extend(words.map(String::from));
        self
    }

    pub(crate) fn on(mut self, transport: &'static Transport) -> Self {
        self.options.extend(transport.options());
        self.transport = Some(transport);
        self
    }

    /// Runs it to a successful end, with nothing on standard error but the report.
    #[track_caller]
    pub(crate) fn report(self) -> Report {
        let report = Report::of(&self.mca("mpi_report", "1").run());
        assert!(report.notes.is_empty(), "{report:?}");
        report
    }

    fn place(&self) -> Place {
        self.transport.map_or(Place::Here, |transport| transport.place)
    }

    /// Runs it under `mpiexec`, in a new folder. Advice on a limit that the suite set is left out.
    pub(crate) fn run(self) -> Finished {
        let is_limited = self.place() == Place::LittleLockedMemory;
        let mut finished = self.run_with_advice();
        if is_limited {
            finished.drop_lines_with("slower path");
        }
        finished
    }

    pub(crate) fn run_with_advice(mut self) -> Finished {
        let folder = TempDir::new().unwrap();
        let mut mpiexec = limited("env");
        match self.place() {
            Place::Here | Place::TwoCircles => {}
            Place::TwoHosts => {
                mpiexec.arg(TWO_HOSTS);
                self.command.splice(..0, ["on".into(), "rank".into()]);
            }
            Place::LittleLockedMemory => {
                mpiexec.args(["prlimit", "--memlock=2097152"]);
                if fs::metadata(&folder).unwrap().uid() == 0 {
                    mpiexec.args(AS_NOBODY.split(' '));
                }
            }
        }
        mpiexec.arg(installation::get().prefix.join("bin/mpiexec"));
        mpiexec.args(&self.options).current_dir(&folder);
        mpiexec.envs(self.rust_program.map(|name| (rust::PROGRAM, name)));
        if let Some(transport) = self.transport {
            mpiexec
                .env(rust::COMPONENT, transport.provider().map_or(transport.component, |_| "cm"));
            mpiexec.envs(transport.slow.then_some(("SUITE_SLOW", "1")));
            mpiexec.envs(transport.eager_budget().map(|bytes| ("SUITE_EAGER_BUDGET", bytes)));
            mpiexec.envs(transport.eager_limit().map(|limit| ("SUITE_EAGER_LIMIT", limit)));
        }
        let Some(rail) = self.transport.and_then(Transport::rail) else {
            return Finished::of(mpiexec.args(["-n", &self.ranks.to_string()]).args(&self.command));
        };

        for rank in 0..self.ranks {
            let device = format!("IRONRAIL_MCA_btl_verbs_if_include={}", rail.device(rank));
            mpiexec
                .args((rank > 0).then_some(":"))
                .args(["-n", "1", "-x", &device])
                .args(
                    AS_NOBODY
                        .split(' ')
                        .filter(|_| self.place() == Place::TwoCircles && rank % 2 == 1),
                )
                .args(&self.command);
        }
        let before = rail.bytes_sent();
        let finished = Finished::of(&mut mpiexec);
        if before.is_some() && self.ranks > 1 {
            assert!(rail.bytes_sent() > before, "nothing crossed the rail: {finished:?}");
        }
        finished
    }
}

#[derive(Debug)]
#[must_use]
pub(crate) struct Finished {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Finished {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let finished = Self {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        };
        assert_ne!(finished.status, Some(TIMED_OUT), "no end in {SECONDS} s: {finished:?}");
        finished
    }

    pub(crate) fn drop_lines_with(&mut self, part: &str) {
        self.err = self.err.split_inclusive('\n').filter(|line| !line.contains(part)).collect();
    }

    /// It succeeded, with this output and not a word on standard error.
    #[track_caller]
    pub(crate) fn printed(&self, out: &str) {
        assert!(
            self.status == Some(0) && self.err.is_empty(),
            "status {:?}\n{}",
            self.status,
            self.err
        );
        assert_eq!(self.out, out);
    }

    /// It failed of its own accord, and said all of `parts` in no more than `lines` lines.
    #[track_caller]
    pub(crate) fn failed(&self, lines: usize, parts: &[&str]) {
        assert!(matches!(self.status, Some(1..TIMED_OUT)), "{self:?}");
        assert!((1..=lines).contains(&self.err.lines().count()), "{self:?}");
        assert!(self.err.lines().all(|line| line.starts_with("ironrail: ")), "{self:?}");
        assert!(parts.iter().all(|part| self.err.contains(part)), "{self:?}");
    }
}
