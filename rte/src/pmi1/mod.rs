//! The `pmi1` component: a client of the PMI-1 wire protocol.
//!
//! ```text
//! rank                                        launcher
//!  | cmd=init pmi_version=1 pmi_subversion=1 --> |
//!  | <-- cmd=response_to_init rc=0               |
//!  | cmd=get_maxes -->          <-- cmd=maxes keylen_max=.. vallen_max=..
//!  | cmd=get_my_kvsname -->     <-- cmd=my_kvsname kvsname=..
//!  | cmd=put kvsname=.. key=.. value=.. -->    <-- cmd=put_result rc=0
//!  | cmd=barrier_in -->         <-- cmd=barrier_out         (once all have entered)
//!  | cmd=get kvsname=.. key=.. -->             <-- cmd=get_result rc=0 value=..
//!  | cmd=finalize -->           <-- cmd=finalize_ack
//!  | cmd=abort exitcode=.. -->                              (no reply)
//! ```
//!
//! Each request is one `write` of less than 1,024 bytes, because Slurm reads only once.
//! Ironrail's launcher [adds a few commands](wire::EXTENSIONS), shows a put at once, and takes requests
//! during a barrier.

mod dynamic;
mod inquiry;
mod link;
mod socket;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use self::link::{Link, succeeded};
use crate::environment::number;
use crate::wire::{self, field};
use crate::{
    Error, Inquirer, JobId, Overseer, Rank, Rte, Spawn, crash, encoding, exit_after_abort, machine,
};

const REQUEST_LIMIT: usize = 1023;
const INIT: &str = "cmd=init pmi_version=1 pmi_subversion=1";

pub(crate) struct Pmi1 {
    rank: Rank,
    size: u32,
    crowded: bool,
    link: Link,
    /// The name of the job's key-value space.
    space: String,
    longest_key: usize,
    longest_value: usize,
    /// Whether the launcher is Ironrail's.
    has_extensions: bool,
    /// Held by the thread whose spawn is under way.
    spawning: Mutex<()>,
}

/// The count of the job's ranks on this host, or under Slurm the average of its hosts.
fn local_size(size: u32) -> u32 {
    let nodes = number("SLURM_STEP_NUM_NODES").unwrap_or(1).max(1);
    number(wire::LOCAL_SIZE).unwrap_or(size.div_ceil(nodes))
}

impl Pmi1 {
    pub(crate) fn from_environment() -> Result<Self, Error> {
        let (rank, size) = match (number(wire::RANK), number(wire::SIZE)) {
            (Some(rank), Some(size)) if rank < size => (rank, size),
            _ => {
                let why = "PMI_FD is set, but PMI_RANK and PMI_SIZE do not name a rank of a job";
                return Err(Error::Environment(why.into()));
            }
        };
        let crowded = match number(wire::CROWDED) {
            Some(flag) => flag != 0,
            None => machine::crowded_by(local_size(size)),
        };
        Self::greet(socket::inherit()?, Rank(rank), size, crowded).inspect(Self::notify_of_crash)
    }

    fn notify_of_crash(&self) {
        crash::notify(self.has_extensions.then(|| self.link.requests.as_raw_fd()));
    }

    pub(crate) fn greet(
        stream: UnixStream,
        rank: Rank,
        size: u32,
        crowded: bool,
    ) -> Result<Self, Error> {
        let link = Link::new(stream)?;
        link.call(INIT, "response_to_init")?;

        let maxes = link.call("cmd=get_maxes", "maxes")?;
        // The limits count a C string's terminator.
        let limit = |name| field(&maxes, name)?.parse::<usize>().ok()?.checked_sub(1);
        let accepted = field(&maxes, wire::EXTENSIONS).map(|_| format!(" {}=1", wire::EXTENSIONS));
        let reply = link
            .call(&format!("cmd=get_my_kvsname{}", accepted.unwrap_or_default()), "my_kvsname")?;
        let Some(space) = field(&reply, "kvsname").map(str::to_owned) else {
            return Err(Error::Protocol { expected: "my_kvsname", reply });
        };
        let longest_key = limit("keylen_max").unwrap_or(0).min(63);
        let overhead = "cmd=put kvsname= key= value=\n".len() + space.len() + longest_key;
        let room = REQUEST_LIMIT.saturating_sub(overhead);
        let longest_value = limit("vallen_max").unwrap_or(0).min(room);
        if longest_key == 0 || longest_value < encoding::SHORTEST_PIECE {
            return Err(Error::Protocol { expected: "maxes", reply: maxes });
        }
        Ok(Self {
            rank,
            size,
            crowded,
            link,
            space,
            longest_key,
            longest_value,
            has_extensions: field(&maxes, wire::EXTENSIONS).is_some(),
            spawning: Mutex::default(),
        })
    }

