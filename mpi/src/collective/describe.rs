//! Each collective as a value, which can then be run, started or prepared.

use ironrail_coll::UserFunction;
use ironrail_core::{Blocks, Buffer, Call, Reduction};

use super::op::{Inside, Operation};
use super::{InPlace, Input, Inputs, Output, Outputs, Root, Values};
use crate::parked::Parked;
use crate::{Error, ErrorClass, Plain, Result};

enum Kind {
    Barrier,
    Broadcast(Root),
    Gather(Root),
    Gatherv(Root),
    Scatter(Root),
    Scatterv(Root),
    Allgather,
    Alltoall,
    NeighbourAllgather,
    NeighbourAlltoall,
    Reduce(Reduction, Root),
    Allreduce(Reduction),
    ReduceScatter(Reduction, Vec<usize>),
    ReduceScatterBlock(Reduction),
    Scan(Reduction),
    Exscan(Reduction),
}

/// A collective and its buffers. All ranks must give the same amounts of data, in any layouts.
///
/// On an intercommunicator the blocks and the root belong to the other group.
#[must_use = "a collective does nothing until it is run, started or prepared"]
pub struct Collective<I, O> {
    input: I,
    output: O,
    kind: Option<Kind>,
    /// A reference to its closure that outlasts the engine's.
    pub(crate) closure: Option<UserFunction>,
}

#[inline(always)]
fn of<I, O>(input: I, output: O, kind: Kind) -> Collective<I, O> {
    let closure = match &kind {
        Kind::Reduce(reduction, _)
        | Kind::Allreduce(reduction)
        | Kind::ReduceScatter(reduction, _)
        | Kind::ReduceScatterBlock(reduction)
        | Kind::Scan(reduction)
        | Kind::Exscan(reduction)
            if let Reduction::User { function, .. } = reduction =>
        {
            Some(function.clone())
        }
        _ => None,
    };
    Collective { input, output, kind: Some(kind), closure }
}

impl Collective<InPlace, InPlace> {
    /// Completes once every rank has started it.
    pub fn barrier() -> Self {
        of(InPlace, InPlace, Kind::Barrier)
    }
}

impl<O: Output> Collective<InPlace, O> {
    /// Copies the root's data to every rank's.
    pub fn broadcast(data: O, root: impl Into<Root>) -> Self {
        of(InPlace, data, Kind::Broadcast(root.into()))
    }
}

impl<I: Input, O: Outputs> Collective<I, O> {
    /// Each rank's input goes to its block of the root's output. If that is an [`Each`](super::Each) or a
    /// [`Split`](super::Split), so is the type of every rank's output, which may be `None` of it.
    pub fn gather(input: I, output: O, root: impl Into<Root>) -> Self {
        let kind = if O::IS_UNEVEN { Kind::Gatherv } else { Kind::Gather };
        of(input, output, kind(root.into()))
    }

    /// Like [`gather`](Self::gather) into a `Split`, whatever the types of the other ranks' outputs.
    pub fn gatherv(input: I, output: O, root: impl Into<Root>) -> Self {
        of(input, output, Kind::Gatherv(root.into()))
    }

    /// Each rank's input goes to its block of every rank's output. If one rank's blocks are an
    /// [`Each`](super::Each) or a [`Split`](super::Split), so are all ranks'.
    pub fn allgather(input: I, output: O) -> Self {
        of(input, output, Kind::Allgather)
    }

    /// Sends the input to each neighbour in the topology, and receives a block from each.
    pub fn neighbour_allgather(input: I, output: O) -> Self {
        of(input, output, Kind::NeighbourAllgather)
    }
}

impl<I: Inputs, O: Output> Collective<I, O> {
    /// Each block of the root's input goes to its rank's output. If that input is an [`Each`](super::Each) or a
    /// [`Split`](super::Split), so is the type of every rank's input, which may be `None` of it.
    pub fn scatter(input: I, output: O, root: impl Into<Root>) -> Self {
        let kind = if I::IS_UNEVEN { Kind::Scatterv } else { Kind::Scatter };
        of(input, output, kind(root.into()))
    }

    /// Like [`scatter`](Self::scatter) from a `Split`, whatever the types of the other ranks' inputs.
    pub fn scatterv(input: I, output: O, root: impl Into<Root>) -> Self {
        of(input, output, Kind::Scatterv(root.into()))
    }
}

impl<I: Inputs, O: Outputs> Collective<I, O> {
    /// Block `j` of rank `i`'s input goes to block `i` of rank `j`'s output. If one rank's blocks
    /// are an [`Each`](super::Each) or a [`Split`](super::Split), so are all ranks'.
    pub fn alltoall(input: I, output: O) -> Self {
        of(input, output, Kind::Alltoall)
    }

    /// Sends a block to each neighbour in the topology, and receives one from each.
    pub fn neighbour_alltoall(input: I, output: O) -> Self {
        of(input, output, Kind::NeighbourAlltoall)
    }

    pub(crate) fn into_buffers(self) -> (I, O) {
        (self.input, self.output)
    }

    /// Describes the buffers where they are now, and uses up the rest.
    #[inline(always)]
    pub(crate) fn take_call(&mut self) -> Result<Call> {
        self.kind.take().expect(ONCE).call(self.input.blocks(), self.output.blocks_mut())
    }

