//! How far an adapter is from the CPUs of this rank.

use std::fs;
use std::path::Path;

use ironrail_rte::topology::{Topology, own_cpus};

/// The distance within a NUMA node.
pub(super) const LOCAL: u8 = 10;

/// The firmware's NUMA distance from the device with this folder in sysfs to the nearest of this thread's CPUs.
/// It is up to about 12 within a package, and 20 or more beyond.
pub fn distance(device: &Path) -> Option<u8> {
    let node = fs::read_to_string(device.join("device/numa_node")).ok()?.trim().parse().ok()?;
    Topology::here().distance(node, &own_cpus())
}
