//! Persistent requests: arguments that are checked once and started many times.

use ironrail_coll::Prepared;
use ironrail_pml::Stale;

use crate::communicators::table::CommRef;
use crate::engine::Engine;
use crate::{Address, Buffer, Error, Mode, Request, Result, Runtime, error};

pub(crate) enum Work {
    /// Without a mode, a receive.
    Message(Address, Buffer, Option<Mode>),
    Collective(Box<Prepared>),
}

pub(crate) struct PersistentRequest {
    comm: CommRef,
    work: Work,
    /// The operation under way; null while inactive.
    pub(crate) active: Request,
}

impl PersistentRequest {
    pub(crate) fn new(comm: CommRef, work: Work) -> Self {
        Self { comm, work, active: Request::NULL }
    }
}

impl Engine {
    pub(crate) fn persistent_request(
        &mut self,
        request: Request,
    ) -> Result<&mut PersistentRequest, Stale> {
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
            let persistent_request = PersistentRequest::new(
                engine.comms.hold(address.comm)?,
                Work::Message(address, buffer, mode),
            );
            Ok(Request::persistent(engine.persistent.insert(persistent_request)))
        })
    }

    /// Starts an inactive persistent request.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers), for the buffer that it was made with.
    pub unsafe fn start_persistent(&self, request: Request) -> Result<()> {
        if request.as_special().is_some() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.start_partitioned(request) };
        }
        self.shared.with(|engine| {
            let persistent_request =
                request.as_persistent().and_then(|handle| engine.persistent.get(handle));
            let PersistentRequest { comm, work, active } = persistent_request.ok_or(Stale)?;
            let comm = engine.comms.held(comm);
            // SAFETY: the caller's promise is passed on.
            let started = unsafe {
                match work {
                    _ if *active != Request::NULL => Err(error::already_active()),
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
            engine.persistent_request(request)?.active = started.map_err(|error| error.on(comm))?;
            Ok(())
        })
    }
}
