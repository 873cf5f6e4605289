//! Which CPUs each rank may run on.

use std::collections::BTreeMap;
use std::{fs, io};

use rustix::thread::{CpuSet, sched_getaffinity};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum BindTo {
    /// One physical core each, shared in turn if there are too few
    Core,
    /// Wherever the launcher may run
    None,
}

/// The physical cores within the launcher's affinity mask, package by package, each as its
/// hardware threads.
pub(super) struct Topology {
    cores: Vec<Vec<usize>>,
}

impl Topology {
    pub(super) fn read() -> io::Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let mut cores = BTreeMap::<_, Vec<usize>>::new();
        for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
            let first_number = |file: &str| -> Option<usize> {
                let text =
                    fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"));
                text.ok()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
            };
            // Without sysfs, each CPU passes for a core.
            let core = first_number("thread_siblings_list").unwrap_or(cpu);
            cores.entry((first_number("physical_package_id"), core)).or_default().push(cpu);
        }
        Ok(Self { cores: cores.into_values().collect() })
    }

    /// The number of cores, or fewer under a cgroup quota.
    pub(super) fn usable_cores(&self) -> u32 {
        self.cores.len().min(ironrail_rte::usable_cpus()) as u32
    }

    /// The CPUs for `rank` of `size`; `None` to leave it unbound.
    ///
    /// By default a rank gets a whole share of the cores rather than one, so that its own threads
    /// have room and small jobs side by side do not all crowd onto the first cores.
    pub(super) fn place(
        &self,
        bind_to: Option<BindTo>,
        rank: usize,
        size: usize,
    ) -> Option<CpuSet> {
        let share = match bind_to {
            Some(BindTo::None) => return None,
            Some(BindTo::Core) => 1,
            None => Some(self.cores.len() / size).filter(|&share| share > 0)?,
        };
        let mut cpus = CpuSet::new();
        for &cpu in self.cores[rank * share % self.cores.len()..][..share].iter().flatten() {
            cpus.set(cpu);
        }
        Some(cpus)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_get_whole_cores() {
        let topology = Topology { cores: (0..5).map(|core| vec![core, core + 8]).collect() };
        let place = |bind_to, rank, size| {
            let cpus = topology.place(bind_to, rank, size)?;
            Some((0..16).filter(|&cpu| cpus.is_set(cpu)).collect::<Vec<_>>())
        };
        assert_eq!(place(None, 1, 2), Some(vec![2, 3, 10, 11]));
        assert_eq!(place(None, 4, 5), Some(vec![4, 12]));
        assert_eq!(place(None, 0, 6), None);
        assert_eq!(place(Some(BindTo::Core), 6, 7), Some(vec![1, 9]));
        assert_eq!(place(Some(BindTo::None), 0, 1), None);
    }
}
