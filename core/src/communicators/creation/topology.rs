//! Making communicators that have a topology. Ranks keep their order, as the standard allows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::exchange::Parent;
use super::messages::{CreationKey, KeyKind};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::{
    Adjacency, Axis, CommId, Error, ErrorClass, Graph, Grid, Info, Neighbour, Result, Runtime,
    Topology, error,
};

/// An edge of a distributed graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The rank where it starts.
    pub from: u32,
    /// The rank where it ends.
    pub to: u32,
    /// Its weight.
    pub weight: u32,
}

impl Parent {
    fn check_ranks(&self, mut ranks: impl Iterator<Item = u32>) -> Result<()> {
        let size = self.group.size();
        let stranger = ranks.find(|&rank| rank >= size);
        stranger
            .map_or(Ok(()), |rank| Err(error::no_such_rank(ErrorClass::Rank, rank.into(), size)))
    }

    fn check_graph(&self, graph: &Graph) -> Result<u32> {
        let (nodes, size) = (graph.ends_and_edges().0.len(), self.group.size());
        if nodes > size as usize {
            let cause =
                format_args!("a graph of {nodes} nodes needs more than the {size} ranks there are");
            return Err(Error::new(ErrorClass::Arg, cause));
        }
        Ok(nodes as u32)
    }

    /// A spec of some of the ranks, among which is this one.
    fn spec(self, ranks: impl IntoIterator<Item = u32>, topology: Topology) -> CommSpec {
        let group = ranks.into_iter().map(|rank| self.group.member(rank)).collect();
        CommSpec {
            topology: Some(Arc::new(topology)),
            ..CommSpec::new(group, self.handler, self.session)
        }
    }

    fn spec_of_all(self, edges: Adjacency, hints: &Info) -> CommSpec {
        let topology = Some(Arc::new(Topology::Distributed(edges)));
        CommSpec {
            topology,
            ..CommSpec::new(self.group, self.handler, self.session).with_hints(hints)
        }
    }
}

impl Runtime {
    /// A communicator's topology.
    pub fn topology(&self, comm: CommId) -> Result<Option<Arc<Topology>>> {
        self.with_comm(comm, |comm| comm.topology.clone())
    }

    /// A communicator of as many of the first ranks as fill a grid.
    pub fn create_grid(&self, comm: CommId, axes: Vec<Axis>) -> Result<Option<CommId>> {
        let parent = self.intra_parent(comm)?;
        let grid = Grid::new(axes, parent.group.size())?;
        let size = grid.size();
        let spec = (parent.rank < size).then(|| parent.spec(0..size, Topology::Grid(grid)));
        self.agree(self.tree_of(comm)?, spec)
    }

    /// This rank's number in such a communicator.
    pub fn place_in_grid(&self, comm: CommId, axes: Vec<Axis>) -> Result<Option<u32>> {
        let Parent { rank, group, .. } = self.intra_parent(comm)?;
        Ok((rank < Grid::new(axes, group.size())?.size()).then_some(rank))
    }

    /// Splits a grid into smaller ones, which have the axes that are kept.
    pub fn slice_grid(&self, comm: CommId, keep: &[bool]) -> Result<CommId> {
        let parent = self.parent(comm)?;
        let (grid, ranks) =
            Topology::grid(self.topology(comm)?.as_deref())?.slice(parent.rank, keep)?;
        self.agree_on(self.tree_of(comm)?, parent.spec(ranks, Topology::Grid(grid)))
    }

    /// A communicator of as many of the first ranks as a graph has nodes.
    pub fn create_graph(&self, comm: CommId, graph: Graph) -> Result<Option<CommId>> {
        let parent = self.intra_parent(comm)?;
        let size = parent.check_graph(&graph)?;
        let spec = (parent.rank < size).then(|| parent.spec(0..size, Topology::Graph(graph)));
        self.agree(self.tree_of(comm)?, spec)
    }

