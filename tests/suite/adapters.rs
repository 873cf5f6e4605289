//! Adapters and fabrics as sites have them, made from the Soft-RoCE guest's network and the pass-through
//! library of `../adapter`.

use crate::command::{Finished, script};
use crate::report::Report;
use crate::requirement::Requirement;
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 12] = [
        ("a_management_port_is_left_out", a_management_port_is_left_out),
        ("ranks_take_the_nearest_ports", ranks_take_the_nearest_ports),
        ("policy_routed_ports_are_all_rails", policy_routed_ports_are_all_rails),
        ("partitions", partitions),
        ("traffic_classes", traffic_classes),
        ("a_job_outlasts_a_flap", a_job_outlasts_a_flap),
        ("tcp_beside_an_adapter_is_explained", tcp_beside_an_adapter_is_explained),
        ("only_long_messages_are_relaxed", only_long_messages_are_relaxed),
        ("a_device_needs_no_shared_queue", a_device_needs_no_shared_queue),
        (
            "rings_need_no_checksum_where_order_is_promised",
            rings_need_no_checksum_where_order_is_promised,
        ),
        (
            "a_reused_buffer_is_registered_once_on_each_rail",
            a_reused_buffer_is_registered_once_on_each_rail,
        ),
        ("cm_runs_on_verbs", cm_runs_on_verbs),
    ];
    let in_the_guest = |(name, body): (&str, fn())| {
        trial(format!("adapters::{name}"), body).needs_device().requires(Requirement::Guest)
    };
    tests.into_iter().map(in_the_guest).collect()
}

/// What the scripts share. `pair OPTIONS PROGRAM...` runs rank 0 on `$first` and rank 1 on `$second`, which are
/// settings in the environment. `ports NAME...` makes devices on veth pairs that have been made, and `undo` is run
/// at the end.
const PRELUDE: &str = r#"PATH=$PATH:/usr/sbin:/sbin
    verbs=IRONRAIL_MCA_btl_verbs first=${verbs}_if_include=rxe_a0 second=${verbs}_if_include=rxe_b0 undo=
    trap 'set +e; eval "$undo"' EXIT
    pair() {
        local options=$1 program=$programs/$2 preload=LD_PRELOAD=$programs/pass_through.so; shift 2
        mpiexec --mca btl self,verbs $options -n 1 env $preload $first "$program" "$@" : -n 1 env $preload $second "$program" "$@" >/dev/null
    }
    ports() {
        for name; do
            ip link set $name up; rdma link add rxe_$name type rxe netdev $name
            undo="rdma link delete rxe_$name; $undo"
        done
        for name; do until grep -q ACTIVE /sys/class/infiniband/rxe_$name/ports/1/state; do sleep 0.1; done; done
    }
    veth() { ip link add $1 type veth peer name $2; undo="ip link del $1; $undo"; }"#;

pub(crate) fn run(text: &str) -> Finished {
    script(&["unshare", "--mount", "bash"], &format!("{PRELUDE}\n{text}"))
}

/// Each rank has a port with only a link-local address, which is the fastest and leads nowhere, and a slow one
/// whose subnet is cut.
fn a_management_port_is_left_out() {
    let report = Report::of(&run(
        r#"veth c0 x0; veth d0 y0; ip link set x0 up; ip link set y0 up; ports c0 d0
        tc qdisc add dev a1 root netem loss 100%; undo="tc qdisc del dev a1 root; $undo"
        first=${verbs}_if_exclude=rxe_b0,rxe_b1,rxe_d0 second=${verbs}_if_exclude=rxe_a0,rxe_a1,rxe_c0
        speed="--mca btl_verbs_bandwidth_rxe"
        pair "--mca mpi_report 1 ${speed}_a1 1000 ${speed}_b1 1000 ${speed}_c0 25000 ${speed}_d0 25000" pingpong 8 5 200000 2"#,
    ));
    assert_eq!([0, 1].map(|rank| report.labels(rank)), [["verbs rxe_a0:1"], ["verbs rxe_b0:1"]]);
}

