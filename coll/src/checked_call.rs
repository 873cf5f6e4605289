//! A call as a component sees it: checked, and with spans in place of memory.

use crate::block_spans::{BlockSpans, offsets};
use crate::key::{Form, Operands, ScheduleKey};
use crate::schedule::{Area, Span};
use crate::team_info::TeamInfo;
use crate::{Blocks, Error, Operation, Root};

/// A call whose arguments suit its operation and its team.
pub(crate) struct CheckedCall<'a> {
    pub(crate) operation: Operation,
    /// Rank 0 if the operation has none.
    pub(crate) root: Root,
    /// The packed bytes of an element of the reduction, or 1.
    pub(crate) element: usize,
    pub(crate) commutes: bool,
    pub(crate) is_persistent: bool,
    /// For a reduce-scatter, where each rank's part starts and the last ends.
    pub(crate) offsets: Vec<usize>,
    /// `None` if it was not given. A buffer that is not divided among peers is one even block.
    pub(crate) input: Option<BlockSpans<'a>>,
    pub(crate) output: Option<BlockSpans<'a>>,
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise)) }
}

impl<'a> CheckedCall<'a> {
    pub(crate) fn new(
        team: &TeamInfo,
        key: &ScheduleKey,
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
        let is_root = root == if two_sided { Root::This } else { Root::Rank(team.rank) };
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
        let mut call = Self {
            operation: key.operation,
            root,
            element: key.element,
            commutes: key.commutes,
            is_persistent: key.is_persistent,
            offsets: Vec::new(),
            input: divide(&operands.input, key.forms.0, Area::Input, input)?,
            output: divide(&operands.output, key.forms.1, Area::Output, output)?,
        };
        if matches!(call.operation, Gather | Scatter) {
            let is_even = [call.input, call.output].iter().flatten().all(|p| p.whole().is_some());
            require(is_even, "blocks with a buffer each need the v form of a gather or scatter")?;
        }
        if operands.reduction.is_some() {
            call.check_reduction(team, lens)?;
        }
        Ok(call)
    }

    fn check_reduction(&mut self, team: &TeamInfo, lens: &[usize]) -> Result<(), Error> {
        let (len, size) = (self.source().len, team.size() as usize);
        let mut result = len;
        if matches!(self.operation, Operation::ReduceScatter | Operation::ReduceScatterBlock) {
            self.offsets = if self.operation == Operation::ReduceScatter {
                require(lens.len() == size, "a reduce-scatter needs one count for each rank")?;
                offsets(lens.iter().copied())
            } else {
                offsets(std::iter::repeat_n(len / size, size))
            };
            require(
                self.offsets[size] == len,
                "a reduce-scatter's parts must add up to its input",
            )?;
            result = self.offsets[team.rank as usize + 1] - self.offsets[team.rank as usize];
        }
        let is_whole = self.offsets.iter().chain([&len]).all(|len| len % self.element == 0);
        require(is_whole, "a reduction's buffers must hold whole elements")?;
        let agree = self.input.is_none() || self.output.is_none() || self.target().len == result;
        require(agree, "a reduction's output must be as long as its result")
    }

    /// The whole output; empty if there is none, or if its blocks have a buffer each.
    pub(crate) fn target(&self) -> Span {
        self.output.and_then(BlockSpans::whole).unwrap_or(Span::EMPTY)
    }

    /// The whole input, which is the output if the call is in place.
    pub(crate) fn source(&self) -> Span {
        self.input.and_then(BlockSpans::whole).unwrap_or(self.target())
    }
}

fn divide<'a>(
    blocks: &'a Blocks,
    form: Form,
    area: fn(u32) -> Area,
    wanted: Option<(u32, bool)>,
) -> Result<Option<BlockSpans<'a>>, Error> {
    let Some((count, is_needed)) = wanted else { return Ok(None) };
    if form == Form::Absent {
        return require(!is_needed, "this rank must give the buffer; it cannot be in place")
            .map(|()| None);
    }
    Ok(Some(match blocks {
        Blocks::Even(buffer) => {
            let divides = count == 0 || buffer.len() % count as usize == 0;
            require(divides, "the buffer does not divide into one equal block for each peer")?;
            BlockSpans::Even(Span { area: area(0), start: 0, len: buffer.len() }, count)
        }
        Blocks::Each(buffers) => {
            require(buffers.len() == count as usize, "there must be one block for each peer")?;
            BlockSpans::Each(area, buffers)
        }
    }))
}
