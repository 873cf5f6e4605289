//! The point-to-point layer's counters as performance variables.

use std::ffi::{c_char, c_int};

use ironrail_core::{COUNTERS, Table, describe_counter};

use super::{Code, Tools, checked, find, give, give_text};
use crate::arguments::{Destination, In, Out, Source};
use crate::constants::*;
use crate::environment::running;
use crate::handles::*;
use crate::named_types::named;

/// One handle's view of a counter.
pub(super) struct Watch {
    counter: usize,
    value: u64,
    /// While it is started, the count up to which `value` is current.
    since: Option<u64>,
}

pub(super) type Watches = Table<Watch>;

/// Numbers of messages are counters, and sums of bytes aggregates.
fn class_of(counter: usize) -> c_int {
    [MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_AGGREGATE][counter % 2]
}

impl Tools {
    fn session(&mut self, session: T_pvar_session) -> Result<&mut Watches, Code> {
        self.sessions.get(session.0 as u64).ok_or(Code(MPI_T_ERR_INVALID_SESSION))
    }

    /// Brings a handle, or all of a session's, up to date, and hands it to `step` with its count.
    fn each(
        &mut self,
        session: T_pvar_session,
        handle: T_pvar_handle,
        mut step: impl FnMut(&mut Watch, u64),
    ) -> Result<(), Code> {
        let counts = running().map_or(self.last_counts, |runtime| runtime.counters());
        let mut visit = |watch: &mut Watch| {
            let now = counts[watch.counter];
            if let Some(since) = &mut watch.since {
                watch.value = watch.value.wrapping_add(now.wrapping_sub(*since));
                *since = now;
            }
            step(watch, now);
        };
        let watches = self.session(session)?;
        match handle {
            MPI_T_PVAR_ALL_HANDLES => watches.values().for_each(visit),
            _ => visit(watches.get(handle.0 as u64).ok_or(Code(MPI_T_ERR_INVALID_HANDLE))?),
        }
        Ok(())
    }
}

fn single(handle: T_pvar_handle) -> Result<T_pvar_handle, Code> {
    (handle != MPI_T_PVAR_ALL_HANDLES).then_some(handle).ok_or(Code(MPI_T_ERR_INVALID_HANDLE))
}

tool_functions! { tools;
    fn T_pvar_get_num(num_pvar: Out<c_int>) {
        num_pvar.set(COUNTERS as c_int)
    }
    fn T_pvar_get_index(name: In<c_char>, var_class: c_int, pvar_index: Out<c_int>) {
        find(name, (0..COUNTERS).map(|counter| describe_counter(counter).0), pvar_index)?;
        (class_of(*pvar_index.place()? as usize) == var_class).then_some(()).ok_or(Code(MPI_T_ERR_INVALID_NAME))
    }
    fn T_pvar_get_info(
        pvar_index: c_int, name: Out<c_char>, name_len: Out<c_int>, verbosity: Out<c_int>, var_class: Out<c_int>,
        datatype: Out<Datatype>, enumtype: Out<T_enum>, desc: Out<c_char>, desc_len: Out<c_int>, bind: Out<c_int>,
        readonly: Out<c_int>, continuous: Out<c_int>, atomic: Out<c_int>
    ) {
        let counter = checked(pvar_index, COUNTERS)?;
        let (title, help) = describe_counter(counter);
        give_text(&title, name, name_len);
        give_text(&help, desc, desc_len);
        give(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
        give(var_class, class_of(counter));
        give(datatype, named("MPI_UNSIGNED_LONG_LONG").unwrap_or(MPI_DATATYPE_NULL));
        give(enumtype, MPI_T_ENUM_NULL);
        give(bind, MPI_T_BIND_NO_OBJECT);
        give(readonly, 0);
        give(continuous, 0);
        give(atomic, 1);
        Ok(())
    }
    fn T_pvar_session_create(session: Out<T_pvar_session>) {
        session.fill(|| Ok(T_pvar_session(tools.sessions.insert(Watches::default()) as usize)))
    }
    fn T_pvar_session_free(session: Out<T_pvar_session>) {
        tools.sessions.remove(session.place()?.0 as u64).ok_or(Code(MPI_T_ERR_INVALID_SESSION))?;
        session.set(MPI_T_PVAR_SESSION_NULL)
    }
    fn T_pvar_handle_alloc(session: T_pvar_session, pvar_index: c_int, _obj_handle: Destination, handle: Out<T_pvar_handle>, count: Out<c_int>) {
        let (watches, counter) = (tools.session(session)?, checked(pvar_index, COUNTERS)?);
        give(count, 1);
        handle.fill(|| Ok(T_pvar_handle(watches.insert(Watch { counter, value: 0, since: None }) as usize)))
    }
    fn T_pvar_handle_free(session: T_pvar_session, handle: Out<T_pvar_handle>) {
        tools.session(session)?.remove(handle.place()?.0 as u64).ok_or(Code(MPI_T_ERR_INVALID_HANDLE))?;
        handle.set(MPI_T_PVAR_HANDLE_NULL)
    }
    fn T_pvar_start(session: T_pvar_session, handle: T_pvar_handle) {
        tools.each(session, handle, |watch, now| watch.since = Some(now))
    }
    fn T_pvar_stop(session: T_pvar_session, handle: T_pvar_handle) {
        tools.each(session, handle, |watch, _| watch.since = None)
    }
    fn T_pvar_reset(session: T_pvar_session, handle: T_pvar_handle) {
        tools.each(session, handle, |watch, _| watch.value = 0)
    }
    fn T_pvar_read(session: T_pvar_session, handle: T_pvar_handle, buf: Destination) {
        let place = buf.cast::<u64>().place()?;
        tools.each(session, single(handle)?, |watch, _| *place = watch.value)
    }
    fn T_pvar_readreset(session: T_pvar_session, handle: T_pvar_handle, buf: Destination) {
        let place = buf.cast::<u64>().place()?;
        tools.each(session, single(handle)?, |watch, _| *place = std::mem::take(&mut watch.value))
    }
    fn T_pvar_write(session: T_pvar_session, handle: T_pvar_handle, buf: Source) {
        let value = buf.cast::<u64>().get()?;
        tools.each(session, single(handle)?, |watch, _| watch.value = value)
    }
}
