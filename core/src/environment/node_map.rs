//! Finds out how the job is spread over machines, before any transport is opened.
//!
//! Launchers' own maps may be missing or wrong, so ranks publish where they are. Rank 0 reads them
//! all and publishes the result, which keeps the job's total of lookups linear in its size. Until all
//! ranks have met, a rank with a session looks up the members of its communicators itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ironrail_btl::Spread;
use ironrail_rte::{Error, Rank, Rte};

use super::launcher::look_up;
use crate::Result;

const LOCALITY: &str = "locality";
const NODE_MAP: &str = "node-map";
const SPREADS: [Spread; 3] = [Spread::Anywhere, Spread::OneHost, Spread::SharedMemory];

/// Which ranks can share memory.
pub(crate) struct NodeMap {
    rte: Arc<dyn Rte>,
    locality: Vec<u8>,
    /// `None` if a rank was asked about before the map was gathered: its number must not change.
    gathered: OnceLock<Option<Placement>>,
    looked_up: Mutex<LookedUp>,
    /// By the first local rank of each other job, the nodes of its ranks. No two jobs share a node here.
    other_jobs: Mutex<BTreeMap<Rank, Vec<u32>>>,
    /// Whether the parameters let the ranks of this node talk through shared memory.
    pub(crate) use_shared_memory: bool,
}

/// A node has the number of the first of its ranks that was seen.
#[derive(Default)]
struct LookedUp {
    by_rank: HashMap<Rank, u32>,
    by_locality: HashMap<Vec<u8>, u32>,
}

impl LookedUp {
    fn node(&mut self, rank: Rank, locality: Vec<u8>) -> u32 {
        let shares = Spread::could_share_memory(&locality);
        if shares { *self.by_locality.entry(locality).or_insert(rank.0) } else { rank.0 }
    }
}

impl NodeMap {
    pub(crate) fn new(rte: Arc<dyn Rte>, locality: Vec<u8>) -> Self {
        let use_shared_memory = Spread::between(&locality, &locality) == Spread::SharedMemory;
        Self {
            rte,
            locality,
            gathered: OnceLock::new(),
            looked_up: Mutex::default(),
            other_jobs: Mutex::default(),
            use_shared_memory,
        }
    }

    /// A number that is equal for ranks that can share memory. Other ranks may have other numbers.
    pub(crate) fn of(&self, rank: Rank) -> u32 {
        if rank.0 >= self.rte.size() {
            let jobs = self.other_jobs.lock().unwrap_or_else(PoisonError::into_inner);
            let (first, nodes) = jobs.range(..=rank).next_back().expect("its job has been added");
            return first.0 + nodes[(rank.0 - first.0) as usize];
        }
        if let Some(map) = self.gathered.get_or_init(|| None) {
            return map.of(rank);
        }
        let mut known = self.looked_up.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&node) = known.by_rank.get(&rank) {
            return node;
        }
        // A communicator's members have published theirs, so this fails only if the launcher has gone.
        let locality = match rank == self.rte.rank() {
            true => self.locality.clone(),
            false => look_up(&*self.rte, rank, LOCALITY).unwrap_or_default(),
        };
        let node = known.node(rank, locality);
        known.by_rank.insert(rank, node);
        node
    }

    /// How many lower ranks are on this rank's node. Call it once the map has been gathered.
    pub(crate) fn local_rank(&self) -> u32 {
        let (rank, Some(Some(map))) = (self.rte.rank(), self.gathered.get()) else {
            return self.rte.rank().0;
        };
        (0..rank.0).filter(|&other| map.of(Rank(other)) == map.of(rank)).count() as u32
    }

    pub(crate) fn add_job(&self, first: Rank, nodes: Vec<u32>) {
        self.other_jobs.lock().unwrap_or_else(PoisonError::into_inner).insert(first, nodes);
    }

    pub(crate) fn publish(&self) -> Result<(), Error> {
        self.rte.put(LOCALITY, &self.locality)
    }

    /// All ranks call this, once they have published.
    pub(crate) fn gather(&self, fence: impl Fn() -> Result<(), Error>) -> Result<Spread, Error> {
        let rte = &*self.rte;
        fence()?;
        if rte.rank() == Rank(0) {
            rte.put(NODE_MAP, bytemuck::cast_slice(&gather_localities(rte, &self.locality)?))?;
        }
        fence()?;
        let published = rte.get(Rank(0), NODE_MAP)?;
        let words: Vec<_> =
            published.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
        match words.as_chunks().0 {
            [[spread @ 0..3, period @ 1..=u32::MAX], runs @ ..] if matches!(runs, [[0, _], ..]) => {
                self.gathered
                    .get_or_init(|| Some(Placement { period: *period, runs: runs.to_vec() }));
                Ok(SPREADS[*spread as usize])
            }
            _ => Err(Error::Other("rank 0 published a garbled map of the job".into())),
        }
    }
}

