//! Model checks of the `sm` component's shared slots, compiled against loom's atomics.
//!
//! Each model has more rounds than a rank has slots, so that a slot is written again.

#[allow(dead_code)]
#[path = "../../src/shared_slots/rounds.rs"]
mod rounds;
mod sync;

mod streaming {
    pub(crate) type Streamer = ();
}

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use loom::thread;
use rounds::SharedSlots;
use sync::SharedRegion;

const CAPACITY: usize = 64;

/// Who publishes in a round, and who reads.
#[derive(Clone, Copy)]
enum Round {
    /// This rank publishes, and the others read it.
    Broadcast(u32),
    /// All publish, and this rank reads them.
    Reduce(u32),
    /// All publish, and all read each other.
    Allreduce,
}

use Round::*;

/// Gives up after a second try. That hides no race, since a failed poll changes no shared memory, and
/// it keeps two waiting ranks from yielding to each other for ever.
fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    poll().or_else(|| {
        thread::yield_now();
        poll()
    })
}

/// Takes the steps that a schedule would, and checks all that it reads. Returns `None` if it gave up.
fn take_part(memory: SharedRegion, rank: u32, size: u32, rounds: &[Round]) -> Option<()> {
    // SAFETY: the memory is new, has that length, and only the ranks' views use it.
    let slots = unsafe { SharedSlots::new(memory.clone(), rank, size, CAPACITY, None) };
    slots.reserve_rounds(rounds.len() as u64);
    for (number, &round) in rounds.iter().enumerate() {
        let value = |rank: u32| 100 * number as u64 + u64::from(rank) + 1;
        let (publishes, sources) = match round {
            Broadcast(root) => (rank == root, root..root + 1),
            Reduce(root) if rank != root => (true, 0..0),
            Reduce(_) | Allreduce => (true, 0..size),
        };
        if publishes {
            wait_for(|| slots.is_slot_free().then_some(()))?;
            memory.write(slots.addresses().of(rank), value(rank));
            slots.publish(number);
        }
        for source in sources.clone().filter(|&source| source != rank) {
            assert_eq!(wait_for(|| slots.published(source))?, number);
            assert_eq!(memory.read(slots.addresses().of(source)), value(source));
        }
        slots.leave(sources.len() == size as usize);
    }
    assert!(slots.is_idle());
    Some(())
}

fn model(size: u32, preemptions: usize, rounds: &'static [Round]) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    let has_finished = Arc::new(AtomicBool::new(false));
    let finished = has_finished.clone();
    builder.check(move || {
        let memory = SharedRegion::new(size as usize * SharedSlots::bytes_per_rank(CAPACITY));
        let spawn = |rank| {
            let memory = memory.clone();
            thread::spawn(move || take_part(memory, rank, size, rounds))
        };
        let others: Vec<_> = (1..size).map(spawn).collect();
        let own = take_part(memory, 0, size, rounds);
        let all = others.into_iter().fold(own, |all, other| other.join().unwrap().and(all));
        finished.fetch_or(all.is_some(), Relaxed);
    });
    assert!(has_finished.load(Relaxed), "in no interleaving did every rank finish");
}

#[test]
fn a_root_that_runs_ahead_waits_for_its_reader() {
    model(2, 2, &[Broadcast(0); 6]);
}

#[test]
fn a_rank_that_only_contributes_waits_for_the_root() {
    model(2, 2, &[Reduce(0); 5]);
}

#[test]
fn an_allreduce_frees_the_slots_of_earlier_rounds_but_not_its_own() {
    model(2, 2, &[Broadcast(0), Allreduce, Broadcast(0), Broadcast(0), Broadcast(0), Broadcast(0)]);
    model(2, 1, &[Allreduce; 5]);
}

#[test]
fn a_root_waits_for_the_slower_of_two_readers() {
    model(3, 0, &[Broadcast(0); 5]);
}
