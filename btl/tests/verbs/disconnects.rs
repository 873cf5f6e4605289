//! Peers that are given up.

use super::*;

const PER_PEER: Parameters = &[("btl_verbs_receive_queues", "P,64,8:S,4096,16")];

#[test]
#[ignore = "needs an RDMA device"]
fn a_disconnected_peer_is_shut_out() {
    for parameters in [&[], TINY, RINGS, RDMA_CM, PER_PEER] {
        let parameters = [IMPATIENT, parameters].concat();
        suite::a_disconnected_peer_is_shut_out(|rank| open_with(rank, &parameters));
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_lost_peer_is_named() {
    for parameters in [&[], TINY] {
        suite::a_lost_peer_is_named(|rank| open_with(rank, &[IMPATIENT, parameters].concat()));
    }
}

/// The completion queue has room for the receive queue of one peer, and there are four send buffers.
#[test]
#[ignore = "needs an RDMA device"]
fn what_a_peer_held_serves_the_next() {
    let parameters = [
        ("btl_verbs_receive_queues", "P,1000,16,8,4,4"),
        ("btl_verbs_free_list_max", "4"),
        ("btl_verbs_cq_size", "32"),
    ];
    let parameters = [IMPATIENT, &parameters].concat();
    let mut nodes = vec![open_with(0, &parameters)];
    for rank in [1, 3, 5, 7] {
        let peer = open_with(rank, &parameters);
        let rail = nodes[0].connect(&peer);
        nodes.push(peer);
        for _ in 0..20 {
            insist(&mut nodes, |transports| {
                transports.try_send_bytes(rail, Kind(0), &[], &[7; 1000])
            });
        }
        drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 20);
        while send(&mut nodes[0].transports, rail, &[7; 1000]) {}
        drive(&mut nodes[..1], |nodes| {
            nodes[0].transports.disconnect(Rank(rank)) == Disconnect::Done
        });
        nodes.pop();
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_disconnect_ends_a_handshake() {
    for method in [&[], RDMA_CM] {
        let (mut caller, callee) = (open_with(0, method), open_with(1, method));
        caller.connect(&callee);
        let mut nodes = [caller, callee];
        drive(&mut nodes[..1], |nodes| nodes[0].transports.disconnect(Rank(1)) == Disconnect::Done);
        // The search for the route may outlast it.
        drive(&mut nodes[..1], |nodes| !nodes[0].transports.has_work());
        (0..1000).for_each(|_| nodes.iter_mut().for_each(Node::poll));
    }
}
