//! The time of a lock, a get and an unlock, against how long the target stays out of MPI.

use std::time::{Duration, Instant};

use ironrail::Communicator;
use ironrail::window::Window;

use super::error::Result;
use super::report::Report;
use super::table::{Column, Table};

pub(super) const TABLE: Table = Table {
    columns: &[
        Column::new("away_us", "target computes for (us)", 0),
        Column::new("short_us", "short get (us)", 3),
        Column::new("long_us", "long get (us)", 3),
    ],
    footnote: "Each is the mean time of a lock, a get from the target's own memory, and an unlock.",
};

/// How long the target computes between two calls. `None` is a target that waits in MPI.
const COMPUTE_TIMES: [Option<Duration>; 5] = [
    None,
    Some(Duration::from_micros(100)),
    Some(Duration::from_millis(1)),
    Some(Duration::from_millis(10)),
    Some(Duration::from_millis(100)),
];
/// How long the origin measures for each figure.
const EFFORT: Duration = Duration::from_millis(100);
const TAG: u32 = 3;

fn value(index: usize) -> u8 {
    (1 + index % 251) as u8
}

/// The mean, since it is the rare long wait that a busy target would cause.
fn seconds_per_get(window: &Window<'_, u8>, target: u32, size: usize) -> Result<f64> {
    let mut data = vec![0; size];
    let mut get = || window.lock_shared(target)?.get(&mut data, (target, 0));
    get()?;
    let (start, mut gets) = (Instant::now(), 0);
    while start.elapsed() < EFFORT {
        get()?;
        gets += 1;
    }
    let mean = start.elapsed().as_secs_f64() / f64::from(gets);
    match data.iter().enumerate().all(|(index, &byte)| byte == value(index)) {
        true => Ok(mean),
        false => Err(format!("a get of {size} bytes brought wrong contents").into()),
    }
}

fn be_target(world: &Communicator<'_>, compute_time: Option<Duration>) -> Result<()> {
    world.send(&[0u8; 0], 0, TAG)?;
    while let Some(compute_time) = compute_time {
        let start = Instant::now();
        while start.elapsed() < compute_time {}
        if world.iprobe(0, TAG)?.is_some() {
            break;
        }
    }
    Ok(world.recv(&mut [0u8; 0], 0, TAG).map(drop)?)
}

/// All ranks call it, and rank 0 gets from `target`.
pub(super) fn measure(
    world: &Communicator<'_>,
    target: u32,
    max_size: usize,
    report: &mut Report,
) -> Result<()> {
    let sizes = [max_size.min(8), max_size.min(64 << 10)];
    report.title += &format!("; gets of {} and {} bytes", sizes[0], sizes[1]);
    report.begin()?;
    let window = world.create_window((0..sizes[1]).map(value).collect())?;
    for compute_time in COMPUTE_TIMES {
        if world.rank() == target {
            be_target(world, compute_time)?;
        } else if world.rank() == 0 {
            world.recv(&mut [0u8; 0], target, TAG)?;
            let [short, long] = sizes.map(|size| seconds_per_get(&window, target, size));
            world.send(&[0u8; 0], target, TAG)?;
            let away = compute_time.unwrap_or_default().as_micros() as u64;
            report.add(
                vec![away.into(), (short? * 1e6).into(), (long? * 1e6).into()],
                COMPUTE_TIMES.len(),
            )?;
        }
    }
    Ok(window.free().map(drop)?)
}
