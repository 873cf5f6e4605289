//! The time of collectives on all ranks, and how much of one is hidden behind computing.

use std::time::{Duration, Instant};

use ironrail::Communicator;
use ironrail::collective::op::{Max, Sum};
use ironrail::collective::{Collective, InPlace};

use super::error::Result;
use super::report::Report;
use super::table::{Column, Table};
use super::timing::sizes;

pub(super) const TIMES: Table = Table {
    columns: &[
        Column::new("bytes", "bytes", 0),
        Column::new("barrier_us", "barrier (us)", 3),
        Column::new("bcast_us", "bcast (us)", 3),
        Column::new("allreduce_us", "allreduce (us)", 3),
        Column::new("alltoall_us", "alltoall (us)", 3),
    ],
    footnote: "Each is the slowest rank's mean. An alltoall's bytes are those for each peer.",
};

pub(super) const OVERLAP: Table = Table {
    columns: &[
        Column::new("bytes", "bytes", 0),
        Column::new("blocking_us", "blocking (us)", 3),
        Column::new("exposed_us", "start and wait (us)", 3),
        Column::new("hidden_percent", "hidden (%)", 1),
    ],
    footnote: "An allreduce: blocking, and the time in its two calls when every rank computes between them.",
};

/// Batches grow until one takes this long.
const BATCH: f64 = 0.01;
/// An alltoall is left out where its buffers would be longer.
const MOST_BYTES: usize = 1 << 30;
const OVERLAP_ROUNDS: usize = 5;

fn slowest(world: &Communicator<'_>, seconds: f64) -> Result<f64> {
    let mut most = [seconds];
    world.allreduce(InPlace, &mut most, Max)?;
    Ok(most[0])
}

/// The time of one call, which is the same figure at every rank.
fn microseconds(
    world: &Communicator<'_>,
    mut call: impl FnMut() -> ironrail::Result<()>,
) -> Result<f64> {
    // Connections, page faults and shared memory are paid for here.
    (0..3).try_for_each(|_| call())?;
    let mut rounds = 1;
    loop {
        world.barrier()?;
        let start = Instant::now();
        (0..rounds).try_for_each(|_| call())?;
        let took = slowest(world, start.elapsed().as_secs_f64())?;
        if took >= BATCH {
            return Ok(took * 1e6 / f64::from(rounds));
        }
        rounds *= 2;
    }
}

fn expect(name: &str, is_right: bool) -> Result<()> {
    is_right.then_some(()).ok_or_else(|| format!("the result of {name} is wrong").into())
}

fn allreduce(world: &Communicator<'_>, size: usize) -> Result<f64> {
    let (ones, mut sums) = (vec![1.0; size / 8], vec![0.0; size / 8]);
    let time = microseconds(world, || world.allreduce(&ones, &mut sums, Sum))?;
    expect("an allreduce", sums.iter().all(|&sum| sum == f64::from(world.size()))).map(|()| time)
}

fn broadcast(world: &Communicator<'_>, size: usize) -> Result<f64> {
    let mut bytes = vec![u8::from(world.rank() == 0); size];
    let time = microseconds(world, || world.broadcast(&mut bytes, 0))?;
    expect("a broadcast", bytes.iter().all(|&byte| byte == 1)).map(|()| time)
}

fn alltoall(world: &Communicator<'_>, size: usize) -> Result<Option<f64>> {
    let Some(len) = size.checked_mul(world.size() as usize).filter(|&len| len <= MOST_BYTES) else {
        return Ok(None);
    };
    let (mine, mut theirs) = (vec![world.rank() as u8; len], vec![0u8; len]);
    let time = microseconds(world, || world.alltoall(&mine, &mut theirs))?;
    expect("an alltoall", theirs.iter().enumerate().all(|(at, &byte)| byte == (at / size) as u8))
        .map(|()| Some(time))
}

/// The sizes to time that hold a whole number of doubles.
fn vector_sizes(max_size: usize) -> Vec<usize> {
    sizes((max_size / 8).max(1)).into_iter().map(|count| 8 * count).collect()
}

pub(super) fn times(world: &Communicator<'_>, max_size: usize, report: &mut Report) -> Result<()> {
    let sizes = vector_sizes(max_size);
    report.begin()?;
    for &size in &sizes {
        let barrier = microseconds(world, || world.barrier())?;
        let (broadcast, allreduce) = (broadcast(world, size)?, allreduce(world, size)?);
        let row = vec![
            size.into(),
            barrier.into(),
            broadcast.into(),
            allreduce.into(),
            alltoall(world, size)?.into(),
        ];
        report.add(row, sizes.len())?;
    }
    Ok(())
}

pub(super) fn overlap(
    world: &Communicator<'_>,
    max_size: usize,
    report: &mut Report,
) -> Result<()> {
    let sizes = vector_sizes(max_size);
    report.begin()?;
    for &size in &sizes {
        let blocking = allreduce(world, size)?;
        // Long enough for the background thread to notice, and to share a core with the program.
        let computing = Duration::from_micros(20_000 + 10 * blocking as u64);
        let (mut buffers, mut samples) = ((vec![1.0; size / 8], vec![0.0; size / 8]), Vec::new());
        for _ in 0..OVERLAP_ROUNDS {
            buffers.1.fill(0.0);
            world.barrier()?;
            let start = Instant::now();
            let pending = world.start(Collective::allreduce(buffers.0, buffers.1, Sum))?;
            let starting = start.elapsed();
            while start.elapsed() < computing {}
            let end = Instant::now();
            buffers = pending.wait()?;
            samples.push(slowest(world, (starting + end.elapsed()).as_secs_f64())? * 1e6);
            expect("an allreduce", buffers.1.iter().all(|&sum| sum == f64::from(world.size())))?;
        }
        samples.sort_by(f64::total_cmp);
        let exposed = samples[OVERLAP_ROUNDS / 2];
        let hidden = 100.0 * (1.0 - exposed / blocking).max(0.0);
        report
            .add(vec![size.into(), blocking.into(), exposed.into(), hidden.into()], sizes.len())?;
    }
    Ok(())
}
