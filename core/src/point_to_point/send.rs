//! Sends in every mode.

use ironrail_pml::Mode as Protocol;

use crate::engine::Engine;
use crate::tools::hang_report::{Awaited, BlockingCall};
use crate::{Address, Buffer, Request, Result, Runtime};

/// The standard's send modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Complete when the buffer may be reused, which for a long message is after its match.
    #[default]
    Standard,
    /// Complete when a receive has matched the message.
    Synchronous,
    /// Complete at once, by keeping a copy in the space attached for that.
    Buffered,
    /// Like a standard send, for a message whose receive is known to be posted.
    Ready,
}

impl Engine {
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(always)]
    pub(crate) unsafe fn start_send(
        &mut self,
        to: Address,
        buffer: Buffer,
        mode: Mode,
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
        // SAFETY: the caller's promise is passed on.
        let started = unsafe { self.pml.send(rank, envelope, buffer, protocol) }?;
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
                engine.pml.try_send_short(rank, envelope, bytes)
            },
        ) == Some(true)
    }

    /// Starts a send.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn isend(&self, to: Address, buffer: Buffer, mode: Mode) -> Result<Request> {
        // SAFETY: the caller's promise is passed on.
        self.shared.with(|engine| unsafe { engine.start_send(to, buffer, mode) })
    }

    /// Sends, and waits for completion.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn send(&self, to: Address, buffer: Buffer, mode: Mode) -> Result<()> {
        self.shared.start_and_wait(
            |&request| {
                BlockingCall(
                    if mode == Mode::Synchronous { "MPI_Ssend" } else { "MPI_Send" },
                    Awaited::Request(request),
                )
            },
            // SAFETY: the caller's promise is passed on.
            |engine| unsafe { engine.start_send(to, buffer, mode) },
            |engine, request| Some(engine.take(*request)?.map(drop)),
        )
    }
}
