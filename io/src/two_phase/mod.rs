//! Collective buffering. The file is cut into blocks, which the aggregators take in turn; a *round* is one block of
//! each. Every rank is a client, and sends each aggregator a *piece* for each of its blocks in which it has bytes.
//!
//! ```text
//! all ranks:  sum of votes, and of each aggregator's clients
//! client  -- HELLO: my first block with you -->           aggregator
//! client  -- LAYOUT: these runs; my next block -->        aggregator      for each piece
//! client  <-- DATA, packed -->                            aggregator
//! ```
//!
//! So no rank waits for one that has nothing for it, and empty rounds cost nothing. Two rounds are under way at once,
//! which lets the exchange of one overlap the file access of the other. Every rank takes these steps in this order,
//! and each waits only for earlier or equal steps of others, so none waits for ever:
//!
//! ```text
//! ... | client posts r + 1 | aggregator starts r + 1 | aggregator finishes r | client finishes r | client posts r + 2 | ...
//! ```
//!
//! A write's data is sent synchronously, except for a client's last piece for an aggregator. So an aggregator holds at
//! most two early pieces of each client.
//!
//! After an error a rank goes on with the exchange, and no longer touches the file.

mod aggregator;
mod client;
mod coverage;
mod wire;

use ironrail_datatype::Op;

use self::aggregator::Aggregator;
use self::client::Client;
use crate::access::Stretch;
use crate::tuning::Tuning;
use crate::{Direction, File, Result};

/// What the ranks count before a call.
#[derive(Clone, Copy)]
enum Vote {
    /// It has an error.
    Failed,
    HasData,
    /// It would gain by buffering.
    Short,
    /// Its view goes backwards, so a block's bytes are not one stretch of its data.
    Unordered,
}

const VOTES: usize = 4;

/// Moves every rank's stretch, and gives the bytes of this one's. A rank that has none has failed, and then nothing
/// is moved. The caller must tell the other ranks of an error.
///
/// # Safety
/// The stretch's memory is lent to the call.
pub(crate) unsafe fn run(
    file: &File,
    tuning: &Tuning,
    stretch: Option<&Stretch<'_>>,
) -> Result<usize> {
    let mut counts = vec![0; VOTES + tuning.aggregators.len()];
    let Some(stretch) = stretch else {
        counts[Vote::Failed as usize] = 1;
        return file.group.allreduce(&mut counts, Op::Sum).map(|()| 0);
    };
    let Stretch { direction, view, positions, .. } = stretch;
    let (limits, ascends) = (tuning.limits(*direction), view.ascends(positions));
    let mut client = Client::new(&*file.group, stretch, ascends);
    if !positions.is_empty() {
        let run = view.mean_run(positions);
        counts[Vote::HasData as usize] = 1;
        // On a local file, one call is cheaper than a message.
        let is_short = run < limits.long_run && !(tuning.is_local && run >= positions.len());
        counts[Vote::Short as usize] = is_short.into();
        counts[Vote::Unordered as usize] = (!ascends).into();
        client.aggregators().for_each(|place| counts[VOTES + place] = 1);
    }
    file.group.allreduce(&mut counts, Op::Sum)?;
    let votes = |vote: Vote| counts[vote as usize];
    let gains = votes(Vote::HasData) > 1 && 2 * votes(Vote::Short) >= votes(Vote::HasData);
    if votes(Vote::Failed) > 0 {
        return Ok(0);
    } else if votes(Vote::Unordered) > 0 || !limits.buffers.unwrap_or(gains) {
        // SAFETY: the caller's promise is passed on.
        return unsafe { file.move_alone(stretch) };
    }

    client.greet();
    let clients = tuning.own_place.map_or(0, |place| counts[VOTES + place]);
    let mut aggregator = Aggregator::new(file, stretch, clients);
    let mut under_way: Option<(u64, _, _)> = None;
    // SAFETY: the caller lends the memory, and every round that is started is finished before this returns.
    unsafe {
        loop {
            let round = client.next_round().into_iter().chain(aggregator.next_round()).min();
            // Nobody may be kept waiting for an earlier round while this rank waits for a much later one.
            if let Some((_, served, posted)) =
                under_way.take_if(|(last, ..)| round != Some(*last + 1))
            {
                aggregator.finish(served);
                client.finish(posted);
            }
            let Some(round) = round else { break };
            let posted = client.post(round);
            if let Some((_, served, posted)) =
                under_way.replace((round, aggregator.start(round), posted))
            {
                aggregator.finish(served);
                client.finish(posted);
            }
        }
    }
    let read = aggregator.outcome()? + client.outcome()?;
    Ok(if *direction == Direction::Read { read } else { positions.len() })
}
