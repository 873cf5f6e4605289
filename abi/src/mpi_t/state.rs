//! The state of `MPI_T`, which may be initialized before the runtime starts and outlast it.

use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use ironrail_core::{COUNTERS, ControlVariables, Error, ErrorClass, Runtime};
use ironrail_handles::Table;
use ironrail_mca::Settings;

use super::results::{ToolError, store};
use crate::arguments::Out;
use crate::constants::*;

/// The state behind an `MPI_T_pvar_handle`.
pub(super) struct PvarHandle {
    pub(super) counter: usize,
    pub(super) value: u64,
    /// While it is started, the count up to which `value` is current.
    pub(super) since: Option<u64>,
}

pub(super) type PvarSession = Table<PvarHandle>;

#[derive(Default)]
pub(crate) struct ToolState {
    initializations: usize,
    pub(super) controls: Option<ControlVariables>,
    /// The runtime has read the parameters, so a change could have no effect.
    pub(super) are_settings_final: bool,
    /// The scopes that tools have been told, by variable. The standard lets no answer change.
    pub(super) scopes: HashMap<usize, c_int>,
    pub(super) control_handles: Table<usize>,
    pub(super) sessions: Table<PvarSession>,
    /// The counters when the runtime ended.
    pub(super) last_counts: [u64; COUNTERS],
}

fn tools() -> MutexGuard<'static, ToolState> {
    static TOOLS: LazyLock<Mutex<ToolState>> = LazyLock::new(Mutex::default);
    TOOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn with_tools(call: impl FnOnce(&mut ToolState) -> Result<(), ToolError>) -> c_int {
    let mut tools = tools();
    if tools.initializations == 0 {
        return MPI_T_ERR_NOT_INITIALIZED;
    }
    call(&mut tools).map_or_else(|code| code.0, |()| MPI_SUCCESS)
}

/// The settings that the runtime started with, for a tool that comes later.
static STARTED_WITH: Mutex<Option<Settings>> = Mutex::new(None);

fn settings() -> ironrail_core::Result<Settings> {
    let known = STARTED_WITH.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let read =
        || Settings::from_environment().map_err(|error| Error::new(ErrorClass::Other, error));
    known.map_or_else(read, Ok)
}

/// The settings for the runtime, with what tools have written. They cannot change afterwards.
pub(crate) fn final_settings() -> ironrail_core::Result<Settings> {
    let mut tools = tools();
    let written = tools.controls.as_ref().map(|controls| controls.settings.clone());
    let settings = written.map_or_else(settings, Ok)?;
    tools.are_settings_final = true;
    *STARTED_WITH.lock().unwrap_or_else(PoisonError::into_inner) = Some(settings.clone());
    Ok(settings)
}

/// Removes the runtime with `take` while no tool is reading it, and saves its counters for later reads.
pub(crate) fn keep_final_counters(
    take: impl FnOnce() -> Option<Box<Runtime>>,
) -> Option<Box<Runtime>> {
    let mut tools = tools();
    let runtime = take()?;
    if tools.initializations > 0 {
        tools.last_counts = runtime.counters();
    }
    Some(runtime)
}

values! {
    fn T_init_thread(required: c_int, provided: Out<c_int>) -> c_int {
        let mut tools = tools();
        if tools.controls.is_none() {
            let Ok(controls) = settings().and_then(ControlVariables::new) else { return MPI_T_ERR_CANNOT_INIT };
            tools.controls = Some(controls);
        }
        tools.initializations += 1;
        store(provided, required);
        MPI_SUCCESS
    }
    fn T_finalize() -> c_int {
        with_tools(|tools| {
            tools.initializations -= 1;
            if tools.initializations == 0 {
                tools.control_handles.clear();
                tools.sessions.clear();
            }
            Ok(())
        })
    }
}
