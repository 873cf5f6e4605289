//! Finds out how the job is spread over machines, before any transport is opened.
//!
//! Launchers' own maps may be missing or wrong, so ranks publish where they are. Rank 0 reads them
//! all and publishes the result, which keeps the job's total of lookups linear in its size.

use std::collections::HashMap;

use ironrail_btl::Spread;
use ironrail_rte::{Error, Rank, Rte};

const LOCALITY: &str = "locality";
const SURVEY: &str = "survey";
const SPREADS: [Spread; 3] = [Spread::Anywhere, Spread::OneHost, Spread::SharedMemory];

/// Which ranks can share memory. Ranks placed in blocks, in turn, or in turns of blocks take one
/// entry for each node.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Nodes {
    /// The placement repeats after this many ranks.
    period: u32,
    /// The first rank of each run of ranks on one node, and that node.
    runs: Vec<[u32; 2]>,
    /// Whether the parameters let the ranks of this node talk through shared memory.
    pub(crate) use_shared_memory: bool,
}

impl Nodes {
    fn new(nodes: &[u32]) -> Self {
        let repeats = |&period: &usize| nodes[period..] == nodes[..nodes.len() - period];
        // A placement can begin again only where it comes back to the first node.
        let returns =
            (1..nodes.len()).filter(|&at| nodes[at] == nodes[0] && nodes[at - 1] != nodes[0]);
        let period = returns.take(8).find(repeats).unwrap_or(nodes.len());
        let starts = (0..period).filter(|&rank| rank == 0 || nodes[rank] != nodes[rank - 1]);
        let runs = starts.map(|rank| [rank as u32, nodes[rank]]).collect();
        Self { period: period as u32, runs, use_shared_memory: false }
    }

    /// A number that is equal for ranks that can share memory.
    pub(crate) fn of(&self, rank: Rank) -> u32 {
        let rank = rank.0 % self.period;
        self.runs[self.runs.partition_point(|run| run[0] <= rank) - 1][1]
    }
}

fn take_stock(rte: &dyn Rte, own: &[u8]) -> Result<Vec<u32>, Error> {
    let (mut spread, mut numbers, mut nodes) = (Spread::SharedMemory, HashMap::new(), Vec::new());
    for rank in 0..rte.size() {
        let locality = rte.get(Rank(rank), LOCALITY)?;
        spread = spread.min(Spread::between(own, &locality));
        let shares = Spread::could_share_memory(&locality);
        nodes.push(if shares { *numbers.entry(locality).or_insert(rank) } else { rank });
    }
    let Nodes { period, runs, .. } = Nodes::new(&nodes);
    Ok([&[spread as u32, period], runs.as_flattened()].concat())
}

/// For a rank that is about to refuse its settings. Rank 0 probably has the same ones, and then ends the
/// job with one message for all. Otherwise this returns, and the others wait in the survey.
pub(super) fn let_rank_0_speak(rte: &dyn Rte) {
    if rte.rank() != Rank(0) {
        let _ = rte.put(LOCALITY, b"none").and_then(|()| rte.fence());
    }
}

pub(super) fn survey(rte: &dyn Rte, locality: &[u8]) -> Result<(Spread, Nodes), Error> {
    rte.put(LOCALITY, locality)?;
    rte.fence()?;
    if rte.rank() == Rank(0) {
        rte.put(SURVEY, bytemuck::cast_slice(&take_stock(rte, locality)?))?;
    }
    rte.fence()?;
    let published = rte.get(Rank(0), SURVEY)?;
    let words: Vec<_> =
        published.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
    match words.as_chunks().0 {
        [[spread @ 0..3, period @ 1..=u32::MAX], runs @ ..] if matches!(runs, [[0, _], ..]) => {
            let use_shared_memory = Spread::between(locality, locality) == Spread::SharedMemory;
            let nodes = Nodes { period: *period, runs: runs.to_vec(), use_shared_memory };
            Ok((SPREADS[*spread as usize], nodes))
        }
        _ => Err(Error::Other("rank 0 published a garbled map of the job".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_placements_take_an_entry_for_each_node() {
        type Placement = fn(u32) -> u32;
        let placements: [(Placement, usize); 5] = [
            (|_| 0, 1),
            (|rank| rank / 100, 10),
            (|rank| rank % 7, 7),
            (|rank| rank / 4 % 6, 6),
            (|rank| u32::from(rank == 1 || rank == 3 || rank == 999), 6),
        ];
        for (place, entries) in placements {
            let nodes = Nodes::new(&(0..1000).map(place).collect::<Vec<_>>());
            assert!((0..1000).all(|rank| nodes.of(Rank(rank)) == place(rank)));
            assert_eq!(nodes.runs.len(), entries);
        }
    }
}
