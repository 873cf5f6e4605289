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
mod running_job;
mod signals;
mod spawn;
mod supervise;
mod watchdog;

use std::env;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::{io, path};

use ironrail_rte::JobId;

use self::binding::{Policy, Topology};
use self::failure::{Failure, report_outcome};
use self::hosts::map_by::MapBy;
use self::hosts::mapping;
pub(crate) use self::job::Job;
pub(crate) use self::options::syntax;
pub(crate) use self::remote::daemon::main as daemon;
use self::spawn::Executable;
use self::supervise::Launch;
use crate::usage;

/// Runs the job, says why if it fails, and returns its exit status.
///
/// Call this from the main thread, before any other is started: it takes over the process's
/// signals and children while it runs.
pub(crate) fn launch(job: &Job) -> u8 {
    report_outcome(try_launch(job, None))
}

fn try_launch(job: &Job, adopted: Option<(UnixStream, JobId)>) -> Result<(), Failure> {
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
    let policy = Policy { bind_to: job.bind_to, by_package, cores_per_rank };
    let launch = Launch { layout, programs, policy, report_bindings: job.report_bindings, adopted };
    watchdog::run_guarded(|signals| {
        supervise::run(launch, (job.tag_output, job.timeout), &config, signals)
    })
}

/// Serves the process that has started this one, with a socket as standard input, in order to spawn. That process
/// is the job `id`. `parameters` are names and values in turn.
pub(crate) fn adopt(id: u64, parameters: &[String]) -> u8 {
    // It is started by a thread that blocks them all, and ranks would inherit that.
    signals::unblock_all();
    let mut job = Job::new(1, OsString::new(), []);
    job.mca = parameters.as_chunks().0.iter().map(|pair| pair.clone().into()).collect();
    let socket = io::stdin().as_fd().try_clone_to_owned().map_err(Failure::from);
    report_outcome(socket.and_then(|socket| try_launch(&job, Some((socket.into(), JobId(id))))))
}

/// Runs the launcher's command line. `name` is what the user called it by.
pub(crate) fn main(name: &str, arguments: Vec<OsString>) -> u8 {
    match options::parse(name, &arguments) {
        Ok(job) => launch(&job),
        Err(error) => usage::report(name, &error),
    }
}
