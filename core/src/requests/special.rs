//! The rarer kinds of request: generalized ones, partitioned ones, and flushes.
//!
//! A generalized request's callbacks may not run under the engine's lock. So it completes with a
//! status whose check fails with a [ticket](Error::ticket), and the caller redeems that afterwards.

use std::any::Any;
use std::sync::Arc;

use ironrail_pml::Stale;

use super::request::State;
use crate::engine::Engine;
use crate::environment::sessions::FreedRequests;
use crate::partitioned::calls::Partitioned;
use crate::point_to_point::buffered::Flush;
use crate::{Error, ErrorClass, Request, Result, Runtime, Status, Table};

/// The program's callbacks for a generalized request, in whatever form the caller has them.
pub type Hooks = Arc<dyn Any + Send + Sync>;

pub(crate) struct Generalized {
    hooks: Hooks,
    complete: bool,
    /// The program has freed its handle, or a completion call has ended it.
    released: bool,
}

pub(crate) enum Special {
    Generalized(Generalized),
    Partitioned(Box<Partitioned>),
    Flush(Flush),
}

#[derive(Default)]
pub(crate) struct Specials {
    table: Table<Special>,
    /// Generalized requests that another thread may complete at any moment.
    pub(crate) awaited: usize,
    pub(crate) freed: FreedRequests,
}

impl Specials {
    pub(crate) fn get(&mut self, request: Request) -> Result<&mut Special, Stale> {
        request.as_special().and_then(|handle| self.table.get(handle)).ok_or(Stale)
    }

    fn remove(&mut self, request: Request) {
        request.as_special().and_then(|handle| self.table.remove(handle));
    }

    /// Changes a generalized request. Returns its hooks, and whether that was the end of it.
    fn update(
        &mut self,
        request: Request,
        change: impl FnOnce(&mut Generalized) -> Result<()>,
    ) -> Result<(Hooks, bool)> {
        let Special::Generalized(found) = self.get(request)? else {
            return Err(Error::new(ErrorClass::Request, "the request is not a generalized one"));
        };
        change(found)?;
        let (hooks, is_over) = (found.hooks.clone(), found.complete && found.released);
        if is_over {
            self.remove(request);
        }
        Ok((hooks, is_over))
    }
}

impl Engine {
    pub(crate) fn add_special(&mut self, special: Special) -> Request {
        Request::special(self.specials.table.insert(special))
    }

    #[inline(never)]
    pub(crate) fn special_state(
        &mut self,
        request: &mut Request,
        take: bool,
    ) -> Result<State, Stale> {
        self.seek_partner(*request);
        let status = match self.specials.get(*request)? {
            Special::Partitioned(transfer) => return transfer.state(&mut self.pml, take),
            Special::Generalized(Generalized { released: true, .. }) => return Err(Stale),
            Special::Generalized(found) if found.complete => {
                found.released = take;
                Status::of_ticket(*request)
            }
            Special::Flush(flush) if flush.is_done() => {
                if take {
                    self.specials.remove(*request);
                }
                Status::SENT
            }
            _ => return Ok(State::Pending),
        };
        if take {
            *request = Request::NULL;
        }
        Ok(State::Complete(status))
    }
}

impl Runtime {
    /// Starts a generalized request.
    pub fn start_generalized(&self, hooks: Hooks) -> Request {
        let started = Generalized { hooks, complete: false, released: false };
        self.shared.with(|engine| {
            engine.specials.awaited += 1;
            engine.add_special(Special::Generalized(started))
        })
    }

    /// Marks it complete. Returns its hooks if the program has freed it, so that it ends now.
    pub fn complete_generalized(&self, request: Request) -> Result<Option<Hooks>> {
        self.shared.with(|engine| {
            let (hooks, is_over) =
                engine.specials.update(request, |found| {
                    match std::mem::replace(&mut found.complete, true) {
                        true => {
                            Err(Error::new(ErrorClass::Request, "the request is complete already"))
                        }
                        false => Ok(()),
                    }
                })?;
            engine.specials.awaited -= 1;
            Ok(is_over.then_some(hooks))
        })
    }

    /// The hooks behind a ticket, and whether the request has ended or was only looked at.
    pub fn redeem(&self, ticket: Request) -> Result<(Hooks, bool)> {
        self.shared.with(|engine| engine.specials.update(ticket, |_| Ok(())))
    }

    /// Tries to cancel a request of any kind. For a generalized one that is up to the caller,
    /// who gets its hooks and whether it is complete.
    pub fn cancel_any(&self, request: Request) -> Result<Option<(Hooks, bool)>> {
        if request.as_special().is_none() {
            return self.cancel(request).map(|()| None);
        }
        self.shared.with(|engine| match engine.specials.get(request)? {
            Special::Generalized(found) => Ok(Some((found.hooks.clone(), found.complete))),
            _ => Err(Error::new(
                ErrorClass::Request,
                "a partitioned request or a flush cannot be cancelled",
            )),
        })
    }

    /// Frees a request of any kind. Returns the hooks of a generalized one that ends now.
    pub fn free_any(&self, request: &mut Request) -> Result<Option<Hooks>> {
        if request.as_special().is_none() {
            return self
                .release(request, |engine| Box::new(engine.specials.freed.clone()))
                .map(|()| None);
        }
        let freed = self.shared.with(|engine| match engine.specials.get(*request)? {
            Special::Generalized(found) => {
                found.released = true;
                let (hooks, is_over) = engine.specials.update(*request, |_| Ok(()))?;
                Ok(is_over.then_some(hooks))
            }
            Special::Partitioned(transfer) if transfer.is_active() => Err(Error::new(
                ErrorClass::Request,
                "the partitioned request is active; complete it before freeing it",
            )),
            _ => {
                engine.withdraw_partitioned(*request);
                engine.specials.remove(*request);
                Ok(None)
            }
        });
        freed.inspect(|_| *request = Request::NULL)
    }
}
