//! Starts the ranks of a test, ends them all when one fails, and collects what they printed.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};

use super::{BEGIN, PLACE, link};

/// How often a rank is looked at whose link stays open, as it does if it has children of its own.
const GLANCE: Duration = Duration::from_millis(50);

struct Process {
    child: Child,
    output: File,
    /// The test's end of its link.
    socket: UnixStream,
}

impl Process {
    fn start(name: &str, rank: u32, size: u32) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let output = File::from(memfd_create("ironrail-test", MemfdFlags::CLOEXEC)?);
        fcntl_setfl(&output, OFlags::APPEND)?;
        let child = Command::new(env::current_exe()?)
            .args(["--exact", name, "--include-ignored", "--nocapture"])
            .env(PLACE, format!("{rank} {size}"))
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        Ok(Self { child, output, socket })
    }

    /// Gives its status, unless it had to be ended.
    fn end(&mut self) -> Option<ExitStatus> {
        let own = self.child.try_wait().ok().flatten();
        let (_, status, _) =
            (self.child.kill(), self.child.wait(), self.socket.shutdown(Shutdown::Both));
        own.or(status.ok().filter(|status| status.signal() != Some(libc::SIGKILL)))
    }

    fn printed(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self.output.rewind().and_then(|()| self.output.read_to_end(&mut bytes));
        let text = String::from_utf8_lossy(&bytes);
        text.split_once(BEGIN).map_or(&*text, |(_, own)| own).to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

pub(super) fn run(name: &str, size: u32, limit: Duration) -> Result<(), String> {
    let cannot_start = |error| format!("cannot start the ranks: {error}");
    let started: io::Result<Vec<_>> =
        (0..size).map(|rank| Process::start(name, rank, size)).collect();
    let mut processes = started.map_err(cannot_start)?;
    let sockets: io::Result<Vec<_>> =
        processes.iter().map(|process| process.socket.try_clone()).collect();
    let (sockets, rtes) = (sockets.map_err(cannot_start)?, ironrail_rte::in_process(size));
    let (hang_up, hang_ups) = mpsc::channel();
    let finalized: Vec<_> = (0..size).map(|_| AtomicBool::new(false)).collect();
    let (late, endings) = thread::scope(|threads| {
        for ((socket, rte), finalized) in sockets.iter().zip(&rtes).zip(&finalized) {
            threads.spawn(|| {
                link::serve(socket, &**rte, finalized);
                hang_up.send(())
            });
        }
        let late = supervise(&mut processes, &finalized, &hang_ups, limit);
        let endings: Vec<_> = processes.iter_mut().map(Process::end).collect();
        // Only now, so that no rank fails in a fence for having heard of another's failure.
        rtes.iter().for_each(|rte| drop(rte.finalize()));
        (late, endings)
    });
    let mut failures = Vec::from_iter(
        late.map(|ranks| format!("ranks {ranks:?} did not end within {} s", limit.as_secs())),
    );
    for (rank, (process, ending)) in processes.iter_mut().zip(endings).enumerate() {
        let output = process.printed();
        // One rank's failure can make another fail first, so none is singled out.
        match ending {
            Some(status) if !status.success() => {
                failures.push(format!("rank {rank} failed ({status})\n{output}"))
            }
            Some(_) if !finalized[rank].load(Acquire) => {
                failures.push(format!("rank {rank} exited before the end of the test\n{output}"))
            }
            _ => output.lines().for_each(|line| println!("[{rank}] {line}")),
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n")) }
}

/// Waits until all ranks have ended or one has failed. If the time runs out first, gives those that remain.
fn supervise(
    processes: &mut [Process],
    finalized: &[AtomicBool],
    hang_ups: &mpsc::Receiver<()>,
    limit: Duration,
) -> Option<Vec<usize>> {
    let (start, mut pause) = (Instant::now(), GLANCE);
    loop {
        let mut running = Vec::new();
        for (rank, process) in processes.iter_mut().enumerate() {
            match process.child.try_wait() {
                Ok(Some(status)) if status.success() && finalized[rank].load(Acquire) => {}
                Ok(Some(_)) => return None,
                Ok(None) | Err(_) => running.push(rank),
            }
        }
        if running.is_empty() {
            return None;
        }
        if start.elapsed() > limit {
            return Some(running);
        }
        // A process hangs up a moment before it can be waited for.
        pause = hang_ups.recv_timeout(pause).map_or((2 * pause).min(GLANCE), |()| GLANCE / 256);
    }
}
