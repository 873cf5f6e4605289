//! What is particular to `pml/cm`: its selection, its settings, and the limits of providers.

use crate::command::{Finished, script};
use crate::failures;
use crate::hosts::{self, on_two_hosts};
use crate::job::Job;
use crate::protocols::{self, busy_receiver};
use crate::report::Report;
use crate::requirement::Requirement;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial, trial_on};

const TCP: &str = "--mca pml_cm_provider 'tcp;ofi_rxm' --mca pml_cm_domain lo";

fn the_provider_carries_the_messages(transport: &'static Transport) {
    let report = Job::c("pingpong", 2).args(["1000000", "3"]).on(transport).report();
    assert_eq!(report.labels(0), [format!("cm {}", transport.provider().unwrap())]);
    assert_eq!(report.bytes("copy"), 6_000_000, "{report:?}");
}

fn unexpected_budget(transport: &'static Transport) {
    let job = busy_receiver(transport, "probed", 1024, 600);
    let report = job.mca("pml_ob1_unexpected_budget", "64k").report();
    assert!(report.bytes("copy") >= 300 * 1024, "the payloads did not stay behind: {report:?}");
}

fn past_a_fixed_threshold_the_sender_keeps_a_copy() {
    let job = busy_receiver(named("cm_shm"), "in_turns", 160_000, 20);
    let report = job.mca("btl_eager_limit", "160000").report();
    assert_eq!(report.bytes("copy"), 20 * 160_000, "{report:?}");
}

fn a_busy_receiver_holds_up_no_other(transport: &'static Transport) {
    let job = Job::c("busy_receiver", 3).args(["bystander", "100000", "3"]).on(transport);
    job.mca("btl_eager_limit", "100000").run().printed("");
}

fn ranks_that_disagree() {
    let job = |first: &str, second: &str| {
        let rank = |settings: &str| {
            let set = |setting| format!("'IRONRAIL_MCA_{setting}' ");
            let options: String = settings.split_whitespace().map(set).collect();
            format!(r#"-n 1 env {options}"$programs/environment""#)
        };
        script(&["bash"], &format!("mpiexec {} : {}", rank(first), rank(second)))
    };
    let (shm, tcp) = ("pml_cm_provider=shm", "pml_cm_provider=tcp;ofi_rxm pml_cm_domain=lo");
    let mut unaware = job("pml=ob1", shm);
    // Rank 0 has no cause to wait, and may send to rank 1 before the launcher ends it.
    unaware.drop_lines_with("rank 0 lost its link to rank 1");
    unaware.failed(2, &["rank 1 uses pml cm over shm", "rank 0 uses pml ob1"]);
    job(tcp, "pml=ob1").failed(2, &["rank 1 uses pml ob1", "rank 0 uses pml cm over tcp;ofi_rxm"]);
    job(tcp, shm).failed(2, &["over shm", "over tcp;ofi_rxm"]);
    job(tcp, &format!("{tcp} btl_eager_limit=100")).failed(2, &["limit 100)", "limit 16352)"]);
}

fn a_rank_that_disagrees_leaves_no_file() {
    on_two_hosts(
        r#"mount -n -t tmpfs none /dev/shm
        mpiexec -n 1 "$programs/environment" : \
            -n 1 env IRONRAIL_MCA_pml_cm_provider=shm "$programs/environment" 2>&1 | grep -c 'over shm'
        ls /dev/shm"#,
    )
    .printed("1\n");
}

fn a_provider_that_is_not_here() {
    let job = Job::c("environment", 1).mca("pml_cm_provider", "warp");
    job.run().failed(2, &["`warp`", "pml_cm_provider", "fi_info"]);
}

fn the_domain_is_the_one_named() {
    let job = |options: &str, hosts: &str| {
        on_two_hosts(&format!(
            r#"mpiexec -n 2 --mca btl self --mca pml_cm_provider {options} \
                on {hosts} "$programs/interlude" 1 'ss -Hltn'"#
        ))
    };
    let listens = |job: Finished, address: &str| {
        let is_there = |line: &str| line.contains(address);
        assert!(job.status == Some(0) && !job.out.is_empty(), "{job:?}");
        assert!(job.out.lines().all(is_there), "{job:?}");
    };
    let on = |domain: &str| format!("'tcp;ofi_rxm' --mca pml_cm_domain {domain}");
    listens(job(&on("rail0"), "rank"), " 10.0.0.1:");
    listens(job(&on("rail1"), "rank"), " 10.0.1.1:");
    listens(job("'tcp;ofi_rxm'", "0"), " 127.0.0.1:");
    job(&on("ib7"), "0").failed(3, &["`ib7`", "lo, rail0, rail1", "pml_cm_domain"]);
    job(&on("lo"), "rank").failed(3, &["`lo` that reaches other hosts", "[rail0, rail1]"]);
    job("shm", "rank").failed(3, &["`shm`", "between hosts"]);
}

/// The provider keeps what a full socket refuses, and sends it only while it is polled.
fn the_end_of_a_burst_leaves_without_its_sender() {
    on_two_hosts(
        r#"for host in 0 1; do
            on $host bash -c 'echo 4096 4096 4096 | tee /proc/sys/net/ipv4/tcp_[rw]mem' >/dev/null
        done
        mpiexec -n 2 --mca pml_cm_provider 'tcp;ofi_rxm' --mca pml_cm_domain rail0 \
            on rank "$programs/busy_receiver" bursts 3000 80"#,
    )
    .printed("");
}

/// Rank 0 runs `fault` on its host after so many exchanges.
fn with_fault(exchanges: u32, fault: &str) -> Finished {
    on_two_hosts(&format!(
        r#"mpiexec -n 2 --mca pml_cm_provider 'tcp;ofi_rxm' --mca pml_cm_domain rail0 \
            --mca pml_cm_link_timeout 2 on rank "$programs/interlude" {exchanges} '{fault}'"#
    ))
}

/// Frames for host 1 go to a station that is not there.
const CUT: &str = "ip neighbour replace 10.0.0.2 dev rail0 lladdr 02:00:00:00:00:99";

fn a_cut_link_ends_the_job() {
    let parts = ["lost its link to rank", "over tcp;ofi_rxm", "pml_cm_link_timeout"];
    with_fault(1, CUT).failed(3, &parts);
    with_fault(0, CUT).failed(3, &parts);
}

fn a_short_outage_does_not() {
    let mend = "ip neighbour delete 10.0.0.2 dev rail0";
    with_fault(1, &format!("{CUT}; (sleep 1.8; {mend}) &")).printed("");
}

fn libfabric_is_loaded_only_for_cm() {
    let text = format!(
        r#"loads() {{
            rm -f log.*
            mpiexec "$@" -n 1 env LD_DEBUG=files LD_DEBUG_OUTPUT=log "$programs/environment" >/dev/null
            cat log.* | grep -c 'calling init: .*libfabric' || true
        }}
        loads --mca pml ob1; loads {TCP}"#
    );
    script(&["bash"], &text).printed("0\n1\n");
}

