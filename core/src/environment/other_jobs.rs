//! Meeting another job, whose processes can then be members of groups and communicators.

use ironrail_rte::{JobId, Rank};

use super::launcher::address_of;
use crate::names::Names;
use crate::{Error, ErrorClass, Group, Result, Runtime};

/// What a process must know of another job.
#[derive(Clone, Debug)]
pub struct JobDescription {
    /// Its id.
    pub id: JobId,
    /// For each rank, its transports' address, and the lowest rank that it can share memory with.
    pub ranks: Vec<(Vec<u8>, u32)>,
}

impl Runtime {
    pub(crate) fn names(&self) -> Names {
        self.shared.with(|engine| engine.worker.names())
    }

    /// This job, as another must know it. It asks the launcher about every rank.
    pub fn describe_job(&self) -> Result<JobDescription> {
        let describe = |rank| {
            Ok((address_of(&*self.rte, rank).map_err(Error::other)?, self.startup.nodes.of(rank)))
        };
        let ranks = (0..self.rte.size()).map(Rank).map(describe).collect::<Result<_>>()?;
        Ok(JobDescription { id: self.rte.job(), ranks })
    }

    /// Connects to the processes of another job, and returns their group. They must do the same before
    /// either side sends. It fails unless a transport reaches other jobs.
    pub fn add_job(&self, job: JobDescription) -> Result<Group> {
        let size = u32::try_from(job.ranks.len())
            .ok()
            .filter(|&size| size > 0 && job.id != self.rte.job());
        let size =
            size.ok_or_else(|| Error::new(ErrorClass::Arg, "the job is empty, or is this one"))?;
        let (addresses, nodes): (Vec<_>, _) = job.ranks.into_iter().unzip();
        let lookup = move |rank: Rank| Ok(addresses[rank.0 as usize].clone());
        self.shared.with(|engine| {
            let first = engine.worker.pml.add_job(job.id, size, lookup).map_err(Error::other)?;
            self.startup.nodes.add_job(first, nodes);
            let group = Group::range(first, size);
            for peer in group.members() {
                engine.worker.pml.endpoints_mut().connect(peer).map_err(Error::other)?;
            }
            Ok(group)
        })
    }
}
