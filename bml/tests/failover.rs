//! Frames, puts, gets and atomics over simulated rails that fail at every step.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ironrail_bml::{Bml, Endpoints, Garbled, User, UserId};
use ironrail_btl::sim::{Faults, Network, Outage};
use ironrail_btl::{
    Access, Atomic, Flags, Frame, Local, Operation, Properties, Rail, Registration, Remote, Stage,
    Transports,
};
use ironrail_rte::Rank;

const STEP: Duration = Duration::from_millis(5);
const OUTAGES: [Outage; 4] =
    [Outage::Silent, Outage::From(Rank(0)), Outage::From(Rank(1)), Outage::Broken];
const WORDS: usize = 40;

#[derive(Default)]
struct Recorder {
    frames: Vec<u8>,
    ended: Vec<(u32, Stage)>,
}

impl User for Recorder {
    fn id() -> UserId {
        UserId::outside(0)
    }

    fn receive(&mut self, frame: Frame<'_>) -> Result<(), Garbled> {
        assert_eq!(frame.payload, vec![frame.header[0]; usize::from(frame.header[0]) * 7 % 100]);
        self.frames.push(frame.header[0]);
        Ok(())
    }

    fn complete(&mut self, key: u32, stage: Stage) {
        self.ended.push((key, stage));
    }
}

/// Rail 0 is the one in use, and any other is a spare of a less exclusive component.
struct Job {
    ranks: Vec<Bml<Recorder>>,
    network: Network,
    steps: Arc<AtomicU64>,
    /// Each rank's, registered with rail 0.
    memory: Vec<(Box<[u64; WORDS]>, Registration)>,
}

impl Job {
    fn new(size: u32, rails: u8, seed: u64) -> Self {
        let (network, steps) = (
            Network::new(seed, Faults { busy: 20, late: 30, no_registration: 0 }),
            Arc::new(AtomicU64::new(0)),
        );
        let open = |rank| {
            let mut transports = Transports::new(Rank(rank));
            for rail in 0..rails {
                let mut properties = Properties::new(["sim", "spare"][usize::from(rail)]);
                (properties.flags, properties.max_send_size, properties.exclusivity) =
                    (Flags::all(), 100, (9 - rail).into());
                transports.add(network.module(Rank(rank), rail, properties).recovering()).unwrap();
            }
            transports
        };
        let transports: Vec<_> = (0..size).map(open).collect();
        let addresses: Arc<[_]> = transports.iter().map(Transports::address).collect();
        let start =
            |transports| {
                let (addresses, steps) = (addresses.clone(), steps.clone());
                let mut endpoints = Endpoints::new(transports, size, move |peer| {
                    Ok(addresses[peer.0 as usize].clone())
                });
                endpoints.set_clock(Arc::new(move || STEP * steps.load(Relaxed) as u32));
                Bml::new(endpoints, Recorder::default())
            };
        let mut job = Self {
            ranks: transports.into_iter().map(start).collect(),
            network,
            steps,
            memory: Vec::new(),
        };
        for rank in 0..size as usize {
            let (mut words, rail) =
                (Box::new([rank as u64; WORDS]), job.rail(rank, usize::from(rank == 0)));
            // SAFETY: the memory is dropped after the ranks.
            let registered = unsafe {
                job.endpoints(rank).module(rail).register(
                    words.as_mut_ptr().cast(),
                    8 * WORDS,
                    Access::all(),
                )
            };
            job.memory.push((words, registered.unwrap()));
        }
        job
    }

    fn endpoints(&mut self, rank: usize) -> &mut Endpoints {
        self.ranks[rank].first_mut().1
    }

    fn rail(&mut self, from: usize, to: usize) -> Rail {
        self.endpoints(from).connect(Rank(to as u32)).unwrap().primary_rail()
    }

    fn step(&mut self) -> u64 {
        self.ranks.iter_mut().for_each(|rank| _ = rank.progress());
        let step = self.steps.fetch_add(1, Relaxed);
        assert!(step < 100_000, "the job hangs");
        step
    }

    fn failure(&self) -> Option<String> {
        self.ranks.iter().find_map(|rank| rank.endpoints().failure()).map(ToString::to_string)
    }

    fn local(&mut self, rank: usize, first: usize, words: usize) -> Local {
        let (memory, registration) = &mut self.memory[rank];
        Local {
            base: memory[first..].as_mut_ptr().cast(),
            len: 8 * words,
            registration: *registration,
        }
    }

    fn remote(&mut self, rank: usize, first: usize) -> Remote {
        Remote { address: self.local(rank, first, 0).base as u64, key: self.memory[rank].1.key }
    }

    fn start(&mut self, (from, to): (usize, usize), operation: Operation, key: u32) -> bool {
        let rail = self.rail(from, to);
        // SAFETY: the memory is registered, and each operation has words of its own or is an atomic.
        unsafe { self.endpoints(from).start(rail, operation, Recorder::id().token(key)) }.is_ok()
    }

