//! Frames, puts, gets and atomics.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rustix::event::{Timespec, epoll};

use super::*;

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
fn many_short_frames_take_the_short_send() {
    for parameters in [&[], RINGS] {
        assert!(suite::short_sends_keep_their_place(|rank| open_with(rank, parameters)) > 1000);
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn sleepers_are_woken() {
    suite::sleepers_are_woken(open);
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
    drive(&mut nodes[..1], |nodes| !nodes[0].transports.has_work());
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
fn an_alert_wakes_a_listener_whose_credits_are_spent() {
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
        let fired = edges(&nodes[1]);
        nodes[1].transports.listen();
        fired();

        while send(&mut nodes[0].transports, rail, &[]) {}
        nodes[0].transports.module(rail).alert(rail.endpoint);
        drive(&mut nodes[..1], |_| fired());
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_listener_wakes_when_several_peers_empty_its_shared_queue() {
    let parameters =
        [("btl_verbs_receive_queues", "S,1000,16,15,12"), ("btl_verbs_use_eager_rdma", "false")];
    let mut nodes: Vec<_> = (0..4).map(|rank| open_with(rank, &parameters)).collect();
    let (listener, senders) = nodes.split_last_mut().unwrap();
    let rails: Vec<_> = senders.iter_mut().map(|sender| sender.connect(listener)).collect();
    // This uses up the notification that any completion would have caused.
    for (from, &rail) in rails.iter().enumerate() {
        drive(&mut nodes, |nodes| send(&mut nodes[from].transports, rail, &[]));
        drive(&mut nodes, |nodes| nodes[3].record.frames.pop().is_some());
    }
    let fired = edges(&nodes[3]);
    for _ in 0..2 {
        poll_for(&mut nodes, Duration::from_millis(100));
        nodes[3].transports.listen();
        fired();
        // Nobody takes its last credit, which would be an alert.
        for (from, &rail) in rails.iter().enumerate() {
            for _ in 0..6 {
                drive(&mut nodes[..3], |nodes| send(&mut nodes[from].transports, rail, &[]));
            }
        }
        drive(&mut nodes[..3], |_| fired());
        drive(&mut nodes, |nodes| nodes[3].record.frames.len() == 18);
        nodes[3].record.frames.clear();
    }
}

/// Says whether one of the node's wake descriptors has been signalled since it was last asked.
fn edges(node: &Node) -> impl Fn() -> bool + use<> {
    let edges = epoll::create(epoll::CreateFlags::CLOEXEC).unwrap();
    for fd in node.transports.wake_descriptors() {
        let flags = epoll::EventFlags::IN | epoll::EventFlags::ET;
        epoll::add(&edges, fd, epoll::EventData::new_u64(0), flags).unwrap();
    }
    move || {
        let mut events = [const { std::mem::MaybeUninit::uninit() }; 4];
        !epoll::wait(&edges, &mut events, Some(&Timespec::default())).unwrap().0.is_empty()
    }
}
