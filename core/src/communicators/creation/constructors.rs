//! Duplicating, splitting and freeing communicators, and making one of a group.

use super::exchange::Parent;
use super::messages::{CreationKey, KeyKind, checked_tag, named};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::engine::Engine;
use crate::requests::handle::RequestKind;
use crate::{
    BufferOwner, CommId, Error, ErrorClass, ErrorHandler, Group, Info, Object, Request, Result,
    Runtime, SessionId,
};

impl Parent {
    fn check_subgroup(&self, group: &Group) -> Result<()> {
        if !group.is_within(&self.group) {
            let cause = "the group has a member that is not in the communicator";
            return Err(Error::new(ErrorClass::Group, cause));
        }
        Ok(())
    }
}

impl Runtime {
    fn spec_if_member(
        &self,
        group: Group,
        handler: ErrorHandler,
        session: Option<SessionId>,
    ) -> Option<CommSpec> {
        group.rank_of(self.rank()).map(|_| CommSpec::new(group, handler, session))
    }

    fn spec_of_duplicate(&self, id: CommId, hints: &Info) -> Result<CommSpec> {
        self.with_comm(id, |comm| CommSpec {
            remote: comm.remote.clone(),
            topology: comm.topology.clone(),
            ..CommSpec::new(comm.group.clone(), comm.handler.clone(), comm.session)
                .with_hints(hints)
        })
    }

    /// A communicator with the same groups, topology and error handler, and copies of the attributes.
    pub fn duplicate(&self, comm: CommId, hints: &Info) -> Result<CommId> {
        let new = self.agree_on(self.tree_of(comm)?, self.spec_of_duplicate(comm, hints)?)?;
        let copied = self.copy_attributes(Object::comm(comm), Object::comm(new));
        copied.map(|()| new).inspect_err(|_| drop(self.free_comm(new)))
    }

    /// The same without waiting. The new id names nothing until the request is complete.
    pub fn start_duplicate(&self, comm: CommId, hints: &Info) -> Result<(CommId, Request)> {
        let (tree, spec) = (self.tree_of(comm)?, self.spec_of_duplicate(comm, hints)?);
        let (new, ticket) =
            self.shared.with_lookups(|engine| engine.start_agreement(tree, Some(spec)))?;
        let new = new.expect("a spec gets an id");
        if let Err(error) = self.copy_attributes(Object::comm(comm), Object::comm(new)) {
            self.shared.with(|engine| engine.withdraw(new, Some(ticket)));
            return Err(error);
        }
        Ok((new, Request::new(RequestKind::Creation, ticket)))
    }

    /// Gives up a duplicate that was started, whose request is under way or has failed.
    pub fn abandon_duplicate(&self, new: CommId, request: Request) {
        let _ = self.discard_attributes(Object::comm(new));
        self.shared.with(|engine| engine.withdraw(new, request.handle_in(RequestKind::Creation)));
    }

    /// A communicator of a subgroup. All of the parent's ranks call it, with equal or disjoint groups.
    pub fn create(&self, comm: CommId, group: &Group) -> Result<Option<CommId>> {
        let parent = self.parent(comm)?;
        parent.check_subgroup(group)?;
        if parent.remote.is_some() {
            let rank = group.rank_of(self.rank());
            return self.split(comm, rank.map(|_| 0), rank.unwrap_or(0) as i32);
        }
        self.agree(
            self.tree_of(comm)?,
            self.spec_if_member(group.clone(), parent.handler, parent.session),
        )
    }

    /// A communicator of all of the parent's ranks, for a window or a file.
    pub(crate) fn create_internal(&self, parent: CommId, group: &Group) -> Result<CommId> {
        let id = self.create(parent, group)?.expect("every rank is in its own group");
        self.shared.with(|engine| {
            let comm = engine.objects.comms.get(id)?;
            comm.is_internal = true;
            let (context, cause) = (comm.context, comm.broken_by);
            cause.into_iter().for_each(|cause| engine.interrupt(context, cause, true));
            Ok(id)
        })
    }

