//! The collectives on many ranks in one thread, over a seeded network that misbehaves.

use ironrail_btl::sim::{Faults, Network};
use ironrail_btl::{Flags, Properties, Transports};
use ironrail_coll::{Config, Error, Executor, Run, Team};
use ironrail_mca::{Registry, Settings};
use ironrail_pml::{Buffer, Context, Pml};
use ironrail_rte::Rank;

struct Member {
    pml: Pml,
    team: Team,
    executor: Executor,
}

impl Member {
    fn barrier(&mut self) -> Run {
        self.executor.barrier(&mut self.team, &mut self.pml)
    }

    fn broadcast(&mut self, bytes: &mut [u8], root: u32) -> Result<Run, Error> {
        let buffer = Buffer::bytes(bytes.as_mut_ptr(), bytes.len());
        // SAFETY: each test keeps its buffers, untouched, until the job has settled.
        unsafe { self.executor.broadcast(&mut self.team, &mut self.pml, buffer, root) }
    }
}

struct Job {
    /// By rank in the team, which is the reverse of the job's order.
    members: Vec<Member>,
    network: Network,
}

impl Job {
    fn new(size: u32) -> Self {
        let network = Network::new(size.into(), Faults { busy: 20, late: 50, no_registration: 10 });
        let mut registry = Registry::new(Settings::new());
        let (pml_config, config) =
            (ironrail_pml::Config::resolve(&mut registry), Config::resolve(&mut registry));
        let mut properties = Properties::new("sim");
        (properties.flags, properties.eager_limit, properties.max_send_size) =
            (Flags::all(), 100, 64);
        let reversed = move |rank| Rank(size - 1 - rank);
        let member = |rank| {
            let mut transports = Transports::new(reversed(rank));
            for rail in 0..2 {
                transports.add(network.module(reversed(rank), rail, properties.clone())).unwrap();
            }
            // Every simulated rank has the same address.
            let address = transports.address();
            Member {
                pml: Pml::new(&pml_config, transports, size, move |_| Ok(address.clone())).unwrap(),
                team: Team::new(&config, Context(1), rank, size, reversed).unwrap(),
                executor: Executor::new(),
            }
        };
        Self { members: (0..size).map(member).collect(), network }
    }

    fn settle(&mut self) {
        for _ in 0..10_000 {
            let mut happened = false;
            for member in &mut self.members {
                happened |= member.pml.progress() | member.executor.progress(&mut member.pml);
            }
            if !happened
                && self.network.is_quiet()
                && self.members.iter().all(|member| member.pml.is_flushed())
            {
                return;
            }
        }
        panic!("the job hangs");
    }

    fn assert_clean(&self) {
        assert!(
            self.members.iter().all(|member| member.pml.is_clean() && member.executor.is_idle())
        );
        assert_eq!(self.network.registrations(), 0);
    }
}

fn sizes() -> impl Iterator<Item = u32> {
    (1..=33).chain([1000, 4096])
}

#[test]
fn nobody_leaves_a_barrier_before_the_last_rank_enters() {
    for size in sizes() {
        let mut job = Job::new(size);
        for late in (0..size as usize).step_by(if size > 33 { 2777 } else { 1 }) {
            let start =
                |(rank, member): (usize, &mut Member)| (rank != late).then(|| member.barrier());
            let mut runs: Vec<_> = job.members.iter_mut().enumerate().map(start).collect();
            job.settle();
            for (member, run) in job.members.iter_mut().zip(&runs) {
                assert!(run.as_ref().is_none_or(|run| member.executor.take(run).is_none()));
            }
            runs[late] = Some(job.members[late].barrier());
            job.settle();
            for (member, run) in job.members.iter_mut().zip(runs) {
                assert_eq!(member.executor.take(&run.unwrap()), Some(Ok(())));
            }
        }
        job.assert_clean();
    }
}

#[test]
fn broadcasts_from_every_root_at_once_keep_apart() {
    let message = |root: u32| (0..root * 37 % 300).map(|at| (at + root) as u8).collect::<Vec<_>>();
    for size in sizes() {
        let mut job = Job::new(size);
        let mut started = Vec::new();
        for root in (0..size).rev().step_by(if size > 33 { 1500 } else { 1 }) {
            for (rank, member) in job.members.iter_mut().enumerate() {
                let mut bytes = message(root);
                if rank != root as usize {
                    bytes.fill(0xFF);
                }
                started.push((rank, root, member.broadcast(&mut bytes, root).unwrap(), bytes));
            }
        }
        job.settle();
        for (rank, root, run, bytes) in started {
            assert_eq!(job.members[rank].executor.take(&run), Some(Ok(())));
            assert_eq!(bytes, message(root));
        }
        job.assert_clean();
    }
}

#[test]
fn a_bad_root_and_a_short_buffer_are_errors() {
    let mut job = Job::new(2);
    assert_eq!(
        job.members[0].broadcast(&mut [], 2).err(),
        Some(Error::NoSuchRank { rank: 2, size: 2 })
    );
    let (mut long, mut short) = ([1; 500], [0; 10]);
    let runs = [job.members[0].broadcast(&mut long, 0), job.members[1].broadcast(&mut short, 0)]
        .map(Result::unwrap);
    job.settle();
    assert_eq!(job.members[0].executor.take(&runs[0]), Some(Ok(())));
    assert_eq!(
        job.members[1].executor.take(&runs[1]),
        Some(Err(Error::Truncated { sent: 500, room: 10 }))
    );
    job.assert_clean();
}
