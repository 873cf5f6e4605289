//! Signals, received through a descriptor.

use std::collections::HashMap;
use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::parent_id;
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use rustix::process::Signal;

/// The signals that are for the ranks, and end nothing.
const PASSED_ON: [i32; 4] = [libc::SIGUSR1, libc::SIGUSR2, libc::SIGTSTP, libc::SIGCONT];

/// While this lives, `SIGCHLD`, those and the signals that end a job are held for [`Self::interruption`].
pub(super) struct Signals {
    fd: OwnedFd,
    before: Mask,
    /// For each signal, how many have come from other senders, how many from our parent, and when the last came.
    counts: HashMap<i32, ([u32; 2], Instant)>,
    /// For how long a signal from our parent may be another sender's, passed on.
    pub(super) echo: Duration,
    /// Those for the ranks that have come since this was last emptied.
    pub(super) passed_on: Vec<Signal>,
}

/// A set of blocked signals.
#[derive(Clone, Copy)]
pub(super) struct Mask(libc::sigset_t);

impl Mask {
    /// Makes this the calling thread's mask. Safe between `fork` and `exec`.
    pub(super) fn install(&self) {
        // SAFETY: the set is initialised, and the old one is not asked for.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

impl Signals {
    pub(super) fn hold() -> io::Result<Self> {
        // SAFETY: all zeros is a valid `sigset_t` and `sigaction`, every pointer is to a local,
        // no handler is installed, and a descriptor from `signalfd` has no other owner.
        unsafe {
            // If our parent left `SIGCHLD` ignored, the kernel would discard exit statuses.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let (mut held, mut before) = mem::zeroed();
            libc::sigemptyset(&mut held);
            for signal in [libc::SIGCHLD, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]
                .into_iter()
                .chain(PASSED_ON)
            {
                libc::sigaddset(&mut held, signal);
            }
            // A held signal arrives even if it is ignored, which would defeat `nohup`.
            let mut hangup: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGHUP, ptr::null(), &mut hangup);
            if hangup.sa_sigaction != libc::SIG_IGN {
                libc::sigaddset(&mut held, libc::SIGHUP);
            }
            let fd = libc::signalfd(-1, &held, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            if fd < 0 {
                return Err(io::Error::last_os_error());
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
            Ok(Self {
                fd: OwnedFd::from_raw_fd(fd),
                before: Mask(before),
                counts: HashMap::new(),
                echo: Duration::from_secs(2),
                passed_on: Vec::new(),
            })
        }
    }

    /// The mask that the launcher started with, which is the one for its ranks.
    pub(super) fn original_mask(&self) -> Mask {
        self.before
    }

    /// Takes all pending signals, and returns the first that asks for the job to end.
    ///
    /// One sent to the process group comes twice, the second time from the watchdog, and counts once.
    pub(super) fn interruption(&mut self) -> Option<i32> {
        let mut first = None;
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        while rustix::io::read(&self.fd, &mut record).is_ok() {
            let field = |offset: usize| i32::from_ne_bytes(record.as_chunks().0[offset / 4]);
            let signal = field(mem::offset_of!(libc::signalfd_siginfo, ssi_signo));
            let sender = field(mem::offset_of!(libc::signalfd_siginfo, ssi_pid));
            let (now, source) = (Instant::now(), usize::from(sender as u32 == parent_id()));
            let (counts, last) = self.counts.entry(signal).or_insert(([0; 2], now));
            if now - mem::replace(last, now) > self.echo {
                *counts = [0; 2];
            }
            counts[source] += 1;
            // The kernel drops a pending stop or continue for its opposite, so those cannot be counted.
            let is_new = counts[source] > counts[1 - source]
                || [libc::SIGTSTP, libc::SIGCONT].contains(&signal);
            if PASSED_ON.contains(&signal) {
                self.passed_on.extend(Signal::from_named_raw(signal).filter(|_| is_new));
            } else if signal != libc::SIGCHLD {
                first = first.or(is_new.then_some(signal));
            }
        }
        first
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.before.install();
    }
}

/// The status by which shells report death from a signal.
pub(super) fn exit_status(signal: i32) -> u8 {
    128 + signal as u8
}

/// Such as `signal 11 (Segmentation fault)`.
pub(super) fn describe(signal: i32) -> String {
    // SAFETY: `strsignal` gives a C string for any number, valid until this thread's next call.
    let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
    format!("signal {signal} ({})", name.to_string_lossy())
}

/// What a terminal or a batch system sends to a whole process group. Agents ignore it, so that links stay up.
const FOR_THE_GROUP: [i32; 5] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGTSTP, libc::SIGUSR1, libc::SIGUSR2];

/// Makes this process ignore those signals, or gives them their default actions. Safe between `fork` and `exec`.
pub(super) fn ignore_those_for_the_group(ignores: bool) {
    for signal in FOR_THE_GROUP {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, if ignores { libc::SIG_IGN } else { libc::SIG_DFL }) };
    }
}

/// Empties this thread's mask.
pub(super) fn unblock_all() {
    // SAFETY: all zeros is the empty set.
    Mask(unsafe { std::mem::zeroed() }).install();
}
