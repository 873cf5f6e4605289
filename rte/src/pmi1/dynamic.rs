//! Spawning, and what Ironrail's launcher does for jobs that change.
//!
//! ```text
//! rank                                        launcher
//!  | mcmd=spawn ... endcmd -->                   |   for each program; Ironrail's takes ironrail_spawn instead
//!  |                        <-- cmd=spawn_result |
//!  | cmd=ironrail_share_fate, _suspect -->       |   no reply
//!  |                       <-- cmd=ironrail_died |   at any time
//!  | cmd=publish_name, unpublish_name, lookup_name -->    <-- the result
//! ```

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::PoisonError;

use super::link::{Late, Link, succeeded};
use super::{Pmi1, REQUEST_LIMIT, socket};
use crate::wire::{self, decode, encode, field};
use crate::{Error, JobId, Overseer, Rank, Spawn, SpawnedProgram};

impl Pmi1 {
    pub(super) fn request_spawn(&self, spawn: &Spawn) -> Result<Vec<u32>, Error> {
        let _alone = self.spawning.lock().unwrap_or_else(PoisonError::into_inner);
        let lines = match self.has_extensions {
            true => wire::pieces(&spawn.to_bytes(), REQUEST_LIMIT - 64)
                .map(|piece| format!("cmd={} piece={piece}", wire::SPAWN))
                .collect(),
            false => standard_request(spawn)?,
        };
        lines.iter().try_for_each(|line| socket::send_line(&self.link.requests, line))?;
        let reply = self.link.await_reply(Late::Spawn)?;
        if !succeeded(&reply) {
            let why = field(&reply, "why").and_then(decode);
            let why = why.map(|why| String::from_utf8_lossy(&why).into());
            return Err(Error::Spawn(why.unwrap_or(format!("the launcher answered `{reply}`"))));
        }
        Ok(match field(&reply, "counts") {
            Some(counts) => counts.split(',').flat_map(str::parse).collect(),
            None => spawn.programs.iter().map(SpawnedProgram::most).collect(),
        })
    }

    pub(super) fn find_parent_port(&self) -> Option<String> {
        std::env::var_os(wire::SPAWNED).filter(|flag| flag == "1")?;
        let request = format!("cmd=get kvsname={} key={}", self.space, wire::PARENT_PORT);
        field(&self.link.call(&request, "get_result").ok()?, "value").map(String::from)
    }
}

/// One request of several lines for each program.
fn standard_request(spawn: &Spawn) -> Result<Vec<String>, Error> {
    let request = |(index, program): (usize, &SpawnedProgram)| {
        let text = |word: &std::ffi::OsStr| {
            let refusal = || Error::Spawn(format!("PMI-1 cannot pass on the word {word:?}"));
            word.to_str().filter(|word| !word.contains('\n')).map(String::from).ok_or_else(refusal)
        };
        let mut lines = vec![
            "mcmd=spawn".into(),
            format!("nprocs={}", program.most()),
            format!("execname={}", text(&program.command[0])?),
            format!("totspawns={}", spawn.programs.len()),
            format!("spawnssofar={}", index + 1),
        ];
        for (number, word) in program.command.iter().enumerate().skip(1) {
            lines.push(format!("arg{number}={}", text(word)?));
        }
        lines.push(format!("argcnt={}\npreput_num=1", program.command.len() - 1));
        lines.push(format!("preput_key_0={}\npreput_val_0={}", wire::PARENT_PORT, spawn.port));
        let mut keys = vec![
            ("wdir", program.directory.as_os_str()),
            ("hosts", program.hosts.as_ref()),
            ("hostfile", program.hostfile.as_os_str()),
        ];
        keys.retain(|(_, value)| !value.is_empty());
        lines.push(format!("info_num={}", keys.len()));
        for (number, (key, value)) in keys.into_iter().enumerate() {
            lines.push(format!("info_key_{number}={key}\ninfo_val_{number}={}", text(value)?));
        }
        Ok(lines.join("\n") + "\nendcmd")
    };
    spawn.programs.iter().enumerate().map(request).collect()
}

impl Overseer for Link {
    fn share_fate(&self) {
        self.say(wire::SHARE_FATE);
    }

    fn suspect(&self, JobId(job): JobId, rank: Rank) {
        self.say(&format!("{} job={job} rank={rank}", wire::SUSPECT));
    }

    fn death_descriptor(&self) -> BorrowedFd<'_> {
        self.bereaved.as_fd()
    }

    fn take_deaths(&self) -> Vec<(JobId, Rank)> {
        self.take_notices()
    }

    fn publish(&self, service: &[u8], port: &[u8]) -> Result<bool, Error> {
        let request = format!("cmd=publish_name service={} port={}", encode(service), encode(port));
        Ok(succeeded(&self.exchange(&request, "publish_result")?))
    }

    fn unpublish(&self, service: &[u8]) -> Result<bool, Error> {
        let request = format!("cmd=unpublish_name service={}", encode(service));
        Ok(succeeded(&self.exchange(&request, "unpublish_result")?))
    }

    fn look_up(&self, service: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let request = format!("cmd=lookup_name service={}", encode(service));
        Ok(field(&self.exchange(&request, "lookup_result")?, "port").and_then(decode))
    }
}
