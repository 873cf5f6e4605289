//! The heat equation on a square whose edges are held at 0. Each rank has a band of rows, and updates its
//! inner rows while the halos travel.
//!
//! The start is one sine mode, which each step multiplies by a known factor: that checks the result.
//!
//! Given a file's name, it stops half-way and leaves a checkpoint there. The next run goes on from that, on any number
//! of ranks: `ironrail run -n 4 heat FILE`, and then `ironrail run -n 3 heat FILE`.

mod checkpoint;

use std::f64::consts::PI;
use std::path::Path;

use ironrail::collective::op::Max;
use ironrail::{Communicator, Mpi, Neighbour, Result};

/// Points along a side, without the edges.
const SIDE: usize = 96;
const WIDTH: usize = SIDE + 2;
const STEPS: i32 = 200;
/// The time step over the square of the spacing. Up to 0.25 is stable.
const RATE: f64 = 0.2;

type Row = [f64; WIDTH];

fn mode(row: usize, column: usize) -> f64 {
    [row, column].map(|at| (PI * at as f64 / (SIDE + 1) as f64).sin()).iter().product()
}

fn update(above: &Row, row: &Row, below: &Row, next: &mut Row) {
    for at in 1..=SIDE {
        next[at] =
            row[at] + RATE * (above[at] + below[at] + row[at - 1] + row[at + 1] - 4.0 * row[at]);
    }
}

/// Returns the steps that have been taken, and the largest error anywhere.
fn solve(world: &Communicator<'_>, path: Option<&Path>) -> Result<(i32, f64)> {
    let (rank, size) = (world.rank(), world.size());
    assert!(size as usize <= SIDE, "there are only {SIDE} rows");
    let rows =
        1 + SIDE * rank as usize / size as usize..1 + SIDE * (rank as usize + 1) / size as usize;
    let mut band: Vec<Row> =
        rows.clone().map(|row| std::array::from_fn(|column| mode(row, column))).collect();
    let (mut next, last) = (band.clone(), band.len() - 1);
    let (mut above, mut below) = ([0.0; WIDTH], [0.0; WIDTH]);
    let [up, down] = [rank.checked_sub(1), (rank + 1 < size).then_some(rank + 1)].map(Neighbour);

    let restored =
        path.map(|path| checkpoint::load(world, path, rows.start - 1, &mut band)).transpose()?;
    let steps = match restored {
        None => 0..STEPS,
        Some(None) => 0..STEPS / 2,
        Some(Some(taken)) => taken..STEPS,
    };

    for _ in steps.clone() {
        world.scope(|scope| {
            scope.irecv(&mut above, up, 0)?;
            scope.isend(&band[0], up, 0)?;
            scope.irecv(&mut below, down, 0)?;
            scope.isend(&band[last], down, 0)?;
            for row in 1..last {
                update(&band[row - 1], &band[row], &band[row + 1], &mut next[row]);
            }
            Ok(())
        })?;
        for row in [0, last] {
            let over = row.checked_sub(1).map_or(&above, |row| &band[row]);
            update(over, &band[row], band.get(row + 1).unwrap_or(&below), &mut next[row]);
        }
        std::mem::swap(&mut band, &mut next);
    }

    if let Some(path) = path {
        checkpoint::save(world, path, steps.end, rows.start - 1, &band)?;
    }

    let decay = (1.0 - 4.0 * RATE * (1.0 - (PI / (SIDE + 1) as f64).cos())).powi(steps.end);
    let errors = rows.zip(&band).flat_map(|(row, values)| {
        (1..=SIDE).map(move |at| (values[at] - decay * mode(row, at)).abs())
    });
    let worst = errors.max_by(f64::total_cmp).unwrap_or(0.0);
    Ok((steps.end, world.allreduce_scalar(worst, Max)?))
}

fn check(world: &Communicator<'_>, path: Option<&Path>) -> Result<i32> {
    let (steps, error) = solve(world, path)?;
    assert!(error < 1e-12, "the error is {error:e}");
    if world.rank() == 0 {
        println!("{steps} steps on {SIDE} x {SIDE} points; the largest error is {error:.1e}");
    }
    Ok(steps)
}

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1);
    ironrail::run(|mpi: &Mpi| check(&mpi.world(), path.as_ref().map(Path::new)).map(drop))
}

#[ironrail::test(ranks = [1, 2, 5])]
fn the_mode_decays_as_it_should(mpi: &Mpi) -> Result<()> {
    check(&mpi.world(), None).map(drop)
}

#[ironrail::test(ranks = 5)]
fn three_ranks_go_on_from_the_checkpoint_of_five(mpi: &Mpi) -> Result<()> {
    let (world, folder) = (mpi.world(), tempfile::tempdir().unwrap());
    let mut path = folder.path().join("heat");
    world.broadcast_value(&mut path, 0)?;
    assert_eq!(check(&world, Some(&path))?, STEPS / 2);
    if let Some(fewer) = world.split((world.rank() < 3).then_some(0), 0)? {
        assert_eq!(check(&fewer, Some(&path))?, STEPS);
    }
    world.barrier()
}
