//! How a communicator's ranks are laid out, and so who their neighbours are.

mod dims;
mod grid;

pub use dims::balanced_dims;
pub use grid::{Axis, Grid};

use crate::{Error, ErrorClass, Result, error};

/// A communicator's topology.
#[derive(Debug)]
pub enum Topology {
    /// A Cartesian grid.
    Grid(Grid),
    /// A graph that every rank knows whole.
    Graph(Graph),
    /// A graph of which each rank knows its own edges.
    Distributed(Adjacency),
}

/// Every rank's neighbours.
#[derive(Debug)]
pub struct Graph {
    ends: Vec<u32>,
    edges: Vec<u32>,
}

/// The other end of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neighbour {
    /// Its rank.
    pub rank: u32,
    /// The edge's weight.
    pub weight: u32,
}

/// One rank's edges.
#[derive(Debug, Default)]
pub struct Adjacency {
    /// The edges that end here.
    pub sources: Vec<Neighbour>,
    /// The edges that start here.
    pub destinations: Vec<Neighbour>,
    /// Whether the program gave the weights.
    pub weighted: bool,
}

impl Graph {
    /// `edges` has each node's neighbours in turn, and `ends` says where each node's end.
    pub fn new(ends: Vec<u32>, edges: Vec<u32>) -> Result<Self> {
        let nodes = ends.len();
        if !ends.is_sorted() || ends.last().map_or(0, |&end| end as usize) != edges.len() {
            let cause = "the index must rise to the number of edges, and never fall";
            return Err(Error::new(ErrorClass::Arg, cause));
        }
        if let Some(edge) = edges.iter().find(|&&edge| edge as usize >= nodes) {
            let cause = format_args!("an edge leads to node {edge}, in a graph of {nodes} nodes");
            return Err(Error::new(ErrorClass::Topology, cause));
        }
        Ok(Self { ends, edges })
    }

    /// What it was made from.
    pub fn ends_and_edges(&self) -> (&[u32], &[u32]) {
        (&self.ends, &self.edges)
    }

    /// A node's neighbours.
    pub fn neighbours(&self, node: i64) -> Result<&[u32]> {
        let size = self.ends.len() as u32;
        let found = u32::try_from(node).ok().filter(|&node| node < size);
        found
            .map(|node| self.row(node))
            .ok_or_else(|| error::no_such_rank(ErrorClass::Rank, node, size))
    }

    fn row(&self, node: u32) -> &[u32] {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.edges[start as usize..self.ends[node as usize] as usize]
    }
}

impl Topology {
    fn is_not(what: &str) -> Error {
        Error::new(ErrorClass::Topology, format_args!("the communicator has no {what} topology"))
    }

    /// The grid, for a call that needs one.
    pub fn grid(topology: Option<&Self>) -> Result<&Grid> {
        let Some(Self::Grid(grid)) = topology else { return Err(Self::is_not("Cartesian")) };
        Ok(grid)
    }

    /// The graph, for a call that needs one.
    pub fn graph(topology: Option<&Self>) -> Result<&Graph> {
        let Some(Self::Graph(graph)) = topology else { return Err(Self::is_not("graph")) };
        Ok(graph)
    }

    /// This rank's edges, for a call that needs a distributed graph.
    pub fn adjacency(topology: Option<&Self>) -> Result<&Adjacency> {
        let Some(Self::Distributed(adjacency)) = topology else {
            return Err(Self::is_not("distributed graph"));
        };
        Ok(adjacency)
    }

    pub(crate) fn neighbour_counts(&self, rank: u32) -> (usize, usize) {
        match self {
            Self::Grid(grid) => (2 * grid.axes().len(), 2 * grid.axes().len()),
            Self::Graph(graph) => (graph.row(rank).len(), graph.row(rank).len()),
            Self::Distributed(edges) => (edges.sources.len(), edges.destinations.len()),
        }
    }

    /// This rank's sources and destinations, in the order of a neighbourhood collective's blocks.
    /// `None` lies beyond the edge of a grid.
    pub fn neighbours(&self, rank: u32) -> (Vec<Option<u32>>, Vec<Option<u32>>) {
        let both: Vec<_> = match self {
            Self::Grid(grid) => (0..grid.axes().len())
                .flat_map(|axis| [-1, 1].map(|step| grid.step(rank, axis, step)))
                .collect(),
            Self::Graph(graph) => graph.row(rank).iter().copied().map(Some).collect(),
            Self::Distributed(edges) => {
                let ranks = |ends: &[Neighbour]| ends.iter().map(|end| Some(end.rank)).collect();
                return (ranks(&edges.sources), ranks(&edges.destinations));
            }
        };
        (both.clone(), both)
    }
}
