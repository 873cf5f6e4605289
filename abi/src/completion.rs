//! Starting, completing, cancelling and freeing requests.

use std::ffi::c_int;

use ironrail_core::{Completion, Error, ErrorClass, Result, StoredRequest};

use crate::arguments::{self, In, Out};
use crate::call_error::{CallError, CallResult, code_of};
use crate::constants::{MPI_ERR_IN_STATUS, MPI_SUCCESS};
use crate::generalized;
use crate::handles::Request;
use crate::runtime::runtime;
use crate::status::{Status, or_undefined};

/// Fills an array of statuses. Their error fields are set only if an operation failed.
struct StatusArray {
    statuses: Out<Status>,
    filled: usize,
    /// Each error with its index. They are resolved at the end, outside the engine's lock, since that may
    /// run callbacks. The box keeps this struct small when there are none.
    #[allow(clippy::box_collection)]
    errors: Option<Box<Vec<(usize, Error)>>>,
}

impl StatusArray {
    #[inline(always)]
    fn new(statuses: Out<Status>) -> Self {
        Self { statuses, filled: 0, errors: None }
    }

    #[inline(always)]
    fn add(&mut self, status: ironrail_core::Status) {
        if let Some(place) = self.statuses.optional(self.filled) {
            place.store(status);
        }
        if let Err(error) = status.check() {
            self.note(error);
        }
        self.filled += 1;
    }

    #[cold]
    fn note(&mut self, error: Error) {
        self.errors.get_or_insert_default().push((self.filled, error));
    }

    #[inline(always)]
    fn finish(self) -> CallResult {
        self.errors.map_or(Ok(()), |errors| set_errors(self.statuses, self.filled, *errors))
    }
}

#[cold]
#[inline(never)]
fn set_errors(statuses: Out<Status>, filled: usize, errors: Vec<(usize, Error)>) -> CallResult {
    let resolve_error =
        |(at, error)| Some((at, generalized::resolve_error(error, statuses.optional(at)).err()?));
    let failed: Vec<_> = errors.into_iter().filter_map(resolve_error).collect();
    if !failed.is_empty() {
        let successes = (0..filled).map(|at| (at, MPI_SUCCESS));
        for (at, code) in successes.chain(failed.iter().map(|(at, error)| (*at, code_of(error)))) {
            if let Some(status) = statuses.optional(at) {
                status.error = code;
            }
        }
    }
    failed
        .into_iter()
        .min_by_key(|(_, error)| error.class() == ErrorClass::Pending)
        .map_or(Ok(()), |(_, error)| Err(CallError { code: MPI_ERR_IN_STATUS, error }))
}

#[inline(always)]
pub(crate) fn complete_one(
    mode: Completion,
    request: &mut impl StoredRequest,
    flag: &mut c_int,
    status: Out<Status>,
) -> CallResult {
    let ended = runtime()?.complete_one_with(
        mode,
        request,
        #[inline(always)]
        |ended| status.report(ended),
    )?;
    *flag = ended.is_some().into();
    ended
        .unwrap_or(Ok(()))
        .or_else(|failure| generalized::resolve_single_error(failure.error, status))
}

#[inline(always)]
fn complete_all(
    mode: Completion,
    requests: &mut [Request],
    flag: &mut c_int,
    statuses: Out<Status>,
) -> CallResult {
    let mut results = StatusArray::new(statuses);
    *flag = runtime()?
        .complete_all(
            mode,
            requests,
            #[inline(always)]
            |_, status| results.add(status),
        )?
        .into();
    results.finish()
}

fn complete_any(
    mode: Completion,
    requests: &mut [Request],
    index: Out<c_int>,
    flag: &mut c_int,
    status: Out<Status>,
) -> CallResult {
    let (index, mut found) = (index.place()?, None);
    let reported =
        runtime()?.complete_some(mode, requests, 1, |at, ended| found = Some((at, ended)))?;
    *index = or_undefined(found.map(|(at, _)| at));
    *flag = (reported != Some(0)).into();
    if *flag == 0 {
        Ok(())
    } else {
        status
            .report(found.map_or(ironrail_core::Status::EMPTY, |(_, ended)| ended))
            .or_else(|failure| generalized::resolve_single_error(failure.error, status))
    }
}

