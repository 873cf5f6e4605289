//! The ranks that do collectives together.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use ironrail_pml::{Context, Envelope, Tag};
use ironrail_rte::Rank;

use crate::cache::Cache;
use crate::layout::Layout;
use crate::schedule::{Draft, Plan, REMOTE, Step};
use crate::sm::{Board, Shortcuts};
use crate::source::Supplier;
use crate::task::{Key, Operands, Operation, Task};
use crate::{Config, Error, Reduction};

/// Tags from here on belong to persistent collectives, and those below to all others.
const PERSISTENT: u32 = 1 << 31;

/// An ordered set of the job's ranks.
pub trait Members: Send + Sync {
    /// How many there are.
    fn size(&self) -> u32;

    /// The job's rank for a `rank` below the size.
    fn member(&self, rank: u32) -> Rank;
}

impl Members for Range<u32> {
    fn size(&self) -> u32 {
        self.len() as u32
    }

    fn member(&self, rank: u32) -> Rank {
        Rank(self.start + rank)
    }
}

pub(crate) struct Neighbours {
    pub(crate) sources: Vec<Option<u32>>,
    pub(crate) destinations: Vec<Option<u32>>,
    pub(crate) cartesian: bool,
}

/// One rank's view of a communicator. All its ranks must start or prepare the same collectives in
/// the same order. It may be dropped while they are under way.
pub struct Team {
    pub(crate) config: Config,
    pub(crate) context: Context,
    rank: u32,
    local: Arc<dyn Members>,
    remote: Option<Arc<dyn Members>>,
    neighbours: Option<Box<Neighbours>>,
    layout: OnceCell<Option<Box<Layout>>>,
    /// These number the tags that keep collectives apart.
    pub(crate) started: u32,
    prepared: u32,
    /// The value of `started` from which shared memory is due to be set up.
    pub(crate) shares_at: u32,
    pub(crate) board: Option<Arc<Board>>,
    pub(crate) long_board: Option<Arc<Board>>,
    /// Whether some call has been long enough for one.
    pub(crate) long_wanted: bool,
    pub(crate) shortcuts: Shortcuts,
    cache: Cache,
}

impl Team {
    /// Rank `rank` of `members`. Nothing else uses `context`. No message is sent.
    pub fn new(
        config: &Config,
        context: Context,
        rank: u32,
        members: Arc<dyn Members>,
    ) -> Result<Self, Error> {
        Self::with_sides(config, context, rank, members, None)
    }

    /// Rank `rank` of the `local` side of an intercommunicator. Both sides give the same
    /// `context`, and neither comes first.
    pub fn between(
        config: &Config,
        context: Context,
        rank: u32,
        local: Arc<dyn Members>,
        remote: Arc<dyn Members>,
    ) -> Result<Self, Error> {
        Self::with_sides(config, context, rank, local, Some(remote))
    }

    fn with_sides(
        config: &Config,
        context: Context,
        rank: u32,
        local: Arc<dyn Members>,
        remote: Option<Arc<dyn Members>>,
    ) -> Result<Self, Error> {
        let sm =
            config.sm.filter(|_| remote.is_none() && config.nodes.is_some() && local.size() > 1);
        let team = Self {
            shares_at: sm.map_or(u32::MAX, |sm| sm.threshold),
            board: None,
            long_board: None,
            long_wanted: false,
            shortcuts: Shortcuts::default(),
            config: config.clone(),
            context,
            rank,
            local,
            remote,
            neighbours: None,
            layout: OnceCell::new(),
            started: 0,
            prepared: 0,
            cache: Cache::default(),
        };
        Error::check_rank(rank, team.size())?;
        if [team.size(), team.peers()].iter().any(|size| !(1..REMOTE).contains(size)) {
            return Err(Error::Invalid("each side of a team must have 1 to 2^31 - 1 ranks"));
        }
        let is_missing = |&&operation: &&Operation| {
            !config.components.iter().any(|supplier| matches!(supplier, Supplier::BuiltIn(source) if source.covers(&team, operation)))
        };
        let missing: Vec<_> =
            Operation::ALL.iter().filter(is_missing).map(|it| it.name()).collect();
        if missing.is_empty() { Ok(team) } else { Err(Error::NoComponent(missing.join(", "))) }
    }

    /// Gives the neighbour collectives their peers; `None` is `MPI_PROC_NULL`. Repeated edges
    /// match in order. If `cartesian`, both lists hold the lower and the upper neighbour of each
    /// dimension, and what goes down arrives from above, even if both are one rank. A rank outside
    /// the team is reported by the collectives.
    pub fn set_neighbours(
        &mut self,
        sources: Vec<Option<u32>>,
        destinations: Vec<Option<u32>>,
        cartesian: bool,
    ) {
        self.neighbours = Some(Box::new(Neighbours { sources, destinations, cartesian }));
        self.cache = Cache::default();
    }

    pub(crate) fn rank(&self) -> u32 {
        self.rank
    }

    pub(crate) fn size(&self) -> u32 {
        self.local.size()
    }

    pub(crate) fn remote_size(&self) -> Option<u32> {
        self.remote.as_ref().map(|remote| remote.size())
    }

