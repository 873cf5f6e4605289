//! Splitting a communicator by the hardware or the process set that ranks have in common.

use std::ffi::{CStr, CString};

use ironrail_rte::Rank;
use ironrail_rte::topology::{Level, Topology, own_cpus};

use super::exchange::Parent;
use crate::{CommId, Group, Info, Result, Runtime};

/// The hint that names a kind of hardware.
pub const HARDWARE_HINT: &CStr = c"mpi_hw_resource_type";
const SHARED_MEMORY: &CStr = c"mpi_shared_memory";
/// A colour has room for this many CPUs on each node.
const CPUS: u32 = 1 << 10;

/// What the ranks of each part have in common, in a split by type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitType {
    /// Memory.
    Shared,
    /// A part of a node, to which each of them is bound.
    Hardware(Level),
    /// The hardware that the hints name.
    Guided,
    /// The largest kind of hardware that not all ranks have in common.
    Unguided,
    /// The hardware or the process set that the hints name.
    Resource,
}

fn hint_for(level: Level) -> CString {
    match level {
        Level::Node => SHARED_MEMORY.into(),
        _ => CString::new(format!("hwloc://{}", level.hwloc_name())).expect("no name has a NUL"),
    }
}

fn level_of(hint: &CStr) -> Option<Level> {
    let name = hint.to_str().ok()?;
    if hint == SHARED_MEMORY {
        Some(Level::Node)
    } else {
        Level::named(name.trim_start_matches("hwloc://"))
    }
}

/// For each kind of hardware, whether this thread is bound to a single one.
pub fn hardware_resources() -> Info {
    let (topology, cpus, mut info) = (Topology::here(), own_cpus(), Info::default());
    for level in Level::all() {
        info.set(
            &hint_for(level),
            if topology.common_part(&cpus, level).is_some() { c"true" } else { c"false" },
        );
    }
    info
}

impl Runtime {
    /// A split by what ranks have in common. A rank is left out if it names no type or an unknown resource, or may
    /// run on several of that resource.
    pub fn split_type(
        &self,
        comm: CommId,
        by: Option<SplitType>,
        key: i32,
        hints: &Info,
    ) -> Result<Option<CommId>> {
        let (me, Parent { group, remote, .. }) = (self.rank(), self.parent(comm)?);
        let nodes = &self.startup.nodes;
        // Ranks may number processes and nodes differently, but agree on their places in this row.
        let mut row = [&group, remote.as_ref().unwrap_or(&Group::EMPTY)];
        if remote.as_ref().is_some_and(|remote| self.names().leads(remote, &group)) {
            row.reverse();
        }
        let place_of = |is_it: &dyn Fn(Rank) -> bool| {
            row.iter()
                .flat_map(|group| group.members())
                .take_while(|&member| !is_it(member))
                .count() as u32
        };
        let home = nodes.of(me);
        let node = place_of(&|member| nodes.of(member) == home);
        let colour_at = |level| match level {
            Level::Node => Some(node * CPUS),
            _ => Topology::here()
                .common_part(&own_cpus(), level)
                .map(|cpu| node * CPUS + cpu as u32 % CPUS),
        };
        let mut hardware = match by {
            Some(SplitType::Guided | SplitType::Resource) => {
                hints.get(HARDWARE_HINT).and_then(level_of)
            }
            Some(SplitType::Hardware(level)) => Some(level),
            Some(SplitType::Unguided) => Some(Level::Node),
            Some(SplitType::Shared) | None => None,
        };
        let colour = match (by, hardware, hints.get(c"mpi_pset_name").map(CStr::to_bytes)) {
            (_, Some(level), _) => colour_at(level),
            (Some(SplitType::Shared), ..) => colour_at(Level::Node),
            (Some(SplitType::Resource), _, Some(b"mpi://WORLD")) => Some(0),
            (Some(SplitType::Resource), _, Some(b"mpi://SELF")) => {
                Some(place_of(&|member| member == me))
            }
            _ => None,
        };
        let (mut tree, mut spec) = self.sort_by_colour(comm, colour, key)?;
        // If one rank's part is the whole group, every rank's is, so all go on together.
        let mut smaller = Level::all().skip(1).filter(|_| remote.is_none());
        while by == Some(SplitType::Unguided)
            && spec.take_if(|spec| spec.group.size() == group.size()).is_some()
        {
            hardware = smaller.next();
            let Some(level) = hardware else { break };
            self.agree(tree, None)?;
            (tree, spec) = self.sort_by_colour(comm, colour_at(level), key)?;
        }
        let mut spec = spec.map(|spec| spec.with_hints(hints));
        if let Some((spec, level)) = spec.as_mut().zip(hardware) {
            let given = hints.get(HARDWARE_HINT).filter(|&given| level_of(given) == hardware);
            spec.hints.set(HARDWARE_HINT, given.unwrap_or(&hint_for(level)));
        }
        self.agree(tree, spec)
    }
}
