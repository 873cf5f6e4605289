//! What a rank says as it dies of a fault: a notice to its launcher, and a backtrace.
//!
//! The handler takes no lock of ours and allocates nothing. It ends by raising the signal again, so
//! the status and any core file are as they would have been.

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::{fmt, mem, process, ptr};

use crate::{Rank, host_name, wire};

const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGABRT, "SIGABRT"),
];
const FRAMES: usize = 48;
/// The handler's own frame, and the one through which it returns.
const OWN_FRAMES: usize = 2;
/// The handler's stack, for when the thread's has overflowed, and the least that is left in place.
const STACK: usize = 128 << 10;
const LEAST_STACK: usize = 32 << 10;
/// The crash may have left the dynamic linker locked.
const SECONDS_TO_PRINT: u32 = 10;

/// The process that is the rank, unlike a child that it forks, and how its lines begin.
static RANK: OnceLock<(u32, String)> = OnceLock::new();
/// The socket to a launcher that takes the notice, or -1.
static LAUNCHER: AtomicI32 = AtomicI32::new(-1);

/// Names the socket for the notice, which must stay open until this is called with `None`.
pub(crate) fn notify(launcher: Option<RawFd>) {
    LAUNCHER.store(launcher.unwrap_or(-1), SeqCst);
}

/// Handles those of the signals that still have their default action.
pub(crate) fn install(rank: Rank) {
    if RANK.set((process::id(), format!("ironrail: rank {rank} on {}", host_name()))).is_err() {
        return;
    }
    // SAFETY: all zeros is a valid `sigaction`, every pointer is to a local of the stated length, and
    // the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut ours: libc::sigaction = mem::zeroed();
        ours.sa_sigaction = handle as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigfillset(&mut ours.sa_mask);
        libc::sigdelset(&mut ours.sa_mask, libc::SIGALRM);
        let mut is_used = false;
        for (signal, _) in SIGNALS {
            let mut present: libc::sigaction = mem::zeroed();
            is_used |= libc::sigaction(signal, ptr::null(), &mut present) == 0
                && present.sa_sigaction == libc::SIG_DFL
                && libc::sigaction(signal, &ours, ptr::null_mut()) == 0;
        }
        if is_used {
            // The first call loads the unwinder, which a handler may not do.
            libc::backtrace([ptr::null_mut()].as_mut_ptr(), 1);
            provide_stack();
        }
    }
}

fn provide_stack() {
    // SAFETY: all zeros is a valid `stack_t`, and the new stack is never unmapped.
    unsafe {
        let mut present: libc::stack_t = mem::zeroed();
        if libc::sigaltstack(ptr::null(), &mut present) != 0 || present.ss_size >= LEAST_STACK {
            return;
        }
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let ss_sp = libc::mmap(ptr::null_mut(), STACK, access, kind, -1, 0);
        if ss_sp != libc::MAP_FAILED {
            libc::sigaltstack(
                &libc::stack_t { ss_sp, ss_flags: 0, ss_size: STACK },
                ptr::null_mut(),
            );
        }
    }
}

/// Formats on the stack, and hands over as much as fits.
fn with_line(text: fmt::Arguments<'_>, send: impl FnOnce(*const c_void, usize) -> isize) {
    let mut line = [0; 256];
    let mut rest = &mut line[..];
    let _ = rest.write_fmt(text);
    let unused = rest.len();
    send(line.as_ptr().cast(), line.len() - unused);
}

extern "C" fn handle(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the calls are given locals with their lengths. `install` has loaded the unwinder, and the
    // others may be made in a handler.
    unsafe {
        if let Some((_, rank)) = RANK.get().filter(|rank| rank.0 == process::id()) {
            if HAS_CRASHED.swap(true, SeqCst) {
                // Another thread is printing, and will end the process.
                libc::sleep(SECONDS_TO_PRINT);
            } else {
                libc::signal(libc::SIGALRM, libc::SIG_DFL);
                libc::alarm(SECONDS_TO_PRINT);
                with_line(format_args!("cmd={} signal={signal}\n", wire::CRASHED), |line, len| {
                    match LAUNCHER.load(SeqCst) {
                        ..0 => 0,
                        socket => {
                            libc::send(socket, line, len, libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT)
                        }
                    }
                });
                let name =
                    SIGNALS.iter().find(|known| known.0 == signal).map_or("", |known| known.1);
                with_line(format_args!("{rank} got {name}; its backtrace:\n"), |line, len| {
                    libc::write(libc::STDERR_FILENO, line, len)
                });
                let mut frames = [ptr::null_mut(); FRAMES];
                let count = libc::backtrace(frames.as_mut_ptr(), FRAMES as c_int) as usize;
                let frames = frames.get(OWN_FRAMES..count).unwrap_or_default();
                libc::backtrace_symbols_fd(
                    frames.as_ptr(),
                    frames.len() as c_int,
                    libc::STDERR_FILENO,
                );
            }
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
