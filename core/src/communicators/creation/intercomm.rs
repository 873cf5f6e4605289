//! Joining two groups into an intercommunicator, and merging one.
//!
//! ```text
//! group A        leader A            leader B        group B
//!                   | <-- key, members --> |                    (unless the leaders were told)
//!    | <-- B's --   |                          |   -- A's --> |
//!    | <------------------- agreement of both --------------> |
//! ```

use super::messages::{CreationKey, KeyKind, checked_tag, named};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::names::Names;
use crate::{
    CommId, Error, ErrorClass, ErrorHandler, Group, Info, Result, Runtime, SessionId, error,
};

/// What the other side must know of a group: the key of its tree, and its members.
fn introduction(names: &Names, key: &CreationKey, group: &Group) -> Vec<u32> {
    let members = group.members().flat_map(|member| names.of(member));
    [key.0.len() as u32].into_iter().chain(key.0.iter().copied()).chain(members).collect()
}

fn check_leader(leader: i32, group: &Group) -> Result<u32> {
    let found = u32::try_from(leader).ok().filter(|&leader| leader < group.size());
    found.ok_or_else(|| error::no_such_rank(ErrorClass::Rank, leader.into(), group.size()))
}

impl Runtime {
    /// `news` is the other group's introduction at the leader, and empty elsewhere. If the leader has
    /// an error instead, its whole group fails.
    fn join(
        &self,
        tree: &CreationTree,
        news: Result<Vec<u32>>,
        mut spec: CommSpec,
    ) -> Result<CommId> {
        let words = self.gather_broadcast(tree, news.as_ref().cloned().unwrap_or_default())?;
        news?;
        let Some((&len, rest)) = words.split_first() else {
            let cause = "the local leader could not find the other group; check its arguments";
            return Err(Error::new(ErrorClass::Arg, cause));
        };
        let (theirs, members) = rest.split_at(len as usize);
        let names = self.names();
        let remote: Option<Group> =
            members.as_chunks().0.iter().map(|&name| names.find(name)).collect();
        let remote = remote.ok_or_else(|| {
            Error::new(
                ErrorClass::Group,
                "the other group has a process of a job that this one has not met",
            )
        })?;
        if spec.group.intersection(&remote).size() > 0 {
            let cause = "the two groups of an intercommunicator may have no member in common";
            return Err(Error::new(ErrorClass::Group, cause));
        }
        self.join_group(&spec.group.union(&remote), true)?;
        let ours = &tree.key.0[..];
        let pair = if names.leads(&spec.group, &remote) { [ours, theirs] } else { [theirs, ours] };
        let key = CreationKey::new(KeyKind::Pair, &pair.concat());
        let both = CreationTree::new(key, (&names, self.rank()), &spec.group, Some(&remote));
        spec.remote = Some(remote);
        self.agree_on(both, spec)
    }

    /// Joins the group of `local` to another. The last three arguments count only at the leader:
    /// it finds the other group's leader as rank `remote_leader` of `peers`.
    pub fn create_intercomm(
        &self,
        local: CommId,
        leader: i32,
        peers: CommId,
        remote_leader: i32,
        tag: i32,
    ) -> Result<CommId> {
        let parent = self.intra_parent(local)?;
        let is_leader = check_leader(leader, &parent.group)? == parent.rank;
        let tree = self.tree_of(local)?;
        let exchange = || {
            let (context, peers) =
                self.with_comm(peers, |comm| (comm.context.0, comm.peers().clone()))?;
            let other = peers.member(check_leader(remote_leader, &peers)?);
            if parent.group.rank_of(other).is_some() {
                let cause = "the remote leader is in the local group; the groups must be disjoint";
                return Err(Error::new(ErrorClass::Rank, cause));
            }
            let key = CreationKey::new(KeyKind::Leaders, &[context, checked_tag(tag)?]);
            self.write(other, &key, &introduction(&self.names(), &tree.key, &parent.group))?;
            Ok(self.read(Some(other), &key)?.1)
        };
        let news = if is_leader { exchange() } else { Ok(Vec::new()) };
        self.join(&tree, news, CommSpec::new(parent.group, parent.handler, parent.session))
    }

    /// The same with no parent. Each group comes with its leader, and `remote` counts only at the
    /// local one. An empty group gives `None`.
    pub fn create_intercomm_from_groups(
        &self,
        (local, leader): (&Group, i32),
        (remote, remote_leader): (Result<Group>, i32),
        tag: &[u8],
        hints: &Info,
        handler: ErrorHandler,
        session: Option<SessionId>,
    ) -> Result<Option<CommId>> {
        if local.size() == 0 || remote.as_ref().is_ok_and(|remote| remote.size() == 0) {
            return Ok(None);
        }
        let tree = self.named_tree(local, tag)?;
        self.join_group(local, false)?;
        let news = if local.member(check_leader(leader, local)?) == self.rank() {
            remote.and_then(|remote| {
                check_leader(remote_leader, &remote)?;
                let names = self.names();
                Ok(introduction(&names, &named(&names, &remote, tag), &remote))
            })
        } else {
            Ok(Vec::new())
        };
        self.join(&tree, news, CommSpec::new(local.clone(), handler, session).with_hints(hints))
            .map(Some)
    }

    /// One communicator of both groups. If only one says `high`, it comes second.
    pub fn merge(&self, comm: CommId, high: bool) -> Result<CommId> {
        let (remote, parent) = (self.remote_group(comm)?, self.parent(comm)?);
        let tree = self.tree_of(comm)?;
        let order = if parent.rank == 0 { vec![high.into()] } else { Vec::new() };
        let swapped = self.gather_broadcast(&tree, order)? == [1, 0];
        let group = match self.names().leads(&parent.group, &remote) != swapped {
            true => parent.group.union(&remote),
            false => remote.union(&parent.group),
        };
        self.agree_on(tree, CommSpec::new(group, parent.handler, parent.session))
    }
}
