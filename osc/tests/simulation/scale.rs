//! A window of 100,000 ranks, of which 27 have a thread. Each of the others tells what one of those does.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ironrail_btl::Flags;
use ironrail_btl::sim::Faults;
use ironrail_datatype::{Datatype, Primitive};
use ironrail_osc::{Collectives, Error, Location, Member, Memory, Shape, Window};
use ironrail_rte::Rank;

use crate::job::{Process, buffer, rail, run, run_on, sum};

const SIZE: u32 = 100_000;
const ON_A_NODE: u32 = 128;
const NEIGHBOURS: u32 = 26;

thread_local! {
    /// The bytes that this thread has on the heap, and the most that it has had.
    static HEAP: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

fn count(change: isize) {
    let (now, peak) = HEAP.get();
    HEAP.set((now + change, peak.max(now + change)));
}

// SAFETY: it passes every call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: likewise.
        unsafe { System.dealloc(block, layout) }
    }
}

struct Imitated<'a>(&'a Process<'a>);

impl Collectives for Imitated<'_> {
    fn allgather(&mut self, mine: &[u8], all: &mut [u8]) -> Result<(), Error> {
        let told = self.0.gather(mine);
        for (rank, row) in all.chunks_mut(mine.len()).enumerate() {
            row.copy_from_slice(&told[rank / ON_A_NODE as usize % told.len()]);
        }
        Ok(())
    }

    fn allreduce_or(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        for theirs in self.0.gather(bytes) {
            bytes.iter_mut().zip(theirs).for_each(|(byte, theirs)| *byte |= theirs);
        }
        Ok(())
    }
}

#[test]
fn a_window_of_100_000_ranks_takes_a_few_mebibytes_at_its_peak() {
    let ranks: Vec<_> = (0..=NEIGHBOURS).map(|node| node * ON_A_NODE).collect();
    let rails = |_| vec![rail(0, Flags::all()), rail(1, Flags::all())];
    run_on(&ranks, SIZE, rails, Faults::default(), |process| {
        let (mut memory, word) = (vec![0u64; 1 << 15], Datatype::from(Primitive::U64));
        let lent = Memory::Lent(memory.as_mut_ptr() as usize, size_of_val(&memory[..]));
        HEAP.set((0, 0));
        let members = (0..SIZE).map(|rank| Member::new(Rank(rank), rank / ON_A_NODE)).collect();
        let shape = Shape::new(process.rank, members, lent, 8);
        // SAFETY: the memory outlives the window.
        let window =
            unsafe { Window::create_with(process, shape, &mut Imitated(process)) }.unwrap();
        window.lock_all(process, true).unwrap();
        for &rank in ranks[1..].iter().filter(|_| process.rank == 0) {
            let at = Location::new(rank, 0, 1, &word);
            // SAFETY: the operand is read within the call.
            unsafe { window.accumulate(process, sum(), buffer(&mut [rank.into()]), None, at) }
                .unwrap();
        }
        window.unlock_all(process).unwrap();
        let (kept, peak) = HEAP.get();
        if process.rank == 0 {
            println!("{kept} bytes kept, and {peak} at the peak");
        }
        assert!(kept < 3 << 20 && peak < 6 << 20, "{kept} bytes kept, and {peak} at the peak");
        window.free(process, || process.barrier()).unwrap();
        assert_eq!(memory[0], process.rank.into());
    });
}

#[test]
fn all_ranks_hear_the_complaint_of_the_first_that_fails() {
    for size in [3, 40] {
        run(size, Flags::empty(), Faults::default(), |process| {
            let members = (0..size).map(|rank| Member::new(Rank(rank), rank)).collect();
            let memory = Memory::Allocated(if process.rank >= 2 { 1 << 60 } else { 8 });
            let shape = Shape::new(process.rank, members, memory, 8);
            // SAFETY: the memory is the library's.
            let made = unsafe { Window::create(process, shape, |mine| Ok(process.gather(mine))) };
            let text = made.unwrap_err().to_string();
            let cause = text.strip_prefix("rank 2 cannot set up the window's memory: ").unwrap();
            assert!(!cause.is_empty() && !cause.contains('\0'));
            assert!(process.gather(text.as_bytes()).iter().all(|theirs| theirs == text.as_bytes()));
        });
    }
}
