//! Which epochs are open, and the calls that complete operations.
//!
//! Active-target epochs also need messages between the ranks, which are the caller's to send: a
//! barrier after [`Window::fence`], and one message each way between a start and a post.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use crate::locks::Turn;
use crate::targets::Target;
use crate::{Driver, Error, Osc, Result, Window};

/// This rank's access to the others.
#[derive(Default, PartialEq, Eq)]
pub(crate) enum Access {
    #[default]
    Closed,
    /// Inside a fence, which must not fail once the other ranks may have passed it.
    Fencing,
    /// After a fence. It becomes an epoch only with the first operation.
    Fenced,
    Started(Vec<u32>),
    /// So many targets are locked, or being locked or unlocked.
    Locks(usize),
    /// Whether the lock was really taken.
    LockedAll(bool),
}

#[derive(Default)]
pub(crate) struct Epochs {
    pub(crate) access: Access,
    /// Whether every target may be accessed.
    pub(crate) is_all_open: bool,
    /// Whether there has been an operation since the last fence.
    pub(crate) is_used: bool,
    is_posted: bool,
    pub(crate) turn: Turn,
}

impl Epochs {
    fn check_no_access(&self) -> Result<()> {
        Err(Error::Epoch(match self.access {
            Access::Closed => return Ok(()),
            Access::Fenced if !self.is_used => return Ok(()),
            Access::Fenced => {
                "operations since the last fence are still open; end them with a fence"
            }
            Access::Fencing => "another thread is in a fence on the window; wait for it",
            Access::Started(_) => "an epoch begun with start is still open; end it with complete",
            Access::Locks(_) => "a lock on the window is still held; unlock it first",
            Access::LockedAll(_) => {
                "an epoch begun with lock_all is still open; end it with unlock_all"
            }
        }))
    }

    fn check_not_posted(&self) -> Result<()> {
        match self.is_posted {
            true => Err(Error::Epoch("an epoch begun with post is still open; end it with wait")),
            false => Ok(()),
        }
    }

    pub(crate) fn check_closed(&self) -> Result<()> {
        self.check_no_access().and(self.check_not_posted())
    }

    /// Begins another kind of access.
    pub(crate) fn begin(&mut self, access: Access) -> Result<()> {
        self.check_no_access()?;
        (self.access, self.is_all_open) = (access, false);
        Ok(())
    }

    #[inline(always)]
    fn is_passive(&self) -> bool {
        matches!(self.access, Access::Locks(_) | Access::LockedAll(_))
    }
}

impl Osc {
    /// Does a [flush](Window::flush) of one rank if that takes only a memory fence. Otherwise it
    /// does nothing and returns false.
    #[inline(always)]
    pub fn try_flush(&mut self, window: Window, rank: u32) -> bool {
        let is_enough = self.windows.find(window).is_some_and(|state| {
            let is_open = |target: &Target| {
                (target.is_open || state.epochs.is_all_open) && target.shift.is_some()
            };
            state.is_all_mapped
                && state.epochs.is_passive()
                && state.targets.get(rank).is_some_and(is_open)
        });
        if is_enough {
            fence(SeqCst);
        }
        is_enough
    }
}

impl Window {
    /// Waits for the operations begun so far, to one rank or to all. If `is_local`, it waits only
    /// until their buffers are free.
    pub(crate) fn settle(
        self,
        driver: &impl Driver,
        rank: Option<u32>,
        is_local: bool,
    ) -> Result<()> {
        let mut last = None;
        let outcome = driver.wait(|osc, _| {
            let last = *last.get_or_insert(osc.in_flight.last_operation());
            let is_over = osc.in_flight.has_none(self, rank, last, is_local);
            is_over.then(|| osc.windows.find(self).map_or(Ok(()), |state| state.take_error(rank)))
        });
        fence(SeqCst);
        outcome
    }

