//! Maps the ranks to the hosts.

use std::collections::{HashMap, HashSet};

use ironrail_rte::SpawnedProgram;

use super::host::Host;
use super::hostfile::{self, HostSlots};
use super::map_by::MapBy;
use super::values::MAX_RANKS;
use super::{file, rankfile};
use crate::run::job::{Job, Program};
use crate::run::{binding::Cores, spawn::LocalRank};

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

    fn may_use(&mut self, hosts: &[HostSlots]) {
        let known: HashSet<_> = self.usable_hosts.iter().map(|entry| entry.host.clone()).collect();
        self.usable_hosts.extend(hosts.iter().filter(|it| !known.contains(&it.host)).cloned());
    }

    fn ranks_on(&self, host: &Host) -> u32 {
        self.local_ranks(host).len() as u32 + self.taken.get(host).unwrap_or(&0)
    }

    fn add_rank(
        &mut self,
        host: &Host,
        program: usize,
        cores: Option<Cores>,
    ) -> Result<(), String> {
        let rank = self.host_of.len();
        if rank == MAX_RANKS as usize {
            return Err(format!("a job has at most {MAX_RANKS} ranks; lower -n"));
        }
        let index = *self.host_indices.entry(host.clone()).or_insert(self.hosts.len());
        if index == self.hosts.len() {
            self.hosts.push((host.clone(), Vec::new()));
        }
        self.hosts[index].1.push(LocalRank { rank, program, cores });
        self.host_of.push(index);
        Ok(())
    }

    /// Fills the slots, and oversubscribes them evenly if ranks are left over.
    fn fill_slots(
        &mut self,
        usable_hosts: &[HostSlots],
        map: MapBy,
        program: usize,
        ranks: u32,
    ) -> Result<(), String> {
        let (mut left, mut round) = (ranks, 1u32);
        while left > 0 {
            let (before, mut open) = (left, false);
            for entry in usable_hosts {
                let slots = slots(entry, map);
                let capped = map.within_slots || map.per_node.is_some();
                let most =
                    entry.max_slots.unwrap_or(u32::MAX).min(if capped { slots } else { u32::MAX });
                let ranks_on = self.ranks_on(&entry.host);
                open |= ranks_on < most;
                let room = slots.saturating_mul(round).min(most).saturating_sub(ranks_on);
                for _ in 0..room.min(if map.by_node { 1 } else { left }).min(left) {
                    self.add_rank(&entry.host, program, None)?;
                    left -= 1;
                }
            }
            if !open {
                return Err(format!(
                    "max_slots or --map-by leaves room for {} of {ranks} ranks; lower -n or add hosts",
                    ranks - left
                ));
            }
            round += u32::from(left == before);
        }
        Ok(())
    }
}

fn slots(entry: &HostSlots, map: MapBy) -> u32 {
    map.per_node.unwrap_or((entry.slots() / map.cores_per_rank.unwrap_or(1)).max(1))
}

/// The hosts that a program may use. With both options, `--host` picks from the file.
fn usable_hosts(program: &Program, cores_here: u32) -> Result<Vec<HostSlots>, String> {
    let mut named = hostfile::merge(program.hosts.iter().cloned());
    let Some(path) = &program.hostfile else {
        if named.is_empty() {
            named.push(HostSlots { host: Host::here(), slots: Some(cores_here), max_slots: None });
        }
        return Ok(named);
    };
    let listed = file::read(path, hostfile::parse)?;
    if named.is_empty() {
        return Ok(listed);
    }
    let pick = |entry: HostSlots| match listed.iter().find(|other| other.host == entry.host) {
        Some(other) => Ok(HostSlots { slots: entry.slots.or(other.slots), ..other.clone() }),
        None => Err(format!("--host names {}, which {} does not list", entry.host, path.display())),
    };
    named.into_iter().map(pick).collect()
}

/// Places the job's ranks. `cores_here` is the number of slots if no host is named.
pub(in crate::run) fn map_ranks(job: &Job, cores_here: u32) -> Result<Layout, String> {
    let mut layout = Layout::default();
    let ranks = |program: &Program, all: u32| {
        program.ranks.unwrap_or(if job.programs.len() == 1 { all } else { 1 })
    };
    let Some(path) = &job.rankfile else {
        let map = job.map_by.unwrap_or_default();
        for (number, program) in job.programs.iter().enumerate() {
            let usable_hosts = usable_hosts(program, cores_here)?;
            let all =
                usable_hosts.iter().map(|entry| slots(entry, map)).fold(0, u32::saturating_add);
            layout.fill_slots(&usable_hosts, map, number, ranks(program, all))?;
            layout.may_use(&usable_hosts);
        }
        return Ok(layout);
    };
    let listed = usable_hosts(&job.programs[0], cores_here)?;
    let mut lines = file::read(path, |text| rankfile::parse(text, &listed))?.into_iter();
    for (number, program) in job.programs.iter().enumerate() {
        for _ in 0..ranks(program, lines.len() as u32) {
            let rank = layout.host_of.len() as u32;
            let Some((_, host, cores)) = lines.next().filter(|line| line.0 == rank) else {
                return Err(format!("{} has no line for rank {rank}; add one", path.display()));
            };
            layout.add_rank(&host, number, cores)?;
        }
    }
    let used = layout.hosts.iter().map(|(host, ranks)| HostSlots {
        host: host.clone(),
        slots: Some(ranks.len() as u32),
        max_slots: None,
    });
    layout.usable_hosts = used.collect();
    Ok(layout)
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
        let hostfile = Some(hostfile.clone()).filter(|path| !path.as_os_str().is_empty());
        let named = if hosts.is_empty() { Vec::new() } else { hostfile::parse_list(hosts)? };
        let hosts = match named.is_empty() && hostfile.is_none() {
            true => default_hosts.to_vec(),
            false => usable_hosts(&Program { hosts: named, hostfile, ..Program::default() }, 1)?,
        };
        layout.taken.extend(hosts.iter().map(|entry| (entry.host.clone(), taken(&entry.host))));
        let free = hosts.iter().map(|it| it.slots().saturating_sub(layout.ranks_on(&it.host)));
        let free = free.fold(0, u32::saturating_add);
        let useful = || allowed.iter().copied().filter(|&count| count > 0);
        let count = useful().rfind(|&count| count <= free).or(useful().next()).unwrap_or(0);
        layout.fill_slots(&hosts, MapBy::default(), number, count)?;
        counts.push(count);
    }
    if layout.host_of.is_empty() {
        return Err("no process was asked for".into());
    }
    Ok((layout, counts))
}
