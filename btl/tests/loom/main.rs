//! Model checks of the shared-memory rings, chunk claims and permits, compiled against loom's atomics.

#[allow(dead_code)]
#[path = "../../src/sm/claims.rs"]
mod claims;
#[allow(dead_code)]
#[path = "../../src/sm/permits.rs"]
mod permits;
#[allow(dead_code)]
#[path = "../../src/sm/ring.rs"]
mod ring;
mod sync;

use std::cell::UnsafeCell;
use std::sync::Arc;

use claims::{Claims, Help};
use loom::thread;
use permits::Permit;
use ring::{Consumer, FrameInfo, Positions, Producer, Ring, Slot};
use sync::{AccessTracker, AtomicU64};

/// The smallest ring, so that a few frames lap it: two slots and two lines of bulk.
struct Memory {
    positions: Positions,
    slots: [Slot; 2],
    bulk: UnsafeCell<Lines>,
}

#[repr(align(64))]
struct Lines(#[allow(dead_code)] [u8; 128]);

fn ring() -> (Box<Memory>, Ring) {
    let slot = || Slot { word: AtomicU64::new(0), bytes: UnsafeCell::new([0; ring::INLINE]) };
    let bulk = UnsafeCell::new(Lines([0; 128]));
    let memory =
        Box::new(Memory { positions: Positions::default(), slots: [slot(), slot()], bulk });
    let bulk = std::ptr::slice_from_raw_parts_mut(memory.bulk.get().cast(), 128);
    let lines = memory.slots.iter().map(|slot| slot.bytes.get() as usize);
    let tracker =
        AccessTracker::over(lines.chain([0, 64].map(|at| memory.bulk.get() as usize + at)));
    // SAFETY: the memory is zeroed, and each test keeps it until its threads have ended.
    let ring = unsafe { Ring::new(&memory.positions, &memory.slots[..], bulk, tracker) };
    (memory, ring)
}

fn model(test: impl Fn() + Sync + Send + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(test);
}

/// The source, the header's byte and the payload of the next frame.
fn pop(consumer: &mut Consumer) -> Option<(u32, u8, Vec<u8>)> {
    consumer.pop(|info, header, payload| (info.source(), header[0], payload.to_vec()))
}

/// As a sender does, the producer tries the short way first.
fn carry(lengths: [usize; 4]) {
    model(move || {
        let (_memory, ring) = ring();
        let mut consumer = Consumer::new(ring.clone());
        let producer = thread::spawn(move || {
            let mut producer = Producer::new(ring, 1);
            for (index, len) in (0..).zip(lengths) {
                let (info, fill) =
                    (FrameInfo::new(1, 0, false), |space: &mut [u8]| space.fill(index));
                while !producer.push_short(0, &[index], len, fill)
                    && !producer.push(info, &[index], len, fill)
                {
                    thread::yield_now();
                }
            }
        });
        for (index, len) in (0..).zip(lengths) {
            let frame = loop {
                match pop(&mut consumer) {
                    Some(frame) => break frame,
                    None => thread::yield_now(),
                }
            };
            assert_eq!(frame, (1, index, vec![index; len]));
        }
        producer.join().unwrap();
        assert_eq!(pop(&mut consumer), None);
    });
}

#[test]
fn a_ring_carries_frames_in_order_over_more_than_a_lap() {
    carry([64, 3, 60, 64]);
}

#[test]
fn short_frames_wait_for_their_slots() {
    carry([3, 8, 0, 55]);
}

#[test]
fn a_shared_queue_delivers_exactly_the_frames_that_it_accepted() {
    model(|| {
        let (_memory, ring) = ring();
        let mut consumer = Consumer::new(ring.clone());
        let producers = [1, 2].map(|source| {
            let ring = ring.clone();
            thread::spawn(move || {
                let push = |&index: &u8| {
                    let fill = |space: &mut [u8]| space.fill(source as u8);
                    ring.push_shared(FrameInfo::new(source, 0, false), &[index], 64, fill)
                };
                let accepted = (0..source as u8).filter(push);
                accepted.map(|index| (source, index, vec![source as u8; 64])).collect::<Vec<_>>()
            })
        });
        let mut frames: Vec<_> = (0..2).filter_map(|_| pop(&mut consumer)).collect();
        let accepted: Vec<_> =
            producers.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
        frames.extend(std::iter::from_fn(|| pop(&mut consumer)));
        frames.sort_by_key(|frame| frame.0);
        assert!(accepted.len() >= 2);
        assert_eq!(frames, accepted);
    });
}

#[test]
fn each_chunk_is_copied_once_and_a_late_helper_leaves_the_next_copy_alone() {
    struct Chunks([loom::cell::UnsafeCell<u8>; 3]);
    // SAFETY: loom reports any unordered access to the cells.
    unsafe impl Sync for Chunks {}
    impl Chunks {
        fn add(&self, index: u16, amount: u8) -> u8 {
            // SAFETY: as above.
            self.0[usize::from(index)].with_mut(|copies| unsafe {
                *copies += amount;
                *copies
            })
        }
    }
    model(|| {
        let claims = Arc::new(Claims::default());
        let chunks = Arc::new(Chunks(Default::default()));
        let first = claims.open(3);
        let helper = thread::spawn({
            let (claims, chunks) = (claims.clone(), chunks.clone());
            move || {
                while let Some(index) = claims.claim_back(first) {
                    chunks.add(index, 1);
                    claims.finish(true);
                }
            }
        });
        let mine = [0].into_iter().chain(std::iter::from_fn(|| claims.claim_front(first)));
        let copied = mine.inspect(|&index| _ = chunks.add(index, 1)).count() as u16;
        while claims.help(3 - copied) == Help::Working {
            thread::yield_now();
        }
        assert_eq!([0, 1, 2].map(|index| chunks.add(index, 0)), [1, 1, 1]);

        let second = claims.open(2);
        helper.join().unwrap();
        assert_eq!(claims.claim_front(second), Some(1));
    });
}

#[test]
fn no_copy_overlaps_what_the_owner_does_after_a_revocation() {
    struct Owner([Permit; 2], loom::cell::UnsafeCell<()>);
    // SAFETY: loom reports any unordered access to the cell.
    unsafe impl Sync for Owner {}
    model(|| {
        let owner = Arc::new(Owner(Default::default(), Default::default()));
        let permit = |owner: &Owner, rank| Permit::find(&owner.0, rank);
        let peer = thread::spawn({
            let owner = owner.clone();
            move || {
                let permit = &owner.0[permit(&owner, 4).unwrap()];
                (0..2).for_each(|_| _ = permit.while_held(77, || owner.1.with_mut(|_| ())));
            }
        });
        // This rank competes for the same place.
        permit(&owner, 2).unwrap();
        let place = permit(&owner, 4).unwrap();
        while let Some(pid) = owner.0[place].revoke() {
            assert_eq!(pid, 77);
            thread::yield_now();
        }
        owner.1.with_mut(|_| ());
        peer.join().unwrap();
        assert_eq!(permit(&owner, 6), None);
    });
}
