//! Simulated ranks, and teams of them.

use std::sync::Arc;

use ironrail_btl::sim::{Faults, Network};
use ironrail_btl::{Flags, Properties, Transports};
use ironrail_coll::{Call, Config, Error, Executor, Members, Run, Team};
use ironrail_mca::{Registry, Settings};
use ironrail_pml::{Context, Pml};
use ironrail_rte::Rank;

/// Which node a rank of the job is on.
pub(crate) type Placement = fn(u32) -> u32;

pub(crate) const APART: Placement = |rank| rank;
/// In blocks, in turns, and unevenly with some ranks alone.
pub(crate) const SHARED: [Placement; 3] =
    [|rank| rank / 4, |rank| rank % 3, |rank| (rank * rank / 7) % 6];

pub(crate) fn registry(settings: &[(&str, &str)]) -> Registry {
    let mut all = Settings::new();
    settings.iter().for_each(|(name, value)| _ = all.set(name, *value));
    Registry::new(all)
}

pub(crate) fn config(settings: &[(&str, &str)], placement: Placement) -> Config {
    let mut registry = registry(settings);
    let mut config = Config::resolve(&mut registry);
    registry.check().unwrap();
    assert_eq!(registry.warnings(), [""; 0]);
    config.set_nodes(Arc::new(move |rank| placement(rank.0)));
    config
}

/// The values of an operation's algorithm parameter, and its name.
pub(crate) fn algorithms(operation: &str) -> (Vec<String>, String) {
    let (mut registry, name) = (registry(&[]), format!("coll_nbc_{operation}_algorithm"));
    Config::resolve(&mut registry);
    let found = registry.parameters().find(|parameter| parameter.name == name);
    (found.map(|parameter| parameter.choices.clone()).unwrap_or_default(), name)
}

/// Counts down from a rank of the job, so that a team's rank is not mistaken for the job's.
struct Descending {
    first: u32,
    size: u32,
}

impl Members for Descending {
    fn size(&self) -> u32 {
        self.size
    }

    fn member(&self, rank: u32) -> Rank {
        Rank(self.first - rank)
    }
}

pub(crate) struct Member {
    pub(crate) pml: Pml,
    pub(crate) executor: Executor,
}

impl Member {
    pub(crate) fn start(&mut self, team: &mut Team, call: Call) -> Result<Run, Error> {
        // SAFETY: each test keeps its buffers, untouched, until the job has settled.
        unsafe { self.executor.start(team, &mut self.pml, call) }
    }

    fn progress(&mut self) -> bool {
        let mut happened = self.pml.progress() | self.executor.progress(&mut self.pml);
        while let Some(mut job) = self.executor.take_job() {
            // SAFETY: the executor is alive, and the tests' functions keep to their arguments.
            unsafe { job.run() };
            self.executor.finish_job(job);
            happened = true;
        }
        happened
    }
}

pub(crate) struct Job {
    /// In the reverse of the job's order, as in its teams.
    pub(crate) members: Vec<Member>,
    pub(crate) network: Network,
    contexts: u32,
}

impl Job {
    pub(crate) fn new(size: u32) -> Self {
        let network = Network::new(size.into(), Faults { busy: 20, late: 50, no_registration: 10 });
        let config = ironrail_pml::Config::resolve(&mut registry(&[]));
        let mut properties = Properties::new("sim");
        (properties.flags, properties.eager_limit, properties.max_send_size) =
            (Flags::all(), 100, 256);
        let member = |rank| {
            let mut transports = Transports::new(Rank(rank));
            for rail in 0..if size > 33 { 1 } else { 2 } {
                transports.add(network.module(Rank(rank), rail, properties.clone())).unwrap();
            }
            // Every simulated rank has the same address.
            let address = transports.address();
            let mut pml =
                Pml::new(&config, transports, size, move |_| Ok(address.clone())).unwrap();
            pml.set_clock(Default::default);
            Member { pml, executor: Executor::new() }
        };
        Self { members: (0..size).rev().map(member).collect(), network, contexts: 0 }
    }

    /// Each member's view of a new team of all.
    pub(crate) fn teams(&mut self, config: &Config) -> Vec<Team> {
        self.contexts += 1;
        (0..self.members.len() as u32).map(|rank| self.view(config, rank)).collect()
    }

    /// One member's view of the last of those teams.
    pub(crate) fn view(&self, config: &Config, rank: u32) -> Team {
        let size = self.members.len() as u32;
        Team::new(
            config,
            Context(self.contexts),
            rank,
            Arc::new(Descending { first: size - 1, size }),
        )
        .unwrap()
    }

    /// The same with two sides, of which the first has `split` members.
    pub(crate) fn sides(&mut self, config: &Config, split: u32) -> Vec<Team> {
        self.contexts += 1;
        let size = self.members.len() as u32;
        let first = Arc::new(Descending { first: size - 1, size: split });
        let second = Arc::new(Descending { first: size - 1 - split, size: size - split });
        let view = |member: u32| {
            let (rank, local, remote) = if member < split {
                (member, &first, &second)
            } else {
                (member - split, &second, &first)
            };
            Team::between(config, Context(self.contexts), rank, local.clone(), remote.clone())
                .unwrap()
        };
        (0..size).map(view).collect()
    }

    pub(crate) fn start(
        &mut self,
        teams: &mut [Team],
        mut call: impl FnMut(usize) -> Call,
    ) -> Vec<Run> {
        let members = self.members.iter_mut().zip(teams).enumerate();
        members.map(|(at, (member, team))| member.start(team, call(at)).unwrap()).collect()
    }

    pub(crate) fn settle(&mut self) {
        for _ in 0..100_000 {
            let happened =
                self.members.iter_mut().fold(false, |any, member| member.progress() | any);
            if !happened
                && self.network.is_quiet()
                && self.members.iter().all(|member| member.pml.is_flushed())
            {
                return;
            }
        }
        panic!("the job never comes to rest");
    }

    pub(crate) fn outcomes(&mut self, runs: &[Run]) -> Vec<Result<(), Error>> {
        let take =
            |(member, run): (&mut Member, _)| member.executor.take(run).expect("the run hangs");
        self.members.iter_mut().zip(runs).map(take).collect()
    }

    /// One collective, which must succeed.
    pub(crate) fn run(&mut self, teams: &mut [Team], call: impl FnMut(usize) -> Call) {
        let runs = self.start(teams, call);
        self.settle();
        self.outcomes(&runs).into_iter().for_each(Result::unwrap);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(
                self.members
                    .iter()
                    .all(|member| member.pml.is_clean() && member.executor.is_idle())
            );
            assert_eq!(self.network.registrations(), 0);
        }
    }
}
