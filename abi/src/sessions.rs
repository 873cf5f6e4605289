//! Sessions and their process sets. All share the process's one runtime.

use std::ffi::{CStr, c_char, c_int};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use ironrail_core::{BufferOwner, CommId, ErrorClass, ErrorHandler, ObjectKind, SessionId};
use ironrail_handles::Table;

use crate::arguments::{In, Out, non_negative};
use crate::call_error::CallError;
use crate::callbacks::SessionHandler;
use crate::constants::{MPI_ERR_ARG, MPI_ERR_INFO_VALUE, MPI_ERR_SESSION};
use crate::errors::{self, HasErrorHandler};
use crate::handles::{Errhandler, Group, Handle, Info, Language, MPI_SESSION_NULL, Session};
use crate::runtime::runtime;
use crate::{groups, info, life_cycle};

const SETS: [(&CStr, CommId); 2] = [(c"mpi://WORLD", CommId::WORLD), (c"mpi://SELF", CommId::SELF)];
const LEVELS: [&str; 4] =
    ["MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"];

struct Entry {
    handler: ErrorHandler,
    level: &'static str,
    memory_kinds: String,
}

fn sessions() -> MutexGuard<'static, Table<Entry>> {
    static SESSIONS: LazyLock<Mutex<Table<Entry>>> = LazyLock::new(Mutex::default);
    SESSIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unknown() -> CallError {
    CallError::new(MPI_ERR_SESSION, "the session is null, finalized, or was never made")
}

/// Every level costs the same, so each is granted as asked.
fn thread_level(hints: &ironrail_core::Info) -> Result<&'static str, CallError> {
    let Some(asked) = hints.get(c"thread_level") else { return Ok(LEVELS[3]) };
    LEVELS.into_iter().find(|level| level.as_bytes() == asked.to_bytes()).ok_or_else(|| {
        let cause =
            format_args!("thread_level is {asked:?}, but must be one of {}", LEVELS.join(", "));
        CallError::new(MPI_ERR_INFO_VALUE, cause)
    })
}

impl Session {
    fn with<T>(self, step: impl FnOnce(&mut Entry) -> T) -> Result<T, CallError> {
        sessions().get(self.number() as u32).map(step).ok_or_else(unknown)
    }

    fn id(self) -> SessionId {
        SessionId(self.number() as u32)
    }

    /// Fails unless the session is open.
    pub(crate) fn owner(self) -> Result<BufferOwner, CallError> {
        self.with(|_| BufferOwner::Session(self.id()))
    }

    fn members(self, name: In<c_char>) -> Result<ironrail_core::Group, CallError> {
        self.owner()?;
        let name = name.string().unwrap_or_default();
        let set = SETS.iter().find(|set| set.0.to_bytes().eq_ignore_ascii_case(name.to_bytes()));
        let set = set.ok_or_else(|| {
            let cause =
                format_args!("there is no process set {name:?}; use mpi://WORLD or mpi://SELF");
            CallError::new(MPI_ERR_ARG, cause)
        })?;
        Ok(runtime()?.groups(set.1)?.0)
    }
}

impl HasErrorHandler for Session {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        self.with(|entry| (self.number(), entry.handler.clone()))
    }
}

/// The handler of a session that is being made.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct NewSessionHandler(Errhandler);

impl HasErrorHandler for NewSessionHandler {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        Ok((MPI_SESSION_NULL, self.0.resolve(ObjectKind::Session)?))
    }
}

functions! {
    fn Session_init(info: Info, errhandler: NewSessionHandler, session: Out<Session>) on errhandler {
        let (hints, (_, handler)) = (info::hints(info)?, errhandler.handler()?);
        let (level, memory_kinds) = (thread_level(&hints)?, info::memory_kinds(&hints));
        session.fill(|| {
            life_cycle::open_session()?;
            Ok(Session::of(sessions().insert(Entry { handler, level, memory_kinds }) as usize))
        })
    }
    fn Session_finalize(session: Out<Session>) on session {
        let handle = *session.place()?;
        handle.owner()?;
        if life_cycle::is_aborted_or_forked() {
            return session.clear();
        }
        runtime()?.finish_session(handle.id());
        sessions().remove(handle.number() as u32).ok_or_else(unknown)?;
        session.clear()?;
        Ok(life_cycle::close_session()?)
    }
    fn Session_get_info(session: Session, info_used: Out<Info>) on session {
        let (level, kinds) = session.with(|entry| (entry.level, entry.memory_kinds.clone()))?;
        info::add(info::of([("thread_level", level), ("mpi_memory_alloc_kinds", &kinds)]), info_used)
    }
    fn Session_get_num_psets(session: Session, info: Info, npset_names: Out<c_int>) on session {
        session.owner().and(info::hints(info))?;
        npset_names.set(SETS.len() as c_int)
    }
    fn Session_get_nth_pset(session: Session, info: Info, n: c_int, pset_len: Out<c_int>, pset_name: Out<c_char>) on session {
        session.owner().and(info::hints(info))?;
        let set = usize::try_from(n).ok().and_then(|n| SETS.get(n));
        let (name, _) = set.ok_or_else(|| CallError::new(MPI_ERR_ARG, format_args!("there is no process set number {n}")))?;
        let room = non_negative(*pset_len.place()?, ErrorClass::Arg, "buffer's length")?;
        if room > 0 {
            pset_name.text(name.to_bytes(), room as c_int)?;
        }
        pset_len.set(name.count_bytes() as c_int + 1)
    }
    fn Session_get_pset_info(session: Session, pset_name: In<c_char>, info: Out<Info>) on session {
        info::add(info::of([("mpi_size", session.members(pset_name)?.size().to_string())]), info)
    }
    fn Group_from_session_pset(session: Session, pset_name: In<c_char>, newgroup: Out<Group>) on session {
        groups::add(newgroup, session.members(pset_name)?, Some(session.id()))
    }

    fn Session_create_errhandler(session_errhandler_fn: SessionHandler, errhandler: Out<Errhandler>) {
        errors::create::<Session>(ObjectKind::Session, (session_errhandler_fn.0, Language::C), errhandler)
    }
    fn Session_set_errhandler(session: Session, errhandler: Errhandler) on session {
        let handler = errhandler.resolve(ObjectKind::Session)?;
        session.with(|entry| entry.handler = handler)
    }
    fn Session_get_errhandler(session: Session, errhandler: Out<Errhandler>) on session {
        errors::get(session, errhandler)
    }
    fn Session_call_errhandler(session: Session, errorcode: c_int) on session {
        errors::call("MPI_Session_call_errhandler", session, errorcode)
    }
}
