//! Cancelling and freeing requests of any kind.

use ironrail_pml::{Context, Stale};

use super::handle::RequestKind;
use super::special::Special;
use crate::engine::Engine;
use crate::{Error, ErrorClass, Hooks, Request, Result, Runtime};

impl Runtime {
    /// Tries to cancel an operation, which must still be completed.
    pub fn cancel(&self, request: Request) -> Result<()> {
        self.shared.with(|engine| {
            if let Ok(Special::File(_) | Special::Verdict(_)) = engine.objects.specials.get(request)
            {
                return Ok(());
            }
            let operation = engine.operation(request)?;
            if operation.as_collective().is_some() {
                return Err(Error::new(ErrorClass::Request, "a collective cannot be cancelled"));
            }
            Ok(operation.as_message().map_or(Ok(()), |id| engine.worker.pml.cancel(id))?)
        })
    }

    /// Ends a handle, and lets its operation finish unwatched. `owner` is dropped, under the
    /// engine's lock, when it has.
    pub fn free_request(&self, request: &mut Request, owner: Box<dyn Send>) -> Result<()> {
        if request.handle_in(RequestKind::Special).is_some() {
            let released = self.shared.with(|Engine { objects, .. }| {
                let Ok(Special::Verdict(_)) = objects.specials.get(*request) else {
                    return objects.release_access(*request, owner);
                };
                objects.specials.remove(*request);
                Ok(())
            });
            return released.map(|()| *request = Request::NULL);
        }
        self.release(request, |_, _| owner)
    }

    /// The same, with an owner that is made only if the operation has yet to finish.
    fn release(
        &self,
        request: &mut Request,
        owner: impl FnOnce(&Engine, Context) -> Box<dyn Send>,
    ) -> Result<()> {
        self.shared.with(|engine| {
            let operation = engine.operation(*request)?;
            if let Some(id) = operation.as_message() {
                if engine.worker.pml.take(id)?.is_none() {
                    let owner = owner(engine, engine.worker.pml.context(id)?);
                    engine.worker.pml.release(id, owner)?;
                }
            } else if let Some(run) = operation.as_collective() {
                let owner = owner(engine, engine.worker.collectives.context(&run).ok_or(Stale)?);
                engine.worker.collectives.release(run, owner).map_err(|_| Stale)?;
            } else if let Some(handle) = operation.handle_in(RequestKind::OneSided) {
                engine.objects.accesses.remove(handle);
            } else {
                engine.objects.specials.remove(operation);
            }
            if let Some(handle) = request.handle_in(RequestKind::Persistent) {
                engine.objects.persistent.remove(handle);
            }
            *request = Request::NULL;
            Ok(())
        })
    }

    /// Tries to cancel a request of any kind. For a generalized one that is up to the caller,
    /// who gets its hooks and whether it is complete.
    pub fn cancel_any(&self, request: Request) -> Result<Option<(Hooks, bool)>> {
        if request.handle_in(RequestKind::Special).is_none() {
            return self.cancel(request).map(|()| None);
        }
        self.shared.with(|engine| match engine.objects.specials.get(request)? {
            Special::Generalized(found) => Ok(Some((found.hooks.clone(), found.complete))),
            Special::File(_) | Special::Verdict(_) => Ok(None),
            _ => Err(Error::new(
                ErrorClass::Request,
                "a partitioned request or a flush cannot be cancelled",
            )),
        })
    }

    /// Frees a request of any kind. Returns the hooks of a generalized one that ends now.
    pub fn free_any(&self, request: &mut Request) -> Result<Option<Hooks>> {
        if request.handle_in(RequestKind::Special).is_none() {
            let token = |engine: &Engine, context| -> Box<dyn Send> {
                let comm = engine.objects.comms.with_context(context);
                Box::new(comm.map(|comm| comm.freed_requests.clone()))
            };
            return self.release(request, token).map(|()| None);
        }
        let freed = self.shared.with(|engine| match engine.objects.specials.get(*request)? {
            Special::Generalized(found) => {
                found.released = true;
                let (hooks, is_over) = engine.objects.specials.update(*request, |_| Ok(()))?;
                Ok(is_over.then_some(hooks))
            }
            Special::File(_) => {
                engine.objects.release_access(*request, Box::new(())).map(|()| None)
            }
            Special::Partitioned(transfer) if transfer.is_active() => Err(Error::new(
                ErrorClass::Request,
                "the partitioned request is active; complete it before freeing it",
            )),
            _ => {
                engine.withdraw_partitioned(*request);
                engine.objects.specials.remove(*request);
                Ok(None)
            }
        });
        freed.inspect(|_| *request = Request::NULL)
    }
}
