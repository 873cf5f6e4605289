//! How far an adapter is from the CPUs of this rank.

use std::fs;
use std::path::Path;

use rustix::thread::{CpuSet, sched_getaffinity};

const NODES: &str = "/sys/devices/system/node";
/// The distance within a NUMA node.
pub(super) const LOCAL: u8 = 10;

/// The firmware's NUMA distance from the device with this folder in sysfs to the nearest of this thread's CPUs.
/// It is up to about 12 within a package, and 20 or more beyond.
pub fn distance(device: &Path) -> Option<u8> {
    let node: u32 =
        fs::read_to_string(device.join("device/numa_node")).ok()?.trim().parse().ok()?;
    let row = fs::read_to_string(format!("{NODES}/node{node}/distance")).ok()?;
    let allowed = sched_getaffinity(None).ok()?;
    // The row has a column for each node that exists, whose numbers may have gaps.
    let number =
        |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok();
    let mut nodes: Vec<u32> = fs::read_dir(NODES).ok()?.flatten().filter_map(number).collect();
    nodes.sort_unstable();
    let is_ours = |node: u32| {
        let entries = fs::read_dir(format!("{NODES}/node{node}")).into_iter().flatten().flatten();
        let mut cpus =
            entries.filter_map(|it| it.file_name().to_str()?.strip_prefix("cpu")?.parse().ok());
        cpus.any(|cpu| cpu < CpuSet::MAX_CPU && allowed.is_set(cpu))
    };
    let ours = nodes.into_iter().zip(row.split_whitespace()).filter(|&(node, _)| is_ours(node));
    ours.filter_map(|(_, distance)| distance.parse().ok()).min()
}
