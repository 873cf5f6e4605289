//! Operations on borrowed buffers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ironrail::collective::{Collective, op::Sum};
use ironrail::{ErrorClass, Mode, Mpi, Result};

use crate::{LENGTHS, numbers};

#[ironrail::test]
fn the_end_of_a_scope_waits_even_for_what_was_forgotten(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let other = 1 - world.rank();
    for len in LENGTHS {
        let (mine, mut theirs, mut sums) = (numbers(len, world.rank()), vec![0; len], vec![0; len]);
        world.scope(|scope| {
            std::thread::sleep(Duration::from_millis(20) * other);
            std::mem::forget(scope.irecv(&mut theirs, other, 0)?);
            scope.isend(&mine, other, 0)?;
            scope.start(Collective::allreduce(&mine, &mut sums, Sum))?;
            Ok(())
        })?;
        assert!(theirs == numbers(len, other));
        assert!((0..len).all(|at| sums[at] == mine[at] + theirs[at]));
    }
    Ok(())
}

#[ironrail::test]
fn a_buffer_comes_back_inside_the_scope(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (other, mut cells) = (1 - world.rank(), [[0u32]; 20]);
    world.scope(|scope| {
        let receives = (0..).zip(&mut cells).map(|(tag, cell)| scope.irecv(cell, other, tag));
        let mut receives = receives.collect::<Result<Vec<_>>>()?;
        for tag in (0..20).rev() {
            world.sendrecv(&[0; 0], other, 99, &mut [0; 0], other, 99)?;
            world.send(&[tag], other, tag)?;
            assert_eq!(ironrail::wait_any(&receives)?, Some(tag as usize));
            let (cell, status) = receives.pop().unwrap().wait()?;
            assert_eq!((cell[0], status.tag()), (tag, tag));
            scope.irecv(cell, other, 50)?;
        }
        assert_eq!(ironrail::wait_any(&receives)?, None);
        (0..20).try_for_each(|index| world.send(&[100 + index], other, 50))
    })?;
    assert_eq!(cells, std::array::from_fn(|index| [119 - index as u32]));
    Ok(())
}

#[ironrail::test]
fn an_unwatched_error_fails_the_scope(mpi: &Mpi) -> Result<()> {
    let (me, mut short) = (mpi.self_comm(), [0]);
    let outcome = me.scope(|scope| scope.irecv(&mut short, 0, 0).and(me.send(&[1, 2], 0, 0)));
    assert_eq!(outcome.unwrap_err().class(), ErrorClass::Truncate);
    Ok(())
}

#[ironrail::test]
fn a_panic_or_an_error_calls_the_operations_off(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (other, long, mut cell) = (1 - world.rank(), numbers(LENGTHS[3], 0), [7]);
    for panics in [true, false] {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            world.scope(|scope| {
                scope.irecv(&mut cell, other, 1)?;
                scope.isend_with(Mode::Synchronous, &long, other, 2)?;
                assert!(!panics);
                world.send(&[0], 9, 0)
            })
        }));
        assert_eq!(
            outcome.ok().map(|result| result.unwrap_err().class()),
            (!panics).then_some(ErrorClass::Rank)
        );
        world.barrier()?;
        assert_eq!(world.iprobe(other, 2)?, None);
        let mut later = [0];
        world.sendrecv(&[5], other, 1, &mut later, other, 1)?;
        assert_eq!((cell, later), ([7], [5]));
    }
    Ok(())
}

#[ironrail::test]
#[should_panic(expected = "a scope cannot call off its operations after a panic")]
fn what_cannot_be_called_off_ends_the_job(mpi: &Mpi) -> Result<()> {
    let (world, mut cell) = (mpi.world(), [0]);
    if world.rank() == 0 {
        return world.recv(&mut cell, 1, 0).map(drop);
    }
    world.scope(|scope| {
        scope.start(Collective::broadcast(&mut cell, 0))?;
        panic!("on purpose")
    })
}
