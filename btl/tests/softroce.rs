//! Tests that rely on the Soft-RoCE guest's two rails, or that break them. Anywhere else they are
//! ignored, even beside a real adapter.

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use ironrail_btl::suite::node::{Node, drive, insist};
use ironrail_btl::{Error, Kind};
use ironrail_rte::Rank;
use libtest_mimic::{Arguments, Completion, Trial};

fn main() -> ExitCode {
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(trial(stringify!($test), $test)),*] };
    }
    let trials = trials![
        ports_are_paired_by_subnet,
        ranks_begin_with_equal_ports_in_turn,
        a_rank_that_only_receives_notices_a_cut_rail,
        a_caller_gives_up_on_a_cut_rail,
        a_port_that_goes_down_ends_its_idle_links
    ];
    // They share the network.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// `scripts/test-verbs` lists the ignored tests before it knows where they will run.
fn trial(name: &str, test: fn()) -> Trial {
    let run = move || {
        if !in_guest() {
            return Ok(Completion::ignored_with("needs the Soft-RoCE guest"));
        }
        test();
        Ok(Completion::Completed)
    };
    Trial::ignorable_test(name, run).with_ignored_flag(true)
}

fn in_guest() -> bool {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    name.trim() == "softroce" && std::fs::exists("/sys/class/infiniband/rxe_a1").unwrap()
}

/// Undoes a change to the network when dropped.
struct Change(&'static str);

impl Change {
    fn new(script: &str, undo: &'static str) -> Self {
        assert!(shell(script), "{script}");
        Self(undo)
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        shell(self.0);
    }
}

fn shell(script: &str) -> bool {
    let mut command = Command::new("sh");
    command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    command.args(["-ec", script]).status().unwrap().success()
}

/// Ranks 0 and 1 on these devices. Rank 1 has received a frame, and has never connected or sent.
fn pair(devices: [&str; 2], keepalive: &str) -> Vec<Node> {
    let open = |rank: u32| {
        let parameters = [
            ("btl", "verbs"),
            ("btl_verbs_if_include", devices[rank as usize]),
            ("btl_verbs_ib_timeout", "16"),
            ("btl_verbs_keepalive", keepalive),
        ];
        Node::new(rank, &parameters)
    };
    let (mut sender, receiver) = (open(0), open(1));
    let rail = sender.connect(&receiver);
    let mut nodes = vec![sender, receiver];
    insist(&mut nodes, |t| t.try_send_bytes(rail, Kind(0), &[], &[]));
    drive(&mut nodes, |nodes| !nodes[1].record.frames.is_empty());
    nodes
}

/// The first failure of a rank that waits as a sleeper does.
fn failure(node: &mut Node) -> String {
    let start = Instant::now();
    while node.record.failures.is_empty() {
        assert!(start.elapsed() < Duration::from_secs(60), "no failure");
        node.is_woken(1);
        node.transports.arm();
        node.transports.poll(&mut node.record);
    }
    node.record.failures[0].to_string()
}

fn a_rank_that_only_receives_notices_a_cut_rail() {
    let mut nodes = pair(["rxe_a1", "rxe_b1"], "1");
    // A peer that is alive but does not poll is no failure.
    let start = Instant::now();
    drive(&mut nodes[1..], |_| start.elapsed() > Duration::from_secs(4));
    let _cut = Change::new("tc qdisc add dev a1 root netem loss 100%", "tc qdisc del dev a1 root");
    let error = failure(&mut nodes[1]);
    assert!(error.contains("rank 1 lost its link to rank 0 on verbs rxe_b1:1"), "{error}");
}

fn a_caller_gives_up_on_a_cut_rail() {
    let open = |rank, device| {
        let timeout = ("btl_verbs_connect_timeout", "1");
        Node::new(rank, &[("btl", "verbs"), ("btl_verbs_if_include", device), timeout])
    };
    let (mut caller, callee) = (open(0, "rxe_a1"), open(1, "rxe_b1"));
    caller.connect(&callee);
    let _cut = Change::new("tc qdisc add dev a1 root netem loss 100%", "tc qdisc del dev a1 root");
    let start = Instant::now();
    while caller.record.failures.is_empty() && start.elapsed() < Duration::from_secs(60) {
        caller.transports.poll(&mut caller.record);
    }
    let error = caller.record.failures[0].to_string();
    assert!(error.contains("lost its link to rank 1") && error.contains("no answer"), "{error}");
}

fn a_port_that_goes_down_ends_its_idle_links() {
    let _device = Change::new(
        "ip link add c0 type veth peer name d0; ip addr add 10.0.9.1/24 dev c0
         ip link set d0 up; ip link set c0 up; rdma link add rxe_c0 type rxe netdev c0
         port=/sys/class/infiniband/rxe_c0/ports/1
         timeout 60 sh -c \"until grep -q ACTIVE $port/state && grep -qs 0a00:0901 $port/gids/*; do :; done\"",
        "rdma link delete rxe_c0; ip link del c0",
    );
    let mut nodes = pair(["rxe_c0"; 2], "0");
    assert!(shell("ip link set c0 down"));
    let error = failure(&mut nodes[1]);
    assert!(
        error.contains("rank 1 lost its link to rank 0 on verbs rxe_c0:1")
            && error.contains("the port went down"),
        "{error}"
    );
}

fn ports_are_paired_by_subnet() {
    let on = |rank, ports| Node::new(rank, &[("btl", "verbs"), ("btl_verbs_if_include", ports)]);
    let mut nodes = [on(0, "rxe_a0,rxe_a1"), on(1, "rxe_b1"), on(2, "rxe_b0,rxe_b1")];
    let mut rails = |from: usize, to: usize| {
        let address = nodes[to].transports.address();
        let transports = &mut nodes[from].transports;
        let rails = transports.connect(Rank(to as u32), &address).unwrap();
        let labels: Vec<_> =
            rails.iter().map(|&rail| transports.properties(rail).label()).collect();
        (rails, labels.join(", "))
    };
    assert_eq!(rails(0, 1).1, "verbs rxe_a1:1");
    assert_eq!(rails(2, 0).1, "verbs rxe_b0:1, verbs rxe_b1:1");
    for rail in rails(0, 2).0 {
        insist(&mut nodes, |t| t.try_send_bytes(rail, Kind(0), &[], &[]));
    }
    drive(&mut nodes, |nodes| nodes[2].record.frames.len() == 2);
    let error = on(3, "rxe_a0").transports.connect(Rank(1), &nodes[1].transports.address());
    assert!(matches!(error, Err(Error::Unreachable { .. })));

    let chosen = Node::new(0, &[("btl", "verbs"), ("btl_verbs_ipaddr_include", "10.0.1.0/24")]);
    let labels: Vec<_> = chosen.transports.modules().map(|module| module.label()).collect();
    assert_eq!(labels, ["verbs rxe_a1:1", "verbs rxe_b1:1"]);
}

fn ranks_begin_with_equal_ports_in_turn() {
    let first = |rank| {
        let node = Node::new(rank, &[("btl", "verbs"), ("btl_verbs_bandwidth_rxe_a1", "5000")]);
        node.transports.modules().next().unwrap().device.clone().unwrap()
    };
    assert_eq!([0, 1, 2, 3].map(first), ["rxe_a0:1", "rxe_b0:1", "rxe_b1:1", "rxe_a0:1"]);
}
