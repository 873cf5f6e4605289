//! Neighbours that may be missing, and wildcards.

use ironrail::window::Place;
use ironrail::{ANY, Axis, ErrorClass, Mode, Mpi, Neighbour, Result, Selector, datatype_of};

use crate::in_process;

const NOBODY: Neighbour = Neighbour(None);

#[ironrail::test(ranks = [1, 2, 3])]
fn a_halo_exchange_leaves_the_edges_alone(mpi: &Mpi) -> Result<()> {
    let line = mpi.world().cartesian(&[Axis::bounded(mpi.world().size())])?.unwrap();
    let (rank, [left, right]) = (line.rank(), line.shift(0, 1)?.map(Neighbour));
    let (mut low, mut high) = (99, 99);
    line.scope(|scope| {
        scope.irecv(&mut low, left, 0)?;
        scope.irecv(&mut high, right, 1)?;
        scope.isend(&rank, right, 0)?;
        scope.isend(&rank, left, 1).map(drop)
    })?;
    assert_eq!([low, high], [left, right].map(|side| side.0.unwrap_or(99)));

    let mut window = line.create_window(vec![99u32])?;
    let epoch = window.fence()?;
    epoch.put(&rank, (right, 0))?;
    epoch.close()?;
    assert_eq!(window.local()?[0], low);
    let epoch = window.lock(rank)?;
    epoch.put(&7, (NOBODY, 0))?;
    epoch.put(&7, Place::typed(NOBODY, 0, 1, &datatype_of::<u32>()))
}

#[test]
fn every_call_with_a_missing_neighbour_completes_at_once() {
    for checks_types in ["0", "1"] {
        in_process(1, &[("mpi_check_types", checks_types)], |mpi| {
            let (world, long, mut kept) = (mpi.world(), vec![1u8; 1 << 20], [5u8]);
            world.send(&long, NOBODY, 0)?;
            world.send(&1u8, NOBODY, 0)?;
            world.send_with(Mode::Synchronous, &long, NOBODY, 0)?;
            world.isend(long, NOBODY, 0)?.wait()?;
            assert_eq!(world.recv(&mut kept, NOBODY, ANY)?.bytes(), 0);
            world.sendrecv_replace(&mut kept, NOBODY, 0, NOBODY, 0)?;
            assert_eq!((kept, world.irecv(vec![5u8], NOBODY, 0)?.wait()?.0), ([5], vec![5]));
            assert_eq!(world.probe(NOBODY, 0)?.bytes(), 0);
            drop(world.mprobe(NOBODY, 0)?);
            assert_eq!(world.recv_vec::<f64>(NOBODY, 0)?.0, []);
            world.send_value("text", NOBODY, 0)?;
            assert_eq!(
                world.recv_value::<String>(NOBODY, 0).unwrap_err().class(),
                ErrorClass::Rank
            );

            let mut again = world.recv_init(vec![5u8], NOBODY, 0)?;
            again.start().and_then(|()| again.wait())?;
            let mut parts = world.partitioned_recv(vec![5u8; 2], 2, NOBODY, 0)?;
            assert!(world.partitioned_recv(vec![5u8], 1, ANY, 0).is_err());
            parts.start()?;
            assert_eq!(parts.wait()?.0, [5, 5]);
            assert_eq!(world.iprobe(ANY, ANY)?, None);
            Ok(())
        });
    }
}

#[ironrail::test(ranks = 1)]
fn a_wildcard_can_be_chosen_at_run_time(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    world.send(&1u8, Neighbour(Some(0)), 4)?;
    let found = |tag: Option<u32>| {
        world.iprobe(ANY, tag.map_or(ANY, Selector::Only)).map(|status| status.is_some())
    };
    assert_eq!([found(None)?, found(Some(4))?, found(Some(5))?], [true, true, false]);
    assert_eq!(world.send(&1u8, Neighbour(Some(1)), 0).unwrap_err().class(), ErrorClass::Rank);
    world.recv(&mut 0u8, Selector::Only(0), 4).map(drop)
}
