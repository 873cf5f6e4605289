//! The error with which a C function fails.

use std::ffi::c_int;

use ironrail_core::{Error, ErrorClass, Result};

use crate::abis::{ABI, Abi};
use crate::constants::renumber;

/// An error, and the code that the call returns for it.
pub(crate) struct CallError {
    pub(crate) code: c_int,
    pub(crate) error: Error,
}

pub(crate) type CallResult = Result<(), CallError>;

impl CallError {
    /// For the classes that only the C interface has.
    pub(crate) fn new(code: c_int, cause: impl std::fmt::Display) -> Self {
        Self { code, error: Error::new(ErrorClass::Arg, cause) }
    }
}

impl From<ironrail_io::Error> for CallError {
    fn from(error: ironrail_io::Error) -> Self {
        Error::from(error).into()
    }
}

/// For a bad argument of a collective call on a file, which the other ranks must hear of.
impl From<CallError> for ironrail_io::Error {
    fn from(CallError { code, error }: CallError) -> Self {
        Self::new(ironrail_io::Class(renumber(code, ABI, Abi::Standard) as u8), error)
    }
}

impl From<Error> for CallError {
    #[inline(always)]
    fn from(error: Error) -> Self {
        Self { code: code_of(&error), error }
    }
}

/// The number that a call returns for an error.
#[cold]
pub(crate) fn code_of(error: &Error) -> c_int {
    if error.is_code_given() { error.code() } else { renumber(error.code(), Abi::Standard, ABI) }
}
