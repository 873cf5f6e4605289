//! The ranks that make a communicator together, as a binomial tree.

use ironrail_rte::Rank;

use super::messages::CreationKey;
use crate::Group;
use crate::communicators::context::ContextId;
use crate::communicators::table::CommRef;
use crate::names::Names;

/// One rank's place in a creation.
pub(super) struct CreationTree {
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
}

impl CreationTree {
    /// A tree of a group that `me` is in, and of a remote one if there is one.
    pub(super) fn new(
        key: CreationKey,
        (names, me): (&Names, Rank),
        group: &Group,
        remote: Option<&Group>,
    ) -> Self {
        let rank = group.rank_of(me).expect("a rank is in its own group");
        let (first, second, place) = match remote {
            Some(remote) if names.leads(remote, group) => (remote, group, remote.size() + rank),
            _ => (group, remote.unwrap_or(&Group::EMPTY), rank),
        };
        let member = |place: u32| match place.checked_sub(first.size()) {
            Some(rank) => second.member(rank),
            None => first.member(place),
        };
        let children = (0..place.trailing_zeros()).map(|bit| place + (1 << bit));
        let size = first.size() + second.size();
        Self {
            key,
            place,
            above: (place > 0).then(|| member(place & (place - 1))),
            below: children.take_while(|&child| child < size).map(member).collect(),
            parent: None,
        }
    }
}
