//! Receives, probes, and the calls that both send and receive.

use ironrail_pml::MessageId;

use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::{Address, Buffer, Error, ErrorClass, Mode, Request, Result, Runtime, Status};

/// A message from a matched probe, by its number in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageHandle(pub u64);

impl MessageHandle {
    /// No message.
    pub const NULL: Self = Self(0x128);
    /// What a probe of `PROC_NULL` finds.
    pub const FROM_NOBODY: Self = Self(0x129);
}

impl Engine {
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub(crate) unsafe fn start_receive(
        &mut self,
        from: Address,
        buffer: Buffer,
    ) -> Result<Request> {
        let Some(pattern) = self.pattern(from)? else {
            return Ok(Request::FROM_NOBODY);
        };
        // SAFETY: the caller's promise is passed on.
        Ok(Request::message(unsafe { self.worker.pml.receive(pattern, buffer) }))
    }

    /// Ends a request of the library's own, if it is complete.
    #[inline(always)]
    pub(crate) fn take(&mut self, mut request: Request) -> Option<Result<Status>> {
        self.if_ended(&mut request, true, |status| status).map_err(Error::from).transpose()
    }
}

impl Runtime {
    /// Starts a receive into one run of bytes in the usual case, and otherwise does nothing, not
    /// even checks.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub unsafe fn try_irecv(&self, from: Address, base: *mut u8, len: usize) -> Option<Request> {
        self.shared.if_biased(
            #[inline(always)]
            |engine| {
                let pattern = engine.usual_pattern(from).filter(|_| engine.may_leave_unseen())?;
                // SAFETY: the caller's promise is passed on.
                Some(Request::message(unsafe {
                    engine.worker.pml.receive(pattern, Buffer::bytes(base, len))
                }))
            },
        )?
    }

    /// Starts a receive.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn irecv(&self, from: Address, buffer: Buffer) -> Result<Request> {
        self.shared.with(
            #[inline(always)]
            |engine| {
                // SAFETY: the caller's promise is passed on.
                let started = unsafe { engine.start_receive(from, buffer) };
                started.or_else(|error| engine.defer_fault(from.comm, error))
            },
        )
    }

    /// Receives, and waits for the message. Truncation is left to [`Status::check`].
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub unsafe fn recv(&self, from: Address, buffer: Buffer) -> Result<Status> {
        self.shared.start_and_wait(
            |id: &Option<_>| {
                BlockingCall(
                    "MPI_Recv",
                    id.map_or(Awaited::Unknown, |id| Awaited::Receive(Request::message(id))),
                )
            },
            #[inline(always)]
            |engine| {
                let Some(pattern) = engine.pattern(from)? else {
                    return Ok(None);
                };
                // SAFETY: the caller's promise is passed on.
                Ok(Some(unsafe { engine.worker.pml.receive(pattern, buffer) }))
            },
            #[inline(always)]
            |engine, id| match *id {
                Some(id) => Some(
                    engine.worker.pml.take(id).transpose()?.map(Status::from).map_err(Error::from),
                ),
                None => Some(Ok(Status::FROM_NOBODY)),
            },
        )
    }

    /// Sends and receives at once. Nothing starts unless both addresses are valid.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn sendrecv(
        &self,
        to: Address,
        outgoing: Buffer,
        from: Address,
        incoming: Buffer,
    ) -> Result<Status> {
        let mut sent = None;
        self.shared.start_and_wait(
            |_| BlockingCall("MPI_Sendrecv", Awaited::Requests),
            |engine| {
                engine.pattern(from)?;
                // SAFETY: the caller's promise is passed on.
                unsafe {
                    Ok((
                        engine.start_send(to, outgoing, Mode::Standard, true)?,
                        engine.start_receive(from, incoming)?,
                    ))
                }
            },
            |engine, &(send, receive)| {
                if sent.is_none() {
                    let outcome = engine.take(send)?.and_then(|status| engine.worker.check(status));
                    if let (Err(_), Some(id)) = (&outcome, receive.as_message()) {
                        let _ = engine.worker.pml.cancel(id);
                    }
                    sent = Some(outcome);
                }
                receive.as_message().into_iter().for_each(|id| _ = engine.give_up_wildcard(id));
                let received = engine.take(receive)?;
                sent.take().map(|sent| sent.and(received))
            },
        )
    }

    /// Sends a copy of `outgoing`, and starts a receive into `incoming`, which may be the same memory.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn isendrecv(
        &self,
        to: Address,
        outgoing: Buffer,
        from: Address,
        incoming: Buffer,
    ) -> Result<Request> {
        let start = |engine: &mut Engine| {
            engine.pattern(from)?;
            if let Some((rank, envelope)) = engine.destination(to)? {
                // SAFETY: the caller vouches for the memory.
                let copy = unsafe { outgoing.to_vec() };
                engine.worker.pml.send_owned(rank, envelope, copy)?;
            }
            // SAFETY: the caller's promise is passed on.
            unsafe { engine.start_receive(from, incoming) }
        };
        self.shared.with_lookups(|engine| {
            start(engine).or_else(|error| engine.defer_fault(to.comm, error))
        })
    }

    /// Looks for a message, and waits for one if `block`. With `claim` the message is set aside,
    /// for [`imrecv`](Self::imrecv) alone; without, the handle is null.
    #[inline(always)]
    pub fn probe(
        &self,
        from: Address,
        block: bool,
        claim: bool,
    ) -> Result<Option<(MessageHandle, Status)>> {
        let check = |engine: &mut Engine| match engine.pattern(from) {
            Err(error) => Some(Err(error)),
            Ok(None) => Some(Ok((MessageHandle::FROM_NOBODY, Status::FROM_NOBODY))),
            Ok(Some(pattern)) => {
                let pml = &mut engine.worker.pml;
                let found = match claim {
                    true => pml
                        .claim(pattern)
                        .map(|(id, status)| (MessageHandle(id.to_bits().into()), status)),
                    false => pml.probe(pattern).map(|status| (MessageHandle::NULL, status)),
                };
                match found {
                    Some((message, status)) => Some(Ok((message, status.into()))),
                    None => engine.fail_probe(pattern).map(Err),
                }
            }
        };
        let blocked_in =
            || BlockingCall(if claim { "MPI_Mprobe" } else { "MPI_Probe" }, Awaited::Probe(from));
        if block { Some(self.shared.wait(blocked_in, check)) } else { self.shared.test(check) }
            .transpose()
    }

    /// Starts to receive a claimed message, and makes its handle null.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn imrecv(&self, message: &mut MessageHandle, buffer: Buffer) -> Result<Request> {
        let request = match *message {
            MessageHandle::FROM_NOBODY => Some(Request::FROM_NOBODY),
            MessageHandle(bits) if let Ok(bits) = u32::try_from(bits) => {
                self.shared.with(|engine| {
                    // SAFETY: the caller's promise is passed on.
                    let started = unsafe {
                        engine.worker.pml.receive_claimed(MessageId::from_bits(bits), buffer)
                    };
                    started.ok().map(Request::message)
                })
            }
            _ => None,
        };
        let unknown = || {
            Error::new(
                ErrorClass::Request,
                "the message is null, already received, or was never probed",
            )
        };
        request.ok_or_else(unknown).inspect(|_| *message = MessageHandle::NULL)
    }
}
