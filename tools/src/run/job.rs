//! A job as the user describes it: its programs, hosts and options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::output::format::Format;

/// What to start.
#[derive(Debug, Default)]
pub(crate) struct Job {
    pub(super) programs: Vec<Program>,
    /// Parameters, as from `--mca NAME VALUE`.
    pub(crate) mca: Vec<(String, String)>,
    /// Parameter files, as from `--tune FILE`.
    pub(crate) tune: Vec<PathBuf>,
    /// `--map-by`, `--bind-to`, `--rank-by` and `--cpu-set`, where they were given.
    pub(super) placement: [Option<String>; 4],
    /// What other options add to `--map-by`, each after a colon.
    pub(super) map_modifiers: String,
    pub(super) rankfile: Option<PathBuf>,
    pub(super) report_bindings: bool,
    /// Whether `--genvnone` was given.
    pub(super) inherits_nothing: bool,
    pub(super) displays: Displays,
    pub(super) supervision: Supervision,
}

/// What is printed before the job starts.
#[derive(Debug, Default)]
pub(super) struct Displays {
    pub(super) allocation: bool,
    pub(super) map: bool,
    /// Whether that is all, and nothing starts.
    pub(super) only: bool,
    /// Where to write the launcher's process id: a file, `-` or `+`.
    pub(super) pid: Option<PathBuf>,
}

/// The options that matter while the job runs.
#[derive(Clone, Debug, Default)]
pub(super) struct Supervision {
    pub(super) format: Format,
    pub(super) input: Input,
    pub(super) timeout: Option<Duration>,
    pub(super) universe: Option<u32>,
    pub(super) prints_statuses: bool,
    /// Where Ironrail is installed on the other hosts.
    pub(super) prefix: Option<PathBuf>,
    /// Commands to start some ranks through, such as a debugger. `None` stands for all ranks.
    pub(super) wrappers: Vec<(Option<Vec<usize>>, &'static [&'static str])>,
}

/// The rank that reads standard input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Input(pub(super) Option<usize>);

impl Default for Input {
    fn default() -> Self {
        Self(Some(0))
    }
}

/// Which of the launcher's variables a rank gets, besides those that are named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Inherited {
    All,
    None,
}

/// One of the commands that `:` joins on the launcher's command line.
#[derive(Debug, Default)]
pub(super) struct Program {
    pub(super) ranks: Option<u32>,
    /// The program and its arguments; never empty.
    pub(super) command: Vec<OsString>,
    /// The `-x` options that apply to it.
    pub(super) exports: Vec<OsString>,
    pub(super) inherited: Option<Inherited>,
    /// The values of `--host`.
    pub(super) hosts: Vec<String>,
    pub(super) hostfile: Option<PathBuf>,
    /// Whether those two are the first program's, since it has none of its own.
    pub(super) inherits_hosts: bool,
    /// Whether a host that is listed again takes its further ranks there, as in Hydra.
    pub(super) keeps_order: bool,
    pub(super) directory: Option<PathBuf>,
    /// Where to look for the program before `PATH`.
    pub(super) path: Option<OsString>,
}

impl Job {
    /// A job of `ranks` copies of one program.
    pub(crate) fn new(
        ranks: u32,
        program: OsString,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Self {
        let command = [program].into_iter().chain(arguments).collect();
        let programs = vec![Program { ranks: Some(ranks), command, ..Program::default() }];
        Self { programs, ..Self::default() }
    }
}
