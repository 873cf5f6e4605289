//! `ironrail run`: starts the ranks of a job on their hosts, and supervises them until they end.
//!
//! The main thread serves PMI-1 and watches processes and signals. A second thread forwards
//! output, so that a slow reader can hold up the ranks' printing but never the job's end.

mod children;
mod descendants;
mod displays;
mod duplex;
mod environment;
mod epoll;
mod failure;
mod handle;
pub(crate) mod hang_report;
mod hosts;
mod job;
mod mpir;
mod options;
mod output;
mod placement;
mod pmi;
mod poll;
mod remote;
mod running_job;
mod secret;
mod signals;
mod socket_keeper;
mod spawn;
mod supervise;
mod watchdog;

use std::env;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{io, path};

use ironrail_rte::{JobId, plm, wire};

use self::failure::{Failure, report_outcome};
use self::hosts::allocation::Allocation;
use self::hosts::mapping::Mapper;
use self::job::Inherited;
pub(crate) use self::job::Job;
pub(crate) use self::options::syntax;
use self::placement::Machine;
use self::placement::policy::Policy;
pub(crate) use self::pmi::WaitState;
pub(crate) use self::remote::daemon::main as daemon;
use self::remote::starter::Starter;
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

/// The options that place ranks, or else the parameters that stand for them.
fn policy(job: &Job, defaults: &plm::Placement) -> Result<Policy, String> {
    let plm::Placement { map_by, bind_to, rank_by, cpu_set, .. } = defaults;
    let defaults_in_order = [map_by, bind_to, rank_by, cpu_set];
    // A rankfile has the last word.
    let default = |index: usize| {
        if job.rankfile.is_some() { String::new() } else { defaults_in_order[index].clone() }
    };
    let mut words =
        std::array::from_fn(|index| job.placement[index].clone().unwrap_or_else(|| default(index)));
    words[0] += if defaults.use_hwthread_cpus { ":hwtcpus" } else { "" };
    words[0] += &job.map_modifiers;
    Policy::parse(words)
}

fn try_launch(job: &Job, adopted: Option<(UnixStream, JobId)>) -> Result<(), Failure> {
    let refusal = |why| Failure::new(2, why);
    let (config, machine) = (environment::config(job)?, Machine::read());
    let policy = policy(job, &config.placement).map_err(refusal)?;
    let allocation =
        config.uses_allocation.then(Allocation::read).transpose().map_err(refusal)?.flatten();
    let environments = environment::prepare(job, &config, allocation.is_some())?;
    let default_hostfile =
        Some(&config.placement.hostfile).filter(|name| !name.is_empty()).map(Path::new);
    let mapper = Mapper {
        policy: &policy,
        machine: &machine,
        allocation: allocation.as_ref(),
        default_hostfile,
    };
    let layout = match adopted {
        Some(_) => mapper.map_adopted(),
        None => mapper.map(job),
    };
    let mut layout = layout.map_err(refusal)?;
    layout.wrap(&job.supervision).map_err(refusal)?;
    displays::print(&job.displays, &layout, &machine, &policy)?;
    if job.displays.only {
        return Ok(());
    }
    let mut programs = Vec::new();
    for (program, mut variables) in job.programs.iter().zip(environments) {
        variables.insert(wire::SIZE.into(), layout.host_of.len().to_string().into());
        programs.push(Executable {
            command: program.command.clone(),
            variables,
            has_only_those: program.inherited == Some(Inherited::None),
            path: program.path.clone().unwrap_or_default(),
            directory: match &program.directory {
                Some(directory) => path::absolute(directory)?,
                None => env::current_dir().unwrap_or_default(),
            },
            needs_directory: program.directory.is_some(),
        });
    }
    let report_bindings = job.report_bindings || config.placement.report_bindings;
    let launch = Launch { layout, programs, policy, report_bindings, adopted };
    watchdog::run_guarded(true, |signals, table| {
        let starter = Starter::new(
            &config,
            allocation.as_ref(),
            job.supervision.prefix.as_deref(),
            signals.original_mask(),
        )?;
        supervise::run(launch, job.supervision.clone(), (&config, starter), signals, table)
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
