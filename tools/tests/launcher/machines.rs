//! Made-up machines, as copies of `/sys/devices/system`.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

fn write(path: &Path, text: String) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text + "\n").unwrap();
}

/// Two packages, each with four NUMA nodes of two cores that share a level 3 cache. Core N has the CPUs N and N + 16.
/// A job may use those in `cpuset`.
pub(crate) fn two_packages(cpuset: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    write(&root.path().join("cpu/online"), cpuset.into());
    for cpu in 0..32 {
        let part = |cores: usize| {
            let first = cpu % 16 / cores * cores;
            format!("{first}-{},{}-{}", first + cores - 1, first + 16, first + cores + 15)
        };
        let (folder, node) = (root.path().join(format!("cpu/cpu{cpu}")), cpu % 16 / 2);
        write(&folder.join("topology/core_siblings_list"), part(8));
        write(&folder.join("topology/thread_siblings_list"), part(1));
        write(&folder.join("cache/index3/shared_cpu_list"), part(2));
        write(&folder.join(format!("node{node}/cpulist")), part(2));
        write(&root.path().join(format!("node/node{node}/cpulist")), part(2));
    }
    root
}