fn explain(environment: &str, options: &str) -> String {
    let info = script(&["bash"], &format!("{environment} ironrail info --explain {TCP} {options}"));
    assert!(info.status == Some(0) && info.err.is_empty(), "{info:?}");
    info.out
}

fn the_eager_limit_is_translated_unless_the_user_did() {
    let says = |text: String, parts: &[&str]| {
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    };
    let limit = "--mca btl_eager_limit 40000 --mca btl_max_send_size 5000";
    says(explain("", ""), &["provider tcp;ofi_rxm", "0 to 16352 bytes: eager"]);
    says(
        explain("", limit),
        &[
            "_LIMIT=40032",
            "0 to 40000 bytes: eager",
            "40001 bytes and more: rendezvous",
            "no effect on them: btl_max_send_size\n",
        ],
    );
    says(
        explain("FI_OFI_RXM_SAR_LIMIT=20032 FI_OFI_RXM_EAGER_LIMIT=20032", limit),
        &["_LIMIT=20032", "20001 to 40000 bytes: rendezvous, from a copy", "does not move"],
    );
    // The provider's own word for where its rendezvous begins.
    let log = format!("FI_LOG_LEVEL=info ironrail info --explain {TCP} {limit} 2>&1 | grep SAR:");
    says(script(&["bash"], &log).out, &["SAR: 40032"]);
}

fn idle_settings_are_noted() {
    let notes = |job: Job| Report::of(&job.run()).notes;
    let job = || Job::c("environment", 2);
    assert_eq!(
        notes(job().on(named("cm_tcp")).mca("btl_tcp_eager_limit", "1k")),
        ["ironrail: note: pml cm carries the messages, so these have no effect on them: \
          btl_tcp_eager_limit"]
    );
    assert_eq!(
        notes(job().mca("pml", "ob1").mca("pml_cm_provider", "shm")),
        ["ironrail: note: pml cm is not in use, so these have no effect: pml_cm_provider"]
    );
}

/// Two jobs get different keys for Omni-Path, and one that the user has set stays.
fn job_keys() {
    let key = |job: Job| {
        let finished =
            job.args(["0", "printenv FI_PSM2_UUID FI_OPX_UUID"]).on(named("cm_shm")).run();
        assert!(finished.status == Some(0), "{finished:?}");
        finished.out.lines().map(String::from).collect::<Vec<_>>()
    };
    let (first, second) =
        (key(Job::c("interlude", 2)), key(Job::c("interlude", 2).env("FI_OPX_UUID")));
    let groups: Vec<_> = first[0].split('-').map(str::len).collect();
    assert!(groups == [8, 4, 4, 4, 12] && first[0] == first[1], "{first:?}");
    assert!(second[0] != first[0] && second[1] == "1", "{second:?}");
}

