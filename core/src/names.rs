//! The names by which processes of different jobs speak of one another. A [`Rank`] is only this process's
//! number for another, so none goes into a message, a key or a choice that several processes must share.

use std::hash::{DefaultHasher, Hash, Hasher};

use ironrail_rte::{JobId, ProcessName, ProcessTable, Rank};

use crate::Group;

/// A job's id, and a rank in that job.
pub(crate) type WireName = [u32; 3];

pub(crate) fn job_of([low, high, _]: WireName) -> JobId {
    JobId(u64::from(high) << 32 | u64::from(low))
}

pub(crate) struct Names {
    pub(crate) own_job: JobId,
    pub(crate) table: ProcessTable,
}

impl Names {
    /// A group may outlast the connection to a process, whose name is then that of none.
    pub(crate) fn of(&self, process: Rank) -> WireName {
        let Some(name) = self.table.name(process) else { return [u32::MAX; 3] };
        let JobId(job) = name.job.unwrap_or(self.own_job);
        [job as u32, (job >> 32) as u32, name.rank.0]
    }

    /// `None` for a process of a job that this one has not met.
    pub(crate) fn find(&self, name: WireName) -> Option<Rank> {
        self.find_in(job_of(name), Rank(name[2]))
    }

    pub(crate) fn find_in(&self, job: JobId, rank: Rank) -> Option<Rank> {
        self.table.find(ProcessName { job: Some(job).filter(|&job| job != self.own_job), rank })
    }

    /// A process, as a message to the user names it.
    pub(crate) fn describe(&self, process: Rank) -> String {
        match self.table.name(process) {
            Some(ProcessName { job: None, rank }) => format!("rank {rank}"),
            Some(ProcessName { rank, .. }) => format!("rank {rank} of another job"),
            None => "a process that has left".into(),
        }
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