    fn flush_passive(self, driver: &impl Driver, rank: Option<u32>, is_local: bool) -> Result<()> {
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            let is_open =
                rank.map_or(Ok(true), |rank| state.target(rank).map(|target| target.is_open))?;
            match state.epochs.is_passive() && (is_open || state.epochs.is_all_open) {
                true => Ok(()),
                false => Err(Error::Epoch("a flush needs a lock on its target, or lock_all")),
            }
        })?;
        self.settle(driver, rank, is_local)
    }

    /// Completes the operations to one locked rank, or to all, at both ends.
    pub fn flush(self, driver: &impl Driver, rank: Option<u32>) -> Result<()> {
        self.flush_passive(driver, rank, false)
    }

    /// Like [`flush`](Self::flush), but only until this rank's buffers may be used again.
    pub fn flush_local(self, driver: &impl Driver, rank: Option<u32>) -> Result<()> {
        self.flush_passive(driver, rank, true)
    }

    /// Whether a lock or `lock_all` is held.
    pub fn is_passive(self, driver: &impl Driver) -> Result<bool> {
        driver.with(|osc, _| Ok(osc.windows.get(self)?.epochs.is_passive()))
    }

    /// Completes this rank's operations, calls `barrier`, and lets new ones follow if `goes_on`.
    pub fn fence(
        self,
        driver: &impl Driver,
        goes_on: bool,
        barrier: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        driver.with(|osc, _| {
            let epochs = &mut osc.windows.get(self)?.epochs;
            epochs.check_not_posted()?;
            epochs.is_used = false;
            epochs.begin(Access::Fencing)
        })?;
        let settled = self.settle(driver, None, false);
        let met = barrier();
        driver.with(|osc, _| {
            let epochs = &mut osc.windows.get(self)?.epochs;
            epochs.is_all_open = goes_on && met.is_ok();
            epochs.access = if epochs.is_all_open { Access::Fenced } else { Access::Closed };
            epochs.is_used = false;
            met.and(settled)
        })
    }

    /// Opens an epoch to some ranks. Before any operation, wait until each has posted.
    pub fn start(self, driver: &impl Driver, ranks: &[u32]) -> Result<()> {
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            ranks.iter().try_for_each(|&rank| state.target(rank).map(drop))?;
            state.epochs.begin(Access::Started(ranks.to_vec()))?;
            ranks.iter().try_for_each(|&rank| state.target(rank).map(|it| it.is_open = true))
        })
    }

    /// Ends the epoch that [`start`](Self::start) opened, and then has `notify` tell its ranks.
    pub fn complete(
        self,
        driver: &impl Driver,
        notify: impl FnOnce(&[u32]) -> Result<()>,
    ) -> Result<()> {
        let ranks = driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            let Access::Started(ranks) = &mut state.epochs.access else {
                return Err(Error::Epoch("complete needs an epoch begun with start"));
            };
            let ranks = std::mem::take(ranks);
            ranks.iter().try_for_each(|&rank| state.target(rank).map(|it| it.is_open = false))?;
            state.epochs.access = Access::Closed;
            Ok(ranks)
        })?;
        let settled = self.settle(driver, None, false);
        notify(&ranks).and(settled)
    }

    /// Notes that this rank's memory is exposed, until [`end_post`](Self::end_post).
    pub fn post(self, driver: &impl Driver) -> Result<()> {
        fence(SeqCst);
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            if state.own().lock.is_some() {
                return Err(Error::Epoch("a rank cannot post while it holds a lock on itself"));
            }
            state.epochs.check_not_posted().map(|()| state.epochs.is_posted = true)
        })
    }

    /// Notes that every rank to which this one posted has completed.
    pub fn end_post(self, driver: &impl Driver) -> Result<()> {
        fence(SeqCst);
        driver.with(|osc, _| match std::mem::take(&mut osc.windows.get(self)?.epochs.is_posted) {
            true => Ok(()),
            false => Err(Error::Epoch("wait and test need an epoch begun with post")),
        })
    }
}
