//! The standard ABI, in which a handle is its number.

use std::ffi::c_int;

use ironrail_core::Result;

use super::Abi;
use crate::callbacks::DUP_FN;
use crate::handles::Handle;
pub(crate) use crate::predefined::size_by_number as basic_size;

pub(crate) const ABI: Abi = Abi::Standard;

/// What C has for a handle.
pub(crate) type Bits = usize;

#[inline(always)]
pub(crate) fn decode<H: Handle>(bits: usize) -> usize {
    bits
}

pub(crate) use decode as encode;

#[inline(always)]
pub(crate) fn to_integer(handle: impl Handle) -> c_int {
    handle.bits() as c_int
}

#[inline(always)]
pub(crate) fn from_integer<H: Handle>(integer: c_int) -> H {
    H::from_bits(integer as u32 as usize)
}

/// Whether an attribute's callback is one of the `_DUP_FN`.
pub(crate) fn is_dup_fn(address: usize) -> bool {
    address == DUP_FN
}

/// Fails if the process is not one that this library can serve.
pub(crate) fn check_process() -> Result<()> {
    Ok(())
}

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(crate) struct Status {
    pub(crate) source: c_int,
    pub(crate) tag: c_int,
    pub(crate) error: c_int,
    bytes: usize,
    cancelled: c_int,
    _unused: [c_int; 2],
}

impl Status {
    /// The length in bytes, and whether the operation was cancelled.
    #[inline(always)]
    pub(crate) fn hidden(self) -> (usize, bool) {
        (self.bytes, self.cancelled != 0)
    }

    #[inline(always)]
    pub(crate) fn set_hidden(&mut self, bytes: usize, is_cancelled: bool) {
        (self.bytes, self.cancelled) = (bytes, is_cancelled.into());
    }
}
