//! The collectives of the safe API.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use ironrail::collective::op::{Custom, Located, MaxLoc, Min, Sum};
use ironrail::collective::{Collective, Each, InPlace, Root, Split};
use ironrail::datatype::{Datatype, Primitive};
use ironrail::{Axis, Communicator, ErrorClass, Mpi, Result, Typed};

fn movements(world: &Communicator<'_>) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (ranks, root) = (Vec::from_iter(0..size), size - 1);
    let mut all = vec![9; size as usize];
    world.gather(&[rank], (rank == root).then_some(&mut all), root)?;
    assert_eq!(all == ranks, rank == root);
    let mut own = [9];
    world.scatter(&all, &mut own, root)?;
    assert_eq!(own, [rank]);
    world.allgather(&own, &mut all)?;
    assert_eq!(all, ranks);
    world.alltoall(InPlace, &mut all)?;
    assert_eq!(all, vec![rank; size as usize]);

    // Rank `i` has `i` values.
    let ragged: Vec<_> = ranks.iter().flat_map(|&rank| vec![rank; rank as usize]).collect();
    let split = |values| Split::by_counts(values, 0..size as usize);
    let gathered = world
        .start(Collective::gatherv(vec![rank; rank as usize], split(vec![0; ragged.len()])?, 0))?
        .wait()?
        .1;
    let mut mine = vec![9; rank as usize];
    world.run(Collective::scatterv(gathered, &mut mine, 0))?;
    assert_eq!(mine, vec![rank; rank as usize]);

    let spaced = Datatype::vector(2, 1, 2, &Primitive::U32.into())?;
    let sent = Each(ranks.iter().map(|&to| vec![rank, to]).collect());
    let received = Each(
        ranks
            .iter()
            .map(|_| Typed::new(vec![9u32; 3], 1, spaced.clone()))
            .collect::<Result<_>>()?,
    );
    let (_, received) = world.start(Collective::alltoall(sent, received))?.wait()?;
    assert!(
        received.0.into_iter().zip(0..).all(|(block, from)| block.into_inner() == [from, 9, rank])
    );
    Ok(())
}

fn reductions(world: &Communicator<'_>) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let mut best = [Located { value: f64::from(rank.min(1)), index: rank as i32 }];
    world.allreduce(InPlace, &mut best, MaxLoc)?;
    assert_eq!(best, [Located { value: 1.0, index: 1 }]);
    let mut least = [9];
    world.reduce(&[rank + 1], &mut least, Min, 1)?;
    assert_eq!(least, [if rank == 1 { 1 } else { 9 }]);

    let append = Custom::ordered(|left: [u32; 2], right: [u32; 2]| {
        [left[0] * right[1] + right[0], left[1] * right[1]]
    });
    let mut digits = [[0; 2]];
    world.run(Collective::scan(&[[rank + 1, 10]], &mut digits, append))?;
    assert_eq!(digits[0][0], (1..=rank + 1).fold(0, |number, digit| 10 * number + digit));
    let mut before = [0];
    world.run(Collective::exscan(&[2], &mut before, Sum))?;
    assert_eq!(before, [2 * rank]);

    let mut part = [0];
    world.run(Collective::reduce_scatter_block(Vec::from_iter(0..size), &mut part, Sum))?;
    assert_eq!(part, [rank * size]);
    let counts = Vec::from_iter(0..size as usize);
    let mut part = vec![0; rank as usize];
    world.run(Collective::reduce_scatter(vec![1; counts.iter().sum()], &mut part, &counts, Sum))?;
    assert_eq!(part, vec![size; rank as usize]);
    Ok(())
}

fn ownership(world: &Communicator<'_>) -> Result<()> {
    let mut prepared = world.prepare(Collective::allreduce(vec![0u32], vec![0], Sum))?;
    for round in 0..3 {
        prepared.buffers().unwrap().0[0] = round;
        prepared.start()?;
        assert!(prepared.buffers().is_none());
        assert_eq!(prepared.start().unwrap_err().class(), ErrorClass::Request);
        while !prepared.test()? {}
        assert_eq!(prepared.buffers().unwrap().1, [round * world.size()]);
    }
    prepared.buffers().unwrap().1.push(0);
    assert_eq!(prepared.start().unwrap_err().class(), ErrorClass::Buffer);

    // A rank that drops its part still does it.
    let pending = world.start(Collective::allreduce(InPlace, vec![1u32; 50_000], Sum))?;
    if world.rank() == 0 {
        drop(pending);
    } else {
        assert_eq!(pending.wait()?.1, vec![world.size(); 50_000]);
    }
    world.start(Collective::barrier())?.wait()?;

    assert!(
        Split::by_ranges(vec![0u8; 4], [0..2, 1..3]).is_err()
            && Split::by_counts(vec![0u8; 4], [2, 3]).is_err()
    );
    assert_eq!(world.allreduce(&[1], &mut [0, 0], Sum).unwrap_err().class(), ErrorClass::Arg);
    assert_eq!(world.broadcast(&mut [0], world.size()).unwrap_err().class(), ErrorClass::Root);
    Ok(())
}

