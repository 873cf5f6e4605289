//! Conjugate gradients for the five-point Laplacian on a square grid, with a band of rows at each rank.
//!
//! The right-hand side is made from a known solution, which the result is checked against.

use ironrail::collective::op::Sum;
use ironrail::{Communicator, Mpi, Result};

const SIDE: usize = 48;

/// This rank's part of the matrix times `x`.
fn apply(world: &Communicator, x: &[f64]) -> Result<Vec<f64>> {
    let (rank, end) = (world.rank(), x.len());
    // With a row of halo before and after.
    let mut wide = [&[0.0; SIDE], x, &[0.0; SIDE]].concat();
    let (before, after) = wide.split_at_mut(SIDE + end);
    world.scope(|scope| {
        if rank > 0 {
            scope.irecv(&mut before[..SIDE], rank - 1, 0)?;
            scope.isend(&x[..SIDE], rank - 1, 0)?;
        }
        if rank + 1 < world.size() {
            scope.irecv(after, rank + 1, 0)?;
            scope.isend(&x[end - SIDE..], rank + 1, 0)?;
        }
        Ok(())
    })?;
    let row_of_matrix = |at: usize| {
        let left = if at.is_multiple_of(SIDE) { 0.0 } else { x[at - 1] };
        let right = if (at + 1).is_multiple_of(SIDE) { 0.0 } else { x[at + 1] };
        4.0 * x[at] - left - right - wide[at] - wide[at + 2 * SIDE]
    };
    Ok((0..end).map(row_of_matrix).collect())
}

fn dot(world: &Communicator, x: &[f64], y: &[f64]) -> Result<f64> {
    world.allreduce_scalar(x.iter().zip(y).map(|(x, y)| x * y).sum(), Sum)
}

/// `a x + y`.
fn axpy(a: f64, x: &[f64], y: &[f64]) -> Vec<f64> {
    x.iter().zip(y).map(|(x, y)| a * x + y).collect()
}

fn solve(mpi: &Mpi) -> Result<()> {
    let world = &mpi.world();
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    assert!(size <= SIDE, "there are only {SIDE} rows");
    let points = SIDE * (SIDE * rank / size)..SIDE * (SIDE * (rank + 1) / size);
    let truth: Vec<f64> = points.map(|point| (point as f64).sin()).collect();

    let mut residual = apply(world, &truth)?;
    let (mut x, mut direction) = (vec![0.0; truth.len()], residual.clone());
    let (mut square, mut steps) = (dot(world, &residual, &residual)?, 0);
    // Every rank gets the same bits from a reduction, so all leave the loop together.
    while square > 1e-22 && steps < SIDE * SIDE {
        let image = apply(world, &direction)?;
        let length = square / dot(world, &direction, &image)?;
        x = axpy(length, &direction, &x);
        residual = axpy(-length, &image, &residual);
        let last = std::mem::replace(&mut square, dot(world, &residual, &residual)?);
        direction = axpy(square / last, &direction, &residual);
        steps += 1;
    }

    let difference = axpy(-1.0, &truth, &x);
    let error = dot(world, &difference, &difference)?.sqrt();
    assert!(error < 1e-8, "the error is {error:e} after {steps} steps");
    if rank == 0 {
        println!("{} unknowns in {steps} steps; the error is {error:.1e}", SIDE * SIDE);
    }
    Ok(())
}

fn main() -> Result<()> {
    ironrail::run(solve)
}

#[ironrail::test(ranks = [1, 3, 4])]
fn it_finds_the_known_solution(mpi: &Mpi) -> Result<()> {
    solve(mpi)
}