    /// This rank's number in such a communicator.
    pub fn place_in_graph(&self, comm: CommId, graph: &Graph) -> Result<Option<u32>> {
        let parent = self.intra_parent(comm)?;
        Ok((parent.rank < parent.check_graph(graph)?).then_some(parent.rank))
    }

    /// A distributed graph, from each rank's own edges.
    pub fn create_adjacent(&self, comm: CommId, edges: Adjacency, hints: &Info) -> Result<CommId> {
        let parent = self.intra_parent(comm)?;
        parent.check_ranks(edges.sources.iter().chain(&edges.destinations).map(|end| end.rank))?;
        let spec = parent.spec_of_all(edges, hints);
        self.agree_on(self.tree_of(comm)?, spec)
    }

    /// A distributed graph, of which any rank may name any edges.
    pub fn create_distributed(
        &self,
        comm: CommId,
        edges: &[Edge],
        weighted: bool,
        hints: &Info,
    ) -> Result<CommId> {
        let parent = self.intra_parent(comm)?;
        parent.check_ranks(edges.iter().flat_map(|edge| [edge.from, edge.to]))?;
        let tree = self.tree_of(comm)?;
        let mut own = Adjacency { weighted, ..Adjacency::default() };
        for &[is_outgoing, rank, weight] in self.deliver(&tree, &parent, edges)?.as_chunks().0 {
            let list = if is_outgoing == 1 { &mut own.destinations } else { &mut own.sources };
            list.push(Neighbour { rank, weight });
        }
        self.agree_on(tree, parent.spec_of_all(own, hints))
    }

    /// How many ranks name this one among their `addressees`. Rows of a rank and its count are summed on the way up
    /// the tree, and each subtree gets back only those of its own ranks.
    fn count_senders(
        &self,
        tree: &CreationTree,
        addressees: impl Iterator<Item = u32>,
    ) -> Result<u32> {
        let mut counts: BTreeMap<_, _> = addressees.map(|rank| (rank, 1)).collect();
        let words =
            |counts: BTreeMap<_, _>| Vec::from_iter(counts.into_iter().flat_map(<[u32; 2]>::from));
        let add = |counts: &mut BTreeMap<_, _>, from| {
            let (_, rows) = self.read(Some(from), tree, &tree.key)?;
            for &[rank, count] in rows.as_chunks().0 {
                *counts.entry(rank).or_default() += count;
            }
            Ok::<_, Error>(())
        };
        tree.below.iter().try_for_each(|&child| add(&mut counts, child))?;
        if let Some(parent) = tree.above {
            self.write(parent, &tree.key, &words(std::mem::take(&mut counts)))?;
            add(&mut counts, parent)?;
        }
        for (bit, &child) in tree.below.iter().enumerate().rev() {
            self.write(child, &tree.key, &words(counts.split_off(&(tree.place + (1 << bit)))))?;
        }
        Ok(counts.remove(&tree.place).unwrap_or(0))
    }

    /// Sends each edge straight to its two ends, once the messages for each have been counted.
    /// Returns those that end here, in an order that both ends of an edge agree on.
    fn deliver(&self, tree: &CreationTree, parent: &Parent, edges: &[Edge]) -> Result<Vec<u32>> {
        let mut messages = BTreeMap::<_, Vec<_>>::new();
        for &Edge { from, to, weight } in edges {
            messages.entry(from).or_default().extend([1, to, weight]);
            messages.entry(to).or_default().extend([0, from, weight]);
        }
        let count = self.count_senders(tree, messages.keys().copied())?;
        let key = CreationKey::new(KeyKind::Edges, &tree.key.0);
        let own = messages.remove(&parent.rank).map(|words| (self.rank(), words));
        for (rank, words) in messages {
            self.write(parent.group.member(rank), &key, &words)?;
        }
        let others = count - u32::from(own.is_some());
        let mut arrived: Vec<_> = (0..others)
            .map(|_| self.read(None, tree, &key))
            .chain(own.map(Ok))
            .collect::<Result<_>>()?;
        arrived.sort_by_cached_key(|message| parent.group.rank_of(message.0));
        Ok(arrived.into_iter().flat_map(|message| message.1).collect())
    }
}
