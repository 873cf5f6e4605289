//! Model checks of the `sm` component's shared slots, compiled against loom's atomics.
//!
//! Each model has more rounds than a rank has slots, or more data than its buffer holds, so that
//! some place is written again.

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
use rounds::{SharedSlots, SlotLayout};
use sync::SharedRegion;

/// A buffer has eight lines.
fn layout() -> SlotLayout {
    SlotLayout::new(256, 2)
}

/// The lengths that the rounds publish in turn. Longer data than this lies in the buffer.
const IN_SLOT: &[usize] = &[8];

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
fn take_part(
    memory: SharedRegion,
    rank: u32,
    size: u32,
    (rounds, lens): (&[Round], &[usize]),
) -> Option<()> {
    // SAFETY: the memory is new, has that length, and only the ranks' views use it.
    let slots =
        unsafe { SharedSlots::new(memory.clone(), (rank, (0..size).collect()), layout(), ()) };
    slots.reserve_rounds(rounds.len() as u64);
    for (number, &round) in rounds.iter().enumerate() {
        let value = |rank: u32| 100 * number as u64 + u64::from(rank) + 1;
        let (current, len) = (slots.current(), lens[number % lens.len()]);
        let (publishes, sources) = match round {
            Broadcast(root) => (rank == root, root..root + 1),
            Reduce(root) if rank != root => (true, 0..0),
            Reduce(_) | Allreduce => (true, 0..size),
        };
        if publishes {
            memory.fill(wait_for(|| current.claim(len))?, len, value(rank));
            current.publish(len);
        }
        for source in sources.clone().filter(|&source| source != rank) {
            assert_eq!(wait_for(|| current.published(source, 0))?, len);
            assert!(memory.holds(current.data(source, len), len, value(source)));
        }
        current.leave(sources.len() == size as usize);
    }
    assert!(slots.is_idle());
    Some(())
}

fn model(size: u32, preemptions: usize, rounds: &'static [Round], lens: &'static [usize]) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    let has_finished = Arc::new(AtomicBool::new(false));
    let finished = has_finished.clone();
    builder.check(move || {
        let memory = SharedRegion::new(size as usize * layout().bytes_per_rank);
        let spawn = |rank| {
            let memory = memory.clone();
            thread::spawn(move || take_part(memory, rank, size, (rounds, lens)))
        };
        let others: Vec<_> = (1..size).map(spawn).collect();
        let own = take_part(memory, 0, size, (rounds, lens));
        let all = others.into_iter().fold(own, |all, other| other.join().unwrap().and(all));
        finished.fetch_or(all.is_some(), Relaxed);
    });
    assert!(has_finished.load(Relaxed), "in no interleaving did every rank finish");
}

#[test]
fn a_root_that_runs_ahead_waits_for_its_reader() {
    model(2, 2, &[Broadcast(0); 6], IN_SLOT);
}

#[test]
fn a_rank_that_only_contributes_waits_for_the_root() {
    model(2, 2, &[Reduce(0); 5], IN_SLOT);
}

#[test]
fn an_allreduce_frees_the_slots_of_earlier_rounds_but_not_its_own() {
    model(
        2,
        2,
        &[Broadcast(0), Allreduce, Broadcast(0), Broadcast(0), Broadcast(0), Broadcast(0)],
        IN_SLOT,
    );
    model(2, 1, &[Allreduce; 5], IN_SLOT);
}

#[test]
fn a_root_waits_for_the_slower_of_two_readers() {
    model(3, 0, &[Broadcast(0); 5], IN_SLOT);
}

#[test]
fn longer_data_waits_for_room_in_the_buffer() {
    model(2, 2, &[Broadcast(0); 4], &[192, 256, 128]);
    model(2, 1, &[Broadcast(0), Allreduce, Broadcast(0), Broadcast(0)], &[256]);
}
