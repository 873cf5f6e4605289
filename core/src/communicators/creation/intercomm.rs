//! Joining two groups into an intercommunicator, and merging one.
//!
//! ```text
//! group A        leader A            leader B        group B
//!                   | <-- key, members --> |
//!    | <-- B's --   |                          |   -- A's --> |
//!    | <------ introductions, if there are several jobs -----> |
//!    | <------------------- agreement of both --------------> |
//! ```

use super::introductions::Bridge;
use super::messages::{CreationKey, KeyKind, checked_tag, named};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::names::{Names, job_of};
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
    /// Joins the group of an intracommunicator to another. `tree` is that communicator's, and only its leader has a
    /// bridge.
    pub(crate) fn join_over(
        &self,
        local: CommId,
        tree: &CreationTree,
        bridge: Option<Bridge<'_>>,
    ) -> Result<CommId> {
        let parent = self.intra_parent(local)?;
        self.join(tree, bridge, CommSpec::new(parent.group, parent.handler, parent.session))
    }

    /// If the leader's bridge fails, its whole group does.
    fn join(
        &self,
        tree: &CreationTree,
        mut bridge: Option<Bridge<'_>>,
        mut spec: CommSpec,
    ) -> Result<CommId> {
        let news = bridge
            .as_mut()
            .map(|bridge| bridge(&introduction(&self.names(), &tree.key, &spec.group)));
        let words = self.announce(tree, news)?;
        let parts =
            words.split_first().and_then(|(&len, rest)| rest.split_at_checked(len as usize));
        let (theirs, members) = parts.filter(|parts| parts.1.len() >= 3).ok_or_else(|| {
            Error::other("the other group makes no sense; do both use the same Ironrail?")
        })?;
        let own = self.names();
        let is_one_job = spec.group.members().all(|member| own.table.is_of_own_job(member))
            && members.as_chunks().0.iter().all(|&name| job_of(name) == own.own_job);
        let _meeting = (!is_one_job).then(|| self.begin_meeting());
        if !is_one_job {
            self.get_acquainted(tree, &mut bridge)?;
        }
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
        self.agree_on(both.watching(tree), spec)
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
        let mut tree = self.tree_of(local)?;
        tree.bridge = is_leader.then(|| self.with_comm(peers, |comm| comm.context).ok()).flatten();
        let mut bridge = |words: &[u32]| {
            let (context, peers) =
                self.with_comm(peers, |comm| (comm.context.0, comm.peers().clone()))?;
            let other = peers.member(check_leader(remote_leader, &peers)?);
            if parent.group.rank_of(other).is_some() {
                let cause = "the remote leader is in the local group; the groups must be disjoint";
                return Err(Error::new(ErrorClass::Rank, cause));
            }
            let key = CreationKey::new(KeyKind::Leaders, &[context, checked_tag(tag)?]);
            self.write(other, &key, words)?;
            let own = CreationTree::new(key, (&self.names(), self.rank()), &parent.group, None);
            let own = own.watching(&tree);
            Ok(self.read(Some(other), &own, &own.key)?.1)
        };
        self.join_over(local, &tree, is_leader.then_some(&mut bridge))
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
        let is_leader = local.member(check_leader(leader, local)?) == self.rank();
        let mut is_first = true;
        let mut bridge = |words: &[u32]| {
            let (remote, names) = (remote.as_ref().map_err(Error::clone)?, self.names());
            let other = remote.member(check_leader(remote_leader, remote)?);
            let theirs = named(&names, remote, tag);
            // Within a job, the other group may not be reachable yet.
            if std::mem::take(&mut is_first) {
                return Ok(introduction(&names, &theirs, remote));
            }
            let key = |first: &CreationKey| CreationKey::new(KeyKind::Leaders, &first.0);
            self.write(other, &key(&theirs), words)?;
            Ok(self.read(Some(other), &tree, &key(&tree.key))?.1)
        };
        let spec = CommSpec::new(local.clone(), handler, session).with_hints(hints);
        self.join(&tree, is_leader.then_some(&mut bridge), spec).map(Some)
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
