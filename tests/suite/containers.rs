//! Jobs on systems that refuse things: containers, seccomp filters, Yama and Valgrind.

use std::fs;

use crate::command::script;
use crate::job::Job;
use crate::report::Report;
use crate::requirement::{PTRACE_SCOPE, Requirement};
use crate::trial::{Trial, trial};
use crate::{hosts, installation, transport};

const USERS: &[&str] = &["unshare", "--map-root-user"];
const ALL_NAMESPACES: &[&str] =
    &["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--ipc", "--uts"];
const NO_PROC: &[&str] = &[
    "unshare",
    "--map-root-user",
    "--mount",
    "sh",
    "-c",
    "mount -t tmpfs none /proc && exec \"$@\"",
    "sh",
];
const VALGRIND: &[&str] = &["valgrind", "-q", "--leak-check=full", "--error-exitcode=9"];

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (name, wrapper, ranks) in [
        ("user_namespaces", USERS, 4),
        ("all_namespaces", ALL_NAMESPACES, 4),
        ("no_proc", NO_PROC, 2),
    ] {
        let job = move || uses_sm(confined("nothing", "before", ranks).inside(wrapper));
        trials.push(hosts::trial(format!("containers::{name}"), job));
    }
    trials.push(hosts::trial("containers::crowded_node", crowded_node));

    for (on, refusal, when) in [
        ("sm", "attach", "before"),
        ("sm", "attach", "after"),
        ("sm_put_only", "attach", "after"),
        ("sm_tiny", "attach", "after"),
        ("sm", "attach_write", "before"),
        ("sm", "dumping", "before"),
        ("sm", "dumping", "after"),
        ("sm", "memfd", "before"),
        ("sm", "sockets", "before"),
        ("sm", "secret", "after"),
        ("sm_put_only", "secret", "after"),
        ("tcp", "splice", "after"),
        ("tcp", "vmsplice", "after"),
        ("tcp", "secret", "after"),
        ("verbs", "userfaultfd", "before"),
    ] {
        let (name, on) =
            (format!("containers::refused_{refusal}_{when}_{on}"), transport::named(on));
        let mut trial = trial(name, move || {
            let job = confined(refusal, when, 2).checked();
            let job = if on.component == "sm" { job } else { job.env("WITHOUT_SM") };
            let mut finished = job.on(on).run();
            if refusal == "userfaultfd" {
                assert_eq!(finished.err.matches("registration cache is off").count(), 1);
                finished.drop_lines_with("registration cache is off");
            }
            finished.printed("");
        });
        if refusal == "secret" {
            trial = trial.requires(Requirement::SecretMemory);
        }
        trials.push(if on.needs_device() { trial.needs_device() } else { trial });
    }

    // Not on verbs: in the guest, Valgrind takes a minute to start.
    for on in ["sm", "sm_put_only", "tcp", "cm_tcp"].map(transport::named) {
        let job = move || Job::c("memcheck", 2).inside(VALGRIND).on(on).run().printed("");
        trials.push(trial(format!("containers::valgrind_{}", on.name), job));
    }
    // With the tests that need a device, because their guest has Yama.
    trials.push(trial("containers::yama", yama).requires(Requirement::Yama).needs_device());
    trials
}

/// Long messages go by get, whichever way is faster.
fn confined(refusal: &str, when: &str, ranks: u32) -> Job {
    Job::c("confined", ranks).args([refusal, when]).mca("pml_ob1_time_protocols", "0")
}

fn uses_sm(job: Job) {
    let report: Report = job.report();
    let labels = report.labels(0);
    assert!(
        labels.contains(&"sm") && labels.iter().all(|&label| label == "sm" || label == "self"),
        "{report:?}"
    );
}

/// Two ranks give their descriptors to all and take those of all, and may hold only as many as is usual.
fn crowded_node() {
    let job = r#"ulimit -n 1024
        mpiexec -n 130 --mca btl self,sm unshare --map-root-user "$programs/hubs""#;
    script(&["bash"], job).printed("");
}

/// Ranks behind a wrapper attach to each other, and another process of the user cannot.
fn yama() {
    let before = fs::read_to_string(PTRACE_SCOPE).unwrap_or_default();
    if installation::in_guest() {
        fs::write(PTRACE_SCOPE, "1").unwrap();
    }
    let job = script(
        &["bash"],
        r#"user() { if [ $UID = 0 ]; then setpriv --bounding-set=-sys_ptrace "$@"; else "$@"; fi; }
        user mpiexec -n 2 --mca btl self,sm sh -c '"$0"; exit $?' "$programs/attach" &
        until [ -s target ]; do kill -0 $!; sleep 0.1; done
        user "$programs/attach" $(cat target) || echo attached
        touch tried
        wait $!"#,
    );
    if installation::in_guest() {
        fs::write(PTRACE_SCOPE, before).unwrap();
    }
    job.printed("");
}
