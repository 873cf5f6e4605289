//! The `pmix` component, for Open MPI's `mpiexec` and `srun --mpi=pmix`.
//!
//! Fences carry no data, unless the library is old, the server is Slurm's, or `rte_pmix_collect` is set.
//! A get has the server fetch the key from its owner's host, which PMIx calls a direct modex.

mod library;

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use self::library::{Client, Found, NOT_FOUND, Program, TIMEOUT, WHOLE_JOB};
use crate::{Error, Rank, Rte, Spawn, SpawnedProgram, exit_after_abort, machine, wire};

/// The variable by which a PMIx server names the job.
pub(crate) const NAMESPACE: &str = "PMIX_NAMESPACE";
/// Holds the port of the job that has spawned this one.
const PARENT_PORT: &str = "IRONRAIL_PARENT_PORT";
/// Leads each value, because PMIx does not keep an empty one.
const MARK: u8 = 1;
/// The time between two looks for a peer's key.
const PAUSE: Duration = Duration::from_millis(10);
/// A fence that is made of keys has few steps, since another host may take seconds to notice a key that came late.
const FENCE_RADIX: u32 = 64;
/// Long enough for several of those delays.
const LINGER: Duration = Duration::from_secs(10);
/// How many seconds another host has to deliver a key.
const FETCH_LIMIT: c_int = 300;
/// An older server never fetches a rank's keys twice, so it misses those that were put after the first time.
const FIRST_VERSION_TO_REFETCH: u32 = 4;
/// How Slurm's jobs are named. Its server often misses the keys that a rank on another host has put after its first fence.
const SLURM: &[u8] = b"slurm.";

pub(crate) struct Pmix {
    client: Client,
    size: u32,
    crowded: bool,
    /// Whether each fence brings all keys to every host.
    collects: bool,
    /// How often this rank has joined again. The server keeps the old keys, so this is part of each.
    returns: AtomicU32,
    /// How many fences have been made of keys.
    fences: AtomicU32,
}

fn number(client: &Client, rank: u32, key: &CStr) -> Option<u32> {
    match client.get(rank, key) {
        Ok(Found::Number(number)) => Some(number),
        _ => None,
    }
}

impl Pmix {
    pub(crate) fn connect(library: &str, collects: bool) -> Result<Self, Error> {
        let client = Client::connect(library).map_err(|why| {
            Error::Environment(format!(
                "the launcher speaks PMIx, but {why}; set rte_pmix_library to the launcher's libpmix.so.2"
            ))
        })?;
        let size =
            number(&client, WHOLE_JOB, c"pmix.job.size").filter(|&size| client.rank() < size);
        let size =
            size.ok_or_else(|| Error::Environment("PMIx gives no size for the job".into()))?;
        let neighbours = number(&client, WHOLE_JOB, c"pmix.local.size").unwrap_or(size);
        Ok(Self {
            collects: collects
                || client.namespace().starts_with(SLURM)
                || client.major_version() < Some(FIRST_VERSION_TO_REFETCH),
            client,
            size,
            crowded: machine::crowded_by(neighbours),
            returns: AtomicU32::new(0),
            fences: AtomicU32::new(0),
        })
    }

    fn has_returned(&self) -> bool {
        self.returns.load(Relaxed) > 0
    }

    /// In place of a fence. The server counts a rank that has once finalized as gone, and may end a fence
    /// without it.
    fn meet_by_key(&self, key: &str, peers: impl Iterator<Item = Rank>) -> Result<(), Error> {
        self.put(key, b"").and_then(|()| self.commit())?;
        for peer in peers {
            while self.try_get(peer, key)?.is_none() {
                thread::sleep(PAUSE);
            }
        }
        Ok(())
    }

    /// For each step of a fence that is made of keys, how far below this rank are those that it waits for. Each step
    /// multiplies the number of ranks that are known to have come.
    fn fence_steps(&self) -> impl Iterator<Item = impl Iterator<Item = u32>> {
        let size = self.size;
        let strides = (0..).map_while(|step| FENCE_RADIX.checked_pow(step));
        strides.take_while(move |&stride| stride < size).map(move |stride| {
            (stride..size).step_by(stride as usize).take(FENCE_RADIX as usize - 1)
        })
    }

    fn rank_after(&self, distance: u32) -> Rank {
        let rank = (u64::from(self.client.rank()) + u64::from(distance)) % u64::from(self.size);
        Rank(rank as u32)
    }

    /// Waits until the readers of this rank's last keys have them, since other hosts cannot fetch those of a rank
    /// that has exited. For that reason a reader's own word may never come, so the wait has a limit.
    fn linger(&self, readers: impl Iterator<Item = Rank>) -> Result<(), Error> {
        self.put("done", b"").and_then(|()| self.commit())?;
        let (key, deadline) = (self.full_key("done"), Instant::now() + LINGER);
        for reader in readers {
            while let seconds @ 1.. = deadline.saturating_duration_since(Instant::now()).as_secs()
                && self.client.fetch_within(reader.0, &key, seconds as c_int).is_err()
            {
                thread::sleep(PAUSE);
            }
        }
        Ok(())
    }

    fn full_key(&self, key: &str) -> CString {
        let full = format!("ironrail.{}.{}", self.returns.load(Relaxed), key.escape_default());
        CString::new(full).expect("a NUL has been escaped")
    }

