//! Spawning, ports and deaths.

use std::{env, process};

use ironrail::{ANY, ErrorClass, Program, Result};

/// The parents spawn two children, leave them, and meet them again at a published port.
pub(super) fn meetings() -> Result<()> {
    ironrail::run(|mpi| {
        let (world, parent) = (mpi.world(), mpi.parent());
        let again = if let Some(parent) = parent {
            assert!(mpi.parent().is_none() && env::args().nth(1).as_deref() == Some("a b"));
            parent.barrier()?;
            parent.disconnect();
            world.connect_to(&mpi.look_up("service")?)?
        } else {
            let missing = world.spawn([Program::new("./missing", 1)]).err().expect("it fails");
            assert!(
                missing.class() == ErrorClass::Spawn && missing.to_string().contains("./missing")
            );
            let mut port = (world.rank() == 0).then(|| mpi.open_port()).transpose()?;
            port.iter_mut().try_for_each(|port| port.publish("service"))?;
            let children =
                world.spawn([Program::new(env::current_exe().unwrap(), 2).args(["a b"])])?;
            children.barrier()?;
            children.disconnect();
            world.accept(port.as_ref())?
        };
        let all = again.merge(false)?;
        let mut ranks = vec![0; all.size() as usize];
        all.allgather(&[all.rank()], &mut ranks)?;
        assert_eq!(ranks, [0, 1, 2, 3]);
        Ok(())
    })
}

/// Ranks 0 and 2 of four die.
pub(super) fn deaths() -> Result<()> {
    ironrail::run(|mpi| {
        let world = mpi.world();
        if world.rank().is_multiple_of(2) {
            process::exit(1);
        }
        for dead in [0, 2] {
            let error = world.recv(&mut [0u8], dead, 0).expect_err("it sends nothing");
            assert!(error.class() == ErrorClass::ProcFailed && error.dead_ranks().contains(&dead));
        }
        assert_eq!(world.recv(&mut [0u8], ANY, 0).unwrap_err().class(), ErrorClass::ProcFailed);
        assert_eq!(world.agree(true).unwrap_err().dead_ranks(), [0, 2]);
        world.acknowledge_deaths()?;
        assert!(!world.agree(world.rank() == 1)?);
        world.revoke()?;
        assert_eq!(world.barrier().unwrap_err().class(), ErrorClass::Revoked);
        let survivors = world.shrink()?;
        assert_eq!((survivors.rank(), survivors.size()), (world.rank() / 2, 2));
        survivors.barrier()
    })
}
