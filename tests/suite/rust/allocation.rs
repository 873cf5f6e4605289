//! A steady exchange of short messages allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ironrail::{Communicator, Mode, Mpi, Result};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static BYTES: Cell<i64> = const { Cell::new(0) };
}

// SAFETY: the system's allocator does the work, and the counter itself needs no memory.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size() as i64);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as i64);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// How many more bytes a step frees than it allocates.
pub(super) fn bytes_freed_by(step: impl FnOnce()) -> i64 {
    let before = BYTES.get();
    step();
    before - BYTES.get()
}

pub(super) fn main() -> Result<()> {
    // A rank that goes to sleep has left the steady state.
    let mpi = Mpi::builder().set("mpi_sleep_after", 60_000_000).init()?;
    assert!(ALLOCATIONS.get() > 0);
    let world = mpi.world();
    let peer = 1 - world.rank();

    steady(&world, "ping-pong", 300, |round| {
        let mut ball = [round];
        if peer == 1 {
            world.send(&ball, peer, 0)?;
        }
        world.recv(&mut ball, peer, 0)?;
        assert_eq!(ball, [round]);
        if peer == 0 {
            world.send(&ball, peer, 0)?;
        }
        Ok(())
    })?;

    let request = |_| match peer {
        1 => world.send_init(Mode::Standard, vec![0u64], peer, 1),
        _ => world.recv_init(vec![0u64], peer, 1),
    };
    let mut window = (0..64).map(request).collect::<Result<Vec<_>>>()?;
    steady(&world, "stream", 10, |round| {
        if peer == 1 {
            world.recv(&mut [0u8; 0], peer, 2)?;
        }
        for request in &mut window {
            request.data().unwrap()[0] = round * u64::from(peer);
            request.start()?;
        }
        if peer == 0 {
            world.send(&[0u8; 0], peer, 2)?;
        }
        for request in &mut window {
            request.wait()?;
            assert_eq!(request.data().unwrap()[0], round);
        }
        Ok(())
    })?;
    drop(window);
    mpi.finalize()
}

/// Tables grow to their working size whenever scheduling first fills them, so batches are repeated
/// until one is free of allocations on both ranks. A batch goes round every ring and credit window.
fn steady(
    world: &Communicator<'_>,
    name: &str,
    rounds: u64,
    mut round: impl FnMut(u64) -> Result<()>,
) -> Result<()> {
    let peer = 1 - world.rank();
    let mut counts = Vec::new();
    for _ in 0..10 {
        let before = ALLOCATIONS.get();
        (1..=rounds).try_for_each(&mut round)?;
        let (mine, mut theirs) = ([ALLOCATIONS.get() - before], [0u64]);
        world.sendrecv(&mine, peer, 3, &mut theirs, peer, 3)?;
        if (mine, theirs) == ([0], [0]) {
            return Ok(());
        }
        counts.push((mine, theirs));
    }
    panic!("every batch of the {name} allocated: {counts:?}");
}
