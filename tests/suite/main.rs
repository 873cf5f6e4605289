//! Real jobs, built and started with an installed Ironrail.
//!
//! Most tests are named `TRANSPORT::PROGRAM`, and run one of `../programs`, or of this binary's own
//! [`rust`] programs, on one of the [`transport`]s. Those on verbs need an RDMA device, so they are
//! ignored unless `scripts/test-verbs` runs them.

mod abis;
mod adapters;
mod brief;
mod cluster;
mod collectives;
mod command;
mod containers;
mod dynamic;
mod fabrics;
mod failover;
mod failures;
mod files;
mod floating_point;
mod flow_control;
mod fortran;
mod hangs;
mod hosts;
mod installation;
mod job;
mod job_scripts;
mod life_cycle;
mod link_check;
mod manual;
mod one_sided;
mod outages;
mod outside;
mod packaging;
mod programs;
mod protocols;
mod rails;
mod random_mix;
mod report;
mod requirement;
mod rust;
mod scaling;
mod survival;
mod transport;
mod trial;

use std::env;
use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    if let Some(program) = env::var_os(rust::PROGRAM) {
        rust::run(&program);
        return ExitCode::SUCCESS;
    }
    let arguments = Arguments::from_args();
    // The guest is too slow to compile, but `scripts/test-verbs` asks for this list before it boots.
    if arguments.list && arguments.ignored {
        installation::get();
    }

    let mut trials = programs::trials();
    trials.extend(abis::trials());
    trials.extend(adapters::trials());
    trials.extend(collectives::trials());
    trials.extend(dynamic::trials());
    trials.extend(survival::trials());
    trials.extend(fabrics::trials());
    trials.extend(failover::trials());
    trials.extend(failures::trials());
    trials.extend(cluster::trials());
    trials.extend(fortran::trials());
    trials.extend(hangs::trials());
    trials.extend(hosts::trials());
    trials.extend(one_sided::trials());
    trials.extend(files::trials());
    trials.extend(outside::trials());
    trials.extend(rails::trials());
    trials.extend(containers::trials());
    trials.extend(outages::trials());
    trials.extend(floating_point::trials());
    trials.extend(job_scripts::trials());
    trials.extend(life_cycle::trials());
    trials.extend(link_check::trials());
    trials.extend(manual::trials());
    trials.extend(flow_control::trials());
    trials.extend(random_mix::trials());
    trials.extend(scaling::trials());
    trials.extend(packaging::trials());
    if env::var_os("IRONRAIL_TEST_BRIEF").is_some() {
        brief::retain(&mut trials, |trial| &trial.name);
    }
    trial::run_all(arguments, trials)
}
