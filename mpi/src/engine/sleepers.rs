//! Tasks that wait for requests. Whoever drives the engine for long wakes them: the background thread,
//! or a thread in a blocking call.
//!
//! A waker is the program's code, so none is woken or dropped under the engine's lock.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use rustc_hash::FxHashMap;

use super::{Engine, Shared};
use crate::raw::Request;

pub(super) type Sleepers = FxHashMap<Request, Waker>;

/// Tells the background thread that a task has gone to sleep, so that it need not wait to see whether
/// the program stays away.
#[derive(Default)]
pub(super) struct Summons(AtomicBool);

impl Summons {
    pub(super) fn take(&self) -> bool {
        self.0.swap(false, Relaxed)
    }
}

impl Engine {
    /// Takes out the wakers of the tasks that can go on.
    pub(super) fn due_wakers(&mut self) -> Vec<Waker> {
        if self.sleepers.is_empty() {
            return Vec::new();
        }
        // Only the program's threads run its reductions, which they do when they poll.
        let has_jobs = self.collectives.has_jobs();
        let mut sleepers = std::mem::take(&mut self.sleepers);
        let due = sleepers
            .extract_if(|&request, _| has_jobs || !self.is_pending(request).unwrap_or(false));
        let wakers = due.map(|(_, waker)| waker).collect();
        self.sleepers = sleepers;
        wakers
    }
}

impl Shared {
    /// Has `waker` woken once the request is no longer pending. Returns whether the background thread
    /// has yet to be told.
    pub(super) fn add_sleeper(&self, request: Request, waker: Waker) -> bool {
        drop(self.with(|engine| engine.sleepers.insert(request, waker)));
        !self.summons.0.swap(true, Relaxed)
    }
}
