//! The calls of Fortran that succeed although Ironrail lacks that chapter.

use std::ffi::c_int;

use crate::arguments::{Destination, Out};
use crate::handles::*;

functions! {
    fn Abi_get_fortran_info(info: Out<Info>) {
        info.set(MPI_INFO_NULL)
    }
    fn Abi_get_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination, is_set: Out<c_int>) {
        is_set.set(0)
    }
}
