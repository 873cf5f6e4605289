//! The hosts and slots that a batch system has given to this job, from its variables and files.

use std::env;
use std::path::Path;

use ironrail_rte::plm::BatchSystem;

use super::file;
use super::host::Host;
use super::hostfile::{self, HostSlots};
use super::ranges::MOST_HOSTS;
use super::values::{parse_count, quote};

pub(in crate::run) struct Allocation {
    pub(in crate::run) system: BatchSystem,
    /// In the batch system's order. A host may be there several times.
    pub(in crate::run) lines: Vec<HostSlots>,
}

/// The first of some variables that has a value, with its name.
fn first_set(names: &[&'static str]) -> Option<(&'static str, String)> {
    names
        .iter()
        .find_map(|&name| Some((name, env::var(name).ok().filter(|text| !text.is_empty())?)))
}

/// Such as `4(x2),3`.
fn slurm_counts(text: &str) -> Result<Vec<u32>, String> {
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (count, times) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        counts.extend(std::iter::repeat_n(
            parse_count(count)?,
            (parse_count(times)? as usize).min(MOST_HOSTS - counts.len()),
        ));
    }
    Ok(counts)
}

fn slurm(nodes: &str) -> Result<Vec<HostSlots>, String> {
    let hosts = hostfile::parse_list(nodes)?;
    // Inside a step, the first may be about fewer hosts than the job has.
    let counts = ["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"]
        .map(|name| slurm_counts(&env::var(name).ok()?).ok());
    let counts = counts.into_iter().flatten().find(|counts| counts.len() == hosts.len());
    let counts = counts.ok_or(
        "neither SLURM_TASKS_PER_NODE nor SLURM_JOB_CPUS_PER_NODE has a count for each host",
    )?;
    Ok(hosts
        .into_iter()
        .zip(counts)
        .map(|(entry, slots)| HostSlots::new(entry.host, slots))
        .collect())
}

/// Hosts and their slots in turn.
fn lsf(text: &str) -> Result<Vec<HostSlots>, String> {
    let words: Vec<_> = text.split_whitespace().collect();
    let entry = |pair: &[&str]| match pair {
        [host, slots] => Ok(HostSlots::new(Host::parse(host)?, parse_count(slots)?)),
        _ => Err(format!("{} has no number of slots", quote(pair[0]))),
    };
    words.chunks(2).map(entry).collect()
}

fn from_file(path: &str) -> Result<Vec<HostSlots>, String> {
    file::read(Path::new(path), hostfile::parse)
}

impl Allocation {
    /// Whether a slot stands for a rank with all its CPUs, and not for one CPU.
    pub(super) fn has_a_slot_for_each_rank(&self) -> bool {
        self.system == BatchSystem::Slurm
            && env::var("SLURM_CPUS_PER_TASK").is_ok_and(|count| count != "1")
    }

    pub(in crate::run) fn read() -> Result<Option<Self>, String> {
        type Reader = fn(&str) -> Result<Vec<HostSlots>, String>;
        let sources: [(BatchSystem, &[&str], Reader); 6] = [
            (BatchSystem::Slurm, &["SLURM_JOB_NODELIST", "SLURM_NODELIST"], slurm),
            (BatchSystem::Pbs, &["PBS_NODEFILE"], from_file),
            (BatchSystem::Lsf, &["LSB_MCPU_HOSTS"], lsf),
            (BatchSystem::Lsf, &["LSB_DJOB_HOSTFILE"], from_file),
            (BatchSystem::Lsf, &["LSB_HOSTS"], |text| {
                hostfile::parse_list(&text.split_whitespace().collect::<Vec<_>>().join(","))
            }),
            (BatchSystem::GridEngine, &["PE_HOSTFILE"], from_file),
        ];
        let found = sources
            .iter()
            .find_map(|&(system, names, reader)| Some((system, first_set(names)?, reader)));
        let Some((system, (name, value), reader)) = found else { return Ok(None) };
        let named = |entry: HostSlots| {
            Ok(HostSlots::new(Host::allocated(entry.host.name())?, entry.slots()))
        };
        let lines = reader(&value).and_then(|lines| lines.into_iter().map(named).collect());
        let lines = lines.map_err(|why| {
            format!("cannot use the allocation in {name}: {}; to do without it, set plm_use_allocation=0", why.trim_end())
        })?;
        Ok(Some(Self { system, lines }))
    }
}
