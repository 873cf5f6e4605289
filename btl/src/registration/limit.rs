//! The locked-memory limit.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const CAP_IPC_LOCK: u32 = 14;

/// Raises the soft limit to the hard one, and returns it unless this process is exempt.
pub fn raise() -> Option<usize> {
    let maximum = getrlimit(Resource::Memlock).maximum;
    // If this is refused, the old limit is read back below.
    let _ = setrlimit(Resource::Memlock, Rlimit { current: maximum, maximum });
    let limit = getrlimit(Resource::Memlock).current?;
    (is_exempt() != Some(true)).then_some(limit as usize)
}

fn is_exempt() -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let held = status.lines().find_map(|line| line.strip_prefix("CapEff:"))?;
    // A capability counts only in the first user namespace, which maps every identifier.
    let users = std::fs::read_to_string("/proc/self/uid_map");
    let is_first = users.map_or(true, |map| map.contains("4294967295"));
    Some(is_first && u64::from_str_radix(held.trim(), 16).ok()? >> CAP_IPC_LOCK & 1 == 1)
}
