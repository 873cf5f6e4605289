//! `ironrail run`: starts the ranks of a job on their hosts, and sees them to their end.
//!
//! The main thread serves PMI-1 and watches processes and signals. A second thread forwards
//! output, so that a slow reader can hold up the ranks' printing but never the job's end.

mod binding;
mod children;
mod environment;
mod failure;
mod hosts;
mod inquiry;
mod keeper;
mod options;
mod output;
mod pmi;
mod ready;
mod remote;
mod signals;
mod spawn;
mod supervise;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{self, PathBuf};
use std::time::Duration;

use self::binding::{BindTo, Policy, Topology};
use self::failure::Failure;
use self::hosts::{Allotment, MapBy};
pub(crate) use self::options::syntax;
pub(crate) use self::remote::daemon::main as daemon;
use self::spawn::{Executable, Plan};
use crate::{say, usage};

/// The most ranks that one launcher starts.
const MAX_RANKS: u32 = 4096;

/// What to start.
#[derive(Debug, Default)]
pub(crate) struct Job {
    programs: Vec<Program>,
    /// Parameters, as from `--mca NAME VALUE`.
    pub(crate) mca: Vec<(String, String)>,
    /// Parameter files, as from `--tune FILE`.
    pub(crate) tune: Vec<PathBuf>,
    bind_to: Option<BindTo>,
    map_by: Option<MapBy>,
    rankfile: Option<PathBuf>,
    report_bindings: bool,
    tag_output: bool,
    timeout: Option<Duration>,
}

#[derive(Debug, Default)]
struct Program {
    ranks: Option<u32>,
    /// The program and its arguments; never empty.
    command: Vec<OsString>,
    /// The `-x` options that apply to it.
    exports: Vec<OsString>,
    hosts: Vec<Allotment>,
    hostfile: Option<PathBuf>,
    directory: Option<PathBuf>,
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

    /// Runs the job, says why if it fails, and returns its exit status.
    ///
    /// Call this from the main thread, before any other is started: it takes over the process's
    /// signals and children while it runs.
    pub(crate) fn launch(&self) -> u8 {
        conclude(self.try_launch())
    }

    fn try_launch(&self) -> Result<(), Failure> {
        let layout = hosts::lay_out(self, Topology::read()?.usable_cores());
        let layout = layout.map_err(|why| Failure::new(2, why))?;
        let (environments, config) = environment::prepare(self, layout.host_of.len() as u32)?;
        let mut programs = Vec::new();
        for (program, variables) in self.programs.iter().zip(environments) {
            let directory = match &program.directory {
                Some(directory) => path::absolute(directory)?,
                None => env::current_dir().unwrap_or_default(),
            };
            let (command, needs_directory) = (program.command.clone(), program.directory.is_some());
            programs.push(Executable { command, variables, directory, needs_directory });
        }
        let MapBy { by_package, cores_per_rank, .. } = self.map_by.unwrap_or_default();
        let plans = layout.hosts.iter().map(|(host, seats)| Plan {
            host: host.name().into(),
            programs: programs.clone(),
            seats: seats.clone(),
            policy: Policy { bind_to: self.bind_to, by_package, cores_per_rank },
            report_bindings: self.report_bindings,
            terminal: io::stdout().is_terminal(),
        });
        let plans: Vec<Plan> = plans.collect();
        keeper::guard(|signals| {
            let outcome = supervise::run(self, &layout, &plans, &config, signals);
            outcome.map_err(|failure| failure.locate(&layout))
        })
    }
}

/// Says what went wrong, and gives the exit status.
fn conclude(outcome: Result<(), Failure>) -> u8 {
    let Err(Failure { status, message, .. }) = outcome else { return 0 };
    say(message);
    status
}

/// Runs the launcher's command line. `name` is what the user called it by.
pub(crate) fn main(name: &str, arguments: Vec<OsString>) -> u8 {
    match options::parse(name, &arguments) {
        Ok(job) => job.launch(),
        Err(error) => usage::report(name, &error),
    }
}