/// Two packages of one CPU each. `a0` and `a1` are on the first, and `b0` and `b1` on the second.
fn ranks_take_the_nearest_ports() {
    let job = run(r#"nodes=/sys/devices/system/node; mount -t tmpfs none $nodes
        mkdir -p $nodes/node{0,2} rxe_{a,b}{0,1}/device; echo 0 >$nodes/node0/cpulist; echo 1 >$nodes/node2/cpulist
        echo 10 32 >$nodes/node0/distance; echo 32 10 >$nodes/node2/distance
        for rail in 0 1; do echo 0 >rxe_a$rail/device/numa_node; echo 2 >rxe_b$rail/device/numa_node; done
        export ADAPTER_SYSFS=$PWD
        LD_PRELOAD=$programs/pass_through.so taskset -c 1 ironrail info --explain --mca btl self,verbs --mca btl_verbs_max_rails 4 | sed -n '/another host/,$p'
        first="taskset -c 1" second="taskset -c 1"
        pair "--bind-to none --mca mpi_report 1 --mca btl_verbs_max_rails 1" pingpong 8 5"#);
    for part in
        ["rail verbs rxe_b0:1", "rail verbs rxe_b1:1", "not verbs rxe_a0:1: another port is nearer"]
    {
        assert!(job.out.contains(part), "{part}: {job:?}");
    }
    let report = Report::of(&Finished { out: String::new(), ..job });
    assert_eq!([0, 1].map(|rank| report.labels(rank)), [["verbs rxe_b0:1"]; 2]);
}

/// Each port has a subnet of its own, and a gateway only in the table that its address selects.
fn policy_routed_ports_are_all_rails() {
    let report = Report::of(&run(r#"for rail in 0 1; do
            veth c$rail d$rail; ip link set c$rail up; ip link set d$rail up
            for end in "c 8 9" "d 9 8"; do
                set -- $end
                ip route add 10.$3.0.0/16 via 10.$3.$rail.1 dev $1$rail onlink table $2$rail
                ip rule add pref 10 iif lo from 10.$2.$rail.1 lookup $2$rail
                undo="ip rule del from 10.$2.$rail.1; $undo"
            done
            ip address add 10.8.$rail.1/31 dev c$rail; ip address add 10.9.$rail.1/31 dev d$rail
        done
        ports c0 c1 d0 d1
        first=${verbs}_ipaddr_include=10.8.0.0/16 second=${verbs}_ipaddr_include=10.9.0.0/16
        # With no router between the wires, like must meet like. A new wire may take a second to carry anything.
        pair "--mca mpi_report 1 --mca btl_verbs_bandwidth_rxe_c1 9000 --mca btl_verbs_bandwidth_rxe_d1 9000" pingpong 8 3000 1048576 2"#));
    assert_eq!(report.labels(1), ["verbs rxe_d0:1", "verbs rxe_d1:1"]);
    assert!(report.rails(1).iter().all(|rail| rail.bytes("get") > 0), "{report:?}");
}

fn partitions() {
    let with = |options: &str| {
        run(&format!(
            r#"first+=" ADAPTER_PKEYS=7fff,800b,800c" second+=" ADAPTER_PKEYS=7fff,0,800c,800b"; pair "{options}" pingpong 8 5"#
        ))
    };
    with("--mca btl_verbs_pkey 0xb").printed("");
    with("--mca btl_verbs_pkey 0x800d")
        .failed(4, &["is not in partition 0x000d", "btl_verbs_pkey"]);
    run("export ADAPTER_PKEYS=7fff,800b; pair '' pingpong 8 5").printed("");
}

/// Counts the RoCE packets that leave with a type of service, and those with any other.
fn traffic_classes() {
    let counted = run(
        r#"undo="tc qdisc del dev a0 root"; mkdir -p rxe_a0/tc/1; echo 'Global tclass=162' >rxe_a0/tc/1/traffic_class
        count() {
            tc qdisc replace dev a0 root handle 1: prio priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
            roce="tc filter add dev a0 parent 1: protocol ip prio" match="u32 match ip dport 4791 0xffff"
            $roce 1 $match match ip tos $1 0xfc flowid 1:2; $roce 2 $match flowid 1:3
            pair "$2" pingpong 8 20
            tc -s class show dev a0 | awk '/Sent/ { print ($4 >= 20 ? "many" : $4 == 0 ? "none" : "few") }' | tail -n 2 | xargs
            tc qdisc del dev a0 root
        }
        count 104 ''
        count 32 '--mca btl_verbs_traffic_class 34'
        ADAPTER_SYSFS=$PWD count 160 ''
        undo="#,
    );
    counted.printed(&"many none\n".repeat(3));
}

/// The first outage is shorter than the adapter's 30 s of resends, and the second longer than its 0.9 s. Only the rank
/// whose port it is gives up soon, since its peer would name another cause.
fn a_job_outlasts_a_flap() {
    let job = |timeout, script: &str| {
        run(&format!(
            r#"first+=" ADAPTER_FLAP=down IRONRAIL_MCA_btl_failover_timeout=1"; pair "--mca btl_verbs_ib_timeout {timeout}" flap '{script}'"#
        ))
    };
    let short = job(20, "touch down; sleep 2.5; rm down; sleep 2.5");
    assert_eq!(
        (short.status, &*short.err),
        (Some(0), "ironrail: warning: rank 0: verbs rxe_a0:1 went down, and is up again\n")
    );
    job(15, "touch down; exec sleep 30 >/dev/null 2>&1")
        .failed(4, &["lost its link", "the port went down, and it did not come back"]);
}

/// Rank 1 is in a network namespace of its own, and so on another host.
fn tcp_beside_an_adapter_is_explained() {
    let job = run(r#"mount -t tmpfs none /run; ip netns add far; undo="ip netns del far"
        ip link add e0 type veth peer name e1 netns far; ip address add 10.7.0.1/24 dev e0; ip link set e0 up
        printf '%s\n' 'address add 10.7.0.2/24 dev e1' 'link set e1 up' 'link set lo up' | ip -n far -batch -
        while ip -brief link show e0 | grep -q DOWN; do sleep 0.1; done
        apart() {
            mpiexec --mca btl_tcp_if_include 10.7.0.0/24 $1 -n 1 env LD_PRELOAD=$programs/pass_through.so "$programs"/pingpong 8 1 : \
                -n 1 nsenter --net=/run/netns/far env IRONRAIL_MCA_btl=self,sm,tcp "$programs"/pingpong 8 1
        }
        apart ''; apart '--mca btl_verbs_ipaddr_include 10.99.0.0/16'; apart '--mca btl ^verbs'"#);
    let lines: Vec<_> = job.err.lines().filter(|line| !line.contains("have no effect")).collect();
    assert!(
        job.status == Some(0) && lines.iter().all(|line| line.contains("note: the job uses TCP")),
        "{job:?}"
    );
    assert!(
        matches!(lines[..], [first, second] if first.contains("rank 1 has no usable RDMA port") && second.contains("no address in btl_verbs_ipaddr_include")),
        "{job:?}"
    );
}

fn only_long_messages_are_relaxed() {
    let relaxed = run(r#"export ADAPTER_LOG=log
        pair "--mca btl_verbs_relaxed_ordering 0" pingpong 204800 1; grep -c relaxed log || true
        pair "--mca btl_verbs_relaxed_ordering 1" pingpong 204800 1; awk '/relaxed/ { print int($2 / 100000) }' log | sort -u"#);
    assert!(relaxed.status == Some(0) && relaxed.out == "0\n2\n", "{relaxed:?}");
}

fn a_device_needs_no_shared_queue() {
    run("export ADAPTER_NO_SRQ=1 SUITE_SLOW=1; pair '' random_mix 5 40 1 50000").printed("");
}

/// Counts the RoCE packets of RDMA writes, which only a ring makes of such short messages.
fn rings_need_no_checksum_where_order_is_promised() {
    run(r#"undo="tc qdisc del dev a0 root"
        tc qdisc add dev a0 root handle 1: prio priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
        tc filter add dev a0 parent 1: protocol ip u32 match ip dport 4791 0xffff match u8 10 0xff at 28 flowid 1:2
        writes() { tc -s class show dev a0 classid 1:2 | awk '/Sent/ { print ($4 >= 100 ? "many" : "few") }'; }
        spin="--mca mpi_sleep_after 10000000"
        pair "$spin" pingpong 8 200; writes
        ADAPTER_IN_ORDER=1 pair "$spin" pingpong 8 200 30 100; writes"#)
    .printed("few\nmany\n");
}

/// The pieces of each message have other bounds. Without a cache, a middling message is copied instead.
fn a_reused_buffer_is_registered_once_on_each_rail() {
    run(r#"first="${verbs}_if_include=rxe_a0,rxe_a1 ADAPTER_LOG=log" second=${verbs}_if_include=rxe_b0,rxe_b1
        count() { rm -f log; pair "--mca mpi_leave_pinned $1" pingpong $2 $3; wc -l <log; }
        before=$(count 1 8 2)
        echo $(($(count 1 700000 2) - before)) $(($(count 1 700000 8) - before)) $(($(count 0 200000 4) - before))"#)
    .printed("4 4 0\n");
}

fn cm_runs_on_verbs() {
    run(r#"first=IRONRAIL_MCA_pml_cm_domain=rxe_a0 second=IRONRAIL_MCA_pml_cm_domain=rxe_b0
        on_cm() { mpiexec --mca pml_cm_provider 'verbs;ofi_rxm' -n 1 env $first "$@" : -n 1 env $second "$@" >/dev/null; }
        on_cm "$programs"/pingpong 8 20 20000 3 1048576 1"#).printed("");
}
