//! Start-up, the end, and questions about the library. Here is the process's one global rank.

use std::ffi::{c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, ptr};

use ironrail::raw::{self, Runtime};
use ironrail::{Error, ErrorClass, Result};

use crate::arguments::Out;
use crate::constants::*;
use crate::errors::raise;
use crate::handles::Comm;
use crate::tools;

/// Null before `MPI_Init` or the first session, and after the process has left its job.
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
/// The thread level, and the thread that asked for it.
static STARTED: OnceLock<(c_int, libc::pthread_t)> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);
static ABORTING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn running() -> Option<&'static Runtime> {
    // SAFETY: it is freed only by `MPI_Finalize` or at exit, when the standard allows no other call.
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

fn this_thread() -> libc::pthread_t {
    // SAFETY: the call has no precondition.
    unsafe { libc::pthread_self() }
}

/// Every level costs the same, so each is granted as asked.
fn init(level: c_int) -> Result<c_int> {
    if ![MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE]
        .contains(&level)
    {
        return Err(Error::new(
            ErrorClass::Arg,
            format_args!("{level} is not one of the MPI_THREAD_ levels"),
        ));
    }
    let mut users = users();
    if STARTED.get().is_some() {
        return Err(Error::new(
            ErrorClass::Other,
            "MPI was initialized before; a process can do that once",
        ));
    }
    start(&mut users)?;
    users.open += 1;
    // Last, since another thread may use MPI as soon as `MPI_Initialized` says so.
    STARTED.get_or_init(|| (level, this_thread()));
    Ok(level)
}

/// Who needs the runtime.
struct Users {
    /// The open sessions, and one more between `MPI_Init` and `MPI_Finalize`.
    open: usize,
    /// A process joins its job only once.
    has_joined: bool,
    /// The process that has opened a session. It may open another, so it stays until it exits.
    stays: Option<u32>,
}

fn users() -> MutexGuard<'static, Users> {
    static USERS: Mutex<Users> = Mutex::new(Users { open: 0, has_joined: false, stays: None });
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start(users: &mut Users) -> Result<()> {
    if running().is_some() {
        return Ok(());
    }
    if users.has_joined {
        let cause = "the process has left its job; open the first session before MPI_Finalize";
        return Err(Error::new(ErrorClass::Other, cause));
    }
    let runtime = Runtime::start(tools::final_settings()?, None)?;
    users.has_joined = true;
    RUNTIME.store(Box::into_raw(Box::new(runtime)), Release);
    Ok(())
}

fn leave() -> Result<()> {
    let take = || {
        let runtime = ptr::NonNull::new(RUNTIME.swap(ptr::null_mut(), AcqRel))?;
        // SAFETY: `start` made the box, and the swap gave it to this thread alone.
        Some(unsafe { Box::from_raw(runtime.as_ptr()) })
    };
    tools::part_with(take).ok_or_else(not_running)?.finalize()
}

/// A process that fails, or exits with MPI open, does not wait for peers that may be waiting for it.
extern "C" fn leave_at_exit(status: c_int, _: *mut c_void) {
    if status != 0 || ABORTING.load(Acquire) {
        return;
    }
    let Users { open, stays, .. } = *users();
    if open == 0
        && stays == Some(std::process::id())
        && let Err(error) = leave()
    {
        raise("Session_finalize", None, error.into());
    }
}

