//! Maps the ranks to the hosts.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use ironrail_rte::SpawnedProgram;
use ironrail_rte::topology::Level;

use super::allocation::Allocation;
use super::host::Host;
use super::hostfile::{self, HostSlots};
use super::selection::{Context, Known, named_hosts};
use super::values::{MAX_RANKS, MAX_RANKS_BY_SSH};
use super::{file, rankfile};
use crate::run::job::{Job, Program, Supervision};
use crate::run::placement::policy::{Dealing, Policy, Ranking};
use crate::run::placement::{Machine, cores::Cores};
use crate::run::spawn::LocalRank;

/// Where a job's ranks run.
#[derive(Default)]
pub(in crate::run) struct Layout {
    /// The hosts that have ranks, each with those ranks.
    pub(in crate::run) hosts: Vec<(Host, Vec<LocalRank>)>,
    /// For each rank, its index in `hosts`.
    pub(in crate::run) host_of: Vec<usize>,
    host_indices: HashMap<Host, usize>,
    /// All hosts that its programs could have used.
    pub(in crate::run) usable_hosts: Vec<HostSlots>,
    /// The slots that other jobs have taken.
    taken: HashMap<Host, u32>,
}

/// What decides where ranks go, besides the hosts that the job names.
pub(in crate::run) struct Mapper<'a> {
    pub(in crate::run) policy: &'a Policy,
    /// This host, which stands for the others wherever their hardware matters.
    pub(in crate::run) machine: &'a Machine,
    pub(in crate::run) allocation: Option<&'a Allocation>,
    pub(in crate::run) default_hostfile: Option<&'a Path>,
}

impl Layout {
    pub(in crate::run) fn host_name(&self, rank: usize) -> &str {
        self.host(rank).name()
    }

    pub(in crate::run) fn host(&self, rank: usize) -> &Host {
        &self.hosts[self.host_of[rank]].0
    }

    pub(in crate::run) fn local_ranks(&self, host: &Host) -> &[LocalRank] {
        self.host_indices.get(host).map_or(&[], |&index| &self.hosts[index].1)
    }

    /// Gives ranks their debuggers and terminals, and checks that the options name ranks of the job.
    pub(in crate::run) fn wrap(&mut self, options: &Supervision) -> Result<(), String> {
        let named = options.wrappers.iter().flat_map(|wrapper| wrapper.0.iter().flatten());
        if let Some(rank) = named.chain(&options.input.0).find(|&&rank| rank >= self.host_of.len())
        {
            return Err(format!(
                "--gdb, --xterm or --stdin names rank {rank}, but the job has {}",
                self.host_of.len()
            ));
        }
        for (ranks, words) in &options.wrappers {
            let all = self.hosts.iter_mut().flat_map(|host| &mut host.1);
            for local in
                all.filter(|local| ranks.as_ref().is_none_or(|ranks| ranks.contains(&local.rank)))
            {
                local.wrapper.splice(..0, words.iter().map(Into::into));
            }
        }
        Ok(())
    }

    fn may_use(&mut self, hosts: &[HostSlots]) {
        let known: HashSet<_> = self.usable_hosts.iter().map(|entry| entry.host.clone()).collect();
        self.usable_hosts.extend(hosts.iter().filter(|it| !known.contains(&it.host)).cloned());
    }

    fn ranks_on(&self, host: &Host) -> u32 {
        self.local_ranks(host).len() as u32 + self.taken.get(host).unwrap_or(&0)
    }

    fn add_rank(&mut self, host: &Host, program: usize, cores: Option<Cores>) {
        let index = match self.host_indices.get(host) {
            Some(&index) => index,
            None => {
                self.hosts.push((host.clone(), Vec::new()));
                *self.host_indices.entry(host.clone()).or_insert(self.hosts.len() - 1)
            }
        };
        self.hosts[index].1.push(LocalRank {
            rank: self.host_of.len(),
            program,
            cores,
            wrapper: Vec::new(),
        });
        self.host_of.push(index);
    }

