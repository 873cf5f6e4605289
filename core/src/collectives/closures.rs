//! Drops the closures of reductions where what they capture may call MPI.
//!
//! The engine lets go of a closure under its lock, so its reference is never the last: the caller keeps
//! one, and leaves it here if the collective goes on without the caller.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_queue::SegQueue;
use ironrail_coll::UserFunction;

#[derive(Default)]
pub(crate) struct Closures {
    kept: SegQueue<UserFunction>,
    /// How many the last sweep left.
    survivors: AtomicUsize,
}

impl Closures {
    /// Drops a closure now, or in a later sweep if the engine still has it.
    pub(crate) fn retire(&self, closure: UserFunction) {
        self.keep_if_used(closure);
        // Doubling keeps the cost of a call constant, however many collectives are under way.
        let survivors = self.survivors.load(Relaxed);
        if self.kept.len() > 2 * survivors || survivors < 8 {
            self.sweep();
        }
    }

    fn keep_if_used(&self, closure: UserFunction) {
        if Arc::strong_count(&closure) > 1 {
            self.kept.push(closure);
        }
    }

    /// Drops those that the engine has let go of.
    pub(crate) fn sweep(&self) {
        for closure in (0..self.kept.len()).map_while(|_| self.kept.pop()) {
            self.keep_if_used(closure);
        }
        self.survivors.store(self.kept.len(), Relaxed);
    }
}
