//! Non-blocking and persistent collectives, which own their buffers.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use ironrail_coll::UserFunction;
use ironrail_core::{Blocks, Runtime, error};

use super::{Collective, Inputs, Movable, Outputs};
use crate::flight::Flight;
use crate::request::sealed::Flies;
use crate::{Error, ErrorClass, Result};

/// A collective under way, which is also a future. No use of it, not even
/// [`mem::forget`](std::mem::forget), can expose memory that is in flight. Dropping it never blocks:
/// the collective goes on.
#[must_use = "the result is lost unless it is waited for"]
pub struct Pending<'mpi, I: Send + 'static, O: Send + 'static> {
    flight: Flight<'mpi>,
    /// `None` once they have been given back.
    buffers: Option<(I, O)>,
    closure: Option<UserFunction>,
}

impl<'mpi, I: Movable, O: Movable> Pending<'mpi, I, O> {
    pub(super) fn new(flight: Flight<'mpi>, mut collective: Collective<I, O>) -> Self
    where
        I: Inputs,
        O: Outputs,
    {
        Self {
            flight,
            closure: collective.closure.take(),
            buffers: Some(collective.into_buffers()),
        }
    }

    fn give_back(&mut self) -> (I, O) {
        self.buffers.take().expect("a collective was polled after its end")
    }

    /// Waits for completion, and gives the input and the output back.
    pub fn wait(mut self) -> Result<(I, O)> {
        self.flight.wait().map(|_| self.give_back())
    }

    /// Polls once. After true, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<bool> {
        Ok(self.flight.test()?.is_some())
    }
}

impl<I: Movable, O: Movable> Unpin for Pending<'_, I, O> {}

impl<I: Movable, O: Movable> Future for Pending<'_, I, O> {
    type Output = Result<(I, O)>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        self.flight.poll(task).map_ok(|_| self.give_back())
    }
}

impl<I: Movable, O: Movable> Flies for Pending<'_, I, O> {
    fn with_flight<T>(&self, look: impl FnOnce(&Flight<'_>) -> T) -> T {
        look(&self.flight)
    }
}

impl<I: Send + 'static, O: Send + 'static> Drop for Pending<'_, I, O> {
    fn drop(&mut self) {
        self.flight.release(self.buffers.take());
        if let Some(closure) = self.closure.take() {
            self.flight.runtime.retire_closure(closure);
        }
    }
}

/// A collective that keeps its buffers between rounds. Dropping it is like dropping a [`Pending`].
#[must_use]
pub struct Prepared<'mpi, I: Send + 'static, O: Send + 'static> {
    round: Pending<'mpi, I, O>,
    /// The buffers as the collective knows them.
    places: [Option<Blocks>; 2],
}

impl<'mpi, I: Inputs + Movable, O: Outputs + Movable> Prepared<'mpi, I, O> {
    pub(super) fn new(
        runtime: &'mpi Runtime,
        handle: ironrail_core::Request,
        collective: Collective<I, O>,
    ) -> Self {
        let mut round = Pending::new(Flight::idle(runtime, handle), collective);
        let (input, output) = round.buffers.as_mut().expect("it is new");
        let places = [input.blocks(), output.blocks_mut()];
        Self { round, places }
    }

    /// Starts a round. The last one must have been completed.
    pub fn start(&mut self) -> Result<()> {
        let (input, output) = self.buffers().ok_or_else(error::already_active)?;
        if [input.blocks(), output.blocks_mut()] != self.places {
            return Err(Error::new(
                ErrorClass::Buffer,
                "a buffer was resized or replaced after the collective was prepared",
            ));
        }
        let Flight { runtime, handle, .. } = self.round.flight;
        // SAFETY: the buffers are where they were, and are shown to nobody until the round is over.
        unsafe { runtime.start_persistent(handle) }?;
        self.round.flight = Flight::new(runtime, handle);
        Ok(())
    }

    /// Waits for the round to complete.
    pub fn wait(&mut self) -> Result<()> {
        self.round.flight.wait().map(drop)
    }

    /// Like [`wait`](Self::wait), as a future.
    pub async fn completion(&mut self) -> Result<()> {
        poll_fn(|task| self.round.flight.poll(task)).await.map(drop)
    }

    /// Polls once, and says whether the round is complete.
    pub fn test(&mut self) -> Result<bool> {
        self.round.test()
    }

    /// The input and the output, between rounds. Change their values, but not their lengths.
    pub fn buffers(&mut self) -> Option<&mut (I, O)> {
        self.round.buffers.as_mut().filter(|_| self.round.flight.is_over())
    }
}

impl<I: Movable, O: Movable> Flies for Prepared<'_, I, O> {
    fn with_flight<T>(&self, look: impl FnOnce(&Flight<'_>) -> T) -> T {
        self.round.with_flight(look)
    }
}
