//! How the ranks of the `sm` component share a receiver's rings and cells.

use ironrail_btl::suite::node::{Node, drive, insist};
use ironrail_btl::suite::noise;
use ironrail_btl::{Disconnect, Kind, Rail};
use ironrail_rte::Rank;

/// Pools of four cells, and one more for each of two rings.
const SMALL: [(&str, &str); 5] = [
    ("btl", "sm"),
    ("btl_sm_fbox_max", "2"),
    ("btl_sm_fbox_threshold", "2"),
    ("btl_sm_fbox_size", "4096"),
    ("btl_sm_max_send_size", "1024"),
];

/// Ranks that number their frames to one another.
struct Job {
    nodes: Vec<Node>,
    /// By sender and receiver.
    rails: Vec<Vec<Option<Rail>>>,
    sent: Vec<Vec<u64>>,
    received: Vec<Vec<u64>>,
}

impl Job {
    fn new(size: usize, parameters: &[(&str, &str)]) -> Self {
        let nodes = (0..size as u32).map(|rank| Node::new(rank, parameters)).collect();
        let counts = vec![vec![0; size]; size];
        Self { nodes, rails: vec![vec![None; size]; size], sent: counts.clone(), received: counts }
    }

    fn rail(&mut self, from: usize, to: usize) -> Rail {
        let [sender, receiver] = self.nodes.get_disjoint_mut([from, to]).unwrap();
        *self.rails[from][to].get_or_insert_with(|| sender.connect(receiver))
    }

    fn try_send(&mut self, from: usize, to: usize, len: usize) -> bool {
        let (rail, number) = (self.rail(from, to), self.sent[from][to]);
        let (header, payload) = (number.to_ne_bytes(), noise(number, len));
        let is_sent =
            self.nodes[from].transports.try_send_bytes(rail, Kind(0), &header, &payload).is_ok();
        self.sent[from][to] += u64::from(is_sent);
        is_sent
    }

    /// Checks that each frame is the next of its sender, and whole.
    fn poll(&mut self, rank: usize) {
        self.nodes[rank].poll();
        for frame in self.nodes[rank].record.frames.drain(..) {
            let number = &mut self.received[frame.from.0 as usize][rank];
            assert_eq!(frame.header, number.to_ne_bytes());
            assert!(frame.payload == noise(*number, frame.payload.len()));
            *number += 1;
        }
    }

    /// Delivers a frame, while only those two ranks poll.
    fn carry(&mut self, from: usize, to: usize, len: usize) {
        let mut is_sent = false;
        for _ in 0..100 {
            is_sent = is_sent || self.try_send(from, to, len);
            self.poll(to);
            if is_sent && self.received[from][to] == self.sent[from][to] {
                return;
            }
            self.poll(from);
        }
        panic!("a frame from {from} to {to} is stuck");
    }

    /// The short send needs a ring. It may also decline once on a lap.
    fn has_ring(&mut self, from: usize, to: usize) -> bool {
        (0..2).any(|_| {
            self.carry(from, to, 0);
            let (rail, header) = (self.rail(from, to), self.sent[from][to].to_ne_bytes());
            let transports = &mut self.nodes[from].transports;
            let shortcut = transports.shortcut(rail);
            // SAFETY: the shortcut is from these transports.
            let is_sent = unsafe { transports.try_send_short(&shortcut, Kind(0), &header, &[]) };
            self.sent[from][to] += u64::from(is_sent);
            is_sent
        })
    }
}

#[test]
fn the_rings_go_to_the_peers_that_send_now() {
    let mut job = Job::new(6, &SMALL);
    for active in [[1, 2], [3, 4], [5, 1], [2, 3]] {
        for turn in 0..3000 {
            job.carry(active[turn % 2], 0, turn % 300);
            if turn % 100 == 0 {
                (1..6).for_each(|rank| job.poll(rank));
            }
        }
        for rank in 1..6 {
            assert_eq!(job.has_ring(rank, 0), active.contains(&rank), "{rank} beside {active:?}");
        }
    }
}

#[test]
fn frames_stay_whole_and_in_order_while_rings_and_cells_change_hands() {
    for seed in 0..4 {
        let (mut job, mut random) = (Job::new(5, &SMALL), fastrand::Rng::with_seed(seed));
        let mut favourite = 0;
        for turn in 0..40_000 {
            if turn % 4000 == 0 {
                favourite = random.usize(..5);
            }
            let from = if random.bool() { favourite } else { random.usize(..5) };
            let (to, len) =
                ((from + random.usize(1..5)) % 5, random.usize(..=1024) >> random.u32(..4));
            job.try_send(from, to, len);
            job.poll(random.usize(..5));
        }
        (0..500).for_each(|turn| job.poll(turn % 5));
        assert_eq!(job.received, job.sent);
    }
}

#[test]
fn a_peer_that_keeps_cells_and_stops_polling_holds_up_nobody() {
    let mut job = Job::new(3, &SMALL);
    for burst in (1..4).cycle().take(60) {
        (0..burst).for_each(|_| job.carry(1, 0, 1024));
        (0..burst).for_each(|_| job.carry(0, 1, 1024));
    }
    job.carry(1, 0, 100);
    (0..200).for_each(|_| job.carry(2, 0, 1024));
    assert!(job.has_ring(2, 0));
}

#[test]
fn a_rank_serves_new_peers_after_many_were_disconnected_with_cells_in_hand() {
    let mut job = Job::new(12, &SMALL);
    for peer in 1..12 {
        for len in [1024, 100].repeat(20) {
            job.carry(0, peer, len);
            job.carry(peer, 0, len);
        }
        job.carry(peer, 0, 100);
        drive(&mut job.nodes[..1], |nodes| {
            nodes[0].transports.disconnect(Rank(peer as u32)) == Disconnect::Done
        });
    }
}

#[test]
fn a_sender_that_sleeps_for_room_is_woken_when_there_is_some() {
    for (rings, len) in [("0", 8), ("0", 1000), ("1", 8), ("1", 1000)] {
        let mut job =
            Job::new(2, &[&SMALL[..1], &[("btl_sm_fbox_max", rings)], &SMALL[2..]].concat());
        (0..20).for_each(|_| job.carry(0, 1, len));
        while job.try_send(0, 1, len) {}
        job.poll(0);
        job.nodes[0].transports.arm();
        assert!(!job.nodes[0].is_woken(0));
        job.poll(1);
        assert!(job.nodes[0].is_woken(60));
        let rail = job.rail(0, 1);
        insist(&mut job.nodes, |transports| {
            transports.try_send_bytes(rail, Kind(0), &[], &[0; 1000])
        });
    }
}