pub(crate) fn open_session() -> Result<()> {
    unsafe extern "C" {
        fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    let mut users = users();
    start(&mut users)?;
    users.open += 1;
    if users.stays.replace(std::process::id()).is_none() {
        // SAFETY: the library is linked so that it is never unloaded.
        unsafe { on_exit(leave_at_exit, ptr::null_mut()) };
    }
    Ok(())
}

pub(crate) fn close_session() {
    users().open -= 1;
}

fn finalize() -> Result<()> {
    // In an exit handler after an abort, it would stand in for a barrier that peers are waiting in.
    if ABORTING.load(Acquire) {
        return Ok(());
    }
    let mut users = users();
    if STARTED.get().is_none() || FINALIZED.load(Acquire) || running().is_none() {
        return Err(not_running());
    }
    users.open -= 1;
    let ended = if users.stays.is_some() { Ok(()) } else { leave() };
    FINALIZED.store(true, Release);
    ended
}

/// What `MPI_INFO_ENV` holds. It does not depend on whether MPI runs.
pub(crate) fn description() -> raw::Info {
    let mut words = env::args_os().map(OsStringExt::into_vec);
    let (command, arguments) = (words.next(), words.collect::<Vec<_>>().join(&b' '));
    let known = [
        ("command", command),
        ("argv", Some(arguments).filter(|words| !words.is_empty())),
        ("maxprocs", ironrail_rte::announced_size().map(|size| size.to_string().into())),
        ("host", Some(ironrail_rte::host_name().into())),
        ("arch", Some(env::consts::ARCH.into())),
        ("wdir", env::current_dir().ok().map(|path| path.into_os_string().into_vec())),
    ];
    crate::info::of(known.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

fn started() -> Result<(c_int, libc::pthread_t)> {
    STARTED.get().copied().ok_or_else(not_running)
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

fn seconds(clock: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both clock calls only write the value above.
    unsafe { clock(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

const LIBRARY: &str = concat!("Ironrail ", env!("CARGO_PKG_VERSION"));

functions! {
    fn Init(argc: Out<c_int>, argv: Out<Out<Out<c_char>>>) {
        Ok(init(MPI_THREAD_SINGLE).map(drop)?)
    }
    fn Init_thread(argc: Out<c_int>, argv: Out<Out<Out<c_char>>>, required: c_int, provided: Out<c_int>) {
        provided.fill(|| init(required))
    }
    fn Abort(comm: Comm, errorcode: c_int) {
        abort(errorcode)
    }
    fn Initialized(flag: Out<c_int>) {
        flag.set(STARTED.get().is_some().into())
    }
    fn Finalized(flag: Out<c_int>) {
        flag.set((FINALIZED.load(Acquire) || ABORTING.load(Acquire)).into())
    }
    fn Query_thread(provided: Out<c_int>) {
        provided.set(started()?.0)
    }
    fn Is_thread_main(flag: Out<c_int>) {
        flag.set((started()?.1 == this_thread()).into())
    }
    fn Comm_rank(comm: Comm, rank: Out<c_int>) on comm {
        rank.set(runtime()?.rank_and_size(comm.id())?.0 as c_int)
    }
    fn Comm_size(comm: Comm, size: Out<c_int>) on comm {
        size.set(runtime()?.rank_and_size(comm.id())?.1 as c_int)
    }
    fn Pcontrol(level: c_int) {
        // The call is for profilers to intercept.
        Ok(())
    }
    fn Get_version(version: Out<c_int>, subversion: Out<c_int>) {
        version.set(MPI_VERSION).and(subversion.set(MPI_SUBVERSION))
    }
    fn Abi_get_version(abi_major: Out<c_int>, abi_minor: Out<c_int>) {
        abi_major.set(MPI_ABI_VERSION).and(abi_minor.set(MPI_ABI_SUBVERSION))
    }
    fn Get_library_version(version: Out<c_char>, resultlen: Out<c_int>) {
        resultlen.fill(|| version.text(LIBRARY, MPI_MAX_LIBRARY_VERSION_STRING))
    }
    fn Get_processor_name(name: Out<c_char>, resultlen: Out<c_int>) {
        resultlen.fill(|| name.text(ironrail_rte::host_name(), MPI_MAX_PROCESSOR_NAME))
    }
}

values! {
    fn Finalize() -> c_int {
        let code = |ended: Result<()>| ended.err().map(|error| raise("Finalize", None, error.into()));
        // A callback's error needs its handler, which is gone afterwards, and must not strand the peers.
        let runtime = running().filter(|_| !ABORTING.load(Acquire));
        let first = code(runtime.map_or(Ok(()), Runtime::delete_predefined_attributes));
        first.or(code(finalize())).unwrap_or(MPI_SUCCESS)
    }
    fn Wtime() -> f64 {
        seconds(libc::clock_gettime)
    }
    fn Wtick() -> f64 {
        seconds(libc::clock_getres)
    }
}
