//! Persistent requests: arguments that are checked once and started many times.

use ironrail_pml::Stale;

use super::comms::Hold;
use super::{Address, Buffer, Request, Runtime};
use crate::engine::Engine;
use crate::{Error, Mode, Result};

pub(crate) struct Recipe {
    address: Address,
    comm: Hold,
    buffer: Buffer,
    /// `None` for a receive.
    mode: Option<Mode>,
    /// The operation under way; null while inactive.
    pub(super) active: Request,
}

impl Engine {
    pub(super) fn recipe(&mut self, request: Request) -> Result<&mut Recipe, Stale> {
        request.as_persistent().and_then(|handle| self.persistent.get(handle)).ok_or(Stale)
    }
}

impl Runtime {
    /// Makes an inactive send in a mode or, without one, an inactive receive.
    pub fn persistent(
        &self,
        address: Address,
        buffer: Buffer,
        mode: Option<Mode>,
    ) -> Result<Request> {
        self.shared.with(|engine| {
            match mode {
                Some(_) => engine.destination(address).map(drop),
                None => engine.pattern(address).map(drop),
            }?;
            Ok(Request::persistent(engine.persistent.insert(Recipe {
                address,
                comm: engine.comms.hold(address.comm)?,
                buffer,
                mode,
                active: Request::NULL,
            })))
        })
    }

    /// Starts an inactive persistent request.
    ///
    /// # Safety
    /// See [the module](super), for the buffer that it was made with.
    pub unsafe fn start_persistent(&self, request: Request) -> Result<()> {
        self.shared.with(|engine| {
            let recipe = request.as_persistent().and_then(|handle| engine.persistent.get(handle));
            let &mut Recipe { address, ref comm, ref buffer, mode, active } =
                recipe.ok_or(Stale)?;
            let address = Address { comm: engine.comms.held(comm), ..address };
            let buffer = buffer.clone();
            let started = match mode {
                _ if active != Request::NULL => Err(Error::already_active()),
                // SAFETY: the caller's promise is passed on.
                Some(mode) => unsafe { engine.start_send(address, buffer, mode) },
                // SAFETY: likewise.
                None => unsafe { engine.start_receive(address, buffer) },
            };
            engine.recipe(request)?.active = started.map_err(|error| error.on(address.comm))?;
            Ok(())
        })
    }
}
