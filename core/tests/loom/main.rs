//! Model checks of the biased lock, compiled against loom's atomics.

#[allow(dead_code)]
#[path = "../../src/engine/lock.rs"]
mod lock;
mod sync;

use std::sync::Arc;

use lock::{BiasedLock, Guard};
use loom::cell::UnsafeCell;
use loom::thread;

type Counter = BiasedLock<UnsafeCell<u32>>;

fn add(guard: Guard<'_, UnsafeCell<u32>>) -> u32 {
    // SAFETY: loom reports any access that the lock has failed to order.
    guard.with_mut(|count| unsafe {
        *count += 1;
        *count
    })
}

/// The owner enters twice while each of `others` runs on a thread of its own.
fn contend(others: &'static [fn(&Counter)], entries: u32, stays_biased: bool) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || {
        let lock = Arc::new(Counter::new(UnsafeCell::new(0)));
        let spawn = |other: &'static fn(&Counter)| {
            let lock = lock.clone();
            thread::spawn(move || other(&lock))
        };
        let threads: Vec<_> = others.iter().map(spawn).collect();
        add(lock.lock());
        add(lock.lock());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(lock.if_biased(|_| ()).is_some(), stays_biased);
        assert_eq!(add(lock.lock()), entries + 3);
    });
}

#[test]
fn visits_exclude_the_owner_and_leave_the_bias() {
    contend(&[|lock| _ = [add(lock.visit()), add(lock.visit())]], 2, true);
}

#[test]
fn a_second_thread_excludes_the_owner_and_ends_the_bias() {
    contend(&[|lock| _ = [add(lock.lock()), add(lock.lock())]], 2, false);
}

#[test]
fn a_visit_does_not_bring_an_ended_bias_back() {
    contend(&[|lock| _ = add(lock.visit()), |lock| _ = add(lock.lock())], 2, false);
}
