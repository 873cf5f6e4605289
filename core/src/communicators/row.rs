//! The members of a communicator in one order, on which all of them agree.

use ironrail_rte::Rank;

use crate::Group;
use crate::names::Names;

/// A group, or the leading group of an intercommunicator and then the other.
#[derive(Clone)]
pub(crate) struct Row([Group; 2]);

impl Row {
    pub(crate) fn new(names: &Names, group: &Group, remote: Option<&Group>) -> Self {
        Self(match remote {
            Some(remote) if names.leads(remote, group) => [remote.clone(), group.clone()],
            _ => [group.clone(), remote.cloned().unwrap_or(Group::EMPTY)],
        })
    }

    pub(crate) fn size(&self) -> u32 {
        self.0[0].size() + self.0[1].size()
    }

    /// Which of the two groups has a place.
    pub(crate) fn side(&self, place: u32) -> usize {
        (place >= self.0[0].size()).into()
    }

    pub(crate) fn member(&self, place: u32) -> Rank {
        match place.checked_sub(self.0[0].size()) {
            Some(rank) => self.0[1].member(rank),
            None => self.0[0].member(place),
        }
    }

    pub(crate) fn place_of(&self, process: Rank) -> Option<u32> {
        let [first, second] = &self.0;
        first.rank_of(process).or_else(|| Some(first.size() + second.rank_of(process)?))
    }
}