/// The guest's four devices are on two subnets. Then they are given packages, and one subnet a higher speed.
fn ranks_share_the_best_domains() {
    let text = r#"PATH=$PATH:/usr/sbin:/sbin
        export IRONRAIL_MCA_pml_cm_provider='verbs;ofi_rxm' IRONRAIL_MCA_btl=self,sm
        mpiexec -n 2 "$programs/interlude" 1 'rdma resource show cm_id' | awk '/LISTEN/ { print $2 }' | sort | xargs
        nodes=/sys/devices/system/node class=/sys/class/infiniband
        for real in $(realpath $class/*); do
            copy=devices/${real##*/}; mkdir -p $copy/{device,ports/1}
            ln -s $real/node_{type,guid} $copy; ln -s $real/ports/1/{gids,gid_attrs,pkeys,state} $copy/ports/1
            case $copy in *_a?) echo 0;; *) echo 1;; esac >$copy/device/numa_node
            case $copy in *0) echo 25 Gb/sec;; *) echo 100 Gb/sec;; esac >$copy/ports/1/rate
        done
        mkdir -p nodes/node{0,1}; echo 1 >nodes/node0/cpulist; echo 0 >nodes/node1/cpulist
        echo 10 32 >nodes/node0/distance; echo 32 10 >nodes/node1/distance
        mount -n --bind devices $class; mount -n --bind nodes $nodes
        taskset -c 0 ironrail info --explain"#;
    let job = script(&["unshare", "--mount", "bash"], text);
    let spread = ["rxe_a0/1 rxe_b0/1\n", "rxe_a1/1 rxe_b1/1\n"].map(|it| job.out.starts_with(it));
    assert!(job.status == Some(0) && spread.contains(&true), "{job:?}");
    for part in [
        "provider verbs;ofi_rxm, domain rxe_b1,",
        "not domain rxe_a1 (100000 Mb/s, NUMA distance 32): another is nearer",
        "not domain rxe_b0 (25000 Mb/s, NUMA distance 10): another is faster",
    ] {
        assert!(job.out.contains(part), "{part}: {job:?}");
    }
}

/// Each host has two interfaces on separate subnets, and all ranks must take the same one.
fn ranks_keep_to_one_network() {
    on_two_hosts(
        r#"mpiexec -n 4 --mca btl self --mca pml_cm_provider 'tcp;ofi_rxm' on rank "$programs/sendrecv"
        on 0 ip -json -stats link | jq 'map(select(.ifname != "lo" and .stats64.tx.bytes > 20000)) | length'"#,
    )
    .printed("1\n");
}

pub(crate) fn trials() -> Vec<Trial> {
    type Case = (&'static str, fn(&'static Transport));
    let cases: [Case; 7] = [
        ("carries_the_messages", the_provider_carries_the_messages),
        ("overflow", |on| Job::c("overflow", 2).on(on).run().printed("")),
        ("senders_do_not_wait", protocols::senders_do_not_wait),
        ("eager_budget", protocols::eager_budget),
        ("unexpected_budget", unexpected_budget),
        ("a_busy_receiver_holds_up_no_other", a_busy_receiver_holds_up_no_other),
        ("sleeping", |on| {
            let job = Job::c("modes", 2).on(on).mca("mpi_background_progress", "0");
            job.mca("mpi_sleep_after", "0").mca("mpi_spin_time", "0").run().printed("");
        }),
    ];
    let mut trials = vec![
        trial("fabrics::job_keys", job_keys),
        trial("fabrics::ranks_share_the_best_domains", ranks_share_the_best_domains)
            .needs_device()
            .requires(Requirement::Guest),
        hosts::trial("fabrics::ranks_keep_to_one_network", ranks_keep_to_one_network),
        // A rank that is killed would leave the `shm` provider's file behind.
        trial("cm_tcp::endings", || failures::endings(named("cm_tcp"))),
        trial("cm_tcp::eager_limit", || protocols::eager_limit(named("cm_tcp"))),
        trial("cm_shm::eager_limit", past_a_fixed_threshold_the_sender_keeps_a_copy),
        trial("cm_shm::huge", || Job::c("huge", 2).on(named("cm_shm")).run().printed("")),
        trial("cm::ranks_that_disagree", ranks_that_disagree),
        hosts::trial("cm::disagreeing_leaves_no_file", a_rank_that_disagrees_leaves_no_file),
        trial("cm::a_provider_that_is_not_here", a_provider_that_is_not_here),
        hosts::trial("cm::the_domain_is_the_one_named", the_domain_is_the_one_named),
        hosts::trial("cm::the_end_of_a_burst", the_end_of_a_burst_leaves_without_its_sender),
        hosts::trial("cm::a_cut_link_ends_the_job", a_cut_link_ends_the_job).mostly_waits(),
        hosts::trial("cm::a_short_outage_does_not", a_short_outage_does_not).mostly_waits(),
        trial("cm::libfabric_is_loaded_only_for_cm", libfabric_is_loaded_only_for_cm),
        trial("cm::translated_eager_limit", the_eager_limit_is_translated_unless_the_user_did),
        trial("cm::idle_settings_are_noted", idle_settings_are_noted),
    ];
    for row in ["cm_tcp", "cm_shm"] {
        let on_row = |(name, case): Case| trial_on(named(row), name, case);
        trials.extend(cases.map(on_row));
    }
    trials
}
