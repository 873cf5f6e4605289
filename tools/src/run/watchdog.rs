//! Splits the launcher, or a daemon, in two, so that `SIGKILL` to either leaves no rank behind.
//!
//! The first process, the *watchdog*, only passes signals on and waits. The second does the work.
//! If the watchdog dies, the worker gets `SIGINT` and ends the job. If the worker dies, the watchdog
//! inherits its descendants and ends them. On Ctrl-Z only the watchdog stops, so that the links to other hosts stay up.

use std::os::fd::AsFd;
use std::time::Duration;
use std::{io, process};

use rustix::process::{
    Pid, Signal, getpid, getppid, kill_process, set_parent_process_death_signal,
};

use super::children::{Children, GRACE};
use super::failure::{Failure, report_outcome};
use super::mpir::{self, ProcessTable};
use super::poll::readable;
use super::signals::{self, Signals};

/// Runs `work` in a new process and returns its status. No other thread may be running. It `stops` on Ctrl-Z if a shell
/// may be waiting for that.
pub(super) fn run_guarded(
    stops: bool,
    work: impl FnOnce(Signals, ProcessTable) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut signals = Signals::hold()?;
    let mut children = Children::adopt_orphans()?;
    let (watchdog, (table, publisher)) = (getpid(), mpir::connect()?);
    // SAFETY: the process has one thread, so the child may do anything that its parent could.
    let worker = match unsafe { libc::fork() } {
        ..0 => return Err(io::Error::last_os_error().into()),
        pid => Pid::from_raw(pid),
    };
    let Some(worker) = worker else {
        let tied = set_parent_process_death_signal(Some(Signal::INT)).is_ok();
        let status = if tied && getppid() == Some(watchdog) {
            report_outcome(work(signals, table))
        } else {
            1
        };
        process::exit(status.into());
    };
    drop(table);
    // This one's parent is the user's script, which may pass a signal on or send its own.
    signals.echo = Duration::from_millis(300);
    let mut publisher = Some(publisher);
    loop {
        let sources: Vec<_> =
            [signals.as_fd()].into_iter().chain(publisher.as_ref().map(AsFd::as_fd)).collect();
        if let [_, true] = readable(&sources, None)?[..] {
            publisher.take().into_iter().for_each(mpir::Publisher::publish);
        }
        if let Some(signal) = signals.interruption().and_then(Signal::from_named_raw) {
            // It has not been reaped, so this cannot fail.
            let _ = kill_process(worker, signal);
        }
        let passed_on = std::mem::take(&mut signals.passed_on);
        passed_on.iter().for_each(|&signal| _ = kill_process(worker, signal));
        if stops && passed_on.last() == Some(&Signal::TSTP) {
            let _ = kill_process(watchdog, Signal::STOP);
        }
        while let Some((pid, status)) = children.reap() {
            match (status.terminating_signal(), status.exit_status()) {
                _ if pid != worker => {}
                (Some(signal), _) => {
                    children.end(Vec::new(), Vec::new(), GRACE, &mut signals, || ());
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
