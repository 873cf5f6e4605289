//! A call as a component sees it: checked, and with spans in place of memory.

use ironrail_pml::Buffer;

use crate::schedule::{Area, Span};
use crate::{Blocks, Error, Reduction, Root, Team};

macro_rules! operations {
    ($($operation:ident $name:literal)*) => {
        /// A kind of collective.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Operation { $(#[doc = concat!("`", $name, "`.")] $operation,)* }

        impl Operation {
            pub(crate) const ALL: &[Self] = &[$(Self::$operation,)*];

            /// As parameters and messages spell it.
            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$operation => $name,)* }
            }
        }
    };
}

operations! {
    Barrier "barrier" Broadcast "bcast" Gather "gather" Gatherv "gatherv" Scatter "scatter"
    Scatterv "scatterv" Allgather "allgather" Allgatherv "allgatherv" Alltoall "alltoall"
    Alltoallv "alltoallv" Reduce "reduce" Allreduce "allreduce" ReduceScatter "reduce_scatter"
    ReduceScatterBlock "reduce_scatter_block" Scan "scan" Exscan "exscan"
    NeighbourAllgather "neighbor_allgather" NeighbourAlltoall "neighbor_alltoall"
}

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
        let each = [&self.input, &self.output].into_iter().flat_map(|blocks| match blocks {
            Blocks::Even(_) => &[][..],
            Blocks::Each(buffers) => buffers,
        });
        each.map(Buffer::len)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Absent,
    Even,
    Each,
}

/// All that a schedule depends on, besides the team and any lists of lengths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) operation: Operation,
    /// Of the input and the output: the bytes if even, else the number of buffers.
    amounts: (usize, usize),
    forms: (Form, Form),
    root: Option<Root>,
    element: usize,
    commutes: bool,
    is_persistent: bool,
}

impl Key {
    #[inline(always)]
    pub(crate) fn with_persistence(&self, is_persistent: bool) -> Self {
        Self { is_persistent, ..*self }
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

/// One block for each of some peers.
#[derive(Clone, Copy)]
pub(crate) enum Parts<'a> {
    /// The whole, and how many equal blocks it has.
    Even(Span, u32),
    /// The area of each block, and the buffers, of which only the lengths count.
    Each(fn(u32) -> Area, &'a [Buffer]),
    /// The whole, and where in it each block starts and the last ends.
    Cut(Span, &'a [usize]),
}

impl Parts<'_> {
    pub(crate) fn block(self, index: u32) -> Span {
        let at = index as usize;
        match self {
            Self::Even(whole, count) => {
                let len = whole.len / count as usize;
                whole.slice(at * len..(at + 1) * len)
            }
            Self::Each(area, buffers) => {
                Span { area: area(index), start: 0, len: buffers[at].len() }
            }
            Self::Cut(whole, cuts) => whole.slice(cuts[at]..cuts[at + 1]),
        }
    }

    /// All blocks, if they are slices of one buffer.
    pub(crate) fn whole(self) -> Option<Span> {
        match self {
            Self::Even(whole, _) | Self::Cut(whole, _) => Some(whole),
            Self::Each(..) => None,
        }
    }
}

/// A call whose arguments suit its operation and its team.
pub(crate) struct Task<'a> {
    pub(crate) operation: Operation,
    /// Rank 0 if the operation has none.
    pub(crate) root: Root,
    /// The packed bytes of an element of the reduction, or 1.
    pub(crate) element: usize,
    pub(crate) commutes: bool,
    pub(crate) is_persistent: bool,
    /// For a reduce-scatter, where each rank's part starts and the last ends.
    pub(crate) cuts: Vec<usize>,
    /// `None` if it was not given. A buffer that is not divided among peers is one even block.
    pub(crate) input: Option<Parts<'a>>,
    pub(crate) output: Option<Parts<'a>>,
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise)) }
}