    /// The number of ranks that blocks and roots refer to.
    pub(crate) fn peers(&self) -> u32 {
        self.remote_size().unwrap_or_else(|| self.size())
    }

    pub(crate) fn neighbours(&self) -> Option<&Neighbours> {
        self.neighbours.as_deref().filter(|_| self.remote.is_none())
    }

    /// How this side is spread over nodes, if that makes two levels.
    pub(crate) fn layout(&self) -> Option<&Layout> {
        let nodes = self.config.nodes.as_ref()?;
        let node_of = |rank| nodes(self.local.member(rank));
        self.layout
            .get_or_init(|| Layout::new(self.rank, self.size(), node_of).map(Box::new))
            .as_deref()
    }

    /// The ranks on this rank's node, unless no two ranks share one.
    pub(crate) fn ranks_on_node(&self) -> Option<Vec<u32>> {
        if let Some(layout) = self.layout() {
            return layout.node().members.map(Vec::from);
        }
        let nodes = self.config.nodes.as_ref().filter(|_| self.size() > 1)?;
        (nodes(self.local.member(0)) == nodes(self.local.member(1)))
            .then(|| (0..self.size()).collect())
    }

    /// The job's ranks that have not come to a round that this rank is in, for explaining a hang.
    #[doc(hidden)]
    pub fn late_on_boards(&self) -> Vec<Rank> {
        let late =
            [&self.board, &self.long_board].into_iter().flatten().flat_map(|board| board.late());
        let node = self.ranks_on_node().unwrap_or_default();
        late.map(|place| self.local.member(node[place as usize])).collect()
    }

    pub(crate) fn set_board(&mut self, board: Arc<Board>, is_long: bool) {
        self.cache = Cache::default();
        // A board stays once it is set: another thread may be in one of its rounds.
        if is_long {
            self.long_board.get_or_insert(board);
        } else if self.board.is_none() {
            self.board = Some(board.clone());
            self.shortcuts = Shortcuts::of(self, &board);
        }
    }

    /// The plan for the next collective, and the envelope of its messages.
    #[inline(always)]
    pub(crate) fn enter(
        &mut self,
        key: &Key,
        operands: &Operands,
        lens: &[usize],
        is_persistent: bool,
    ) -> Result<(&Arc<Plan>, Envelope), Error> {
        let key = &key.with_persistence(is_persistent);
        let index = match self.cache.find(key, operands, lens) {
            Some(index) => index,
            None => self.plan(key, operands, lens)?,
        };
        let envelope = self.next_envelope(is_persistent);
        Ok((self.cache.get(index), envelope))
    }

    #[inline(always)]
    pub(crate) fn next_envelope(&mut self, is_persistent: bool) -> Envelope {
        let tag = if is_persistent {
            // The highest tag is reserved.
            self.prepared = (self.prepared + 1) % (PERSISTENT - 1);
            PERSISTENT + self.prepared
        } else {
            self.started = (self.started + 1) % PERSISTENT;
            self.started
        };
        Envelope::new(self.context, self.rank, Tag(tag))
    }

    pub(crate) fn draft(
        &self,
        key: &Key,
        operands: &Operands,
        lens: &[usize],
    ) -> Result<Draft, Error> {
        let task = Task::new(self, key, operands, lens)?;
        let element = operands.reduction.as_ref().map(Reduction::element_size);
        let draft = self.config.components.iter().find_map(|supplier| match supplier {
            Supplier::BuiltIn(source) => source.plan(self, &task).map(Ok),
            Supplier::Outside(outside) => outside.plan(self, &task, element).transpose(),
        });
        draft.unwrap_or_else(|| Err(Error::NoComponent(key.operation.name().into())))
    }

    #[inline(never)]
    fn plan(&mut self, key: &Key, operands: &Operands, lens: &[usize]) -> Result<usize, Error> {
        let plan = self.finish(self.draft(key, operands, lens)?)?;
        self.note_length(&Task::new(self, key, operands, lens)?);
        Ok(self.cache.insert(*key, operands, lens, plan))
    }

    /// Checks the peers, and looks up their ranks in the job.
    pub(crate) fn finish(&self, mut draft: Draft) -> Result<Plan, Error> {
        let look_up = |peer: u32| {
            let (side, rank) = match &self.remote {
                Some(remote) if peer & REMOTE != 0 => (remote, peer - REMOTE),
                _ => (&self.local, peer),
            };
            Error::check_rank(rank, side.size()).map(|()| side.member(rank))
        };
        for step in &mut draft.steps {
            match step {
                Step::Send { peer, rank, .. } => *rank = look_up(*peer)?,
                Step::Receive { peer, .. } => _ = look_up(*peer)?,
                _ => {}
            }
        }
        draft.steps.pop_if(|last| matches!(last, Step::Wait));
        let rounds =
            draft.steps.iter().filter(|step| matches!(step, Step::Enter { .. })).count() as u64;
        Ok(Plan {
            board: draft.board.filter(|_| rounds > 0),
            rounds,
            steps: draft.steps.into(),
            scratch: draft.scratch,
            shelf: 0.into(),
        })
    }
}
