//! Communicators whose ranks lie on a grid or a graph.

use ironrail_core::{Adjacency, Grid, Info, Neighbour, Topology};

use crate::{Axis, Communicator, Edge, Error, ErrorClass, OwnedCommunicator, Result};

/// The ranks that one rank hears from and speaks to, in the order of a neighbourhood collective's
/// blocks. On a grid both lists have the lower and the upper neighbour of each axis, with `None`
/// beyond an edge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Neighbours {
    /// Where blocks come from.
    pub sources: Vec<Option<u32>>,
    /// Where blocks go.
    pub destinations: Vec<Option<u32>>,
    /// The weight of each source's edge, if the graph has weights.
    pub source_weights: Option<Vec<u32>>,
    /// The same for the destinations.
    pub destination_weights: Option<Vec<u32>>,
}

/// A communicator that lacks the topology that a call needs gives a
/// [`Topology`](ErrorClass::Topology) error.
///
/// ```
/// use ironrail::Axis;
///
/// ironrail::run(|mpi| {
///     let world = mpi.world();
///     let mut lens = [0; 2];
///     ironrail::balanced_dims(world.size(), &mut lens)?;
///     let torus = world.cartesian(&lens.map(Axis::periodic))?.expect("every rank is on it");
///     let [left, right] = torus.shift(1, 1)?;
///     assert!(left.is_some() && right.is_some());
///     Ok::<(), ironrail::Error>(())
/// })?;
/// # Ok::<(), ironrail::Error>(())
/// ```
impl<'mpi> Communicator<'mpi> {
    /// Lays out the first ranks on a grid, of which the last axis varies fastest. Those that are
    /// left over get `None`. All ranks call it.
    pub fn cartesian(&self, axes: &[Axis]) -> Result<Option<OwnedCommunicator<'mpi>>> {
        Ok(self.runtime.create_grid(self.id, axes.into())?.map(|id| self.own(id)))
    }

    /// Lays out the ranks on a directed graph. All ranks call it, and both ends of an edge name it.
    pub fn graph(&self, sources: &[u32], destinations: &[u32]) -> Result<OwnedCommunicator<'mpi>> {
        let ends =
            |ranks: &[u32]| ranks.iter().map(|&rank| Neighbour { rank, weight: 1 }).collect();
        let edges =
            Adjacency { sources: ends(sources), destinations: ends(destinations), weighted: false };
        self.runtime.create_adjacent(self.id, edges, &Info::default()).map(|id| self.own(id))
    }

    /// Like [`graph`](Self::graph), from pairs of a rank and its edge's weight.
    pub fn weighted_graph(
        &self,
        sources: &[(u32, u32)],
        destinations: &[(u32, u32)],
    ) -> Result<OwnedCommunicator<'mpi>> {
        let ends = |ends: &[(u32, u32)]| {
            ends.iter().map(|&(rank, weight)| Neighbour { rank, weight }).collect()
        };
        let edges =
            Adjacency { sources: ends(sources), destinations: ends(destinations), weighted: true };
        self.runtime.create_adjacent(self.id, edges, &Info::default()).map(|id| self.own(id))
    }

    /// A graph with weights, in which each edge is named once, by any rank. All ranks call it.
    pub fn graph_of_edges(&self, edges: &[Edge]) -> Result<OwnedCommunicator<'mpi>> {
        self.runtime
            .create_distributed(self.id, edges, true, &Info::default())
            .map(|id| self.own(id))
    }

    /// Splits a grid into smaller ones, which have the axes that are kept. All ranks call it.
    pub fn subgrid(&self, keep: &[bool]) -> Result<OwnedCommunicator<'mpi>> {
        self.runtime.slice_grid(self.id, keep).map(|id| self.own(id))
    }

    fn with_grid<T>(&self, ask: impl FnOnce(&Grid) -> Result<T>) -> Result<T> {
        ask(Topology::grid(self.runtime.topology(self.id)?.as_deref())?)
    }

    /// The grid's dimensions.
    pub fn axes(&self) -> Result<Vec<Axis>> {
        self.with_grid(|grid| Ok(grid.axes().into()))
    }

    /// Where a rank lies on the grid.
    pub fn coordinates(&self, rank: u32) -> Result<Vec<u32>> {
        self.with_grid(|grid| grid.coordinates(rank.into()))
    }

    /// The rank at some coordinates, which wrap around on a periodic axis.
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<u32> {
        self.with_grid(|grid| grid.rank_at(coordinates))
    }

    /// This rank's source and destination when all send `distance` along an axis. Each is `None` beyond an
    /// edge, and `.map(Neighbour)` makes them [fit for sends and receives](crate::Neighbour).
    pub fn shift(&self, axis: usize, distance: i32) -> Result<[Option<u32>; 2]> {
        self.with_grid(|grid| grid.shift(self.rank(), axis, distance))
    }

    /// This rank's neighbours on the grid or graph.
    pub fn neighbours(&self) -> Result<Neighbours> {
        let flat = || Error::new(ErrorClass::Topology, "the communicator has no topology");
        let topology = self.runtime.topology(self.id)?.ok_or_else(flat)?;
        let (sources, destinations) = topology.neighbours(self.rank());
        let weighted = Topology::adjacency(Some(&topology)).ok().filter(|edges| edges.weighted);
        let weights = |ends: &[Neighbour]| ends.iter().map(|end| end.weight).collect();
        Ok(Neighbours {
            sources,
            destinations,
            source_weights: weighted.map(|edges| weights(&edges.sources)),
            destination_weights: weighted.map(|edges| weights(&edges.destinations)),
        })
    }
}
