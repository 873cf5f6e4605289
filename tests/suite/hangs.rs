//! Hangs explain themselves.

use std::time::Instant;

use crate::command::script;
use crate::job::Job;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial};

/// Seconds in which three ranks get to where they hang. `--timeout` counts from the launch, and on a
/// busy machine loading libfabric alone takes seconds.
pub(crate) fn time_to_hang(transport: &'static Transport) -> u64 {
    let job = Job::c("environment", 3).on(transport);
    let start = Instant::now();
    job.run().printed("3\n");
    2 + (3 * start.elapsed()).as_secs()
}

#[track_caller]
fn assert_report(case: &str, transport: &str, parts: &[&str]) {
    let transport = named(transport);
    let seconds = time_to_hang(transport).to_string();
    let job = Job::c("hangs", 3).args([case]).on(transport).options(["--timeout", &seconds]).run();
    job.failed(12, parts);
    assert!(job.status == Some(110) && job.err.ends_with("3 of 3 ranks running\n"), "{job:?}");
}

fn receives(transport: &str) {
    assert_report(
        "receives",
        transport,
        &[
            "waits in MPI_Recv for a receive from rank 1 with tag 5 on MPI_COMM_WORLD",
            "waits in MPI_Recv for a receive from rank 0 with tag 6 on MPI_COMM_WORLD",
            "not received: a message of 4 bytes from rank 2 with tag 9",
            "is not waiting in MPI",
            "a cycle of waiting ranks: rank 0 waits for rank 1, which waits for rank 0\n",
        ],
    );
}

fn mixture(transport: &str) {
    assert_report(
        "mixture",
        transport,
        &[
            "waits in MPI_Barrier on MPI_COMM_WORLD",
            "waits in MPI_Wait for a send of 4 bytes to rank 2 with tag 3 on reversed",
            "waits in MPI_Probe for a message from rank 0 with any tag on reversed",
            "a cycle of waiting ranks: rank 0 waits for rank ",
        ],
    );
}

fn finalizing_does_not_stand_in_for_a_barrier() {
    let parts = [
        "waits in MPI_Barrier on MPI_COMM_WORLD",
        "waits in MPI_Finalize",
        "a cycle of waiting ranks",
    ];
    assert_report("early", "sm", &parts);
}

fn a_signal_reports_and_lets_the_job_go_on() {
    let job = script(
        &["bash"],
        r#"trap 'cat report >&2' EXIT; mpiexec -n 3 "$programs/hangs" signal 2>report"#,
    );
    assert!(
        job.status == Some(0) && job.err.matches("waits in MPI_Barrier").count() == 2,
        "{job:?}"
    );
    assert!(!job.err.contains("cycle"), "{job:?}");
}

pub(crate) fn trials() -> Vec<Trial> {
    [
        trial("hangs::two_ranks_that_receive_first", || receives("sm")),
        trial("hangs::without_a_background_thread", || receives("sm_sleeping")),
        trial("hangs::different_calls_on_sm", || mixture("sm")),
        trial("hangs::different_calls_on_tcp", || mixture("tcp")),
        trial("hangs::one_rank_finalizes_early", finalizing_does_not_stand_in_for_a_barrier),
        trial("hangs::two_ranks_that_receive_first_on_cm", || receives("cm_tcp")),
        trial("hangs::different_calls_on_cm", || mixture("cm_tcp")),
        trial(
            "hangs::a_signal_reports_and_lets_the_job_go_on",
            a_signal_reports_and_lets_the_job_go_on,
        ),
    ]
    .map(Trial::mostly_waits)
    .into()
}
