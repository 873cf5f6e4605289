//! Collective operations. All ranks of a communicator make the same ones in the same order.
//!
//! A [`Collective`] describes one. A communicator can [run](Communicator::run) it on borrowed
//! buffers, or [start](Communicator::start) or [prepare](Communicator::prepare) it on owned ones.
//!
//! ```
//! use ironrail::collective::{Collective, InPlace, op};
//!
//! ironrail::run(|mpi| {
//!     let world = mpi.world();
//!     let mut total = [0];
//!     world.allreduce(&[1u32], &mut total, op::Sum)?;
//!     assert_eq!(total, [world.size()]);
//!
//!     let pending = world.start(Collective::allreduce(InPlace, vec![world.rank()], op::Max))?;
//!     // It advances while the program computes.
//!     assert_eq!(pending.wait()?.1, [world.size() - 1]);
//!     Ok::<_, ironrail::Error>(())
//! })?;
//! # Ok::<(), ironrail::Error>(())
//! ```

mod describe;
pub mod op;
pub(crate) mod operands;
mod pending;
mod scalars;

pub use describe::Collective;
pub use ironrail_coll::Root;
pub use operands::{Each, InPlace, Input, Inputs, Movable, Output, Outputs, Split, Values};
pub use pending::{Pending, Prepared};

use self::op::Operation;
use crate::flight::Flight;
use crate::{Communicator, Result};

impl<'mpi> Communicator<'mpi> {
    /// Does a collective, and returns when this rank's part is over.
    #[inline]
    pub fn run(&self, mut collective: Collective<impl Inputs, impl Outputs>) -> Result<()> {
        // SAFETY: `collective` holds the buffers, and stays where it is, until the call returns.
        self.naming_the_dead(unsafe { self.runtime.collective(self.id, collective.take_call()?) })
    }

    /// Starts a collective. The result owns the buffers, and gives them back on completion.
    pub fn start<I: Inputs + Movable, O: Outputs + Movable>(
        &self,
        mut collective: Collective<I, O>,
    ) -> Result<Pending<'mpi, I, O>> {
        // SAFETY: `Pending` keeps the buffers, whose memory does not move, until the collective is over.
        let handle = unsafe { self.runtime.start_collective(self.id, collective.take_call()?) }?;
        Ok(Pending::new(Flight::new(self.runtime, handle), collective))
    }

    /// Prepares a collective that can be started many times.
    pub fn prepare<I: Inputs + Movable, O: Outputs + Movable>(
        &self,
        mut collective: Collective<I, O>,
    ) -> Result<Prepared<'mpi, I, O>> {
        let call = collective.take_call()?;
        // SAFETY: `Prepared` keeps the buffers, and starts it only on the memory that `call` describes.
        let handle = unsafe { self.runtime.prepare_collective(self.id, call) }?;
        Ok(Prepared::new(self.runtime, handle, collective))
    }

    /// Runs [`Collective::barrier`].
    pub fn barrier(&self) -> Result<()> {
        self.naming_the_dead(self.runtime.barrier(self.id))
    }

    /// Runs [`Collective::broadcast`].
    pub fn broadcast(&self, data: impl Output, root: impl Into<Root>) -> Result<()> {
        self.run(Collective::broadcast(data, root))
    }

    /// Runs [`Collective::gather`].
    pub fn gather(
        &self,
        input: impl Input,
        output: impl Outputs,
        root: impl Into<Root>,
    ) -> Result<()> {
        self.run(Collective::gather(input, output, root))
    }

    /// Runs [`Collective::scatter`].
    pub fn scatter(
        &self,
        input: impl Inputs,
        output: impl Output,
        root: impl Into<Root>,
    ) -> Result<()> {
        self.run(Collective::scatter(input, output, root))
    }

    /// Runs [`Collective::allgather`].
    pub fn allgather(&self, input: impl Input, output: impl Outputs) -> Result<()> {
        self.run(Collective::allgather(input, output))
    }

    /// Runs [`Collective::alltoall`].
    pub fn alltoall(&self, input: impl Inputs, output: impl Outputs) -> Result<()> {
        self.run(Collective::alltoall(input, output))
    }

    /// Runs [`Collective::reduce`].
    pub fn reduce<T>(
        &self,
        input: impl Input + Values<T>,
        output: impl Output + Values<T>,
        op: impl Operation<T>,
        root: impl Into<Root>,
    ) -> Result<()> {
        self.run(Collective::reduce(input, output, op, root))
    }

    /// Runs [`Collective::allreduce`].
    pub fn allreduce<T>(
        &self,
        input: impl Input + Values<T>,
        output: impl Output + Values<T>,
        op: impl Operation<T>,
    ) -> Result<()> {
        self.run(Collective::allreduce(input, output, op))
    }
}
