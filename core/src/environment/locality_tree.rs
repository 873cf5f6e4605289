//! Gathers where all ranks are through the launcher's store, so that no rank reads much of it.
//!
//! ```text
//! every rank:                   put locality                                   | fence
//! one rank of each 256:         get their localities, put a summary            | fence
//! one rank of each 8 blocks:    get their summaries, put one of them all       | fence, and so on
//! every rank:                   get the last summary
//! ```
//!
//! Each level is another rank's work. A job of up to 256 ranks has one level, which is rank 0's.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use ironrail_btl::Spread;
use ironrail_rte::{Error, Rank, Rte};

use super::placement::{Placement, read_number, write_number};

/// The key of a rank's [`locality`](ironrail_btl::Config::locality), which is followed by a byte that says whether
/// the rank checks types.
pub(super) const LOCALITY: &str = "locality";
const FIRST_BLOCK: u64 = 256;
const FAN_IN: u64 = 8;
const SPREADS: [Spread; 3] = [Spread::Anywhere, Spread::OneHost, Spread::SharedMemory];

/// What is known of a block of consecutive ranks.
pub(super) struct Summary {
    pub(super) spread: Spread,
    /// The first rank without `mpi_check_types`.
    pub(super) unchecked: Option<Rank>,
    pub(super) placement: Placement,
    /// The first rank's. Only a later level needs it, so the last summary leaves it out.
    locality: Vec<u8>,
    /// A hash of each node's locality, which the last summary leaves out too.
    nodes: Vec<u64>,
}

impl Summary {
    fn of_rank(rank: Rank, mut locality: Vec<u8>) -> Self {
        let checks_types = locality.pop() == Some(1);
        let mut hasher = DefaultHasher::new();
        match Spread::could_share_memory(&locality) {
            true => hasher.write(&locality),
            false => hasher.write_u32(rank.0),
        }
        Self {
            spread: Spread::between(&locality, &locality),
            unchecked: (!checks_types).then_some(rank),
            placement: Placement::new(&[0]),
            locality,
            nodes: vec![hasher.finish()],
        }
    }

    /// Joins at least one summary, each with the number of its ranks.
    fn join(parts: &[(Self, u32)]) -> Option<Self> {
        let locality = parts[0].0.locality.clone();
        let (mut nodes, mut numbers, mut node_of_rank) = (Vec::new(), HashMap::new(), Vec::new());
        let mut spread = Spread::SharedMemory;
        for (part, ranks) in parts {
            spread = spread.min(part.spread).min(Spread::between(&locality, &part.locality));
            let number = |&node: &u64| {
                *numbers.entry(node).or_insert_with(|| {
                    nodes.push(node);
                    nodes.len() as u32 - 1
                })
            };
            let renumbered: Vec<_> = part.nodes.iter().map(number).collect();
            for place in 0..*ranks {
                node_of_rank.push(*renumbered.get(part.placement.of(place) as usize)?);
            }
        }
        let unchecked = parts.iter().find_map(|(part, _)| part.unchecked);
        Some(Self { spread, unchecked, placement: Placement::new(&node_of_rank), locality, nodes })
    }

    fn encode(&self, is_last: bool) -> Vec<u8> {
        let mut bytes = vec![self.spread as u8];
        write_number(&mut bytes, self.unchecked.map_or(0, |rank| rank.0 + 1));
        self.placement.write(&mut bytes);
        let (locality, nodes) =
            if is_last { (&[][..], &[][..]) } else { (&self.locality[..], &self.nodes[..]) };
        write_number(&mut bytes, locality.len() as u32);
        bytes.extend(locality);
        bytes.extend(nodes.iter().flat_map(|node| node.to_le_bytes()));
        bytes
    }

