//! The `sm` component. Its ranks share this process here; the job tests run it across processes.

use std::sync::atomic::{AtomicBool, Ordering};

use ironrail_btl::suite;
use ironrail_btl::{Disconnect, Error, Flags, Local, Registration, Remote, Stage, Token};
use ironrail_rte::Rank;
use suite::node::{Node, drive, drive_past_failures};

fn open(rank: u32) -> Node {
    Node::new(rank, &[("btl", "sm")])
}

#[test]
fn frames_arrive_in_order() {
    suite::frames_arrive_in_order(2, 5000, open);
}

#[test]
fn frames_stay_in_order_when_some_peers_get_tiny_rings_and_others_none() {
    let parameters = [
        ("btl", "sm"),
        ("btl_sm_fbox_max", "2"),
        ("btl_sm_fbox_slots", "4"),
        ("btl_sm_fbox_size", "256"),
        ("btl_sm_max_send_size", "128"),
        ("btl_sm_streaming_min", "0"),
    ];
    suite::frames_arrive_in_order(6, 3000, |rank| Node::new(rank, &parameters));
}

#[test]
fn a_sender_keeps_to_the_receivers_smaller_ring() {
    let small = [("btl", "sm"), ("btl_sm_fbox_size", "256"), ("btl_sm_max_send_size", "100")];
    suite::frames_arrive_in_order(2, 500, |rank| Node::new(rank, &small[..1 + 2 * rank as usize]));
}

#[test]
fn put_and_get_move_exact_ranges() {
    suite::put_and_get_move_exact_ranges(2, open);
}

#[test]
fn atomics_update_one_word() {
    suite::atomics_update_one_word(2, open);
}

#[test]
fn most_short_frames_take_the_short_send() {
    assert!(suite::short_sends_keep_their_place(open) > 1500);
}

#[test]
fn sleepers_are_woken() {
    suite::sleepers_are_woken(open);
}

#[test]
fn a_disconnected_peer_is_shut_out() {
    suite::a_disconnected_peer_is_shut_out(open);
    let without_rings = [("btl", "sm"), ("btl_sm_fbox_max", "0")];
    suite::a_disconnected_peer_is_shut_out(|rank| Node::new(rank, &without_rings));
}

#[test]
fn a_lost_peer_is_named() {
    suite::a_lost_peer_is_named(open);
}

#[test]
fn a_disconnect_waits_for_the_copy_that_a_peer_is_in() {
    for _ in 0..10 {
        let (mut owner, mut peer) = (open(0), open(1));
        let rail = peer.connect(&owner);
        let (mut source, mut target) = (vec![1u8; 8 << 20], vec![0u8; 8 << 20]);
        let address = target.as_mut_ptr() as u64;
        let has_begun = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let registration = Registration::default();
                let local = Local { base: source.as_mut_ptr(), len: source.len(), registration };
                let remote = Remote { address, key: registration.key };
                drive_past_failures(std::slice::from_mut(&mut peer), |nodes| {
                    let module = nodes[0].transports.module(rail);
                    // SAFETY: the owner leaves the target alone until it has disconnected this rank.
                    unsafe { module.put(rail.endpoint, local, remote, Token(0)) }.unwrap();
                    has_begun.store(true, Ordering::Relaxed);
                    !nodes[0].record.failures.is_empty()
                });
            });
            while !has_begun.load(Ordering::Relaxed) {
                std::thread::yield_now();
            }
            drive(std::slice::from_mut(&mut owner), |nodes| {
                nodes[0].transports.disconnect(Rank(1)) == Disconnect::Done
            });
            target.fill(2);
        });
        assert!(!target.contains(&1));
    }
}

#[test]
fn either_end_can_turn_cross_memory_attach_off() {
    let mut off = Node::new(0, &[("btl", "sm"), ("btl_sm_single_copy_mechanism", "none")]);
    let mut on = open(1);
    assert_eq!(off.connect(&on).flags, Flags::ATOMICS);
    assert_eq!(on.connect(&off).flags, Flags::ATOMICS);
    assert_eq!(on.connect(&open(2)).flags, Flags::all());
}

fn start_get(node: &mut Node, rail: ironrail_btl::Rail, into: &mut [u8], from: u64) {
    let local =
        Local { base: into.as_mut_ptr(), len: into.len(), registration: Registration::default() };
    let remote = Remote { address: from, key: local.registration.key };
    // SAFETY: callers leave both buffers alone until the end; the kernel checks the source.
    unsafe { node.transports.module(rail).get(rail.endpoint, local, remote, Token(0)) }.unwrap();
}

#[test]
fn a_get_is_whole_while_the_peer_helps() {
    let mut nodes = [Node::new(0, &[("btl", "sm"), ("btl_sm_joint_copy_chunk", "4k")])];
    let mut helper = open(1);
    let rail = nodes[0].connect(&helper);
    let source = suite::noise(3, 300_001);
    let stop = AtomicBool::new(false);
    let whole = std::thread::scope(|scope| {
        scope.spawn(|| drive(std::slice::from_mut(&mut helper), |_| stop.load(Ordering::Relaxed)));
        let whole = (0..300).all(|_| {
            let mut copy = vec![0; source.len()];
            start_get(&mut nodes[0], rail, &mut copy, source.as_ptr() as u64);
            drive(&mut nodes, |nodes| {
                nodes[0].record.completed.pop() == Some((Token(0), Stage::Remote))
            });
            copy == source
        });
        stop.store(true, Ordering::Relaxed);
        whole
    });
    assert!(whole);
}

#[test]
fn a_get_from_unmapped_memory_is_a_failure() {
    let mut nodes = [open(0), open(1)];
    let [node, peer] = &mut nodes;
    let rail = node.connect(peer);
    start_get(node, rail, &mut [0; 16], 8);
    for node in nodes.iter_mut() {
        node.transports.poll(&mut node.record);
    }
    assert!(nodes[1].record.failures[0].to_string().contains("a buffer is shorter than its count"));
    nodes[0].poll();
    assert_eq!(nodes[0].record.completed, []);
}

#[test]
fn a_segment_in_a_folder_has_no_name_and_a_bad_folder_is_an_error() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let parameters = [("btl", "sm"), ("btl_sm_backing_directory", folder.path().to_str().unwrap())];
    let _node = Node::new(0, &parameters);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    suite::frames_arrive_in_order(2, 100, |rank| Node::new(rank, &parameters));

    let error =
        suite::node::open(0, &[("btl_sm_backing_directory", "/no/such/folder")]).err().unwrap();
    assert!(matches!(&error, Error::Setup { cause, .. } if cause.contains("/no/such/folder")));
}
