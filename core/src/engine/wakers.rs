//! Tasks that wait for requests. Whoever drives the engine for long wakes them: the background thread,
//! or a thread in a blocking call.
//!
//! A waker is the program's code, so none is woken or dropped under the engine's lock.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::{Engine, Shared};
use crate::Request;

/// Looking at all sleepers may take up one part in this many of the time.
const SHARE_OF_TIME: u32 = 16;

/// Those that have slept for long are looked at less often, so that a crowd of them slows nobody else.
#[derive(Default)]
pub(super) struct Wakers {
    recent: FxHashMap<Request, Waker>,
    old: FxHashMap<Request, Waker>,
    /// `None` if there are no sleepers.
    next_full_look: Option<Instant>,
}

impl Wakers {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.next_full_look.is_none()
    }

    /// Returns the waker that the request had.
    fn insert(&mut self, request: Request, waker: Waker) -> Option<Waker> {
        self.next_full_look.get_or_insert_with(Instant::now);
        self.recent.insert(request, waker).or_else(|| self.old.remove(&request))
    }
}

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
        let mut is_due = |&request: &Request, _: &mut Waker| {
            has_jobs || !self.is_pending(request).unwrap_or(false)
        };
        let mut wakers: Vec<_> =
            sleepers.recent.extract_if(&mut is_due).map(|(_, waker)| waker).collect();
        let start = Instant::now();
        if sleepers.next_full_look <= Some(start) {
            wakers.extend(sleepers.old.extract_if(is_due).map(|(_, waker)| waker));
            sleepers.old.extend(sleepers.recent.drain());
            // A scan costs by the room, which would otherwise recall the largest crowd.
            sleepers.recent.shrink_to(8);
            sleepers.old.shrink_to(2 * sleepers.old.len() + 8);
            sleepers.next_full_look = Some(start + start.elapsed() * SHARE_OF_TIME);
        }
        if sleepers.recent.is_empty() && sleepers.old.is_empty() {
            sleepers.next_full_look = None;
        }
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
