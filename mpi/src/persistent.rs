//! Operations that are prepared once and started many times.

use std::sync::Arc;

use crate::creation::Owner;
use crate::raw::{self, Address, Runtime};
use crate::{Communicator, Error, Mode, Owned, Request, Result, Status};

/// A send or receive that keeps its buffer between rounds. Dropping it is like dropping a [`Request`].
#[must_use]
pub struct Persistent<'mpi, D: Owned> {
    request: Request<'mpi, D>,
    address: Address,
    /// `None` for a receive.
    mode: Option<Mode>,
    _comm: Option<Arc<Owner<'mpi>>>,
}

impl<'mpi, D: Owned> Persistent<'mpi, D> {
    pub(crate) fn new(
        runtime: &'mpi Runtime,
        address: Address,
        mode: Option<Mode>,
        data: D,
    ) -> Self {
        Self { request: Request::idle(runtime, mode.is_none(), data), address, mode, _comm: None }
    }

    /// Keeps the communicator from being freed before the last round.
    pub(crate) fn keeping(self, comm: &Communicator<'mpi>) -> Self {
        Self { _comm: comm.owner.upgrade(), ..self }
    }

    pub(crate) fn into_request(mut self) -> Result<Request<'mpi, D>> {
        self.start().map(|()| self.request)
    }

    /// Starts a round. The last one must have been completed.
    pub fn start(&mut self) -> Result<()> {
        let (address, mode) = (self.address, self.mode);
        // SAFETY: the request keeps the buffer, whose memory does not move, and shows it to nobody
        // until the operation is over. If it is dropped sooner, the engine takes the buffer.
        let began = self.request.begin(|runtime, data| unsafe {
            match mode {
                Some(Mode::Standard)
                    if data.run().is_some_and(|bytes| runtime.try_send(address, bytes)) =>
                {
                    Ok(raw::Request::SENT)
                }
                Some(mode) => runtime.isend(address, data.buffer(), mode),
                None => runtime.irecv(address, data.buffer_mut()),
            }
        })?;
        began.then_some(()).ok_or_else(Error::already_active)
    }

    /// Waits for the round to complete.
    pub fn wait(&mut self) -> Result<Status> {
        self.request.finish()
    }

    /// Polls once, and gives a status if the round is complete.
    pub fn test(&mut self) -> Result<Option<Status>> {
        self.request.test()
    }

    /// Tries to cancel the round. Its status then says whether that worked.
    pub fn cancel(&self) -> Result<()> {
        self.request.cancel()
    }

    /// The buffer, between rounds.
    pub fn data(&mut self) -> Option<&mut D> {
        self.request.idle_data()
    }
}
