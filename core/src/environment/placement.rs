//! The node of each of a row of ranks, in little space where the placement is regular.
//!
//! As bytes it is the number of runs in a period, and for each run its length and its node: 0 for one that is
//! new, and otherwise 1 more than its number. Each number takes seven bits a byte, low bits first.

/// Nodes are numbered in the order of their first ranks. Ranks placed in blocks, in turn, or in turns of blocks
/// take one entry for each node.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Placement {
    /// The placement repeats after this many ranks.
    period: u32,
    /// The first rank of each run of ranks on one node, and that node.
    runs: Vec<[u32; 2]>,
}

pub(super) fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

pub(super) fn read_number(bytes: &mut &[u8]) -> Option<u32> {
    let len = bytes.iter().take(5).position(|&byte| byte < 0x80)? + 1;
    let digits = bytes.split_off(..len)?.iter().rev();
    Some(digits.fold(0, |number, &byte| number << 7 | u32::from(byte & 0x7f)))
}

impl Placement {
    /// There must be at least one rank.
    pub(super) fn new(nodes: &[u32]) -> Self {
        let repeats = |&period: &usize| nodes[period..] == nodes[..nodes.len() - period];
        // A placement can begin again only where it comes back to the first node.
        let returns =
            (1..nodes.len()).filter(|&at| nodes[at] == nodes[0] && nodes[at - 1] != nodes[0]);
        let period = returns.take(8).find(repeats).unwrap_or(nodes.len());
        let starts = (0..period).filter(|&rank| rank == 0 || nodes[rank] != nodes[rank - 1]);
        let runs = starts.map(|rank| [rank as u32, nodes[rank]]).collect();
        Self { period: period as u32, runs }
    }

    /// The node of the rank at a place in the row.
    pub(super) fn of(&self, place: u32) -> u32 {
        let place = place % self.period;
        self.runs[self.runs.partition_point(|run| run[0] <= place) - 1][1]
    }

    /// Each run's length and node, through one period.
    fn lengths(&self) -> impl Iterator<Item = (u32, u32)> {
        let ends = self.runs.iter().skip(1).map(|run| run[0]).chain([self.period]);
        self.runs.iter().zip(ends).map(|(&[first, node], end)| (end - first, node))
    }

    /// How many of the first `ranks` are on a node.
    pub(super) fn count(&self, node: u32, ranks: u32) -> u32 {
        let (periods, rest) = (ranks / self.period, ranks % self.period);
        let own = self.runs.iter().zip(self.lengths()).filter(|(run, _)| run[1] == node);
        own.map(|(run, (len, _))| periods * len + rest.saturating_sub(run[0]).min(len)).sum()
    }

    /// Gives each node the number of its first rank instead.
    pub(super) fn named_by_first_ranks(mut self) -> Self {
        let mut first_ranks = Vec::new();
        for [first, node] in &mut self.runs {
            if *node as usize == first_ranks.len() {
                first_ranks.push(*first);
            }
            *node = first_ranks[*node as usize];
        }
        self
    }

    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        write_number(bytes, self.runs.len() as u32);
        let mut known = 0;
        for (len, node) in self.lengths() {
            write_number(bytes, len);
            write_number(bytes, if node == known { 0 } else { node + 1 });
            known += u32::from(node == known);
        }
    }

    pub(super) fn read(bytes: &mut &[u8]) -> Option<Self> {
        let (mut this, mut known) = (Self { period: 0, runs: Vec::new() }, 0);
        for _ in 0..read_number(bytes)? {
            let len = read_number(bytes)?;
            let node = match read_number(bytes)?.checked_sub(1) {
                Some(node) if node >= known => return None,
                Some(node) => node,
                None => known,
            };
            known += u32::from(node == known);
            this.runs.push([this.period, node]);
            this.period = this.period.checked_add(len)?;
        }
        (this.period > 0).then_some(this)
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
            (|rank| rank % 300, 300),
            (|rank| rank / 4 % 6, 6),
            (|rank| u32::from(rank == 1 || rank == 3 || rank == 999), 6),
        ];
        for (place, entries) in placements {
            let mut bytes = Vec::new();
            Placement::new(&(0..1000).map(place).collect::<Vec<_>>()).write(&mut bytes);
            assert!((0..bytes.len()).all(|cut| Placement::read(&mut &bytes[..cut]).is_none()));
            let nodes = Placement::read(&mut &bytes[..]).unwrap();
            assert_eq!(nodes.runs.len(), entries);
            let nodes = nodes.named_by_first_ranks();
            for rank in 0..1000 {
                let lower: Vec<_> = (0..rank).filter(|&it| place(it) == place(rank)).collect();
                assert_eq!(nodes.of(rank), lower.first().copied().unwrap_or(rank));
                assert_eq!(nodes.count(nodes.of(rank), rank) as usize, lower.len());
            }
        }
    }
}
