//! The job's processes: the ranks, and whatever they leave behind.
//!
//! Ranks stay in the launcher's process group, so that rank 0 can read the terminal and Ctrl-Z
//! stops the whole job. To reach a program behind a wrapping script, the launcher is a subreaper:
//! when the script ends, the program becomes its child. Only children that have not been reaped
//! are ever signalled, so a process id cannot have passed to a stranger.

use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{
    Pid, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpid, set_child_subreaper, wait, waitid,
};

pub(super) struct Children {
    /// Children from before the job, such as the `tee` in a shell's `> >(tee log)`.
    strangers: Vec<Pid>,
}

impl Children {
    pub(super) fn adopt_orphans() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { strangers: all() })
    }

    /// A child that has ended, if there is one.
    pub(super) fn reap(&mut self) -> Option<(Pid, WaitStatus)> {
        let (pid, status) = wait(WaitOptions::NOHANG).ok()??;
        self.strangers.retain(|stranger| *stranger != pid);
        Some((pid, status))
    }

    /// The children that belong to the job and have not been reaped.
    pub(super) fn of_job(&self) -> Vec<Pid> {
        all().into_iter().filter(|pid| !self.strangers.contains(pid)).collect()
    }
}

fn all() -> Vec<Pid> {
    let look_only = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if matches!(waitid(WaitId::All, look_only), Err(Errno::CHILD)) {
        return Vec::new();
    }
    let us = getpid().as_raw_nonzero().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // `pid (name) state parent ...`, where the name may hold anything.
        let parent =
            stat.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').nth(2)?;
        // The kernel has the last word, in case `/proc` is of another namespace.
        (parent == us.as_bytes() && waitid(WaitId::Pid(pid), look_only).is_ok()).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
