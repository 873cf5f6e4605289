//! Starting, completing, cancelling and freeing requests.

use std::ffi::c_int;

use ironrail::raw::{self, Completion, Request};
use ironrail::{Error, Result};

use crate::arguments::{self, In, Out};
use crate::constants::{MPI_ERR_IN_STATUS, MPI_SUCCESS};
use crate::environment::runtime;
use crate::errors::{Fault, Outcome};
use crate::status::{Status, or_undefined};

/// Fills an array of statuses. Their error fields are set only if an operation failed.
struct Reports {
    statuses: Out<Status>,
    filled: usize,
    first_error: Option<Error>,
}

impl Reports {
    #[inline(always)]
    fn new(statuses: Out<Status>) -> Self {
        Self { statuses, filled: 0, first_error: None }
    }

    #[inline(always)]
    fn add(&mut self, status: raw::Status) {
        if let Some(place) = self.statuses.optional(self.filled) {
            place.store(status);
        }
        let checked = status.check();
        if checked.is_err() || self.first_error.is_some() {
            self.set_errors(checked);
        }
        self.filled += 1;
    }

    #[cold]
    fn set_errors(&mut self, latest: Result<()>) {
        let unset = if self.first_error.is_some() { self.filled } else { 0 };
        for index in unset..=self.filled {
            if let Some(status) = self.statuses.optional(index) {
                let error = latest.as_ref().err().filter(|_| index == self.filled);
                status.error = error.map_or(MPI_SUCCESS, |error| error.class() as c_int);
            }
        }
        self.first_error = self.first_error.take().or(latest.err());
    }

    #[inline(always)]
    fn finish(self) -> Outcome {
        self.first_error.map_or(Ok(()), |error| Err(Fault { code: MPI_ERR_IN_STATUS, error }))
    }
}

#[inline(always)]
pub(crate) fn one(
    how: Completion,
    request: &mut Request,
    flag: &mut c_int,
    status: Out<Status>,
) -> Outcome {
    let ended = runtime()?.complete_one_with(
        how,
        request,
        #[inline(always)]
        |ended| status.report(ended),
    )?;
    *flag = ended.is_some().into();
    ended.unwrap_or(Ok(()))
}

#[inline(always)]
fn all(
    how: Completion,
    requests: &mut [Request],
    flag: &mut c_int,
    statuses: Out<Status>,
) -> Outcome {
    let mut reports = Reports::new(statuses);
    *flag = runtime()?
        .complete_all(
            how,
            requests,
            #[inline(always)]
            |_, status| reports.add(status),
        )?
        .into();
    reports.finish()
}

fn any(
    how: Completion,
    requests: &mut [Request],
    index: Out<c_int>,
    flag: &mut c_int,
    status: Out<Status>,
) -> Outcome {
    let (index, mut found) = (index.place()?, None);
    let reported =
        runtime()?.complete_some(how, requests, 1, |at, ended| found = Some((at, ended)))?;
    *index = or_undefined(found.map(|(at, _)| at));
    *flag = (reported != Some(0)).into();
    if *flag == 0 {
        Ok(())
    } else {
        status.report(found.map_or(raw::Status::EMPTY, |(_, ended)| ended))
    }
}

fn some(
    how: Completion,
    requests: &mut [Request],
    outcount: Out<c_int>,
    indices: Out<c_int>,
    statuses: Out<Status>,
) -> Outcome {
    let (outcount, indices) = (outcount.place()?, indices.array(requests.len())?);
    let mut reports = Reports::new(statuses);
    *outcount =
        or_undefined(runtime()?.complete_some(how, requests, usize::MAX, |at, status| {
            indices[reports.filled] = at as c_int;
            reports.add(status);
        })?);
    reports.finish()
}

#[inline(always)]
fn array<'call>(count: c_int, requests: Out<Request>) -> Result<&'call mut [Request]> {
    requests.array(arguments::count(count)?)
}

fn copied(count: c_int, requests: In<Request>) -> Result<Vec<Request>> {
    requests.map(arguments::count(count)?, Ok)
}

fn start(request: Request) -> Outcome {
    // SAFETY: the standard has the caller leave the buffer alone until the operation completes.
    Ok(unsafe { runtime()?.start_persistent(request) }?)
}

functions! {
    fn Wait(request: Out<Request>, status: Out<Status>) {
        one(Completion::Wait, request.place()?, &mut 0, status)
    }
    fn Test(request: Out<Request>, flag: Out<c_int>, status: Out<Status>) {
        one(Completion::Test, request.place()?, flag.place()?, status)
    }
    fn Request_get_status(request: Request, flag: Out<c_int>, status: Out<Status>) {
        one(Completion::Peek, &mut { request }, flag.place()?, status)
    }

    fn Waitall(count: c_int, requests: Out<Request>, statuses: Out<Status>) {
        all(Completion::Wait, array(count, requests)?, &mut 0, statuses)
    }
    fn Testall(count: c_int, requests: Out<Request>, flag: Out<c_int>, statuses: Out<Status>) {
        all(Completion::Test, array(count, requests)?, flag.place()?, statuses)
    }
    fn Request_get_status_all(count: c_int, requests: In<Request>, flag: Out<c_int>, statuses: Out<Status>) {
        all(Completion::Peek, &mut copied(count, requests)?, flag.place()?, statuses)
    }

    fn Waitany(count: c_int, requests: Out<Request>, index: Out<c_int>, status: Out<Status>) {
        any(Completion::Wait, array(count, requests)?, index, &mut 0, status)
    }
    fn Testany(count: c_int, requests: Out<Request>, index: Out<c_int>, flag: Out<c_int>, status: Out<Status>) {
        any(Completion::Test, array(count, requests)?, index, flag.place()?, status)
    }
    fn Request_get_status_any(count: c_int, requests: In<Request>, index: Out<c_int>, flag: Out<c_int>, status: Out<Status>) {
        any(Completion::Peek, &mut copied(count, requests)?, index, flag.place()?, status)
    }

    fn Waitsome(incount: c_int, requests: Out<Request>, outcount: Out<c_int>, indices: Out<c_int>, statuses: Out<Status>) {
        some(Completion::Wait, array(incount, requests)?, outcount, indices, statuses)
    }
    fn Testsome(incount: c_int, requests: Out<Request>, outcount: Out<c_int>, indices: Out<c_int>, statuses: Out<Status>) {
        some(Completion::Test, array(incount, requests)?, outcount, indices, statuses)
    }
    fn Request_get_status_some(incount: c_int, requests: In<Request>, outcount: Out<c_int>, indices: Out<c_int>, statuses: Out<Status>) {
        some(Completion::Peek, &mut copied(incount, requests)?, outcount, indices, statuses)
    }

    fn Start(request: Out<Request>) {
        start(*request.place()?)
    }
    fn Startall(count: c_int, requests: Out<Request>) {
        array(count, requests)?.iter().copied().try_for_each(start)
    }
    fn Cancel(request: Out<Request>) {
        Ok(runtime()?.cancel(*request.place()?)?)
    }
    fn Request_free(request: Out<Request>) {
        Ok(runtime()?.free_request(request.place()?, Box::new(()))?)
    }
}
