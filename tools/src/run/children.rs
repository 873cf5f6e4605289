//! The job's processes: the ranks, and whatever they leave behind.
//!
//! Ranks stay in the launcher's process group, so that rank 0 can read the terminal.
//! To reach a program behind a wrapping script, the launcher is a subreaper:
//! when the script ends, the program becomes its child. Only children that have not been reaped
//! are ever killed, so a process id cannot have passed to an unrelated process.

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpid, kill_process,
    set_child_subreaper, wait, waitid,
};

use super::descendants::{all_processes, parent_of};
use super::poll::readable;
use super::signals::Signals;

/// The time between `SIGTERM` and `SIGKILL`, unless the launcher itself got `SIGTERM`.
pub(super) const GRACE: Duration = Duration::from_secs(1);
/// How long to wait for killed processes, which may be stuck in the kernel.
pub(super) const KILL_WAIT: Duration = Duration::from_secs(5);
/// How often to look for orphans while ending a job: adoption raises no signal.
const ORPHAN_CHECK: Duration = Duration::from_millis(50);

pub(super) struct Children {
    /// Children from before the job, such as the `tee` in a shell's `> >(tee log)`.
    unrelated: Vec<Pid>,
    /// Links to other hosts, which outlast the ranks.
    agents: Vec<Pid>,
}

impl Children {
    pub(super) fn adopt_orphans() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { unrelated: list_children(), agents: Vec::new() })
    }

    /// A child that has ended, if there is one.
    pub(super) fn reap(&mut self) -> Option<(Pid, WaitStatus)> {
        let (pid, status) = wait(WaitOptions::NOHANG).ok()??;
        self.unrelated.retain(|other| *other != pid);
        self.agents.retain(|agent| *agent != pid);
        Some((pid, status))
    }

    pub(super) fn add_agent(&mut self, agent: Pid) {
        self.agents.push(agent);
    }

    /// Gives the agents until `deadline` to exit, and then kills them.
    pub(super) fn end_agents(&mut self, deadline: Instant, signals: &mut Signals) {
        for deadline in [deadline, deadline + GRACE] {
            while !self.agents.is_empty() && Instant::now() < deadline {
                if self.reap().is_none() {
                    let _ = readable(&[signals.as_fd()], Some(deadline));
                    signals.interruption();
                }
            }
            for &agent in &self.agents {
                let _ = kill_process(agent, Signal::KILL);
            }
        }
    }

    /// Ends `ranks` and every other process of the job: by `SIGTERM`, and after `grace` or a
    /// further interruption by `SIGKILL`. Those `leaving` may still be flushing their output, and
    /// get no `SIGTERM`. Calls `meanwhile` often, and returns whether it was interrupted.
    pub(super) fn end(
        &mut self,
        ranks: Vec<Pid>,
        leaving: Vec<Pid>,
        grace: Duration,
        signals: &mut Signals,
        mut meanwhile: impl FnMut(),
    ) -> bool {
        let (mut ranks, mut asked) =
            (HashSet::<Pid>::from_iter(ranks), HashSet::<Pid>::from_iter(leaving));
        let (mut kill_at, mut interrupted) = (Instant::now() + grace, false);
        loop {
            while let Some((pid, _)) = self.reap() {
                ranks.remove(&pid);
                asked.remove(&pid);
            }
            let of_job = |pid: &Pid| !self.unrelated.contains(pid) && !self.agents.contains(pid);
            let left: HashSet<Pid> =
                list_children().into_iter().filter(of_job).chain(ranks.iter().copied()).collect();
            let now = Instant::now();
            if left.is_empty() || now > kill_at + KILL_WAIT {
                return interrupted;
            }
            // Signalling fails only for a process that changed its user, which we cannot help.
            for pid in left {
                if now >= kill_at {
                    let _ = kill_process(pid, Signal::KILL);
                } else if asked.insert(pid) {
                    let _ = kill_process(pid, Signal::TERM);
                    let _ = kill_process(pid, Signal::CONT);
                }
            }
            meanwhile();
            let _ = readable(&[signals.as_fd()], Some(now + ORPHAN_CHECK));
            if signals.interruption().is_some() {
                (kill_at, interrupted) = (kill_at.min(now), true);
            }
        }
    }
}

/// The signal of which a child is dying, or has died. Its peers can notice long before it can be reaped,
/// while the kernel frees its memory.
pub(super) fn fatal_signal(pid: Pid) -> Option<i32> {
    const EXITING: u32 = 4;
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // After the name come the state, the parent, and later the flags and the exit status.
    let fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<_> = fields.split_ascii_whitespace().collect();
    let number = |index: usize| fields.get(index)?.parse::<u32>().ok();
    let is_ending = number(1)? == std::process::id() && number(6)? & EXITING != 0;
    ExitStatus::from_raw(number(49)? as i32).signal().filter(|_| is_ending)
}

fn list_children() -> Vec<Pid> {
    let look_only = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if matches!(waitid(WaitId::All, look_only), Err(Errno::CHILD)) {
        return Vec::new();
    }
    // The kernel has the last word, in case `/proc` is of another namespace.
    let is_child = |&pid: &Pid| {
        parent_of(pid) == Some(getpid()) && waitid(WaitId::Pid(pid), look_only).is_ok()
    };
    all_processes().filter(is_child).collect()
}
