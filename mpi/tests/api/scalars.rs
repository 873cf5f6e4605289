//! Single values as buffers, and blocks of unequal lengths.

use ironrail::collective::Collective;
use ironrail::collective::op::{Custom, Located, Max, MinLoc, Sum};
use ironrail::{Communicator, InPlace, Mpi, Plain, Result, Scalar, Split};

#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
struct Padded<T: Copy> {
    count: u8,
    sum: T,
}

fn from_the_root<T: Scalar>(world: &Communicator, mut value: T) -> Result<T> {
    world.broadcast(&mut value, 0).map(|()| value)
}

#[ironrail::test(ranks = [1, 3])]
fn a_value_is_a_buffer(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let own = Padded { count: 1, sum: f64::from(rank) };
    assert_eq!(from_the_root(&world, own)?, Padded { count: 1, sum: 0.0 });

    let mut left = [Padded::<f64>::default()];
    world.sendrecv(&own, (rank + 1) % size, 0, &mut left, (rank + size - 1) % size, 0)?;
    assert_eq!(left[0].sum, f64::from((rank + size - 1) % size));

    let (mut ranks, mut back, mut most) = (vec![0; size as usize], 0, rank);
    world.allgather(&rank, &mut ranks)?;
    world.scatter(&ranks, &mut back, 0)?;
    world.allreduce(InPlace, &mut most, Max)?;
    assert_eq!((ranks, back, most), (Vec::from_iter(0..size), rank, size - 1));

    let mut count = 0u32;
    world.scope(|scope| scope.start(Collective::allreduce(&1, &mut count, Sum)).map(drop))?;
    assert_eq!(count, size);
    Ok(())
}

#[ironrail::test(ranks = [1, 4])]
fn a_reduction_returns_its_value(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    assert_eq!(world.allreduce_scalar(0.5, Sum)?, f64::from(size) / 2.0);
    assert_eq!(world.reduce_scalar(rank, Max, size - 1)?, (rank == size - 1).then_some(rank));
    assert_eq!(world.scan_scalar(1, Sum)?, rank + 1);
    assert_eq!(world.exscan_scalar(1, Sum)?, (rank > 0).then_some(rank));
    let least =
        world.allreduce_scalar(Located { value: -f64::from(rank), index: rank as i32 }, MinLoc)?;
    assert_eq!({ least.index }, size as i32 - 1);
    let add =
        |a: Padded<u32>, b: Padded<u32>| Padded { count: a.count + b.count, sum: a.sum + b.sum };
    let total = world.allreduce_scalar(Padded { count: 1, sum: rank }, Custom::commutative(add))?;
    assert_eq!(total, Padded { count: size as u8, sum: (0..size).sum() });
    Ok(())
}

#[ironrail::test(ranks = [1, 4])]
fn gather_and_scatter_take_a_split(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, root) = (world.rank(), world.size() - 1);
    for scale in [1, 40_000] {
        let counts = || (0..=root).map(|rank| rank as usize * scale);
        let own = vec![rank; rank as usize * scale];
        let mut all = vec![0; if rank == root { counts().sum() } else { 0 }];
        let blocks = (rank == root).then(|| Split::by_counts(&mut all, counts())).transpose()?;
        world.gather(&own, blocks, root)?;
        let expected = (0..=root).flat_map(|rank| vec![rank; rank as usize * scale]);
        assert!(rank != root || all.iter().copied().eq(expected));

        let mut back = vec![0; own.len()];
        let blocks = (rank == root).then(|| Split::by_counts(&all, counts())).transpose()?;
        world.scatter(blocks, &mut back, root)?;
        assert_eq!(back, own);
    }
    Ok(())
}
