//! Peers that join a running job, and peers that fail, with messages of every protocol in flight.

use std::collections::BTreeSet;

use fastrand::Rng;
use ironrail_btl::Alias;
use ironrail_btl::sim::{Faults, Network, Simulated};
use ironrail_btl::{Flags, Mover, Properties, Transports};
use ironrail_mca::{Registry, Settings};
use ironrail_pml::{Config, Context, Envelope, Error, Mode, Pattern, Pml, RequestId, Tag};
use ironrail_rte::{JobId, Rank};

use crate::job::{Job, Memory, seeds};

const EAGER_LIMIT: usize = 600;
/// One frame, several frames, and two lengths that need a rendezvous.
const LENS: [usize; 5] = [0, 40, EAGER_LIMIT, 3000, 9000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Protocol {
    Eager,
    Synchronous,
    Copy,
    Put,
    Get,
}

/// What a seed decides for all modules.
#[derive(Clone, Copy)]
struct Hardware {
    rails: u8,
    flags: Flags,
    mover: Mover,
}

impl Hardware {
    fn module(self, network: &Network, rank: Rank, rail: u8) -> Simulated {
        let mut properties = Properties::new("sim");
        (properties.flags, properties.eager_limit) = (self.flags, EAGER_LIMIT);
        (properties.rndv_eager_limit, properties.max_send_size) = (500, 256);
        properties.rdma_pipeline_frag_size = 1000;
        network.module(rank, rail, properties).moved_by(self.mover)
    }
}

/// One end of a message.
struct Operation {
    /// The process, by its place in the simulation.
    at: usize,
    /// The other end, by its local rank there.
    peer: Rank,
    tag: u32,
    len: usize,
    is_send: bool,
    protocol: Protocol,
    memory: Memory,
    request: Option<RequestId>,
}

struct Traffic {
    job: Job,
    hardware: Hardware,
    random: Rng,
    unstarted: Vec<Operation>,
    started: Vec<Operation>,
    tags: u32,
    /// Each kind of operation that has ended with a failure, and whether it was a send.
    failed: BTreeSet<(Protocol, bool)>,
    /// Whether a process may lose a peer.
    may_lose: fn(usize, Rank) -> bool,
}

impl Traffic {
    fn new(size: u32, seed: u64, may_lose: fn(usize, Rank) -> bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let hardware = Hardware {
            rails: random.u8(1..3),
            flags: [Flags::all(), Flags::PUT, Flags::empty()][random.usize(..3)],
            mover: [Mover::Device, Mover::Peer][random.usize(..2)],
        };
        let mut settings = Settings::new();
        for budget in ["pml_ob1_eager_budget", "pml_ob1_unexpected_budget"] {
            settings.set(budget, ["0", "2000", "1000000"][random.usize(..3)]);
        }
        let faults = Faults { busy: random.u8(..50), late: random.u8(..70), no_registration: 3 };
        let job =
            Job::new((size, hardware.rails), seed, (faults, settings), |network, rank, rail| {
                hardware.module(network, rank, rail)
            });
        let (unstarted, started, failed) = Default::default();
        Self { job, hardware, random, unstarted, started, tags: 0, failed, may_lose }
    }

    /// Plans messages. Each process comes with the local rank by which the other knows it.
    fn plan(&mut self, (sender, from): (usize, Rank), (receiver, to): (usize, Rank)) {
        for _ in 0..self.random.usize(1..5) {
            let (len, is_scattered) =
                (LENS[self.random.usize(..LENS.len())], self.random.u8(..4) == 0);
            let protocol = match self.hardware.flags {
                _ if len <= EAGER_LIMIT => {
                    [Protocol::Eager, Protocol::Synchronous][self.random.usize(..2)]
                }
                flags if is_scattered || flags.is_empty() => Protocol::Copy,
                Flags::PUT => Protocol::Put,
                _ => Protocol::Get,
            };
            self.tags += 1;
            for (at, peer, is_send) in [(sender, to, true), (receiver, from, false)] {
                let (tag, memory) =
                    (self.tags, Memory::new(len, self.random.usize(..64), is_scattered));
                let memory = if is_send { memory.holding(tag.into()) } else { memory };
                self.unstarted.push(Operation {
                    at,
                    peer,
                    tag,
                    len,
                    is_send,
                    protocol,
                    memory,
                    request: None,
                });
            }
        }
    }

    fn plan_among(&mut self, ranks: u32) {
        for (one, other) in (0..ranks).flat_map(|one| (0..ranks).map(move |other| (one, other))) {
            if one != other {
                self.plan((one as usize, Rank(one)), (other as usize, Rank(other)));
            }
        }
    }

    fn start_one(&mut self) {
        let mut it = self.unstarted.swap_remove(self.random.usize(..self.unstarted.len()));
        let (pml, buffer) = (&mut self.job.ranks[it.at], it.memory.buffer());
        let mode =
            if it.protocol == Protocol::Synchronous { Mode::Synchronous } else { Mode::Standard };
        // SAFETY: the memory is kept, and left alone, until the request has been taken.
        let started = unsafe {
            match it.is_send {
                true => pml.send(it.peer, Envelope::new(Context(0), 0, Tag(it.tag)), buffer, mode),
                false => Ok(Some(pml.receive(pattern(it.tag), buffer))),
            }
        };
        match started {
            Ok(request) => it.request = request,
            Err(Error::Peer(_)) => assert!((self.may_lose)(it.at, it.peer)),
            Err(error) => panic!("{error}"),
        }
        self.started.extend(it.request.is_some().then_some(it));
    }

    /// Starts an operation or lets a process make progress, and checks what that has completed.
    fn step(&mut self) {
        if !self.unstarted.is_empty() && self.random.u8(..3) == 0 {
            return self.start_one();
        }
        let at = self.random.usize(..self.job.ranks.len());
        let pml = &mut self.job.ranks[at];
        pml.progress();
        let lost = pml.failed_peers().to_vec();
        assert!(lost.iter().all(|&peer| (self.may_lose)(at, peer)));
        pml.fail_receives(|asked, _| {
            let is_asked = |it: &&Operation| it.at == at && pattern(it.tag) == asked;
            self.started.iter().find(is_asked).map(|it| it.peer).filter(|peer| lost.contains(peer))
        });
        self.started.retain_mut(|it| {
            let Some(status) =
                it.request.filter(|_| it.at == at).and_then(|id| pml.take(id).unwrap())
            else {
                return true;
            };
            match status.failed_peer() {
                Some(peer) => {
                    assert!(peer == it.peer && lost.contains(&peer));
                    self.failed.insert((it.protocol, it.is_send));
                }
                None => assert!(status.len == it.len && it.memory.holds(it.tag.into(), it.len)),
            }
            it.memory.reuse();
            false
        });
    }

    fn steps(&mut self, most: usize) {
        (0..self.random.usize(..most)).for_each(|_| self.step());
    }

    /// Runs until every operation has ended, and no request, credit or registration is left.
    fn finish(&mut self) {
        let is_over = |_| {
            self.step();
            self.unstarted.is_empty()
                && self.started.is_empty()
                && self.job.network.is_quiet()
                && self.job.ranks.iter().all(Pml::is_clean)
        };
        assert!((0..200_000).any(is_over), "the job hangs, or has leaked");
        assert_eq!(self.job.network.registrations(), 0);
    }

    /// Starts a job of one process, and has it and the first `size` processes add each other.
    fn join(&mut self, size: u32) -> Rank {
        let mut transports = Transports::new(Rank(0));
        for rail in 0..self.hardware.rails {
            transports
                .add(self.hardware.module(&self.job.network, Rank(0), rail).in_job(1))
                .unwrap();
        }
        let config = Config::resolve(&mut Registry::new(Settings::new()));
        let mut joiner = Pml::new(&config, transports, 1, |_| Err("it is alone".into())).unwrap();
        assert_eq!(joiner.add_job(JobId(10), size).unwrap(), Rank(1));
        for (pml, number) in self.job.ranks.iter_mut().zip((1..).map(Rank)) {
            assert_eq!(pml.add_job(JobId(11), 1).unwrap(), Rank(size));
            let [theirs, ours] = [&*pml, &joiner].map(|it| it.transports().address());
            joiner.introduce(number, theirs, Alias { known_as: Rank(size), leads: true });
            pml.introduce(Rank(size), ours, Alias { known_as: number, leads: false });
            joiner.endpoints_mut().connect(number).unwrap();
            pml.endpoints_mut().connect(Rank(size)).unwrap();
        }
        self.job.ranks.push(joiner);
        Rank(size)
    }

    fn plan_with_joiner(&mut self, joiner: Rank, ranks: std::ops::Range<u32>) {
        let joiner = (joiner.0 as usize, joiner);
        for old in ranks.map(|rank| (rank as usize, Rank(1 + rank))) {
            self.plan(old, joiner);
            self.plan(joiner, old);
        }
    }
}

/// Every message has a tag of its own.
fn pattern(tag: u32) -> Pattern {
    Pattern::new(Context(0), Some(0), Some(Tag(tag)))
}

#[test]
fn a_peer_joins_a_running_job_and_another_fails() {
    const VICTIM: Rank = Rank(2);
    let mut failed = BTreeSet::new();
    for seed in seeds() {
        let mut traffic = Traffic::new(3, seed, |at, peer| at == 2 || at < 2 && peer == VICTIM);
        traffic.plan_among(3);
        traffic.steps(100);
        let joiner = traffic.join(3);
        traffic.plan_with_joiner(joiner, 0..2);
        traffic.steps(200);
        (0..2).for_each(|rank| traffic.job.network.cut(Rank(rank), VICTIM));
        traffic.steps(100);
        traffic.plan_among(2);
        traffic.plan_with_joiner(joiner, 0..2);
        traffic.finish();
        failed.append(&mut traffic.failed);
    }
    // Sends and receives of each of the five protocols.
    assert_eq!(failed.len(), 10, "only these were in flight at a failure: {failed:?}");
}
