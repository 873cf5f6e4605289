//! The `tcp` component over loopback. The job tests run it between network namespaces.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use ironrail_btl::suite;
use ironrail_btl::{Access, Disconnect, Error, Kind, Local, Rail, Remote, Token};
use ironrail_rte::Rank;
use suite::node::{Node, drive, drive_past_failures, insist};

fn open(rank: u32) -> Node {
    Node::new(rank, &[("btl", "tcp")])
}

#[test]
fn frames_arrive_in_order() {
    suite::frames_arrive_in_order(2, 3000, open);
    suite::frames_arrive_in_order(40, 100, open);
}

#[test]
fn put_and_get_move_exact_ranges() {
    for least in ["0", "1", "128k"] {
        let parameters = [("btl", "tcp"), ("btl_tcp_zero_copy_min", least)];
        suite::put_and_get_move_exact_ranges(2, |rank| Node::new(rank, &parameters));
    }
}

#[test]
fn atomics_update_one_word() {
    suite::atomics_update_one_word(2, open);
}

#[test]
fn a_disconnected_peer_is_shut_out_and_a_lost_one_is_named() {
    for least in ["0", "1"] {
        let open = |rank| Node::new(rank, &[("btl", "tcp"), ("btl_tcp_zero_copy_min", least)]);
        suite::a_disconnected_peer_is_shut_out(open);
        suite::a_lost_peer_is_named(open);
    }
}

#[test]
fn a_call_from_a_disconnected_peer_fails() {
    let (mut caller, mut callee) = (open(0), open(1));
    assert_eq!(callee.transports.disconnect(Rank(0)), Disconnect::Done);
    caller.connect(&callee);
    let mut nodes = [caller, callee];
    drive_past_failures(&mut nodes, |nodes| !nodes[0].record.failures.is_empty());
    assert!(matches!(nodes[0].record.failures[..], [Error::Link { peer: Rank(1), .. }]));
    assert_eq!(nodes[1].record.failures, []);
}

fn send(nodes: &mut [Node], rail: Rail, byte: u8) {
    insist(nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[byte]));
}

/// Two nodes with a connection that has carried one frame.
fn connected() -> ([Node; 2], Rail) {
    let (mut first, second) = (open(0), open(1));
    let rail = first.connect(&second);
    let mut nodes = [first, second];
    send(&mut nodes, rail, 0);
    drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 1);
    (nodes, rail)
}

/// Polls one node alone until it reports a failure.
fn failure(node: &mut Node) -> String {
    drive_past_failures(std::slice::from_mut(node), |nodes| !nodes[0].record.failures.is_empty());
    node.record.failures.pop().unwrap().to_string()
}

#[test]
fn a_lone_frame_leaves_at_once_and_wakes_the_peer() {
    let (mut nodes, rail) = connected();
    assert!(!nodes[1].is_woken(0));
    nodes[0].transports.try_send_bytes(rail, Kind(0), &[], &[1]).unwrap();
    assert!(!nodes[0].transports.has_work() && nodes[1].is_woken(60));
}

#[test]
fn back_to_back_frames_are_coalesced_until_a_poll() {
    let (mut nodes, rail) = connected();
    let mut sent = 1;
    // A send that is interrupted starts a new burst, so go on until one is held.
    while !nodes[0].transports.has_work() {
        nodes[0].transports.try_send_bytes(rail, Kind(0), &[], &[1]).unwrap();
        sent += 1;
        assert!(sent < 10_000);
    }
    assert!(sent > 5);
    drive(&mut nodes, |nodes| nodes[1].record.frames.len() == sent);
}

#[test]
fn both_ends_may_call_at_once() {
    for first_to_poll in [0, 1] {
        let (mut low, mut high) = (open(0), open(1));
        let mut rails = [low.connect(&high), high.connect(&low)];
        let mut nodes = [low, high];
        nodes.rotate_left(first_to_poll);
        rails.rotate_left(first_to_poll);
        for rail in rails {
            send(&mut nodes, rail, 7);
            nodes.reverse();
        }
        drive(&mut nodes, |nodes| nodes.iter().all(|node| node.record.frames.len() == 1));
    }
}

/// Where the port of the module's IPv4 listener lies in its address.
fn port_place(address: &[u8]) -> usize {
    let door = [&Ipv4Addr::LOCALHOST.to_ipv6_mapped().octets()[..], &8u16.to_ne_bytes()].concat();
    address.windows(door.len()).rposition(|window| window == door).unwrap() + door.len()
}

