//! Jobs that live inside one process: the `single` component, and ranks that are threads.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::pmi1::Pmi1;
use crate::singleton::Singleton;
use crate::{Error, Inquirer, JobId, Overseer, Rank, Rte, Spawn, exit_after_abort, usable_cpus};

/// A job of `size` ranks inside this process, one for each thread that takes one.
///
/// [`Rte::abort`] panics instead of ending the process. Once a rank has aborted, finalised or
/// been dropped, a fence that it has not entered fails instead of waiting for ever.
pub fn in_process(size: u32) -> Vec<Arc<dyn Rte>> {
    let job = Job::new(size, None);
    (0..size).map(|rank| Arc::new(Local { job: job.clone(), rank: Rank(rank) }) as _).collect()
}

pub(crate) fn single(singleton: Singleton) -> Arc<dyn Rte> {
    Arc::new(Local { job: Job::new(1, Some(singleton)), rank: Rank(0) })
}

struct Job {
    id: JobId,
    size: u32,
    /// `None` unless the job is the whole process.
    singleton: Option<Singleton>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    values: HashMap<(Rank, String), Vec<u8>>,
    fences_done: u64,
    waiting: u32,
    left: Option<Rank>,
}

impl Job {
    fn new(size: u32, singleton: Option<Singleton>) -> Arc<Self> {
        Arc::new(Self {
            id: JobId::random(),
            size,
            singleton,
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }
}

struct Local {
    job: Arc<Job>,
    rank: Rank,
}

impl Local {
    fn state(&self) -> MutexGuard<'_, State> {
        self.job.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn launcher(&self) -> Option<&Pmi1> {
        self.job.singleton.as_ref()?.launcher.get()
    }

    fn mark_as_gone(&self) {
        self.state().left.get_or_insert(self.rank);
        self.job.changed.notify_all();
    }
}

impl Rte for Local {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> u32 {
        self.job.size
    }

    fn job(&self) -> JobId {
        self.job.id
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        self.state().values.insert((self.rank, key.into()), value.into());
        Ok(())
    }

    fn fence(&self) -> Result<(), Error> {
        let mut state = self.state();
        if let Some(rank) = state.left {
            return Err(Error::Left(rank));
        }
        let this_fence = state.fences_done;
        state.waiting += 1;
        if state.waiting == self.job.size {
            state.waiting = 0;
            state.fences_done += 1;
            self.job.changed.notify_all();
        }
        while state.fences_done == this_fence {
            if let Some(rank) = state.left {
                return Err(Error::Left(rank));
            }
            state = self.job.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        Ok(())
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        let value = self.state().values.get(&(peer, key.into())).cloned();
        value.ok_or_else(|| Error::Missing { peer, key: key.into() })
    }

    fn finalize(&self) -> Result<(), Error> {
        self.mark_as_gone();
        self.launcher().map_or(Ok(()), Pmi1::finalize)
    }

    fn abort(&self, status: i32) -> ! {
        if let Some(launcher) = self.launcher() {
            launcher.abort(status);
        } else if self.job.singleton.is_some() {
            exit_after_abort(status);
        }
        self.mark_as_gone();
        panic!("rank {} aborted the job with status {status}", self.rank);
    }

    fn rejoin(&self) -> Result<(), Error> {
        if self.job.size > 1 {
            return Err(Error::NoReturn);
        }
        *self.state() = State::default();
        self.launcher().map_or(Ok(()), Pmi1::rejoin)
    }

    fn report_in_use(&self, is_in_use: bool) -> Result<(), Error> {
        self.launcher().map_or(Ok(()), |launcher| launcher.report_in_use(is_in_use))
    }

    fn spawn(&self, spawn: &Spawn) -> Result<Vec<u32>, Error> {
        let refusal = || Error::Spawn("a job of threads cannot start processes".into());
        self.job.singleton.as_ref().ok_or_else(refusal)?.start(self.job.id)?.spawn(spawn)
    }

    fn universe_size(&self) -> Option<u32> {
        self.job.singleton.as_ref().map(|_| usable_cpus() as u32)
    }

    fn inquirer(&self) -> Option<&dyn Inquirer> {
        self.launcher()?.inquirer()
    }

    fn overseer(&self) -> Option<&dyn Overseer> {
        self.launcher()?.overseer()
    }

    fn crowded(&self) -> bool {
        self.job.size > 1 && self.job.size as usize > usable_cpus()
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.mark_as_gone();
    }
}
