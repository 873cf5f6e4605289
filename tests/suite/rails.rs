//! Several rails at once, and parameter files in Open MPI's words.
//!
//! Most of these change the network of the Soft-RoCE guest, and so run nowhere else.

use crate::command::{Finished, script};
use crate::hosts::on_two_hosts;
use crate::report::Report;
use crate::requirement::Requirement;
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 7] = [
        ("unequal_verbs", unequal_verbs),
        ("unequal_tcp", unequal_tcp),
        ("verbs_with_tcp", verbs_with_tcp),
        ("cut_verbs", cut_verbs),
        ("large_eager_file_on_verbs", large_eager_file_on_verbs),
        ("bonded_file", bonded_file),
        ("ports_are_listed", ports_are_listed),
    ];
    let in_the_guest = |(name, body): (&str, fn())| {
        trial(format!("rails::{name}"), body).needs_device().requires(Requirement::Guest)
    };
    let mut trials: Vec<_> = tests.into_iter().map(in_the_guest).collect();
    trials.push(trial("rails::large_eager_file_on_sm", large_eager_file_on_sm));
    trials
}

const MIB: u64 = 1 << 20;

/// After `set_up`, runs a program with rank 0 on the `a` ends of `rails`, and rank 1 on the `b` ends.
fn on_verbs(set_up: &str, options: &str, rails: &[u32], program: &str) -> Finished {
    let rank = |end| {
        let devices: Vec<_> = rails.iter().map(|rail| format!("rxe_{end}{rail}")).collect();
        let devices = devices.join(",");
        format!(r#"-n 1 env IRONRAIL_MCA_btl_verbs_if_include={devices} "$programs"/{program}"#)
    };
    let text = format!(
        r#"PATH=$PATH:/usr/sbin:/sbin
        trap 'printf "qdisc del dev %s root\n" a0 b0 a1 b1 | tc -force -batch - 2>/dev/null || true' EXIT
        {set_up}
        mpiexec {options} {} : {}"#,
        rank('a'),
        rank('b')
    );
    script(&["bash"], &text)
}

const UNEQUAL_TRAFFIC: &str = "pingpong 8 400 1048576 3";

/// The slow rail comes first. It may carry small messages only until both have been measured.
#[track_caller]
fn favours_the_fast_rail(job: &Finished) {
    let report = Report::of(job);
    for rank in 0..2 {
        let [slow, fast] = report.rails(rank)[..] else { panic!("{report:?}") };
        assert!(fast.says("takes small messages") && fast.messages("eager") > 360, "{report:?}");
        assert!(slow.bytes("get") > 0 && fast.bytes("get") > 2 * MIB, "{report:?}");
    }
}

fn unequal_verbs() {
    let shape = r#""$source/scripts/shape-rails" a0 a1; "$source/scripts/shape-rails" b0 b1"#;
    let options = "--mca btl self,verbs --mca mpi_report 1";
    favours_the_fast_rail(&on_verbs(shape, options, &[0, 1], UNEQUAL_TRAFFIC));
}

fn unequal_tcp() {
    favours_the_fast_rail(&on_two_hosts(&format!(
        r#"for host in 0 1; do on $host "$source/scripts/shape-rails" rail0 rail1; done
        mpiexec -n 2 --mca btl self,tcp --mca mpi_report 1 on rank "$programs"/{UNEQUAL_TRAFFIC}"#
    )));
}

/// The short messages give verbs the time to connect, until which TCP carries everything.
fn verbs_with_tcp() {
    let run = |more: &str| {
        let options = format!("--mca btl ^sm --mca mpi_report 1 {more}");
        Report::of(&on_verbs("", &options, &[0], "pingpong 8 300 1048576 2"))
    };
    assert_eq!(run("").labels(1), ["verbs rxe_b0:1"]);
    let report = run("--mca btl_tcp_exclusivity 1024");
    assert_eq!(report.labels(1), ["tcp lo", "verbs rxe_b0:1"]);
    assert!(report.rails(1).iter().all(|rail| rail.bytes("get") > 0), "{report:?}");
}

fn cut_verbs() {
    let program = "interlude 1 'tc qdisc add dev a0 root netem loss 100%'";
    on_verbs(
        "",
        "--mca btl self,verbs --mca btl_verbs_ib_timeout 16 --mca btl_failover_timeout 1",
        &[0],
        program,
    )
    .failed(3, &["rank 0", "rank 1", "lost its link", "on verbs rxe_"]);
}

/// Runs `pingpong` under one of `../params`.
fn tuned(file: &str, options: &str, arguments: &str) -> Report {
    let text = format!(
        r#"mpiexec -n 2 --tune "$source/tests/params/{file}" --mca mca_base_strict 1 \
            --mca mpi_report 1 {options} "$programs/pingpong" {arguments}"#
    );
    Report::of(&script(&["bash"], &text))
}

fn large_eager_file_on_sm() {
    let report = tuned("large-eager.conf", "", "160000 1");
    assert_eq!(report.labels(0), ["sm"]);
    assert!(
        matches!(&report.notes[..], [note] if note.contains("btl_eager_limit sets")),
        "{report:?}"
    );
}

/// Shared memory would win between two ranks of one host.
fn large_eager_file_on_verbs() {
    let report = tuned("large-eager.conf", "--mca btl_sm_exclusivity 0", "160000 2");
    assert!(report.labels(0).iter().all(|label| label.starts_with("verbs")), "{report:?}");
    assert!(report.notes.is_empty() && report.bytes("eager") == 4 * 160_000, "{report:?}");
}

fn bonded_file() {
    let report = tuned("bonded.conf", "--mca btl ^sm", "8 400 1048576 2");
    assert!(report.notes.is_empty(), "{report:?}");
    let [tcp, ref verbs @ ..] = report.rails(0)[..] else { panic!("{report:?}") };
    assert!(
        tcp.label == "tcp lo" && !tcp.says("takes small messages") && tcp.bytes("get") > 0,
        "{report:?}"
    );
    assert!(verbs.iter().any(|rail| rail.bytes("get") > 0), "{report:?}");
}

fn ports_are_listed() {
    let listed =
        script(&["bash"], "ironrail info --devices; ironrail info --explain --mca btl self,verbs");
    for part in [
        "rxe_a0:1  Ethernet, ",
        "GID 1: ",
        "(RoceV2)",
        "rail verbs rxe_a0:1: exclusivity 1024",
        "and more: get",
    ] {
        assert!(listed.status == Some(0) && listed.out.contains(part), "{part}: {listed:?}");
    }
}
