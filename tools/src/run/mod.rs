//! `ironrail run`: starts the ranks of a job on their hosts, and supervises them until they end.
//!
//! The main thread serves PMI-1 and watches processes and signals. A second thread forwards
//! output, so that a slow reader can hold up the ranks' printing but never the job's end.

mod binding;
mod children;
mod environment;
mod failure;
mod hang_report;
mod hosts;
mod job;
mod options;
mod output;
mod pmi;
mod poll;
mod remote;
mod signals;
mod spawn;
mod supervise;
mod watchdog;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path;

use self::binding::{Policy, Topology};
use self::failure::{Failure, report_outcome};
use self::hosts::map_by::MapBy;
use self::hosts::mapping;
pub(crate) use self::job::Job;
pub(crate) use self::options::syntax;
pub(crate) use self::remote::daemon::main as daemon;
use self::spawn::{Executable, HostPlan};
use crate::usage;

/// Runs the job, says why if it fails, and returns its exit status.
///
/// Call this from the main thread, before any other is started: it takes over the process's
/// signals and children while it runs.
pub(crate) fn launch(job: &Job) -> u8 {
    report_outcome(try_launch(job))
}

fn try_launch(job: &Job) -> Result<(), Failure> {
    let layout = mapping::map_ranks(job, Topology::read()?.usable_cores());
    let layout = layout.map_err(|why| Failure::new(2, why))?;
    let (environments, config) = environment::prepare(job, layout.host_of.len() as u32)?;
    let mut programs = Vec::new();
    for (program, variables) in job.programs.iter().zip(environments) {
        let directory = match &program.directory {
            Some(directory) => path::absolute(directory)?,
            None => env::current_dir().unwrap_or_default(),
        };
        let (command, needs_directory) = (program.command.clone(), program.directory.is_some());
        programs.push(Executable { command, variables, directory, needs_directory });
    }
    let MapBy { by_package, cores_per_rank, .. } = job.map_by.unwrap_or_default();
    let plans = layout.hosts.iter().map(|(host, local_ranks)| HostPlan {
        host: host.name().into(),
        programs: programs.clone(),
        local_ranks: local_ranks.clone(),
        policy: Policy { bind_to: job.bind_to, by_package, cores_per_rank },
        report_bindings: job.report_bindings,
        terminal: io::stdout().is_terminal(),
    });
    let plans: Vec<HostPlan> = plans.collect();
    watchdog::run_guarded(|signals| {
        let outcome = supervise::run(job, &layout, &plans, &config, signals);
        outcome.map_err(|failure| failure.locate(|rank| layout.host_name(rank)))
    })
}

/// Runs the launcher's command line. `name` is what the user called it by.
pub(crate) fn main(name: &str, arguments: Vec<OsString>) -> u8 {
    match options::parse(name, &arguments) {
        Ok(job) => launch(&job),
        Err(error) => usage::report(name, &error),
    }
}
