//! The requests of a rank that concern more than its own job: spawns, published names and lost links.

use ironrail_rte::wire::{self, Piece, field};
use ironrail_rte::{JobId, Spawn};

use super::Supervisor;
use crate::run::failure::Failure;

/// Above the kernel's limit on a program's arguments.
const LONGEST_SPAWN: usize = 8 << 20;

impl Supervisor<'_> {
    /// Answers what a process has sent.
    pub(super) fn serve(&mut self, process: usize) -> Result<(), Failure> {
        let Some((job, rank)) = self.locate(process) else { return Ok(()) };
        let served = job.server.serve(rank);
        let passed_on = std::mem::take(&mut job.server.passed_on);
        if job.is_ending {
            return Ok(());
        }
        if let Some((requester, counts)) = job.requester.take_if(|_| job.server.has_sought_parent) {
            self.answer_spawn(requester, Ok(counts))?;
        }
        passed_on.iter().try_for_each(|request| self.take_request(process, request))?;
        self.unless_served(process, served)
    }

    /// Takes the outcome of a call of the server of a process's job, which counts ranks from 0.
    pub(super) fn unless_served(
        &mut self,
        process: usize,
        outcome: Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (Err(failure), Some((_, rank))) = (outcome, self.locate(process)) else {
            return Ok(());
        };
        let culprit = failure.rank.map(|culprit| process - rank + culprit);
        self.fail_job(process, Failure { rank: culprit, ..failure })
    }

    pub(super) fn reply(&mut self, process: usize, reply: &str) -> Result<(), Failure> {
        let Some((job, rank)) = self.locate(process) else { return Ok(()) };
        let outcome = job.server.reply(rank, reply);
        self.unless_served(process, outcome)
    }

    fn take_request(&mut self, process: usize, request: &str) -> Result<(), Failure> {
        let number = |name| field(request, name)?.parse::<u64>().ok();
        let service = field(request, "service").unwrap_or_default();
        let code = |is_done| if is_done { "rc=0" } else { "rc=-1" };
        match field(request, "cmd").unwrap_or_default() {
            wire::SPAWN => self.take_spawn_piece(process, field(request, "piece").unwrap_or("")),
            wire::SHARE_FATE => self.fail_job(process, Failure::new(1, "")),
            wire::SUSPECT => {
                if let Some((job, rank)) = number("job").zip(number("rank")) {
                    self.suspect(process, JobId(job), rank as usize);
                }
                Ok(())
            }
            "publish_name" => {
                let is_new = !self.names.contains_key(service);
                let port = field(request, "port").unwrap_or_default();
                self.names.entry(service.into()).or_insert((process, port.into()));
                self.reply(process, &format!("publish_result {}", code(is_new)))
            }
            "unpublish_name" => {
                let was_there = self.names.remove(service).is_some();
                self.reply(process, &format!("unpublish_result {}", code(was_there)))
            }
            _ => {
                let port = self.names.get(service).map(|(_, port)| format!("port={port} rc=0"));
                self.reply(
                    process,
                    &format!("lookup_result {}", port.as_deref().unwrap_or("rc=-1")),
                )
            }
        }
    }

    fn take_spawn_piece(&mut self, process: usize, piece: &str) -> Result<(), Failure> {
        let mut bytes = self.partial_spawns.remove(&process).unwrap_or_default();
        let place = wire::append(piece, &mut bytes);
        bytes.truncate(LONGEST_SPAWN);
        if let Some(Piece::More) = place {
            self.partial_spawns.insert(process, bytes);
            return Ok(());
        }
        match place.filter(|_| bytes.len() < LONGEST_SPAWN).and(Spawn::from_bytes(&bytes)) {
            Some(spawn) => self.spawn(process, spawn),
            None => self.answer_spawn(process, Err("the arguments are too long".into())),
        }
    }
}
