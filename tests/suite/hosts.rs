//! TCP between two network namespaces, which count as hosts: the choice of interfaces, and faults.

use crate::command::{Finished, script};
use crate::job::Job;
use crate::report::Report;
use crate::requirement::{Requirement, TWO_HOSTS};
use crate::trial::{self, Trial};

/// Namespaces share the machine's RDMA devices, which would outrank TCP.
pub(crate) fn on_two_hosts(text: &str) -> Finished {
    script(&[TWO_HOSTS, "env", "IRONRAIL_MCA_btl=^verbs", "bash"], text)
}

/// A test that needs [`TWO_HOSTS`].
pub(crate) fn trial(name: impl Into<String>, body: impl FnOnce() + Send + 'static) -> Trial {
    trial::trial(name, body).requires(Requirement::TwoHosts)
}

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("hosts::ipv6_only", ipv6_only),
        trial("hosts::include_and_exclude", include_and_exclude),
        trial("hosts::decoy_bridge", decoy_bridge),
        trial("hosts::container_bridge_ranks_last", container_bridge_ranks_last),
        trial("hosts::neighbours_use_shared_memory", neighbours_use_shared_memory),
        trial("hosts::one_host_listens_on_loopback_at_most", one_host_listens_on_loopback_at_most),
        trial("hosts::refused_connect", refused_connect).mostly_waits(),
        trial("hosts::unanswered_connect", unanswered_connect).mostly_waits(),
        trial("hosts::cut_link", cut_link).mostly_waits(),
        trial::trial("hosts::idle_settings_get_a_note", idle_settings_get_a_note),
    ]
}

/// A job that starts after each host has run `set_up`, as `$host`.
fn pingpong_after(set_up: &str, options: &str) -> Finished {
    on_two_hosts(&format!(
        r#"for host in 0 1; do host=$host on $host bash -euc '{set_up}'; done
        for host in 0 1; do
            while on $host ip -brief link show up | grep -q DOWN; do sleep 0.05; done
        done
        mpiexec -n 2 --mca mpi_report 1 {options} on rank "$programs/pingpong" 8 20 1000000 2"#
    ))
}

/// Checks the rails of such a job.
#[track_caller]
fn uses(set_up: &str, options: &str, rails: &[&str]) {
    let report = Report::of(&pingpong_after(set_up, options));
    assert!(report.notes.is_empty(), "{report:?}");
    for rank in 0..2 {
        assert_eq!(report.labels(rank), rails);
    }
}

fn ipv6_only() {
    let set_up = "ip -4 address flush rail0; ip -4 address flush rail1
        ip address add fd00::$((host + 1))/64 dev rail1 nodad";
    uses(set_up, "", &["tcp rail1"]);
    uses(set_up, "--mca btl_tcp_if_include fd00::/16", &["tcp rail1"]);
}

fn include_and_exclude() {
    uses("", "", &["tcp rail0", "tcp rail1"]);
    uses("", "--mca btl_tcp_if_include rail1", &["tcp rail1"]);
    uses("", "--mca btl_tcp_if_include 10.0.0.0/24", &["tcp rail0"]);
    uses("", "--mca btl_tcp_if_exclude rail1", &["tcp rail0"]);
    uses("", "--mca btl_tcp_if_exclude 10.0.0.0/24", &["tcp rail1"]);
    // Either host may be the first to say what it has.
    on_two_hosts(r#"mpiexec -n 2 --mca btl_tcp_if_include ib7 on rank "$programs/environment""#)
        .failed(3, &["btl_tcp_if_include", "rail0 10.0.0.", "rail1 10.0.1."]);
}

/// It leads nowhere, has the same address on both hosts, and has no name that gives it away.
fn decoy_bridge() {
    let set_up =
        "ip link add decoy type veth peer name stub; ip address add 172.17.0.1/16 dev decoy
        ip link set decoy up; ip link set stub up";
    uses(set_up, "", &["tcp rail0", "tcp rail1"]);
    pingpong_after(set_up, "--mca btl_tcp_if_include decoy")
        .failed(3, &["cannot reach rank", "both hosts have the address 172.17.0.1"]);
}

fn container_bridge_ranks_last() {
    let set_up = "ip link set rail0 down; ip link set rail0 name docker0 up";
    uses(set_up, "", &["tcp rail1"]);
    uses(set_up, "--mca btl_tcp_if_exclude rail1", &["tcp docker0"]);
}

fn neighbours_use_shared_memory() {
    let job =
        on_two_hosts(r#"SUITE_SLOW=1 mpiexec -n 3 --mca mpi_report 1 on rank "$programs/flood""#);
    assert_eq!(Report::of(&job).labels(0), ["sm", "tcp rail0", "tcp rail1"]);
}

fn one_host_listens_on_loopback_at_most() {
    let listeners = |options: &str| {
        let job = on_two_hosts(&format!(
            r#"mpiexec -n 2 {options} on 0 "$programs/interlude" 1 'ss -Hltn'"#
        ));
        assert_eq!(job.status, Some(0), "{job:?}");
        job.out.lines().map(|line| line.split_whitespace().nth(3).unwrap().to_owned()).collect()
    };
    let by_tcp: Vec<String> = listeners("--mca btl self,tcp");
    let is_loopback =
        |address: &String| address.starts_with("127.") || address.starts_with("[::1]");
    assert!(!by_tcp.is_empty() && by_tcp.iter().all(is_loopback), "{by_tcp:?}");
    assert_eq!(listeners(""), [""; 0]);
}

/// Rank 0 runs `fault` after so many exchanges, and the job ends with all of `parts`.
#[track_caller]
fn breaks(exchanges: u32, fault: &str, parts: &[&str]) {
    let job = on_two_hosts(&format!(
        r#"mpiexec -n 2 --mca btl_tcp_if_include rail0 --mca btl_tcp_connect_timeout 2 \
            --mca btl_tcp_link_timeout 2 on rank "$programs/interlude" {exchanges} '{fault}'"#
    ));
    job.failed(3, &["rank 0", "rank 1", "on tcp rail0"]);
    job.failed(3, parts);
}

/// Frames for host 1 go to a station that is not there.
const BLACK_HOLE: &str = "ip neighbour replace 10.0.0.2 dev rail0 lladdr 02:00:00:00:00:99";

fn refused_connect() {
    // Host 0 now answers for its peer's address, and nothing listens on the port there.
    breaks(0, "ip address add 10.0.0.2/32 dev lo", &["tried 10.0.0.2:", "refused"]);
}

fn unanswered_connect() {
    breaks(0, BLACK_HOLE, &["tried 10.0.0.2:", "btl_tcp_connect_timeout"]);
}

fn cut_link() {
    breaks(1, BLACK_HOLE, &["lost its link"]);
}

fn idle_settings_get_a_note() {
    let job = Job::c("pingpong", 2).mca("btl_tcp_eager_limit", "1000").run();
    let notes = Report::of(&job).notes;
    let parts =
        ["tcp is not in use (sm reaches every rank", "btl_tcp_eager_limit", "btl_eager_limit sets"];
    assert!(notes.len() == 1 && parts.iter().all(|part| notes[0].contains(part)), "{notes:?}");
}
