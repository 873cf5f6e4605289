//! The names by which processes of different jobs speak of one another. A [`Rank`] is only this process's
//! number for another, so none goes into a message, a key or a choice that several processes must share.

use std::hash::{DefaultHasher, Hash, Hasher};

use ironrail_rte::{JobId, ProcessName, ProcessTable, Rank};

use crate::Group;

/// A job's id, and a rank in that job.
pub(crate) type WireName = [u32; 3];

pub(crate) struct Names {
    pub(crate) own_job: JobId,
    pub(crate) table: ProcessTable,
}

impl Names {
    pub(crate) fn of(&self, process: Rank) -> WireName {
        let name = self.table.name(process).expect("a group has only known processes");
        let JobId(job) = name.job.unwrap_or(self.own_job);
        [job as u32, (job >> 32) as u32, name.rank.0]
    }

    /// `None` for a process of a job that this one has not met.
    pub(crate) fn find(&self, [low, high, rank]: WireName) -> Option<Rank> {
        let job =
            Some(JobId(u64::from(high) << 32 | u64::from(low))).filter(|&job| job != self.own_job);
        self.table.find(ProcessName { job, rank: Rank(rank) })
    }

    /// Whether `one` comes first where both groups of an intercommunicator stand in a row.
    pub(crate) fn leads(&self, one: &Group, other: &Group) -> bool {
        self.of(one.member(0)) < self.of(other.member(0))
    }

    /// A number that is the same for equal groups in every process.
    pub(crate) fn fingerprint(&self, group: &Group) -> [u32; 2] {
        let mut hasher = DefaultHasher::new();
        group.members().for_each(|member| self.of(member).hash(&mut hasher));
        bytemuck::cast(hasher.finish())
    }
}
