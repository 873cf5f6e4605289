//! Groups, owned communicators, topologies and attributes.

use std::sync::Arc;

use ironrail::{Axis, Communicator, Edge, ErrorClass, Group, Key, Likeness, Mode, Mpi, Result};

use super::allocation::bytes_freed_by;

/// The world's rank of each rank that a communicator addresses, as that rank tells it.
fn roll_call(mpi: &Mpi, comm: &Communicator<'_>) -> Result<Vec<u32>> {
    let peers = 0..comm.remote_size().unwrap_or(comm.size());
    let sends = peers.clone().map(|to| comm.isend(vec![mpi.world().rank()], to, 0));
    let sends = sends.collect::<Result<Vec<_>>>()?;
    let heard = peers.map(|from| Ok(comm.irecv(vec![0u32], from, 0)?.wait()?.0[0])).collect();
    sends.into_iter().try_for_each(|send| send.wait().map(drop)).and(heard)
}

fn class<T>(outcome: Result<T>) -> Option<ErrorClass> {
    outcome.err().map(|error| error.class())
}

fn subsets(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, all) = (world.rank(), world.group()?);
    let some = all.include([3, 0, 1])?;
    assert_eq!(some.union(&all).world_ranks().collect::<Vec<_>>(), [3, 0, 1, 2]);
    assert_eq!(all.difference(&some), all.exclude([0, 1, 3])?);
    assert_eq!(all.intersection(&some).compare(&some), Likeness::Similar);
    assert_eq!(class(all.include(0..)), Some(ErrorClass::Rank));
    assert!(world.create(&Group::EMPTY)?.is_none());
    for made in [world.create(&some)?, world.create_group(&some, 1)?] {
        assert_eq!(made.as_ref().map(|comm| comm.rank()), all.translate(rank, &some)?);
        if let Some(comm) = made {
            assert_eq!(roll_call(mpi, &comm)?, [3, 0, 1]);
        }
    }
    assert!(world.split_shared()?.group()?.world_ranks().any(|member| member == rank));

    // The groups differ in size, so that a rank can be valid on one side only.
    let side = world.split(if rank == 0 { 0 } else { u32::MAX }, 0)?.unwrap();
    let inter = side.connect(&world, u32::from(rank == 0), 2)?;
    let remote = inter.remote_group()?;
    assert_eq!(remote, all.difference(&side.group()?));
    assert!(remote.world_ranks().eq(roll_call(mpi, &inter)?));
    assert_eq!(class(inter.send(&[0u8], remote.size(), 0)), Some(ErrorClass::Rank));
    assert_eq!(roll_call(mpi, &*inter.merge(rank == 0)?)?, [1, 2, 3, 0]);
    Ok(())
}

fn lifetimes(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let mut pending = world.iduplicate()?;
    let unwanted = world.iduplicate()?;
    if world.rank() < 2 {
        drop(unwanted);
    } else {
        assert_eq!(unwanted.wait()?.compare(&world)?, Likeness::Congruent);
    }
    while !pending.test()? {}
    let comm = pending.wait()?;
    let (view, peer) = (Communicator::clone(&comm), world.rank() ^ 1);
    let receive = comm.irecv(vec![9u32], peer, 0)?;
    let mut send = comm.send_init(Mode::Standard, vec![world.rank()], peer, 0)?;
    drop(comm);
    send.start()?;
    send.wait()?;
    drop(send);
    assert_eq!(receive.wait()?.0, [peer]);
    assert_eq!(class(view.barrier()), Some(ErrorClass::Comm));
    Ok(())
}

