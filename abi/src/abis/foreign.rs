//! What MPICH's library and Open MPI's both export beyond the standard ABI.

use std::ffi::c_int;

use ironrail_core::{Error, ErrorClass, Result};

use super::ABI;
use crate::arguments::{In, Out};
use crate::call_error::CallResult;
use crate::handles::{Handle, Predefined};
use crate::status::Status;

/// The number for bits that are no handle.
pub(super) const NO_NUMBER: usize = u32::MAX as usize;

/// The number of a predefined handle. It compiles to a chain of comparisons, with the first in line.
#[inline(always)]
pub(super) fn search<H: Handle>(is_it: impl Fn(&Predefined) -> bool) -> Option<usize> {
    if is_it(&H::PREDEFINED[0]) {
        return Some(H::PREDEFINED[0].number);
    }
    std::hint::cold_path();
    H::PREDEFINED[1..].iter().find_map(|row| is_it(row).then_some(row.number))
}

/// The value of an exported pointer variable.
#[repr(transparent)]
pub(super) struct Address(pub(super) *const c_int);

// SAFETY: nothing here follows it.
unsafe impl Sync for Address {}

macro_rules! addresses {
    ($($name:ident = $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        static $name: Address = Address($value);
    )*};
}

/// Fortran knows its markers, such as `MPI_IN_PLACE`, by their places in these. A program may bring its own.
macro_rules! common_blocks {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        static mut $name: [u128; 2] = [0; _];
    )*};
}

/// The predefined callbacks that copy an attribute.
macro_rules! copy_functions {
    ($copy:ident: $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_object: Bits, _key: c_int, _state: usize, old: usize, new: Out<usize>, flag: Out<c_int>) -> c_int {
            $copy(old, new, flag).map_or(crate::constants::MPI_ERR_ARG, |()| crate::constants::MPI_SUCCESS)
        }
    )*};
}

pub(super) fn duplicate(old: usize, new: Out<usize>, flag: Out<c_int>) -> Result<()> {
    new.set(old).and(flag.set(1))
}

/// The calls that say whether buffers may be on a kind of GPU.
macro_rules! absent_devices {
    ($($name:ident)*) => {$(
        symbols! { "MPIX_" fn $name() -> c_int { 0 } }
    )*};
}

/// Extensions that exist only so that a program which names them loads.
macro_rules! lacking {
    ($prefix:literal: $($name:ident)*) => {
        functions! {
            prefix $prefix;
            $(fn $name() {
                let cause = "Ironrail does not have this extension";
                Err(crate::call_error::CallError::new(crate::constants::MPI_ERR_UNSUPPORTED_OPERATION, cause))
            })*
        }
    };
}

/// A preloaded library takes the calls that were meant for one of another ABI, and would misread them.
pub(crate) fn check_process() -> Result<()> {
    let others = [
        (c"libmpi_abi.so.1", "none"),
        ABI.pick([(c"", ""), (c"libmpi.so.40", "openmpi"), (c"libmpi.so.12", "mpich")]),
    ];
    for (library, option) in others {
        // SAFETY: with this flag the call loads nothing.
        if !unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
        {
            let (ours, library) = (ABI.pick(["", "MPICH", "Open MPI"]), library.to_string_lossy());
            let cause = format_args!(
                "the library for {ours}'s ABI got the call, but the program, or a library in LD_PRELOAD, has also loaded {library}; \
                 if it was built for that, start it with mpiexec --abi {option}"
            );
            return Err(Error::new(ErrorClass::Other, cause));
        }
    }
    Ok(())
}

/// A status has one layout in every language.
fn copy_status(from: In<Status>, to: Out<Status>) -> CallResult {
    to.set(from.get()?)
}

macro_rules! status_conversions {
    ($($name:ident)*) => {
        functions! { $(fn $name(from: In<Status>, to: Out<Status>) { copy_status(from, to) })* }
    };
}

status_conversions!(Status_c2f Status_f2c Status_c2f08 Status_f082c Status_f2f08 Status_f082f);
