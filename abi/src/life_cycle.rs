//! The process's one runtime, which the world model and all sessions share, and when it ends.
//!
//! `MPI_Finalize` ends it if no rank needs it for sessions. Otherwise it lasts until the process exits,
//! after the program's exit handlers and destructors: any of those may finalize, or open a session.
//! `_exit` and `exec` skip that end, so the launcher is told whenever the runtime has no user.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{process, ptr};

use ironrail_core::{Error, ErrorClass, Result, Runtime};
use ironrail_rte::Rte;

use crate::errors::raise;
use crate::tools;

/// Null before `MPI_Init` or the first session, and after the process has left its job.
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
/// The world model's thread level, and the thread that asked for it.
static STARTED: OnceLock<(c_int, libc::pthread_t)> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);
static ABORTING: AtomicBool = AtomicBool::new(false);
/// The process whose runtime is to end when it exits, or 0. A child that it forks is another.
static STAYING: AtomicU32 = AtomicU32::new(0);
/// The process that made the runtime, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);

#[inline(always)]
pub(crate) fn running() -> Option<&'static Runtime> {
    // SAFETY: it is freed only when it has no user, and the standard then allows no call that needs it.
    unsafe { RUNTIME.load(Acquire).as_ref() }
}

#[inline(always)]
pub(crate) fn runtime() -> Result<&'static Runtime> {
    running().ok_or_else(not_running)
}

#[cold]
fn not_running() -> Error {
    let when = if FINALIZED.load(Acquire) { "after MPI_Finalize" } else { "before MPI_Init" };
    Error::new(ErrorClass::Other, format_args!("called {when}"))
}

pub(crate) fn this_thread() -> libc::pthread_t {
    // SAFETY: the call has no precondition.
    unsafe { libc::pthread_self() }
}

/// The thread level and the main thread, from `MPI_Init` on.
pub(crate) fn started() -> Result<(c_int, libc::pthread_t)> {
    STARTED.get().copied().ok_or_else(not_running)
}

pub(crate) fn is_initialized() -> bool {
    STARTED.get().is_some()
}

pub(crate) fn is_aborting() -> bool {
    ABORTING.load(Acquire) || ironrail_rte::is_aborting()
}

/// Whether the process must stay silent, though its exit handlers may finalize: it would stand in for a
/// barrier that peers are waiting in. So it is after an abort, and in a child that a rank has forked.
pub(crate) fn has_no_part() -> bool {
    is_aborting() || ![0, process::id()].contains(&OWNER.load(Acquire))
}

pub(crate) fn is_finalized() -> bool {
    FINALIZED.load(Acquire) || has_no_part()
}

#[derive(Clone, Copy, PartialEq)]
enum World {
    Unused,
    /// From the call of `MPI_Init` on.
    Open,
    Finalizing,
    Finalized,
}

/// Who needs the runtime. Its lock is not held while waiting for a rank that may be doing something else.
struct Users {
    world: World,
    sessions: usize,
    /// The library's destructor has run, so the runtime ends with its last user.
    is_exiting: bool,
    /// The launcher was last told that nothing is open.
    is_reported_unused: bool,
    /// The link to the launcher, while there is no runtime because one has ended.
    former: Option<Arc<dyn Rte>>,
}

fn users() -> MutexGuard<'static, Users> {
    static USERS: Mutex<Users> = Mutex::new(Users {
        world: World::Unused,
        sessions: 0,
        is_exiting: false,
        is_reported_unused: false,
        former: None,
    });
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stays() -> bool {
    STAYING.load(Acquire) == process::id()
}

/// Has the runtime last until the process exits.
fn stay() {
    unsafe extern "C" {
        fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn note_status(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status, Release);
    }
    if STAYING.swap(process::id(), AcqRel) == 0 {
        // SAFETY: the library is linked so that it is never unloaded.
        unsafe { on_exit(note_status, ptr::null_mut()) };
    }
}

/// The dynamic linker calls it after the exit handlers, and after the destructors of all that links to us.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn at_exit() {
        if stays() && !is_aborting() {
            let mut users = users();
            users.is_exiting = true;
            let departed = users.depart_if_due();
            drop(users);
            if let Err(error) = departed {
                raise("Session_finalize", None, error.into());
            }
        }
    }
    at_exit
};

