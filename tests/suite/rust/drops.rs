//! Values that are dropped or forgotten while their operations are under way.

use std::mem;

use ironrail::{ANY, Mode, Result};

use super::data::{LENGTHS, numbers};

pub(super) fn main() -> Result<()> {
    let mpi = ironrail::init()?;
    let world = mpi.world();
    let peer = 1 - world.rank();
    for len in LENGTHS {
        // A dropped receive takes no message, and a dropped or forgotten send goes on.
        drop(world.irecv(vec![0u32; len], ANY, ANY)?);
        let mut persistent = world.recv_init(vec![0u32; len], peer, 1)?;
        persistent.start()?;
        drop(persistent);
        world.barrier()?;
        drop(world.isend(numbers(len, 0), peer, 1)?);
        mem::forget(world.isend(numbers(len, 1), peer, 1)?);
        let mut persistent = world.send_init(Mode::Synchronous, numbers(len, 2), peer, 1)?;
        persistent.start()?;
        drop(persistent);
        // Had a buffer been freed too soon, these would reuse its memory.
        let bystanders = vec![vec![u32::MAX; len]; 6];
        world.barrier()?;
        for seed in 0..3 {
            let mut data = vec![0u32; len];
            world.recv(&mut data, peer, 1)?;
            assert_eq!(data, numbers(len, seed));
        }
        assert!(bystanders.iter().flatten().all(|&value| value == u32::MAX));

        // A forgotten receive, a receive dropped after its match and a dropped message each use
        // up one message, and let its sender go on.
        mem::forget(world.irecv(vec![0u32; len], peer, 2)?);
        let sends = [0, 1, 2, 3]
            .map(|seed| world.isend_with(Mode::Synchronous, numbers(len, seed), peer, 2));
        world.probe(peer, 2)?;
        drop(world.irecv(vec![0u32; len], peer, 2)?);
        drop(world.mprobe(peer, 2)?);
        let bystanders = vec![vec![u32::MAX; len]; 2];
        assert_eq!(world.irecv(vec![0u32; len], peer, 2)?.wait()?.0, numbers(len, 3));
        for send in sends {
            send?.wait()?;
        }
        world.barrier()?;
        assert!(bystanders.iter().flatten().all(|&value| value == u32::MAX));
    }

    // Dropping `mpi` finalizes. It delivers what is still wanted, and waits for nothing else.
    let long = LENGTHS[3];
    mem::forget(world.irecv(vec![0u32], peer, 3)?);
    drop(world.isend(numbers(long, 0), peer, 4)?);
    if world.rank() == 0 {
        drop(world.isend(numbers(long, 5), 1, 5)?);
    } else {
        assert_eq!(world.irecv(vec![0u32; long], 0, 5)?.wait()?.0, numbers(long, 5));
    }
    Ok(())
}

/// One rank panics while the others wait for its message.
pub(super) fn panic() -> Result<()> {
    let mpi = ironrail::init()?;
    let world = mpi.world();
    let pending = world.irecv(vec![0u8], 1, 0)?;
    world.barrier()?;
    assert_ne!(world.rank(), 1, "rank 1 gives up");
    pending.wait().map(drop)
}

/// Rank 1 fails while the others wait for its message.
pub(super) fn early_error() -> Result<()> {
    ironrail::run(|mpi| match mpi.world().rank() {
        1 => mpi.world().send(&[0u8], 99, 0),
        _ => mpi.world().recv(&mut [0u8], 1, 0).map(drop),
    })
}
