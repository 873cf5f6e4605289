//! Groups.

use std::ffi::c_int;

use ironrail_core::{ErrorClass, GroupId, Likeness, Result, SessionId};

use crate::arguments::{In, Out, non_negative};
use crate::call_error::CallResult;
use crate::constants::*;
use crate::handles::{Comm, Group, Handle, MPI_GROUP_EMPTY};
use crate::runtime::runtime;

impl Group {
    pub(crate) fn resolve(self) -> Result<ironrail_core::Group> {
        match self.number() {
            MPI_GROUP_EMPTY => Ok(ironrail_core::Group::EMPTY),
            _ => runtime()?.group(GroupId(self.number() as u32)).map(|found| found.0),
        }
    }

    /// The session that the group was derived from.
    pub(crate) fn session(self) -> Option<SessionId> {
        runtime()
            .ok()
            .filter(|_| self.number() != MPI_GROUP_EMPTY)?
            .group(GroupId(self.number() as u32))
            .ok()?
            .1
    }
}

pub(crate) fn add(
    handle: Out<Group>,
    group: ironrail_core::Group,
    session: Option<SessionId>,
) -> CallResult {
    handle.fill(|| match group.size() {
        0 => Ok(Group::of(MPI_GROUP_EMPTY)),
        _ => Ok(Group::of(runtime()?.add_group(group, session).0 as usize)),
    })
}

pub(crate) fn rank_or_undefined(rank: Option<u32>) -> c_int {
    rank.map_or(MPI_UNDEFINED, |rank| rank as c_int)
}

pub(crate) fn comparison(likeness: Likeness) -> c_int {
    match likeness {
        Likeness::Identical => MPI_IDENT,
        Likeness::Congruent => MPI_CONGRUENT,
        Likeness::Similar => MPI_SIMILAR,
        Likeness::Unequal => MPI_UNEQUAL,
    }
}

fn length(n: c_int) -> Result<usize> {
    non_negative(n, ErrorClass::Arg, "number of ranks or ranges")
}

fn listed(n: c_int, ranks: In<c_int>) -> Result<std::vec::IntoIter<i64>> {
    Ok(ranks.map(length(n)?, |rank| Ok(rank.into()))?.into_iter())
}

functions! {
    fn Comm_group(comm: Comm, group: Out<Group>) on comm {
        add(group, runtime()?.groups(comm.id())?.0, runtime()?.session_of(comm.id())?)
    }
    fn Comm_remote_group(comm: Comm, group: Out<Group>) on comm {
        add(group, runtime()?.remote_group(comm.id())?, runtime()?.session_of(comm.id())?)
    }
    fn Group_size(group: Group, size: Out<c_int>) {
        size.set(group.resolve()?.size() as c_int)
    }
    fn Group_rank(group: Group, rank: Out<c_int>) {
        rank.set(rank_or_undefined(group.resolve()?.rank_of(runtime()?.rank())))
    }
    fn Group_translate_ranks(group1: Group, n: c_int, ranks1: In<c_int>, group2: Group, ranks2: Out<c_int>) {
        let (from, to) = (group1.resolve()?, group2.resolve()?);
        let translated = ranks1.map(length(n)?, |rank| match rank {
            MPI_PROC_NULL => Ok(rank),
            _ => from.translate(rank.into(), &to).map(rank_or_undefined),
        })?;
        ranks2.array(translated.len())?.copy_from_slice(&translated);
        Ok(())
    }
    fn Group_compare(group1: Group, group2: Group, result: Out<c_int>) {
        result.set(comparison(group1.resolve()?.compare(&group2.resolve()?)))
    }
    fn Group_union(group1: Group, group2: Group, newgroup: Out<Group>) {
        add(newgroup, group1.resolve()?.union(&group2.resolve()?), group1.session().or(group2.session()))
    }
    fn Group_intersection(group1: Group, group2: Group, newgroup: Out<Group>) {
        add(newgroup, group1.resolve()?.intersection(&group2.resolve()?), group1.session())
    }
    fn Group_difference(group1: Group, group2: Group, newgroup: Out<Group>) {
        add(newgroup, group1.resolve()?.difference(&group2.resolve()?), group1.session())
    }
    fn Group_incl(group: Group, n: c_int, ranks: In<c_int>, newgroup: Out<Group>) {
        add(newgroup, group.resolve()?.include(listed(n, ranks)?)?, group.session())
    }
    fn Group_excl(group: Group, n: c_int, ranks: In<c_int>, newgroup: Out<Group>) {
        add(newgroup, group.resolve()?.exclude(listed(n, ranks)?)?, group.session())
    }
    fn Group_range_incl(group: Group, n: c_int, ranges: Out<[c_int; 3]>, newgroup: Out<Group>) {
        add(newgroup, group.resolve()?.include(ironrail_core::Group::expand(&ranges.read(length(n)?)?)?)?, group.session())
    }
    fn Group_range_excl(group: Group, n: c_int, ranges: Out<[c_int; 3]>, newgroup: Out<Group>) {
        add(newgroup, group.resolve()?.exclude(ironrail_core::Group::expand(&ranges.read(length(n)?)?)?)?, group.session())
    }
    fn Group_free(group: Out<Group>) {
        let handle = *group.place()?;
        // Constructors return the empty group too, so a program frees it like any other.
        if handle.number() != MPI_GROUP_EMPTY {
            runtime()?.free_group(GroupId(handle.number() as u32))?;
        }
        group.clear()
    }
}
