//! Waiting for any of several operations.

use ironrail::collective::Collective;
use ironrail::{Mpi, Result, wait_any};

#[ironrail::test]
fn rounds_and_one_sided_operations_can_be_waited_for(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let other = 1 - world.rank();
    let mut receives = [world.recv_init(vec![0], other, 0)?, world.recv_init(vec![0], other, 1)?];
    receives.iter_mut().try_for_each(|receive| receive.start())?;
    for tag in [1, 0, 1] {
        world.send(&[7 + tag], other, tag)?;
        assert_eq!(wait_any(&receives)?, Some(tag as usize));
        let receive = &mut receives[tag as usize];
        receive.wait()?;
        assert_eq!(*receive.data().unwrap(), [7 + tag]);
        receive.start()?;
        world.barrier()?;
    }

    let mut barriers =
        [world.prepare(Collective::barrier())?, world.prepare(Collective::barrier())?];
    barriers[1].start()?;
    if world.rank() == 0 {
        barriers[0].start()?;
        assert_eq!(wait_any(&barriers)?, Some(1));
        world.send(&[0], other, 2)?;
    } else {
        world.recv(&mut [0], other, 2)?;
        barriers[0].start()?;
    }
    barriers.iter_mut().try_for_each(|barrier| barrier.wait())?;

    let window = world.create_window(vec![world.rank()])?;
    let epoch = window.lock_all()?;
    let mut gets = vec![epoch.start_get(vec![9], (other, 0))?];
    assert_eq!(wait_any(&gets)?, Some(0));
    assert_eq!(gets.remove(0).wait()?, [other]);
    Ok(())
}
