//! Model checks of the biased lock, compiled against loom's atomics.

#[allow(dead_code)]
#[path = "../../src/lock/biased.rs"]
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

/// The first thread enters twice while each of `others` runs on a thread of its own.
fn contend(others: &'static [fn(&Counter)], entries: u32, then: fn(&Counter)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(if others.len() > 1 { 2 } else { 3 });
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
        then(&lock);
        assert_eq!(add(lock.lock()), entries + 3);
    });
}

fn has_bias(lock: &Counter) -> bool {
    lock.if_biased(|_| ()).is_some()
}

fn wins_the_bias_back(lock: &Counter) {
    (0..8).for_each(|_| drop(lock.lock()));
    assert!(has_bias(lock));
}

#[test]
fn visits_exclude_the_first_thread_and_leave_it_the_bias() {
    let visit_twice = &[(|lock| _ = [add(lock.visit()), add(lock.visit())]) as fn(&Counter)];
    contend(visit_twice, 2, |lock| assert!(has_bias(lock)));
}

#[test]
fn the_bias_passes_to_a_second_thread_and_returns() {
    contend(&[|lock| _ = [(); 3].map(|()| add(lock.lock()))], 3, wins_the_bias_back);
}

#[test]
fn a_visit_and_a_second_thread_exclude_each_other_and_the_first() {
    contend(&[|lock| _ = add(lock.visit()), |lock| _ = add(lock.lock())], 2, wins_the_bias_back);
}

#[test]
fn a_thread_that_is_alone_gets_the_bias_while_a_seat_is_left() {
    loom::model(|| {
        let lock = Arc::new(Counter::new(UnsafeCell::new(0)));
        let gets_it = [(); 2].map(|()| {
            let lock = lock.clone();
            let alone = move || {
                (0..8).for_each(|_| _ = add(lock.lock()));
                has_bias(&lock)
            };
            thread::spawn(alone).join().unwrap()
        });
        assert_eq!(gets_it, [true, false]);
    });
}
