//! The neighbour collectives.

use ironrail_coll::{Blocks, Call};

use crate::job::{APART, Job, config};
use crate::memory::{BLANK, Memory};

/// Each rank's sources and destinations.
type Graph = Vec<[Vec<Option<u32>>; 2]>;

/// `origin(rank, index)` is the block of its source that a rank's block `index` must come from.
fn exchange(graph: &Graph, cartesian: bool, origin: impl Fn(usize, usize) -> usize) {
    const COUNT: usize = 30;
    let block = |rank: usize, index: usize| {
        (0..COUNT).map(move |at| (rank * 10_000 + index * 100 + at) as u32)
    };
    let mut job = Job::new(graph.len() as u32);
    let mut teams = job.teams(&config(&[], APART));
    for (team, [sources, destinations]) in teams.iter_mut().zip(graph) {
        team.set_neighbours(sources.clone(), destinations.clone(), cartesian);
    }
    for (is_gather, is_even) in [(true, true), (true, false), (false, true), (false, false)] {
        let memories = |(rank, [sources, destinations]): (usize, &[Vec<_>; 2])| {
            let blocks = 0..if is_gather { 1 } else { destinations.len() };
            let sent: Vec<_> = blocks.flat_map(|index| block(rank, index)).collect();
            [sent, vec![BLANK; sources.len() * COUNT]]
                .map(|words| Memory::new(&words, rank % 2 == 0))
        };
        let memories: Vec<_> = graph.iter().enumerate().map(memories).collect();
        let blocks = |memory: &Memory| {
            let all = memory.buffer();
            let each =
                (0..all.len()).step_by(4 * COUNT).map(|start| all.slice(start..start + 4 * COUNT));
            if is_even { Blocks::Even(all.clone()) } else { Blocks::Each(each.collect()) }
        };
        job.run(&mut teams, |rank| match &memories[rank] {
            [input, output] if is_gather => {
                Call::NeighbourAllgather { input: input.buffer(), output: blocks(output) }
            }
            [input, output] => {
                Call::NeighbourAlltoall { input: blocks(input), output: blocks(output) }
            }
        });
        for (rank, [sources, _]) in graph.iter().enumerate() {
            let expected = sources.iter().enumerate().flat_map(|(index, source)| match source {
                None => vec![BLANK; COUNT],
                Some(source) => {
                    block(*source as usize, if is_gather { 0 } else { origin(rank, index) })
                        .collect()
                }
            });
            assert_eq!(memories[rank][1].words(), expected.collect::<Vec<_>>());
        }
    }
}

#[test]
fn on_a_grid_what_goes_down_arrives_from_above() {
    for (rows, columns) in [(1, 1), (1, 2), (2, 2), (2, 3), (4, 1), (3, 5)] {
        for periodic in [false, true] {
            let shift = |at: i32, len: i32| {
                (periodic || (0..len).contains(&at)).then(|| at.rem_euclid(len))
            };
            let neighbours = |rank: i32| {
                let place = |(down, right)| {
                    let row = shift(rank / columns + down, rows)?;
                    Some((row * columns + shift(rank % columns + right, columns)?) as u32)
                };
                let list = [(-1, 0), (1, 0), (0, -1), (0, 1)].map(place).to_vec();
                [list.clone(), list]
            };
            exchange(&(0..rows * columns).map(neighbours).collect(), true, |_, index| index ^ 1);
        }
    }
}

#[test]
fn repeated_edges_match_in_order() {
    let lists = |sources: &[u32], destinations: &[u32]| {
        [sources, destinations].map(|list| list.iter().copied().map(Some).collect())
    };
    let graph: Graph = vec![
        lists(&[0, 2, 0], &[1, 0, 1, 2, 0, 1]),
        lists(&[0, 2, 0, 0], &[]),
        lists(&[0], &[1, 0]),
        lists(&[], &[]),
    ];
    exchange(&graph, false, |rank, index| {
        let sources = &graph[rank][0];
        let earlier = sources[..index].iter().filter(|&&source| source == sources[index]).count();
        let destinations = &graph[sources[index].unwrap() as usize][1];
        (0..destinations.len())
            .filter(|&at| destinations[at] == Some(rank as u32))
            .nth(earlier)
            .unwrap()
    });
}
