//! The ranks that do collectives together, and the schedules that they have used.

use std::sync::Arc;

use ironrail_pml::{Context, Envelope, Tag};
use ironrail_rte::Rank;

use crate::algorithms::{barrier, broadcast};
use crate::config::Component;
use crate::schedule::{Schedule, Step};
use crate::{Config, Error};

/// Schedules that a team keeps. The oldest makes way.
const CACHED: usize = 16;

/// All that a schedule depends on, besides the team.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    Barrier,
    Broadcast { root: u32, len: usize },
}

/// A schedule, with each step's peer as a rank of the job.
pub(crate) type Plan = Arc<[Vec<(Step, Rank)>]>;

/// One rank's view of a communicator. All its ranks must start the same collectives in the same order.
pub struct Team {
    context: Context,
    rank: u32,
    size: u32,
    member: Box<dyn Fn(u32) -> Rank + Send>,
    /// The next collective's tag, which keeps those in flight apart.
    tag: u32,
    plans: Vec<(Call, Plan)>,
}

impl Team {
    /// Rank `rank` of `size`. `member` maps the team's ranks to the job's, and `context` is used
    /// for nothing else.
    pub fn new(
        config: &Config,
        context: Context,
        rank: u32,
        size: u32,
        member: impl Fn(u32) -> Rank + Send + 'static,
    ) -> Result<Self, Error> {
        let Component::Nbc = config.component.ok_or(Error::NoComponent)?;
        let team =
            Self { context, rank, size, member: Box::new(member), tag: 0, plans: Vec::new() };
        team.check(rank).map(|()| team)
    }

    pub(crate) fn check(&self, rank: u32) -> Result<(), Error> {
        if rank < self.size { Ok(()) } else { Err(Error::NoSuchRank { rank, size: self.size }) }
    }

    /// The envelope of this rank's messages in the next collective.
    pub(crate) fn next_envelope(&mut self) -> Envelope {
        self.tag = (self.tag + 1) % (1 << 31);
        Envelope::new(self.context, self.rank, Tag(self.tag))
    }

    pub(crate) fn plan(&mut self, call: Call) -> Plan {
        if let Some((_, plan)) = self.plans.iter().find(|(cached, _)| *cached == call) {
            return plan.clone();
        }
        let schedule: Schedule = match call {
            Call::Barrier => barrier::dissemination(self.rank, self.size),
            Call::Broadcast { root, len } => broadcast::binomial(self.rank, self.size, root, len),
        };
        let place = |step: &Step| (step.clone(), (self.member)(step.peer));
        let plan: Plan = schedule.iter().map(|round| round.iter().map(place).collect()).collect();
        if self.plans.len() == CACHED {
            self.plans.remove(0);
        }
        self.plans.push((call, plan.clone()));
        plan
    }
}
