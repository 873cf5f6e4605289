//! The collectives and their arguments.

use ironrail_pml::Buffer;

use crate::Reduction;

/// Data with one block for each peer: each rank of the team, of its remote side if it has one, or
/// each neighbour.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocks {
    /// Equal slices of one buffer's packed bytes.
    Even(Buffer),
    /// A buffer each, as in MPI's `v` and `w` forms.
    Each(Vec<Buffer>),
}

/// The rank that data comes from or goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A rank of the team, or of its remote side if it has one.
    Rank(u32),
    /// On an intercommunicator, this rank: `MPI_ROOT`.
    This,
    /// On an intercommunicator, another rank of the local group: `MPI_PROC_NULL`.
    Elsewhere,
}

impl From<u32> for Root {
    fn from(rank: u32) -> Self {
        Self::Rank(rank)
    }
}

/// A collective. An `input` is only read. A buffer that means nothing at this rank is ignored, and
/// may be `None`. Ranks may use different datatypes, so long as the packed lengths agree.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Call {
    /// Completes once every rank has started it.
    Barrier,
    /// Copies the root's buffer to every rank's.
    Broadcast { buffer: Buffer, root: Root },
    /// Each rank's input goes to its block of the root's output, which is [`Blocks::Even`]. The
    /// root may give no input: its block is in place.
    Gather { input: Option<Buffer>, output: Option<Blocks>, root: Root },
    /// A gather of blocks that may differ in length. Every rank must name this form, since only the
    /// root sees the blocks.
    Gatherv { input: Option<Buffer>, output: Option<Blocks>, root: Root },
    /// Each block of the root's input, which is [`Blocks::Even`], goes to its rank's output. The
    /// root may give no output: its block stays in place.
    Scatter { input: Option<Blocks>, output: Option<Buffer>, root: Root },
    /// A scatter of blocks that may differ in length.
    Scatterv { input: Option<Blocks>, output: Option<Buffer>, root: Root },
    /// Each rank's input goes to its block of every output; without an input it is in place. All
    /// ranks give the same kind of [`Blocks`].
    Allgather { input: Option<Buffer>, output: Blocks },
    /// Block `j` of rank `i`'s input goes to block `i` of rank `j`'s output. Without an input, it
    /// is what the output held. All ranks give the same kind of [`Blocks`].
    Alltoall { input: Option<Blocks>, output: Blocks },
    /// Combines the inputs in the root's output. The root's input may be in place there.
    Reduce { input: Option<Buffer>, output: Option<Buffer>, reduction: Reduction, root: Root },
    /// Combines the inputs in every output. Without an input, it is what the output held.
    Allreduce { input: Option<Buffer>, output: Buffer, reduction: Reduction },
    /// Combines the inputs, and gives `lens[i]` packed bytes of the result to rank `i` of this
    /// side. Without an input, the output holds all of it, and gets the result at its start.
    ReduceScatter { input: Option<Buffer>, output: Buffer, lens: Vec<usize>, reduction: Reduction },
    /// A reduce-scatter in equal parts.
    ReduceScatterBlock { input: Option<Buffer>, output: Buffer, reduction: Reduction },
    /// Combines the inputs of the ranks up to this one. The input may be in place.
    Scan { input: Option<Buffer>, output: Buffer, reduction: Reduction },
    /// Combines the inputs of the ranks before this one. Rank 0's output is left alone.
    Exscan { input: Option<Buffer>, output: Buffer, reduction: Reduction },
    /// Sends the input to each destination, and receives a block from each source.
    NeighbourAllgather { input: Buffer, output: Blocks },
    /// Sends a block to each destination, and receives one from each source.
    NeighbourAlltoall { input: Blocks, output: Blocks },
}
