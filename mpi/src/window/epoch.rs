//! Epochs, which end when their guards do.

use std::sync::atomic::Ordering::Relaxed;

use ironrail_core::{Completion, Lock, PROC_NULL};

use super::Window;
use crate::{Error, ErrorClass, Group, Plain, Result};

const FENCED: u8 = 1;
const POSTED: u8 = 2;

#[derive(Clone, Copy)]
enum Kind {
    Lock(i32),
    LockAll,
    Fence,
    Start,
}

/// A time in which this rank may access others' memory. Closing or dropping it completes its
/// operations at their targets.
#[must_use = "the epoch ends when it is dropped"]
pub struct Epoch<'window, T: Plain> {
    pub(super) window: &'window Window<'window, T>,
    /// `None` once it is closed.
    kind: Option<Kind>,
}

/// A time in which a group may access this rank's memory. Dropping it waits for them.
#[must_use = "dropping it waits until the origins have closed their epochs"]
pub struct Exposure<'window, T: Plain> {
    window: &'window Window<'window, T>,
    is_open: bool,
}

impl<T: Plain> Window<'_, T> {
    fn epoch(&self, kind: Kind) -> Epoch<'_, T> {
        Epoch { window: self, kind: Some(kind) }
    }

    pub(super) fn lock_with(&self, rank: u32, lock: Lock) -> Result<Epoch<'_, T>> {
        let rank = rank.min(i32::MAX as u32) as i32;
        self.runtime.lock(self.id(), rank, lock, true).map(|()| self.epoch(Kind::Lock(rank)))
    }

    /// Opens an epoch to one rank, which nobody else can lock meanwhile.
    pub fn lock(&self, rank: u32) -> Result<Epoch<'_, T>> {
        self.lock_with(rank, Lock::Exclusive)
    }

    /// Opens an epoch to one rank, which others can lock in this way too.
    pub fn lock_shared(&self, rank: u32) -> Result<Epoch<'_, T>> {
        self.lock_with(rank, Lock::Shared)
    }

    /// Like [`lock_shared`](Self::lock_shared) on every rank.
    pub fn lock_all(&self) -> Result<Epoch<'_, T>> {
        self.runtime.lock_all(self.id(), true).map(|()| self.epoch(Kind::LockAll))
    }

    /// Notes an exposure before it begins. A refusal takes the note back: nobody has heard of it.
    fn expose(&self, bit: u8, begin: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.exposures.fetch_or(bit, Relaxed) & bit != 0 {
            return Err(Error::new(ErrorClass::RmaSync, "an epoch of this kind is still open"));
        }
        begin().inspect_err(|error| {
            if matches!(error.class(), ErrorClass::RmaSync | ErrorClass::Group) {
                self.exposures.fetch_and(!bit, Relaxed);
            }
        })
    }

    /// Opens an epoch between all ranks, which all must open and close together.
    pub fn fence(&self) -> Result<Epoch<'_, T>> {
        self.expose(FENCED, || self.runtime.fence(self.id(), true))
            .map(|()| self.epoch(Kind::Fence))
    }

    /// Opens an epoch to a group, once each of its ranks has [posted](Self::post) to this one.
    pub fn start(&self, targets: &Group) -> Result<Epoch<'_, T>> {
        self.runtime.start_epoch(self.id(), &targets.0, false).map(|()| self.epoch(Kind::Start))
    }

    /// Lets a group [start](Self::start) an epoch to this rank.
    pub fn post(&self, origins: &Group) -> Result<Exposure<'_, T>> {
        self.expose(POSTED, || self.runtime.post(self.id(), &origins.0, false))
            .map(|()| Exposure { window: self, is_open: true })
    }
}

impl<T: Plain> Epoch<'_, T> {
    /// Another of this rank's epochs may be open to a rank that this one is not.
    pub(super) fn check_target(&self, rank: i32) -> Result<()> {
        match self.kind {
            Some(Kind::Lock(locked)) if locked != rank && rank != PROC_NULL => {
                Err(Error::new(ErrorClass::RmaSync, "the epoch's lock is on another rank"))
            }
            _ => Ok(()),
        }
    }

    /// Completes the operations so far at their targets. It needs an epoch opened by a lock.
    pub fn flush(&self) -> Result<()> {
        let Window { runtime, .. } = self.window;
        match self.kind {
            Some(Kind::Lock(rank)) if runtime.try_flush(self.window.id(), rank) => Ok(()),
            Some(Kind::Lock(rank)) => runtime.flush(self.window.id(), Some(rank), false),
            _ => runtime.flush(self.window.id(), None, false),
        }
    }

    fn end(&mut self) -> Result<()> {
        let (runtime, id) = (self.window.runtime, self.window.id());
        match self.kind.take() {
            None => Ok(()),
            Some(Kind::Lock(rank)) => runtime.unlock(id, rank),
            Some(Kind::LockAll) => runtime.unlock_all(id),
            Some(Kind::Start) => runtime.complete_epoch(id),
            Some(Kind::Fence) => runtime
                .fence(id, false)
                .map(|()| _ = self.window.exposures.fetch_and(!FENCED, Relaxed)),
        }
    }

    /// Ends the epoch, and says how that went.
    pub fn close(mut self) -> Result<()> {
        self.end()
    }
}

impl<T: Plain> Drop for Epoch<'_, T> {
    fn drop(&mut self) {
        // A panic ends the job, and the other ranks might never come to a fence.
        if !std::thread::panicking() || !matches!(self.kind, Some(Kind::Fence)) {
            let _ = self.end();
        }
    }
}

impl<T: Plain> Exposure<'_, T> {
    fn end(&mut self, how: Completion) -> Result<bool> {
        if self.is_open && self.window.runtime.end_post(self.window.id(), how)? {
            self.is_open = false;
            self.window.exposures.fetch_and(!POSTED, Relaxed);
        }
        Ok(!self.is_open)
    }

    /// Waits until every origin has closed its epoch.
    pub fn wait(mut self) -> Result<()> {
        self.end(Completion::Wait).map(drop)
    }

    /// Polls once, and says whether they have.
    pub fn test(&mut self) -> Result<bool> {
        self.end(Completion::Test)
    }
}

impl<T: Plain> Drop for Exposure<'_, T> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = self.end(Completion::Wait);
        }
    }
}
