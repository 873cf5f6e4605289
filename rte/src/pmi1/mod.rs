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

mod encoding;
mod inquiry;
mod socket;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::process;
use std::sync::{Mutex, PoisonError};

use crate::config::number;
use crate::wire::{self, field};
use crate::{Error, Inquirer, Rank, Rte, machine};

const REQUEST_LIMIT: usize = 1023;

pub(crate) struct Pmi1 {
    rank: Rank,
    size: u32,
    crowded: bool,
    link: Link,
    /// The name of the job's key-value space.
    space: String,
    longest_key: usize,
    longest_value: usize,
    may_be_asked: bool,
}

struct Link {
    /// Outside the lock, so that an abort can pass a thread that waits in a fence.
    requests: UnixStream,
    /// Locked from a request until its reply.
    replies: Mutex<BufReader<UnixStream>>,
}

impl Link {
    /// Sends a request and returns the reply, which is an `expected` but may report a failure.
    fn exchange(&self, request: &str, expected: &'static str) -> Result<String, Error> {
        let mut replies = self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        socket::send_line(&self.requests, request)?;
        let mut reply = String::new();
        // The launcher repeats a question that is passed over here.
        while replies.by_ref().take(wire::LINE_LIMIT as u64).read_line(&mut reply)? > 0
            && field(&reply, "cmd") == Some(wire::ASK)
        {
            reply.clear();
        }
        if reply.is_empty() {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        if reply.pop() != Some('\n') || field(&reply, "cmd") != Some(expected) {
            return Err(Error::Protocol { expected, reply });
        }
        Ok(reply)
    }

    fn call(&self, request: &str, expected: &'static str) -> Result<String, Error> {
        let reply = self.exchange(request, expected)?;
        if succeeded(&reply) { Ok(reply) } else { Err(Error::Protocol { expected, reply }) }
    }
}

fn succeeded(reply: &str) -> bool {
    field(reply, "rc").is_none_or(|code| code == "0")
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
            None => {
                let nodes = number("SLURM_STEP_NUM_NODES").unwrap_or(1).max(1);
                machine::crowded_by(number("MPI_LOCALNRANKS").unwrap_or(size.div_ceil(nodes)))
            }
        };
        Self::greet(socket::inherit()?, Rank(rank), size, crowded)
    }

    fn greet(stream: UnixStream, rank: Rank, size: u32, crowded: bool) -> Result<Self, Error> {
        let replies = Mutex::new(BufReader::new(stream.try_clone()?));
        let link = Link { requests: stream, replies };
        link.call("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init")?;

        let maxes = link.call("cmd=get_maxes", "maxes")?;
        // The limits count a C string's terminator.
        let limit = |name| field(&maxes, name)?.parse::<usize>().ok()?.checked_sub(1);
        let reply = link.call("cmd=get_my_kvsname", "my_kvsname")?;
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
            may_be_asked: field(&maxes, wire::INQUIRIES).is_some(),
        })
    }

    fn key(&self, owner: Rank, key: &str, piece: usize) -> Result<String, Error> {
        let full = encoding::key(owner, key, piece);
        if full.len() > self.longest_key { Err(Error::KeyTooLong(key.into())) } else { Ok(full) }
    }
}

impl Rte for Pmi1 {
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

    fn program(&self) -> Option<u32> {
        field(&self.link.call("cmd=get_appnum", "appnum").ok()?, "appnum")?.parse().ok()
    }

    fn inquirer(&self) -> Option<&dyn Inquirer> {
        self.may_be_asked.then_some(&self.link)
    }

    fn fence(&self) -> Result<(), Error> {
        self.link.call("cmd=barrier_in", "barrier_out").map(drop)
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        let mut value = Vec::new();
        let mut index = 0;
        loop {
            let request =
                format!("cmd=get kvsname={} key={}", self.space, self.key(peer, key, index)?);
            let reply = self.link.exchange(&request, "get_result")?;
            let Some(piece) = field(&reply, "value").filter(|_| succeeded(&reply)) else {
                return Err(Error::Missing { peer, key: key.into() });
            };
            match encoding::append(piece, &mut value) {
                Some(encoding::Piece::Last) => return Ok(value),
                Some(encoding::Piece::More) => index += 1,
                None => {
                    return Err(Error::Protocol { expected: "get_result", reply });
                }
            }
        }
    }

    fn finalize(&self) -> Result<(), Error> {
        self.link.call("cmd=finalize", "finalize_ack").map(drop)
    }

    fn abort(&self, status: i32) -> ! {
        // If the launcher has gone there is nobody to tell.
        let _ = socket::send_line(&self.link.requests, &format!("cmd=abort exitcode={status}"));
        process::exit(wire::exit_status(status).into())
    }

    fn crowded(&self) -> bool {
        self.crowded
    }
}
