//! Operations that are prepared once and started many times.

use std::future::poll_fn;
use std::sync::Arc;

use ironrail_core::{Address, error};

use crate::flight::Flight;
use crate::owner::Owner;
use crate::request::sealed::Flies;
use crate::{Communicator, Destination, Mode, Owned, Request, Result, Source, Status, Tag};

/// A send or receive that keeps its buffer between rounds. Dropping it is like dropping a [`Request`].
#[must_use]
pub struct Persistent<'mpi, D: Send + 'static> {
    request: Request<'mpi, D>,
    address: Address,
    /// `None` for a receive.
    mode: Option<Mode>,
    /// Keeps the communicator from being freed before the last round.
    _comm: Option<Arc<Owner<'mpi>>>,
}

impl<'mpi> Communicator<'mpi> {
    /// Prepares a send that can be started many times.
    pub fn send_init<D: Owned>(
        &self,
        mode: Mode,
        data: D,
        to: impl Destination,
        tag: u32,
    ) -> Result<Persistent<'mpi, D>> {
        Ok(Persistent::new(self, self.address(to, tag)?, Some(mode), data))
    }

    /// Prepares a receive that can be started many times.
    pub fn recv_init<D: Owned>(
        &self,
        data: D,
        from: impl Source,
        tag: impl Tag,
    ) -> Result<Persistent<'mpi, D>> {
        Ok(Persistent::new(self, self.address(from, tag)?, None, data))
    }
}

impl<'mpi, D: Owned> Persistent<'mpi, D> {
    fn new(comm: &Communicator<'mpi>, address: Address, mode: Option<Mode>, data: D) -> Self {
        let request = Request {
            flight: Flight::idle(comm.runtime, ironrail_core::Request::NULL),
            data: Some(data),
        };
        Self { request, address, mode, _comm: comm.owner.upgrade() }
    }

    /// Starts a round. The last one must have been completed.
    pub fn start(&mut self) -> Result<()> {
        let (runtime, address, mode) = (self.request.flight.runtime, self.address, self.mode);
        let data = self.data().ok_or_else(error::already_active)?;
        // SAFETY: the request keeps the buffer, as in `Request::begin`.
        self.request.flight = unsafe {
            match mode {
                Some(mode) => Flight::send(runtime, address, mode, data),
                None => Flight::receive(runtime, address, data),
            }
        }?;
        Ok(())
    }

    /// Waits for the round to complete.
    pub fn wait(&mut self) -> Result<Status> {
        self.request.flight.wait()
    }

    /// Like [`wait`](Self::wait), as a future.
    pub async fn completion(&mut self) -> Result<Status> {
        poll_fn(|task| self.request.flight.poll(task)).await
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
        self.request.data.as_mut().filter(|_| self.request.flight.is_over())
    }
}

impl<D: Owned> Flies for Persistent<'_, D> {
    fn with_flight<T>(&self, look: impl FnOnce(&Flight<'_>) -> T) -> T {
        self.request.with_flight(look)
    }
}
