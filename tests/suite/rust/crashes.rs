//! A thread of rank 1 crashes while the other ranks wait.

use std::hint::black_box;
use std::{ptr, thread};

use ironrail::Result;

pub(super) fn of(crash: fn()) -> Result<()> {
    ironrail::run(|mpi| {
        if mpi.world().rank() == 1 {
            thread::spawn(crash).join().unwrap();
        }
        mpi.world().barrier()
    })
}

pub(super) fn fault() {
    // SAFETY: a volatile access may lie outside Rust's memory. This one never returns.
    unsafe { ptr::without_provenance_mut::<u8>(64).write_volatile(1) }
}

pub(super) fn overflow() {
    black_box(overflow as fn())();
    black_box(());
}
