//! Generalized requests. Their callbacks run here, outside every lock.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::Arc;

use ironrail_core::{Error, Hooks, Request, Result};

use crate::arguments::{Destination, Out};
use crate::callbacks::{CancelHook, FreeHook, QueryHook};
use crate::constants::MPI_SUCCESS;
use crate::environment::runtime;
use crate::errors::Outcome;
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

/// Calls the free function of a request that has ended, if one has.
pub(crate) fn free(hooks: Option<Hooks>) -> Result<()> {
    // SAFETY: the program gave the function and its argument for this.
    let call = |all: &Functions| Some(unsafe { all.free?(all.state) });
    hooks.map_or(Ok(()), |hooks| run(&hooks, "free", call))
}

pub(crate) fn cancel((hooks, complete): (Hooks, bool)) -> Result<()> {
    // SAFETY: as in `free`.
    run(&hooks, "cancel", |all| Some(unsafe { all.cancel?(all.state, complete.into()) }))
}

/// What a completed request's error comes to: itself or, for a ticket, what the callbacks say.
#[cold]
#[inline(never)]
pub(crate) fn settle(error: Error, status: Option<&mut Status>) -> Result<()> {
    let Some(ticket) = error.ticket() else {
        return Err(error);
    };
    let (hooks, is_over) = runtime()?.redeem(ticket)?;
    let mut filled = Status::default();
    filled.store(ironrail_core::Status::EMPTY);
    // SAFETY: as in `free`, and the status is ours.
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
pub(crate) fn settle_one(error: Error, status: Out<Status>) -> Outcome {
    Ok(settle(error, status.optional(0))?)
}

functions! {
    fn Grequest_start(query_fn: QueryHook, free_fn: FreeHook, cancel_fn: CancelHook, extra_state: Destination, request: Out<Request>) {
        // SAFETY: the header gives the arguments these types.
        let functions = unsafe {
            Functions {
                query: transmute::<*const c_void, Option<Query>>(query_fn.0),
                free: transmute::<*const c_void, Option<Free>>(free_fn.0),
                cancel: transmute::<*const c_void, Option<Cancel>>(cancel_fn.0),
                state: extra_state.address(),
            }
        };
        request.fill(|| Ok(runtime()?.start_generalized(Arc::new(functions))))
    }
    fn Grequest_complete(request: Request) {
        Ok(free(runtime()?.complete_generalized(request)?)?)
    }
}
