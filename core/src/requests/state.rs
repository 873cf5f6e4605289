//! Whether a request of any kind is complete.

use ironrail_pml::Stale;

use super::handle::RequestKind;
use super::special::{Generalized, Special};
use super::status::State;
use crate::engine::Engine;
use crate::{Request, Result, Status};

impl Engine {
    /// With `take`, a complete request ends: it becomes null or, if it is persistent, inactive.
    #[inline(never)]
    pub(crate) fn state(&mut self, request: &mut Request, take: bool) -> Result<State, Stale> {
        let status = match (*request, request.as_message()) {
            (_, Some(id)) => {
                let status = if take { self.worker.pml.take(id) } else { self.worker.pml.peek(id) };
                let Some(status) = status? else {
                    return Ok(self.check_wildcard(id).map_or(State::Pending, State::Complete));
                };
                status.into()
            }
            (Request::NULL, _) => return Ok(State::Inactive),
            (Request::SENT, _) => Status::SENT,
            (Request::FROM_NOBODY, _) => Status::FROM_NOBODY,
            (request, _) if let Some(run) = request.as_collective() => {
                let collectives = &mut self.worker.collectives;
                let context = collectives.context(&run).ok_or(Stale)?;
                match if take { collectives.take(&run) } else { collectives.peek(&run) } {
                    None => return Ok(State::Pending),
                    Some(Ok(())) => Status::SENT,
                    Some(Err(error)) => Status::of_failed_collective(context, error),
                }
            }
            (request, _) if let Some(handle) = request.handle_in(RequestKind::OneSided) => {
                let (operation, context) = *self.objects.accesses.get(handle).ok_or(Stale)?;
                let (osc, _) = self.worker.osc();
                if !osc.is_complete(operation) {
                    return Ok(State::Pending);
                } else if take {
                    self.objects.accesses.remove(handle);
                }
                osc.failed_peer(operation)
                    .map_or(Status::SENT, |peer| Status::of_lost_peer(context, peer))
            }
            (request, _) if let Some(ticket) = request.handle_in(RequestKind::Creation) => {
                let Some(status) = self.objects.creations.status(ticket, take)? else {
                    return Ok(State::Pending);
                };
                status
            }
            (special, _) if special.handle_in(RequestKind::Special).is_some() => {
                return self.special_state(request, take);
            }
            (persistent, _) => {
                let mut active = self.persistent_request(persistent)?.active;
                let state = self.state(&mut active, take);
                self.persistent_request(persistent)?.active = active;
                return state;
            }
        };
        if take {
            *request = Request::NULL;
        }
        Ok(State::Complete(status))
    }

    /// What [`state`](Self::state) does with a persistent request, in fewer steps for a send or a receive.
    #[inline(never)]
    fn take_persistent(&mut self, handle: u32) -> Result<State, Stale> {
        let active = &mut self.objects.persistent.get(handle).ok_or(Stale)?.active;
        let status = match active.as_message() {
            Some(id) if !self.worker.has_news() => self.worker.pml.take(id)?.map(Status::from),
            None if *active == Request::SENT => Some(Status::SENT),
            _ => return self.state(&mut Request::new(RequestKind::Persistent, handle), true),
        };
        Ok(status
            .map_or(State::Pending, |status| (*active = Request::NULL, State::Complete(status)).1))
    }

    #[inline(never)]
    fn special_state(&mut self, request: &mut Request, take: bool) -> Result<State, Stale> {
        self.seek_partner(*request);
        let status = match self.objects.specials.get(*request)? {
            Special::Partitioned(transfer) => {
                transfer.heed_closing(&self.objects.comms);
                return transfer.state(&mut self.worker.pml, take);
            }
            Special::Generalized(Generalized { released: true, .. }) => return Err(Stale),
            Special::Generalized(found) if found.complete => {
                found.released = take;
                Status::of_ticket(*request)
            }
            Special::Flush(flush) if flush.is_done() => {
                if take {
                    self.objects.specials.remove(*request);
                }
                Status::SENT
            }
            Special::File(access) => {
                let Some(status) = access.status(&mut self.objects.file_failures)? else {
                    return Ok(State::Pending);
                };
                if take {
                    self.objects.specials.remove(*request);
                }
                status
            }
            &mut Special::Verdict(Some(status)) => {
                if take {
                    self.objects.specials.remove(*request);
                }
                status
            }
            _ => return Ok(State::Pending),
        };
        if take {
            *request = Request::NULL;
        }
        Ok(State::Complete(status))
    }

    pub(crate) fn is_pending(&mut self, mut request: Request) -> Result<bool, Stale> {
        Ok(matches!(self.state(&mut request, false)?, State::Pending))
    }

    /// Hands `then` the status of a request that is not pending; an inactive one has the empty
    /// status. Each usual case has a call of its own, which keeps its status out of memory.
    #[inline(always)]
    pub(crate) fn if_ended<T>(
        &mut self,
        request: &mut Request,
        take: bool,
        then: impl FnOnce(Status) -> T,
    ) -> Result<Option<T>, Stale> {
        if take && let Some(id) = request.as_message() {
            if let Some(status) = self.worker.pml.take(id)? {
                *request = Request::NULL;
                return Ok(Some(then(status.into())));
            } else if !self.worker.has_news() {
                return Ok(None);
            }
        }
        if take && *request == Request::SENT {
            *request = Request::NULL;
            return Ok(Some(then(Status::SENT)));
        }
        let state = match request.handle_in(RequestKind::Persistent) {
            Some(handle) if take => self.take_persistent(handle),
            _ => self.state(request, take),
        };
        Ok(match state? {
            State::Pending => None,
            State::Inactive => Some(then(Status::EMPTY)),
            State::Complete(status) => Some(then(status)),
        })
    }

    /// The operation behind a handle; null for a persistent one that is not started.
    pub(crate) fn operation(&mut self, request: Request) -> Result<Request, Stale> {
        let is = |kind| request.handle_in(kind).is_some();
        if request.as_message().is_some() || is(RequestKind::Collective) {
            Ok(request)
        } else if is(RequestKind::Finished) || is(RequestKind::OneSided) {
            self.state(&mut { request }, false).map(|_| request)
        } else {
            Ok(self.persistent_request(request)?.active)
        }
    }
}
