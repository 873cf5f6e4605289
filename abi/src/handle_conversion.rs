//! Handles as 32-bit integers.
//!
//! A predefined handle is its own integer. No two live handles of one type have the same low half,
//! so that picks the integer, and the table grows no larger than the tables of objects do.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::handles::*;

/// The ABI keeps the values below this for predefined handles.
const FIRST: usize = 4096;

struct Numbers {
    /// By the type's null handle, and the low half.
    indices: BTreeMap<(usize, u32), usize>,
    /// The type's null handle, and the latest handle.
    handles: Vec<(usize, usize)>,
}

fn numbers() -> MutexGuard<'static, Numbers> {
    static NUMBERS: Mutex<Numbers> =
        Mutex::new(Numbers { indices: BTreeMap::new(), handles: Vec::new() });
    NUMBERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn to_int(null: usize, handle: usize) -> c_int {
    if handle < FIRST {
        return handle as c_int;
    }
    let Numbers { indices, handles } = &mut *numbers();
    let index = *indices.entry((null, handle as u32)).or_insert(handles.len());
    handles.resize(handles.len().max(index + 1), (null, null));
    handles[index] = (null, handle);
    (FIRST + index) as c_int
}

/// An integer that was never given out becomes 0, which is no valid handle.
fn from_int(null: usize, number: c_int) -> usize {
    let Some(index) = (number as usize).checked_sub(FIRST) else {
        return number as usize;
    };
    numbers().handles.get(index).filter(|found| found.0 == null).map_or(0, |found| found.1)
}

macro_rules! conversions {
    ($($type:ident $null:ident $to:ident $from:ident;)*) => {
        values! {$(
            fn $to(handle: $type) -> c_int { to_int($null.0, handle.0) }
            fn $from(number: c_int) -> $type { $type(from_int($null.0, number)) }
        )*}
    };
}

conversions! {
    Comm MPI_COMM_NULL Comm_toint Comm_fromint;
    Datatype MPI_DATATYPE_NULL Type_toint Type_fromint;
    Errhandler MPI_ERRHANDLER_NULL Errhandler_toint Errhandler_fromint;
    File MPI_FILE_NULL File_toint File_fromint;
    Group MPI_GROUP_NULL Group_toint Group_fromint;
    Info MPI_INFO_NULL Info_toint Info_fromint;
    Message MPI_MESSAGE_NULL Message_toint Message_fromint;
    Op MPI_OP_NULL Op_toint Op_fromint;
    Request MPI_REQUEST_NULL Request_toint Request_fromint;
    Session MPI_SESSION_NULL Session_toint Session_fromint;
    Win MPI_WIN_NULL Win_toint Win_fromint;
}
