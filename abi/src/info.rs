//! Info objects, and the hints of a communicator.

use std::env;
use std::ffi::{CStr, CString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use ironrail_core::{Error, ErrorClass, Infos};

use crate::abis::ABI;
use crate::arguments::{In, Out, bounded_string, non_negative};
use crate::call_error::{CallError, CallResult};
use crate::constants::*;
use crate::handles::{Comm, Handle, Info, MPI_INFO_ENV};
use crate::runtime::runtime;

/// MPICH accepts keys and values that are as long as its limits.
const UNCOUNTED_NUL: c_int = ABI.pick([0, 1, 0]);

fn infos() -> MutexGuard<'static, Infos> {
    static INFOS: LazyLock<Mutex<Infos>> = LazyLock::new(Mutex::default);
    INFOS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unknown() -> CallError {
    CallError::new(MPI_ERR_INFO, "the info is null, predefined, freed, or was never made")
}

fn read<T>(
    info: Info,
    look: impl FnOnce(&ironrail_core::Info) -> Result<T, CallError>,
) -> Result<T, CallError> {
    match info.number() {
        MPI_INFO_ENV => look(&environment_info()),
        _ => look(infos().get(info.number() as u32).ok_or_else(unknown)?),
    }
}

/// A copy of a call's hints, which may be null.
pub(crate) fn hints(info: Info) -> Result<ironrail_core::Info, CallError> {
    if info.is_null() {
        Ok(ironrail_core::Info::default())
    } else {
        read(info, |info| Ok(info.clone()))
    }
}

pub(crate) fn change<T>(
    info: Info,
    change: impl FnOnce(&mut ironrail_core::Info) -> T,
) -> Result<T, CallError> {
    infos().get(info.number() as u32).map(change).ok_or_else(unknown)
}

/// An info with these keys and values. Values are truncated to `MPI_MAX_INFO_VAL`.
pub(crate) fn of<V: AsRef<[u8]>>(
    pairs: impl IntoIterator<Item = (&'static str, V)>,
) -> ironrail_core::Info {
    let mut info = ironrail_core::Info::default();
    for (key, value) in pairs {
        let fitting = &value.as_ref()[..value.as_ref().len().min(MPI_MAX_INFO_VAL as usize - 1)];
        if let (Ok(key), Ok(value)) = (CString::new(key), CString::new(fitting)) {
            info.set(&key, &value);
        }
    }
    info
}

const MEMORY_KINDS_KEY: &CStr = c"mpi_memory_alloc_kinds";
/// The kinds of memory that every call takes. A device's own memory is not among them.
const MEMORY_KINDS: &CStr = c"mpi,system";

/// An object's hints, as the program sees them.
pub(crate) fn with_memory_kinds(mut hints: ironrail_core::Info) -> ironrail_core::Info {
    hints.set(MEMORY_KINDS_KEY, MEMORY_KINDS);
    hints
}

/// The kinds that a session supports. Those that it asked for come back as they were spelt.
pub(crate) fn memory_kinds(hints: &ironrail_core::Info) -> String {
    const PARTS: [&str; 3] = ["mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared"];
    let asked = hints.get(MEMORY_KINDS_KEY).unwrap_or_default().to_string_lossy();
    let parts = PARTS.into_iter().filter(|part| asked.split(',').any(|kind| kind == *part));
    parts.fold(MEMORY_KINDS.to_string_lossy().into(), |kinds, part| kinds + "," + part)
}

/// What `MPI_INFO_ENV` holds. It does not depend on whether MPI runs.
fn environment_info() -> ironrail_core::Info {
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
    let known = known.into_iter().filter_map(|(key, value)| Some((key, value?)));
    with_memory_kinds(of(known))
}

pub(crate) fn add(info: ironrail_core::Info, handle: Out<Info>) -> CallResult {
    handle.fill(|| Ok(Info::of(infos().insert(info) as usize)))
}

fn checked_key<'call>(key: In<c_char>) -> Result<&'call CStr, CallError> {
    bounded_string(key, 1, MPI_MAX_INFO_KEY + UNCOUNTED_NUL, MPI_ERR_INFO_KEY, "key")
}

functions! {
    fn Info_create(info: Out<Info>) {
        add(ironrail_core::Info::default(), info)
    }
    fn Info_dup(info: Info, newinfo: Out<Info>) {
        add(read(info, |info| Ok(info.clone()))?, newinfo)
    }
    fn Info_free(info: Out<Info>) {
        infos().remove(info.place()?.number() as u32).ok_or_else(unknown)?;
        info.clear()
    }
    fn Info_set(info: Info, key: In<c_char>, value: In<c_char>) {
        let (key, value) = (checked_key(key)?, bounded_string(value, 0, MPI_MAX_INFO_VAL + UNCOUNTED_NUL, MPI_ERR_INFO_VALUE, "value")?);
        change(info, |info| info.set(key, value))
    }
    fn Info_delete(info: Info, key: In<c_char>) {
        let key = checked_key(key)?;
        let found = change(info, |info| info.delete(key))?;
        if found { Ok(()) } else { Err(CallError::new(MPI_ERR_INFO_NOKEY, format_args!("the info has no key {key:?}"))) }
    }
    fn Info_get_string(info: Info, key: In<c_char>, buflen: Out<c_int>, value: Out<c_char>, flag: Out<c_int>) {
        let (key, room) = (checked_key(key)?, non_negative(*buflen.place()?, ErrorClass::Arg, "buffer's length")?);
        read(info, |info| {
            let Some(found) = info.get(key) else { return flag.set(0) };
            if room > 0 {
                value.text(found.to_bytes(), room as c_int)?;
            }
            buflen.set(found.count_bytes() as c_int + 1).and(flag.set(1))
        })
    }
    fn Info_get(info: Info, key: In<c_char>, valuelen: c_int, value: Out<c_char>, flag: Out<c_int>) {
        let key = checked_key(key)?;
        non_negative(valuelen, ErrorClass::Arg, "buffer's length")?;
        read(info, |info| {
            let written = info.get(key).map(|found| value.text(found.to_bytes(), valuelen.saturating_add(1)));
            flag.set(written.transpose()?.is_some().into())
        })
    }
    fn Info_get_valuelen(info: Info, key: In<c_char>, valuelen: Out<c_int>, flag: Out<c_int>) {
        let key = checked_key(key)?;
        read(info, |info| match info.get(key) {
            Some(found) => valuelen.set(found.count_bytes() as c_int).and(flag.set(1)),
            None => flag.set(0),
        })
    }
    fn Info_create_env(argc: c_int, argv: Out<Out<c_char>>, info: Out<Info>) {
        add(environment_info(), info)
    }
    fn Abi_get_info(info: Out<Info>) {
        let sizes = [("mpi_aint_size", size_of::<isize>()), ("mpi_count_size", size_of::<i64>()), ("mpi_offset_size", size_of::<i64>())];
        add(of(sizes.map(|(key, size)| (key, size.to_string()))), info)
    }
    fn Get_hw_resource_info(hw_info: Out<Info>) {
        runtime()?;
        add(ironrail_core::hardware_resources(), hw_info)
    }
    fn Info_get_nkeys(info: Info, nkeys: Out<c_int>) {
        read(info, |info| nkeys.set(info.keys().len() as c_int))
    }
    fn Info_get_nthkey(info: Info, n: c_int, key: Out<c_char>) {
        read(info, |info| {
            let found = usize::try_from(n).ok().and_then(|n| info.key(n));
            let found = found.ok_or_else(|| Error::new(ErrorClass::Arg, format_args!("the info has no key number {n}")))?;
            Ok(key.text(found.to_bytes(), MPI_MAX_INFO_KEY).map(drop)?)
        })
    }

    fn Comm_set_info(comm: Comm, info: Info) on comm {
        Ok(runtime()?.set_hints(comm.id(), &hints(info)?)?)
    }
    fn Comm_get_info(comm: Comm, info_used: Out<Info>) on comm {
        add(with_memory_kinds(runtime()?.hints(comm.id())?), info_used)
    }
}
