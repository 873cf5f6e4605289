//! One of the jobs that a launcher looks after: the first, or one that has been spawned.
//!
//! Processes are numbered through all jobs. A job's ranks have the numbers from its first on.

use std::time::UNIX_EPOCH;

use ironrail_mca::launch::Variables;
use ironrail_rte::JobId;

use super::hosts::mapping::Layout;
use super::pmi::Server;
use crate::abis::{self, Abi};

pub(super) struct RunningJob {
    /// Counted from 1, as `--tag-output` shows it.
    pub(super) number: usize,
    pub(super) id: JobId,
    pub(super) layout: Layout,
    pub(super) server: Server,
    /// Those of each program, which the jobs that it spawns inherit.
    pub(super) variables: Vec<Variables>,
    /// For each rank, whether it has yet to exit.
    pub(super) running: Vec<bool>,
    /// The process that has asked for this job and waits for the answer, and the ranks of each program.
    pub(super) requester: Option<(usize, Vec<u32>)>,
    /// It has failed while other jobs go on, and its ranks are being ended.
    pub(super) is_ending: bool,
}

impl RunningJob {
    pub(super) fn new(number: usize, layout: Layout, variables: Vec<Variables>) -> Self {
        // Launchers on two hosts may have one process id, and a fabric keeps their jobs apart by this name.
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("job_{}_{now}_{number}", std::process::id());
        let (id, mut server) = (JobId::named(name.as_bytes()), Server::new(name, &layout.host_of));
        server.warns_of_other_library = abis::Libraries::installed().is_some()
            && variables.iter().all(|set| abis::chosen(set) != Some(Abi::None));
        Self {
            number,
            id,
            server,
            running: vec![true; layout.host_of.len()],
            layout,
            variables,
            requester: None,
            is_ending: false,
        }
    }

    pub(super) fn running_ranks(&self) -> impl Iterator<Item = usize> {
        (0..self.running.len()).filter(|&rank| self.running[rank])
    }

    /// Names a rank and its host for the user.
    pub(super) fn describe(&self, rank: usize) -> String {
        let host = self.layout.host_name(rank);
        match self.number {
            1 => format!("rank {rank} on {host}"),
            job => format!("rank {rank} of job {job} on {host}"),
        }
    }
}
