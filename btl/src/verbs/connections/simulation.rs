//! Many ranks keep their connections over a network that loses, repeats and reorders datagrams.

use std::collections::HashMap;

use super::*;
use crate::verbs::sizing::connections_by_device;

const STEP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Default, PartialEq)]
enum Pair {
    #[default]
    None,
    Made,
    Connected,
    Open,
    Draining,
}

#[derive(Default)]
struct End {
    rank: usize,
    pair: Pair,
    /// How many times it has had queue pairs, which names them.
    made: u32,
    /// The peer's, as last offered and as connected to.
    offered: u32,
    connected_to: u32,
    activity: u32,
}

/// One rank's queue pairs, and the datagrams that it has sent: to whom, with which queue pairs.
#[derive(Default)]
struct Adapter {
    ends: Vec<End>,
    pairs: usize,
    may_abort: bool,
    outbox: Vec<(usize, u32, Message)>,
}

impl Port for Adapter {
    fn send(&mut self, to: Endpoint, message: Message) -> bool {
        let end = &self.ends[to.0 as usize];
        self.outbox.push((end.rank, end.made, message));
        true
    }

    fn make_pairs(&mut self, peer: Endpoint, _: bool) -> Result<(), Shortage> {
        let end = &mut self.ends[peer.0 as usize];
        assert!(end.pair == Pair::None);
        (end.pair, end.made, self.pairs) = (Pair::Made, end.made + 1, self.pairs + 1);
        Ok(())
    }

    fn connect_pairs(&mut self, peer: Endpoint) {
        let end = &mut self.ends[peer.0 as usize];
        (end.pair, end.connected_to) = (Pair::Connected, end.offered);
    }

    fn open(&mut self, peer: Endpoint) {
        self.ends[peer.0 as usize].pair = Pair::Open;
    }

    fn drain(&mut self, peer: Endpoint) -> bool {
        std::mem::replace(&mut self.ends[peer.0 as usize].pair, Pair::Draining) == Pair::Draining
    }

    fn dismantle(&mut self, peer: Endpoint, aborted: Option<u64>) {
        assert!(aborted.is_none() || self.may_abort, "nothing has failed");
        self.ends[peer.0 as usize].pair = Pair::None;
    }

    fn is_dismantled(&mut self, _: Endpoint) -> bool {
        self.pairs -= 1;
        true
    }

    fn has_left(&self, _: Endpoint) -> bool {
        false
    }

    fn activity(&self, peer: Endpoint) -> u32 {
        self.ends[peer.0 as usize].activity
    }

    fn stands_still(&mut self, _: Endpoint) -> bool {
        false
    }
}

struct Process {
    connections: Connections,
    adapter: Adapter,
    endpoints: HashMap<usize, Endpoint, rustc_hash::FxBuildHasher>,
    /// The peers that it has a frame for.
    unsent: Vec<Endpoint>,
}

impl Process {
    fn endpoint(&mut self, rank: usize) -> Endpoint {
        *self.endpoints.entry(rank).or_insert_with(|| {
            self.connections.add();
            self.adapter.ends.push(End { rank, ..End::default() });
            Endpoint(self.adapter.ends.len() as u32 - 1)
        })
    }

    fn end(&self, rank: usize) -> &End {
        &self.adapter.ends[self.endpoints[&rank].0 as usize]
    }
}

struct Job {
    ranks: Vec<Process>,
    limit: usize,
    /// In percent: datagrams that are lost, and those that come again later.
    loss: u8,
    network: Vec<(usize, usize, u32, Message)>,
    random: fastrand::Rng,
    now: Duration,
    /// A rank that does not poll.
    stopped: Option<usize>,
    /// Whether all datagrams from one rank to another are lost.
    is_cut: fn(usize, usize) -> bool,
}

impl Job {
    fn new(size: usize, limit: usize, loss: u8, seed: u64) -> Self {
        let process = |_| Process {
            connections: Connections::new(limit),
            adapter: Adapter::default(),
            endpoints: HashMap::default(),
            unsent: Vec::new(),
        };
        let (ranks, random) = ((0..size).map(process).collect(), fastrand::Rng::with_seed(seed));
        let (network, now) = (Vec::new(), Duration::ZERO);
        Self { ranks, limit, loss, network, random, now, stopped: None, is_cut: |_, _| false }
    }

