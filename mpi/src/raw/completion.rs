//! Waiting for and testing requests: one, any, some or all.
//!
//! A callback here runs under the engine's lock, and only stores what it is given.

use super::diagnosis::{Awaited, Doing};
use super::request::State;
use super::{Request, Runtime, Status};
use crate::Result;
use crate::engine::Engine;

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

impl Runtime {
    /// Runs `check` as `how` says. `None` from it means "not yet".
    #[inline(always)]
    fn complete<T>(
        &self,
        how: Completion,
        doing: impl Fn() -> Doing,
        mut check: impl FnMut(&mut Engine, bool) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match how {
            Completion::Wait => Some(self.shared.wait(
                doing,
                #[inline(always)]
                |engine| check(engine, true).transpose(),
            )),
            _ => self.shared.test(|engine| check(engine, how == Completion::Test).transpose()),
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
        request: &mut Request,
        report: impl Fn(Status) -> T + Copy,
    ) -> Result<Option<T>> {
        let awaited = *request;
        self.complete(
            how,
            || Doing("MPI_Wait", Awaited::Request(awaited)),
            #[inline(always)]
            |engine, take| Ok(engine.if_ended(request, take, report)?),
        )
    }

    /// Reports every request, or none and false if one is not complete.
    #[inline(always)]
    pub fn complete_all(
        &self,
        how: Completion,
        requests: &mut [Request],
        mut report: impl FnMut(usize, Status),
    ) -> Result<bool> {
        // Requests before this one are known to be complete, so a poll costs the same for any number.
        let mut next = 0;
        let done = self.complete(
            how,
            || Doing("MPI_Waitall", Awaited::Requests),
            #[inline(always)]
            |engine, take| {
                if how != Completion::Wait {
                    for request in requests.iter_mut() {
                        if let State::Pending = engine.state(request, false)? {
                            return Ok(None);
                        }
                    }
                }
                let first = next;
                for (index, request) in requests.iter_mut().enumerate().skip(first) {
                    let ended = engine.if_ended(
                        request,
                        take,
                        #[inline(always)]
                        |status| report(index, status),
                    )?;
                    if ended.is_none() {
                        next = index;
                        return Ok(None);
                    }
                }
                Ok(Some(()))
            },
        );
        Ok(done?.is_some())
    }

    /// Waits until a request is null or complete, and gives its index. It stays as it is.
    pub(crate) fn await_any(&self, requests: &[Request]) -> Result<usize> {
        let check = |engine: &mut Engine| {
            let mut states = requests.iter().map(|&request| engine.is_pending(request)).enumerate();
            states
                .find(|(_, pending)| *pending != Ok(true))
                .map(|(index, pending)| pending.map(|_| index))
        };
        Ok(self.shared.wait(|| Doing("MPI_Waitany", Awaited::Unknown), check)?)
    }

    /// Reports the complete requests, `most` at the most, and returns how many that is.
    /// Returns `None` if no request is active.
    pub fn complete_some(
        &self,
        how: Completion,
        requests: &mut [Request],
        most: usize,
        mut report: impl FnMut(usize, Status),
    ) -> Result<Option<usize>> {
        let doing =
            || Doing(if most == 1 { "MPI_Waitany" } else { "MPI_Waitsome" }, Awaited::Unknown);
        let done = self.complete(how, doing, |engine, take| {
            let (mut reported, mut pending) = (0, false);
            for (index, request) in requests.iter_mut().enumerate() {
                if reported == most {
                    break;
                }
                match engine.state(request, take)? {
                    State::Inactive => {}
                    State::Pending => pending = true,
                    State::Complete(status) => {
                        report(index, status);
                        reported += 1;
                    }
                }
            }
            Ok(if reported > 0 { Some(Some(reported)) } else { (!pending).then_some(None) })
        });
        Ok(done?.unwrap_or(Some(0)))
    }
}