fn complete_some(
    mode: Completion,
    requests: &mut [Request],
    outcount: Out<c_int>,
    indices: Out<c_int>,
    statuses: Out<Status>,
) -> CallResult {
    let (outcount, indices) = (outcount.place()?, indices.array(requests.len())?);
    let mut results = StatusArray::new(statuses);
    *outcount =
        or_undefined(runtime()?.complete_some(mode, requests, usize::MAX, |at, status| {
            indices[results.filled] = at as c_int;
            results.add(status);
        })?);
    results.finish()
}

#[inline(always)]
fn array<'call>(count: c_int, requests: Out<Request>) -> Result<&'call mut [Request]> {
    requests.array(arguments::count(count)?)
}

fn copy_requests(count: c_int, requests: In<Request>) -> Result<Vec<Request>> {
    requests.map(arguments::count(count)?, Ok)
}

fn start(request: Request) -> CallResult {
    // SAFETY: the standard requires the caller to leave the buffer alone until the operation completes.
    Ok(unsafe { runtime()?.start_persistent(request.get()) }?)
}

functions! {
    fn Wait(request: Out<Request>, status: Out<Status>) {
        complete_one(Completion::Wait, request.place()?, &mut 0, status)
    }
    fn Test(request: Out<Request>, flag: Out<c_int>, status: Out<Status>) {
        complete_one(Completion::Test, request.place()?, flag.place()?, status)
    }
    fn Request_get_status(request: Request, flag: Out<c_int>, status: Out<Status>) {
        complete_one(Completion::Peek, &mut { request }, flag.place()?, status)
    }

    fn Waitall(count: c_int, requests: Out<Request>, statuses: Out<Status>) {
        complete_all(Completion::Wait, array(count, requests)?, &mut 0, statuses)
    }
    fn Testall(count: c_int, requests: Out<Request>, flag: Out<c_int>, statuses: Out<Status>) {
        complete_all(Completion::Test, array(count, requests)?, flag.place()?, statuses)
    }
    fn Request_get_status_all(count: c_int, requests: In<Request>, flag: Out<c_int>, statuses: Out<Status>) {
        complete_all(Completion::Peek, &mut copy_requests(count, requests)?, flag.place()?, statuses)
    }

    fn Waitany(count: c_int, requests: Out<Request>, index: Out<c_int>, status: Out<Status>) {
        complete_any(Completion::Wait, array(count, requests)?, index, &mut 0, status)
    }
    fn Testany(count: c_int, requests: Out<Request>, index: Out<c_int>, flag: Out<c_int>, status: Out<Status>) {
        complete_any(Completion::Test, array(count, requests)?, index, flag.place()?, status)
    }
    fn Request_get_status_any(count: c_int, requests: In<Request>, index: Out<c_int>, flag: Out<c_int>, status: Out<Status>) {
        complete_any(Completion::Peek, &mut copy_requests(count, requests)?, index, flag.place()?, status)
    }

    fn Waitsome(incount: c_int, requests: Out<Request>, outcount: Out<c_int>, indices: Out<c_int>, statuses: Out<Status>) {
        complete_some(Completion::Wait, array(incount, requests)?, outcount, indices, statuses)
    }
    fn Testsome(incount: c_int, requests: Out<Request>, outcount: Out<c_int>, indices: Out<c_int>, statuses: Out<Status>) {
        complete_some(Completion::Test, array(incount, requests)?, outcount, indices, statuses)
    }
    fn Request_get_status_some(incount: c_int, requests: In<Request>, outcount: Out<c_int>, indices: Out<c_int>, statuses: Out<Status>) {
        complete_some(Completion::Peek, &mut copy_requests(incount, requests)?, outcount, indices, statuses)
    }

    fn Start(request: Out<Request>) {
        start(*request.place()?)
    }
    fn Startall(count: c_int, requests: Out<Request>) {
        array(count, requests)?.iter().copied().try_for_each(start)
    }
    fn Cancel(request: Out<Request>) {
        Ok(runtime()?.cancel_any(request.place()?.get())?.map_or(Ok(()), generalized::cancel)?)
    }
    fn Request_free(request: Out<Request>) {
        Ok(generalized::free(request.place()?.update(|request| runtime()?.free_any(request))?)?)
    }
}
