//! When the runtime, which the world model and all sessions share, starts and ends.
//!
//! `MPI_Finalize` ends it if no rank needs it for sessions. Otherwise it lasts until the process exits,
//! after the program's exit handlers and destructors: any of those may finalize, or open a session.
//! `_exit` and `exec` skip that end, so the launcher is told whenever the runtime has no user.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicI32, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{process, ptr};

use ironrail_core::{Error, ErrorClass, Result, Runtime};
use ironrail_rte::Rte;

use crate::errors::raise;
use crate::mpi_t;
use crate::runtime::{FINALIZED, install, is_aborting, not_running, running, runtime, take};

/// The world model's thread level, and the thread that asked for it.
static STARTED: OnceLock<(c_int, libc::pthread_t)> = OnceLock::new();
/// The process whose runtime is to end when it exits, or 0. A child that it forks is another.
static ENDS_AT_EXIT: AtomicU32 = AtomicU32::new(0);
/// The process that made the runtime, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);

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

/// Whether finalizing must do nothing: after an abort, and in a child that a rank has forked. Its exit
/// handlers could otherwise complete a barrier in which the peers wait for the real rank.
pub(crate) fn is_aborted_or_forked() -> bool {
    is_aborting() || ![0, process::id()].contains(&OWNER.load(Acquire))
}

pub(crate) fn is_finalized() -> bool {
    FINALIZED.load(Acquire) || is_aborted_or_forked()
}

#[derive(Clone, Copy, PartialEq)]
enum World {
    Unused,
    /// From the call of `MPI_Init` on.
    Open,
    Finalizing,
    Finalized,
}

/// The sessions and the world model that use the runtime. Its lock is not held while waiting for a rank that may be doing something else.
struct Users {
    world: World,
    sessions: usize,
    /// The library's destructor has run, so the runtime ends with its last user.
    is_exiting: bool,
    /// The launcher was last told that nothing is open.
    is_reported_unused: bool,
    /// The connection to the launcher, kept from a runtime that has ended for the next one.
    previous_rte: Option<Arc<dyn Rte>>,
}

fn users() -> MutexGuard<'static, Users> {
    static USERS: Mutex<Users> = Mutex::new(Users {
        world: World::Unused,
        sessions: 0,
        is_exiting: false,
        is_reported_unused: false,
        previous_rte: None,
    });
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ends_at_exit() -> bool {
    ENDS_AT_EXIT.load(Acquire) == process::id()
}

/// Arranges for the library's destructor to end the runtime, if it is still there then.
fn end_at_exit() {
    unsafe extern "C" {
        fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn note_status(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status, Release);
    }
    if ENDS_AT_EXIT.swap(process::id(), AcqRel) == 0 {
        // SAFETY: the library is linked so that it is never unloaded.
        unsafe { on_exit(note_status, ptr::null_mut()) };
    }
}

/// The dynamic linker calls it after the exit handlers, and after the destructors of all that links to us.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn at_exit() {
        if ends_at_exit() && !is_aborting() {
            let mut users = users();
            users.is_exiting = true;
            let departed = users.depart_if_exiting();
            drop(users);
            if let Err(error) = departed {
                raise("MPI_Session_finalize", None, error.into());
            }
        }
    }
    at_exit
};

impl Users {
    fn open(&mut self) -> Result<&'static Runtime> {
        if running().is_none() {
            let runtime =
                Runtime::open(mpi_t::state::final_settings()?, self.previous_rte.clone())?;
            OWNER.store(process::id(), Release);
            install(runtime);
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
        self.sessions > 0 || ends_at_exit() && !runtime.can_rejoin()
    }

    fn is_unused(&self) -> bool {
        self.sessions == 0 && matches!(self.world, World::Unused | World::Finalized)
    }

    /// Follows the end of a session or of the world model, if the runtime outlasts it.
    fn after_user_ended(&mut self) -> Result<()> {
        self.depart_if_exiting()?;
        match running().filter(|_| self.is_unused()) {
            Some(runtime) => {
                self.is_reported_unused = true;
                runtime.report_in_use(false)
            }
            None => Ok(()),
        }
    }

    fn close(&mut self, how: fn(Runtime) -> Result<Arc<dyn Rte>>) -> Result<()> {
        // SAFETY: the runtime is closed only once its last user has ended.
        if let Some(runtime) = mpi_t::state::keep_final_counters(|| unsafe { take() }) {
            self.previous_rte = Some(how(*runtime)?);
        }
        Ok(())
    }

    /// A process that fails, or exits with MPI open, does not wait for peers that may be waiting for it.
    fn depart_if_exiting(&mut self) -> Result<()> {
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
    runtime.init().inspect_err(|error| {
        // Its parents have died. An abort would count as a failure of their survivors too.
        if runtime.survives_deaths()
            && matches!(error.class(), ErrorClass::Port | ErrorClass::ProcFailed)
        {
            crate::runtime::die(1)
        }
    })?;
    // Last, since another thread may use MPI as soon as `MPI_Initialized` says so.
    STARTED.get_or_init(|| (level, this_thread()));
    Ok(())
}

pub(crate) fn finalize() -> Result<()> {
    if is_aborted_or_forked() {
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
            end_at_exit();
            users.after_user_ended()
        });
    FINALIZED.store(true, Release);
    ended
}

pub(crate) fn open_session() -> Result<()> {
    crate::abis::current::check_process()?;
    let mut users = users();
    users.open()?;
    users.sessions += 1;
    end_at_exit();
    Ok(())
}

pub(crate) fn close_session() -> Result<()> {
    let mut users = users();
    users.sessions -= 1;
    users.after_user_ended()
}
