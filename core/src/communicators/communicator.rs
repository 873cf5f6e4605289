//! Communicators, and the checks of ranks and tags against them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironrail_coll::{Members, Team};
use ironrail_pml::{Envelope, Pattern, Tag};
use ironrail_rte::Rank;

use super::table::ContextId;
use crate::engine::Engine;
use crate::partitioned::pairing::Pairing;
use crate::{
    ANY_SOURCE, ANY_TAG, Address, CommId, Error, ErrorClass, ErrorHandler, Group, Info, Likeness,
    PROC_NULL, Result, Runtime, SessionId, Topology, error,
};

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
    /// The partitioned requests, by their peer and their tag.
    pub(crate) partitioned: BTreeMap<(i32, i32), Pairing>,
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
            topology,
            partitioned: BTreeMap::new(),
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

    /// How many blocks a neighbourhood collective receives and sends. `None` without a topology.
    pub(crate) fn neighbour_counts(&self) -> Option<(usize, usize)> {
        self.topology.as_ref().map(|topology| topology.neighbour_counts(self.rank))
    }

    pub(crate) fn no_such_rank(&self, class: ErrorClass, rank: i32) -> Error {
        error::no_such_rank(class, rank.into(), self.peers().size())
    }
}

impl Engine {
    /// Where a send goes and what it says of itself, if it has an ordinary, valid address.
    #[inline(always)]
    pub(crate) fn usual_destination(&self, to: Address) -> Option<(Rank, Envelope)> {
        let route = self.comms.route(to.comm).filter(|_| to.tag >= 0)?;
        let peer = if (to.rank as u32) < route.stride.size {
            route.stride.member(to.rank as u32)
        } else {
            std::hint::cold_path();
            let comm = self.comms.find(to.comm).filter(|_| (to.rank as u32) < route.peers)?;
            comm.peers().listed(to.rank as u32)?
        };
        Some((peer, Envelope::new(route.context, route.rank, Tag(to.tag as u32))))
    }

    /// The same for any address, with `None` for [`PROC_NULL`].
    #[inline(always)]
    pub(crate) fn destination(&mut self, to: Address) -> Result<Option<(Rank, Envelope)>> {
        match self.usual_destination(to) {
            None => self.check_unusual(to, to.tag >= 0).map(|()| None),
            found => Ok(found),
        }
    }

    /// What a receive accepts, if it names one source and one tag, both valid.
    #[inline(always)]
    pub(crate) fn usual_pattern(&self, from: Address) -> Option<Pattern> {
        let route = self
            .comms
            .route(from.comm)
            .filter(|route| (from.rank as u32) < route.peers && from.tag >= 0 && from.rank >= 0)?;
        Some(Pattern::new(route.context, Some(from.rank as u32), Some(Tag(from.tag as u32))))
    }

    /// The same for any address, with `None` for [`PROC_NULL`].
    #[inline(always)]
    pub(crate) fn pattern(&mut self, from: Address) -> Result<Option<Pattern>> {
        let tag_is_valid = from.tag >= 0 || from.tag == ANY_TAG;
        match self.comms.route(from.comm) {
            Some(route)
                if tag_is_valid
                    && ((from.rank as u32) < route.peers || from.rank == ANY_SOURCE) =>
            {
                let (source, tag) = (u32::try_from(from.rank).ok(), u32::try_from(from.tag).ok());
                Ok(Some(Pattern::new(route.context, source, tag.map(Tag))))
            }
            _ => self.check_unusual(from, tag_is_valid).map(|()| None),
        }
    }

    /// An address that names no rank is an error, unless it is [`PROC_NULL`].
    #[inline(never)]
    fn check_unusual(&mut self, address: Address, tag_is_valid: bool) -> Result<()> {
        let comm = self.comms.get(address.comm)?;
        if !tag_is_valid {
            return Err(error::bad_tag(address.tag.into()));
        }
        match address.rank {
            PROC_NULL => Ok(()),
            rank => Err(comm.no_such_rank(ErrorClass::Rank, rank)),
        }
    }
}

impl Runtime {
    /// Runs a short step on a communicator, under the lock.
    pub(crate) fn with_comm<T>(&self, id: CommId, step: impl FnOnce(&mut Comm) -> T) -> Result<T> {
        self.shared.with(|engine| engine.comms.get(id).map(step))
    }

    /// This rank's number in a communicator, and the size of its local group.
    pub fn rank_and_size(&self, comm: CommId) -> Result<(u32, u32)> {
        self.with_comm(comm, |comm| (comm.rank, comm.size))
    }

    /// A communicator's local group and, if it is an intercommunicator, its remote one.
    pub fn groups(&self, comm: CommId) -> Result<(Group, Option<Group>)> {
        self.with_comm(comm, |comm| (comm.group.clone(), comm.remote.clone()))
    }

    /// The remote group of an intercommunicator.
    pub fn remote_group(&self, comm: CommId) -> Result<Group> {
        self.groups(comm)?.1.ok_or_else(|| {
            Error::new(ErrorClass::Comm, "the call needs an intercommunicator, and this is not one")
        })
    }

    /// How alike two communicators are.
    pub fn compare(&self, one: CommId, other: CommId) -> Result<Likeness> {
        let (ours, theirs) = (self.groups(one)?, self.groups(other)?);
        let remotes = match (ours.1, theirs.1) {
            _ if one == other => return Ok(Likeness::Identical),
            (Some(ours), Some(theirs)) => ours.compare(&theirs),
            (None, None) => Likeness::Identical,
            _ => Likeness::Unequal,
        };
        Ok(ours.0.compare(&theirs.0).max(remotes).max(Likeness::Congruent))
    }

    /// A communicator's name, which is this rank's own business.
    pub fn name(&self, comm: CommId) -> Result<Vec<u8>> {
        self.with_comm(comm, |comm| comm.name.clone())
    }

    /// Replaces a communicator's name.
    pub fn set_name(&self, comm: CommId, name: &[u8]) -> Result<()> {
        self.with_comm(comm, |comm| comm.name = name.into())
    }

    /// The transports that carry messages to a rank, such as `sm` or `verbs mlx5_0:1`.
    pub fn rails(&self, comm: CommId, rank: i32) -> Result<Vec<String>> {
        self.shared.with(|engine| {
            let Some((peer, _)) = engine.destination(Address { comm, rank, tag: 0 })? else {
                return Ok(Vec::new());
            };
            Ok(engine.pml.rails(peer)?.iter().map(|rail| rail.label()).collect())
        })
    }
}