    /// Like [`create`](Self::create), called by the subgroup's members alone.
    pub fn create_group(&self, comm: CommId, group: &Group, tag: i32) -> Result<Option<CommId>> {
        let (parent, tag) = (self.intra_parent(comm)?, checked_tag(tag)?);
        parent.check_subgroup(group)?;
        let names = self.names();
        let (context, [low, high]) =
            (self.with_comm(comm, |comm| comm.context)?, names.fingerprint(group));
        let hold = self.shared.with(|engine| engine.objects.comms.hold(comm))?;
        let key = CreationKey::new(KeyKind::Part, &[context.0, tag, low, high]);
        let spec = self.spec_if_member(group.clone(), parent.handler, parent.session);
        let tree = || CreationTree::new(key, (&names, self.rank()), group, None);
        spec.map(|spec| self.agree_on(tree().with_parent(hold, context), spec)).transpose()
    }

    /// A communicator with no parent, called by the group's members.
    pub fn create_from_group(
        &self,
        group: &Group,
        tag: &[u8],
        hints: &Info,
        handler: ErrorHandler,
        session: Option<SessionId>,
    ) -> Result<Option<CommId>> {
        if group.size() == 0 {
            return Ok(None);
        }
        let tree = self.named_tree(group, tag)?;
        self.join_group(group, true)?;
        self.agree_on(tree, CommSpec::new(group.clone(), handler, session).with_hints(hints))
            .map(Some)
    }

    pub(super) fn named_tree(&self, group: &Group, tag: &[u8]) -> Result<CreationTree> {
        if group.rank_of(self.rank()).is_none() {
            let cause = "this rank is not in the group; only its members make the call";
            return Err(Error::new(ErrorClass::Group, cause));
        }
        let names = self.names();
        Ok(CreationTree::new(named(&names, group, tag), (&names, self.rank()), group, None))
    }

    /// One communicator for each colour, with its ranks in the order of their keys.
    pub fn split(&self, comm: CommId, colour: Option<u32>, key: i32) -> Result<Option<CommId>> {
        let (tree, spec) = self.sort_by_colour(comm, colour, key)?;
        self.agree(tree, spec)
    }

    /// The parts are disjoint, so they can all have the same contexts.
    pub(super) fn sort_by_colour(
        &self,
        comm: CommId,
        colour: Option<u32>,
        key: i32,
    ) -> Result<(CreationTree, Option<CommSpec>)> {
        let (Parent { group, remote, handler, session, .. }, tree) =
            (self.parent(comm)?, self.tree_of(comm)?);
        let places = self.ranks_of_colour(&tree, colour, key)?;
        let part = |group: &Group, skip: u32| -> Group {
            let ranks = places.iter().filter_map(|place| place.checked_sub(skip));
            ranks.filter(|&rank| rank < group.size()).map(|rank| group.member(rank)).collect()
        };
        let (group, remote) = match remote {
            None => (part(&group, 0), None),
            Some(remote) if self.names().leads(&group, &remote) => {
                (part(&group, 0), Some(part(&remote, group.size())))
            }
            Some(remote) => (part(&group, remote.size()), Some(part(&remote, 0))),
        };
        let spec =
            self.spec_if_member(group, handler, session).filter(|_| remote != Some(Group::EMPTY));
        Ok((tree, spec.map(|spec| CommSpec { remote, ..spec })))
    }

    /// Deletes a communicator's attributes and ends its handle. It waits for nobody, and operations
    /// that were started go on.
    pub fn free_comm(&self, comm: CommId) -> Result<()> {
        if [CommId::WORLD, CommId::SELF].contains(&comm) {
            return Err(Error::new(ErrorClass::Comm, "a predefined communicator cannot be freed"));
        }
        self.with_comm(comm, |_| ())?;
        self.delete_attributes(Object::comm(comm))?;
        self.abandon_buffer(BufferOwner::Comm(comm));
        self.shared.with(|Engine { objects, worker, .. }| {
            objects.comms.free(comm, worker)?;
            for context in objects.comms.to_discard.drain(..) {
                worker.pml.discard(context.user());
                worker.pml.discard(context.collective());
            }
            Ok(())
        })
    }
}