    fn key(&self, owner: Rank, key: &str, piece: usize) -> Result<String, Error> {
        let full = encoding::key(owner, key, piece);
        if full.len() > self.longest_key { Err(Error::KeyTooLong(key.into())) } else { Ok(full) }
    }

    /// `fields` end each request.
    fn fetch(&self, peer: Rank, key: &str, fields: &str) -> Result<Option<Vec<u8>>, Error> {
        let mut value = Vec::new();
        let mut index = 0;
        loop {
            let key = self.key(peer, key, index)?;
            let request = format!("cmd=get kvsname={} key={key}{fields}", self.space);
            let reply = self.link.exchange(&request, "get_result")?;
            let Some(piece) = field(&reply, "value").filter(|_| succeeded(&reply)) else {
                return Ok(None);
            };
            match encoding::append(piece, &mut value) {
                Some(encoding::Piece::Last) => return Ok(Some(value)),
                Some(encoding::Piece::More) => index += 1,
                None => {
                    return Err(Error::Protocol { expected: "get_result", reply });
                }
            }
        }
    }
}

impl Drop for Pmi1 {
    fn drop(&mut self) {
        crash::notify(None);
    }
}

impl Rte for Pmi1 {
    fn is_listed(&self) -> bool {
        true
    }

    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        for (index, piece) in encoding::pieces(value, self.longest_value).enumerate() {
            let key = self.key(self.rank, key, index)?;
            let request = format!("cmd=put kvsname={} key={key} value={piece}", self.space);
            self.link.call(&request, "put_result")?;
        }
        Ok(())
    }

    fn job(&self) -> JobId {
        JobId::named(self.space.as_bytes())
    }

    fn program(&self) -> Option<u32> {
        field(&self.link.call("cmd=get_appnum", "appnum").ok()?, "appnum")?.parse().ok()
    }

    fn place_on_host(&self) -> Option<(u32, u32)> {
        let rank = number(wire::LOCAL_RANK).or_else(|| number("SLURM_LOCALID"));
        let rank = rank.filter(|&rank| rank < self.size)?;
        Some((rank, local_size(self.size).max(rank + 1)))
    }

    fn inquirer(&self) -> Option<&dyn Inquirer> {
        self.has_extensions.then_some(&self.link)
    }

    fn overseer(&self) -> Option<&dyn Overseer> {
        self.has_extensions.then_some(&self.link)
    }

    fn spawn(&self, spawn: &Spawn) -> Result<Vec<u32>, Error> {
        self.request_spawn(spawn)
    }

    fn parent_port(&self) -> Option<String> {
        self.find_parent_port()
    }

    fn universe_size(&self) -> Option<u32> {
        field(&self.link.call("cmd=get_universe_size", "universe_size").ok()?, "size")?.parse().ok()
    }

    fn fence(&self) -> Result<(), Error> {
        self.link.barrier("cmd=barrier_in")
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        self.fetch(peer, key, "")?.ok_or_else(|| Error::Missing { peer, key: key.into() })
    }

    fn serves_subgroups(&self) -> bool {
        self.has_extensions
    }

    fn try_get(&self, peer: Rank, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.fetch(peer, key, &format!(" {}={peer}", wire::AWAITS))
    }

    /// Our launcher knows which ranks have met.
    fn leave(&self, _: Option<&BTreeSet<Vec<Rank>>>) -> Result<(), Error> {
        if self.has_extensions {
            self.link.barrier(&format!("cmd={}", wire::LEAVE))
        } else {
            self.fence()
        }
    }

    fn rejoin(&self) -> Result<(), Error> {
        // Hydra and Slurm close the socket after `finalize`.
        if !self.has_extensions {
            return Err(Error::NoReturn);
        }
        self.link
            .call(&format!("{INIT} {}=1", wire::AGAIN), "response_to_init")
            .map(|_| self.notify_of_crash())
    }

    fn has_own_launcher(&self) -> bool {
        self.has_extensions
    }

    fn report_in_use(&self, is_in_use: bool) -> Result<(), Error> {
        if !self.has_extensions {
            return Ok(());
        }
        let request = format!("cmd={} open={}", wire::IN_USE, u8::from(is_in_use));
        self.link.call(&request, wire::IN_USE).map(drop)
    }

    fn finalize(&self) -> Result<(), Error> {
        crash::notify(None);
        self.link.call("cmd=finalize", "finalize_ack").map(drop)
    }

    fn abort(&self, status: i32) -> ! {
        // If the launcher has gone there is nobody to tell.
        let _ = socket::send_line(&self.link.requests, &format!("cmd=abort exitcode={status}"));
        exit_after_abort(status)
    }

    fn crowded(&self) -> bool {
        self.crowded
    }
}
