//! Collective operations.

use std::ffi::c_int;

use crate::arguments::Destination;
use crate::environment::runtime;
use crate::handles::{Comm, Datatype};

functions! {
    fn Barrier(comm: Comm) on comm {
        Ok(runtime()?.barrier(comm.id())?)
    }
    fn Bcast, Bcast_c(buffer: Destination, count: Count, datatype: Datatype, root: c_int, comm: Comm) on comm {
        // SAFETY: the caller is in this call until the broadcast is complete.
        Ok(unsafe { runtime()?.broadcast(comm.id(), buffer.buffer(count, datatype)?, root) }?)
    }
}
