//! The run-time environment: who this rank is, and how it learns its peers' addresses.
//!
//! An [`Rte`] is a key-value store with a barrier. [`Config`] opens the one that fits how the
//! process was started: `pmi1` or `pmix` under a launcher, `single` without. [`in_process`] makes a job of
//! threads, and an embedding program may implement the trait itself. This crate
//! uses only `mca`.
//!
//! ```
//! use ironrail_rte::Rank;
//!
//! std::thread::scope(|threads| {
//!     for rte in ironrail_rte::in_process(2) {
//!         threads.spawn(move || {
//!             let Rank(me) = rte.rank();
//!             rte.put("address", &[me as u8]).unwrap();
//!             rte.fence().unwrap();
//!             assert_eq!(rte.get(Rank(1 - me), "address").unwrap(), [1 - me as u8]);
//!         });
//!     }
//! });
//! ```

mod config;
mod crash;
mod encoding;
mod environment;
#[doc(hidden)]
pub mod inspection;
mod local;
mod machine;
#[doc(hidden)]
pub mod plm;
mod pmi1;
mod pmix;
mod processes;
mod singleton;
mod spawn;
pub mod topology;
mod warning;
#[doc(hidden)]
pub mod wire;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{fmt, io};

pub use config::{Config, announced_size, launched};
pub use crash::unblock_faults;
pub use local::in_process;
pub use machine::{host_name, usable_cpus};
pub use processes::{JobId, ProcessName, ProcessTable};
pub use spawn::{Spawn, SpawnedProgram};
#[doc(hidden)]
pub use warning::{warn, warn_once};

/// A process's place in the job, counted from 0. Past the job's size, it is the local number that a
/// [`ProcessTable`] gives to a process of another job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank(pub u32);

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One rank's link to the rest of its job.
pub trait Rte: Send + Sync {
    /// This rank.
    fn rank(&self) -> Rank;

    /// The number of ranks in the job.
    fn size(&self) -> u32;

    /// The job's id, which is the same on all its ranks. Jobs that are to meet need different ones.
    fn job(&self) -> JobId {
        JobId(0)
    }

    /// Publishes any bytes under a key of this rank's own. Peers can read them after the next
    /// [`fence`](Self::fence). Put each key once, and keep it within 32 letters, digits, `.`, `-`
    /// and `_`: some launchers allow no more.
    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error>;

    /// Waits until every rank has called this.
    fn fence(&self) -> Result<(), Error>;

    /// What `peer` put under `key` before the last fence, or [`Error::Missing`]. A launcher may take long to
    /// say that a key is missing.
    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error>;

    /// Says that this rank is ending in good order. It does not wait for the others.
    fn finalize(&self) -> Result<(), Error>;

    /// Ends the whole job with this status, even while another thread waits in a fence.
    fn abort(&self, status: i32) -> !;

    /// Whether the ranks on this machine outnumber its usable CPUs, so that none should spin.
    fn crowded(&self) -> bool;

    /// This rank's number among the job's ranks on its host, and their count, if the launcher says.
    fn place_on_host(&self) -> Option<(u32, u32)> {
        None
    }

    /// Whether this rank is a process that a launcher has started, which `ironrail ps` should list.
    fn is_listed(&self) -> bool {
        false
    }

    /// The launcher, if it may ask what this rank is waiting for.
    fn inquirer(&self) -> Option<&dyn Inquirer> {
        None
    }

    /// Which of the job's programs this rank runs, counted from 0, if the launcher says.
    fn program(&self) -> Option<u32> {
        None
    }

    /// Whether some ranks can meet without the rest: [`try_get`](Self::try_get) then needs no fence, and
    /// [`leave`](Self::leave) heeds its groups.
    fn serves_subgroups(&self) -> bool {
        false
    }

    /// Lets peers read, by [`try_get`](Self::try_get), what this rank has put.
    fn commit(&self) -> Result<(), Error> {
        Ok(())
    }

    /// What `peer` has put and committed, or `None` if it has yet to. It may wait for that.
    fn try_get(&self, peer: Rank, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.get(peer, key).map(Some)
    }

    /// The last fence, after which no rank looks up another's keys. If this rank has met only some
    /// groups, each in ascending order, it need wait only for those. Their members name them too.
    fn leave(&self, _groups: Option<&BTreeSet<Vec<Rank>>>) -> Result<(), Error> {
        self.fence()
    }

    /// Joins the job again after [`finalize`](Self::finalize), with none of the old keys.
    fn rejoin(&self) -> Result<(), Error> {
        Err(Error::NoReturn)
    }

    /// Whether the launcher is Ironrail's, with which [`rejoin`](Self::rejoin) always works.
    fn has_own_launcher(&self) -> bool {
        false
    }

    /// Tells the launcher whether a session or the world model is open, so that it can judge an exit
    /// that runs no exit handlers.
    fn report_in_use(&self, _is_in_use: bool) -> Result<(), Error> {
        Ok(())
    }

