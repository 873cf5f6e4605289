//! One-sided communication in the safe API.

use ironrail::collective::op::{Keep, Max, Replace, Sum};
use ironrail::datatype::{Datatype, Primitive};
use ironrail::window::{Place, Window};
use ironrail::{Communicator, ErrorClass, Result};

const LEN: usize = 6000;

fn class<T>(outcome: Result<T>) -> Option<ErrorClass> {
    outcome.err().map(|error| error.class())
}

fn operations(world: &Communicator<'_>, window: &mut Window<'_, u64>) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, before) = ((rank + 1) % size, (rank + size - 1) % size);
    let epoch = window.fence()?;
    epoch.put(&vec![u64::from(rank); LEN - 1], (next, 1))?;
    epoch.accumulate(&[1], (0, 0), Sum)?;
    assert_eq!(class(epoch.put(&[1, 2], (next, LEN - 1))), Some(ErrorClass::RmaRange));
    epoch.close()?;
    assert!(window.local()?[1..].iter().all(|&value| value == before.into()));
    world.barrier()?;

    let epoch = window.lock_all()?;
    assert_eq!(epoch.fetch_and_op(0, (0, 0), Keep)?, size.into());
    assert_eq!(epoch.compare_and_swap(rank.into(), 50, (next, 1))?, rank.into());
    let (every_other, mut old) = (Datatype::vector(2, 1, 2, &Primitive::U64.into())?, [0; 2]);
    epoch.get_accumulate(&[40, 60], &mut old, Place::typed(next, 1, 1, &every_other), Max)?;
    assert_eq!(old, [50, rank.into()]);
    epoch.flush()?;
    assert_eq!(epoch.start_get(vec![0; LEN - 1], (next, 1))?.wait()?[..3], [50, rank.into(), 60]);
    let mut ones = vec![1; LEN - 4];
    let first = epoch.start_get_accumulate(&ones, vec![0; LEN - 4], (next, 4), Sum)?;
    ones.fill(0);
    let second = epoch.start_get_accumulate(&[], ones, (next, 4), Keep)?;
    assert_eq!(second.wait()?, [u64::from(rank) + 1; LEN - 4]);
    assert_eq!(first.wait()?, [u64::from(rank); LEN - 4]);
    drop(epoch);
    world.barrier()?;

    let only = |rank| window.group()?.include([rank]);
    let exposure = window.post(&only(before)?)?;
    window.start(&only(next)?)?.accumulate(&[7], (next, 2), Replace)?;
    exposure.wait()?;
    window.local()?[2] += 1;
    world.barrier()?;
    let (epoch, mut value) = (window.lock_shared(next)?, [0]);
    let other = window.lock_shared(rank)?;
    assert_eq!(class(epoch.get(&mut value, (rank, 2))), Some(ErrorClass::RmaSync));
    epoch.get(&mut value, (next, 2))?;
    assert_eq!(value, [8]);
    other.close()
}

fn dynamic(world: &Communicator<'_>) -> Result<()> {
    let mut window = world.dynamic_window::<u32>()?;
    let mut offsets = vec![0; world.size() as usize];
    let own = window.attach(vec![0; 2])?;
    world.allgather(&[own], &mut offsets)?;
    window.lock(0)?.accumulate(&[1, 2], (0, offsets[0]), Sum)?;
    world.barrier()?;
    let times = if world.rank() == 0 { world.size() } else { 0 };
    assert_eq!(window.detach(own)?, [times, 2 * times]);
    world.barrier()?;
    assert_eq!(class(window.lock(0)?.put(&[1], (0, offsets[0]))), Some(ErrorClass::RmaRange));
    Ok(())
}

/// A forgotten epoch leaves the memory out of reach, and ranks that disagree free nothing.
fn misuse(world: &Communicator<'_>) -> Result<()> {
    let unlike = match world.rank() {
        1 => world.create_window(vec![0u64; LEN]),
        _ => world.allocate_window(1),
    };
    assert_eq!(class(unlike), Some(ErrorClass::RmaFlavor));

    let mut window = world.create_window(vec![0u8; 4])?;
    std::mem::forget(window.fence()?);
    assert_eq!(class(window.local()), Some(ErrorClass::RmaSync));
    drop(window);

    let window = world.create_window(vec![0u8; 4])?;
    if world.rank() == 0 {
        assert_eq!(class(window.free()), Some(ErrorClass::RmaSync));
    } else {
        assert_eq!(class(window.fence()), Some(ErrorClass::RmaSync));
        std::mem::forget(window);
    }
    Ok(())
}

pub(super) fn main() -> Result<()> {
    ironrail::run(|mpi| {
        let world = mpi.world();
        let mut lent = world.create_window(vec![0; LEN])?;
        operations(&world, &mut lent)?;
        assert_eq!(lent.free()?[0][2], 8);
        operations(&world, &mut world.allocate_window(LEN)?)?;
        operations(&world, &mut world.allocate_shared_window(LEN)?)?;
        dynamic(&world)?;
        misuse(&world)
    })
}
