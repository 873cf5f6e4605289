//! The `self` component, and the choice of rails.

use ironrail_btl::{Atomic, Busy, Disconnect, Key, Kind, Remote, Stage, Token, suite};
use ironrail_rte::Rank;
use suite::node::Node;

fn open(rank: u32) -> Node {
    Node::new(rank, &[("btl", "self,sm")])
}

#[test]
fn frames_arrive_in_order() {
    suite::frames_arrive_in_order(1, 2000, open);
}

#[test]
fn put_and_get_move_exact_ranges() {
    suite::put_and_get_move_exact_ranges(1, open);
}

#[test]
fn atomics_update_one_word() {
    suite::atomics_update_one_word(1, open);
}

#[test]
fn a_rank_that_disconnects_itself_hears_of_its_operations_and_of_no_frame() {
    let (mut node, mut word) = (open(0), 5u64);
    let address = node.transports.address();
    let rail = node.transports.connect(Rank(0), &address).unwrap()[0];
    node.transports.try_send_bytes(rail, Kind(0), &[], &[]).unwrap();
    let remote = Remote { address: &raw mut word as u64, key: Key::default() };
    let module = node.transports.module(rail);
    // SAFETY: the word outlives the operation, and this module needs no registration.
    unsafe { module.atomic(rail.endpoint, remote, Atomic::FetchAdd(1), Token(9)) }.unwrap();
    assert_eq!(node.transports.disconnect(Rank(0)), Disconnect::Draining);
    node.poll();
    assert_eq!(node.transports.disconnect(Rank(0)), Disconnect::Done);
    assert_eq!(node.record.completed, [(Token(9), Stage::Fetched(5))]);
    assert_eq!(node.record.frames, []);
    assert_eq!(node.transports.try_send_bytes(rail, Kind(0), &[], &[]), Err(Busy));
    assert!(node.transports.connect(Rank(0), &address).is_err());
}

#[test]
fn a_rank_reaches_itself_by_self_and_its_neighbour_by_sm() {
    let (mut first, second) = (open(0), open(1));
    let address = first.transports.address();
    let rails = first.transports.connect(Rank(0), &address).unwrap();
    assert_eq!(rails.len(), 1);
    assert_eq!(first.transports.properties(rails[0]).component, "self");
    let rail = first.connect(&second);
    assert_eq!(first.transports.properties(rail).component, "sm");
}

#[test]
fn an_unreachable_peer_is_explained() {
    let mut first = Node::new(0, &[("btl", "self")]);
    let error = first.transports.connect(Rank(1), &open(1).transports.address()).unwrap_err();
    let text = error.to_string();
    assert!(
        text.starts_with(
            "rank 0 cannot reach rank 1: it has btl [self] and the peer has [self, sm]"
        )
    );
    assert!(text.contains("sm: left out by the btl parameter"), "{text}");
}