#[test]
fn stray_and_garbled_connections_are_dropped_and_the_job_goes_on() {
    let (mut caller, callee) = (open(0), open(1));
    let address = callee.transports.address();
    let port = u16::from_ne_bytes(address[port_place(&address)..][..2].try_into().unwrap());
    let stray = |bytes: &[u8]| {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.write_all(bytes).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    };
    let wrong_password =
        [&b"ironrl\x00\x01"[..], &[0; 16], &0u32.to_ne_bytes(), &1u32.to_ne_bytes(), &[0; 16]]
            .concat();
    let garbled = [stray(&wrong_password), stray(&suite::noise(1, 5000))];
    let _silent: Vec<_> = (0..200).map(|len| stray(&[b'x'; 5][..len % 5])).collect();

    let rail = caller.connect(&callee);
    let mut nodes = [caller, callee];
    send(&mut nodes, rail, 9);
    drive(&mut nodes, |nodes| !nodes[1].record.frames.is_empty());
    assert_eq!(
        nodes[1].record.frames.iter().map(|frame| &frame.payload[..]).collect::<Vec<_>>(),
        [[9]]
    );
    for mut stream in garbled {
        let ended = stream.read(&mut [0; 64]).map_err(|error| error.kind());
        assert!(matches!(ended, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{ended:?}");
    }
}

#[test]
fn a_caller_behind_a_crowd_is_heard_after_one_wake() {
    let ([_first, mut callee], _) = connected();
    let address = callee.transports.address();
    let port = u16::from_ne_bytes(address[port_place(&address)..][..2].try_into().unwrap());
    (0..140).for_each(|_| drop(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap()));
    let mut caller = [open(2)];
    let rail = caller[0].connect(&callee);
    caller[0].poll();

    // As the background thread does, which then sleeps until the descriptor's next edge.
    callee.transports.request_full_poll();
    while callee.transports.poll(&mut callee.record) || callee.transports.has_work() {}
    send(&mut caller, rail, 1);
}

#[test]
fn a_failed_connect_names_the_addresses_tried() {
    let address = open(1).transports.address();
    let port = u16::from_ne_bytes(address[port_place(&address)..][..2].try_into().unwrap());
    let mut caller = open(0);
    caller.transports.connect(Rank(1), &address).unwrap();
    let text = failure(&mut caller);
    assert!(text.starts_with("rank 0 lost its link to rank 1 on tcp lo: cannot connect"), "{text}");
    assert!(text.contains(&format!("127.0.0.1:{port}: ")), "{text}");
}

/// A node that is not polled is like a stopped rank: its kernel alone answers.
#[test]
fn either_end_may_stop_at_any_step_of_the_handshake() {
    let impatient =
        [("btl", "tcp"), ("btl_tcp_connect_timeout", "1"), ("btl_tcp_link_timeout", "1")];
    let mut pairs = Vec::new();
    for (callers, stopped, steps) in
        (0..18).map(|case| ([&[0][..], &[1], &[0, 1]][case % 3], case / 3 % 2, case / 6))
    {
        let mut nodes = [0, 1].map(|rank| Node::new(rank, &impatient));
        let addresses = nodes.each_ref().map(|node| node.transports.address());
        let connect = |nodes: &mut [Node], from: usize| {
            nodes[from].transports.connect(Rank(1 - from as u32), &addresses[1 - from]).unwrap()[0]
        };
        let rails: Vec<_> = callers.iter().map(|&from| (from, connect(&mut nodes, from))).collect();
        (0..steps).for_each(|step| nodes[step % 2].poll());
        pairs.push((nodes, rails, stopped));
    }
    // Long enough for the timeout of both loopback addresses.
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(2500) {
        pairs.iter_mut().for_each(|(nodes, _, stopped)| nodes[1 - *stopped].poll());
        std::thread::sleep(Duration::from_millis(5));
    }
    for (mut nodes, rails, _) in pairs {
        for (from, rail) in rails {
            drive(&mut nodes, |nodes| {
                nodes[from].transports.try_send_bytes(rail, Kind(0), &[], &[1]).is_ok()
            });
            drive(&mut nodes, |nodes| nodes[1 - from].record.frames.len() == 1);
        }
    }
}

#[test]
fn an_address_where_something_silent_listens_makes_way_for_the_next() {
    let (mut caller, callee) =
        (Node::new(0, &[("btl", "tcp"), ("btl_tcp_connect_timeout", "1")]), open(1));
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    // The callee's IPv4 door is listed twice, first with the other port.
    let mut address = callee.transports.address();
    let place = port_place(&address);
    let door = address[place - 18..place + 2].to_vec();
    let other = address.windows(18).position(|window| window == &door[..18]).unwrap();
    assert!(other + 18 < place);
    address[other + 18..][..2].copy_from_slice(&silent.local_addr().unwrap().port().to_ne_bytes());

    let rail = caller.transports.connect(Rank(1), &address).unwrap()[0];
    let mut nodes = [caller, callee];
    send(&mut nodes, rail, 1);
    drive(&mut nodes, |nodes| nodes[1].record.frames.len() == 1);
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_ok());
}

#[test]
fn a_peer_that_has_gone_is_a_failure() {
    let ([mut first, second], _) = connected();
    drop(second);
    assert!(failure(&mut first).starts_with("rank 0 lost its link to rank 1 on tcp lo"));
}

#[test]
fn a_put_outside_a_registration_touches_nothing() {
    for (offset, access) in [(1, Access::REMOTE_WRITE), (0, Access::REMOTE_READ)] {
        let ([mut first, mut second], rail) = connected();
        let back = second.connect(&first);
        let (mut source, mut target) = ([1u8; 8], [0u8; 16]);
        // SAFETY: both arrays outlive the nodes' polls, and the second node checks the range.
        unsafe {
            let key = second
                .transports
                .module(back)
                .register(target.as_mut_ptr(), 8, access)
                .unwrap()
                .key;
            let module = first.transports.module(rail);
            let registration = module.register(source.as_mut_ptr(), 8, Access::empty()).unwrap();
            let local = Local { base: source.as_mut_ptr(), len: 8, registration };
            let remote = Remote { address: target.as_ptr() as u64 + offset, key };
            module.put(rail.endpoint, local, remote, Token(0)).unwrap();
        }
        assert!(failure(&mut second).contains("not registered"));
        assert_eq!(target, [0; 16]);
    }
}

#[test]
fn an_include_list_that_matches_nothing_is_an_error_when_other_hosts_may_need_it() {
    let mut settings = ironrail_mca::Settings::new();
    settings.set("btl", "tcp").set("btl_tcp_if_include", "nosuch0, 192.0.2.255/32");
    let config = ironrail_btl::Config::resolve(&mut ironrail_mca::Registry::new(settings));
    let error = ironrail_btl::Transports::open(&config, Rank(0)).err().unwrap();
    assert!(
        matches!(&error, Error::Setup { cause, .. } if cause.contains("lo 127.0.0.1/8")),
        "{error}"
    );
}
