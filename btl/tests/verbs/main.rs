//! The `verbs` component on real devices. `scripts/test-verbs` runs the ignored tests.

mod configuration;
mod connections;
mod disconnects;
mod traffic;

use std::time::{Duration, Instant};

use ironrail_btl::suite;
use ironrail_btl::{
    Access, Config, Disconnect, Error, Flags, Kind, Local, Rail, Remote, Stage, Token, Transports,
};
use ironrail_mca::{Registry, Settings};
use ironrail_rte::Rank;
use suite::node::{Node, drive, insist};

type Parameters<'a> = &'a [(&'a str, &'a str)];

/// Every queue at its smallest.
const TINY: Parameters = &[
    ("btl_verbs_receive_queues", "S,1000,8,7,3"),
    ("btl_verbs_free_list_max", "4"),
    ("btl_verbs_cq_size", "16"),
];

/// A dead peer is noticed in about two seconds.
const IMPATIENT: Parameters = &[("btl_verbs_ib_timeout", "16"), ("btl_verbs_connect_timeout", "2")];

/// The device for a rank, where the test script names the two ends of a rail.
fn device(rank: u32) -> Option<String> {
    let names = std::env::var("IRONRAIL_TEST_VERBS_DEVICES").ok()?;
    names.split(',').cycle().nth(rank as usize).map(str::to_owned)
}

fn open_with(rank: u32, parameters: Parameters) -> Node {
    let device = device(rank);
    let mut all = vec![("btl", "verbs")];
    all.extend(device.as_deref().map(|name| ("btl_verbs_if_include", name)));
    all.extend(parameters);
    let node = Node::new(rank, &all);
    let reasons: Vec<_> = node.transports.passed_over().collect();
    assert_eq!(node.transports.modules().count(), 1, "{reasons:?}");
    node
}

fn open(rank: u32) -> Node {
    open_with(rank, &[])
}

fn send(transports: &mut Transports, rail: Rail, payload: &[u8]) -> bool {
    transports.try_send_bytes(rail, Kind(0), &[], payload).is_ok()
}

/// Two nodes and the first one's rail, over which one frame has gone.
fn connected(parameters: Parameters) -> (Vec<Node>, Rail) {
    let (mut first, second) = (open_with(0, parameters), open_with(1, parameters));
    let rail = first.connect(&second);
    let mut nodes = vec![first, second];
    insist(&mut nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
    drive(&mut nodes, |nodes| nodes[1].record.frames.pop().is_some());
    (nodes, rail)
}

/// Polls, and runs `step`, until the node reports a failure.
fn failure(node: &mut Node, mut step: impl FnMut(&mut Transports)) -> String {
    let start = Instant::now();
    while node.record.failures.is_empty() {
        step(&mut node.transports);
        node.transports.request_full_poll();
        node.transports.poll(&mut node.record);
        assert!(start.elapsed() < Duration::from_secs(120), "no failure");
    }
    assert_eq!(node.record.failures.len(), 1);
    let error = node.record.failures.remove(0);
    let label = node.transports.modules().next().unwrap().label();
    assert!(matches!(&error, Error::Link { device, .. } if *device == label), "{error}");
    error.to_string()
}

fn poll_for(nodes: &mut [Node], duration: Duration) {
    let start = Instant::now();
    drive(nodes, |_| start.elapsed() > duration);
}

/// Every node connects to every other at once and floods it. The last polls once in `lag` rounds.
fn all_flood_all(count: u32, frames: usize, lag: usize, parameters: Parameters) {
    let payload = |index: usize| suite::noise(index as u64, index * 37 % 900);
    let mut nodes: Vec<_> = (0..count).map(|rank| open_with(rank, parameters)).collect();
    let addresses: Vec<_> = nodes.iter().map(|node| node.transports.address()).collect();
    let mut streams = Vec::new();
    for (from, node) in nodes.iter_mut().enumerate() {
        for to in (0..count).filter(|&to| to as usize != from) {
            let rail = node.transports.connect(Rank(to), &addresses[to as usize]).unwrap()[0];
            streams.push((from, rail, 0));
        }
    }
    let expected = frames * (count as usize - 1);
    let (slow, others) = nodes.split_last_mut().unwrap();
    let mut round = 0;
    drive(others, |others| {
        for (from, rail, sent) in &mut streams {
            let node = others.get_mut(*from).unwrap_or(slow);
            while *sent < frames && send(&mut node.transports, *rail, &payload(*sent)) {
                *sent += 1;
            }
        }
        round += 1;
        if round % lag == 0 {
            slow.poll();
        }
        others.iter().chain([&*slow]).all(|node| node.record.frames.len() >= expected)
    });
    for node in &nodes {
        let mut next = vec![0; count as usize];
        for arrival in &node.record.frames {
            let index = &mut next[arrival.from.0 as usize];
            assert!(arrival.payload == payload(*index));
            *index += 1;
        }
        next.remove(node.transports.rank().0 as usize);
        assert_eq!(next, vec![frames; count as usize - 1]);
    }
}

const RDMA_CM: Parameters = &[("btl_verbs_cpc_include", "rdmacm")];
const RINGS: Parameters =
    &[("btl_verbs_use_eager_rdma", "true"), ("btl_verbs_eager_rdma_threshold", "2")];
