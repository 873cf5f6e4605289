//! Persistent requests: arguments that are checked once and started many times.

use ironrail_coll::Prepared;
use ironrail_pml::Stale;

use super::comms::Hold;
use super::{Address, Buffer, Request, Runtime};
use crate::engine::Engine;
use crate::{Error, Mode, Result};

pub(super) enum Work {
    /// Without a mode, a receive.
    Message(Address, Buffer, Option<Mode>),
    Collective(Box<Prepared>),
}

pub(crate) struct Recipe {
    comm: Hold,
    work: Work,
    /// The operation under way; null while inactive.
    pub(super) active: Request,
}

impl Recipe {
    pub(super) fn new(comm: Hold, work: Work) -> Self {
        Self { comm, work, active: Request::NULL }
    }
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
            let recipe =
                Recipe::new(engine.comms.hold(address.comm)?, Work::Message(address, buffer, mode));
            Ok(Request::persistent(engine.persistent.insert(recipe)))
        })
    }

    /// Starts an inactive persistent request.
    ///
    /// # Safety
    /// See [the module](super), for the buffer that it was made with.
    pub unsafe fn start_persistent(&self, request: Request) -> Result<()> {
        if request.as_special().is_some() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.start_partitioned(request) };
        }
        self.shared.with(|engine| {
            let recipe = request.as_persistent().and_then(|handle| engine.persistent.get(handle));
            let Recipe { comm, work, active } = recipe.ok_or(Stale)?;
            let comm = engine.comms.held(comm);
            // SAFETY: the caller's promise is passed on.
            let started = unsafe {
                match work {
                    _ if *active != Request::NULL => Err(Error::already_active()),
                    Work::Message(address, buffer, mode) => {
                        let (address, buffer) = (Address { comm, ..*address }, buffer.clone());
                        match *mode {
                            Some(mode) => engine.start_send(address, buffer, mode),
                            None => engine.start_receive(address, buffer),
                        }
                    }
                    Work::Collective(prepared) => engine
                        .collectives
                        .restart(prepared, &mut engine.pml)
                        .map(Request::collective)
                        .map_err(Error::from),
                }
            };
            engine.recipe(request)?.active = started.map_err(|error| error.on(comm))?;
            Ok(())
        })
    }
}
