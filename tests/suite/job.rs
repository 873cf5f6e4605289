//! A job of one of the test programs, on a transport.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use tempfile::TempDir;

use crate::command::{Finished, limited};
use crate::report::Report;
use crate::requirement::TWO_HOSTS;
use crate::transport::{Place, Transport};
use crate::{installation, rust};

/// Runs a command as another user than root, so that the locked-memory limit applies. It can still read
/// and write root's files.
const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups \
                         --inh-caps=+dac_override --ambient-caps=+dac_override";

pub(crate) struct Job {
    ranks: u32,
    command: Vec<OsString>,
    rust_program: Option<&'static str>,
    options: Vec<String>,
    transport: Option<&'static Transport>,
    needs_assertions: bool,
}

impl Job {
    fn new(ranks: u32, program: OsString, rust_program: Option<&'static str>) -> Self {
        Self {
            ranks,
            command: vec![program],
            rust_program,
            options: Vec::new(),
            transport: None,
            needs_assertions: false,
        }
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

    /// Keeps the library with debug assertions, even on a transport whose jobs use the release build.
    pub(crate) fn checked(self) -> Self {
        Self { needs_assertions: true, ..self }
    }

    /// Runs it on a transport, to a successful end without any output.
    #[track_caller]
    pub(crate) fn passes_on(self, transport: &'static Transport) {
        self.on(transport).run().printed("");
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
            Place::Here | Place::TwoUsers => {}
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
            if transport.is_plain() && !self.needs_assertions {
                let release = installation::get().release_library.as_ref();
                mpiexec.envs(release.map(|folder| ("LD_LIBRARY_PATH", folder)));
            }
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
                        .filter(|_| self.place() == Place::TwoUsers && rank % 2 == 1),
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
