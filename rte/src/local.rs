//! Jobs that live inside one process: the `single` component, and ranks that are threads.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::{Error, JobId, Rank, Rte, exit_after_abort, usable_cpus};

/// A job of `size` ranks inside this process, one for each thread that takes one.
///
/// [`Rte::abort`] panics instead of ending the process. Once a rank has aborted, finalised or
/// been dropped, a fence that it has not entered fails instead of waiting for ever.
pub fn in_process(size: u32) -> Vec<Arc<dyn Rte>> {
    let job = Job::new(size, false);
    (0..size).map(|rank| Arc::new(Local { job: job.clone(), rank: Rank(rank) }) as _).collect()
}

pub(crate) fn single() -> Arc<dyn Rte> {
    Arc::new(Local { job: Job::new(1, true), rank: Rank(0) })
}

struct Job {
    id: JobId,
    size: u32,
    owns_process: bool,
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
    fn new(size: u32, owns_process: bool) -> Arc<Self> {
        Arc::new(Self {
            id: JobId::random(),
            size,
            owns_process,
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
        Ok(())
    }

    fn abort(&self, status: i32) -> ! {
        if self.job.owns_process {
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
        Ok(())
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
