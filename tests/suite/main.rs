//! Real jobs, built and started with an installed Ironrail.
//!
//! Most tests are named `TRANSPORT::PROGRAM`, and run one of `../programs`, or of this binary's own
//! [`rust`] programs, on one of the [`transport`]s. Those on verbs need an RDMA device, so they are
//! ignored unless `scripts/test-verbs` runs them.

mod cluster;
mod collectives;
mod containers;
mod fabrics;
mod failures;
mod floating_point;
mod flow_control;
mod hangs;
mod hosts;
mod installation;
mod job;
mod life_cycle;
mod one_sided;
mod outages;
mod outside;
mod packaging;
mod protocols;
mod rails;
mod report;
mod rust;
mod scaling;
mod transport;

use std::env;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::job::Job;
use crate::transport::{Place, Transport};

/// The C programs that run on every transport, with their numbers of ranks.
const EVERYWHERE: &[(&str, &[u32])] = &[
    ("attributes", &[1, 3]),
    ("communicators", &[1, 2, 3, 4, 5, 6]),
    ("handlers", &[1, 2]),
    ("topologies", &[1, 4, 6]),
    ("collectives", &[1, 2, 3, 4, 5]),
    ("every_collective", &[3]),
    ("reductions", &[2, 5]),
    ("completion", &[2]),
    ("datatypes", &[2]),
    ("flood", &[2, 8]),
    ("memory", &[2]),
    ("modes", &[2]),
    ("ordering", &[3]),
    ("probes", &[2]),
    ("requests", &[2]),
    ("sessions", &[3]),
    ("sendrecv", &[2, 3]),
    ("hints", &[2]),
    ("threads", &[2]),
    ("blocked", &[2]),
];

/// Those of them that use a transport only through messages.
const ABOVE_MESSAGES: &[&str] = &[
    "attributes",
    "collectives",
    "communicators",
    "every_collective",
    "handlers",
    "reductions",
    "topologies",
];

fn main() -> ExitCode {
    if let Some(program) = env::var_os(rust::PROGRAM) {
        rust::run(&program);
        return ExitCode::SUCCESS;
    }
    let mut arguments = Arguments::from_args();
    // A job has several busy ranks, and the check of a rail's byte counter needs the rail to itself.
    arguments.test_threads.get_or_insert(1);
    // The guest is too slow to compile, but `scripts/test-verbs` asks for this list before it boots.
    if arguments.list && arguments.ignored {
        installation::get();
    }

    let mut trials: Vec<Trial> = transport::ALL.iter().flat_map(trials_on).collect();
    trials.extend(collectives::trials());
    trials.extend(fabrics::trials());
    trials.extend(failures::trials());
    trials.extend(cluster::trials());
    trials.extend(hangs::trials());
    trials.extend(hosts::trials());
    trials.extend(one_sided::trials());
    trials.extend(outside::trials());
    trials.extend(rails::trials());
    trials.extend(containers::trials());
    trials.extend(outages::trials());
    trials.extend(floating_point::trials());
    trials.extend(life_cycle::trials());
    trials.extend(flow_control::trials());
    trials.extend(scaling::trials());
    trials.extend(packaging::trials());
    if env::var_os("IRONRAIL_TEST_BRIEF").is_some() {
        trials.retain(|trial| is_brief(trial.name()));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Whether a brief run keeps a test. Of the jobs on variants of verbs, which cost the guest seconds
/// each, it keeps those that go through the variant's own protocol.
fn is_brief(name: &str) -> bool {
    let (transport, job) = name.split_once("::").unwrap_or_default();
    let is_variant = transport.starts_with("verbs_") || transport == "mixed_verbs";
    !is_variant || ["sizes", "offsets", "locked_memory", "one_sided::passive"].contains(&job)
}

fn trial(name: impl Into<String>, body: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        body();
        Ok(())
    })
}