    /// Starts another job, and returns the number of ranks of each of its programs.
    fn spawn(&self, _spawn: &Spawn) -> Result<Vec<u32>, Error> {
        Err(Error::Spawn("this job's launcher cannot start processes".into()))
    }

    /// The [port](Spawn::port) of the job that has spawned this one, if one has.
    fn parent_port(&self) -> Option<String> {
        None
    }

    /// How many processes can usefully run in all, if the launcher says.
    fn universe_size(&self) -> Option<u32> {
        None
    }

    /// The launcher, if it looks after all the jobs that it has started.
    fn overseer(&self) -> Option<&dyn Overseer> {
        None
    }
}

static ABORTING: AtomicBool = AtomicBool::new(false);

/// Whether the process is exiting because it has aborted its job. Exit handlers still run then.
pub fn is_aborting() -> bool {
    ABORTING.load(Acquire)
}

fn exit_after_abort(status: i32) -> ! {
    ABORTING.store(true, Release);
    std::process::exit(wire::exit_status(status).into())
}

/// A launcher that may ask what this rank is waiting for.
pub trait Inquirer {
    /// Says that this rank will answer.
    fn announce(&self);

    /// Becomes readable when there may be a question.
    fn descriptor(&self) -> std::os::fd::BorrowedFd<'_>;

    /// Takes a question if there is one. `None` if the launcher has gone.
    fn has_asked(&self) -> Option<bool>;

    /// Gives lines about this rank, and the ranks that it waits for.
    fn answer(&self, lines: &[String], awaited: &[Rank]);
}

/// A launcher that announces the deaths of processes to all its jobs, and keeps the
/// names that they publish. It speaks through the [`Inquirer`]'s connection.
pub trait Overseer {
    /// Says that this rank is about to abort only because a job that it is connected to has failed.
    fn share_fate(&self);

    /// Says that the link to a process is lost. The launcher ends that process, or else this one, and announces
    /// the death.
    fn suspect(&self, job: JobId, rank: Rank);

    /// Becomes readable when another thread has read the notice of a death.
    fn death_descriptor(&self) -> std::os::fd::BorrowedFd<'_>;

    /// The processes whose deaths have been announced since the last call.
    fn take_deaths(&self) -> Vec<(JobId, Rank)>;

    /// Returns false if the name is taken.
    fn publish(&self, service: &[u8], port: &[u8]) -> Result<bool, Error>;

    /// Returns false if the name was not published.
    fn unpublish(&self, service: &[u8]) -> Result<bool, Error>;

    /// The port that is published under a name.
    fn look_up(&self, service: &[u8]) -> Result<Option<Vec<u8>>, Error>;
}

/// A failure to join the job, or to talk to it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The process was started by a launcher that no allowed component can talk to.
    #[error(
        "started by a launcher that offers neither PMI-1 nor PMIx, or not one that the `rte` parameter \
         allows ({0} is set); use `ironrail run`, Hydra's or Open MPI's mpiexec, or `srun --mpi=pmi2`"
    )]
    ForeignLauncher(&'static str),
    /// The `rte` parameter leaves no component that can run.
    #[error(
        "the `rte` parameter leaves no usable component; without a launcher it must allow `single`"
    )]
    NoComponent,
    /// The launcher's variables do not describe a connection that this process can use.
    #[error("cannot join the job: {0}")]
    Environment(String),
    /// The connection to the launcher broke.
    #[error("lost the connection to the launcher: {0}")]
    Connection(#[from] io::Error),
    /// The launcher refused a request, or answered out of turn.
    #[error("the launcher answered `{reply}` where `{expected}` was due")]
    Protocol {
        /// The reply that was due.
        expected: &'static str,
        /// The one that came.
        reply: String,
    },
    /// A key is longer than the launcher allows.
    #[error("the key `{0}` is too long for the launcher; use at most 32 letters and digits")]
    KeyTooLong(String),
    /// The peer put nothing under the key.
    #[error("rank {peer} published nothing under `{key}`")]
    Missing {
        /// The rank that was asked about.
        peer: Rank,
        /// The key.
        key: String,
    },
    /// A fence can never complete, because this rank has gone.
    #[error("rank {0} left the job while others were waiting for it")]
    Left(Rank),
    /// The process has left its job, and the launcher cannot take it back.
    #[error(
        "this launcher does not take a process back after MPI_Finalize; open a session on some rank \
         before that, or use `ironrail run` or a PMIx launcher"
    )]
    NoReturn,
    /// Processes could not be started.
    #[error("{0}")]
    Spawn(String),
    /// A [`ProcessTable`] is full.
    #[error("a rank can know at most 2^31 processes")]
    TooManyProcesses,
    /// A failure in an embedding program's own [`Rte`].
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}
