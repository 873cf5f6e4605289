//! Cartesian grids, graphs and distributed graphs.

use std::ffi::c_int;
use std::sync::Arc;

use ironrail_core::{
    Adjacency, Axis, Edge, Error, ErrorClass, Graph, Grid, Neighbour, Result, Topology,
    balanced_dims,
};

use crate::abis;
use crate::arguments::{In, Out, non_negative};
use crate::call_error::CallResult;
use crate::communicators::store_new_comm;
use crate::constants::*;
use crate::groups::rank_or_undefined;
use crate::handles::{Comm, Info};
use crate::info::hints;
use crate::runtime::runtime;

/// `MPI_UNWEIGHTED`: the graph has no weights.
const UNWEIGHTED: usize = abis::address(abis::UNWEIGHTED);
/// `MPI_WEIGHTS_EMPTY`: it has, but this array has none.
const WEIGHTS_EMPTY: usize = abis::address(abis::WEIGHTS_EMPTY);

fn length(value: c_int) -> Result<usize> {
    non_negative(value, ErrorClass::Arg, "length or degree")
}

fn non_negative_values(
    values: In<c_int>,
    len: usize,
    class: ErrorClass,
    what: &str,
) -> Result<Vec<u32>> {
    values.map(len, |value| Ok(non_negative(value, class, what)? as u32))
}

/// Stores as many values as there is room for.
fn store(array: Out<c_int>, room: c_int, values: impl ExactSizeIterator<Item = u32>) -> Result<()> {
    let places = array.array(length(room)?.min(values.len()))?;
    places.iter_mut().zip(values).for_each(|(place, value)| *place = value as c_int);
    Ok(())
}

fn topology(comm: Comm) -> Result<Option<Arc<Topology>>> {
    runtime()?.topology(comm.id())
}

fn with_grid(comm: Comm, ask: impl FnOnce(&Grid) -> CallResult) -> CallResult {
    ask(Topology::grid(topology(comm)?.as_deref())?)
}

fn with_graph(comm: Comm, ask: impl FnOnce(&Graph) -> CallResult) -> CallResult {
    ask(Topology::graph(topology(comm)?.as_deref())?)
}

fn own_rank(comm: Comm) -> Result<u32> {
    Ok(runtime()?.rank_and_size(comm.id())?.0)
}

fn dimensions(ndims: c_int) -> Result<usize> {
    non_negative(ndims, ErrorClass::Dims, "number of dimensions")
}

fn axes(ndims: c_int, dims: In<c_int>, periods: In<c_int>) -> Result<Vec<Axis>> {
    let lens =
        non_negative_values(dims, dimensions(ndims)?, ErrorClass::Dims, "length of a dimension")?;
    let periods = periods.map(lens.len(), |flag| Ok(flag != 0))?;
    Ok(lens.into_iter().zip(periods).map(|(len, periodic)| Axis { len, periodic }).collect())
}

fn store_coordinates(grid: &Grid, rank: i64, maxdims: c_int, coords: Out<c_int>) -> Result<()> {
    let coordinates = grid.coordinates(rank)?;
    if length(maxdims)? < coordinates.len() {
        let cause =
            format_args!("maxdims is {maxdims}, but the grid has {} dimensions", coordinates.len());
        return Err(Error::new(ErrorClass::Arg, cause));
    }
    store(coords, maxdims, coordinates.into_iter())
}

fn graph(nnodes: c_int, index: In<c_int>, edges: In<c_int>) -> Result<Graph> {
    let ends = non_negative_values(index, length(nnodes)?, ErrorClass::Arg, "index")?;
    let len = ends.last().map_or(0, |&end| end as usize);
    Graph::new(ends, non_negative_values(edges, len, ErrorClass::Topology, "end of an edge")?)
}

fn neighbours(len: usize, ranks: In<c_int>, weights: In<c_int>) -> Result<Vec<Neighbour>> {
    let ranks = non_negative_values(ranks, len, ErrorClass::Rank, "rank")?;
    let weights = match weights.address() {
        UNWEIGHTED => vec![1; len],
        WEIGHTS_EMPTY if len > 0 => {
            return Err(Error::new(ErrorClass::Arg, "MPI_WEIGHTS_EMPTY is for a degree of 0"));
        }
        _ => non_negative_values(weights, len, ErrorClass::Arg, "weight")?,
    };
    Ok(ranks.into_iter().zip(weights).map(|(rank, weight)| Neighbour { rank, weight }).collect())
}

