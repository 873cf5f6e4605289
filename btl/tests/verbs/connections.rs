//! Handshakes, and peers that go away.

use super::*;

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
fn a_stray_greeting_is_dropped() {
    let (mut stray, mut target) = (open_with(0, IMPATIENT), open(1));
    // The address ends with the token.
    let mut address = target.transports.address();
    *address.last_mut().unwrap() ^= 1;
    let rail = stray.transports.connect(Rank(1), &address).unwrap()[0];
    drive(std::slice::from_mut(&mut stray), |_| target.is_woken(0));
    let start = Instant::now();
    drive(std::slice::from_mut(&mut target), |_| {
        stray.poll();
        assert!(!send(&mut stray.transports, rail, &[]));
        start.elapsed() > Duration::from_millis(500)
    });
    // The stray has not taken the place of the real rank 0.
    let mut real = open(0);
    let rail = real.connect(&target);
    insist(&mut [real, target], |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
}

/// A node that is not polled is like a stopped rank: its kernel and adapter alone answer.
#[test]
#[ignore = "needs an RDMA device"]
fn a_callee_may_be_stopped_for_longer_than_the_timeout() {
    let (mut callers, mut callees) = (Vec::new(), Vec::new());
    for method in [&[], RDMA_CM] {
        let parameters = [IMPATIENT, method].concat();
        let (mut caller, callee) = (open_with(0, &parameters), open_with(1, &parameters));
        callees.push((caller.connect(&callee), callee));
        callers.push(caller);
    }
    poll_for(&mut callers, Duration::from_millis(3500));
    for (caller, (rail, callee)) in callers.into_iter().zip(callees) {
        let mut nodes = [caller, callee];
        insist(&mut nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
        drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 1);
    }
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
}

#[test]
#[ignore = "needs an RDMA device"]
fn any_traffic_passes_through_two_connections() {
    const TWO: Parameters = &[("btl_verbs_max_connections", "2")];
    for more in [TINY, RINGS, &[("btl_verbs_receive_queues", "P,1000,8")]] {
        all_flood_all(5, 25, 5, &[TWO, more].concat());
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn peers_that_stand_still_do_not_keep_the_send_buffers_from_others() {
    let mut nodes = vec![open(0)];
    let mut rails = Vec::new();
    for rank in [1, 3, 5] {
        let peer = open(rank);
        rails.push(nodes[0].connect(&peer));
        nodes.push(peer);
        let rail = rails[rails.len() - 1];
        insist(&mut nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
    }
    drive(&mut nodes, |nodes| nodes[1..].iter().all(|node| node.record.frames.len() == 1));
    // Without a poll no request is seen to complete, so each peer keeps what it takes.
    for rail in rails {
        let (start, mut sent) = (Instant::now(), 0);
        while sent < 32 {
            sent += usize::from(send(&mut nodes[0].transports, rail, &[7; 1000]));
            assert!(start.elapsed() < Duration::from_secs(60), "only {sent} frames found a buffer");
        }
    }
    drive(&mut nodes, |nodes| nodes[1..].iter().all(|node| node.record.frames.len() == 33));
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_rank_that_seldom_polls_notices_a_silent_link_once_a_neighbour_could_have_been_found() {
    let (mut caller, callee) = (open_with(0, &[("btl_failover_delay", "100")]), open(1));
    caller.transports.enable_recovery();
    let (start, module) = (Instant::now(), caller.connect(&callee).module());
    let is_stalled = |_| {
        std::thread::sleep(Duration::from_millis(100));
        caller.transports.request_full_poll();
        caller.transports.poll(&mut caller.record);
        let health = caller.transports.recovery(module).unwrap().health(Rank(1));
        health.state == ironrail_btl::LinkState::Stalled
    };
    assert!((0..50).any(is_stalled));
    assert!(start.elapsed() > Duration::from_secs(1));
}