impl Users {
    fn open(&mut self) -> Result<&'static Runtime> {
        if running().is_none() {
            let runtime = Runtime::open(tools::final_settings()?, self.former.clone())?;
            OWNER.store(process::id(), Release);
            RUNTIME.store(Box::into_raw(Box::new(runtime)), Release);
        }
        let runtime = runtime()?;
        if std::mem::take(&mut self.is_reported_unused) {
            runtime.report_in_use(true)?;
        }
        Ok(runtime)
    }

    /// Whether the runtime must outlast `MPI_Finalize`. Under a launcher that may not take the process
    /// back, a rank that has had a session keeps the runtime for the next one.
    fn needs_runtime_for_sessions(&self, runtime: &Runtime) -> bool {
        self.sessions > 0 || stays() && !runtime.can_rejoin()
    }

    fn is_unused(&self) -> bool {
        self.sessions == 0 && matches!(self.world, World::Unused | World::Finalized)
    }

    /// Follows the end of a session or of the world model, if the runtime outlasts it.
    fn after_user_ended(&mut self) -> Result<()> {
        self.depart_if_due()?;
        match running().filter(|_| self.is_unused()) {
            Some(runtime) => {
                self.is_reported_unused = true;
                runtime.report_in_use(false)
            }
            None => Ok(()),
        }
    }

    fn close(&mut self, how: fn(Runtime) -> Result<Arc<dyn Rte>>) -> Result<()> {
        let take = || {
            let runtime = ptr::NonNull::new(RUNTIME.swap(ptr::null_mut(), AcqRel))?;
            // SAFETY: `open` made the box, and the swap gave it to this thread alone.
            Some(unsafe { Box::from_raw(runtime.as_ptr()) })
        };
        if let Some(runtime) = tools::part_with(take) {
            self.former = Some(how(*runtime)?);
        }
        Ok(())
    }

    /// A process that fails, or exits with MPI open, does not wait for peers that may be waiting for it.
    fn depart_if_due(&mut self) -> Result<()> {
        let is_due = self.is_exiting && self.is_unused() && EXIT_STATUS.load(Acquire) == 0;
        if is_due { self.close(Runtime::depart) } else { Ok(()) }
    }
}

pub(crate) fn init(level: c_int) -> Result<()> {
    let mut users = users();
    if users.world != World::Unused {
        return Err(Error::new(
            ErrorClass::Other,
            "MPI was initialized before; a process can do that once",
        ));
    }
    let runtime = users.open()?;
    users.world = World::Open;
    drop(users);
    runtime.join_all("MPI_Init")?;
    // Last, since another thread may use MPI as soon as `MPI_Initialized` says so.
    STARTED.get_or_init(|| (level, this_thread()));
    Ok(())
}

pub(crate) fn finalize() -> Result<()> {
    if has_no_part() {
        return Ok(());
    }
    let (runtime, had_sessions) = {
        let mut users = users();
        if !is_initialized() || users.world != World::Open {
            return Err(not_running());
        }
        users.world = World::Finalizing;
        let runtime = runtime()?;
        (runtime, users.needs_runtime_for_sessions(runtime))
    };
    let begun = runtime.begin_finalize(had_sessions);
    // Every rank is in this call now, so a thread that opens a session waits only briefly.
    let mut users = users();
    users.world = World::Finalized;
    let has_sessions = had_sessions || users.needs_runtime_for_sessions(runtime);
    let ended =
        begun.and_then(|()| runtime.end_finalize(has_sessions)).and_then(|some_rank_stays| {
            if !some_rank_stays {
                return users.close(Runtime::leave);
            }
            stay();
            users.after_user_ended()
        });
    FINALIZED.store(true, Release);
    ended
}

pub(crate) fn open_session() -> Result<()> {
    let mut users = users();
    users.open()?;
    users.sessions += 1;
    stay();
    Ok(())
}

pub(crate) fn close_session() -> Result<()> {
    let mut users = users();
    users.sessions -= 1;
    users.after_user_ended()
}

/// Ends the job, keeping what the program has printed.
pub(crate) fn abort(status: c_int) -> ! {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps its stream alive. Flushing all streams could wait for ever on a
    // thread that is reading one.
    unsafe { libc::fflush(stdout) };
    ABORTING.store(true, Release);
    match running() {
        Some(runtime) => runtime.abort(status),
        // SAFETY: the call has no precondition. It runs no handlers, which might call MPI.
        None => unsafe { libc::_exit(ironrail_rte::wire::exit_status(status).into()) },
    }
}
