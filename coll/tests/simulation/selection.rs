//! Which component and which algorithm serve a call.

use std::collections::HashMap;
use std::sync::Arc;

use ironrail_coll::{Call, Error, Team};
use ironrail_pml::{Context, Protocol};

use crate::case::{Case, OPERATIONS, check};
use crate::job::{APART, Job, SHARED, algorithms, config};

#[test]
fn a_component_may_be_left_out_while_another_supplies_its_operations() {
    for setting in [
        ("coll", "self"),
        ("coll", "^self"),
        ("coll_nbc_priority", "-1"),
        ("coll_self_priority", "1"),
    ] {
        let mut job = Job::new(1);
        let mut teams = job.teams(&config(&[setting], APART));
        for operation in OPERATIONS {
            check(
                &mut job,
                &mut teams,
                (0..12).map(|choice| Case::new(operation, 1, 3).varied(choice)),
            );
        }
    }
}

#[test]
fn a_team_names_the_operations_that_nothing_supplies() {
    for setting in [("coll", "self"), ("coll", "^nbc"), ("coll_nbc_priority", "-1")] {
        let error =
            Team::new(&config(&[setting], APART), Context(1), 0, Arc::new(0..2)).err().unwrap();
        assert!(matches!(error, Error::NoComponent(_)));
        assert!(
            OPERATIONS.iter().all(|operation| error.to_string().contains(operation)),
            "{error}"
        );
    }
}

/// The peers of each rank and the messages sent to each, after one collective.
fn traffic(operation: &'static str, settings: &[(&str, &str)]) -> Vec<(usize, u32, u64)> {
    let mut job = Job::new(16);
    let mut teams = job.teams(&config(settings, SHARED[1]));
    match operation {
        "barrier" => job.run(&mut teams, |_| Call::Barrier),
        _ => check(&mut job, &mut teams, [Case { root: 5, ..Case::new(operation, 16, 16) }]),
    }
    let mut traffic = Vec::new();
    for (at, member) in job.members.iter_mut().enumerate() {
        for rails in member.pml.report().chunk_by(|one, other| one.peer == other.peer) {
            let sent = rails.iter().flat_map(|rail| {
                [Protocol::Eager, Protocol::Rendezvous].map(|it| rail.counters[it].messages)
            });
            traffic.push((at, rails[0].peer.0, sent.sum()));
        }
    }
    traffic
}

#[test]
fn each_forced_algorithm_has_traffic_of_its_own() {
    for operation in OPERATIONS.into_iter().chain(["barrier"]) {
        let (names, parameter) = algorithms(operation);
        let mut seen = HashMap::new();
        // The pairwise alltoall sends what the linear one does, only later.
        let is_distinct = |name: &&String| {
            *name != "auto" && !(operation.starts_with("alltoall") && *name == "pairwise")
        };
        for name in names.iter().filter(is_distinct) {
            assert_eq!(
                seen.insert(traffic(operation, &[(&parameter, name)]), name),
                None,
                "{operation} by {name}"
            );
        }
    }
}

#[test]
fn only_one_rank_of_a_node_talks_to_other_nodes() {
    let node = SHARED[1];
    for operation in ["barrier", "bcast", "reduce", "allreduce", "allgather", "allgatherv"] {
        let crosses = |&(at, peer, _): &(usize, u32, u64)| node(15 - at as u32) != node(peer);
        let mut crossing: Vec<_> =
            traffic(operation, &[]).into_iter().filter(crosses).map(|row| row.0).collect();
        crossing.dedup();
        assert_eq!(crossing.len(), 3, "{operation}");
    }
}
