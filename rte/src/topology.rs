//! How this machine's CPUs are grouped. The launcher, the collectives, the choice of adapters and
//! `MPI_Comm_split_type` all read it here, from sysfs, and only as much of it as they ask for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use rustix::thread::{CpuSet, sched_getaffinity};

/// Names a folder that stands for `/sys/devices/system`, in order to try a placement for another machine.
const OTHER_MACHINE: &str = "IRONRAIL_TOPOLOGY";

/// A kind of part of a machine, from the largest to the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The whole machine.
    Node,
    /// A processor package, or socket.
    Package,
    /// A NUMA node.
    Numa,
    /// The CPUs that share a level 3 cache.
    L3,
    /// Those that share a level 2 cache.
    L2,
    /// Those that share a level 1 data cache.
    L1,
    /// A physical core.
    Core,
    /// A hardware thread, which the kernel calls a CPU.
    Hwthread,
}

/// Each level's name in options, its name in hwloc, and others.
const NAMES: [(Level, &[&str]); 8] = [
    (Level::Node, &["node", "Machine", "board", "host"]),
    (Level::Package, &["package", "Package", "socket"]),
    (Level::Numa, &["numa", "NUMANode"]),
    (Level::L3, &["l3cache", "L3Cache"]),
    (Level::L2, &["l2cache", "L2Cache"]),
    (Level::L1, &["l1cache", "L1Cache", "l1dcache"]),
    (Level::Core, &["core", "Core"]),
    (Level::Hwthread, &["hwthread", "PU", "thread"]),
];

impl Level {
    /// From the largest to the smallest.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        NAMES.iter().map(|row| row.0)
    }

    /// The level that Open MPI, Hydra or hwloc knows by a name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let row =
            NAMES.iter().find(|row| row.1.iter().any(|known| known.eq_ignore_ascii_case(name)));
        row.map(|row| row.0)
    }

    /// Its name in the launcher's options.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }

    /// Its name in hwloc, which MPI's hints use.
    pub fn hwloc_name(self) -> &'static str {
        NAMES[self as usize].1[1]
    }
}

/// Reads a list such as `0-3,8`, in its own order. Numbers above any CPU's are refused.
pub fn parse_cpu_list(text: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last && last.max(cpus.len()) < 1 << 16).then(|| cpus.extend(first..=last))?;
    }
    Some(cpus)
}

/// The CPUs that the calling thread may run on.
pub fn own_cpus() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()
}

/// A machine's description in sysfs.
#[derive(Clone, Debug)]
pub struct Topology {
    /// `None` for this machine's.
    other: Option<PathBuf>,
}

impl Topology {
    /// That of this machine, or of the one in `IRONRAIL_TOPOLOGY`.
    pub fn here() -> Self {
        Self { other: env::var_os(OTHER_MACHINE).map(PathBuf::from) }
    }

    /// That in a copy of `/sys/devices/system`.
    pub fn at(folder: PathBuf) -> Self {
        Self { other: Some(folder) }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.other.clone().unwrap_or_else(|| "/sys/devices/system".into()).join(name)
    }

    fn list(&self, name: &str) -> Option<Vec<usize>> {
        parse_cpu_list(&fs::read_to_string(self.path(name)).ok()?)
    }

    /// The CPUs that a job from this thread may use: on another machine, all that are online.
    pub fn available(&self) -> Vec<usize> {
        self.other.as_ref().and_then(|_| self.list("cpu/online")).unwrap_or_else(own_cpus)
    }

    /// Whether this is the machine that the process runs on.
    pub fn is_real(&self) -> bool {
        self.other.is_none()
    }

    fn numa_nodes_in(&self, folder: &str) -> impl Iterator<Item = usize> + use<> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok())
    }

    /// All CPUs of the part that has `cpu`. A level that the system does not describe is like the next larger one,
    /// except that a core is then one CPU and has the lower caches to itself. `None` stands for the whole machine.
    fn part(&self, level: Level, cpu: usize) -> Option<Vec<usize>> {
        let own =
            |name| self.list(&format!("cpu/cpu{cpu}/{name}")).filter(|cpus| cpus.contains(&cpu));
        let numa = || {
            let node = self.numa_nodes_in(&format!("cpu/cpu{cpu}")).next()?;
            self.list(&format!("node/node{node}/cpulist")).filter(|cpus| cpus.contains(&cpu))
        };
        match level {
            Level::Node => None,
            Level::Package => own("topology/core_siblings_list"),
            Level::Numa => numa().or_else(|| self.part(Level::Package, cpu)),
            Level::L3 => {
                own("cache/index3/shared_cpu_list").or_else(|| self.part(Level::Numa, cpu))
            }
            Level::L2 => {
                own("cache/index2/shared_cpu_list").or_else(|| self.part(Level::Core, cpu))
            }
            Level::L1 => {
                own("cache/index0/shared_cpu_list").or_else(|| self.part(Level::Core, cpu))
            }
            Level::Core => own("topology/thread_siblings_list").or(Some(vec![cpu])),
            Level::Hwthread => Some(vec![cpu]),
        }
    }

    /// Divides CPUs by the parts that they are in. Parts come in the order of their first CPUs in `cpus`.
    pub fn divide(&self, cpus: &[usize], level: Level) -> Vec<Vec<usize>> {
        let (mut left, mut parts) = (BTreeSet::from_iter(cpus.iter().copied()), Vec::new());
        for &cpu in cpus {
            if left.contains(&cpu) {
                let whole = self.part(level, cpu).unwrap_or_else(|| cpus.to_vec());
                parts.push(whole.into_iter().filter(|cpu| left.remove(cpu)).collect());
            }
        }
        parts
    }

    /// A number for the one part that has all of `cpus`, if there is one. It is that part's first CPU.
    pub fn common_part(&self, cpus: &[usize], level: Level) -> Option<usize> {
        match self.part(level, *cpus.first()?) {
            Some(part) => cpus.iter().all(|cpu| part.contains(cpu)).then(|| part[0]),
            None => Some(0),
        }
    }

    /// The firmware's distance from a NUMA node to the nearest of `cpus`.
    pub fn distance(&self, node: usize, cpus: &[usize]) -> Option<u8> {
        let row = fs::read_to_string(self.path(&format!("node/node{node}/distance"))).ok()?;
        // The row has a column for each node that exists, whose numbers may have gaps.
        let nodes: BTreeSet<_> = self.numa_nodes_in("node").collect();
        let has_ours = |node: usize| {
            let theirs = self.list(&format!("node/node{node}/cpulist")).unwrap_or_default();
            theirs.iter().any(|cpu| cpus.contains(cpu))
        };
        let ours =
            nodes.into_iter().zip(row.split_whitespace()).filter(|&(node, _)| has_ours(node));
        ours.filter_map(|(_, distance)| distance.parse().ok()).min()
    }
}
