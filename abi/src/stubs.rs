//! The calls of dynamic processes and Fortran that succeed although Ironrail lacks those chapters.

use std::ffi::c_int;

use crate::arguments::{Destination, Out};
use crate::handles::*;
use crate::runtime::runtime;

functions! {
    fn Comm_get_parent(parent: Out<Comm>) {
        runtime()?;
        parent.set(MPI_COMM_NULL)
    }
    fn Comm_disconnect(comm: Out<Comm>) on comm {
        runtime()?.disconnect(comm.place()?.id())?;
        comm.set(MPI_COMM_NULL)
    }
    fn Abi_get_fortran_info(info: Out<Info>) {
        info.set(MPI_INFO_NULL)
    }
    fn Abi_get_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination, is_set: Out<c_int>) {
        is_set.set(0)
    }
}
