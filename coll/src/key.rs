//! A call in two parts: the key that decides its schedule, and the operands that the schedule runs on.

use ironrail_pml::Buffer;

use crate::{Blocks, Call, Operation, Reduction, Root};

/// What a schedule runs on. A buffer that was not given is empty.
#[derive(Clone, Debug)]
pub(crate) struct Operands {
    pub(crate) input: Blocks,
    pub(crate) output: Blocks,
    pub(crate) reduction: Option<Reduction>,
}

impl Operands {
    pub(crate) const NONE: Self = Self {
        input: Blocks::Even(Buffer::EMPTY),
        output: Blocks::Even(Buffer::EMPTY),
        reduction: None,
    };

    /// The lengths of the blocks that have a buffer each.
    pub(crate) fn lens(&self) -> impl Iterator<Item = usize> {
        self.lists().into_iter().flatten().map(Buffer::len)
    }

    #[inline(always)]
    pub(crate) fn lists(&self) -> [&[Buffer]; 2] {
        [&self.input, &self.output].map(|blocks| match blocks {
            Blocks::Even(_) => &[][..],
            Blocks::Each(buffers) => buffers,
        })
    }
}

/// How a buffer was given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Absent,
    Even,
    Each,
}

/// All that a schedule depends on, besides the team and any lists of lengths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ScheduleKey {
    pub(crate) operation: Operation,
    /// Of the input and the output: the bytes if even, else the number of buffers.
    amounts: (usize, usize),
    pub(crate) forms: (Form, Form),
    pub(crate) root: Option<Root>,
    pub(crate) element: usize,
    pub(crate) commutes: bool,
    pub(crate) is_persistent: bool,
}

impl ScheduleKey {
    #[inline(always)]
    pub(crate) fn for_persistent(self) -> Self {
        Self { is_persistent: true, ..self }
    }

    #[inline(always)]
    pub(crate) fn new(
        operation: Operation,
        root: Option<Root>,
        input: &Option<Blocks>,
        output: &Option<Blocks>,
        reduction: &Option<Reduction>,
    ) -> Self {
        let describe = |blocks: &Option<Blocks>| match blocks {
            None => (Form::Absent, 0),
            Some(Blocks::Even(buffer)) => (Form::Even, buffer.len()),
            Some(Blocks::Each(buffers)) => (Form::Each, buffers.len()),
        };
        let (input, output) = (describe(input), describe(output));
        Self {
            operation,
            amounts: (input.1, output.1),
            forms: (input.0, output.0),
            root,
            element: reduction.as_ref().map_or(1, Reduction::element_size),
            commutes: reduction.as_ref().is_none_or(Reduction::commutes),
            is_persistent: false,
        }
    }

    /// Whether lists of lengths matter too.
    #[inline(always)]
    pub(crate) fn has_lists(&self) -> bool {
        self.forms.0 == Form::Each
            || self.forms.1 == Form::Each
            || self.operation == Operation::ReduceScatter
    }
}

/// A call in the form in which it is looked up and run.
#[doc(hidden)]
pub struct SplitCall {
    pub(crate) key: ScheduleKey,
    pub(crate) operands: Operands,
    /// A reduce-scatter's lengths.
    pub(crate) lens: Vec<usize>,
}

impl SplitCall {
    /// Its kind.
    pub fn operation(&self) -> Operation {
        self.key.operation
    }
}

impl Call {
    /// Inlined, the match costs nothing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn split(self) -> SplitCall {
        use Operation as O;
        let one = |buffer: Buffer| Some(Blocks::Even(buffer));
        let any = |buffer: Option<Buffer>| buffer.map(Blocks::Even);
        let is_each = |blocks: &Blocks| matches!(blocks, Blocks::Each(_));
        let mut parts = Vec::new();
        let (operation, input, output, reduction, root) = match self {
            Self::Barrier => (O::Barrier, None, None, None, None),
            Self::Broadcast { buffer, root } => (O::Broadcast, None, one(buffer), None, Some(root)),
            Self::Gather { input, output, root } => {
                (O::Gather, any(input), output, None, Some(root))
            }
            Self::Gatherv { input, output, root } => {
                (O::Gatherv, any(input), output, None, Some(root))
            }
            Self::Scatter { input, output, root } => {
                (O::Scatter, input, any(output), None, Some(root))
            }
            Self::Scatterv { input, output, root } => {
                (O::Scatterv, input, any(output), None, Some(root))
            }
            Self::Allgather { input, output } => {
                let operation = if is_each(&output) { O::Allgatherv } else { O::Allgather };
                (operation, any(input), Some(output), None, None)
            }
            Self::Alltoall { input, output } => {
                let varies = is_each(&output) || input.as_ref().is_some_and(is_each);
                (if varies { O::Alltoallv } else { O::Alltoall }, input, Some(output), None, None)
            }
            Self::Reduce { input, output, reduction, root } => {
                (O::Reduce, any(input), any(output), Some(reduction), Some(root))
            }
            Self::Allreduce { input, output, reduction } => {
                (O::Allreduce, any(input), one(output), Some(reduction), None)
            }
            Self::ReduceScatter { input, output, lens, reduction } => {
                parts = lens;
                (O::ReduceScatter, any(input), one(output), Some(reduction), None)
            }
            Self::ReduceScatterBlock { input, output, reduction } => {
                (O::ReduceScatterBlock, any(input), one(output), Some(reduction), None)
            }
            Self::Scan { input, output, reduction } => {
                (O::Scan, any(input), one(output), Some(reduction), None)
            }
            Self::Exscan { input, output, reduction } => {
                (O::Exscan, any(input), one(output), Some(reduction), None)
            }
            Self::NeighbourAllgather { input, output } => {
                (O::NeighbourAllgather, one(input), Some(output), None, None)
            }
            Self::NeighbourAlltoall { input, output } => {
                (O::NeighbourAlltoall, Some(input), Some(output), None, None)
            }
        };
        let key = ScheduleKey::new(operation, root, &input, &output, &reduction);
        let or_empty = |blocks: Option<Blocks>| blocks.unwrap_or(Blocks::Even(Buffer::EMPTY));
        let operands = Operands { input: or_empty(input), output: or_empty(output), reduction };
        SplitCall { key, operands, lens: parts }
    }
}
