//! Ordered sets of ranks.

use crate::{Likeness, Result};

/// An ordered set of a job's ranks, numbered from 0. It is a plain value, and cheap to clone.
///
/// Evenly spaced ranks take the same little memory however many they are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group(pub(crate) ironrail_core::Group);

fn widened(ranks: impl IntoIterator<Item = u32>) -> std::vec::IntoIter<i64> {
    ranks.into_iter().map(i64::from).collect::<Vec<_>>().into_iter()
}

impl Group {
    /// The group with no members.
    pub const EMPTY: Self = Self(ironrail_core::Group::EMPTY);

    /// The number of members.
    pub fn size(&self) -> u32 {
        self.0.size()
    }

    /// Each member's rank in [the world](crate::Mpi::world), in the group's order. Processes of other jobs
    /// have numbers past the world's size, which differ from rank to rank.
    pub fn world_ranks(&self) -> impl Iterator<Item = u32> {
        self.0.members().map(|member| member.0)
    }

    /// The rank that one of this group's has in another, if it is a member of that.
    pub fn translate(&self, rank: u32, other: &Self) -> Result<Option<u32>> {
        self.0.translate(rank.into(), &other.0)
    }

    /// Some of this group's ranks, in the order given. None may be named twice.
    pub fn include(&self, ranks: impl IntoIterator<Item = u32>) -> Result<Self> {
        // One more than the size is sure to be refused.
        self.0.include(widened(ranks.into_iter().take(self.size() as usize + 1))).map(Self)
    }

    /// All but some of this group's ranks.
    pub fn exclude(&self, ranks: impl IntoIterator<Item = u32>) -> Result<Self> {
        self.0.exclude(ranks.into_iter().map(i64::from)).map(Self)
    }

    /// This group's members, then the other's that are new.
    pub fn union(&self, other: &Self) -> Self {
        Self(self.0.union(&other.0))
    }

    /// This group's members that the other has too.
    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.intersection(&other.0))
    }

    /// This group's members that the other lacks.
    pub fn difference(&self, other: &Self) -> Self {
        Self(self.0.difference(&other.0))
    }

    /// How alike two groups are.
    pub fn compare(&self, other: &Self) -> Likeness {
        self.0.compare(&other.0)
    }
}