fn topologies(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, axes) = (world.rank(), [Axis::periodic(2), Axis::bounded(2)]);
    let grid = world.cartesian(&axes)?.unwrap().duplicate()?;
    assert_eq!(grid.axes()?, axes);
    assert_eq!(grid.coordinates(rank)?, [rank / 2, rank % 2]);
    assert_eq!(grid.rank_at(&[-1, 1])?, 3);
    let beside = if rank % 2 == 0 { [None, Some(rank + 1)] } else { [Some(rank - 1), None] };
    assert_eq!(grid.shift(1, 1)?, beside);
    assert_eq!(grid.neighbours()?.sources, [[Some(rank ^ 2); 2], beside].concat());
    assert_eq!(roll_call(mpi, &*grid.subgrid(&[true, false])?)?, [rank % 2, rank % 2 + 2]);
    let ring = world.graph(&[(rank + 3) % 4], &[(rank + 1) % 4])?;
    assert_eq!(ring.neighbours()?.destinations, [Some((rank + 1) % 4)]);
    assert_eq!(class(ring.axes()), Some(ErrorClass::Topology));
    assert_eq!(ring.neighbours()?.source_weights, None);

    let (before, next) = ((rank + 3) % 4, (rank + 1) % 4);
    let ring =
        world.weighted_graph(&[(before, 10 + before)], &[(next, 10 + rank)])?.neighbours()?;
    assert_eq!(ring.source_weights, Some(vec![10 + before]));
    assert_eq!(ring.destination_weights, Some(vec![10 + rank]));
    let edges = [0, 1, 2, 3].map(|from| Edge { from, to: (from + 1) % 4, weight: 10 + from });
    assert_eq!(world.graph_of_edges(if rank == 2 { &edges } else { &[] })?.neighbours()?, ring);
    Ok(())
}

fn attributes(mpi: &Mpi, token: &Arc<()>) -> Result<()> {
    let (shared, own) = (Key::inherited(mpi), Key::new(mpi));
    let (window, unshared) = (mpi.world().allocate_window::<u8>(1)?, Arc::strong_count(token));
    window.set_attribute(&shared, token.clone())?;
    window.set_attribute(&own, "window")?;
    window.set_name("table")?;
    window.set_hint("no_locks", "true")?;
    assert_eq!(window.name()?, "table");
    assert!(window.hints()?.contains(&("no_locks".into(), "true".into())));
    assert_eq!(window.attribute(&own)?.as_deref(), Some(&"window"));
    window.remove_attribute(&own)?;
    assert!(window.attribute(&own)?.is_none());
    assert_eq!(Arc::strong_count(token), unshared + 1);
    window.free()?;
    assert_eq!(Arc::strong_count(token), unshared);

    let comm = mpi.world().duplicate()?;
    comm.set_attribute(&shared, token.clone())?;
    comm.set_attribute(&own, "own")?;
    comm.set_name("named")?;
    comm.set_hint("mpi_assert_no_any_tag", "true")?;
    assert_eq!(comm.name()?, "named");
    assert!(comm.hints()?.contains(&("mpi_assert_no_any_tag".into(), "true".into())));
    assert_eq!(comm.attribute(&own)?.as_deref(), Some(&"own"));
    let twin = comm.duplicate()?;
    comm.remove_attribute(&shared)?;
    assert!(comm.attribute(&shared)?.is_none() && twin.attribute(&own)?.is_none());
    assert!(Arc::ptr_eq(&*twin.attribute(&shared)?.unwrap(), token));
    drop(twin);
    assert_eq!(Arc::strong_count(token), 1);
    mpi.self_comm().set_attribute(&shared, token.clone())
}

pub(super) fn main() -> Result<()> {
    let token = Arc::new(());
    ironrail::run(|mpi| {
        subsets(mpi)?;
        lifetimes(mpi)?;
        topologies(mpi)?;
        attributes(mpi, &token)
    })?;
    assert_eq!(Arc::strong_count(&token), 1);
    Ok(())
}

/// A communicator of evenly spaced ranks holds as much memory as one of a single rank.
pub(super) fn memory() -> Result<()> {
    ironrail::run(|mpi| {
        let world = mpi.world();
        let (rank, size) = (world.rank(), world.size());
        let held = |colour: u32, key: u32| -> Result<_> {
            let comm = world.split(colour, -(key as i32))?;
            Ok(bytes_freed_by(|| drop(comm)))
        };
        // The first makes the tables grow.
        held(0, 0)?;
        let alone = held(rank, 0)?;
        assert_eq!([held(0, 0)?, held(0, rank)?, held(rank % 2, 0)?], [alone; 3]);
        assert!(held(0, rank % 2)? >= alone + 4 * i64::from(size));
        Ok(())
    })
}