    /// Fills the slots of the lines in their order, and oversubscribes them evenly if ranks are left over.
    fn fill_slots(
        &mut self,
        lines: &[HostSlots],
        shares: Shares,
        program: usize,
        ranks: u32,
    ) -> Result<(), String> {
        let hosts = hostfile::merge(lines.iter().cloned());
        let indices: HashMap<_, _> =
            hosts.iter().enumerate().map(|(index, entry)| (&entry.host, index)).collect();
        let lines: Vec<_> =
            lines.iter().map(|line| (indices[&line.host], shares.of(line))).collect();
        let mut slots = vec![0u32; hosts.len()];
        lines.iter().for_each(|&(host, share)| slots[host] = slots[host].saturating_add(share));
        let most = |host: usize| match shares.is_capped || slots[host] == 0 {
            true => slots[host].min(hosts[host].max_slots.unwrap_or(u32::MAX)),
            false => hosts[host].max_slots.unwrap_or(u32::MAX),
        };
        let mut counts: Vec<_> = hosts.iter().map(|entry| self.ranks_on(&entry.host)).collect();
        let (mut dealt, mut round) = (Vec::new(), 0u32);
        while dealt.len() < ranks as usize {
            if (0..hosts.len()).all(|host| counts[host] >= most(host)) {
                return Err(format!(
                    "slots, max_slots or --map-by leave room for {} of {ranks} ranks; lower -n or add hosts",
                    dealt.len()
                ));
            }
            let (before, mut quotas) =
                (dealt.len(), Vec::from_iter(slots.iter().map(|all| all.saturating_mul(round))));
            for &(host, share) in &lines {
                quotas[host] = quotas[host].saturating_add(share);
                let room = quotas[host].min(most(host)).saturating_sub(counts[host]);
                let taken = room.min(shares.turn).min(ranks - dealt.len() as u32);
                dealt.extend(std::iter::repeat_n(host, taken as usize));
                counts[host] += taken;
            }
            round += u32::from(dealt.len() == before);
        }
        if let Some(turn) = shares.renumbering {
            let mut seen = vec![0; hosts.len()];
            let mut turns = Vec::from_iter(
                dealt.iter().map(|&host| (seen[host] / turn, host, seen[host] += 1)),
            );
            turns.sort_unstable();
            dealt = turns.into_iter().map(|turn| turn.1).collect();
        }
        dealt.into_iter().for_each(|host| self.add_rank(&hosts[host].host, program, None));
        Ok(())
    }
}

/// A policy, as far as it concerns whole hosts.
#[derive(Clone, Copy)]
struct Shares {
    /// The ranks for each line, regardless of its slots.
    fixed: Option<u32>,
    /// With `PE`, the CPUs of each rank, and how many such ranks fit a host like this one.
    width: (u32, u32),
    /// Whether a host takes its share only once.
    is_capped: bool,
    /// The most ranks that a host takes before the next has its turn.
    turn: u32,
    /// The same for the ranks' numbers, if those follow another order.
    renumbering: Option<u32>,
}

impl Shares {
    const PLAIN: Self =
        Self { fixed: None, width: (1, 0), is_capped: false, turn: u32::MAX, renumbering: None };

    /// A slot is a rank while the cores last. Beyond that, it evidently stands for a core.
    fn of(self, line: &HostSlots) -> u32 {
        let (slots, (cpus, fitting)) = (line.slots(), self.width);
        self.fixed.unwrap_or(slots.min(fitting).max(slots / cpus)).max(1) * slots.min(1)
    }
}

