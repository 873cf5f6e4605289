//! Components from other crates.

use std::fmt;

use ironrail_mca::Scope;

use crate::block_spans::BlockSpans;
use crate::checked_call::CheckedCall;
use crate::schedule::Draft;
use crate::team_info::TeamInfo;
use crate::{Error, Operation, Root, Schedule};

/// A source of schedules for the standard's collectives. A team offers each new call to the components
/// by falling priority, and keeps the schedule for calls like it.
///
/// It is offered the calls on an intracommunicator whose blocks are equally long: not the `v`
/// forms, nor the neighbour ones.
pub trait Component: Send + Sync + 'static {
    /// Lower-case letters and digits that no other component has.
    fn name(&self) -> &'static str;

    /// What it is, in one line.
    fn description(&self) -> &'static str;

    /// The default of `coll_<name>_priority`. That of `self` is 75, of `sm` 50, and of `nbc` 10.
    fn priority(&self) -> i64;

    /// Declares its parameters, and keeps their values. The scope puts `coll_<name>_` before each name.
    fn resolve(&mut self, scope: &mut Scope<'_>);

    /// This rank's schedule, or `None` to leave the call to the next component. All ranks must decide
    /// alike. It runs inside the library, and so must not call that.
    fn plan(&self, call: &Outline) -> Result<Option<Schedule>, Error>;
}

/// The arguments of a collective call, without its buffers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// The collective.
    pub operation: Operation,
    /// This rank.
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// The root, or 0 if the collective has none.
    pub root: u32,
    /// The packed bytes of the whole input. `None` if it is in place, or means nothing at this rank, and
    /// for a broadcast, whose buffer is the output.
    pub input_len: Option<usize>,
    /// The packed bytes of the whole output. `None` if it is in place, or means nothing at this
    /// rank.
    pub output_len: Option<usize>,
    /// The packed bytes of one element of a reduction, or 1.
    pub element: usize,
    /// Whether the reduction's operands may change places.
    pub commutes: bool,
}

pub(crate) struct Outside(pub(crate) Box<dyn Component>);

impl fmt::Debug for Outside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

impl Outside {
    pub(crate) fn plan(
        &self,
        team: &TeamInfo,
        call: &CheckedCall,
        element: Option<usize>,
    ) -> Result<Option<Draft>, Error> {
        use Operation::*;
        let varies = matches!(
            call.operation,
            Gatherv
                | Scatterv
                | Allgatherv
                | Alltoallv
                | ReduceScatter
                | NeighbourAllgather
                | NeighbourAlltoall
        );
        let (Root::Rank(root), None, false) = (call.root, team.remote_size(), varies) else {
            return Ok(None);
        };
        let [input_len, output_len] =
            [call.input, call.output].map(|parts| Some(parts.and_then(BlockSpans::whole)?.len));
        let CheckedCall { operation, commutes, .. } = *call;
        let (rank, size) = (team.rank, team.size());
        let outline = Outline {
            operation,
            rank,
            size,
            root,
            input_len,
            output_len,
            element: call.element,
            commutes,
        };
        let lens = [input_len, output_len].map(Option::unwrap_or_default);
        self.0.plan(&outline)?.map(|schedule| schedule.draft_for(team, lens, element)).transpose()
    }
}
