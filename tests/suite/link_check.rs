//! `ironrail bench --check`, on links that are good, cut, slow, or lead nowhere.

use crate::cluster::on_three_hosts;
use crate::command::{Finished, script};
use crate::hosts::{self, on_two_hosts};
use crate::requirement::Requirement;
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    let on_two = |name, body: fn()| hosts::trial(format!("link_check::{name}"), body);
    vec![
        on_two("good_links_pass", good_links_pass),
        on_two("a_slow_link_is_named", a_slow_link_is_named),
        on_two("a_cut_link_is_named", a_cut_link_is_named).mostly_waits(),
        on_two("a_small_mtu_is_named", a_small_mtu_is_named).mostly_waits(),
        on_two("one_host_has_nothing_to_test", one_host_has_nothing_to_test),
        trial("link_check::a_bad_port_is_named_once", a_bad_port_is_named_once)
            .requires(Requirement::Root)
            .mostly_waits(),
        trial("link_check::verbs", verbs).needs_device().requires(Requirement::Guest),
    ]
}

/// No load on the machine makes a good link this much slower than another.
const CHECK: &str = "ironrail bench --check --tolerance 1000";

/// The check has failed, and each of its faults has all the parts of one of `faults`.
#[track_caller]
fn assert_faults(job: &Finished, faults: &[&[&str]]) {
    let found: Vec<_> = job.out.lines().filter(|line| line.starts_with("FAULT: ")).collect();
    let has = |(line, parts): (&&str, &&[&str])| parts.iter().all(|part| line.contains(part));
    assert!(job.status == Some(1) && found.len() == faults.len(), "{}{}", job.out, job.err);
    assert!(found.iter().zip(faults).all(has), "{}", job.out);
}

/// The second rank of each host takes no part.
fn good_links_pass() {
    let job = on_two_hosts(&format!(
        "mpiexec -n 4 on rank {CHECK} --wait 60
        mpiexec -n 2 on rank {CHECK} --wait 60 --format json --mca btl_tcp_if_exclude rail0 |
            jq -c '.faults, (.links[] | [.port, .peer_port, .fault, .latency_us > 0, .out_mb_s > 0, .back_mb_s > 0])'"
    ));
    assert!(job.status == Some(0) && job.err.is_empty(), "{job:?}");
    let end =
        "Passed: 2 of 2 links are good.\n[]\n[\"tcp rail1\",\"tcp rail1\",null,true,true,true]\n";
    assert!(job.out.starts_with("2 hosts, each against every other\n"), "{}", job.out);
    assert!(job.out.ends_with(end), "{}", job.out);
}

/// It is slow in one direction only.
fn a_slow_link_is_named() {
    let job = on_two_hosts(
        "on 1 tc qdisc add dev rail0 root tbf rate 8mbit burst 32k limit 4m
        mpiexec -n 2 on rank ironrail bench --check --tolerance 20 --wait 60",
    );
    let fault = job.out.lines().find(|line| line.starts_with("FAULT: link ")).unwrap_or_default();
    assert!(job.status == Some(1) && fault.contains("(rank 1) tcp rail0: slow: "), "{job:?}");
    assert!(fault.contains(" back, where others reach "), "{job:?}");
}

fn a_cut_link_is_named() {
    let job = on_two_hosts(&format!(
        "on 0 ip neighbour replace 10.0.1.2 dev rail1 lladdr 02:00:00:00:00:99
        mpiexec -n 2 on rank {CHECK} --wait 3"
    ));
    assert_faults(&job, &[&["(rank 0) tcp rail1 to ", "(rank 1) tcp rail1: no answer in 3 s"]]);
}

/// A filter drops packets above 1,500 bytes without a word, as a switch with no jumbo frames does.
fn a_small_mtu_is_named() {
    let job = on_two_hosts(&format!(
        "for host in 0 1; do on $host ip link set rail1 mtu 9000; done
        on 0 tc qdisc add dev rail1 root tbf rate 10gbit burst 2000 limit 4m
        mpiexec -n 2 on rank {CHECK} --wait 3"
    ));
    assert_faults(&job, &[&["(rank 1) tcp rail1: short frames pass, but 4000 bytes", "MTU"]]);
}

fn one_host_has_nothing_to_test() {
    assert_faults(&on_two_hosts(&format!("on 0 {CHECK}")), &[&["run it on several"]]);
}

/// The launcher's own way to `n1` needs no network. Each host's bridge leads nowhere, which is no fault.
fn a_bad_port_is_named_once() {
    let after =
        |fault: &str| on_three_hosts(&format!("{fault}; mpiexec --host n0,n1,n2 {CHECK} --wait 2"));
    let cut = after(
        "for to in 1 3; do on n1 ip neighbour replace 10.0.0.$to dev rail0 lladdr 02:00:00:00:00:99; done",
    );
    assert_faults(&cut, &[&["port n1 tcp rail0: 2 of its 2 links are bad"]]);
    assert!(cut.out.contains("note: on all hosts, tcp decoy leads nowhere"), "{}", cut.out);
    assert_faults(
        &after("on n1 ip link set rail0 down"),
        &[&["on n1, tcp rail0 is missing"], &["n1", "no ports on a common network"]],
    );
}

/// The second rail is cut, and the first rank has a port on a subnet of its own.
fn verbs() {
    let text = format!(
        r#"PATH=$PATH:/usr/sbin:/sbin ports=IRONRAIL_MCA_btl_verbs_if_include
        trap 'set +e; tc qdisc del dev a1 root; rdma link delete rxe_c0; ip link del c0' EXIT
        ip link add c0 type veth peer name x0; ip address add 10.7.0.1/24 dev c0
        ip link set c0 up; ip link set x0 up; rdma link add rxe_c0 type rxe netdev c0
        until grep -q ACTIVE /sys/class/infiniband/rxe_c0/ports/1/state; do sleep 0.1; done
        tc qdisc add dev a1 root netem loss 100%
        mpiexec --mca btl self,verbs -n 1 env $ports=rxe_a0,rxe_a1,rxe_c0 {CHECK} : \
            -n 1 env $ports=rxe_b0,rxe_b1 {CHECK}"#
    );
    let job = script(&["bash"], &text);
    let cut = ["(rank 0) verbs rxe_a1:1 to ", "(rank 1) verbs rxe_b1:1: "];
    assert_faults(&job, &[&cut, &["(rank 0), verbs rxe_c0:1 leads nowhere"]]);
    assert!(job.out.ends_with("Failed: 1 of 2 links are good.\n"), "{}", job.out);
}