    /// Rank 0 sends frames, a put and a get to rank 1, which sends frames back. `before` runs before each step.
    /// Returns how many steps that took.
    fn exchange(&mut self, mut before: impl FnMut(&Network, u64)) -> u64 {
        const FRAMES: u8 = 12;
        let mut operations = vec![
            Operation::Put(self.local(0, 0, 20), self.remote(1, 0)),
            Operation::Get(self.local(0, 20, 20), self.remote(1, 20)),
        ];
        let (mut sent, mut step) = ([0; 2], 0);
        while self.ranks.iter().any(|rank| rank.first().frames.len() < FRAMES.into())
            || self.ranks[0].first().ended.len() < 2
        {
            before(&self.network, step);
            for from in (0..2).filter(|&from| sent[from] < FRAMES).collect::<Vec<_>>() {
                let (rail, payload) = (
                    self.rail(from, 1 - from),
                    vec![sent[from]; usize::from(sent[from]) * 7 % 100],
                );
                sent[from] += u8::from(
                    self.endpoints(from)
                        .am_send_bytes(rail, Recorder::id().kind(0), &[sent[from]], &payload)
                        .is_ok(),
                );
            }
            let key = operations.len() as u32;
            operations.pop_if(|operation| sent[0] > 4 && self.start((0, 1), *operation, key));
            step = self.step() + 1;
            assert_eq!(self.failure(), None);
        }
        self.network.set_outage(0, None);
        while !(0..2).all(|rank| self.is_idle_and_up(rank)) {
            self.step();
        }
        assert!(self.ranks.iter().all(|rank| rank.first().frames == Vec::from_iter(0..FRAMES)));
        assert_eq!(self.ranks[0].first().ended.len(), 2);
        assert!(
            self.memory.iter().all(|(words, _)| words[..20] == [0; 20] && words[20..] == [1; 20])
        );
        step
    }

    fn is_idle_and_up(&self, rank: usize) -> bool {
        let (bml, peer) = (&self.ranks[rank], Rank(1 - rank as u32));
        !bml.has_work()
            && !bml.endpoints().transports().has_work()
            && bml.endpoints().endpoint(peer).unwrap().rails()[0].is_up
    }
}

#[test]
fn a_rail_that_fails_at_any_step_loses_doubles_and_reorders_nothing_and_is_taken_back() {
    for (seed, outage) in (0..6).flat_map(|seed| OUTAGES.map(|outage| (seed, outage))) {
        for cut in 0..Job::new(2, 2, seed).exchange(|_, _| ()) {
            Job::new(2, 2, seed)
                .exchange(|network, step| network.set_outage(0, (step >= cut).then_some(outage)));
        }
    }
}

#[test]
fn the_only_rail_may_fail_for_a_while() {
    for outage in OUTAGES {
        for cut in 0..Job::new(2, 1, 1).exchange(|_, _| ()) {
            Job::new(2, 1, 1).exchange(|network, step| {
                network.set_outage(0, (cut..cut + 300).contains(&step).then_some(outage))
            });
        }
    }
}

#[test]
fn rails_may_fail_during_a_failover() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut job = Job::new(2, 2, seed);
        job.exchange(|network, step| {
            if step < 8 || random.u8(..40) == 0 {
                network.set_outage(random.u8(..2), OUTAGES.get(random.usize(..7)).copied());
            }
        });
    }
}

#[test]
fn a_peer_is_lost_only_when_no_path_has_worked_for_the_stated_time() {
    let mut job = Job::new(2, 2, 1);
    job.exchange(|_, _| ());
    (0..2).for_each(|rail| job.network.set_outage(rail, Some(Outage::Broken)));
    let cut = job.step();
    while job.failure().is_none() {
        job.step();
    }
    assert_eq!((STEP * (job.step() - cut) as u32).as_secs(), 30);
    assert!(
        job.failure().unwrap().ends_with("its rail has failed; no other path works"),
        "{:?}",
        job.failure()
    );
}

/// Ranks 0 and 2 add to a word of rank 1. Returns how the job failed, if it did.
fn count_up(seed: u64, outage: Outage, during: std::ops::Range<u64>) -> Option<String> {
    const EACH: usize = 6;
    let (mut job, mut started) = (Job::new(3, 2, seed), [0; 3]);
    let add = Operation::Atomic(job.remote(1, 0), Atomic::FetchAdd(1));
    while [0, 2].iter().any(|&rank| job.ranks[rank].first().ended.len() < EACH) {
        let step = job.step();
        job.network.set_outage(0, during.contains(&step).then_some(outage));
        for rank in [0, 2] {
            if started[rank] < EACH && started[rank] == job.ranks[rank].first().ended.len() {
                started[rank] +=
                    usize::from(job.failure().is_none() && job.start((rank, 1), add, 0));
            }
        }
        if job.failure().is_some() {
            assert!(
                job.memory[1].0[0] <= 1 + (started[0] + started[2]) as u64,
                "an atomic was repeated"
            );
            return job.failure();
        }
    }
    let mut old: Vec<_> =
        job.ranks.iter().flat_map(|rank| &rank.first().ended).map(|ended| ended.1).collect();
    old.sort_by_key(|stage| if let Stage::Fetched(old) = *stage { old } else { 0 });
    assert_eq!(old, (1..=2 * EACH as u64).map(Stage::Fetched).collect::<Vec<_>>());
    None
}

#[test]
fn an_atomic_is_carried_out_once_or_else_is_an_error() {
    let (mut survived, mut lost) = (0, 0);
    for (seed, outage) in (0..4).flat_map(|seed| OUTAGES.map(|outage| (seed, outage))) {
        for cut in 0..20 {
            // A rail that is only silent can still bring the result when it returns.
            let brief = count_up(seed, outage, cut..cut + 1000);
            assert!(brief.is_none() || outage == Outage::Broken, "{brief:?}");
            match (cut % 5 == 0).then(|| count_up(seed, outage, cut..u64::MAX)) {
                Some(Some(error)) => {
                    lost +=
                        usize::from(error.contains("the result of an atomic") || panic!("{error}"))
                }
                Some(None) => survived += 1,
                None => {}
            }
        }
    }
    assert!(survived > 10 && lost > 0, "{survived} {lost}");
}
