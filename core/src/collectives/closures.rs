//! Drops the closures of reductions where what they capture may call MPI.
//!
//! The engine lets go of a closure under its lock, so its reference is never the last: the caller keeps
//! one, and leaves it here if the collective goes on without the caller.

use std::sync::{Arc, Mutex, PoisonError};

use ironrail_coll::UserFunction;

#[derive(Default)]
pub(crate) struct Closures(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    closures: Vec<UserFunction>,
    /// How many the last sweep left.
    survivors: usize,
}

impl Closures {
    /// Drops a closure now, or in a later sweep if the engine still has it.
    pub(crate) fn retire(&self, closure: UserFunction) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let unused = match Arc::strong_count(&closure) {
            1 => Some(closure),
            _ => (kept.closures.push(closure), None).1,
        };
        // Doubling keeps the cost of a call constant, however many collectives are under way.
        let is_due = kept.closures.len() > 2 * kept.survivors || kept.survivors < 8;
        drop(kept);
        drop(unused);
        if is_due {
            self.sweep();
        }
    }

    /// Drops those that the engine has let go of.
    pub(crate) fn sweep(&self) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let unused: Vec<_> =
            kept.closures.extract_if(.., |closure| Arc::strong_count(closure) == 1).collect();
        kept.survivors = kept.closures.len();
        drop(kept);
        drop(unused);
    }
}
