//! Ranks and tags between the program and the core, whose special values are those of the standard ABI.

use std::ffi::c_int;

use ironrail_core::{ANY_SOURCE, ANY_TAG, PROC_NULL, ROOT};

use crate::abis::{ABI, Abi};
use crate::constants::{MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_PROC_NULL, MPI_ROOT};

/// The one negative rank among the special ones that means nothing to the core.
const NO_RANK: c_int = -2;

#[inline(always)]
fn is_the_same(value: c_int) -> bool {
    value >= 0 || ABI == Abi::Standard
}

#[inline(always)]
pub(crate) fn rank_in(rank: c_int) -> c_int {
    match rank {
        _ if is_the_same(rank) => rank,
        MPI_ANY_SOURCE => ANY_SOURCE,
        MPI_PROC_NULL => PROC_NULL,
        MPI_ROOT => ROOT,
        _ if rank >= ROOT => NO_RANK,
        _ => rank,
    }
}

/// For the source in a status.
#[inline(always)]
pub(crate) fn rank_out(rank: c_int) -> c_int {
    match rank {
        _ if is_the_same(rank) => rank,
        PROC_NULL => MPI_PROC_NULL,
        _ => MPI_ANY_SOURCE,
    }
}

#[inline(always)]
pub(crate) fn tag_in(tag: c_int) -> c_int {
    match tag {
        MPI_ANY_TAG => ANY_TAG,
        _ if tag == ANY_TAG => MPI_ANY_TAG,
        _ => tag,
    }
}

/// For the tag in a status.
#[inline(always)]
pub(crate) fn tag_out(tag: c_int) -> c_int {
    if is_the_same(tag) { tag } else { MPI_ANY_TAG }
}
