//! What the making of a distributed graph sends.

use ironrail_btl::sim::{Faults, Network};
use ironrail_core::{CommId, Edge, Info, Neighbour, Topology};

use crate::network::{run_all, start};

const RANKS: u32 = 100;

/// Each rank names one edge between two others.
#[test]
fn no_rank_gets_a_count_for_every_other() {
    let network = Network::new(0, Faults::default());
    let edges_of =
        |rank| [Edge { from: (rank + 3) % RANKS, to: rank * rank % RANKS, weight: rank }];
    run_all(ironrail_rte::in_process(RANKS).into_iter().map(|rte| {
        let network = network.clone();
        move || {
            let runtime = start(&network, 0, rte);
            let (own, info) = (runtime.rank().0, Info::default());
            let named = edges_of(own);
            let comm = runtime.create_distributed(CommId::WORLD, &named, true, &info).unwrap();
            let topology = runtime.topology(comm).unwrap().unwrap();
            let Topology::Distributed(found) = &*topology else { panic!("it is another topology") };
            let ends =
                |list: &[Neighbour]| Vec::from_iter(list.iter().map(|it| (it.rank, it.weight)));
            let all = || (0..RANKS).flat_map(edges_of);
            let sources = all().filter(|it| it.to == own).map(|it| (it.from, it.weight));
            let destinations = all().filter(|it| it.from == own).map(|it| (it.to, it.weight));
            assert_eq!(ends(&found.sources), Vec::from_iter(sources));
            assert_eq!(ends(&found.destinations), Vec::from_iter(destinations));
            runtime.leave().unwrap();
        }
    }));
    let (sent, table_for_each) = (network.take_traffic().copied, RANKS * RANKS * 4);
    assert!(sent < table_for_each as usize, "{sent}");
}
