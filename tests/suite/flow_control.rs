//! Senders that run ahead of their receivers.

use crate::hangs::time_to_hang;
use crate::job::Job;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial_on};

const MIB: u32 = 1 << 20;

/// Each budget is `budget` bytes.
fn run_ahead(on: &'static Transport, ranks: u32, budget: u32, case: (&str, u32, u32)) -> Job {
    let job =
        Job::c("run_ahead", ranks).args([case.0.into(), case.1.to_string(), case.2.to_string()]);
    // Few other jobs reach the debug assertions of flow control.
    let job = if on.name == "sm" { job.checked() } else { job };
    let budget = budget.to_string();
    job.on(on).mca("pml_ob1_eager_budget", &budget).mca("pml_ob1_unexpected_budget", &budget)
}

fn within_mib(job: Job, most: u32) -> Job {
    job.options(["-x", &format!("SUITE_MEMORY={most}")])
}

fn both_budgets_are_used(on: &'static Transport) {
    for (len, cost) in [(4000, 4256), (8, 64)] {
        // A third must fit the sender's budget alone.
        let case = ("before_a_barrier", len, 2 * 4 * MIB / cost - 10);
        run_ahead(on, 2, 4 * MIB, case).run().printed("");
    }
}

/// Without a bound, these would take over 100 MiB.
fn memory_is_bounded(on: &'static Transport) {
    let tiny = if on.provider().is_some() { 100_000 } else { 1_000_000 };
    for (len, count) in [(8, tiny), (4000, 15_000)] {
        within_mib(run_ahead(on, 3, MIB, ("while_probing", len, count)), 40).run().printed("");
    }
}

fn skipped_data_stays_with_its_sender(on: &'static Transport) {
    let job = run_ahead(on, 4, 24 * MIB, ("skipping", 4000, 5500));
    let job = job.mca("pml_ob1_unexpected_budget", "1m");
    within_mib(job, 50).run().printed("");
}

fn no_message_pays_a_round_trip(on: &'static Transport) {
    let job = run_ahead(on, 4, 64 << 10, ("collectives", 0, 20_000)).mca("coll", "^sm");
    let report = job.report();
    assert!(report.bytes("eager") > 0 && report.bytes("copy") == 0, "{report:?}");
}

fn unreceived_messages_do_not_stop_the_end(on: &'static Transport) {
    let job = run_ahead(on, 2, 16 * MIB, ("unreceived", 1000, 10_000));
    job.mca("pml_ob1_unexpected_budget", "4k").run().printed("");
}

fn the_report_on_a_hang_names_the_budgets(on: &'static Transport) {
    let seconds = time_to_hang(on).to_string();
    let job = run_ahead(on, 2, 65536, ("stuck", 4000, 100_000)).options(["--timeout", &seconds]);
    let parts = [
        "its pml_ob1_unexpected_budget of 65536 bytes is spent, so it has paused rank 1\n",
        "its pml_ob1_eager_budget of 65536 bytes is spent, so its short sends wait\n",
        "it holds back messages for rank 0, whose pml_ob1_unexpected_budget is spent\n",
        "a cycle of waiting ranks",
    ];
    job.run().failed(20, &parts);
}

pub(crate) fn trials() -> Vec<Trial> {
    type Case = (&'static str, fn(&'static Transport));
    let cases: [Case; 5] = [
        ("both_budgets_are_used", both_budgets_are_used),
        ("memory_is_bounded", memory_is_bounded),
        ("skipped_data_stays_with_its_sender", skipped_data_stays_with_its_sender),
        ("no_message_pays_a_round_trip", no_message_pays_a_round_trip),
        ("unreceived_messages_do_not_stop_the_end", unreceived_messages_do_not_stop_the_end),
    ];
    let on_row = |row: &'static str, (name, case): Case| {
        trial_on(named(row), &format!("flow_control::{name}"), case)
    };
    let rows = ["sm", "tcp", "cm_tcp"].into_iter();
    let mut trials: Vec<_> = rows.flat_map(|row| cases.map(|case| on_row(row, case))).collect();
    trials
        .push(on_row("sm", ("hang_report", the_report_on_a_hang_names_the_budgets)).mostly_waits());
    trials
}
