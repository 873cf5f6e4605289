//! One-sided communication, on every way in which a target can be reached.

use crate::command::script;
use crate::job::Job;
use crate::requirement::Requirement;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial, trial_on};

type MakeJob = Box<dyn FnOnce() -> Job + Send>;
type Setting = Option<(&'static str, &'static str)>;

/// Each transport, a setting, and whether a target that a signal has stopped can still be reached.
const CONFIGURATIONS: [(&str, Setting, bool); 15] = [
    ("sm", None, true),
    ("sm", Some(("osc", "rdma")), false),
    ("sm", Some(("osc", "sm")), true),
    ("sm_two_copies", None, false),
    ("sm_tiny", Some(("osc_rdma_priority", "200")), false),
    ("tcp", None, false),
    ("tcp_two_hosts", None, false),
    ("mixed", None, false),
    ("cm_tcp", None, false),
    ("cm_shm", None, true),
    ("verbs", None, true),
    ("verbs_put", None, false),
    ("verbs_unprivileged", None, false),
    ("verbs_copy", None, false),
    ("mixed_verbs", None, true),
];

fn trials_on(
    transport: &'static Transport,
    setting: Setting,
    reaches_stopped_target: bool,
) -> Vec<Trial> {
    let on = move |job: Job| {
        // On `sm`, the first row uses the release build and the others have debug assertions.
        let job = if setting.is_some() { job.checked() } else { job };
        let job = setting.iter().fold(job.on(transport), |job, (name, value)| job.mca(name, value));
        if setting == Some(("osc", "rdma")) { job.env("SUITE_NO_SM") } else { job }
    };
    let mut jobs: Vec<(&str, MakeJob)> = vec![
        (
            "windows",
            Box::new(move || {
                Job::c(
                    "windows",
                    if transport.name.starts_with("mixed") {
                        4
                    } else {
                        3 - u32::from(transport.slow)
                    },
                )
            }),
        ),
        (
            "passive",
            Box::new(move || {
                Job::c("passive", 2).args(reaches_stopped_target.then_some("stopped"))
            }),
        ),
        ("contention", Box::new(|| Job::c("contention", 4))),
    ];
    if setting.is_none() && transport.is_plain() {
        jobs.push(("one_rank", Box::new(|| Job::c("windows", 1))));
        jobs.push(("rust", Box::new(|| Job::rust("windows", 3))));
    }
    if setting.is_none() && (transport.is_plain() || transport.name == "sm_two_copies") {
        jobs.push(("attachments", Box::new(|| Job::c("attachments", 2))));
    }
    if setting.is_none() && (transport.is_plain() || transport.name == "mixed_verbs") {
        jobs.push(("word_atomics", Box::new(|| Job::c("word_atomics", 3))));
    }
    if setting.is_none() && transport.component == "sm" {
        jobs.push(("polled_gets", Box::new(|| Job::c("polled_gets", 2))));
    }
    let variant = setting.map_or(String::new(), |(name, value)| format!("_{name}_{value}"));
    let make = |(name, job): (&str, MakeJob)| {
        trial_on(transport, &format!("one_sided{variant}::{name}"), move |_| {
            on(job()).run().printed("")
        })
    };
    jobs.into_iter().map(make).collect()
}

fn no_component() {
    let job = Job::c("windows", 1).mca("osc", "^sm,rdma");
    job.run().failed(2, &["MPI_Win_create", "no osc component", "allow rdma"]);
}

/// Each of the two transfers moves 1.6 MB, of which each rail should have about half.
fn long_transfers_use_both_rails() {
    let sent = script(
        &["bash"],
        r#"on() { echo env IRONRAIL_MCA_btl_verbs_if_include=rxe_${1}0,rxe_${1}1 "$programs/long_transfers"; }
        for way in put get; do
            cat /sys/class/net/[ab][01]/statistics/tx_bytes
            mpiexec --mca btl self,verbs -n 1 $(on a) $way : -n 1 $(on b) $way
        done
        cat /sys/class/net/[ab][01]/statistics/tx_bytes"#,
    );
    assert_eq!(sent.status, Some(0), "{sent:?}");
    let counts: Vec<u64> = sent.out.lines().map(|line| line.parse().unwrap()).collect();
    // The ends at rank 0 during the puts, and those at rank 1 during the gets.
    assert!([0, 1, 6, 7].iter().all(|&at| counts[at + 4] - counts[at] > 700_000), "{sent:?}");
}

pub(crate) fn trials() -> Vec<Trial> {
    let all = CONFIGURATIONS.into_iter().flat_map(|(name, setting, reaches_stopped_target)| {
        trials_on(named(name), setting, reaches_stopped_target)
    });
    let rails = trial("one_sided::long_transfers_use_both_rails", long_transfers_use_both_rails);
    let rails = rails.needs_device().requires(Requirement::Guest);
    all.chain([trial("one_sided::no_component", no_component), rails]).collect()
}
