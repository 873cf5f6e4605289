//! Facts about the machine that this process runs on.

use std::{num::NonZero, thread};

/// This machine's name, for messages.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// How many threads can run at once within this thread's affinity mask and cgroup quota.
pub fn usable_cpus() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Guesses whether `ranks` processes on this machine, started by another launcher, lack CPUs.
pub(crate) fn crowded_by(ranks: u32) -> bool {
    let usable = usable_cpus();
    let own = rustix::thread::sched_getaffinity(None).ok();
    let parent = rustix::thread::sched_getaffinity(rustix::process::getppid()).ok();
    // A mask narrower than the parent's means that the launcher bound this rank to a share of
    // the parent's CPUs.
    let shared = match (own, parent) {
        (Some(own), Some(parent)) if own.count() < parent.count() => parent.count() as usize,
        _ => usable,
    };
    ranks as usize > shared
}
