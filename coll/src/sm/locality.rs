//! Where in its node a rank runs.

use bytemuck::{Pod, Zeroable};
use ironrail_rte::topology::{Level, Topology, own_cpus};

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
    /// For a rank that may run in several.
    pub const UNKNOWN: u32 = u32::MAX;

    /// From the largest part to the smallest.
    pub(super) fn levels(self) -> [u32; 3] {
        [self.package, self.numa_node, self.cache]
    }

    /// That of the calling thread.
    pub(crate) fn here() -> Self {
        let (topology, cpus) = (Topology::here(), own_cpus());
        let part =
            |level| topology.common_part(&cpus, level).map_or(Self::UNKNOWN, |cpu| cpu as u32);
        Self { package: part(Level::Package), numa_node: part(Level::Numa), cache: part(Level::L3) }
    }
}
