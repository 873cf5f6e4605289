//! The tree along which the ranks of a node combine and spread their data.
//!
//! Ranks are grouped by package, NUMA node and cache, and any group of more than [`RADIX`] parts is cut
//! further. Only the leader of a group talks to ranks outside it, so data crosses each boundary once.

use std::ops::Range;

use super::locality::Locality;

/// The most parts in a group. Up to this many ranks make one group, wherever they run.
pub(crate) const RADIX: usize = 8;

/// One rank's view of the tree.
#[derive(Debug)]
pub(crate) struct Tree {
    rank: u32,
    /// The ranks, with those of each group together.
    order: Box<[u32]>,
    /// The parts of each group that this rank is in, from the largest group to the smallest.
    groups: Vec<Vec<Range<usize>>>,
}

/// A rank's neighbours for one root.
pub(super) struct Links {
    pub(super) parent: Option<u32>,
    /// Nearest first. With no localities and root 0, their subtrees follow this rank without a gap.
    pub(super) children: Vec<u32>,
}

impl Tree {
    /// A tree that keeps the order of the ranks.
    pub(crate) fn by_rank(rank: u32, size: usize) -> Self {
        Self::new(rank, &vec![Locality { package: 0, numa_node: 0, cache: 0 }; size])
    }

    pub(crate) fn new(rank: u32, localities: &[Locality]) -> Self {
        let levels = |rank: u32| {
            if localities.len() > RADIX { localities[rank as usize].levels() } else { [0; 3] }
        };
        let mut order: Box<[u32]> = (0..localities.len() as u32).collect();
        order.sort_by_key(|&rank| levels(rank));
        let own = order.iter().position(|&other| other == rank).expect("a rank is on its node");
        let (mut group, mut groups) = (0..order.len(), Vec::new());
        for level in 0..=3 {
            // Below the cache, each rank is a part.
            let key = |rank: u32| levels(rank).get(level).copied().unwrap_or(rank);
            let lens = order[group.clone()]
                .chunk_by(|&one, &other| key(one) == key(other))
                .map(<[_]>::len);
            let mut parts: Vec<_> = lens
                .scan(group.start, |start, len| {
                    Some(std::mem::replace(start, *start + len)..*start)
                })
                .collect();
            while parts.len() > 1 {
                // As many to a bundle as its subtree can take, which keeps the tree low.
                let per_bundle = RADIX.pow((parts.len() - 1).ilog(RADIX));
                let per_bundle = parts.len().div_ceil(parts.len().div_ceil(per_bundle));
                let span = |bundle: &[Range<usize>]| bundle[0].start..bundle[bundle.len() - 1].end;
                groups.push(parts.chunks(per_bundle).map(span).collect());
                let with_us = parts.chunks(per_bundle).find(|bundle| span(bundle).contains(&own));
                parts = with_us.expect("one bundle has this rank").to_vec();
            }
            group = parts[0].clone();
        }
        Self { rank, order, groups }
    }

    /// The root leads every group that it is in. Any other is led by its first rank.
    pub(super) fn links(&self, root: u32) -> Links {
        let place =
            self.order.iter().position(|&rank| rank == root).expect("a root is on the node");
        let leader =
            |part: &Range<usize>| if part.contains(&place) { root } else { self.order[part.start] };
        let mut children = Vec::new();
        for parts in self.groups.iter().rev() {
            match leader(&(parts[0].start..parts[parts.len() - 1].end)) {
                us if us == self.rank => {
                    children.extend(parts.iter().map(leader).filter(|&rank| rank != us))
                }
                parent => return Links { parent: Some(parent), children },
            }
        }
        Links { parent: None, children }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every rank's links, after a check that they make one tree.
    fn links(localities: &[Locality], root: u32) -> Vec<Links> {
        let all: Vec<_> = (0..localities.len() as u32)
            .map(|rank| Tree::new(rank, localities).links(root))
            .collect();
        for (rank, Links { parent, children }) in (0..).zip(&all) {
            assert!(children.iter().all(|&child| all[child as usize].parent == Some(rank)));
            assert!(
                parent.map_or(rank == root, |parent| all[parent as usize].children.contains(&rank))
            );
            assert!(
                std::iter::successors(*parent, |&up| all[up as usize].parent).take(9).count() < 9
            );
        }
        all
    }

    #[test]
    fn one_line_crosses_into_each_package_numa_node_and_cache() {
        let core =
            |core: u32| Locality { package: core / 64, numa_node: core / 16, cache: core / 8 };
        let placements = [
            (128, (|rank| rank) as fn(u32) -> u32),
            (128, |rank| rank % 2 * 64 + rank / 2),
            (100, |rank| rank * 37 % 128),
            (9, |rank| rank * 13),
        ];
        for (size, placement) in placements {
            let localities: Vec<_> = (0..size).map(placement).map(core).collect();
            for root in [0, 5, size - 1] {
                let all = links(&localities, root);
                for level in 0..3 {
                    let part = |rank: u32| localities[rank as usize].levels()[level];
                    let crosses = |&rank: &u32| {
                        all[rank as usize].parent.is_some_and(|up| part(up) != part(rank))
                    };
                    let parts = std::collections::BTreeSet::from_iter((0..size).map(part));
                    assert_eq!((0..size).filter(crosses).count(), parts.len() - 1);
                }
            }
        }
    }

    #[test]
    fn without_localities_any_number_of_ranks_is_visited_in_order() {
        fn visit(all: &[Links], rank: u32, visited: &mut Vec<u32>) {
            visited.push(rank);
            all[rank as usize].children.iter().for_each(|&child| visit(all, child, visited));
        }
        for size in (1..70).chain([128, 513, 1000]) {
            let (all, mut visited) = (links(&vec![Locality::here(); size], 0), Vec::new());
            visit(&all, 0, &mut visited);
            assert!(visited.into_iter().eq(0..size as u32));
            assert!(all[0].children.len() < RADIX * (1 + size.ilog(RADIX) as usize));
        }
    }
}
