//! Tasks that wait for requests. Whoever drives the engine for long wakes them: the background thread,
//! or a thread in a blocking call.
//!
//! A waker is the program's code, so none is woken or dropped under the engine's lock.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::task::Waker;
use std::time::Instant;

use crossbeam_queue::SegQueue;
use rustc_hash::FxHashMap;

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

    /// Takes in the `arrivals`, and takes out the wakers of the tasks that can go on.
    pub(super) fn take_due(
        &mut self,
        arrivals: &Arrivals,
        mut is_due: impl FnMut(Request) -> bool,
    ) -> DueWakers {
        let mut wakers = DueWakers::default();
        arrivals.take_summons();
        for (request, waker) in (0..arrivals.queue.len()).map_while(|_| arrivals.queue.pop()) {
            self.next_full_look.get_or_insert_with(Instant::now);
            wakers
                .replaced
                .extend(self.recent.insert(request, waker).or_else(|| self.old.remove(&request)));
        }
        if self.is_empty() {
            return wakers;
        }
        let mut is_due = |&request: &Request, _: &mut Waker| is_due(request);
        wakers.due.extend(self.recent.extract_if(&mut is_due).map(|(_, waker)| waker));
        let start = Instant::now();
        if self.next_full_look <= Some(start) {
            wakers.due.extend(self.old.extract_if(is_due).map(|(_, waker)| waker));
            self.old.extend(self.recent.drain());
            // A scan costs by the room, which would otherwise recall the largest crowd.
            self.recent.shrink_to(8);
            self.old.shrink_to(2 * self.old.len() + 8);
            self.next_full_look = Some(start + start.elapsed() * SHARE_OF_TIME);
        }
        if self.recent.is_empty() && self.old.is_empty() {
            self.next_full_look = None;
        }
        wakers
    }
}

/// What must be woken or dropped once the lock is free.
#[derive(Default)]
pub(super) struct DueWakers {
    due: Vec<Waker>,
    replaced: Vec<Waker>,
}

impl DueWakers {
    pub(super) fn is_empty(&self) -> bool {
        self.due.is_empty() && self.replaced.is_empty()
    }

    pub(super) fn wake(self) {
        self.due.into_iter().for_each(Waker::wake);
    }
}

/// The tasks that have gone to sleep since the engine last looked. They get here without the lock.
#[derive(Default)]
pub(super) struct Arrivals {
    queue: SegQueue<(Request, Waker)>,
    /// Tells the background thread of them, so that it need not wait to see whether the program stays away.
    is_summoned: AtomicBool,
}

impl Arrivals {
    /// Returns whether the background thread has yet to be woken.
    pub(super) fn add(&self, request: Request, waker: Waker) -> bool {
        self.queue.push((request, waker));
        !self.is_summoned.swap(true, AcqRel)
    }

    pub(super) fn take_summons(&self) -> bool {
        self.is_summoned.load(Relaxed) && self.is_summoned.swap(false, AcqRel)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}
