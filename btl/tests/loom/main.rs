//! Model checks of the shared-memory queues, free lists, chunk claims and permits, compiled against loom's atomics.

#[allow(dead_code)]
#[path = "../../src/sm/claims.rs"]
mod claims;
#[path = "../../src/sm/free_list.rs"]
mod free_list;
#[allow(dead_code)]
#[path = "../../src/sm/permits.rs"]
mod permits;
#[allow(dead_code)]
#[path = "../../src/sm/ring.rs"]
mod ring;
#[allow(dead_code)]
#[path = "../../src/sm/shared_queue.rs"]
mod shared_queue;
#[allow(dead_code)]
#[path = "../../src/sm/slot.rs"]
mod slot;
mod sync;

use std::cell::UnsafeCell;
use std::rc::Rc;
use std::sync::Arc;

use claims::{Claims, Help};
use free_list::{Counts, FreeList};
use loom::thread;
use permits::Permit;
use ring::{Consumer, Producer, Ring};
use shared_queue::{Positions, SharedConsumer, SharedQueue};
use slot::{FrameInfo, INLINE, LINE, Padded, Slot, SlotArray};
use sync::{AccessTracker, AtomicU32, AtomicU64};

/// The smallest queue of either kind, so that a few frames lap it: two slots, and two lines for payloads.
struct Memory {
    consumed: Padded,
    positions: Positions,
    slots: [Slot; 2],
    payloads: UnsafeCell<Lines>,
}

#[repr(align(64))]
struct Lines(#[allow(dead_code)] [u8; 2 * LINE]);

fn memory() -> (Box<Memory>, SlotArray) {
    let slot = || Slot { word: AtomicU64::new(0), bytes: UnsafeCell::new([0; INLINE]) };
    let (consumed, positions, payloads) =
        (Padded::default(), Positions::default(), Lines([0; 2 * LINE]).into());
    let memory = Box::new(Memory { consumed, positions, slots: [slot(), slot()], payloads });
    let lines = memory.slots.iter().map(|slot| slot.bytes.get() as usize);
    let tracker =
        AccessTracker::over(lines.chain([0, LINE].map(|at| memory.payloads.get() as usize + at)));
    // SAFETY: each test keeps the memory until its threads have ended.
    let slots = unsafe { SlotArray::new(&memory.slots[..], tracker) };
    (memory, slots)
}

fn model(test: impl Fn() + Sync + Send + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(test);
}

/// The label, the header's byte and the payload.
fn contents(info: FrameInfo, header: &[u8], payload: &[u8]) -> (u32, u8, Vec<u8>) {
    (info.label(), header[0], payload.to_vec())
}

/// A payload that does not fit its slot lies in the line that its label names.
fn carry(lengths: [usize; 4]) {
    model(move || {
        let (memory, slots) = memory();
        let payloads = memory.payloads.get().cast::<u8>();
        let line = move |info: FrameInfo| payloads.wrapping_add(info.label() as usize * LINE);
        // SAFETY: the memory is new, and has this one producer and consumer.
        let ring = unsafe { Ring::new(&memory.consumed, slots) };
        let mut consumer = Consumer::new(ring.clone());
        // SAFETY: a line is written again only with its slot.
        let mut pop = || unsafe { consumer.pop(|info| line(info), contents) };
        let producer = thread::spawn(move || {
            let mut producer = Producer::new(ring);
            for (index, len) in (0..).zip(lengths) {
                while !producer.has_free() && !(producer.reload_consumed(), producer.find_free()).1
                {
                    thread::yield_now();
                }
                let info = FrameInfo::new(0, false).with_label(u32::from(index % 2));
                let outside = (1 + len > INLINE).then(|| line(info));
                // SAFETY: likewise.
                assert!(unsafe {
                    producer.push(info, &[index], (outside, len), |space| space.fill(index))
                });
            }
        });
        for (index, len) in (0..).zip(lengths) {
            let frame = loop {
                match pop() {
                    Some(frame) => break frame,
                    None => thread::yield_now(),
                }
            };
            assert_eq!(frame, (u32::from(index % 2), index, vec![index; len]));
        }
        producer.join().unwrap();
        assert_eq!(pop(), None);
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
        let (memory, slots) = memory();
        let bulk = std::ptr::slice_from_raw_parts_mut(memory.payloads.get().cast(), 2 * LINE);
        // SAFETY: the memory is new, and has this one consumer.
        let queue = unsafe { SharedQueue::new(&memory.positions, slots, bulk) };
        let mut consumer = SharedConsumer::new(queue.clone());
        let producers = [1, 2].map(|source| {
            let queue = queue.clone();
            thread::spawn(move || {
                let push = |&index: &u8| {
                    let fill = |space: &mut [u8]| space.fill(source as u8);
                    queue.push(FrameInfo::new(0, false).with_label(source), &[index], 64, fill)
                };
                let accepted = (0..source as u8).filter(push);
                accepted.map(|index| (source, index, vec![source as u8; 64])).collect::<Vec<_>>()
            })
        });
        let mut frames: Vec<_> = (0..2).filter_map(|_| consumer.pop(contents)).collect();
        let accepted: Vec<_> =
            producers.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
        frames.extend(std::iter::from_fn(|| consumer.pop(contents)));
        frames.sort_by_key(|frame| frame.0);
        assert!(accepted.len() >= 2);
        assert_eq!(frames, accepted);
    });
}

#[test]
fn a_free_cell_goes_to_one_taker_after_its_owner_has_finished_with_it() {
    #[derive(Default)]
    struct Owner(Counts, [AtomicU32; 2], [loom::cell::UnsafeCell<()>; 3]);
    model(|| {
        let owner = Rc::new(Owner::default());
        // SAFETY: the memory is new, each thread keeps it, and at most two cells are in the list at a time.
        let view = |owner: &Owner| unsafe { FreeList::new(&owner.0, &owner.1[..]) };
        let take = move |owner: &Owner| {
            view(owner).take().inspect(|&cell| owner.2[cell as usize].with_mut(|_| ()))
        };
        let mut list = view(&owner);
        let mut add = |cell: u32| owner.2[cell as usize].with(|_| list.add(cell));
        add(0);
        let peer = thread::spawn({
            let owner = owner.clone();
            move || [take(&owner), take(&owner)]
        });
        add(1);
        // The third cell gets the first one's entry, which is free once any has been taken.
        let mut taken = vec![take(&owner)];
        add(2);
        taken.extend(peer.join().unwrap());
        let mut all: Vec<_> =
            taken.into_iter().flatten().chain(std::iter::from_fn(|| take(&owner))).collect();
        all.sort_unstable();
        assert_eq!(all, [0, 1, 2]);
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
                (0..2).for_each(|_| _ = permit.while_held((4, 77), || owner.1.with_mut(|_| ())));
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