impl Mapper<'_> {
    fn shares(&self) -> Shares {
        let policy = self.policy;
        let parts = || self.machine.count(policy, policy.level.unwrap_or(Level::Node));
        Shares {
            fixed: policy
                .per_part
                .map(|each| each.saturating_mul(parts()))
                .or(policy.per_host)
                .or((policy.dealing == Dealing::Lines).then_some(1)),
            width: policy
                .cpus_per_rank
                .map_or((1, 0), |cpus| (cpus, self.machine.slots(policy) / cpus)),
            is_capped: !policy.oversubscribes.unwrap_or(policy.per_part.is_none()),
            turn: match policy.dealing {
                Dealing::Slots | Dealing::Lines => u32::MAX,
                Dealing::Nodes => 1,
                Dealing::Span => parts(),
            },
            renumbering: match policy.ranking {
                Ranking::AsMapped => None,
                Ranking::By(Level::Node) => Some(1),
                Ranking::Span => Some(parts()),
                Ranking::Slot | Ranking::Fill | Ranking::By(_) => Some(u32::MAX),
            },
        }
    }

    /// The lines of hosts that a program may use, after those of the `layout` so far.
    fn lines(&self, program: &Program, layout: &Layout) -> Result<Vec<HostSlots>, String> {
        let by_default = || {
            self.default_hostfile.map_or(Ok(Vec::new()), |path| file::read(path, hostfile::parse))
        };
        let cores = LazyCell::new(|| self.machine.slots(self.policy));
        let is_named = !program.hosts.is_empty() || program.hostfile.is_some();
        let mut lines = match (self.allocation, self.default_hostfile) {
            (allocation, _) if is_named => {
                let context = Context {
                    known: allocation
                        .map_or(Known::Default(&by_default), |it| Known::Allocation(&it.lines)),
                    is_used: &|host| layout.ranks_on(host) > 0,
                    cores: &|| *cores,
                };
                named_hosts(&program.hosts, program.hostfile.as_deref(), context)?
            }
            (Some(allocation), _) => allocation.lines.clone(),
            (None, Some(_)) => by_default()?,
            (None, None) => vec![HostSlots::new(Host::here(), *cores)],
        };
        lines.retain(|line| !(self.policy.skips_this_host && line.host.is_here()));
        if lines.iter().all(|line| line.slots() == 0) {
            return Err(
                "no host has a slot for the job; name others with --host or --hostfile".into()
            );
        }
        let is_by_host = self.policy.dealing != Dealing::Slots
            || self.policy.per_part.or(self.policy.per_host).is_some()
            || self.policy.cpus_per_rank.is_some();
        let keeps_lines = self.policy.dealing == Dealing::Lines
            || (program.keeps_order || !is_named) && !is_by_host;
        Ok(if keeps_lines { lines } else { hostfile::merge(lines) })
    }

    fn check_size(&self, ranks: usize) -> Result<(), String> {
        match self.allocation {
            None if ranks > MAX_RANKS_BY_SSH as usize => Err(format!(
                "outside a batch system's allocation, a job has at most {MAX_RANKS_BY_SSH} ranks; lower -n"
            )),
            _ if ranks > MAX_RANKS as usize => {
                Err(format!("a job has at most {MAX_RANKS} ranks; lower -n"))
            }
            _ => Ok(()),
        }
    }

    /// For a process that has started the launcher, and is the one rank of its job.
    pub(in crate::run) fn map_adopted(&self) -> Result<Layout, String> {
        let mut layout = Layout::default();
        layout.add_rank(&Host::here(), 0, None);
        let lines = self.lines(&Program::default(), &layout)?;
        layout.may_use(&hostfile::merge(lines));
        Ok(layout)
    }

    /// Places the job's ranks.
    pub(in crate::run) fn map(&self, job: &Job) -> Result<Layout, String> {
        let mut layout = Layout::default();
        let ranks = |program: &Program, all: u32| {
            program.ranks.unwrap_or(if job.programs.len() == 1 { all } else { 1 })
        };
        let first_lines = self.lines(&job.programs[0], &layout)?;
        let Some(path) = &job.rankfile else {
            for (number, program) in job.programs.iter().enumerate() {
                let lines = match number == 0 || program.inherits_hosts {
                    true => first_lines.clone(),
                    false => self.lines(program, &layout)?,
                };
                let mut shares = self.shares();
                if self.allocation.is_some_and(Allocation::has_a_slot_for_each_rank)
                    && program.hosts.is_empty()
                    && program.hostfile.is_none()
                {
                    shares.width = (1, 0);
                }
                let ranks = ranks(
                    program,
                    lines.iter().map(|line| shares.of(line)).fold(0, u32::saturating_add),
                );
                self.check_size(layout.host_of.len() + ranks as usize)?;
                layout.fill_slots(&lines, shares, number, ranks)?;
                layout.may_use(&hostfile::merge(lines));
            }
            return Ok(layout);
        };
        let listed = hostfile::merge(first_lines);
        let lines = file::read(path, |text| rankfile::parse(text, &listed))?;
        let mut lines = lines.into_iter();
        for (number, program) in job.programs.iter().enumerate() {
            for _ in 0..ranks(program, lines.len() as u32) {
                let rank = layout.host_of.len() as u32;
                let Some((_, host, cores)) = lines.next().filter(|line| line.0 == rank) else {
                    return Err(format!("{} has no line for rank {rank}; add one", path.display()));
                };
                layout.add_rank(&host, number, cores);
            }
        }
        self.check_size(layout.host_of.len())?;
        let used = layout
            .hosts
            .iter()
            .map(|(host, ranks)| HostSlots::new(host.clone(), ranks.len() as u32));
        layout.usable_hosts = used.collect();
        Ok(layout)
    }
}

