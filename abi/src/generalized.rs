//! Generalized requests. Their callbacks run here, outside every lock.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::Arc;

use ironrail_core::{Error, Hooks, Result, StoredRequest};

use crate::arguments::{Destination, Out};
use crate::call_error::CallResult;
use crate::callbacks::{GrequestCancel, GrequestFree, GrequestQuery};
use crate::constants::MPI_SUCCESS;
use crate::handles::Request;
use crate::runtime::{running, runtime};
use crate::status::Status;

type Query = unsafe extern "C" fn(usize, *mut Status) -> c_int;
type Free = unsafe extern "C" fn(usize) -> c_int;
type Cancel = unsafe extern "C" fn(usize, c_int) -> c_int;

struct Functions {
    query: Option<Query>,
    free: Option<Free>,
    cancel: Option<Cancel>,
    state: usize,
}

fn run(hooks: &Hooks, which: &str, call: impl FnOnce(&Functions) -> Option<c_int>) -> Result<()> {
    match hooks.downcast_ref().and_then(call) {
        None | Some(MPI_SUCCESS) => Ok(()),
        Some(code) => {
            Err(Error::with_code(code, format_args!("the request's {which} function failed")))
        }
    }
}

/// Calls the free function of a request that has ended, if `hooks` names one.
pub(crate) fn free(hooks: Option<Hooks>) -> Result<()> {
    // SAFETY: the program gave the function and its argument for this.
    let call = |all: &Functions| Some(unsafe { all.free?(all.state) });
    hooks.map_or(Ok(()), |hooks| run(&hooks, "free", call))
}

pub(crate) fn cancel((hooks, complete): (Hooks, bool)) -> Result<()> {
    // SAFETY: as in `free`.
    run(&hooks, "cancel", |all| Some(unsafe { all.cancel?(all.state, complete.into()) }))
}

/// The result of a request that completed with an error. A generalized request always does, with a
/// ticket in the error, and its result is that of its query and free functions.
#[cold]
#[inline(never)]
pub(crate) fn resolve_error(error: Error, status: Option<&mut Status>) -> Result<()> {
    let Some(redeemed) = running().and_then(|runtime| runtime.redeem(&error)) else {
        return Err(error);
    };
    let (hooks, is_over) = redeemed?;
    let mut filled = Status::default();
    filled.store(ironrail_core::Status::EMPTY);
    // SAFETY: as in `free`, and the status is a local.
    let queried = run(&hooks, "query", |all| Some(unsafe { all.query?(all.state, &mut filled) }));
    if let Some(status) = status {
        filled.error = status.error;
        *status = filled;
    }
    free(is_over.then_some(hooks)).and(queried)
}

/// The same for a call with one status.
#[cold]
#[inline(never)]
pub(crate) fn resolve_single_error(error: Error, status: Out<Status>) -> CallResult {
    Ok(resolve_error(error, status.optional(0))?)
}

functions! {
    fn Grequest_start(query_fn: GrequestQuery, free_fn: GrequestFree, cancel_fn: GrequestCancel, extra_state: Destination, request: Out<Request>) {
        // SAFETY: the header gives the arguments these types.
        let functions = unsafe {
            Functions {
                query: transmute::<*const c_void, Option<Query>>(query_fn.0),
                free: transmute::<*const c_void, Option<Free>>(free_fn.0),
                cancel: transmute::<*const c_void, Option<Cancel>>(cancel_fn.0),
                state: extra_state.address(),
            }
        };
        request.start(|| Ok(runtime()?.start_generalized(Arc::new(functions))))
    }
    fn Grequest_complete(request: Request) {
        Ok(free(runtime()?.complete_generalized(request.get())?)?)
    }
}