fn neighbours(world: &Communicator<'_>) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let line = world.cartesian(&[Axis::bounded(size)])?.unwrap();
    let [left, right] = line.shift(0, 1)?;
    let mut heard = [99; 2];
    line.run(Collective::neighbour_allgather(&[rank], &mut heard))?;
    assert_eq!(heard, [left, right].map(|side| side.unwrap_or(99)));
    let exchange = Collective::neighbour_alltoall(vec![10 * rank, 10 * rank + 1], vec![99u32; 2]);
    let expected = [left.map_or(99, |left| 10 * left + 1), right.map_or(99, |right| 10 * right)];
    assert_eq!(line.start(exchange)?.wait()?.1, expected);

    // Each rank sends to all higher ones as many values as their number.
    let (lower, higher) = (Vec::from_iter(0..rank), Vec::from_iter(rank + 1..size));
    let graph = world.graph(&lower, &higher)?;
    let sent = Each(higher.iter().map(|&to| vec![rank; to as usize]).collect());
    let received = Each(vec![vec![99u32; rank as usize]; rank as usize]);
    let mut prepared = graph.prepare(Collective::neighbour_alltoall(sent, received))?;
    prepared.start()?;
    prepared.wait()?;
    let expected = Vec::from_iter(lower.iter().map(|&from| vec![from; rank as usize]));
    assert_eq!(prepared.buffers().unwrap().1.0, expected);

    let refused = world.run(Collective::neighbour_allgather(&[rank], &mut heard));
    assert_eq!(refused.unwrap_err().class(), ErrorClass::Topology);
    Ok(())
}

/// Between the world's rank 0 and all the others.
fn two_groups(world: &Communicator<'_>) -> Result<()> {
    let (rank, size, is_alone) = (world.rank(), world.size(), world.rank() == 0);
    let side = world.split(u32::from(!is_alone), 0)?.unwrap();
    let inter = side.connect(world, u32::from(is_alone), 0)?;
    let remote = Vec::from_iter(inter.remote_group()?.world_ranks());
    inter.barrier()?;

    let mut all = vec![99; remote.len()];
    inter.allgather(&[rank], &mut all)?;
    assert_eq!(all, remote);
    let sent = Vec::from_iter(remote.iter().map(|to| 10 * rank + to));
    let received = inter.start(Collective::alltoall(sent, all))?.wait()?.1;
    assert!(received.into_iter().eq(remote.iter().map(|from| 10 * from + rank)));
    let mut total = [0];
    inter.allreduce(&[rank + 1], &mut total, Sum)?;
    assert_eq!(total, [remote.iter().map(|from| from + 1).sum()]);

    let last = match rank {
        0 => Root::Rank(size - 2),
        _ if rank == size - 1 => Root::This,
        _ => Root::Elsewhere,
    };
    let mut value = [rank];
    inter.broadcast(&mut value, last)?;
    assert_eq!(value, [if is_alone { size - 1 } else { rank }]);

    let first = if is_alone { Root::This } else { Root::Rank(0) };
    let mut all = vec![99; remote.len()];
    inter.gather((!is_alone).then_some(&[rank]), is_alone.then_some(&mut all), first)?;
    assert_eq!(all == remote, is_alone);
    let mut own = [0];
    inter.scatter(is_alone.then_some(&all), (!is_alone).then_some(&mut own), first)?;
    assert_eq!(own, [rank]);
    inter.reduce((!is_alone).then_some(&[rank]), is_alone.then_some(&mut own), Min, first)?;
    assert_eq!(own, [rank.max(1)]);

    assert!(inter.allreduce(InPlace, &mut total, Sum).is_err());
    assert!(inter.run(Collective::scan(&[rank], &mut total, Sum)).is_err());
    Ok(())
}

/// Dropping an operation's closure panics, which must not unwind through the library.
pub(super) fn panic_in_captured_value() -> Result<()> {
    struct Objector;
    impl Drop for Objector {
        fn drop(&mut self) {
            panic!("the value objects");
        }
    }
    ironrail::run(|mpi| {
        let objector = Objector;
        let first = Custom::ordered(move |left: u8, _| (&objector, left).1);
        let reduce = || mpi.world().allreduce(InPlace, &mut [0], first);
        catch_unwind(AssertUnwindSafe(reduce)).unwrap_or(Ok(()))
    })
}

/// What a closure captures calls MPI when it is dropped, however its collective ends.
pub(super) fn captured_value_calls_mpi() -> Result<()> {
    static DROPS: AtomicU32 = AtomicU32::new(0);
    struct Caller(Arc<Mpi>);
    impl Drop for Caller {
        fn drop(&mut self) {
            self.0.self_comm().barrier().unwrap();
            DROPS.fetch_add(1, SeqCst);
        }
    }
    let mpi = Arc::new(ironrail::init()?);
    let sum = || {
        let caller = Caller(mpi.clone());
        Custom::commutative(move |left: u32, right| (&caller, left + right).1)
    };
    let (world, drops) = (mpi.world(), || DROPS.swap(0, SeqCst));
    let owned = || Collective::allreduce(InPlace, vec![1], sum());

    world.allreduce(InPlace, &mut [1], sum())?;
    assert!(world.reduce(&[1], &mut [0], sum(), 99).is_err());
    assert_eq!(world.start(owned())?.wait()?.1, [world.size()]);
    assert_eq!(drops(), 3);
    let mut prepared = world.prepare(owned())?;
    prepared.start()?;
    prepared.wait()?;
    drop(prepared);
    let mut total = [1];
    world
        .scope(|scope| scope.start(Collective::allreduce(InPlace, &mut total, sum())).map(drop))?;
    assert_eq!((drops(), total), (2, [world.size()]));

    // One that is dropped while under way goes in a later call, once it has ended.
    drop(world.start(owned())?);
    while Arc::strong_count(&mpi) > 1 {
        world.iprobe(ironrail::ANY, ironrail::ANY)?;
        mpi.self_comm().start(owned())?.wait()?;
    }
    Ok(())
}

pub(super) fn main() -> Result<()> {
    ironrail::run(|mpi| {
        let world = mpi.world();
        // The second time, the communicator has its shared memory.
        (0..2).try_for_each(|_| {
            [movements, reductions, ownership, neighbours, two_groups]
                .iter()
                .try_for_each(|test| test(&world))
        })
    })
}
