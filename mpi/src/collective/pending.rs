//! Non-blocking and persistent collectives, which own their buffers.

use super::{Inputs, Movable, Outputs};
use crate::raw::{self, Blocks, Completion, Runtime};
use crate::{Error, ErrorClass, Result};

/// A collective under way. No use of it, not even [`mem::forget`](std::mem::forget), can expose
/// memory that is in flight. Dropping it never blocks: the collective goes on.
#[must_use = "the result is lost unless it is waited for"]
pub struct Pending<'mpi, I: Movable, O: Movable> {
    runtime: &'mpi Runtime,
    handle: raw::Request,
    is_active: bool,
    /// `None` only while it is being consumed.
    buffers: Option<(I, O)>,
}

impl<'mpi, I: Movable, O: Movable> Pending<'mpi, I, O> {
    pub(super) fn new(runtime: &'mpi Runtime, handle: raw::Request, buffers: (I, O)) -> Self {
        Self { runtime, handle, is_active: true, buffers: Some(buffers) }
    }

    fn complete(&mut self, how: Completion) -> Result<bool> {
        if self.is_active {
            let Some(status) = self.runtime.complete_one(how, &mut self.handle)? else {
                return Ok(false);
            };
            self.is_active = false;
            status.check()?;
        }
        Ok(true)
    }

    /// Waits for completion, and gives the input and the output back.
    pub fn wait(mut self) -> Result<(I, O)> {
        self.complete(Completion::Wait)?;
        Ok(self.buffers.take().expect("only a wait takes the buffers"))
    }

    /// Polls once. After true, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<bool> {
        self.complete(Completion::Test)
    }
}

impl<I: Movable, O: Movable> Drop for Pending<'_, I, O> {
    fn drop(&mut self) {
        if self.handle != raw::Request::NULL {
            // The handle is live, so this cannot fail.
            let _ = self.runtime.free_request(&mut self.handle, Box::new(self.buffers.take()));
        }
    }
}

/// A collective that keeps its buffers between rounds. Dropping it is like dropping a [`Pending`].
#[must_use]
pub struct Prepared<'mpi, I: Movable, O: Movable> {
    round: Pending<'mpi, I, O>,
    /// The buffers as the collective knows them.
    places: [Option<Blocks>; 2],
}

impl<'mpi, I: Inputs + Movable, O: Outputs + Movable> Prepared<'mpi, I, O> {
    pub(super) fn new(runtime: &'mpi Runtime, handle: raw::Request, mut buffers: (I, O)) -> Self {
        let places = [buffers.0.blocks(), buffers.1.blocks_mut()];
        Self {
            round: Pending { runtime, handle, is_active: false, buffers: Some(buffers) },
            places,
        }
    }

    /// Starts a round. The last one must have been completed.
    pub fn start(&mut self) -> Result<()> {
        let (input, output) = self.buffers().ok_or_else(Error::already_active)?;
        if [input.blocks(), output.blocks_mut()] != self.places {
            return Err(Error::new(
                ErrorClass::Buffer,
                "a buffer was resized or replaced after the collective was prepared",
            ));
        }
        // SAFETY: the buffers are where they were, and are shown to nobody until the round is over.
        unsafe { self.round.runtime.start_persistent(self.round.handle) }?;
        self.round.is_active = true;
        Ok(())
    }

    /// Waits for the round to complete.
    pub fn wait(&mut self) -> Result<()> {
        self.round.complete(Completion::Wait).map(drop)
    }

    /// Polls once, and says whether the round is complete.
    pub fn test(&mut self) -> Result<bool> {
        self.round.test()
    }

    /// The input and the output, between rounds. Change their values, but not their lengths.
    pub fn buffers(&mut self) -> Option<&mut (I, O)> {
        self.round.buffers.as_mut().filter(|_| !self.round.is_active)
    }
}
