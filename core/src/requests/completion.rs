//! Waiting for and testing requests: one, any, some or all.
//!
//! A callback here runs under the engine's lock, and only stores what it is given.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::status::State;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::{Request, Result, Runtime, Status, StoredRequest};

/// Whether a completion call blocks, and whether it ends the requests that it reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// Block until there is something to report.
    Wait,
    /// Poll once.
    Test,
    /// Poll once, and leave the requests as they are.
    Peek,
}

/// A poll brings only a few messages, so with a search of all requests after each, completing a long
/// array would take quadratic time. From this length on, polls get as much time as searches do.
const LONG_ARRAY: usize = 512;
/// About what a search spends on a request.
const NANOS_PER_REQUEST: u64 = 2;
/// A search that fails sooner than this costs no more than a poll.
const SHORT_SEARCH: Duration = Duration::from_micros(1);

thread_local! {
    /// Where the thread's last search of a long array for any one request ended.
    static NEXT_SEARCH: Cell<usize> = const { Cell::new(0) };
}

/// Spaces out the searches of a wait for one of `requests`.
fn paced<T>(
    requests: usize,
    mut search: impl FnMut(&mut Engine) -> Option<T>,
) -> impl FnMut(&mut Engine) -> Option<T> {
    let mut due = None;
    move |engine| {
        if requests < LONG_ARRAY {
            return search(engine);
        } else if due.is_some_and(|due| Instant::now() < due) {
            return None;
        }
        let start = Instant::now();
        search(engine).or_else(|| {
            due = Some(Instant::now() + start.elapsed());
            None
        })
    }
}

impl Runtime {
    #[inline(never)]
    fn poll_for(&self, time: Duration) {
        let (end, blocked_in) =
            (Instant::now() + time, || BlockingCall("MPI_Waitsome", Awaited::Unknown));
        self.shared.wait(blocked_in, |_| (Instant::now() >= end).then_some(()));
    }

    /// Tests a number of `requests`, and polls for as long as its failed searches of a long array took.
    #[inline(always)]
    fn test_paced<T>(
        &self,
        requests: usize,
        mut search: impl FnMut(&mut Engine) -> Option<T>,
    ) -> Option<T> {
        let mut took = Duration::ZERO;
        let found = self.shared.test(|engine| {
            let start = (requests >= LONG_ARRAY).then(Instant::now);
            search(engine).or_else(|| {
                took += start.map_or(Duration::ZERO, |start| start.elapsed());
                None
            })
        });
        if took > SHORT_SEARCH {
            self.poll_for(took);
        }
        found
    }

    /// Runs `check` as `how` says. `None` from it means "not yet".
    #[inline(always)]
    fn complete<T>(
        &self,
        (how, requests): (Completion, usize),
        blocked_in: impl Fn() -> BlockingCall,
        mut check: impl FnMut(&mut Engine, bool) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match how {
            Completion::Wait => Some(self.shared.wait(
                blocked_in,
                #[inline(always)]
                |engine| check(engine, true).transpose(),
            )),
            _ => self
                .test_paced(requests, |engine| check(engine, how == Completion::Test).transpose()),
        }
        .transpose()
    }

    /// One request's status, or `None` if it is not complete. An inactive one has the empty status.
    #[inline(always)]
    pub fn complete_one(&self, how: Completion, request: &mut Request) -> Result<Option<Status>> {
        self.complete_one_with(how, request, |status| status)
    }

    /// The same, with what `report` makes of the status.
    #[inline(always)]
    pub fn complete_one_with<T>(
        &self,
        how: Completion,
        request: &mut impl StoredRequest,
        report: impl Fn(Status) -> T + Copy,
    ) -> Result<Option<T>> {
        let awaited = request.get();
        self.complete(
            (how, 1),
            || BlockingCall("MPI_Wait", Awaited::Request(awaited)),
            #[inline(always)]
            |engine, take| {
                Ok(request.update(
                    #[inline(always)]
                    |request| engine.if_ended(request, take, report),
                )?)
            },
        )
    }

