//! How the calls of `MPI_T` return codes, values and strings.

use std::ffi::{c_char, c_int};

use ironrail_core::Error;

use crate::arguments::{In, Out};
use crate::constants::*;

/// One of the `MPI_T_ERR_` codes.
pub(crate) struct ToolError(pub(super) c_int);

impl From<Error> for ToolError {
    fn from(_: Error) -> Self {
        Self(MPI_T_ERR_INVALID)
    }
}

/// Stores a result, unless the caller has passed a null pointer because it does not want it.
pub(super) fn store<T>(place: Out<T>, value: T) {
    place.optional(0).into_iter().zip([value]).for_each(|(place, value)| *place = value);
}

/// Returns a string by the interface's convention: a length of 0 asks for the length alone.
pub(super) fn store_text(text: &str, place: Out<c_char>, len: Out<c_int>) {
    if let Some(len) = len.optional(0) {
        let written = (*len > 0).then(|| place.text(text, *len).ok()).flatten();
        *len = written.unwrap_or(text.len() as c_int) + 1;
    }
}

pub(super) fn checked_index(index: c_int, count: usize) -> Result<usize, ToolError> {
    usize::try_from(index)
        .ok()
        .filter(|&index| index < count)
        .ok_or(ToolError(MPI_T_ERR_INVALID_INDEX))
}

pub(super) fn find_by_name(
    name: In<c_char>,
    mut names: impl Iterator<Item = impl AsRef<str>>,
    index: Out<c_int>,
) -> Result<(), ToolError> {
    let name = name.string().ok_or(ToolError(MPI_T_ERR_INVALID))?.to_bytes();
    let found = names.position(|known| known.as_ref().as_bytes() == name);
    index.set(found.ok_or(ToolError(MPI_T_ERR_INVALID_NAME))? as c_int)
}