/// The node of every rank. Ranks placed in blocks, in turn, or in turns of blocks take one
/// entry for each node.
struct Placement {
    /// The placement repeats after this many ranks.
    period: u32,
    /// The first rank of each run of ranks on one node, and that node.
    runs: Vec<[u32; 2]>,
}

impl Placement {
    fn new(nodes: &[u32]) -> Self {
        let repeats = |&period: &usize| nodes[period..] == nodes[..nodes.len() - period];
        // A placement can begin again only where it comes back to the first node.
        let returns =
            (1..nodes.len()).filter(|&at| nodes[at] == nodes[0] && nodes[at - 1] != nodes[0]);
        let period = returns.take(8).find(repeats).unwrap_or(nodes.len());
        let starts = (0..period).filter(|&rank| rank == 0 || nodes[rank] != nodes[rank - 1]);
        let runs = starts.map(|rank| [rank as u32, nodes[rank]]).collect();
        Self { period: period as u32, runs }
    }

    fn of(&self, rank: Rank) -> u32 {
        let rank = rank.0 % self.period;
        self.runs[self.runs.partition_point(|run| run[0] <= rank) - 1][1]
    }
}

fn gather_localities(rte: &dyn Rte, own: &[u8]) -> Result<Vec<u32>, Error> {
    let (mut spread, mut known, mut nodes) =
        (Spread::SharedMemory, LookedUp::default(), Vec::new());
    for rank in 0..rte.size() {
        let locality = rte.get(Rank(rank), LOCALITY)?;
        spread = spread.min(Spread::between(own, &locality));
        nodes.push(known.node(Rank(rank), locality));
    }
    let Placement { period, runs } = Placement::new(&nodes);
    Ok([&[spread as u32, period], runs.as_flattened()].concat())
}

/// For a rank that is about to refuse its settings. Rank 0 probably has the same ones, and then ends the
/// job with one message for all. Otherwise this returns, and the others wait for the node map.
pub(crate) fn defer_error_to_rank_0(rte: &dyn Rte) {
    if rte.rank() != Rank(0) {
        let _ = rte.put(LOCALITY, b"none").and_then(|()| rte.fence());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_placements_take_an_entry_for_each_node() {
        type Place = fn(u32) -> u32;
        let placements: [(Place, usize); 5] = [
            (|_| 0, 1),
            (|rank| rank / 100, 10),
            (|rank| rank % 7, 7),
            (|rank| rank / 4 % 6, 6),
            (|rank| u32::from(rank == 1 || rank == 3 || rank == 999), 6),
        ];
        for (place, entries) in placements {
            let nodes = Placement::new(&(0..1000).map(place).collect::<Vec<_>>());
            assert!((0..1000).all(|rank| nodes.of(Rank(rank)) == place(rank)));
            assert_eq!(nodes.runs.len(), entries);
        }
    }
}
