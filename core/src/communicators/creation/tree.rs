//! The ranks that make a communicator together, as a binomial tree.

use ironrail_rte::Rank;

use super::messages::CreationKey;
use crate::communicators::context::ContextId;
use crate::communicators::row::Row;
use crate::communicators::table::{CommRef, CommTable};
use crate::names::Names;
use crate::worker::Worker;
use crate::{Group, Result};

/// One rank's place in a creation.
pub(crate) struct CreationTree {
    pub(super) key: CreationKey,
    /// This rank's, in the row of the leading group and then the other.
    pub(super) place: u32,
    /// `None` at the leader.
    pub(super) above: Option<Rank>,
    /// Each heads a run of the tree's ranks. The runs follow this rank in order, and begin 1, 2, 4 and so on
    /// places after it.
    pub(super) below: Vec<Rank>,
    /// The hold keeps the context, which the key names, from being used again.
    pub(super) parent: Option<(CommRef, ContextId)>,
    /// Other communicators whose revocation ends it.
    pub(super) watched: Vec<ContextId>,
    /// At the leader of a group that is to be joined to another: the communicator in which it finds the other leader.
    pub(super) bridge: Option<ContextId>,
    row: Row,
}

impl CreationTree {
    /// A tree of a group that `me` is in, and of a remote one if there is one.
    pub(super) fn new(
        key: CreationKey,
        (names, me): (&Names, Rank),
        group: &Group,
        remote: Option<&Group>,
    ) -> Self {
        let row = Row::new(names, group, remote);
        let place = row.place_of(me).expect("a rank is in its own group");
        let member = |place| row.member(place);
        let children = (0..place.trailing_zeros()).map(|bit| place + (1 << bit));
        let size = row.size();
        Self {
            key,
            place,
            above: (place > 0).then(|| member(place & (place - 1))),
            below: children.take_while(|&child| child < size).map(member).collect(),
            parent: None,
            watched: Vec::new(),
            bridge: None,
            row,
        }
    }

    pub(super) fn with_parent(self, hold: CommRef, context: ContextId) -> Self {
        Self { parent: Some((hold, context)), ..self }
    }

    fn contexts(&self) -> impl Iterator<Item = ContextId> {
        self.parent.iter().map(|parent| parent.1).chain(self.watched.iter().copied())
    }

    /// For a tree that reaches beyond one group's.
    pub(super) fn watching(self, group: &Self) -> Self {
        Self { watched: group.contexts().chain(group.bridge).collect(), ..self }
    }

    /// Fails once the creation cannot be counted on to end. A rank that gives up tells nobody, so each watches all.
    pub(super) fn check(&self, comms: &CommTable, worker: &Worker) -> Result<()> {
        let mut contexts = self.contexts();
        let closer = contexts.find_map(|context| comms.with_context(context.user())?.closed_by);
        let dead = comms.dead.iter().copied().find(|&peer| self.row.place_of(peer).is_some());
        closer.or(dead).map_or(Ok(()), |cause| Err(worker.error_of(cause)))
    }
}