    fn decode(mut bytes: &[u8]) -> Option<Self> {
        let spread = *SPREADS.get(usize::from(*bytes.split_off_first()?))?;
        let unchecked = read_number(&mut bytes)?.checked_sub(1).map(Rank);
        let placement = Placement::read(&mut bytes)?;
        let len = read_number(&mut bytes)? as usize;
        let locality = bytes.split_off(..len)?.to_vec();
        let nodes = bytes.as_chunks().0.iter().map(|node| u64::from_le_bytes(*node)).collect();
        Some(Self { spread, unchecked, placement, locality, nodes })
    }
}

fn garbled() -> Error {
    Error::Other("a rank published a garbled map of the job".into())
}

/// The ranks that one summary covers.
struct Block {
    level: u32,
    ranks: Range<u32>,
}

impl Block {
    fn around(rank: u32, level: u32, size: u32) -> Self {
        let width = FIRST_BLOCK * FAN_IN.pow(level);
        let first = u64::from(rank) / width * width;
        Self { level, ranks: first as u32..(first + width).min(size.into()) as u32 }
    }

    /// The rank that makes the summary.
    fn author(&self) -> Rank {
        Rank((self.ranks.start + self.level).min(self.ranks.end - 1))
    }

    fn key(&self) -> String {
        format!("node-map.{}", self.level)
    }

    fn read(&self, rte: &dyn Rte) -> Result<Summary, Error> {
        Summary::decode(&rte.get(self.author(), &self.key())?).ok_or_else(garbled)
    }

    fn summarize(&self, rte: &dyn Rte) -> Result<Summary, Error> {
        let (mut parts, mut next) = (Vec::new(), self.ranks.start);
        while next < self.ranks.end {
            let (part, end) = match self.level.checked_sub(1) {
                None => (Summary::of_rank(Rank(next), rte.get(Rank(next), LOCALITY)?), next + 1),
                Some(level) => {
                    let block = Self::around(next, level, rte.size());
                    (block.read(rte)?, block.ranks.end)
                }
            };
            parts.push((part, end - next));
            next = end;
        }
        Summary::join(&parts).ok_or_else(garbled)
    }
}

/// The summary of the whole job. All ranks call this, once they have put their localities.
pub(super) fn gather(
    rte: &dyn Rte,
    fence: impl Fn() -> Result<(), Error>,
) -> Result<Summary, Error> {
    let mut block = Block::around(rte.rank().0, 0, rte.size());
    fence()?;
    loop {
        let is_last = block.ranks == (0..rte.size());
        let own = (block.author() == rte.rank()).then(|| block.summarize(rte)).transpose()?;
        own.iter().try_for_each(|own| rte.put(&block.key(), &own.encode(is_last)))?;
        fence()?;
        if is_last {
            return own.map_or_else(|| block.read(rte), Ok);
        }
        block = Block::around(rte.rank().0, block.level + 1, rte.size());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last rank is alone in its block, and differs from the others.
    #[test]
    fn every_rank_gets_the_map_at_any_depth() {
        type Host = fn(u32) -> u32;
        let jobs: [(u32, Host, Spread); 4] = [
            (1, |_| 0, Spread::SharedMemory),
            (257, |_| 0, Spread::SharedMemory),
            (257, |rank| rank / 256, Spread::Anywhere),
            (2049, |rank| rank * rank % 701, Spread::Anywhere),
        ];
        for (size, host, spread) in jobs {
            let run = move |rte: &dyn Rte| {
                let Rank(rank) = rte.rank();
                let mut locality = host(rank).to_le_bytes().repeat(9);
                locality.push((rank + 1 < size).into());
                rte.put(LOCALITY, &locality).unwrap();
                let summary = gather(rte, || rte.fence()).unwrap();
                assert_eq!((summary.spread, summary.unchecked), (spread, Some(Rank(size - 1))));
                let first = (0..size).find(|&other| host(other) == host(rank));
                assert_eq!(Some(summary.placement.named_by_first_ranks().of(rank)), first);
            };
            // A rank that fails drops its link, which ends the others' fences.
            std::thread::scope(|threads| {
                for rte in ironrail_rte::in_process(size) {
                    threads.spawn(move || run(&*rte));
                }
            });
        }
    }
}