fn trials_on(transport: &'static Transport) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |name: &str, body: Box<dyn FnOnce() + Send>| {
        let name = format!("{}::{name}", transport.name);
        let trial = match transport.place {
            Place::TwoHosts => hosts::trial(name, body),
            _ => trial(name, body),
        };
        trials.push(trial.with_ignored_flag(transport.needs_device()));
    };
    let passes = |program: &'static str, ranks| {
        Box::new(move || Job::c(program, ranks).on(transport).run().printed(""))
    };

    // The guest is slow. What does not depend on the transport runs there only on plain verbs, and
    // at one number of ranks.
    let runs_all_layers = !transport.needs_device() || transport.is_plain();
    for &(program, mut sizes) in EVERYWHERE {
        if transport.needs_device() && ABOVE_MESSAGES.contains(&program) {
            sizes = if runs_all_layers { &sizes[sizes.len() / 2..][..1] } else { &[] };
        }
        // Loading libfabric takes longer than most of these programs do.
        if transport.provider().is_some() {
            sizes = &sizes[sizes.len() / 2..][..1];
        }
        for &ranks in sizes {
            add(&format!("{program}_{ranks}_ranks"), passes(program, ranks));
        }
    }
    let sizes = || Job::c("sizes", 2).args(transport.limits());
    add("sizes", Box::new(move || sizes().on(transport).run().printed("")));
    if transport.has_background_progress() {
        add("background", passes("background", 2));
        add("overlap", passes("overlap", 3));
    }
    for ranks in [1, 2, 5].into_iter().filter(|_| runs_all_layers) {
        let progress = if transport.has_background_progress() { "background" } else { "calls" };
        let job = move || Job::c("contexts", ranks).args([progress]).on(transport);
        add(&format!("contexts_{ranks}_ranks"), Box::new(move || job().run().printed("")));
    }
    if transport.name == "sm" {
        add("groups", passes("groups", 6));
        let old = || Job::c("handlers", 2).args(["world"]).mca("mpi_compat_mpi3", "1");
        add("handlers_as_in_mpi_3", Box::new(move || old().on(transport).run().printed("")));
        let memory = move || Job::rust("communicator_memory", 24).on(transport).run().printed("");
        add("rust_communicator_memory", Box::new(memory));
        add("decoding", passes("decoding", 1));
        add("tools", passes("tools", 2));
        add("profiler", passes("profiler", 2));
        let both = move || Job::c("sessions", 2).args(["world"]).on(transport).run().printed("");
        add("sessions_and_world", Box::new(both));
        add("huge", passes("huge", 2));
        add(
            "start_64_ranks",
            Box::new(move || Job::c("environment", 64).on(transport).run().printed("64\n")),
        );
    }
    for name in ["api", "drops", "no_allocation"] {
        add(
            &format!("rust_{name}"),
            Box::new(move || Job::rust(name, 2).on(transport).run().printed("")),
        );
    }
    if runs_all_layers {
        for (name, ranks) in [("communicators", 4), ("collectives", 3)] {
            let job = move || Job::rust(name, ranks).on(transport).run().printed("");
            add(&format!("rust_{name}"), Box::new(job));
        }
    }
    if transport.provider().is_some() {
        return trials;
    }
    add("offsets", Box::new(move || protocols::offsets(transport)));
    if transport.is_plain() || transport.place == Place::TwoHosts {
        add("senders_do_not_wait", Box::new(move || protocols::senders_do_not_wait(transport)));
        add("eager_budget", Box::new(move || protocols::eager_budget(transport)));
        add("unexpected_budget", Box::new(move || protocols::unexpected_budget(transport)));
        add("eager_limit", Box::new(move || protocols::eager_limit(transport)));
    }
    if transport.place == Place::LittleLockedMemory {
        add("locked_memory", Box::new(move || protocols::locked_memory(transport)));
    }
    add("endings", Box::new(move || failures::endings(transport)));
    trials
}
