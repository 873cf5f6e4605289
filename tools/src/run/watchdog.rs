//! Splits the launcher, or a daemon, in two, so that `SIGKILL` to either leaves no rank behind.
//!
//! The first process, the *watchdog*, only passes signals on and waits. The second does the work.
//! If the watchdog dies, the worker gets `SIGTERM` and ends the job. If the worker dies, the watchdog
//! inherits its descendants and ends them.

use std::os::fd::AsFd;
use std::{io, process};

use rustix::process::{
    Pid, Signal, getpid, getppid, kill_process, set_parent_process_death_signal,
};

use super::children::Children;
use super::failure::{Failure, report_outcome};
use super::poll::readable;
use super::signals::{self, Signals};

/// Runs `work` in a new process and returns its status. No other thread may be running.
pub(super) fn run_guarded(
    work: impl FnOnce(Signals) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut signals = Signals::hold()?;
    let mut children = Children::adopt_orphans()?;
    let watchdog = getpid();
    // SAFETY: the process has one thread, so the child may do anything that its parent could.
    let worker = match unsafe { libc::fork() } {
        ..0 => return Err(io::Error::last_os_error().into()),
        pid => Pid::from_raw(pid),
    };
    let Some(worker) = worker else {
        let tied = set_parent_process_death_signal(Some(Signal::TERM)).is_ok();
        let status =
            if tied && getppid() == Some(watchdog) { report_outcome(work(signals)) } else { 1 };
        process::exit(status.into());
    };
    loop {
        readable(&[signals.as_fd()], None)?;
        if let Some(signal) = signals.interruption().and_then(Signal::from_named_raw) {
            // It has not been reaped, so this cannot fail.
            let _ = kill_process(worker, signal);
        }
        if std::mem::take(&mut signals.wants_report) {
            let _ = kill_process(worker, Signal::USR1);
        }
        while let Some((pid, status)) = children.reap() {
            match (status.terminating_signal(), status.exit_status()) {
                _ if pid != worker => {}
                (Some(signal), _) => {
                    children.end(Vec::new(), Vec::new(), &mut signals, || ());
                    let cause = format!("it was killed by {}", signals::describe(signal));
                    let status = signals::exit_status(signal);
                    return Err(Failure { status, ..io::Error::other(cause).into() });
                }
                (_, Some(code @ 1..)) => return Err(Failure::new(code as u8, "")),
                _ => return Ok(()),
            }
        }
    }
}
