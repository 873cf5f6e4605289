//! Where in its node a rank runs.

use std::fs;

use bytemuck::{Pod, Zeroable};
use rustix::thread::{CpuSet, sched_getaffinity};

/// The parts of a node that hold all of a rank's CPUs. Ranks with the same number share that part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Locality {
    /// Its processor package.
    pub package: u32,
    /// Its NUMA node.
    pub numa_node: u32,
    /// Its last-level cache.
    pub cache: u32,
}

impl Locality {
    /// For a rank that may run in several, or where the system does not say.
    pub const UNKNOWN: u32 = u32::MAX;

    /// From the largest part to the smallest.
    pub(super) fn levels(self) -> [u32; 3] {
        [self.package, self.numa_node, self.cache]
    }

    /// That of the calling thread, by the first and the last CPU that it may run on.
    pub(crate) fn here() -> Self {
        let allowed = sched_getaffinity(None).unwrap_or_default();
        let mut cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
        let first = cpus.next().unwrap_or(0);
        let (first, last) = (parts_of(first), parts_of(cpus.next_back().unwrap_or(first)));
        let common = |level: usize| first[level].filter(|_| first[level] == last[level]);
        let [package, numa_node, cache] =
            [0, 1, 2].map(|level| common(level).unwrap_or(Self::UNKNOWN));
        Self { package, numa_node, cache }
    }
}

fn parts_of(cpu: usize) -> [Option<u32>; 3] {
    let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
    let first_number = |file: &str| {
        let text = fs::read_to_string(format!("{folder}/{file}")).ok()?;
        text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
    };
    let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    [
        first_number("topology/physical_package_id"),
        entries.find_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok()),
        first_number("cache/index3/shared_cpu_list"),
    ]
}