functions! {
    fn Topo_test(comm: Comm, status: Out<c_int>) on comm {
        status.set(match topology(comm)?.as_deref() {
            Some(Topology::Grid(_)) => MPI_CART,
            Some(Topology::Graph(_)) => MPI_GRAPH,
            Some(Topology::Distributed(_)) => MPI_DIST_GRAPH,
            None => MPI_UNDEFINED,
        })
    }
    fn Dims_create(nnodes: c_int, ndims: c_int, dims: Out<c_int>) {
        let given = dims.read(dimensions(ndims)?)?.into_iter().map(|len| Ok(non_negative(len, ErrorClass::Dims, "length of a dimension")? as u32));
        let mut lens = given.collect::<Result<Vec<_>>>()?;
        balanced_dims(non_negative(nnodes, ErrorClass::Arg, "number of nodes")? as u32, &mut lens)?;
        Ok(store(dims, ndims, lens.into_iter())?)
    }

    fn Cart_create(comm_old: Comm, ndims: c_int, dims: In<c_int>, periods: In<c_int>, reorder: c_int, comm_cart: Out<Comm>) on comm_old {
        store_new_comm(comm_cart, || Ok(runtime()?.create_grid(comm_old.id(), axes(ndims, dims, periods)?)?))
    }
    fn Cart_map(comm: Comm, ndims: c_int, dims: In<c_int>, periods: In<c_int>, newrank: Out<c_int>) on comm {
        newrank.set(rank_or_undefined(runtime()?.place_in_grid(comm.id(), axes(ndims, dims, periods)?)?))
    }
    fn Cart_sub(comm: Comm, remain_dims: In<c_int>, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || {
            let len = Topology::grid(topology(comm)?.as_deref())?.axes().len();
            Ok(runtime()?.slice_grid(comm.id(), &remain_dims.map(len, |flag| Ok(flag != 0))?)?)
        })
    }
    fn Cartdim_get(comm: Comm, ndims: Out<c_int>) on comm {
        with_grid(comm, |grid| ndims.set(grid.axes().len() as c_int))
    }
    fn Cart_get(comm: Comm, maxdims: c_int, dims: Out<c_int>, periods: Out<c_int>, coords: Out<c_int>) on comm {
        with_grid(comm, |grid| {
            store_coordinates(grid, own_rank(comm)?.into(), maxdims, coords)?;
            store(dims, maxdims, grid.axes().iter().map(|axis| axis.len))?;
            Ok(store(periods, maxdims, grid.axes().iter().map(|axis| axis.periodic.into()))?)
        })
    }
    fn Cart_rank(comm: Comm, coords: In<c_int>, rank: Out<c_int>) on comm {
        with_grid(comm, |grid| rank.set(grid.rank_at(&coords.map(grid.axes().len(), Ok)?)? as c_int))
    }
    fn Cart_coords(comm: Comm, rank: c_int, maxdims: c_int, coords: Out<c_int>) on comm {
        with_grid(comm, |grid| Ok(store_coordinates(grid, rank.into(), maxdims, coords)?))
    }
    fn Cart_shift(comm: Comm, direction: c_int, disp: c_int, rank_source: Out<c_int>, rank_dest: Out<c_int>) on comm {
        with_grid(comm, |grid| {
            let ends = grid.shift(own_rank(comm)?, non_negative(direction, ErrorClass::Arg, "direction")?, disp)?;
            let [source, destination] = ends.map(|end| end.map_or(MPI_PROC_NULL, |rank| rank as c_int));
            rank_source.set(source).and(rank_dest.set(destination))
        })
    }

    fn Graph_create(comm_old: Comm, nnodes: c_int, indx: In<c_int>, edges: In<c_int>, reorder: c_int, comm_graph: Out<Comm>) on comm_old {
        store_new_comm(comm_graph, || Ok(runtime()?.create_graph(comm_old.id(), graph(nnodes, indx, edges)?)?))
    }
    fn Graph_map(comm: Comm, nnodes: c_int, indx: In<c_int>, edges: In<c_int>, newrank: Out<c_int>) on comm {
        newrank.set(rank_or_undefined(runtime()?.place_in_graph(comm.id(), &graph(nnodes, indx, edges)?)?))
    }
    fn Graphdims_get(comm: Comm, nnodes: Out<c_int>, nedges: Out<c_int>) on comm {
        with_graph(comm, |graph| {
            let (ends, edges) = graph.ends_and_edges();
            nnodes.set(ends.len() as c_int).and(nedges.set(edges.len() as c_int))
        })
    }
    fn Graph_get(comm: Comm, maxindex: c_int, maxedges: c_int, indx: Out<c_int>, edges: Out<c_int>) on comm {
        with_graph(comm, |graph| {
            let (ends, all) = graph.ends_and_edges();
            store(indx, maxindex, ends.iter().copied())?;
            Ok(store(edges, maxedges, all.iter().copied())?)
        })
    }
    fn Graph_neighbors_count(comm: Comm, rank: c_int, nneighbors: Out<c_int>) on comm {
        with_graph(comm, |graph| nneighbors.set(graph.neighbours(rank.into())?.len() as c_int))
    }
    fn Graph_neighbors(comm: Comm, rank: c_int, maxneighbors: c_int, neighbors: Out<c_int>) on comm {
        with_graph(comm, |graph| Ok(store(neighbors, maxneighbors, graph.neighbours(rank.into())?.iter().copied())?))
    }

    fn Dist_graph_create_adjacent(
        comm_old: Comm, indegree: c_int, sources: In<c_int>, sourceweights: In<c_int>,
        outdegree: c_int, destinations: In<c_int>, destweights: In<c_int>,
        info: Info, reorder: c_int, comm_dist_graph: Out<Comm>,
    ) on comm_old {
        store_new_comm(comm_dist_graph, || {
            let edges = Adjacency {
                sources: neighbours(length(indegree)?, sources, sourceweights)?,
                destinations: neighbours(length(outdegree)?, destinations, destweights)?,
                weighted: sourceweights.address() != UNWEIGHTED || destweights.address() != UNWEIGHTED,
            };
            Ok(runtime()?.create_adjacent(comm_old.id(), edges, &hints(info)?)?)
        })
    }
    fn Dist_graph_create(
        comm_old: Comm, n: c_int, sources: In<c_int>, degrees: In<c_int>, destinations: In<c_int>,
        weights: In<c_int>, info: Info, reorder: c_int, comm_dist_graph: Out<Comm>,
    ) on comm_old {
        store_new_comm(comm_dist_graph, || {
            let sources = non_negative_values(sources, length(n)?, ErrorClass::Rank, "rank")?;
            let degrees = degrees.map(sources.len(), length)?;
            let ends = neighbours(degrees.iter().sum(), destinations, weights)?;
            let starts = sources.into_iter().zip(degrees).flat_map(|(from, degree)| std::iter::repeat_n(from, degree));
            let edges: Vec<_> = starts.zip(ends).map(|(from, end)| Edge { from, to: end.rank, weight: end.weight }).collect();
            Ok(runtime()?.create_distributed(comm_old.id(), &edges, weights.address() != UNWEIGHTED, &hints(info)?)?)
        })
    }
    fn Dist_graph_neighbors_count(comm: Comm, indegree: Out<c_int>, outdegree: Out<c_int>, weighted: Out<c_int>) on comm {
        let topology = topology(comm)?;
        let edges = Topology::adjacency(topology.as_deref())?;
        indegree.set(edges.sources.len() as c_int).and(outdegree.set(edges.destinations.len() as c_int)).and(weighted.set(edges.weighted.into()))
    }
    fn Dist_graph_neighbors(
        comm: Comm, maxindegree: c_int, sources: Out<c_int>, sourceweights: Out<c_int>,
        maxoutdegree: c_int, destinations: Out<c_int>, destweights: Out<c_int>,
    ) on comm {
        let topology = topology(comm)?;
        let edges = Topology::adjacency(topology.as_deref())?;
        for (ends, room, ranks, weights) in [
            (&edges.sources, maxindegree, sources, sourceweights),
            (&edges.destinations, maxoutdegree, destinations, destweights),
        ] {
            store(ranks, room, ends.iter().map(|end| end.rank))?;
            if edges.weighted && ![UNWEIGHTED, WEIGHTS_EMPTY].contains(&weights.address()) {
                store(weights, room, ends.iter().map(|end| end.weight))?;
            }
        }
        Ok(())
    }
}