    fn value(&self, found: Result<Found, c_int>) -> Result<Option<Vec<u8>>, Error> {
        match found {
            Ok(Found::Bytes(bytes)) if bytes.first() == Some(&MARK) => {
                Ok(Some(bytes[1..].to_vec()))
            }
            Ok(_) | Err(NOT_FOUND | TIMEOUT) => Ok(None),
            Err(status) => Err(self.failure("PMIx_Get", status)),
        }
    }

    fn failure(&self, call: &str, status: c_int) -> Error {
        Error::Other(format!("{call} gave {}", self.client.describe(status)).into())
    }
}

impl Rte for Pmix {
    fn is_listed(&self) -> bool {
        true
    }

    fn rank(&self) -> Rank {
        Rank(self.client.rank())
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        let outcome = self.client.put(&self.full_key(key), &[&[MARK], value].concat());
        outcome.map_err(|status| self.failure("PMIx_Put", status))
    }

    fn fence(&self) -> Result<(), Error> {
        if self.has_returned() {
            let fence = self.fences.fetch_add(1, Relaxed);
            return self.fence_steps().enumerate().try_for_each(|(step, distances)| {
                let lower = distances.map(|distance| self.rank_after(self.size - distance));
                self.meet_by_key(&format!("fence.{fence}.{step}"), lower)
            });
        }
        self.client.fence(self.collects).map_err(|status| self.failure("PMIx_Fence", status))
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        let value =
            self.value(self.client.fetch_within(peer.0, &self.full_key(key), FETCH_LIMIT))?;
        value.ok_or_else(|| Error::Missing { peer, key: key.into() })
    }

    fn serves_subgroups(&self) -> bool {
        true
    }

    /// All ranks take their groups in one order, so no two fences wait for each other.
    fn leave(&self, groups: Option<&BTreeSet<Vec<Rank>>>) -> Result<(), Error> {
        let Some(groups) = groups else {
            self.fence()?;
            let readers = self.fence_steps().flatten().map(|distance| self.rank_after(distance));
            return if self.has_returned() { self.linger(readers) } else { Ok(()) };
        };
        if self.has_returned() {
            let members = || groups.iter().flatten().copied();
            return self.meet_by_key("left", members()).and_then(|()| self.linger(members()));
        }
        let fence = |group: &Vec<Rank>| self.client.fence_among(group.iter().map(|rank| rank.0));
        groups.iter().try_for_each(fence).map_err(|status| self.failure("PMIx_Fence", status))
    }

    fn commit(&self) -> Result<(), Error> {
        self.client.commit().map_err(|status| self.failure("PMIx_Commit", status))
    }

    fn try_get(&self, peer: Rank, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.value(self.client.fetch(peer.0, &self.full_key(key)))
    }

    fn rejoin(&self) -> Result<(), Error> {
        self.returns.fetch_add(1, Relaxed);
        self.fences.store(0, Relaxed);
        self.client.reconnect().map_err(|status| self.failure("PMIx_Init", status))
    }

    fn finalize(&self) -> Result<(), Error> {
        self.client.finalize().map_err(|status| self.failure("PMIx_Finalize", status))
    }

    fn abort(&self, status: i32) -> ! {
        let status = wire::exit_status(status).into();
        self.client.abort(status);
        exit_after_abort(status)
    }

    fn crowded(&self) -> bool {
        self.crowded
    }

    fn place_on_host(&self) -> Option<(u32, u32)> {
        let rank = number(&self.client, self.client.rank(), c"pmix.lrank")?;
        Some((rank, number(&self.client, WHOLE_JOB, c"pmix.local.size")?.max(rank + 1)))
    }

    fn spawn(&self, spawn: &Spawn) -> Result<Vec<u32>, Error> {
        let text = |word: &OsStr| CString::new(word.as_bytes()).unwrap_or_default();
        let describe = |program: &SpawnedProgram| {
            let options = [
                ("pmix.host", program.hosts.as_ref()),
                ("pmix.hostfile", program.hostfile.as_ref()),
            ];
            let options = options.into_iter().map(|(key, value)| (key, text(value)));
            Program {
                command: program.command.iter().map(|word| text(word)).collect(),
                variable: text(format!("{PARENT_PORT}={}", spawn.port).as_ref()),
                directory: text(program.directory.as_ref()),
                ranks: program.most() as c_int,
                options: options.filter(|(_, value)| !value.is_empty()).collect(),
            }
        };
        let programs: Vec<_> = spawn.programs.iter().map(describe).collect();
        let refusal = |status| Error::Spawn(self.failure("PMIx_Spawn", status).to_string());
        self.client.spawn(&programs).map_err(refusal)?;
        Ok(spawn.programs.iter().map(SpawnedProgram::most).collect())
    }

    fn parent_port(&self) -> Option<String> {
        // A launcher that such a rank starts passes the variable on.
        let is_spawned = |rank| self.client.get(rank, c"pmix.parent").is_ok();
        let port = std::env::var(PARENT_PORT).ok();
        port.filter(|_| is_spawned(self.client.rank()) || is_spawned(WHOLE_JOB))
    }

    fn universe_size(&self) -> Option<u32> {
        number(&self.client, WHOLE_JOB, c"pmix.univ.size")
    }

    fn job(&self) -> crate::JobId {
        crate::JobId::named(self.client.namespace())
    }

    fn program(&self) -> Option<u32> {
        number(&self.client, self.client.rank(), c"pmix.appnum")
    }
}
