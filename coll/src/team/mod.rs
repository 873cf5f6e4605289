//! The ranks that do collectives together.

mod cache;
pub(crate) mod exchange;
pub(crate) mod shm_setup;
pub(crate) mod short;

use std::cell::OnceCell;
use std::sync::Arc;

use ironrail_pml::{Context, Envelope, Tag};
use ironrail_rte::Rank;

use self::cache::Cache;
use crate::checked_call::CheckedCall;
use crate::component::AnyComponent;
use crate::key::{Operands, ScheduleKey};
use crate::schedule::{CompiledSchedule, Draft, REMOTE, Step};
use crate::team_info::{Neighbours, TeamInfo};
use crate::{Config, Error, Members, Operation, Reduction};

/// Tags from here on belong to persistent collectives, and those below to all others.
const PERSISTENT: u32 = 1 << 31;

/// One rank's view of a communicator. All its ranks must start or prepare the same collectives in
/// the same order. It may be dropped while they are under way.
pub struct Team {
    pub(crate) info: TeamInfo,
    /// By falling priority.
    components: Arc<[AnyComponent]>,
    context: Context,
    /// The collectives that were started, and the persistent ones that were made. They number the tags.
    started: u32,
    prepared: u32,
    /// The value of `started` from which shared memory is due to be set up.
    shm_setup_at: u32,
    /// Whether some call has been long enough for the long slots.
    long_wanted: bool,
    /// A bit for each operation that may take the [path without a schedule](short).
    flat: u32,
    /// The same for an [`exchange`].
    exchanged: u32,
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
        let info = TeamInfo {
            rank,
            local,
            remote,
            neighbours: None,
            nodes: config.nodes.clone(),
            node_map: OnceCell::new(),
            sm: config.sm,
            locality: config.locality.clone(),
            slots: None,
            long_slots: None,
        };
        Error::check_rank(rank, info.size())?;
        if [info.size(), info.peers()].iter().any(|size| !(1..REMOTE).contains(size)) {
            return Err(Error::Invalid("each side of a team must have 1 to 2^31 - 1 ranks"));
        }
        let is_missing = |&&operation: &&Operation| {
            !config.components.iter().any(|component| component.covers(&info, operation))
        };
        let missing: Vec<_> =
            Operation::ALL.iter().filter(is_missing).map(|it| it.name()).collect();
        if !missing.is_empty() {
            return Err(Error::NoComponent(missing.join(", ")));
        }
        let mut team = Self {
            info,
            components: config.components.clone(),
            context,
            started: 0,
            prepared: 0,
            shm_setup_at: sm.map_or(u32::MAX, |sm| sm.threshold),
            long_wanted: false,
            flat: 0,
            exchanged: 0,
            cache: Cache::default(),
        };
        team.exchanged = team.exchanged_operations();
        Ok(team)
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
        self.info.neighbours = Some(Box::new(Neighbours { sources, destinations, cartesian }));
        self.cache = Cache::default();
    }

    /// The job's ranks that this rank is waiting for in shared memory, to explain a hang.
    pub fn late_ranks(&self) -> Vec<Rank> {
        let late = [&self.info.slots, &self.info.long_slots]
            .into_iter()
            .flatten()
            .flat_map(|node| node.slots.late_ranks());
        let node = self.info.ranks_on_node().unwrap_or_default();
        late.map(|place| self.info.local.member(node[place as usize])).collect()
    }

    /// The schedule for the next collective, and the envelope of its messages.
    #[inline(always)]
    pub(crate) fn enter(
        &mut self,
        key: &ScheduleKey,
        operands: &Operands,
        lens: &[usize],
    ) -> Result<(&Arc<CompiledSchedule>, Envelope), Error> {
        let index = match self.cache.find(key, operands, lens) {
            Some(index) => index,
            None => self.compile_and_cache(key, operands, lens)?,
        };
        let envelope = self.next_envelope(key.is_persistent);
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
        Envelope::new(self.context, self.info.rank, Tag(tag))
    }

    pub(crate) fn draft(
        &self,
        key: &ScheduleKey,
        operands: &Operands,
        lens: &[usize],
    ) -> Result<Draft, Error> {
        let call = CheckedCall::new(&self.info, key, operands, lens)?;
        let element = operands.reduction.as_ref().map(Reduction::element_size);
        let draft = self
            .components
            .iter()
            .find_map(|component| component.plan(&self.info, &call, element).transpose());
        draft.unwrap_or_else(|| Err(Error::NoComponent(key.operation.name().into())))
    }

    #[inline(never)]
    fn compile_and_cache(
        &mut self,
        key: &ScheduleKey,
        operands: &Operands,
        lens: &[usize],
    ) -> Result<usize, Error> {
        let schedule = self.finish(self.draft(key, operands, lens)?)?;
        // The first long call makes the long slots due.
        if !self.long_wanted
            && self.info.is_long(&CheckedCall::new(&self.info, key, operands, lens)?)
        {
            (self.long_wanted, self.shm_setup_at) = (true, 0);
        }
        Ok(self.cache.insert(*key, operands, lens, schedule))
    }

    /// Checks the peers, and looks up their ranks in the job.
    pub(crate) fn finish(&self, mut draft: Draft) -> Result<CompiledSchedule, Error> {
        let look_up = |peer: u32| {
            let (side, rank) = match &self.info.remote {
                Some(remote) if peer & REMOTE != 0 => (remote, peer - REMOTE),
                _ => (&self.info.local, peer),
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
        Ok(CompiledSchedule {
            slots: draft.slots.filter(|_| rounds > 0),
            rounds,
            steps: draft.steps.into(),
            scratch: draft.scratch,
            table_index: 0.into(),
        })
    }
}
