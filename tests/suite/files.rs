//! File I/O.

use crate::command::{Finished, script};
use crate::job::Job;
use crate::requirement::Requirement;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial, trial_on};

/// Each transport, the ranks, and the prefix of the file's name. With `nfs:`, locks and sieving run on a local file.
const MODELS: [(&str, u32, &str); 13] = [
    ("sm", 1, ""),
    ("sm", 2, ""),
    ("sm", 3, "nfs:"),
    ("sm", 4, ""),
    ("sm", 5, ""),
    ("sm", 6, "ufs:"),
    ("sm", 7, ""),
    ("sm", 8, ""),
    ("sm_tiny", 3, ""),
    ("tcp_two_hosts", 2, ""),
    ("mixed", 4, "nfs:"),
    ("cm_tcp", 3, ""),
    ("verbs", 3, ""),
];

const CALLS: [(&str, u32); 5] = [("sm", 1), ("sm", 3), ("mixed", 4), ("cm_tcp", 2), ("verbs", 2)];

/// Runs `file_errors` beside a small and a read-only file system.
fn on_bad_file_systems(arguments: &str) -> Finished {
    let text = format!(
        r#"mkdir small fixed; mount -t tmpfs -o size=256k none small; mount -t tmpfs -o ro none fixed
        mpiexec -n 3 "$programs/file_errors" {arguments}"#
    );
    script(&["unshare", "--map-root-user", "--mount", "bash"], &text)
}

fn ignored_failures_are_printed_once() {
    let job = on_bad_file_systems("ignore");
    let due = [
        "cannot open missing/checkpoint: No such file",
        "cannot write small/checkpoint: No space left",
        "cannot close late: Input/output error",
    ];
    assert!(job.status == Some(0) && job.err.lines().count() == due.len(), "{job:?}");
    assert!(due.iter().all(|line| job.err.contains(line)), "{job:?}");
}

fn no_component() {
    let job = Job::c("files", 1).mca("io", "^posix");
    job.run().failed(55, &["MPI_File_open", "no io component", "allow posix"]);
}

/// A site's parameter file may choose between Open MPI's components.
fn names_of_open_mpi_choose_posix() {
    for choice in ["ompio", "romio321", "^ompio"] {
        let job = Job::c("file_model", 1).args(["1", "1", "data"]).mca("mca_base_strict", "1");
        let finished = job.mca("io", choice).mca("io_ompio_bytes_per_agg", "1024").run();
        assert!(finished.status == Some(0) && finished.err.contains("ignoring"), "{finished:?}");
    }
}

fn limits(ranks: u32, case: &str) -> Job {
    Job::c("file_limits", ranks).args([case])
}

fn memory_is_bounded(on: &'static Transport) {
    limits(3, "memory").mca("io_cb_nodes", "1").mca("io_cb_buffer_size", "256k").passes_on(on)
}

pub(crate) fn trials() -> Vec<Trial> {
    let models = MODELS.into_iter().zip(1..).map(|((on, ranks, prefix), seed)| {
        trial_on(named(on), &format!("files::model_{ranks}_ranks"), move |on| {
            let rounds = if on.slow { 3 } else { 24 / ranks.max(2) };
            let arguments = [seed.to_string(), rounds.to_string(), format!("{prefix}data")];
            let job = Job::c("file_model", ranks).args(arguments);
            if ranks % 2 == 1 { job.checked() } else { job }.passes_on(on)
        })
    });
    let calls = CALLS.into_iter().map(|(on, ranks)| {
        let name = if ranks == 1 { "files::one_rank" } else { "files::calls" };
        trial_on(named(on), name, move |on| {
            Job::c("files", ranks).mca("io_ind_rd_buffer_size", "8k").passes_on(on)
        })
    });
    let failures = [
        trial("files::failures", || on_bad_file_systems("").printed("")),
        trial("files::ignored_failures_are_printed_once", ignored_failures_are_printed_once),
    ];
    let failures = failures.map(|trial| trial.requires(Requirement::OwnMounts));
    let limits = [
        trial_on(named("sm"), "files::memory", memory_is_bounded),
        trial_on(named("tcp"), "files::memory", memory_is_bounded),
        trial("files::polling", || {
            limits(2, "polling").mca("mpi_yield_when_idle", "0").run().printed("")
        }),
        trial("files::endings", || limits(2, "endings").run().printed("")),
        trial("files::huge", || limits(2, "huge").run().printed("")),
    ];
    models
        .chain(limits)
        .chain(calls)
        .chain(failures)
        .chain([
            trial("files::no_component", no_component),
            trial("files::names_of_open_mpi_choose_posix", names_of_open_mpi_choose_posix),
        ])
        .collect()
}