    /// What the layer above does with a link that has stalled.
    fn abort_and_redial(&mut self, rank: usize, peer: usize) {
        let (peer, Process { connections, adapter, .. }) =
            (self.ranks[rank].endpoint(peer), &mut self.ranks[rank]);
        adapter.may_abort = true;
        connections.abort(adapter, peer, connections.epoch(peer) + 1);
        connections.redial(peer, self.now);
    }

    fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        self.run_until(|job| job.now >= end);
    }

    fn send(&mut self, from: usize, to: usize) {
        let endpoint = self.ranks[from].endpoint(to);
        self.ranks[from].unsent.push(endpoint);
    }

    fn step(&mut self) {
        self.now += STEP;
        for datagram @ (from, to, pairs, message) in std::mem::take(&mut self.network) {
            self.network.extend((self.random.u8(..100) < self.loss).then_some(datagram));
            if self.random.u8(..100) >= self.loss
                && self.stopped != Some(to)
                && !(self.is_cut)(from, to)
            {
                let (from, Process { connections, adapter, .. }) =
                    (self.ranks[to].endpoint(from), &mut self.ranks[to]);
                if connections.is_offer(from, &message) {
                    adapter.ends[from.0 as usize].offered = pairs;
                }
                connections.receive(adapter, from, message, self.now);
            }
        }
        for rank in (0..self.ranks.len()).filter(|&rank| self.stopped != Some(rank)) {
            let mut unsent = std::mem::take(&mut self.ranks[rank].unsent);
            unsent.retain(|&to| {
                let ours = &self.ranks[rank].adapter.ends[to.0 as usize];
                let is_open = ours.pair == Pair::Open;
                if is_open {
                    let theirs = self.ranks[ours.rank].end(rank);
                    assert!(
                        matches!(theirs.pair, Pair::Connected | Pair::Open | Pair::Draining),
                        "a frame is lost"
                    );
                    assert_eq!((ours.connected_to, theirs.connected_to), (theirs.made, ours.made));
                    self.ranks[rank].adapter.ends[to.0 as usize].activity += 1;
                } else {
                    self.ranks[rank].connections.want(to);
                }
                !is_open
            });
            let process = &mut self.ranks[rank];
            let is_tick = self.now.as_millis().is_multiple_of(TICK.as_millis());
            if is_tick {
                process.connections.tick(&mut process.adapter);
            }
            if is_tick || process.connections.has_work() {
                process.connections.progress(&mut process.adapter, self.now);
            }
            assert!(process.adapter.pairs <= self.limit);
            self.network.extend(
                process
                    .adapter
                    .outbox
                    .drain(..)
                    .map(|(to, pairs, message)| (rank, to, pairs, message)),
            );
            process.unsent = unsent;
        }
    }

    fn unsent(&self) -> usize {
        self.ranks.iter().map(|rank| rank.unsent.len()).sum()
    }

    fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        while !is_done(self) {
            self.step();
            assert!(self.now < Duration::from_secs(120), "{} frames never leave", self.unsent());
        }
    }
}

#[test]
fn any_pattern_completes_under_any_limit() {
    for seed in 0..150 {
        let (size, limit) = (2 + seed as usize % 9, 2 + seed as usize % 4);
        let mut job = Job::new(size, limit, [0, 10, 30][seed as usize / 50], seed);
        for _ in 0..200 {
            let (from, to) = (job.random.usize(..size), job.random.usize(..size));
            job.send(from, to);
            (0..job.random.u8(..4)).for_each(|_| job.step());
        }
        job.run_until(|job| {
            job.unsent() == 0 && job.ranks.iter().all(|rank| !rank.connections.has_work())
        });
    }
}

