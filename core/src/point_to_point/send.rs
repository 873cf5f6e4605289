//! Sends in every mode.

use ironrail_pml::{Mode as Protocol, SendOptions};

use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::{Address, Buffer, Mode, Request, Result, Runtime};

impl Engine {
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub(crate) unsafe fn start_send(
        &mut self,
        to: Address,
        buffer: Buffer,
        mode: Mode,
        is_awaited: bool,
    ) -> Result<Request> {
        let Some((rank, envelope)) = self.destination(to)? else {
            return Ok(Request::SENT);
        };
        let protocol = match mode {
            Mode::Standard | Mode::Ready => Protocol::Standard,
            Mode::Synchronous => Protocol::Synchronous,
            Mode::Buffered => {
                // SAFETY: the caller vouches for the memory.
                unsafe { self.send_buffered(to.comm, rank, envelope, buffer) }?;
                return Ok(Request::SENT);
            }
        };
        let options = SendOptions { may_copy: true, is_awaited };
        // SAFETY: the caller's promise is passed on.
        let started =
            unsafe { self.worker.pml.send_with(rank, envelope, buffer, protocol, options) }?;
        Ok(started.map_or(Request::SENT, Request::message))
    }
}

impl Runtime {
    /// Does a standard send if that is possible at once, and otherwise nothing, not even checks.
    #[inline(always)]
    pub fn try_send(&self, to: Address, bytes: &[u8]) -> bool {
        self.shared.if_biased(
            #[inline(always)]
            |engine| {
                let Some((rank, envelope)) = engine.usual_destination(to) else {
                    return false;
                };
                engine.worker.pml.try_send_short(rank, envelope, bytes)
            },
        ) == Some(true)
    }

    /// Starts a send.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn isend(&self, to: Address, buffer: Buffer, mode: Mode) -> Result<Request> {
        self.shared.with_lookups(|engine| {
            // SAFETY: the caller's promise is passed on.
            let started = unsafe { engine.start_send(to, buffer, mode, false) };
            started.or_else(|error| engine.defer_fault(to.comm, error))
        })
    }

    /// Sends, and waits for completion.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn send(&self, to: Address, buffer: Buffer, mode: Mode) -> Result<()> {
        if mode == Mode::Buffered {
            // SAFETY: the caller's promise is passed on.
            let start = |engine: &mut Engine| unsafe { engine.start_send(to, buffer, mode, false) };
            return self.shared.with_lookups(start).map(drop);
        }
        self.shared.start_and_wait(
            |&request| {
                BlockingCall(
                    if mode == Mode::Synchronous { "MPI_Ssend" } else { "MPI_Send" },
                    Awaited::Request(request),
                )
            },
            // SAFETY: the caller's promise is passed on.
            |engine| unsafe { engine.start_send(to, buffer, mode, true) },
            |engine, request| {
                Some(engine.take(*request)?.and_then(|status| engine.worker.check(status)))
            },
        )
    }
}