/// Places the ranks of a spawned job, in free slots first, and gives the number for each program. That is the
/// largest of its counts that fits those slots, or else its least. `taken` counts the processes on a host.
pub(in crate::run) fn map_spawned(
    programs: &[SpawnedProgram],
    default_hosts: &[HostSlots],
    taken: impl Fn(&Host) -> u32,
) -> Result<(Layout, Vec<u32>), String> {
    let (mut layout, mut counts) = (Layout::default(), Vec::new());
    for (number, SpawnedProgram { hosts, hostfile, counts: allowed, .. }) in
        programs.iter().enumerate()
    {
        let hostfile = Some(&**hostfile).filter(|path| !path.as_os_str().is_empty());
        let lists = Vec::from_iter(Some(hosts.clone()).filter(|hosts| !hosts.is_empty()));
        let context = Context {
            known: Known::Default(&|| Ok(default_hosts.to_vec())),
            is_used: &|host| taken(host) > 0 || layout.ranks_on(host) > 0,
            cores: &|| ironrail_rte::usable_cpus() as u32,
        };
        let hosts = match lists.is_empty() && hostfile.is_none() {
            true => default_hosts.to_vec(),
            false => hostfile::merge(named_hosts(&lists, hostfile, context)?),
        };
        layout.taken.extend(hosts.iter().map(|entry| (entry.host.clone(), taken(&entry.host))));
        let free = hosts.iter().map(|it| it.slots().saturating_sub(layout.ranks_on(&it.host)));
        let free = free.fold(0, u32::saturating_add);
        let useful = || allowed.iter().copied().filter(|&count| count > 0);
        let count = useful().rfind(|&count| count <= free).or(useful().next()).unwrap_or(0);
        if layout.host_of.len() + count as usize > free.max(MAX_RANKS_BY_SSH) as usize {
            return Err(format!(
                "beyond the free slots, a spawned job has at most {MAX_RANKS_BY_SSH} ranks"
            ));
        }
        layout.fill_slots(&hosts, Shares::PLAIN, number, count)?;
        counts.push(count);
    }
    if layout.host_of.is_empty() {
        return Err("no process was asked for".into());
    }
    Ok((layout, counts))
}