    /// The same for borrowed buffers that move on while the call uses their memory.
    pub(crate) fn park(self) -> Result<(Call, Parked<(I, O)>)> {
        let mut buffers = Parked::new((self.input, self.output));
        let (input, output) = buffers.get();
        Ok((self.kind.expect(ONCE).call(input.blocks(), output.blocks_mut())?, buffers))
    }
}

const ONCE: &str = "a collective is used once";

impl Kind {
    #[inline(always)]
    fn call(self, inputs: Option<Blocks>, outputs: Option<Blocks>) -> Result<Call> {
        let one = |blocks: Option<Blocks>| match blocks {
            Some(Blocks::Even(buffer)) => Some(buffer),
            _ => None::<Buffer>,
        };
        Ok(match self {
            Kind::Barrier => Call::Barrier,
            Kind::Broadcast(root) => {
                Call::Broadcast { buffer: one(outputs).unwrap_or(Buffer::EMPTY), root }
            }
            Kind::Gather(root) => Call::Gather { input: one(inputs), output: outputs, root },
            Kind::Gatherv(root) => Call::Gatherv { input: one(inputs), output: outputs, root },
            Kind::Scatter(root) => Call::Scatter { input: inputs, output: one(outputs), root },
            Kind::Scatterv(root) => Call::Scatterv { input: inputs, output: one(outputs), root },
            Kind::Allgather => Call::Allgather { input: one(inputs), output: needed(outputs)? },
            Kind::Alltoall => Call::Alltoall { input: inputs, output: needed(outputs)? },
            Kind::NeighbourAllgather => {
                Call::NeighbourAllgather { input: needed(one(inputs))?, output: needed(outputs)? }
            }
            Kind::NeighbourAlltoall => {
                Call::NeighbourAlltoall { input: needed(inputs)?, output: needed(outputs)? }
            }
            Kind::Reduce(reduction, root) => {
                Call::Reduce { input: one(inputs), output: one(outputs), reduction, root }
            }
            Kind::Allreduce(reduction) => {
                Call::Allreduce { input: one(inputs), output: needed(one(outputs))?, reduction }
            }
            Kind::ReduceScatter(reduction, lens) => Call::ReduceScatter {
                input: one(inputs),
                output: needed(one(outputs))?,
                lens,
                reduction,
            },
            Kind::ReduceScatterBlock(reduction) => Call::ReduceScatterBlock {
                input: one(inputs),
                output: needed(one(outputs))?,
                reduction,
            },
            Kind::Scan(reduction) => {
                Call::Scan { input: one(inputs), output: needed(one(outputs))?, reduction }
            }
            Kind::Exscan(reduction) => {
                Call::Exscan { input: one(inputs), output: needed(one(outputs))?, reduction }
            }
        })
    }
}

#[inline(always)]
fn needed<T>(operand: Option<T>) -> Result<T> {
    operand.ok_or_else(|| {
        Error::new(ErrorClass::Buffer, "this collective needs that buffer at every rank")
    })
}

impl<I: Input, O: Output> Collective<I, O> {
    /// Combines the inputs, value by value, in the root's output.
    pub fn reduce<T>(input: I, output: O, op: impl Operation<T>, root: impl Into<Root>) -> Self
    where
        I: Values<T>,
        O: Values<T>,
    {
        of(input, output, Kind::Reduce(op.reduction(Inside(())), root.into()))
    }

    /// Combines the inputs in every output. All ranks get the same bits.
    pub fn allreduce<T>(input: I, output: O, op: impl Operation<T>) -> Self
    where
        I: Values<T>,
        O: Values<T>,
    {
        of(input, output, Kind::Allreduce(op.reduction(Inside(()))))
    }

    /// Combines the inputs, and gives rank `i` the next `counts[i]` values of the result. In place,
    /// they come at the start of the buffer.
    pub fn reduce_scatter<T: Plain>(
        input: I,
        output: O,
        counts: &[usize],
        op: impl Operation<T>,
    ) -> Self
    where
        I: Values<T>,
        O: Values<T>,
    {
        let lens = counts.iter().map(|count| count.saturating_mul(T::SHAPE.packed)).collect();
        of(input, output, Kind::ReduceScatter(op.reduction(Inside(())), lens))
    }

    /// The same in equal parts.
    pub fn reduce_scatter_block<T>(input: I, output: O, op: impl Operation<T>) -> Self
    where
        I: Values<T>,
        O: Values<T>,
    {
        of(input, output, Kind::ReduceScatterBlock(op.reduction(Inside(()))))
    }

    /// Combines the inputs of the ranks up to this one.
    pub fn scan<T>(input: I, output: O, op: impl Operation<T>) -> Self
    where
        I: Values<T>,
        O: Values<T>,
    {
        of(input, output, Kind::Scan(op.reduction(Inside(()))))
    }

    /// Combines the inputs of the ranks before this one. Rank 0's output is left alone.
    pub fn exscan<T>(input: I, output: O, op: impl Operation<T>) -> Self
    where
        I: Values<T>,
        O: Values<T>,
    {
        of(input, output, Kind::Exscan(op.reduction(Inside(()))))
    }
}
