//! The test attribute itself.

use ironrail::collective::op::Sum;
use ironrail::{Mpi, Result};

#[ironrail::test(ranks = 4)]
fn each_rank_is_a_process(mpi: &Mpi) -> Result<()> {
    let mut ids = [0; 4];
    mpi.world().allgather(&[std::process::id()], &mut ids)?;
    assert_eq!(std::collections::HashSet::from(ids).len(), 4);
    Ok(())
}

/// Rank 1 does `misdeed` while the others wait for it.
fn while_others_wait(mpi: &Mpi, misdeed: impl FnOnce() -> Result<()>) -> Result<()> {
    if mpi.world().rank() == 1 {
        return misdeed();
    }
    mpi.world().allreduce(&[1], &mut [0], Sum)
}

#[ironrail::test(ranks = 3)]
#[should_panic(expected = "rank 1 gave up")]
fn a_panic_fails_the_test_with_its_message(mpi: &Mpi) -> Result<()> {
    while_others_wait(mpi, || panic!("rank {} gave up", 1))
}

#[ironrail::test]
#[should_panic(expected = "no rank 9")]
fn so_does_an_error(mpi: &Mpi) -> Result<()> {
    while_others_wait(mpi, || mpi.world().send(&[0], 9, 0))
}

#[ironrail::test]
#[should_panic(expected = "rank 1 failed (signal: 6")]
fn so_does_a_crash(mpi: &Mpi) -> Result<()> {
    while_others_wait(mpi, || std::process::abort())
}

#[ironrail::test]
#[should_panic(expected = "rank 1 exited before the end of the test")]
fn so_does_a_quiet_exit(mpi: &Mpi) -> Result<()> {
    while_others_wait(mpi, || std::process::exit(0))
}

#[ironrail::test(timeout = 1)]
#[should_panic(expected = "ranks [0, 1] did not end within 1 s")]
fn so_does_a_deadlock(mpi: &Mpi) {
    mpi.world().recv(&mut [0], ironrail::ANY, 0).unwrap();
}

#[ironrail::test(ranks = [1, 3])]
#[should_panic(expected = "on 3 ranks")]
fn every_size_is_run(mpi: &Mpi) {
    assert_eq!(mpi.world().size(), 1);
}
