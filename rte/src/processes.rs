//! The processes that a rank knows: those of its own job, and of any that it has met since.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};

use crate::{Error, Rank};

/// Tells one job from all others that it may meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(pub u64);

impl JobId {
    /// The id of the job that a launcher knows by a name.
    pub(crate) fn named(name: &[u8]) -> Self {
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

/// Gives every known process a dense local [`Rank`]. Those of the own job keep theirs, and each other
/// job takes the next range, so the table needs memory only for each job.
#[derive(Clone, Debug)]
pub struct ProcessTable {
    /// Each job, with the local rank after its last.
    jobs: Vec<(Option<JobId>, u32)>,
}

impl ProcessTable {
    /// The table of a job of `size` that has met no other.
    pub fn new(size: u32) -> Self {
        Self { jobs: vec![(None, size)] }
    }

    /// How many processes it has. Their local ranks are those below this.
    pub fn count(&self) -> u32 {
        self.start(self.jobs.len())
    }

    /// How many jobs it has, the own included.
    pub fn jobs(&self) -> usize {
        self.jobs.len()
    }

    fn start(&self, index: usize) -> u32 {
        index.checked_sub(1).map_or(0, |before| self.jobs[before].1)
    }

    /// Adds a job unless it is there, and returns the local rank of its first process.
    pub fn add_job(&mut self, job: JobId, size: u32) -> Result<Rank, Error> {
        if let Some(index) = self.jobs.iter().position(|known| known.0 == Some(job)) {
            return Ok(Rank(self.start(index)));
        }
        let first = self.count();
        let end = first.checked_add(size).filter(|&end| end <= i32::MAX as u32);
        self.jobs.push((Some(job), end.ok_or(Error::TooManyProcesses)?));
        Ok(Rank(first))
    }

    /// Whether a local rank is one of the own job's.
    pub fn is_of_own_job(&self, local: Rank) -> bool {
        local.0 < self.jobs[0].1
    }

    /// The job of a local rank, counted in the order of adding, and its rank there.
    pub fn locate(&self, local: Rank) -> Option<(usize, Rank)> {
        let index = self.jobs.partition_point(|&(_, end)| end <= local.0);
        (index < self.jobs.len()).then(|| (index, Rank(local.0 - self.start(index))))
    }

    /// The name of a local rank.
    pub fn name(&self, local: Rank) -> Option<ProcessName> {
        self.locate(local).map(|(index, rank)| ProcessName { job: self.jobs[index].0, rank })
    }

    /// The local rank of a process, if its job is in the table.
    pub fn find(&self, name: ProcessName) -> Option<Rank> {
        let index = self.jobs.iter().position(|known| known.0 == name.job)?;
        let local = self.start(index).checked_add(name.rank.0)?;
        (local < self.jobs[index].1).then_some(Rank(local))
    }
}

#[test]
fn every_process_of_every_job_has_one_local_rank() {
    let mut table = ProcessTable::new(3);
    let firsts = [(7, 2), (9, 0), (8, 4), (7, 2)]
        .map(|(job, size)| table.add_job(JobId(job), size).unwrap());
    assert_eq!((firsts, table.count()), ([3, 5, 5, 3].map(Rank), 9));
    assert!((0..9).map(Rank).all(|local| table.find(table.name(local).unwrap()) == Some(local)));
    assert_eq!(table.name(Rank(6)), Some(ProcessName { job: Some(JobId(8)), rank: Rank(1) }));
    assert_eq!(table.name(Rank(9)), None);
    assert_eq!(table.find(ProcessName { job: Some(JobId(7)), rank: Rank(2) }), None);
    assert!(table.add_job(JobId(1), i32::MAX as u32).is_err());
}