impl<'a> Task<'a> {
    pub(crate) fn new(
        team: &Team,
        key: &Key,
        operands: &'a Operands,
        lens: &[usize],
    ) -> Result<Self, Error> {
        use Operation::*;
        let (two_sided, peers) = (team.remote_size().is_some(), team.peers());
        let root = key.root.unwrap_or(Root::Rank(0));
        match root {
            Root::Rank(rank) => Error::check_rank(rank, peers)?,
            _ => require(two_sided, "the root must be a rank, except on an intercommunicator")?,
        }
        let is_root = root == if two_sided { Root::This } else { Root::Rank(team.rank()) };
        let is_leaf = !is_root && root != Root::Elsewhere;
        // For each buffer that matters here: its number of blocks, and whether it must be given.
        let own = (is_leaf || is_root && !two_sided).then_some((1, is_leaf));
        let (input, output) = match key.operation {
            Barrier => (None, None),
            Broadcast => (None, Some((1, true))),
            Gather | Gatherv => (own, is_root.then_some((peers, true))),
            Scatter | Scatterv => (is_root.then_some((peers, true)), own),
            Reduce => (own, is_root.then_some((1, true))),
            Allgather | Allgatherv => (Some((1, two_sided)), Some((peers, true))),
            Alltoall | Alltoallv => (Some((peers, two_sided)), Some((peers, true))),
            Allreduce | ReduceScatter | ReduceScatterBlock => {
                (Some((1, two_sided)), Some((1, true)))
            }
            Scan | Exscan => {
                require(!two_sided, "a scan is not defined on an intercommunicator")?;
                (Some((1, false)), Some((1, true)))
            }
            NeighbourAllgather | NeighbourAlltoall => {
                let graph = team.neighbours().ok_or(Error::NoNeighbours)?;
                let sent =
                    if key.operation == NeighbourAlltoall { graph.destinations.len() } else { 1 };
                (Some((sent as u32, true)), Some((graph.sources.len() as u32, true)))
            }
        };
        let mut task = Self {
            operation: key.operation,
            root,
            element: key.element,
            commutes: key.commutes,
            is_persistent: key.is_persistent,
            cuts: Vec::new(),
            input: divide(&operands.input, key.forms.0, Area::Input, input)?,
            output: divide(&operands.output, key.forms.1, Area::Output, output)?,
        };
        if matches!(task.operation, Gather | Scatter) {
            let is_even = [task.input, task.output].iter().flatten().all(|p| p.whole().is_some());
            require(is_even, "blocks with a buffer each need the v form of a gather or scatter")?;
        }
        if operands.reduction.is_some() {
            task.check_reduction(team, lens)?;
        }
        Ok(task)
    }

    fn check_reduction(&mut self, team: &Team, lens: &[usize]) -> Result<(), Error> {
        let (len, size) = (self.source().len, team.size() as usize);
        let mut result = len;
        if matches!(self.operation, Operation::ReduceScatter | Operation::ReduceScatterBlock) {
            self.cuts = if self.operation == Operation::ReduceScatter {
                require(lens.len() == size, "a reduce-scatter needs one count for each rank")?;
                cuts(lens.iter().copied())
            } else {
                cuts(std::iter::repeat_n(len / size, size))
            };
            require(self.cuts[size] == len, "a reduce-scatter's parts must add up to its input")?;
            result = self.cuts[team.rank() as usize + 1] - self.cuts[team.rank() as usize];
        }
        let is_whole = self.cuts.iter().chain([&len]).all(|len| len % self.element == 0);
        require(is_whole, "a reduction's buffers must hold whole elements")?;
        let agree = self.input.is_none() || self.output.is_none() || self.target().len == result;
        require(agree, "a reduction's output must be as long as its result")
    }

    /// The whole output; empty if there is none, or if its blocks have a buffer each.
    pub(crate) fn target(&self) -> Span {
        self.output.and_then(Parts::whole).unwrap_or(Span::EMPTY)
    }

    /// The whole input, which is the output if the call is in place.
    pub(crate) fn source(&self) -> Span {
        self.input.and_then(Parts::whole).unwrap_or(self.target())
    }
}

/// Where each of some blocks starts and the last ends, if they lie end to end.
pub(crate) fn cuts(lens: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lens.scan(0usize, |end, len| {
        *end = end.saturating_add(len);
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

fn divide<'a>(
    blocks: &'a Blocks,
    form: Form,
    area: fn(u32) -> Area,
    wanted: Option<(u32, bool)>,
) -> Result<Option<Parts<'a>>, Error> {
    let Some((count, is_needed)) = wanted else { return Ok(None) };
    if form == Form::Absent {
        return require(!is_needed, "this rank must give the buffer; it cannot be in place")
            .map(|()| None);
    }
    Ok(Some(match blocks {
        Blocks::Even(buffer) => {
            let divides = count == 0 || buffer.len() % count as usize == 0;
            require(divides, "the buffer does not divide into one equal block for each peer")?;
            Parts::Even(Span { area: area(0), start: 0, len: buffer.len() }, count)
        }
        Blocks::Each(buffers) => {
            require(buffers.len() == count as usize, "there must be one block for each peer")?;
            Parts::Each(area, buffers)
        }
    }))
}
