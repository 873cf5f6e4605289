//! Partitioned messages.

use ironrail::{ErrorClass, Mpi, Result};

#[ironrail::test]
fn threads_fill_the_partitions_of_each_round(mpi: &Mpi) -> Result<()> {
    const LEN: usize = 120_000;
    let world = mpi.world();
    let uneven = world.partitioned_send(vec![0; 5], 2, 0, 0).err().unwrap();
    assert_eq!(uneven.class(), ErrorClass::Count);
    if world.rank() == 0 {
        let mut send = world.partitioned_send(vec![0; LEN], 3, 1, 0)?;
        for round in 0..3 {
            world.barrier()?;
            std::thread::scope(|threads| {
                for (index, mut partition) in send.start().unwrap().into_iter().enumerate() {
                    threads.spawn(move || {
                        partition.fill(10 * round + index);
                        // The wait sees to the other.
                        (index != round).then(|| partition.ready().unwrap())
                    });
                }
            });
            assert_eq!(send.start().err().unwrap().class(), ErrorClass::Request);
            send.wait()?;
        }
        return Ok(());
    }
    let mut receive = world.partitioned_recv(vec![0usize; LEN], 2, 0, 0)?;
    for round in 0..3 {
        let wanted: Vec<_> = (0..LEN).map(|at| 10 * round + at / (LEN / 3)).collect();
        receive.start()?;
        assert!(receive.arrived(1)?.is_none() && receive.arrived(2).is_err());
        world.barrier()?;
        while receive.arrived(1)?.is_none() {}
        assert!(receive.arrived(1)? == Some(&wanted[LEN / 2..]));
        assert!(receive.wait()?.0 == wanted);
    }
    Ok(())
}
