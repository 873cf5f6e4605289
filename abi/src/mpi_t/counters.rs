//! The point-to-point layer's counters as performance variables.

use std::ffi::{c_char, c_int};

use ironrail_core::{COUNTERS, describe_counter};

use super::handles::*;
use super::results::{ToolError, checked_index, find_by_name, store, store_text};
use super::state::{PvarHandle, PvarSession, ToolState};
use crate::arguments::{Destination, In, Out, Source};
use crate::constants::*;
use crate::datatype_handles::named;
use crate::handles::*;
use crate::runtime::running;

/// Numbers of messages are counters, and sums of bytes aggregates.
fn class_of(counter: usize) -> c_int {
    [MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_AGGREGATE][counter % 2]
}

impl ToolState {
    fn session(&mut self, session: T_pvar_session) -> Result<&mut PvarSession, ToolError> {
        self.sessions.get(session.0 as u32).ok_or(ToolError(MPI_T_ERR_INVALID_SESSION))
    }

    /// Brings a handle, or all of a session's, up to date, and hands it to `step` with its count.
    fn update_handles(
        &mut self,
        session: T_pvar_session,
        handle: T_pvar_handle,
        mut step: impl FnMut(&mut PvarHandle, u64),
    ) -> Result<(), ToolError> {
        let counts = running().map_or(self.last_counts, |runtime| runtime.counters());
        let mut visit = |pvar: &mut PvarHandle| {
            let now = counts[pvar.counter];
            if let Some(since) = &mut pvar.since {
                pvar.value = pvar.value.wrapping_add(now.wrapping_sub(*since));
                *since = now;
            }
            step(pvar, now);
        };
        let pvars = self.session(session)?;
        match handle {
            MPI_T_PVAR_ALL_HANDLES => pvars.values().for_each(visit),
            _ => visit(pvars.get(handle.0 as u32).ok_or(ToolError(MPI_T_ERR_INVALID_HANDLE))?),
        }
        Ok(())
    }
}

fn one_handle(handle: T_pvar_handle) -> Result<T_pvar_handle, ToolError> {
    (handle != MPI_T_PVAR_ALL_HANDLES).then_some(handle).ok_or(ToolError(MPI_T_ERR_INVALID_HANDLE))
}

tool_functions! { tools;
    fn T_pvar_get_num(num_pvar: Out<c_int>) {
        num_pvar.set(COUNTERS as c_int)
    }
    fn T_pvar_get_index(name: In<c_char>, var_class: c_int, pvar_index: Out<c_int>) {
        find_by_name(name, (0..COUNTERS).map(|counter| describe_counter(counter).0), pvar_index)?;
        (class_of(*pvar_index.place()? as usize) == var_class).then_some(()).ok_or(ToolError(MPI_T_ERR_INVALID_NAME))
    }
    fn T_pvar_get_info(
        pvar_index: c_int, name: Out<c_char>, name_len: Out<c_int>, verbosity: Out<c_int>, var_class: Out<c_int>,
        datatype: Out<Datatype>, enumtype: Out<T_enum>, desc: Out<c_char>, desc_len: Out<c_int>, bind: Out<c_int>,
        readonly: Out<c_int>, continuous: Out<c_int>, atomic: Out<c_int>
    ) {
        let counter = checked_index(pvar_index, COUNTERS)?;
        let (title, help) = describe_counter(counter);
        store_text(&title, name, name_len);
        store_text(&help, desc, desc_len);
        store(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
        store(var_class, class_of(counter));
        store(datatype, named("MPI_UNSIGNED_LONG_LONG").unwrap_or(Datatype::null()));
        store(enumtype, MPI_T_ENUM_NULL);
        store(bind, MPI_T_BIND_NO_OBJECT);
        store(readonly, 0);
        store(continuous, 0);
        store(atomic, 1);
        Ok(())
    }
    fn T_pvar_session_create(session: Out<T_pvar_session>) {
        session.fill(|| Ok(T_pvar_session(tools.sessions.insert(PvarSession::default()) as usize)))
    }
    fn T_pvar_session_free(session: Out<T_pvar_session>) {
        tools.sessions.remove(session.place()?.0 as u32).ok_or(ToolError(MPI_T_ERR_INVALID_SESSION))?;
        session.set(MPI_T_PVAR_SESSION_NULL)
    }
    fn T_pvar_handle_alloc(session: T_pvar_session, pvar_index: c_int, _obj_handle: Destination, handle: Out<T_pvar_handle>, count: Out<c_int>) {
        let (pvars, counter) = (tools.session(session)?, checked_index(pvar_index, COUNTERS)?);
        store(count, 1);
        handle.fill(|| Ok(T_pvar_handle(pvars.insert(PvarHandle { counter, value: 0, since: None }) as usize)))
    }
    fn T_pvar_handle_free(session: T_pvar_session, handle: Out<T_pvar_handle>) {
        tools.session(session)?.remove(handle.place()?.0 as u32).ok_or(ToolError(MPI_T_ERR_INVALID_HANDLE))?;
        handle.set(MPI_T_PVAR_HANDLE_NULL)
    }
    fn T_pvar_start(session: T_pvar_session, handle: T_pvar_handle) {
        tools.update_handles(session, handle, |pvar, now| pvar.since = Some(now))
    }
    fn T_pvar_stop(session: T_pvar_session, handle: T_pvar_handle) {
        tools.update_handles(session, handle, |pvar, _| pvar.since = None)
    }
    fn T_pvar_reset(session: T_pvar_session, handle: T_pvar_handle) {
        tools.update_handles(session, handle, |pvar, _| pvar.value = 0)
    }
    fn T_pvar_read(session: T_pvar_session, handle: T_pvar_handle, buf: Destination) {
        let place = buf.cast::<u64>().place()?;
        tools.update_handles(session, one_handle(handle)?, |pvar, _| *place = pvar.value)
    }
    fn T_pvar_readreset(session: T_pvar_session, handle: T_pvar_handle, buf: Destination) {
        let place = buf.cast::<u64>().place()?;
        tools.update_handles(session, one_handle(handle)?, |pvar, _| *place = std::mem::take(&mut pvar.value))
    }
    fn T_pvar_write(session: T_pvar_session, handle: T_pvar_handle, buf: Source) {
        let value = buf.cast::<u64>().get()?;
        tools.update_handles(session, one_handle(handle)?, |pvar, _| pvar.value = value)
    }
}
