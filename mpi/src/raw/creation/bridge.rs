//! Joining two groups into an intercommunicator, and merging one.
//!
//! ```text
//! group A        leader A            leader B        group B
//!                   | <-- subject, members --> |                    (unless the leaders were told)
//!    | <-- B's --   |                          |   -- A's --> |
//!    | <------------------- agreement of both --------------> |
//! ```

use ironrail_rte::Rank;

use super::meeting::{Meeting, leads};
use super::post::{Subject, Topic};
use super::{checked_tag, named};
use crate::raw::communicator::Draft;
use crate::raw::{CommId, ErrorHandler, Group, Info, Runtime, SessionId};
use crate::{Error, ErrorClass, Result};

/// What the other side must know of a group: the subject of its meeting, and its members.
fn introduction(subject: &Subject, group: &Group) -> Vec<u32> {
    let members = group.members().map(|member| member.0);
    [subject.0.len() as u32].into_iter().chain(subject.0.iter().copied()).chain(members).collect()
}

fn check_leader(leader: i32, group: &Group) -> Result<u32> {
    let found = u32::try_from(leader).ok().filter(|&leader| leader < group.size());
    found.ok_or_else(|| Error::no_such_rank(ErrorClass::Rank, leader.into(), group.size()))
}

impl Runtime {
    /// `news` is the other group's introduction at the leader, and empty elsewhere. If the leader has
    /// an error instead, its whole group fails.
    fn join(&self, meeting: &Meeting, news: Result<Vec<u32>>, mut draft: Draft) -> Result<CommId> {
        let words = self.pool(meeting, news.as_ref().cloned().unwrap_or_default(), |all| all)?;
        news?;
        let Some((&len, rest)) = words.split_first() else {
            let cause = "the local leader could not find the other group; check its arguments";
            return Err(Error::new(ErrorClass::Arg, cause));
        };
        let (theirs, members) = rest.split_at(len as usize);
        let remote: Group = members.iter().copied().map(Rank).collect();
        if draft.group.intersection(&remote).size() > 0 {
            let cause = "the two groups of an intercommunicator may have no member in common";
            return Err(Error::new(ErrorClass::Group, cause));
        }
        self.join_group(&draft.group.union(&remote), true)?;
        let ours = &meeting.subject.0[..];
        let pair = if leads(&draft.group, &remote) { [ours, theirs] } else { [theirs, ours] };
        let subject = Subject::new(Topic::Pair, &pair.concat());
        let both = Meeting::new(subject, self.rank(), &draft.group, Some(&remote));
        draft.remote = Some(remote);
        self.agree_on(both, draft)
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
        let meeting = self.meet(local)?;
        let exchange = || {
            let (context, peers) =
                self.with_comm(peers, |comm| (comm.context.0, comm.peers().clone()))?;
            let other = peers.member(check_leader(remote_leader, &peers)?);
            if parent.group.rank_of(other).is_some() {
                let cause = "the remote leader is in the local group; the groups must be disjoint";
                return Err(Error::new(ErrorClass::Rank, cause));
            }
            let subject = Subject::new(Topic::Leaders, &[context, checked_tag(tag)?]);
            self.write(other, &subject, &introduction(&meeting.subject, &parent.group))?;
            Ok(self.read(Some(other), &subject).1)
        };
        let news = if is_leader { exchange() } else { Ok(Vec::new()) };
        self.join(&meeting, news, Draft::new(parent.group, parent.handler, parent.session))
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
        let meeting = self.meet_by_name(local, tag)?;
        self.join_group(local, false)?;
        let news = if local.member(check_leader(leader, local)?) == self.rank() {
            remote.and_then(|remote| {
                check_leader(remote_leader, &remote)?;
                Ok(introduction(&named(&remote, tag), &remote))
            })
        } else {
            Ok(Vec::new())
        };
        self.join(&meeting, news, Draft::new(local.clone(), handler, session).with_hints(hints))
            .map(Some)
    }

    /// One communicator of both groups. If only one says `high`, it comes second.
    pub fn merge(&self, comm: CommId, high: bool) -> Result<CommId> {
        let (remote, parent) = (self.remote_group(comm)?, self.parent(comm)?);
        let meeting = self.meet(comm)?;
        let wish = if parent.rank == 0 { vec![high.into()] } else { Vec::new() };
        let swapped = self.pool(&meeting, wish, |all| all)? == [1, 0];
        let group = match leads(&parent.group, &remote) != swapped {
            true => parent.group.union(&remote),
            false => remote.union(&parent.group),
        };
        self.agree_on(meeting, Draft::new(group, parent.handler, parent.session))
    }
}
