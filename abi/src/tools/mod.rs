//! The tool interface, `MPI_T`. It has its own life, and returns codes without raising errors.

/// Defines calls that need the interface to be initialized, and have its state as `$tools`.
macro_rules! tool_functions {
    ($tools:ident; $(fn $name:ident $arguments:tt $body:block)*) => {
        values! {$(
            fn $name $arguments -> c_int {
                crate::tools::with_tools(|#[allow(unused_variables)] $tools| $body)
            }
        )*}
    };
}

pub(crate) mod categories;
pub(crate) mod controls;
pub(crate) mod counters;
pub(crate) mod events;

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use ironrail_core::{COUNTERS, ControlVariables, Error, ErrorClass, Runtime, Table};
use ironrail_mca::Settings;

use crate::arguments::{In, Out};
use crate::constants::*;

/// One of the `MPI_T_ERR_` codes.
pub(crate) struct Code(c_int);

impl From<Error> for Code {
    fn from(_: Error) -> Self {
        Self(MPI_T_ERR_INVALID)
    }
}

#[derive(Default)]
pub(crate) struct Tools {
    initializations: usize,
    controls: Option<ControlVariables>,
    /// The runtime has read the parameters, so a change could have no effect.
    frozen: bool,
    /// The scopes that tools have been told, by variable. The standard lets no answer change.
    scopes: HashMap<usize, c_int>,
    control_handles: Table<usize>,
    sessions: Table<counters::Watches>,
    /// The counters when the runtime ended.
    last_counts: [u64; COUNTERS],
}

fn tools() -> MutexGuard<'static, Tools> {
    static TOOLS: LazyLock<Mutex<Tools>> = LazyLock::new(Mutex::default);
    TOOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_tools(call: impl FnOnce(&mut Tools) -> Result<(), Code>) -> c_int {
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
    tools.frozen = true;
    *STARTED_WITH.lock().unwrap_or_else(PoisonError::into_inner) = Some(settings.clone());
    Ok(settings)
}

/// Takes the runtime away by `take`, while no tool reads it, and keeps its counters for them.
pub(crate) fn part_with(take: impl FnOnce() -> Option<Box<Runtime>>) -> Option<Box<Runtime>> {
    let mut tools = tools();
    let runtime = take()?;
    if tools.initializations > 0 {
        tools.last_counts = runtime.counters();
    }
    Some(runtime)
}

/// Results that the caller does not want have a null pointer.
fn give<T>(place: Out<T>, value: T) {
    place.optional(0).into_iter().zip([value]).for_each(|(place, value)| *place = value);
}

/// Returns a string by the interface's convention: a length of 0 asks for the length alone.
fn give_text(text: &str, place: Out<c_char>, len: Out<c_int>) {
    if let Some(len) = len.optional(0) {
        let written = (*len > 0).then(|| place.text(text, *len).ok()).flatten();
        *len = written.unwrap_or(text.len() as c_int) + 1;
    }
}

fn checked(index: c_int, count: usize) -> Result<usize, Code> {
    usize::try_from(index).ok().filter(|&index| index < count).ok_or(Code(MPI_T_ERR_INVALID_INDEX))
}

fn find(
    name: In<c_char>,
    mut names: impl Iterator<Item = impl AsRef<str>>,
    index: Out<c_int>,
) -> Result<(), Code> {
    let name = name.string().ok_or(Code(MPI_T_ERR_INVALID))?.to_bytes();
    let found = names.position(|known| known.as_ref().as_bytes() == name);
    index.set(found.ok_or(Code(MPI_T_ERR_INVALID_NAME))? as c_int)
}

values! {
    fn T_init_thread(required: c_int, provided: Out<c_int>) -> c_int {
        let mut tools = tools();
        if tools.controls.is_none() {
            let Ok(controls) = settings().and_then(ControlVariables::new) else { return MPI_T_ERR_CANNOT_INIT };
            tools.controls = Some(controls);
        }
        tools.initializations += 1;
        give(provided, required);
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
