//! Persistent requests: arguments that are checked once and started many times.

use ironrail_pml::Stale;

use crate::engine::Engine;
use crate::requests::handle::RequestKind;
use crate::requests::persistent::{PersistentRequest, Work};
use crate::{Address, Buffer, Error, Mode, Request, Result, Runtime, error};

impl Engine {
    /// Starts a receive into one run of bytes, or a standard send that can leave at once. Otherwise it does nothing.
    ///
    /// # Safety
    /// As for [`Runtime::start_persistent`].
    #[inline(always)]
    unsafe fn try_start(&mut self, request: Request) -> Option<()> {
        let handle = request.handle_in(RequestKind::Persistent)?;
        let PersistentRequest {
            work: Work::Message(address, buffer, mode),
            active: Request::NULL,
            ..
        } = self.objects.persistent.get(handle)?
        else {
            return None;
        };
        // The address names the communicator only until that is freed.
        let (address, mode, start, len) = (*address, *mode, buffer.run()?, buffer.len());
        // SAFETY: the caller vouches for the memory.
        let started = unsafe {
            match mode {
                None if self.may_leave_unseen() => {
                    let pattern = self.usual_pattern(address)?;
                    Request::message(self.worker.pml.receive(pattern, Buffer::bytes(start, len)))
                }
                Some(Mode::Standard) => {
                    let (to, envelope) = self.usual_destination(address)?;
                    let bytes = std::slice::from_raw_parts(start, len);
                    self.worker.pml.try_send_short(to, envelope, bytes).then_some(Request::SENT)?
                }
                _ => return None,
            }
        };
        self.objects.persistent.get(handle)?.active = started;
        Some(())
    }

    #[inline]
    pub(crate) fn persistent_request(
        &mut self,
        request: Request,
    ) -> Result<&mut PersistentRequest, Stale> {
        request
            .handle_in(RequestKind::Persistent)
            .and_then(|handle| self.objects.persistent.get(handle))
            .ok_or(Stale)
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
                engine.objects.comms.hold(address.comm)?,
                Work::Message(address, buffer, mode),
            );
            Ok(Request::new(
                RequestKind::Persistent,
                engine.objects.persistent.insert(persistent_request),
            ))
        })
    }

    /// Starts an inactive persistent request.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers), for the buffer that it was made with.
    #[inline]
    pub unsafe fn start_persistent(&self, request: Request) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            self.shared
                .if_biased(|engine| engine.try_start(request))
                .flatten()
                .map_or_else(|| self.start_any(request), Ok)
        }
    }

    /// # Safety
    /// As for [`start_persistent`](Self::start_persistent).
    #[inline(never)]
    unsafe fn start_any(&self, request: Request) -> Result<()> {
        if request.handle_in(RequestKind::Special).is_some() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.start_partitioned(request) };
        }
        self.shared.with_lookups(|engine| {
            let persistent_request = request
                .handle_in(RequestKind::Persistent)
                .and_then(|handle| engine.objects.persistent.get(handle));
            let PersistentRequest { comm, work, active } = persistent_request.ok_or(Stale)?;
            let comm = engine.objects.comms.held(comm);
            let members = || engine.objects.comms.check_members(comm, &engine.worker);
            // SAFETY: the caller's promise is passed on.
            let started = unsafe {
                match work {
                    _ if *active != Request::NULL => Err(error::already_active()),
                    Work::Message(address, buffer, mode) => {
                        let (address, buffer) = (Address { comm, ..*address }, buffer.clone());
                        match *mode {
                            Some(mode) => engine.start_send(address, buffer, mode, false),
                            None => engine.start_receive(address, buffer),
                        }
                    }
                    Work::Collective(_) if let Err(lost) = members() => Err(lost),
                    Work::Collective(prepared) => engine
                        .worker
                        .collectives
                        .restart(prepared, &mut engine.worker.pml)
                        .map(Request::collective)
                        .map_err(Error::from),
                }
            };
            let started = started.or_else(|error| engine.defer_fault(comm, error));
            engine.persistent_request(request)?.active = started.map_err(|error| error.on(comm))?;
            Ok(())
        })
    }
}