/// The other nodes' ranks exchange only with this node's, since nothing else bears on its queue pairs.
#[test]
fn an_all_to_all_of_4096_ranks_fits_the_queue_pairs_of_a_node() {
    const NODE: usize = 128;
    const QUEUE_PAIRS: usize = 131_072;
    let mut job = Job::new(4096, connections_by_device(QUEUE_PAIRS as u32, NODE as u32, 1), 1, 1);
    for (near, far) in (0..NODE).flat_map(|near| (NODE..4096).map(move |far| (near, far))) {
        job.send(near, far);
        job.send(far, near);
    }
    let mut most = 0;
    job.run_until(|job| {
        // Each rank has one more for its datagrams.
        most = most.max(job.ranks[..NODE].iter().map(|rank| rank.adapter.pairs + 1).sum());
        job.unsent() == 0
    });
    assert!((QUEUE_PAIRS / 2..QUEUE_PAIRS).contains(&most), "{most}");
}

#[test]
fn a_busy_peer_keeps_its_connection_while_others_come_and_go() {
    let mut job = Job::new(40, 2, 0, 1);
    job.send(0, 1);
    job.run_until(|job| job.unsent() == 0);
    for other in 2..40 {
        if other % 2 == 0 {
            job.send(0, other)
        } else {
            job.send(other, 0)
        }
        job.run_until(|job| job.unsent() == 0 || (0..20).map(|_| job.send(0, 1)).count() == 0);
    }
    assert_eq!(job.ranks[0].end(1).made, 1);
}

#[test]
fn a_stopped_peer_keeps_no_other_waiting() {
    let mut job = Job::new(6, 2, 0, 1);
    job.stopped = Some(1);
    (1..6).for_each(|to| job.send(0, to));
    job.run_until(|job| job.unsent() == 1);
    job.stopped = None;
    job.run_until(|job| job.unsent() == 0);
}

#[test]
fn a_peer_that_is_heard_but_hears_nothing_counts_as_silent() {
    let mut job = Job::new(2, 2, 0, 1);
    job.is_cut = |from, _| from == 0;
    job.abort_and_redial(1, 0);
    job.send(0, 1);
    job.run_for(12 * TICK);
    assert!(job.ranks[0].connections.silent().any(|(_, ticks)| ticks >= 10));
}

#[test]
fn links_that_are_cut_again_while_they_reopen_keep_no_other_waiting() {
    let cuts: [fn(usize, usize) -> bool; 3] =
        [|from, to| from == 0 && to < 3, |from, to| to == 0 && from < 3, |from, to| from + to < 3];
    for (is_cut, steps) in cuts.into_iter().flat_map(|cut| (0..6).map(move |steps| (cut, steps))) {
        let mut job = Job::new(4, 2, 0, 1);
        [(0, 1), (1, 0), (0, 2), (2, 0)].into_iter().for_each(|(a, b)| job.abort_and_redial(a, b));
        job.run_for(steps * STEP);
        job.is_cut = is_cut;
        job.run_for(TICK);
        // One that has opened is left to the layer above.
        if (1..3).all(|peer| job.ranks[0].end(peer).pair != Pair::Open) {
            job.send(0, 3);
            job.run_for(8 * TICK);
            assert_eq!(job.unsent(), 0, "after {steps} steps");
        }
    }
}

#[test]
fn peers_that_wait_for_room_on_a_dead_port_fall_silent_together() {
    let mut job = Job::new(9, 2, 0, 1);
    job.is_cut = |_, _| true;
    (1..9).for_each(|to| job.send(0, to));
    job.run_for(8 * TICK);
    assert_eq!(job.ranks[0].connections.silent().filter(|&(_, ticks)| ticks >= 4).count(), 8);
}

/// An adapter takes long over each queue pair, and a rank that answers nobody meanwhile looks like a cut rail.
#[test]
fn one_poll_makes_only_a_few_queue_pairs() {
    let mut job = Job::new(200, 400, 0, 1);
    (1..200).for_each(|to| job.send(0, to));
    job.step();
    assert!((1..=16).contains(&job.ranks[0].adapter.pairs));
    job.run_until(|job| job.unsent() == 0);
}
