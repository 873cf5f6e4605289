//! The ranks that make a communicator together, as a binomial tree.

use ironrail_rte::Rank;

use super::messages;
use super::messages::{CreationKey, KeyKind};
use crate::communicators::table::{CommRef, ContextId};
use crate::{CommId, Error, ErrorClass, ErrorHandler, Group, Result, Runtime, SessionId};

/// One rank's place in a creation.
pub(super) struct CreationTree {
    pub(super) key: CreationKey,
    /// `None` at the leader.
    pub(super) above: Option<Rank>,
    /// Each heads a run of the tree's ranks, and the runs follow this rank in order.
    pub(super) below: Vec<Rank>,
    /// The hold keeps the context, which the key names, from being used again.
    pub(super) parent: Option<(CommRef, ContextId)>,
}

/// What a new communicator takes from the one that it is made from.
pub(super) struct Parent {
    pub(super) rank: u32,
    pub(super) group: Group,
    pub(super) remote: Option<Group>,
    pub(super) handler: ErrorHandler,
    pub(super) session: Option<SessionId>,
}

/// Whether `one` comes first where both groups of an intercommunicator stand in a row.
pub(super) fn leads(one: &Group, other: &Group) -> bool {
    one.member(0) < other.member(0)
}

impl CreationTree {
    /// A tree of a group that `me` is in, and of a remote one if there is one.
    pub(super) fn new(key: CreationKey, me: Rank, group: &Group, remote: Option<&Group>) -> Self {
        let rank = group.rank_of(me).expect("a rank is in its own group");
        let (first, second, place) = match remote {
            Some(remote) if leads(remote, group) => (remote, group, remote.size() + rank),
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
            above: (place > 0).then(|| member(place & (place - 1))),
            below: children.take_while(|&child| child < size).map(member).collect(),
            parent: None,
        }
    }
}

impl Runtime {
    pub(super) fn parent(&self, id: CommId) -> Result<Parent> {
        self.with_comm(id, |comm| Parent {
            rank: comm.rank,
            group: comm.group.clone(),
            remote: comm.remote.clone(),
            handler: comm.handler.clone(),
            session: comm.session,
        })
    }

    /// The same, for a call that takes no intercommunicator.
    pub(super) fn intra_parent(&self, id: CommId) -> Result<Parent> {
        let parent = self.parent(id)?;
        if parent.remote.is_some() {
            let cause = "the call does not take an intercommunicator; merge it first";
            return Err(Error::new(ErrorClass::Comm, cause));
        }
        Ok(parent)
    }

    /// The next tree of all of a communicator's ranks.
    pub(super) fn tree_of(&self, id: CommId) -> Result<CreationTree> {
        self.shared.with(|engine| {
            let (hold, me) = (engine.comms.hold(id)?, engine.comms.me);
            let comm = engine.comms.get(id)?;
            comm.creations = comm.creations.wrapping_add(1);
            let key = CreationKey::new(KeyKind::Whole, &[comm.context.0, comm.creations]);
            let tree = CreationTree::new(key, me, &comm.group, comm.remote.as_ref());
            Ok(CreationTree { parent: Some((hold, comm.context)), ..tree })
        })
    }

    pub(super) fn write(&self, to: Rank, key: &CreationKey, body: &[u32]) -> Result<()> {
        self.shared.with(|engine| messages::send(&mut engine.pml, engine.comms.me, to, key, body))
    }

    /// Waits for a message from one rank, or from any.
    pub(super) fn read(&self, from: Option<Rank>, key: &CreationKey) -> (Rank, Vec<u32>) {
        self.shared.wait(
            || super::MAKING,
            |engine| {
                engine.advance_creations();
                engine.creations.inbox.take(key, from)
            },
        )
    }

    /// Joins all ranks' words in order, and gives each what the leader's `digest` makes of them.
    pub(super) fn gather_broadcast(
        &self,
        CreationTree { key, above, below, .. }: &CreationTree,
        mut words: Vec<u32>,
        digest: impl FnOnce(Vec<u32>) -> Vec<u32>,
    ) -> Result<Vec<u32>> {
        for &child in below {
            words.extend(self.read(Some(child), key).1);
        }
        let result = match *above {
            Some(parent) => {
                self.write(parent, key, &words)?;
                self.read(Some(parent), key).1
            }
            None => digest(words),
        };
        below.iter().rev().try_for_each(|&child| self.write(child, key, &result))?;
        Ok(result)
    }
}
