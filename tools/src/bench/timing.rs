//! Times a pattern in batches whose length suits the transport, however slow it is.

use std::time::{Duration, Instant};

use ironrail::Communicator;
use std::iter;

use super::error::Result;
use super::patterns::Pattern;

/// Batches grow until one takes this long. The shorter ones warm caches and connections up.
const BATCH: Duration = Duration::from_millis(4);
/// The median of this many batches is reported, unless they take longer than `BUDGET` together.
const SAMPLES: usize = 9;
const BUDGET: Duration = Duration::from_millis(200);

const TAG: u32 = 1;

/// Rank 0 keeps the time, and tells its peer the rounds of each batch, or 0 at the end. Only its
/// result means anything.
pub(super) fn seconds_per_message(
    world: &Communicator<'_>,
    peer: u32,
    mut pattern: impl Pattern,
) -> Result<f64> {
    let mut samples = Vec::new();
    let mut spent = Duration::ZERO;
    let mut rounds = [1u64];
    for batch in 0u8.. {
        pattern.fill(batch);
        if world.rank() == 0 {
            world.send(&rounds, peer, TAG)?;
            world.recv(&mut [0u8; 0], peer, TAG)?;
        } else {
            world.recv(&mut rounds, peer, TAG)?;
            world.send(&[0u8; 0], peer, TAG)?;
        }
        if rounds == [0] {
            break;
        }
        let start = Instant::now();
        for _ in 0..rounds[0] {
            pattern.round()?;
        }
        let took = start.elapsed();
        pattern.check(batch)?;

        // The first batch also pays for connections and page faults.
        if batch == 0 {
            continue;
        }
        if samples.is_empty() && took < BATCH {
            rounds[0] *= 2;
            continue;
        }
        samples.push(took.as_secs_f64() / (rounds[0] * pattern.messages()) as f64);
        spent += took;
        if samples.len() == SAMPLES || spent > BUDGET {
            rounds = [0];
        }
    }
    samples.sort_by(f64::total_cmp);
    Ok(samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN))
}

/// The message sizes to time: the powers of two below `max`, and `max`.
pub(super) fn sizes(max: usize) -> Vec<usize> {
    let powers = iter::successors(Some(1), |size| Some(size * 2));
    powers.take_while(|&size| size < max).chain([max]).collect()
}
