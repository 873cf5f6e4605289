//! Sends in every mode, and the space for buffered ones.

use ironrail_pml::Mode as Protocol;

use super::{Address, Buffer, Request, Runtime};
use crate::engine::Engine;
use crate::{Error, ErrorClass, Result};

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
    /// See [the module](super).
    #[inline(always)]
    pub(super) unsafe fn start_send(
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
                let charge = self.reserve_buffered(buffer.len())?;
                // SAFETY: the caller vouches for the memory.
                let copy = unsafe { buffer.to_vec() };
                self.pml.send_owned(rank, envelope, copy, charge)?;
                return Ok(Request::SENT);
            }
        };
        // SAFETY: the caller's promise is passed on.
        let started = unsafe { self.pml.send(rank, envelope, buffer, protocol) }?;
        Ok(started.map_or(Request::SENT, Request::message))
    }

    /// The copies live on the heap, where they cannot fragment the attached buffer, which only sets
    /// how many bytes may be held. Returns what this message counts against it.
    #[inline(never)]
    fn reserve_buffered(&mut self, len: usize) -> Result<usize> {
        let Some((_, size)) = self.attached else {
            return Err(Error::new(
                ErrorClass::Buffer,
                "a buffered send needs a buffer; attach one first",
            ));
        };
        while len > size - self.pml.buffered() {
            if !self.progress() {
                let free = size - self.pml.buffered();
                let cause = format_args!(
                    "a buffered send of {len} bytes finds {free} of the attached {size} free; attach more"
                );
                return Err(Error::new(ErrorClass::Buffer, cause));
            }
        }
        Ok(len)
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
    /// See [the module](super).
    pub unsafe fn isend(&self, to: Address, buffer: Buffer, mode: Mode) -> Result<Request> {
        // SAFETY: the caller's promise is passed on.
        self.shared.with(|engine| unsafe { engine.start_send(to, buffer, mode) })
    }

    /// Sends, and waits for completion.
    ///
    /// # Safety
    /// See [the module](super).
    pub unsafe fn send(&self, to: Address, buffer: Buffer, mode: Mode) -> Result<()> {
        self.shared.start_and_wait(
            // SAFETY: the caller's promise is passed on.
            |engine| unsafe { engine.start_send(to, buffer, mode) },
            |engine, request| Some(engine.take(*request)?.map(drop)),
        )
    }

    /// Lets buffered sends hold `size` bytes. `address` is only kept for the detach.
    pub fn attach_buffer(&self, address: usize, size: usize) -> Result<()> {
        self.shared.with(|engine| {
            if engine.attached.is_some() {
                return Err(Error::new(
                    ErrorClass::Buffer,
                    "a buffer is attached already; detach it first",
                ));
            }
            engine.attached = Some((address, size));
            Ok(())
        })
    }

    /// Waits until no buffered send holds a copy.
    pub fn flush_buffer(&self) {
        self.shared.wait(|engine| (engine.pml.buffered() == 0).then_some(()));
    }

    /// Flushes, and returns the address and size that were attached.
    pub fn detach_buffer(&self) -> Option<(usize, usize)> {
        self.shared.wait(|engine| (engine.pml.buffered() == 0).then(|| engine.attached.take()))
    }
}
