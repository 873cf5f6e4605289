//! The table of error classes, codes and strings: the standard's, and those that the program adds.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironrail_core::{Codes, Error, ErrorClass, Result};

use crate::abis::ABI;
use crate::call_error::code_of;
use crate::constants::*;

/// What the attribute `MPI_LASTUSEDCODE` points to.
pub(crate) static LAST_CLASS: AtomicI32 = AtomicI32::new(MPI_ERR_LASTCODE);

pub(crate) fn codes() -> MutexGuard<'static, Codes> {
    static CODES: Mutex<Codes> = Mutex::new(Codes::after(MPI_ERR_LASTCODE));
    CODES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn change_classes<T>(change: impl FnOnce(&mut Codes) -> Result<T>) -> Result<T> {
    let mut codes = codes();
    change(&mut codes).inspect(|_| LAST_CLASS.store(codes.last_class(), Relaxed))
}

macro_rules! named {
    ($($name:ident $meaning:literal;)*) => { &[$((stringify!($name), $name, $meaning)),*] };
}

/// The standard counts these as classes too.
const OTHER_CLASSES: &[(&str, c_int, &str)] = named! {
    MPI_T_ERR_CANNOT_INIT "the tool interface cannot start; a parameter's value is bad";
    MPI_T_ERR_NOT_ACCESSIBLE "the variable cannot be read";
    MPI_T_ERR_NOT_INITIALIZED "the tool interface needs MPI_T_init_thread first";
    MPI_T_ERR_NOT_SUPPORTED "the tool interface lacks that feature";
    MPI_T_ERR_MEMORY "memory has run out";
    MPI_T_ERR_INVALID "an argument or value is not valid";
    MPI_T_ERR_INVALID_INDEX "nothing has that index";
    MPI_T_ERR_INVALID_ITEM "the enumeration has no such item";
    MPI_T_ERR_INVALID_SESSION "a tool's session is not valid";
    MPI_T_ERR_INVALID_HANDLE "a tool's handle is not valid";
    MPI_T_ERR_INVALID_NAME "nothing has that name";
    MPI_T_ERR_OUT_OF_HANDLES "no handle is left";
    MPI_T_ERR_OUT_OF_SESSIONS "no session is left";
    MPI_T_ERR_CVAR_SET_NOT_NOW "the variable cannot be set at present";
    MPI_T_ERR_CVAR_SET_NEVER "the variable can no longer be set";
    MPI_T_ERR_PVAR_NO_WRITE "the variable cannot be written or reset";
    MPI_T_ERR_PVAR_NO_STARTSTOP "the variable cannot be started or stopped";
    MPI_T_ERR_PVAR_NO_ATOMIC "the variable cannot be read and reset at once";
    MPI_ERR_LASTCODE "the last of the standard's codes";
};

/// The name and meaning of one of the standard's classes.
pub(crate) fn predefined(code: c_int) -> Option<(&'static str, &'static str)> {
    let mut classes = CLASSES
        .iter()
        .map(|class| (class.0, ABI.pick(class.1), class.2))
        .chain(OTHER_CLASSES.iter().copied());
    classes.find(|class| class.1 == code).map(|class| (class.0, class.2))
}

/// For each class of failures of files, the latest. A code is its class, which programs count on, so the path can reach
/// `MPI_Error_string` only this way.
fn causes() -> MutexGuard<'static, BTreeMap<c_int, String>> {
    static CAUSES: Mutex<BTreeMap<c_int, String>> = Mutex::new(BTreeMap::new());
    CAUSES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn note_cause(error: &Error) {
    use ErrorClass::*;
    let of_files = [
        Access, Amode, BadFile, FileExists, FileInUse, Io, NotSame, NoSpace, NoSuchFile, Quota,
        ReadOnly,
    ];
    if of_files.contains(&error.class()) {
        causes().insert(code_of(error), error.to_string());
    }
}

pub(crate) fn latest_cause(code: c_int) -> Option<String> {
    causes().get(&code).cloned()
}

pub(crate) fn unknown(code: c_int) -> Error {
    Error::new(ErrorClass::Arg, format_args!("{code} is not an error code"))
}

pub(crate) fn class_of(code: c_int) -> Result<c_int> {
    predefined(code).map(|_| code).or_else(|| codes().class_of(code)).ok_or_else(|| unknown(code))
}

/// The name of a code in the message of a fatal error.
pub(crate) fn label(code: c_int) -> String {
    match (predefined(code), codes().text(code)) {
        (Some((name, _)), _) => name.into(),
        (_, Some(text @ [_, ..])) => String::from_utf8_lossy(text).into(),
        _ => format!("code {code}"),
    }
}
