//! Rails that break. These tests change the network, so they act only in the Soft-RoCE guest.

use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ironrail_btl::Kind;
use ironrail_btl::suite;
use suite::node::{Node, drive, insist};

/// Held by a test that cuts the second rail.
static RAIL: Mutex<()> = Mutex::new(());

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

#[test]
#[ignore = "needs the Soft-RoCE guest"]
fn a_rank_that_only_receives_notices_a_cut_rail() {
    if !in_guest() {
        return;
    }
    let _turn = RAIL.lock();
    let mut nodes = pair(["rxe_a1", "rxe_b1"], "1");
    // A peer that is alive but does not poll is no failure.
    let start = Instant::now();
    drive(&mut nodes[1..], |_| start.elapsed() > Duration::from_secs(4));
    let _cut = Change::new("tc qdisc add dev a1 root netem loss 100%", "tc qdisc del dev a1 root");
    let error = failure(&mut nodes[1]);
    assert!(error.contains("rank 1 lost its link to rank 0 on verbs rxe_b1:1"), "{error}");
}

#[test]
#[ignore = "needs the Soft-RoCE guest"]
fn a_caller_gives_up_on_a_cut_rail() {
    if !in_guest() {
        return;
    }
    let _turn = RAIL.lock();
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

#[test]
#[ignore = "needs the Soft-RoCE guest"]
fn a_port_that_goes_down_ends_its_idle_links() {
    if !in_guest() {
        return;
    }
    let _device = Change::new(
        "ip link add c0 type veth peer name d0; ip addr add 10.0.9.1/24 dev c0
         ip link set d0 up; ip link set c0 up; rdma link add rxe_c0 type rxe netdev c0; sleep 1",
        "rdma link delete rxe_c0; ip link del c0",
    );
    let mut nodes = pair(["rxe_c0"; 2], "0");
    assert!(shell("ip link set c0 down"));
    let error = failure(&mut nodes[1]);
    assert!(
        error.contains("rank 1 lost its link to rank 0 on verbs rxe_c0:1")
            && error.contains("port error"),
        "{error}"
    );
}
