//! `ironrail run`: starts the ranks of a job on this machine, and sees them to their end.
//!
//! The main thread serves PMI-1 and watches processes and signals. A second thread forwards
//! output, so that a slow reader can hold up the ranks' printing but never the job's end.

mod binding;
mod children;
mod environment;
mod failure;
mod options;
mod output;
mod pmi;
mod ready;
mod signals;
mod spawn;
mod supervise;

use std::ffi::OsString;
use std::path::PathBuf;

use self::binding::{BindTo, Topology};
use self::failure::Failure;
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
}

#[derive(Debug)]
struct Program {
    ranks: Option<u32>,
    /// The program and its arguments; never empty.
    command: Vec<OsString>,
    /// The `-x` options that apply to it.
    exports: Vec<OsString>,
}

impl Job {
    /// A job of `ranks` copies of one program.
    pub(crate) fn new(
        ranks: u32,
        program: OsString,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Self {
        let command = [program].into_iter().chain(arguments).collect();
        let programs = vec![Program { ranks: Some(ranks), command, exports: Vec::new() }];
        Self { programs, ..Self::default() }
    }

    /// Runs the job, says why if it fails, and returns its exit status.
    ///
    /// Call this from the main thread, before any other is started: it takes over the process's
    /// signals and children while it runs.
    pub(crate) fn launch(&self) -> u8 {
        match self.try_launch() {
            Ok(()) => 0,
            Err(Failure { status, message }) => {
                say(message);
                status
            }
        }
    }

    fn try_launch(&self) -> Result<(), Failure> {
        let topology = Topology::read()?;
        let default = if self.programs.len() == 1 { topology.usable_cores() } else { 1 };
        let counts = self.programs.iter().map(|program| program.ranks.unwrap_or(default));
        let size = counts.clone().fold(0, u32::saturating_add);
        if size > MAX_RANKS {
            return Err(Failure::new(
                2,
                format!("at most {MAX_RANKS} ranks can run on one machine; lower -n"),
            ));
        }
        let environments = environment::prepare(self, size)?;
        let mut ranks = Vec::new();
        for (number, count) in counts.enumerate() {
            for _ in 0..count {
                let rank = ranks.len();
                ranks.push(spawn::Plan {
                    rank,
                    program: number,
                    command: &self.programs[number].command,
                    variables: &environments[number],
                    cpus: topology.place(self.bind_to, rank, size as usize),
                });
            }
        }
        supervise::run(&ranks)
    }
}

/// Runs the launcher's command line. `name` is what the user called it by.
pub(crate) fn main(name: &str, arguments: Vec<OsString>) -> u8 {
    match options::parse(name, &arguments) {
        Ok(job) => job.launch(),
        Err(error) => usage::report(name, &error),
    }
}
