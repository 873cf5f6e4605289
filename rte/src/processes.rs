//! The processes that a rank knows: those of its own job, and of any that it has met since.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::ops::Range;

use crate::{Error, Rank};

/// Tells one job from all others that it may meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(pub u64);

impl JobId {
    /// The id of the job that a launcher knows by a name.
    pub fn named(name: &[u8]) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(name))
    }

    pub(crate) fn random() -> Self {
        Self(RandomState::new().hash_one(()))
    }
}

/// Names a process alike in every job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProcessName {
    /// Its job. `None` stands for the job of the process that holds the name.
    pub job: Option<JobId>,
    /// Its place in that job.
    pub rank: Rank,
}

/// Local ranks of other jobs start again from the lowest free ones once so many have been given out. That bounds
/// the tables that they index, and leaves a frame that is late time to be dropped.
const NUMBERS_BEFORE_REUSE: u32 = 1 << 20;

/// Gives every known process a local [`Rank`]. Those of the own job keep theirs, and each other
/// job takes a range, so the table needs memory only for each job.
#[derive(Clone, Debug)]
pub struct ProcessTable {
    /// Each job with its range, in ascending order.
    jobs: Vec<(Option<JobId>, Range<u32>)>,
    /// Where the next range is sought.
    next: u32,
    bound: u32,
}

impl ProcessTable {
    /// The table of a job of `size` that has met no other.
    pub fn new(size: u32) -> Self {
        Self { jobs: vec![(None, 0..size)], next: size, bound: size }
    }

    /// All local ranks that it has ever given out are below this.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    /// The size of the own job.
    pub fn own_size(&self) -> u32 {
        self.jobs[0].1.end
    }

    /// The other jobs, each with its local ranks.
    pub fn other_jobs(&self) -> impl Iterator<Item = (JobId, Range<u32>)> {
        self.jobs.iter().filter_map(|(job, range)| Some(((*job)?, range.clone())))
    }

    /// Adds a job unless it is there, and returns the local rank of its first process.
    pub fn add_job(&mut self, job: JobId, size: u32) -> Result<Rank, Error> {
        if let Some((_, range)) = self.other_jobs().find(|known| known.0 == job) {
            return Ok(Rank(range.start));
        }
        let is_due = self.next - self.own_size() >= NUMBERS_BEFORE_REUSE;
        let (mut first, mut index) = (if is_due { self.own_size() } else { self.next }, 1);
        while let Some((_, range)) = self.jobs.get(index)
            && range.start < first.saturating_add(size.max(1))
        {
            (first, index) = (first.max(range.end), index + 1);
        }
        let end = first.checked_add(size).filter(|&end| end <= i32::MAX as u32);
        self.next = end.ok_or(Error::TooManyProcesses)?;
        self.bound = self.bound.max(self.next);
        self.jobs.insert(index, (Some(job), first..self.next));
        Ok(Rank(first))
    }

    /// Takes another job out.
    pub fn remove_job(&mut self, job: JobId) {
        self.jobs.retain(|known| known.0 != Some(job));
    }

    /// Whether a local rank is one of the own job's.
    pub fn is_of_own_job(&self, local: Rank) -> bool {
        local.0 < self.own_size()
    }

    fn job_of(&self, local: Rank) -> Option<&(Option<JobId>, Range<u32>)> {
        let index = self.jobs.partition_point(|(_, range)| range.end <= local.0);
        self.jobs.get(index).filter(|(_, range)| range.contains(&local.0))
    }

    /// The name of a local rank.
    pub fn name(&self, local: Rank) -> Option<ProcessName> {
        let (job, range) = self.job_of(local)?;
        Some(ProcessName { job: *job, rank: Rank(local.0 - range.start) })
    }

    /// The local rank of a process, if its job is in the table.
    pub fn find(&self, name: ProcessName) -> Option<Rank> {
        let (_, range) = self.jobs.iter().find(|known| known.0 == name.job)?;
        range.start.checked_add(name.rank.0).filter(|local| range.contains(local)).map(Rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_process_of_every_job_has_one_local_rank() {
        let mut table = ProcessTable::new(3);
        let firsts =
            [(7, 2), (8, 4), (7, 2)].map(|(job, size)| table.add_job(JobId(job), size).unwrap());
        assert_eq!((firsts, table.bound()), ([3, 5, 3].map(Rank), 9));
        let is_found = |local| table.find(table.name(local).unwrap()) == Some(local);
        assert!((0..9).map(Rank).all(is_found));
        assert_eq!(table.name(Rank(6)), Some(ProcessName { job: Some(JobId(8)), rank: Rank(1) }));
        assert_eq!(table.name(Rank(9)), None);
        assert_eq!(table.find(ProcessName { job: Some(JobId(7)), rank: Rank(2) }), None);
        assert!(table.add_job(JobId(1), i32::MAX as u32).is_err());
    }

    #[test]
    fn numbers_are_used_again_only_after_many_and_never_while_their_job_is_there() {
        let mut table = ProcessTable::new(2);
        let mut visit = |job, size, stays: bool| {
            let first = table.add_job(JobId(job), size).unwrap().0;
            table.remove_job(JobId(if stays { 0 } else { job }));
            first
        };
        assert_eq!([visit(1, 3, false), visit(2, 3, true)], [2, 5]);
        assert_eq!(visit(3, NUMBERS_BEFORE_REUSE, false), 8);
        assert_eq!([visit(4, 2, false), visit(5, 2, false)], [2, 8]);
    }
}
