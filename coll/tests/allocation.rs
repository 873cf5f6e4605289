//! A repeated small collective allocates nothing, between two ranks on shared memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;

use ironrail_btl::Transports;
use ironrail_coll::{Call, Config, Executor, Reduction, Team};
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_mca::{Registry, Settings};
use ironrail_pml::{Buffer, Context, Pml};
use ironrail_rte::Rank;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn barriers_and_allreduces_in_turn() {
    let mut settings = Settings::new();
    settings.set("btl", "self,sm");
    let mut registry = Registry::new(settings);
    let btl = ironrail_btl::Config::resolve(&mut registry);
    let (pml, config) =
        (ironrail_pml::Config::resolve(&mut registry), Config::resolve(&mut registry));
    let transports = [0, 1].map(|rank| (rank, Transports::open(&btl, Rank(rank)).unwrap()));
    let addresses = transports.each_ref().map(|(_, transports)| transports.address());
    let mut ranks = transports.map(|(rank, transports)| {
        let addresses = addresses.clone();
        let pml = Pml::new(&pml, transports, 2, move |peer| Ok(addresses[peer.0 as usize].clone()));
        (
            pml.unwrap(),
            Team::new(&config, Context(1), rank, Arc::new(0..2)).unwrap(),
            Executor::new(),
        )
    });
    let datatype = Primitive::U64.into();
    let mut warm = 0;
    for turn in 0..3000u64 {
        if turn == 1500 {
            warm = ALLOCATIONS.get();
        }
        let (inputs, outputs) = ([turn, 5], [Cell::new(turn), Cell::new(5)]);
        let runs = [0, 1].map(|rank| {
            let (pml, team, executor) = &mut ranks[rank];
            let input = (turn % 3 == 1).then(|| Buffer::bytes((&raw const inputs[rank]).cast(), 8));
            let output = Buffer::bytes(outputs[rank].as_ptr().cast(), 8);
            let reduction = Reduction::Builtin(Kernel::new(Op::Sum, &datatype).unwrap());
            let call = if turn % 3 == 0 {
                Call::Barrier
            } else {
                Call::Allreduce { input, output, reduction }
            };
            // SAFETY: the buffers are left alone until both runs have been taken.
            unsafe { executor.start(team, pml, call) }.unwrap()
        });
        for _ in 0..100_000 {
            ranks
                .iter_mut()
                .for_each(|(pml, _, executor)| _ = pml.progress() | executor.progress(pml));
            if ranks.iter().all(|(_, _, executor)| executor.is_idle()) {
                break;
            }
        }
        for ((_, _, executor), run) in ranks.iter_mut().zip(runs) {
            assert_eq!(executor.take(&run), Some(Ok(())));
        }
        assert!(turn % 3 == 0 || outputs.iter().all(|output| output.get() == turn + 5));
    }
    assert_eq!(ALLOCATIONS.get(), warm);
}
