//! Starting and ending MPI in every order, and who is blamed for a crash.

use crate::command::{Finished, limited, script};
use crate::job::Job;
use crate::transport::{self, MIXED, Transport};
use crate::trial::{Trial, trial, trial_on};
use crate::{hosts, installation};

/// The orders of `life_cycle.c`, and their numbers of ranks.
const ORDERS: [(&str, u32); 14] = [
    ("local", 4),
    ("subgroup", 4),
    ("subgroup_then_world", 4),
    ("halves", 4),
    ("across_finalize", 3),
    ("after_finalize", 2),
    ("some_after_finalize", 3),
    ("threads", 3),
    ("exit_handlers", 2),
    ("destructor", 2),
    ("freed_requests", 2),
    ("forked_child", 2),
    ("abrupt_after_finalize", 3),
    ("abrupt_without_peers", 3),
];

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("life_cycle::without_a_launcher", without_a_launcher),
        trial("life_cycle::programs_in_turn", programs_in_turn),
        trial("life_cycle::absent_member", absent_member),
        trial("life_cycle::unsafe_abrupt_exits_are_explained", unsafe_abrupt_exits_are_explained),
        trial("life_cycle::every_fault_has_a_backtrace", every_fault_has_a_backtrace),
        trial("life_cycle::a_rust_program_has_a_backtrace", a_rust_program_has_a_backtrace),
        trial("life_cycle::a_crash_behind_a_script", a_crash_behind_a_script),
    ];
    // Loading libfabric is slow, so `cm` takes only the orders that differ for it.
    let few = [("subgroup_then_world", 4), ("destructor", 2)];
    for (name, orders) in [("sm", &ORDERS[..]), ("tcp", &ORDERS), ("cm_shm", &few), ("verbs", &few)]
    {
        let transport = transport::named(name);
        for &(order, ranks) in orders {
            trials.push(trial_on(transport, &format!("life_cycle::{order}"), move |on| {
                let job = Job::c("life_cycle", ranks).args([order]);
                // One run of each order has debug assertions.
                if name == "tcp" { job.checked() } else { job }.passes_on(on)
            }));
        }
        trials.push(trial_on(transport, "life_cycle::blame", blame));
    }
    trials.push(hosts::trial("mixed::life_cycle::early_ranks_find_their_nodes", || {
        for order in ["local", "halves"] {
            Job::c("life_cycle", 4)
                .args([order])
                .env("SUITE_TWO_HOSTS")
                .on(&MIXED)
                .run()
                .printed("");
        }
    }));
    trials
}

fn without_a_launcher() {
    for order in ["after_finalize", "exit_handlers", "destructor", "bad_level"] {
        Finished::of(limited(installation::get().programs.join("life_cycle")).arg(order))
            .printed("");
    }
}

/// No program may find the addresses of the one before.
fn programs_in_turn() {
    let text = r#"mpiexec -n 4 sh -ec 'for order in halves halves abrupt_without_peers some_after_finalize halves; do "$0" $order; done' "$programs/life_cycle""#;
    script(&["bash"], text).printed("");
}

fn absent_member() {
    let job = Job::c("life_cycle", 3).args(["absent_member"]).run();
    job.failed(1, &["rank 1 on", "exited while rank 0 waits to make a communicator"]);
}

fn unsafe_abrupt_exits_are_explained() {
    let job = |order| Job::c("life_cycle", 2).args([order]).run();
    job("abrupt_with_peers").failed(1, &["rank 1 on", "left by _exit or exec", "call exit"]);
    job("abrupt_in_second_session")
        .failed(1, &["rank 1 on", "without calling", "Session_finalize"]);
}

/// Rank 1 died of the signal, and the launcher's last line says so.
#[track_caller]
pub(crate) fn assert_killed(job: &Finished, signal: i32) {
    let verdict = job.err.lines().last().unwrap_or_default();
    let names_both = verdict.starts_with("ironrail: rank 1 on ")
        && verdict.contains(&format!("killed by signal {signal} ("));
    assert!(job.status == Some(128 + signal) && names_both, "{job:?}");
}

fn blame(transport: &'static Transport) {
    let rounds = if transport.slow { 1 } else { 10 };
    for (way, signal) in [("SIGSEGV", 11), ("SIGKILL", 9)].repeat(rounds) {
        assert_killed(
            &Job::c("crashes", 3).args([way]).env("SUITE_IMPATIENT").on(transport).run(),
            signal,
        );
    }
}

fn every_fault_has_a_backtrace() {
    let ways = [
        ("SIGSEGV", 11),
        ("SIGBUS", 7),
        ("SIGFPE", 8),
        ("SIGILL", 4),
        ("SIGABRT", 6),
        ("overflow", 11),
        ("background", 11),
    ];
    for (way, signal) in ways {
        let job = Job::c("crashes", 2).args([way]).run();
        assert_killed(&job, signal);
        let heading =
            format!("got {}; its backtrace:\n", if signal == 11 { "SIGSEGV" } else { way });
        let frame = if way == "background" { "/libmpi" } else { "/crashes(" };
        assert!(
            job.err.split_once(&heading).is_some_and(|(_, frames)| frames.contains(frame)),
            "{job:?}"
        );
    }
    let mut job = Job::c("crashes", 2).args(["handled"]).run();
    job.drop_lines_with("lost its link");
    job.failed(1, &["rank 1", "status 11"]);
    assert_eq!(job.out, "handled\n");
}

fn a_rust_program_has_a_backtrace() {
    let run = |program| Job::rust(program, 2).inside(&["prlimit", "--core=0"]).run();
    for (program, signal) in [("fault", 11), ("abort", 6)] {
        let job = run(program);
        assert_killed(&job, signal);
        let frames = job.err.split_once("; its backtrace:\n").unwrap_or_default().1;
        assert!(frames.contains("/suite-"), "{job:?}");
    }
    let job = run("overflow");
    assert_killed(&job, 6);
    assert!(job.err.contains("has overflowed its stack"), "{job:?}");
}

fn a_crash_behind_a_script() {
    let text = r#"mpiexec -n 2 sh -c '"$0" SIGSEGV; true' "$programs/crashes""#;
    assert_killed(&script(&["bash"], text), 11);
}
