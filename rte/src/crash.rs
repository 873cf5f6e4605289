//! What a rank says as it dies of a fault: a notice to its launcher, and a backtrace.
//!
//! The handler takes no lock of ours and allocates nothing. It ends by raising the signal again, so
//! the status and any core file are as they would have been.

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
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
/// What the unwinder may need.
const ROOM_TO_UNWIND: usize = 8 << 10;
/// The crash may have left the dynamic linker locked.
const SECONDS_TO_PRINT: u32 = 10;

/// The process that is the rank, unlike a child that it forks, and how its lines begin.
static RANK: OnceLock<(u32, String)> = OnceLock::new();
/// The socket to a launcher that takes the notice, or -1.
static LAUNCHER: AtomicI32 = AtomicI32::new(-1);

/// The handler of `SIGSEGV` and `SIGBUS` that a Rust program has from its runtime.
static RUNTIMES_HANDLER: AtomicUsize = AtomicUsize::new(0);

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Names the socket for the notice, which must stay open until this is called with `None`.
pub(crate) fn notify(launcher: Option<RawFd>) {
    LAUNCHER.store(launcher.unwrap_or(-1), SeqCst);
}

pub(crate) fn launcher() -> Option<RawFd> {
    Some(LAUNCHER.load(SeqCst)).filter(|&socket| socket >= 0)
}

/// Handles those of the signals that still have their default action.
pub(crate) fn install(rank: Rank) {
    if RANK.set((process::id(), format!("ironrail: rank {rank} on {}", host_name()))).is_err() {
        return;
    }
    let mut is_used = follow_runtime();
    // Rust gives each thread a small stack for signals, which only an overflow needs.
    let flags = if is_used { 0 } else { libc::SA_ONSTACK };
    for (signal, _) in SIGNALS {
        is_used |= handle_if_default(signal, flags);
    }
    if is_used {
        // The first call loads the unwinder, which a handler may not do.
        // SAFETY: the array has that length.
        unsafe { libc::backtrace([ptr::null_mut()].as_mut_ptr(), 1) };
        provide_stack();
    }
}

/// For a thread that has every signal blocked. The kernel would end the process at a fault there, and
/// run neither our handler nor the program's.
pub fn unblock_faults() {
    // SAFETY: all zeros is the empty set.
    unsafe {
        let mut faults = mem::zeroed();
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigaddset(&mut faults, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &faults, ptr::null_mut());
    }
}

fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut present = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut present);
        present
    }
}

fn handle_if_default(signal: c_int, flags: c_int) -> bool {
    let mut action = action_of(signal);
    if action.sa_sigaction != libc::SIG_DFL {
        return false;
    }
    (action.sa_sigaction, action.sa_flags) = (handle as Handler as usize, libc::SA_SIGINFO | flags);
    // SAFETY: the pointers are to a local, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        libc::sigfillset(&mut action.sa_mask);
        libc::sigdelset(&mut action.sa_mask, libc::SIGALRM);
        libc::sigaction(signal, &action, ptr::null_mut()) == 0
    }
}

/// Where the executable or library begins that holds some code.
fn object_of(code: usize) -> *mut c_void {
    // SAFETY: all zeros is a valid `Dl_info`, and the call only fills it in.
    unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        libc::dladdr(ptr::without_provenance(code), &mut found);
        found.dli_fbase
    }
}

/// Rust's runtime handles two signals to report a stack overflow, and restores the default action after
/// any other fault. A handler of the program's that is taken for it works as before.
fn follow_runtime() -> bool {
    const FLAGS: c_int = libc::SA_SIGINFO | libc::SA_ONSTACK;
    let actions = [libc::SIGSEGV, libc::SIGBUS].map(|signal| (signal, action_of(signal)));
    let handler = actions[0].1.sa_sigaction;
    let is_runtimes = handler > libc::SIG_IGN
        && actions
            .iter()
            .all(|(_, one)| one.sa_sigaction == handler && one.sa_flags & FLAGS == FLAGS)
        && object_of(handler) == object_of(handle as Handler as usize);
    if is_runtimes {
        RUNTIMES_HANDLER.store(handler, SeqCst);
        for (signal, mut action) in actions {
            action.sa_sigaction = after_runtime as Handler as usize;
            // SAFETY: the new handler has the signature of the old.
            unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
        }
    }
    is_runtimes
}

/// On return the fault comes again, this time on the thread's own stack: Rust's for signals is small.
extern "C" fn after_runtime(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: it was installed with `SA_SIGINFO`, and stored before this handler could run.
    let theirs = unsafe { mem::transmute::<usize, Handler>(RUNTIMES_HANDLER.load(SeqCst)) };
    // After an overflow it aborts. With wide vector registers, this stack has no room for a second signal's frame.
    let abort = action_of(libc::SIGABRT);
    let is_ours = abort.sa_sigaction == handle as Handler as usize;
    if is_ours {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGABRT, libc::SIG_DFL) };
    }
    theirs(signal, info, context);
    if is_ours {
        handle_if_default(libc::SIGABRT, 0);
    }
    handle_if_default(signal, 0);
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

fn has_room_to_unwind() -> bool {
    // SAFETY: all zeros is a valid `stack_t`, and the call only fills it in.
    let mut stack: libc::stack_t = unsafe { mem::zeroed() };
    // SAFETY: likewise.
    unsafe { libc::sigaltstack(ptr::null(), &mut stack) };
    stack.ss_flags & libc::SS_ONSTACK == 0
        || (&raw const stack).addr() - stack.ss_sp.addr() >= ROOM_TO_UNWIND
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
                let (most, more) =
                    if has_room_to_unwind() { (FRAMES, "; its backtrace:") } else { (0, "") };
                with_line(format_args!("{rank} got {name}{more}\n"), |line, len| {
                    libc::write(libc::STDERR_FILENO, line, len)
                });
                let mut frames = [ptr::null_mut(); FRAMES];
                let count = libc::backtrace(frames.as_mut_ptr(), most as c_int) as usize;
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
