//! The calls of ULFM, which `mpi-ext.h` declares.

use std::ffi::c_int;

use ironrail_core::ErrorClass;

use crate::arguments::{Out, non_negative};
use crate::call_error::{CallError, CallResult};
use crate::communicators::store_new_comm;
use crate::groups;
use crate::handles::{Comm, Group, Request};
use crate::runtime::runtime;

/// Stores the failed members, or only those that are acknowledged.
fn store_failed(comm: Comm, only_acknowledged: bool, group: Out<Group>) -> CallResult {
    let (failed, acknowledged) = runtime()?.failed_members(comm.id())?;
    let count = if only_acknowledged { acknowledged } else { failed.size() };
    groups::add(group, failed.include(0..count.into())?, runtime()?.session_of(comm.id())?)
}

functions! {
    prefix "MPIX_";

    fn Comm_revoke(comm: Comm) on comm {
        Ok(runtime()?.revoke(comm.id())?)
    }
    fn Comm_is_revoked(comm: Comm, flag: Out<c_int>) on comm {
        flag.fill(|| runtime()?.is_revoked(comm.id()).map(c_int::from))
    }
    fn Comm_shrink(comm: Comm, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || Ok(runtime()?.shrink(comm.id())?))
    }
    fn Comm_ishrink(comm: Comm, newcomm: Out<Comm>, request: Out<Request>) on comm {
        store_new_comm(newcomm, || {
            request.clear()?;
            let (id, started) = runtime()?.start_shrinking(comm.id())?;
            request.set(started.into()).map(|()| id)
        })
    }
    fn Comm_agree(comm: Comm, flag: Out<c_int>) on comm {
        let mut bits = *flag.place()? as u32;
        let outcome = runtime()?.agree_on_flag(comm.id(), &mut bits);
        flag.set::<CallError>(bits as c_int)?;
        Ok(outcome?)
    }
    fn Comm_iagree(comm: Comm, flag: Out<c_int>, request: Out<Request>) on comm {
        let flag = std::ptr::from_mut(flag.place()?).cast();
        // SAFETY: the caller lends the flag until the request is complete.
        request.start(|| unsafe { runtime()?.start_agreeing(comm.id(), flag) })
    }
    fn Comm_get_failed(comm: Comm, failed_group: Out<Group>) on comm {
        store_failed(comm, false, failed_group)
    }
    fn Comm_ack_failed(comm: Comm, num_to_ack: c_int, num_acked: Out<c_int>) on comm {
        let count = non_negative(num_to_ack, ErrorClass::Arg, "number to acknowledge")?;
        num_acked.fill(|| Ok(runtime()?.acknowledge_failures(comm.id(), count)? as c_int))
    }
    fn Comm_failure_ack(comm: Comm) on comm {
        Ok(runtime()?.acknowledge_failures(comm.id(), usize::MAX).map(drop)?)
    }
    fn Comm_failure_get_acked(comm: Comm, failed_group: Out<Group>) on comm {
        store_failed(comm, true, failed_group)
    }
}
