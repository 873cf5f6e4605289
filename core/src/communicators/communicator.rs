//! What a rank keeps of one communicator.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironrail_coll::{Members, Team};
use ironrail_pml::Context;
use ironrail_rte::Rank;

use super::context::ContextId;
use crate::partitioned::pairing::Pairing;
use crate::{Error, ErrorClass, ErrorHandler, Group, Info, Result, SessionId, Topology, error};

/// A communicator that lacks only its contexts.
pub(crate) struct CommSpec {
    /// This rank is in it.
    pub(crate) group: Group,
    pub(crate) remote: Option<Group>,
    pub(crate) topology: Option<Arc<Topology>>,
    pub(crate) hints: Info,
    pub(crate) handler: ErrorHandler,
    pub(crate) session: Option<SessionId>,
}

impl CommSpec {
    pub(crate) fn new(group: Group, handler: ErrorHandler, session: Option<SessionId>) -> Self {
        Self {
            group,
            remote: None,
            topology: None,
            hints: Info::communicator_defaults(),
            handler,
            session,
        }
    }

    pub(crate) fn with_hints(mut self, hints: &Info) -> Self {
        self.hints.adopt(hints);
        self
    }
}

impl Members for Group {
    fn size(&self) -> u32 {
        Group::size(self)
    }

    fn member(&self, rank: u32) -> Rank {
        Group::member(self, rank)
    }
}

pub(crate) struct Comm {
    pub(crate) team: Team,
    pub(crate) rank: u32,
    /// The size of the local group.
    pub(crate) size: u32,
    pub(crate) context: ContextId,
    /// How many times all its ranks have met to make communicators.
    pub(crate) creations: u32,
    pub(crate) group: Group,
    /// The other group of an intercommunicator.
    pub(crate) remote: Option<Group>,
    pub(crate) topology: Option<Arc<Topology>>,
    /// How many blocks a neighbourhood collective receives and sends. `None` without a topology.
    pub(crate) neighbour_counts: Option<(usize, usize)>,
    /// The partitioned requests, by their peer and their tag.
    pub(crate) partitioned: BTreeMap<(i32, i32), Pairing>,
    /// Each operation whose request was freed keeps a clone until it completes.
    pub(crate) freed_requests: Arc<()>,
    /// How many of the rank's failed peers have been acknowledged, or reported by its wildcard receives.
    pub(crate) failures_reported: usize,
    /// The failed member, or [`REVOKED`](ironrail_pml::REVOKED), because of which no collective completes.
    pub(crate) broken_by: Option<Rank>,
    /// The same for messages.
    pub(crate) closed_by: Option<Rank>,
    /// Whether it serves a window or a file. No program could revoke it, so a death closes it.
    pub(crate) is_internal: bool,
    /// How many agreements and shrinks it has begun.
    pub(crate) agreements: u32,
    /// Once it is revoked: how far ahead in the ring is the last member that was told.
    pub(crate) revocation_reach: u32,
    pub(crate) name: Vec<u8>,
    pub(crate) hints: Info,
    pub(crate) handler: ErrorHandler,
    pub(crate) session: Option<SessionId>,
}

impl Comm {
    pub(crate) fn new(
        config: &ironrail_coll::Config,
        context: ContextId,
        me: Rank,
        CommSpec { group, remote, topology, hints, handler, session }: CommSpec,
    ) -> Result<Self> {
        let (rank, size) = (group.rank_of(me).expect("a spec has this rank"), group.size());
        let members = Arc::new(group.clone());
        let mut team = match remote.clone() {
            None => Team::new(config, context.collective(), rank, members),
            Some(remote) => {
                Team::between(config, context.collective(), rank, members, Arc::new(remote))
            }
        }?;
        if let Some(topology) = topology.as_deref() {
            let (sources, destinations) = topology.neighbours(rank);
            team.set_neighbours(sources, destinations, matches!(topology, Topology::Grid(_)));
        }
        Ok(Self {
            team,
            rank,
            size,
            context,
            creations: 0,
            group,
            remote,
            neighbour_counts: topology.as_ref().map(|topology| topology.neighbour_counts(rank)),
            topology,
            partitioned: BTreeMap::new(),
            freed_requests: Arc::default(),
            failures_reported: 0,
            broken_by: None,
            closed_by: None,
            is_internal: false,
            agreements: 0,
            revocation_reach: 0,
            name: Vec::new(),
            hints,
            handler,
            session,
        })
    }

    /// The group that a message's source or destination is a rank of.
    #[inline]
    pub(crate) fn peers(&self) -> &Group {
        self.remote.as_ref().unwrap_or(&self.group)
    }

    /// `None` unless it is an intercommunicator.
    #[inline]
    pub(crate) fn remote_size(&self) -> Option<u32> {
        self.remote.as_ref().map(Group::size)
    }

    /// The first of the `failed` peers that is in either group.
    #[cold]
    pub(crate) fn lost_member(&self, failed: &[Rank]) -> Option<Rank> {
        failed.iter().copied().find(|&rank| self.has(rank))
    }

    /// Whether a process is in either group.
    pub(crate) fn has(&self, process: Rank) -> bool {
        self.group.rank_of(process).or(self.peers().rank_of(process)).is_some()
    }

    /// The process behind the source of a message in one of its contexts.
    pub(crate) fn source(&self, context: Context, source: u32) -> Option<Rank> {
        // The top bit marks a collective's message from the other group.
        let is_local = context != self.context.user() && source >> 31 == 0;
        let (group, rank) =
            (if is_local { &self.group } else { self.peers() }, source & u32::MAX >> 1);
        (rank < group.size()).then(|| group.member(rank))
    }

    pub(crate) fn no_such_rank(&self, class: ErrorClass, rank: i32) -> Error {
        error::no_such_rank(class, rank.into(), self.peers().size())
    }
}
