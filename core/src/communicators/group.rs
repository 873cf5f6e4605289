//! Ordered sets of processes.

use std::sync::Arc;

use ironrail_rte::Rank;

use crate::{Error, ErrorClass, Result};

/// An ordered set of the job's ranks. Cloning one is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group(Form);

/// Every group has exactly one form, so equal groups compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Form {
    Stride(Stride),
    List(Arc<List>),
}

/// The ranks `first`, `first + step` and so on. With fewer than two, the step is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stride {
    pub(crate) first: u32,
    pub(crate) step: i32,
    pub(crate) size: u32,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct List {
    members: Box<[Rank]>,
    /// The indices of `members`, in the order of their values.
    sorted: Box<[u32]>,
}

/// How alike two groups or communicators are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Likeness {
    /// One communicator, or groups with the same members in the same order.
    Identical,
    /// Two communicators with identical groups.
    Congruent,
    /// The same members in another order.
    Similar,
    /// Different members.
    Unequal,
}

impl Stride {
    #[inline(always)]
    pub(crate) fn member(self, rank: u32) -> Rank {
        Rank(self.first.wrapping_add(rank.wrapping_mul(self.step as u32)))
    }
}

/// The ranks must be distinct. Nothing is allocated for as long as they are evenly spaced.
impl FromIterator<Rank> for Group {
    fn from_iter<I: IntoIterator<Item = Rank>>(ranks: I) -> Self {
        let mut stride = Stride { first: 0, step: 1, size: 0 };
        let mut ranks = ranks.into_iter();
        while let Some(next) = ranks.next() {
            match stride.size {
                0 => stride.first = next.0,
                1 => stride.step = next.0.wrapping_sub(stride.first) as i32,
                size if stride.member(size) == next => {}
                size => {
                    let start = (0..size).map(|rank| stride.member(rank));
                    let members: Box<[_]> = start.chain([next]).chain(ranks).collect();
                    let mut sorted: Box<[_]> = (0..members.len() as u32).collect();
                    sorted.sort_unstable_by_key(|&rank| members[rank as usize].0);
                    return Self(Form::List(Arc::new(List { members, sorted })));
                }
            }
            stride.size += 1;
        }
        Self(Form::Stride(stride))
    }
}

impl Group {
    /// The group with no members.
    pub const EMPTY: Self = Self(Form::Stride(Stride { first: 0, step: 1, size: 0 }));

    /// The job's ranks from `first` on. There must be at least one.
    pub(crate) fn range(first: Rank, size: u32) -> Self {
        Self(Form::Stride(Stride { first: first.0, step: 1, size }))
    }

    pub(crate) fn stride(&self) -> Option<Stride> {
        match self.0 {
            Form::Stride(stride) => Some(stride),
            Form::List(_) => None,
        }
    }

    /// The number of members.
    pub fn size(&self) -> u32 {
        match &self.0 {
            Form::Stride(stride) => stride.size,
            Form::List(list) => list.members.len() as u32,
        }
    }

    /// The job's rank for one of the group's, which must be below its size.
    #[inline]
    pub fn member(&self, rank: u32) -> Rank {
        match &self.0 {
            Form::Stride(stride) => stride.member(rank),
            Form::List(list) => list.members[rank as usize],
        }
    }

    /// The same if the group is a list, with no way to panic.
    #[inline(always)]
    pub(crate) fn listed(&self, rank: u32) -> Option<Rank> {
        let Form::List(list) = &self.0 else { return None };
        list.members.get(rank as usize).copied()
    }

    /// The members, in order.
    pub fn members(&self) -> impl Iterator<Item = Rank> {
        (0..self.size()).map(|rank| self.member(rank))
    }

    /// The group's rank for one of the job's.
    pub fn rank_of(&self, member: Rank) -> Option<u32> {
        match &self.0 {
            &Form::Stride(Stride { first, step, size }) => {
                let (distance, step) = (i64::from(member.0) - i64::from(first), i64::from(step));
                let rank = u32::try_from(distance / step).ok()?;
                (distance % step == 0 && rank < size).then_some(rank)
            }
            Form::List(list) => {
                let value = |&rank: &u32| list.members[rank as usize].0;
                list.sorted.binary_search_by_key(&member.0, value).ok().map(|at| list.sorted[at])
            }
        }
    }

    fn has(&self, member: Rank) -> bool {
        self.rank_of(member).is_some()
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self == other || self.members().all(|member| other.has(member))
    }

    /// How alike two groups are.
    pub fn compare(&self, other: &Self) -> Likeness {
        if self == other {
            Likeness::Identical
        } else if self.size() == other.size() && self.is_within(other) {
            Likeness::Similar
        } else {
            Likeness::Unequal
        }
    }

    /// This group's members, then the other's that are new.
    pub fn union(&self, other: &Self) -> Self {
        self.members().chain(other.members().filter(|&member| !self.has(member))).collect()
    }

    /// This group's members that the other has too.
    pub fn intersection(&self, other: &Self) -> Self {
        self.members().filter(|&member| other.has(member)).collect()
    }

    /// This group's members that the other lacks.
    pub fn difference(&self, other: &Self) -> Self {
        self.members().filter(|&member| !other.has(member)).collect()
    }

    fn checked(&self, rank: i64) -> Result<u32> {
        let size = self.size();
        u32::try_from(rank).ok().filter(|&rank| rank < size).ok_or_else(|| {
            let cause = format_args!("there is no rank {rank} in a group of size {size}");
            Error::new(ErrorClass::Rank, cause)
        })
    }

    /// The other group's rank for one of this group's.
    pub fn translate(&self, rank: i64, other: &Self) -> Result<Option<u32>> {
        Ok(other.rank_of(self.member(self.checked(rank)?)))
    }

    /// Marks the given ranks. It stops at the first repeat, so it reads at most one more than the size.
    fn marks(&self, ranks: impl Iterator<Item = i64>) -> Result<Vec<bool>> {
        let mut marks = vec![false; self.size() as usize];
        for rank in ranks {
            if std::mem::replace(&mut marks[self.checked(rank)? as usize], true) {
                let cause = format_args!("rank {rank} is named twice; name each rank once");
                return Err(Error::new(ErrorClass::Rank, cause));
            }
        }
        Ok(marks)
    }

    /// The given ranks, in that order.
    pub fn include(&self, ranks: impl Iterator<Item = i64> + Clone) -> Result<Self> {
        self.marks(ranks.clone())?;
        Ok(ranks.map(|rank| self.member(rank as u32)).collect())
    }

    /// All but the given ranks.
    pub fn exclude(&self, ranks: impl Iterator<Item = i64>) -> Result<Self> {
        let marked = self.members().zip(self.marks(ranks)?);
        Ok(marked.filter_map(|(member, out)| (!out).then_some(member)).collect())
    }

    /// The ranks that triplets of first rank, last rank and stride stand for.
    pub fn expand(ranges: &[[i32; 3]]) -> Result<impl Iterator<Item = i64> + Clone> {
        let wide = ranges.iter().map(|range| range.map(i64::from));
        let endless =
            |&[first, last, step]: &[i64; 3]| step == 0 || (last - first) * step.signum() < 0;
        if let Some([first, last, step]) = wide.clone().find(endless) {
            let cause =
                format_args!("a stride of {step} does not lead from rank {first} to {last}");
            return Err(Error::new(ErrorClass::Arg, cause));
        }
        Ok(wide.flat_map(|[first, last, step]| {
            (0..=(last - first) / step).map(move |index| first + index * step)
        }))
    }
}