    /// Reports every request, or none and false if one is not complete. In a C program that survives deaths, a wait
    /// also ends once one has failed, and the unfinished ones are then reported as [`Pending`](crate::ErrorClass).
    #[inline(always)]
    pub fn complete_all(
        &self,
        how: Completion,
        requests: &mut [impl StoredRequest],
        mut report: impl FnMut(usize, Status),
    ) -> Result<bool> {
        // Requests before this one are known to be complete, so a poll costs the same for any number.
        let (mut next, mut has_failed) = (0, false);
        let done = self.complete(
            (how, requests.len()),
            || BlockingCall("MPI_Waitall", Awaited::Requests),
            #[inline(always)]
            |engine, take| {
                if how != Completion::Wait {
                    for request in requests.iter_mut() {
                        if let State::Pending = engine.state(&mut request.get(), false)? {
                            return Ok(None);
                        }
                    }
                }
                let first = next;
                for (index, request) in requests.iter_mut().enumerate().skip(first) {
                    let ended = request.update(
                        #[inline(always)]
                        |request| {
                            engine.if_ended(
                                request,
                                take,
                                #[inline(always)]
                                |status| {
                                    has_failed |= status.has_failed();
                                    report(index, status)
                                },
                            )
                        },
                    )?;
                    if ended.is_none() {
                        next = index;
                        if !engine.worker.has_news() {
                            return Ok(None);
                        }
                        let report = &mut |at, status| report(index + at, status);
                        return Ok(engine.cut_wait_short(
                            &mut requests[index..],
                            has_failed,
                            report,
                        )?);
                    }
                }
                Ok(Some(()))
            },
        );
        Ok(done?.is_some())
    }

    /// Waits until a request is null or complete, and gives its index. It stays as it is.
    pub fn await_any(&self, requests: &[Request]) -> Result<usize> {
        let check = |engine: &mut Engine| {
            let mut states = requests.iter().map(|&request| engine.is_pending(request)).enumerate();
            states
                .find(|(_, pending)| *pending != Ok(true))
                .map(|(index, pending)| pending.map(|_| index))
        };
        Ok(self
            .shared
            .wait(|| BlockingCall("MPI_Waitany", Awaited::Unknown), paced(requests.len(), check))?)
    }

    /// Reports the complete requests, `most` at the most, and returns how many that is.
    /// Returns `None` if no request is active.
    pub fn complete_some(
        &self,
        how: Completion,
        requests: &mut [impl StoredRequest],
        most: usize,
        mut report: impl FnMut(usize, Status),
    ) -> Result<Option<usize>> {
        let blocked_in = || {
            BlockingCall(if most == 1 { "MPI_Waitany" } else { "MPI_Waitsome" }, Awaited::Unknown)
        };
        let (len, take) = (requests.len(), how != Completion::Peek);
        let resumes = most == 1 && len >= LONG_ARRAY;
        let mut search = |engine: &mut Engine| -> Result<_> {
            let (mut reported, mut pending) = (0, false);
            let has_news = engine.worker.has_news();
            let first = if resumes { NEXT_SEARCH.get().min(len) } else { 0 };
            for index in (first..len).chain(0..first) {
                // The usual cases need no call.
                let is_pending = |id| engine.worker.pml.is_complete(id) == Ok(false) && !has_news;
                let request = requests[index].get();
                if request == Request::NULL {
                    continue;
                } else if request.as_message().is_some_and(is_pending) {
                    pending = true;
                    continue;
                }
                match requests[index].update(|request| engine.state(request, take))? {
                    State::Inactive => {}
                    State::Pending => pending = true,
                    State::Complete(status) => {
                        report(index, status);
                        reported += 1;
                        if reported == most {
                            if resumes {
                                NEXT_SEARCH.set(index);
                            }
                            break;
                        }
                    }
                }
            }
            Ok(if reported > 0 { Some(Some(reported)) } else { (!pending).then_some(None) })
        };
        let search = |engine: &mut Engine| search(engine).transpose();
        // A search for some covers the whole array even when it succeeds, so it should find many.
        if most > 1 && len >= LONG_ARRAY {
            self.poll_for(Duration::from_nanos(NANOS_PER_REQUEST * len as u64));
        }
        match how {
            Completion::Wait => self.shared.wait(blocked_in, paced(len, search)),
            _ => self.test_paced(len, search).unwrap_or(Ok(Some(0))),
        }
    }
}
