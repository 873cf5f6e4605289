//! The `verbs` component on real devices. `scripts/test-verbs` runs the ignored tests.

mod suite;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::{Duration, Instant};

use ironrail_btl::{
    Access, Config, Error, Flags, Kind, Local, Rail, Remote, Stage, Token, Transports,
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
        node.transports.sweep();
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

#[test]
#[ignore = "needs an RDMA device"]
fn frames_arrive_in_order_and_cross_the_wire() {
    // Only the guest's interfaces count RDMA traffic: `rxe_a0` runs on `a0`.
    let interface = device(0).and_then(|name| Some(name.strip_prefix("rxe_")?.to_owned()));
    let sent = |name: &String| {
        let text = std::fs::read_to_string(format!("/sys/class/net/{name}/statistics/tx_bytes"));
        text.unwrap().trim().parse::<usize>().unwrap()
    };
    let before = interface.as_ref().map(sent);
    suite::frames_arrive_in_order(2, 1600, open);
    if let Some((before, after)) = before.zip(interface.as_ref().map(sent)) {
        assert!(after - before > 100 * (12 << 10));
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn several_peers_overflow_one_shared_queue() {
    suite::frames_arrive_in_order(7, 150, |rank| open_with(rank, TINY));
}

#[test]
#[ignore = "needs an RDMA device"]
fn unlike_ends_keep_to_the_smaller_limits() {
    let small = [
        ("btl_verbs_mtu", "512"),
        ("btl_verbs_max_send_size", "3000"),
        ("btl_verbs_max_inline_data", "0"),
        ("btl_verbs_ib_max_rdma_dst_ops", "1"),
        ("btl_verbs_flags", "send,get"),
    ];
    for odd_one in [0, 1] {
        let open = |rank| open_with(rank, if rank == odd_one { &small } else { &[] });
        suite::frames_arrive_in_order(2, 200, open);
        let rail = open(0).connect(&open(1));
        assert_eq!((rail.flags, rail.max_send_size), (Flags::GET, 3000));
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn put_and_get_move_exact_ranges() {
    suite::put_and_get_move_exact_ranges(2, open);
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_transfer_has_more_pieces_than_the_send_queue_has_slots() {
    let parameters = [TINY, &[("btl_verbs_max_rdma_size", "30001")]].concat();
    suite::put_and_get_move_exact_ranges(2, |rank| open_with(rank, &parameters));
}

#[test]
#[ignore = "needs an RDMA device"]
fn atomics_update_one_word() {
    suite::atomics_update_one_word(2, open);
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_rank_reaches_itself_through_the_adapter() {
    suite::frames_arrive_in_order(1, 300, open);
    suite::atomics_update_one_word(1, open);
}

#[test]
#[ignore = "needs an RDMA device"]
fn sleepers_are_woken() {
    suite::sleepers_are_woken(open);
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_rank_that_only_sleeps_answers_a_handshake_and_returns_credits() {
    let (mut sender, mut sleeper) = (open_with(0, TINY), open_with(1, TINY));
    let rail = sender.connect(&sleeper);
    let sleeping = std::thread::spawn(move || {
        // It has never armed.
        assert!(sleeper.is_woken(60));
        loop {
            sleeper.transports.arm();
            while sleeper.transports.poll(&mut sleeper.record) || sleeper.transports.has_work() {}
            if sleeper.record.frames.len() == 100 {
                return sleeper;
            }
            assert!(sleeper.is_woken(60));
        }
    });
    for _ in 0..100 {
        insist(std::slice::from_mut(&mut sender), |t| t.try_send_bytes(rail, Kind(0), &[], &[]));
    }
    assert_eq!(sleeping.join().unwrap().record.failures, []);
}

#[test]
#[ignore = "needs an RDMA device"]
fn two_ranks_connect_at_once_and_flood_each_other() {
    all_flood_all(2, 1000, 50, &[]);
    all_flood_all(2, 200, 7, TINY);
}

#[test]
#[ignore = "needs an RDMA device"]
fn five_ranks_connect_at_once_and_flood_each_other() {
    all_flood_all(5, 60, 5, TINY);
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_sender_stops_at_its_credits_and_learns_if_the_peer_then_goes() {
    let parameters = [IMPATIENT, &[("btl_verbs_receive_queues", "S,1000,64,32,10")]].concat();
    let (mut nodes, rail) = connected(&parameters);
    let mut accepted = 1;
    let start = Instant::now();
    drive(&mut nodes[..1], |nodes| {
        accepted += usize::from(send(&mut nodes[0].transports, rail, &[]));
        // Long enough for a probe, which a live peer passes without polling.
        accepted >= 10 && start.elapsed() > Duration::from_secs(3)
    });
    assert_eq!(accepted, 10);
    drop(nodes.pop());
    let error = failure(&mut nodes[0], |transports| assert!(!send(transports, rail, &[])));
    assert!(error.contains("rank 0 lost its link to rank 1"), "{error}");
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_frame_to_a_dead_peer_is_a_failure_and_other_links_go_on() {
    let (mut nodes, rail) = connected(&[TINY, IMPATIENT].concat());
    nodes[1] = open_with(3, TINY);
    let error = failure(&mut nodes[0], |transports| _ = send(transports, rail, &[7; 1000]));
    assert!(error.contains("rank 1") && error.contains("retry"), "{error}");
    assert!(!send(&mut nodes[0].transports, rail, &[]));

    let address = nodes[1].transports.address();
    let rail = nodes[0].transports.connect(Rank(3), &address).unwrap()[0];
    for _ in 0..20 {
        insist(&mut nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[7; 1000]));
    }
    drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 20);
}

#[test]
#[ignore = "needs an RDMA device"]
fn frames_outlive_their_sender_and_credits_for_it_fail_quietly() {
    let (mut nodes, rail) = connected(IMPATIENT);
    for _ in 0..80 {
        insist(&mut nodes[..1], |transports| {
            transports.try_send_bytes(rail, Kind(0), &[], &[7; 9000])
        });
    }
    nodes.remove(0);
    drive(&mut nodes, |nodes| nodes[0].record.frames.len() == 80);
    poll_for(&mut nodes, Duration::from_secs(5));
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_stray_greeting_is_dropped_and_its_sender_gives_up() {
    let (mut stray, mut target) = (open_with(0, IMPATIENT), open(1));
    // The address ends with the token.
    let mut address = target.transports.address();
    *address.last_mut().unwrap() ^= 1;
    let rail = stray.transports.connect(Rank(1), &address).unwrap()[0];
    assert!(target.is_woken(60));
    let error = failure(&mut stray, |transports| {
        target.poll();
        assert!(!send(transports, rail, &[]));
    });
    assert!(
        error.contains("rank 0 lost its link to rank 1") && error.contains("no answer"),
        "{error}"
    );
    // The stray has not taken the place of the real rank 0.
    let mut real = open(0);
    let rail = real.connect(&target);
    insist(&mut [real, target], |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
}

#[test]
#[ignore = "needs an RDMA device"]
fn repeated_and_lost_greetings_make_one_link_each() {
    let mut nodes: Vec<_> = (0..12).map(|rank| open_with(rank, TINY)).collect();
    let address = nodes[11].transports.address();
    let mut rails = Vec::new();
    // The target does not poll, so ten ranks' repeats fill its queue and the last rank's are lost.
    for (ranks, seconds) in [(0..10, 4), (10..11, 1)] {
        for node in &mut nodes[ranks] {
            rails.push(Some(node.transports.connect(Rank(11), &address).unwrap()[0]));
        }
        poll_for(&mut nodes[..11], Duration::from_secs(seconds));
    }
    drive(&mut nodes, |nodes| {
        for (node, rail) in nodes.iter_mut().zip(&mut rails) {
            rail.take_if(|rail| send(&mut node.transports, *rail, &[]));
        }
        nodes[11].record.frames.len() >= 11
    });
    let mut senders: Vec<_> = nodes[11].record.frames.iter().map(|frame| frame.from.0).collect();
    senders.sort();
    assert_eq!(senders, Vec::from_iter(0..11));
}

#[test]
#[ignore = "needs an RDMA device"]
fn read_only_memory_serves_a_get_until_it_is_deregistered() {
    static TEXT: [u8; 9] = *b"read only";
    let (mut nodes, rail) = connected(&[]);
    let address = nodes[0].transports.address();
    let back = nodes[1].transports.connect(Rank(0), &address).unwrap()[0];
    let (text, mut copy) = (TEXT.as_ptr().cast_mut(), [0; 9]);
    let base = copy.as_mut_ptr();
    // SAFETY: both arrays outlive their registrations, and the kernel refuses the first one.
    let (source, registration) = unsafe {
        let owner = nodes[1].transports.module(back);
        assert!(matches!(
            owner.register(text, 9, Access::REMOTE_WRITE),
            Err(Error::Registration(_))
        ));
        (
            owner.register(text, 9, Access::REMOTE_READ).unwrap(),
            nodes[0].transports.module(rail).register(base, 9, Access::LOCAL_WRITE).unwrap(),
        )
    };
    let local = Local { base, len: 9, registration };
    let remote = Remote { address: text as u64, key: source.key };
    // SAFETY: `copy` is read only after both gets. The adapter checks the stale key of the second.
    let get =
        |t: &mut Transports| unsafe { t.module(rail).get(rail.endpoint, local, remote, Token(5)) };
    insist(&mut nodes, get);
    drive(&mut nodes, |nodes| nodes[0].record.completed.pop() == Some((Token(5), Stage::Remote)));

    nodes[1].transports.module(back).deregister(source);
    get(&mut nodes[0].transports).unwrap();
    assert!(failure(&mut nodes[0], |_| {}).contains("not registered"));
    assert_eq!(nodes[0].record.completed, []);
    assert!(!nodes[0].transports.has_work());
    drop(nodes);
    assert_eq!(copy, TEXT);
}

#[test]
#[ignore = "needs an RDMA device"]
fn per_peer_queues_carry_floods() {
    for queues in ["P,1000,4", "P,1000,2,0,1,1", "P,1000,64,48,32"] {
        all_flood_all(3, 100, 5, &[("btl_verbs_receive_queues", queues)]);
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn each_of_several_queues_keeps_its_order() {
    let parameters = [
        ("btl_openib_max_send_size", "1m"),
        (
            "btl_openib_receive_queues",
            "P,128,256,192,128:S,2048,1024,1008,64:S,12288,1024,1008,64:S,160000,1024,512,512",
        ),
    ];
    let (mut nodes, rail) = connected(&parameters);
    assert_eq!(rail.max_send_size, 160_000);
    let lengths = [8, 2048, 5000, 160_000];
    let payload = |index: usize| suite::noise(index as u64, lengths[index % 4]);
    for index in 0..120 {
        let payload = payload(index);
        insist(&mut nodes, |t| t.try_send_bytes(rail, Kind(0), &[0; 56], &payload));
    }
    drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 120);
    let mut next = [0, 1, 2, 3];
    for frame in &nodes[1].record.frames {
        let queue = lengths.iter().position(|&len| len == frame.payload.len()).unwrap();
        assert!(frame.payload == payload(next[queue]));
        next[queue] += 4;
    }

    let error = open(2).transports.connect(Rank(0), &nodes[0].transports.address());
    let error = error.unwrap_err().to_string();
    assert!(error.contains("receive_queues lists 1 here and 4 there"), "{error}");
}

#[test]
#[ignore = "needs an RDMA device"]
fn ports_are_paired_by_subnet() {
    // The layout is the guest's.
    if device(0).as_deref() != Some("rxe_a0") {
        return;
    }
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

const RDMA_CM: Parameters = &[("btl_verbs_cpc_include", "rdmacm")];
const RINGS: Parameters =
    &[("btl_verbs_use_eager_rdma", "true"), ("btl_verbs_eager_rdma_threshold", "2")];

#[test]
#[ignore = "needs an RDMA device"]
fn rdma_cm_connects_lazily_and_from_both_ends_at_once() {
    let open = |rank| open_with(rank, RDMA_CM);
    suite::frames_arrive_in_order(3, 50, open);
    suite::atomics_update_one_word(1, open);
    suite::put_and_get_move_exact_ranges(2, open);
    suite::sleepers_are_woken(open);
    all_flood_all(4, 30, 5, &[RDMA_CM, TINY].concat());
    let queues = [RDMA_CM, &[("btl_verbs_receive_queues", "P,64,4:S,4096,16")]].concat();
    let (mut nodes, rail) = connected(&queues);
    insist(&mut nodes, |t| t.try_send_bytes(rail, Kind(0), &[], &[7; 4096]));
    drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 1);

    for (parameters, wanted) in [(&[][..], "cpc_include"), (RDMA_CM, "receive_queues")] {
        let error =
            open_with(2, parameters).transports.connect(Rank(0), &nodes[0].transports.address());
        assert!(error.unwrap_err().to_string().contains(wanted));
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn eager_rings_keep_the_order_of_small_and_large_frames() {
    suite::frames_arrive_in_order(3, 500, |rank| open_with(rank, RINGS));
    suite::frames_arrive_in_order(2, 1500, |rank| open_with(rank, &[RINGS, TINY].concat()));
    suite::frames_arrive_in_order(1, 200, |rank| open_with(rank, RINGS));
    all_flood_all(3, 150, 5, &[RINGS, TINY].concat());
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_ring_shuts_for_a_sleeper() {
    let quiet = [RINGS, &[("btl_verbs_keepalive", "0")]].concat();
    let (mut nodes, rail) = connected(&quiet);
    let exchange = |nodes: &mut [Node]| {
        insist(nodes, |t| t.try_send_bytes(rail, Kind(0), &[], b"ring"));
        drive(nodes, |nodes| nodes[1].record.frames.pop().is_some());
    };
    for _ in 0..2 {
        (0..4).for_each(|_| exchange(&mut nodes));
        poll_for(&mut nodes, Duration::from_secs(2));
        exchange(&mut nodes);
        // The sender does not poll from here on, and its next frame must still wake the receiver.
        nodes[1].transports.arm();
        poll_for(&mut nodes[1..], Duration::from_secs(2));
        nodes[1].transports.arm();
        assert!(!nodes[1].is_woken(0));
        assert!(send(&mut nodes[0].transports, rail, b"wake"));
        assert!(nodes[1].is_woken(60));
        drive(&mut nodes, |nodes| nodes[1].record.frames.pop().is_some());
    }
}

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
#[ignore = "needs an RDMA device"]
fn sending_allocates_nothing() {
    let (mut nodes, rail) = connected(&[]);
    let mut sent = 0;
    drive(&mut nodes, |nodes| {
        let before = ALLOCATIONS.get();
        sent += usize::from(send(&mut nodes[0].transports, rail, &[0; 400][..sent % 400]));
        nodes[0].poll();
        assert_eq!(ALLOCATIONS.get(), before);
        sent == 500
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn ports_are_found_unaided_and_wrong_choices_are_explained() {
    let open = |name, value: &str| suite::node::open(0, &[("btl", "verbs"), (name, value)]);
    let ports = |transports: &Transports| -> Vec<_> {
        transports.modules().map(|module| module.device.clone().unwrap()).collect()
    };
    let all = open("btl_verbs_if_exclude", "absent_0").unwrap();
    assert!(all.modules().all(|module| module.bandwidth >= 1000));
    let port = ports(&all).remove(0);
    let others = open("btl_verbs_if_exclude", &port).unwrap();
    assert_eq!(ports(&others), ports(&all)[1..]);
    assert!(
        others.passed_over().any(
            |(name, why)| format!("{name} {why}").contains(&port) && why.contains("if_exclude")
        )
    );
    let tuned = open(&*format!("btl_verbs_latency_{port}").leak(), "77").unwrap();
    assert!(
        tuned
            .modules()
            .all(|module| (module.latency == 77) == (module.device.as_ref() == Some(&port)))
    );

    let device = port.split(':').next().unwrap();
    for (name, value, wanted) in [
        ("btl_verbs_if_include", "absent_0", device),
        ("btl_verbs_if_include", &format!("{device}:99"), "the last port"),
        ("btl_verbs_gid_index", "255", "has no GID 255"),
    ] {
        let error = open(name, value).err().unwrap().to_string();
        assert!(error.contains(name) && error.contains(wanted), "{error}");
    }
}

#[test]
fn a_device_that_is_not_there_is_an_error_on_any_machine() {
    let error = suite::node::open(0, &[("btl_verbs_if_include", "absent_0")]).err().unwrap();
    assert!(matches!(&error, Error::Setup { cause, .. } if cause.contains("absent_0")), "{error}");
}

#[test]
fn parameters_that_disagree_are_refused() {
    let refused: [Parameters; 5] = [
        &[("btl_verbs_if_include", "a"), ("btl_verbs_if_exclude", "b")],
        &[("btl_verbs_receive_queues", "P,128,16,64")],
        &[("btl_verbs_ipaddr_include", "10.0.0.0/33")],
        &[("btl_verbs_cq_size", "100")],
        &[("btl_verbs_mtu", "1500")],
    ];
    for parameters in refused {
        let mut settings = Settings::new();
        for (name, value) in parameters {
            settings.set(name, value);
        }
        let mut registry = Registry::new(settings);
        Config::resolve(&mut registry);
        let error = registry.check().unwrap_err().to_string();
        assert!(error.contains(parameters[0].0), "{error}");
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn an_alert_wakes_a_listener_whose_credits_are_spent() {
    use rustix::event::{Timespec, epoll};

    for rings in ["false", "true"] {
        let (mut nodes, rail) = connected(&[
            ("btl_verbs_receive_queues", "S,1000,32,31,8"),
            ("btl_verbs_use_eager_rdma", rings),
            ("btl_verbs_eager_rdma_threshold", "1"),
        ]);
        // This opens the ring, and uses up the notification that any completion would have caused.
        for _ in 0..50 {
            insist(&mut nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
            drive(&mut nodes, |nodes| nodes[1].record.frames.pop().is_some());
        }
        let edges = epoll::create(epoll::CreateFlags::CLOEXEC).unwrap();
        for fd in nodes[1].transports.wake_descriptors() {
            let flags = epoll::EventFlags::IN | epoll::EventFlags::ET;
            epoll::add(&edges, fd, epoll::EventData::new_u64(0), flags).unwrap();
        }
        let fired = || {
            let mut events = [const { std::mem::MaybeUninit::uninit() }; 4];
            !epoll::wait(&edges, &mut events, Some(&Timespec::default())).unwrap().0.is_empty()
        };
        nodes[1].transports.listen();
        fired();

        while send(&mut nodes[0].transports, rail, &[]) {}
        nodes[0].transports.module(rail).alert(rail.endpoint);
        drive(&mut nodes[..1], |_| fired());
    }
}
