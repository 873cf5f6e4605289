//! Deals the ranks out to the hosts.

use std::collections::HashMap;
use std::str::FromStr;

use super::{Allotment, Host, count, file, hostfile, rankfile};
use crate::run::{Job, MAX_RANKS, Program, binding::Cores, spawn::Seat};

/// The value of `--map-by`.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::run) struct MapBy {
    /// One rank to each host in turn, instead of filling its slots first.
    by_node: bool,
    /// So many ranks on each host, whatever its slots.
    per_node: Option<u32>,
    pub(in crate::run) by_package: bool,
    pub(in crate::run) cores_per_rank: Option<u32>,
    within_slots: bool,
}

impl FromStr for MapBy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split([':', ',']).collect();
        let plain = Self::default();
        let (mut map, modifiers) = match &words[..] {
            ["" | "slot" | "core", rest @ ..] => (plain, rest),
            ["node", rest @ ..] => (Self { by_node: true, ..plain }, rest),
            ["package" | "socket", rest @ ..] => (Self { by_package: true, ..plain }, rest),
            ["ppr", n, "node", rest @ ..] => (Self { per_node: Some(count(n)?), ..plain }, rest),
            _ => return Err("use slot, core, node, package or ppr:N:node".into()),
        };
        for &modifier in modifiers {
            match modifier.strip_prefix("pe=") {
                Some(cores) => map.cores_per_rank = Some(count(cores)?),
                None if modifier == "oversubscribe" => map.within_slots = false,
                None if modifier == "nooversubscribe" => map.within_slots = true,
                None => return Err("add only :PE=N, :OVERSUBSCRIBE or :NOOVERSUBSCRIBE".into()),
            }
        }
        Ok(map)
    }
}

/// Where a job's ranks run.
#[derive(Default)]
pub(in crate::run) struct Layout {
    /// The hosts that have ranks, each with its own.
    pub(in crate::run) hosts: Vec<(Host, Vec<Seat>)>,
    /// For each rank, its index in `hosts`.
    pub(in crate::run) host_of: Vec<usize>,
    places: HashMap<Host, usize>,
}

impl Layout {
    fn load(&self, host: &Host) -> u32 {
        self.places.get(host).map_or(0, |&place| self.hosts[place].1.len() as u32)
    }

    fn seat(&mut self, host: &Host, program: usize, cores: Option<Cores>) -> Result<(), String> {
        let rank = self.host_of.len();
        if rank == MAX_RANKS as usize {
            return Err(format!("a job has at most {MAX_RANKS} ranks; lower -n"));
        }
        let place = *self.places.entry(host.clone()).or_insert(self.hosts.len());
        if place == self.hosts.len() {
            self.hosts.push((host.clone(), Vec::new()));
        }
        self.hosts[place].1.push(Seat { rank, program, cores });
        self.host_of.push(place);
        Ok(())
    }

    /// Fills the slots, and then all of them again as often as it takes.
    fn deal(
        &mut self,
        pool: &[Allotment],
        map: MapBy,
        program: usize,
        ranks: u32,
    ) -> Result<(), String> {
        let (mut left, mut round) = (ranks, 1u32);
        while left > 0 {
            let (before, mut open) = (left, false);
            for entry in pool {
                let slots = slots(entry, map);
                let capped = map.within_slots || map.per_node.is_some();
                let most =
                    entry.max_slots.unwrap_or(u32::MAX).min(if capped { slots } else { u32::MAX });
                let load = self.load(&entry.host);
                open |= load < most;
                let room = slots.saturating_mul(round).min(most).saturating_sub(load);
                for _ in 0..room.min(if map.by_node { 1 } else { left }).min(left) {
                    self.seat(&entry.host, program, None)?;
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

fn slots(entry: &Allotment, map: MapBy) -> u32 {
    map.per_node.unwrap_or((entry.slots() / map.cores_per_rank.unwrap_or(1)).max(1))
}

/// The hosts that a program may use. With both options, `--host` picks from the file.
fn pool(program: &Program, cores_here: u32) -> Result<Vec<Allotment>, String> {
    let mut named = hostfile::merge(program.hosts.iter().cloned());
    let Some(path) = &program.hostfile else {
        if named.is_empty() {
            named.push(Allotment { host: Host::here(), slots: Some(cores_here), max_slots: None });
        }
        return Ok(named);
    };
    let listed = file::read(path, hostfile::parse)?;
    if named.is_empty() {
        return Ok(listed);
    }
    let pick = |entry: Allotment| match listed.iter().find(|other| other.host == entry.host) {
        Some(other) => Ok(Allotment { slots: entry.slots.or(other.slots), ..other.clone() }),
        None => Err(format!("--host names {}, which {} does not list", entry.host, path.display())),
    };
    named.into_iter().map(pick).collect()
}

/// Places the job's ranks. `cores_here` is the number of slots if no host is named.
pub(in crate::run) fn lay_out(job: &Job, cores_here: u32) -> Result<Layout, String> {
    let mut layout = Layout::default();
    let ranks = |program: &Program, all: u32| {
        program.ranks.unwrap_or(if job.programs.len() == 1 { all } else { 1 })
    };
    let Some(path) = &job.rankfile else {
        let map = job.map_by.unwrap_or_default();
        for (number, program) in job.programs.iter().enumerate() {
            let pool = pool(program, cores_here)?;
            let all = pool.iter().map(|entry| slots(entry, map)).fold(0, u32::saturating_add);
            layout.deal(&pool, map, number, ranks(program, all))?;
        }
        return Ok(layout);
    };
    let listed = pool(&job.programs[0], cores_here)?;
    let mut lines = file::read(path, |text| rankfile::parse(text, &listed))?.into_iter();
    for (number, program) in job.programs.iter().enumerate() {
        for _ in 0..ranks(program, lines.len() as u32) {
            let rank = layout.host_of.len() as u32;
            let Some((_, host, cores)) = lines.next().filter(|line| line.0 == rank) else {
                return Err(format!("{} has no line for rank {rank}; add one", path.display()));
            };
            layout.seat(&host, number, cores)?;
        }
    }
    Ok(layout)
}
