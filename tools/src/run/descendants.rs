//! Signals for ranks and for the programs that they start, such as one behind a wrapping script.

use std::collections::HashMap;
use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// This host's processes at one moment.
struct Tree {
    children: HashMap<Pid, Vec<Pid>>,
}

/// The parent in a process's `/proc/PID/stat`, which has `pid (name) state parent ...`. The name may hold anything.
pub(super) fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let parent = stat.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').nth(2)?;
    Pid::from_raw(str::from_utf8(parent).ok()?.parse().ok()?)
}

pub(super) fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// Whether a process has a handler for a signal, or blocks it in order to wait for it.
fn takes(pid: Pid, signal: Signal) -> bool {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let masks = status
        .lines()
        .filter_map(|line| line.strip_prefix("SigCgt:").or(line.strip_prefix("SigBlk:")));
    // Shells and the C library block nearly all signals for a moment, around a fork.
    let mut masks = masks
        .filter_map(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .filter(|mask| mask.count_ones() < 48);
    let has = |mask: u64, signal: Signal| mask >> (signal.as_raw() - 1) & 1 == 1;
    // With `trap ... EXIT`, bash catches every fatal signal only to run that and die.
    let is_bash =
        || fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|path| path.ends_with("bash"));
    masks.any(|mask| {
        has(mask, signal) && !(has(mask, Signal::SYS) && has(mask, Signal::VTALARM) && is_bash())
    })
}

impl Tree {
    fn read() -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (parent, pid) in all_processes().filter_map(|pid| Some((parent_of(pid)?, pid))) {
            children.entry(parent).or_default().push(pid);
        }
        Self { children }
    }

    /// Visits a process and, while `visit` says so, those below it.
    fn descend(&self, top: Pid, mut visit: impl FnMut(Pid) -> bool) {
        let mut left = vec![top];
        while let Some(pid) = left.pop() {
            if visit(pid) {
                left.extend(self.children.get(&pid).into_iter().flatten());
            }
        }
    }
}

/// Passes a signal on to ranks that have not been reaped.
///
/// Stopping and continuing reach all their processes. Any other signal goes to the uppermost ones that take it, so
/// that it does not end a wrapper under a program that is saving its work. If there are none, only `SIGTERM` is sent.
pub(super) fn signal(ranks: impl IntoIterator<Item = Pid>, signal: Signal) {
    let tree = Tree::read();
    // Signalling fails only for a process that has just ended or has changed its user.
    let send = |pid| _ = kill_process(pid, signal);
    for rank in ranks {
        let (is_for_all, mut is_taken) = (matches!(signal, Signal::STOP | Signal::CONT), false);
        tree.descend(rank, |pid| {
            let is_for_it = is_for_all || takes(pid, signal);
            is_for_it.then(|| send(pid));
            is_taken |= is_for_it;
            is_for_all || !is_for_it
        });
        if !is_taken && signal == Signal::TERM {
            tree.descend(rank, |pid| (send(pid), true).1);
        }
    }
}
