//! Every algorithm against the naive reference.

use ironrail_coll::{Call, Config};

use crate::case::{Case, OPERATIONS, check};
use crate::job::{APART, Job, Placement, SHARED, algorithms, config};

/// So low that the automatic choice meets every algorithm within the tests' sizes.
const LIMITS: [(&str, &str); 12] = [
    ("coll", "nbc"),
    ("coll_nbc_radix", "3"),
    ("coll_nbc_segment_size", "50"),
    ("coll_nbc_alltoall_window", "5"),
    ("coll_nbc_few_ranks", "4"),
    ("coll_nbc_bcast_short", "8"),
    ("coll_nbc_bcast_long", "100"),
    ("coll_nbc_gather_short", "8"),
    ("coll_nbc_allgather_short", "200"),
    ("coll_nbc_alltoall_short", "8"),
    ("coll_nbc_reduce_long", "20"),
    ("coll_nbc_piece_size", "12"),
];

/// A name and a configuration for each algorithm, in each placement that matters to it.
fn configs(operation: &str, shared: &[Placement]) -> Vec<(String, Config)> {
    let (names, parameter) = algorithms(operation);
    if names.is_empty() {
        return vec![("linear".into(), config(&LIMITS, APART))];
    }
    let mut configs = Vec::new();
    for name in &names {
        let settings = [&LIMITS[..], &[(&parameter, name)]].concat();
        let placements = match name.as_str() {
            "two_level" => shared,
            "auto" => &[APART, shared[0]],
            _ => &[APART],
        };
        configs.extend(
            placements.iter().map(|&placement| (name.clone(), config(&settings, placement))),
        );
    }
    configs
}

fn at_small_sizes(operation: &'static str) {
    let configs = configs(operation, &SHARED);
    let mut choice = 0;
    for size in 1..=33 {
        let mut job = Job::new(size as u32);
        // With a block for each pair of ranks, long ones add only time.
        let is_dense = Case::new(operation, size, 0).is_dense();
        let counts = if is_dense {
            [0, 1, 3, 2, if size < 10 { 67 } else { 5 }]
        } else {
            [0, 1, size - 1, size + 2, 131]
        };
        for (name, config) in &configs {
            println!("{operation} by {name} on {size}");
            let mut teams = job.teams(config);
            let turns = match Case::new(operation, size, 0) {
                _ if size <= 8 => 60,
                case if case.has_root() => size,
                _ if is_dense => 3,
                _ => 7,
            };
            let case = |turn: usize| {
                choice += 1;
                let case = Case::new(operation, size, counts[choice % 5]).varied(choice);
                Case { root: (turn + turn / 12) % size, ..case }
            };
            let mut cases: Vec<_> = (0..turns).map(case).collect();
            if size > 8 {
                cases.iter_mut().enumerate().for_each(|(root, case)| case.root = root);
            }
            check(&mut job, &mut teams, cases);
        }
    }
}

macro_rules! small_sizes {
    ($($operation:ident)*) => {
        mod on_1_to_33_ranks {
            $(#[test]
            fn $operation() {
                super::at_small_sizes(stringify!($operation));
            })*
        }
    };
}

small_sizes! {
    bcast gather gatherv scatter scatterv allgather allgatherv alltoall alltoallv reduce allreduce
    reduce_scatter reduce_scatter_block scan exscan
}

/// Leaves out what takes a message for each pair of ranks, and beyond 1,000 what takes a block for
/// each pair or a round for each rank.
fn at_scale(size: usize, choice: usize) {
    let mut job = Job::new(size as u32);
    for operation in OPERATIONS {
        let has_blocks = Case::new(operation, size, 0).is_dense();
        for (name, config) in configs(operation, &[|rank| rank / 48]) {
            let is_quadratic = match name.as_str() {
                "ring" | "pairwise" | "scatter_allgather" => true,
                "pipeline" => size > 1000,
                "linear" if operation.ends_with("scan") => size > 1000,
                "linear" | "auto" => has_blocks,
                _ => has_blocks && size > 1000,
            };
            if !is_quadratic {
                println!("{operation} by {name}");
                let case =
                    Case::new(operation, size, if has_blocks { 1 } else { 7 }).varied(choice);
                let mut teams = job.teams(&config);
                check(&mut job, &mut teams, [Case { root: 777, ..case }]);
            }
        }
    }
}

#[test]
fn on_1000_ranks() {
    at_scale(1000, 0);
}

#[test]
fn on_more_than_1000_ranks() {
    at_scale(largest_size(), 9);
}

fn largest_size() -> usize {
    if std::env::var_os("IRONRAIL_TEST_BRIEF").is_some() { 1024 } else { 4096 }
}

#[test]
fn nobody_leaves_a_barrier_before_the_last_rank_enters() {
    for size in (1..=33).chain([1000, largest_size() as u32]) {
        let mut job = Job::new(size);
        for (_, config) in configs("barrier", &SHARED[..if size > 33 { 1 } else { 3 }]) {
            let mut teams = job.teams(&config);
            for late in (0..size as usize).rev().step_by(if size > 33 { 4096 } else { 1 }) {
                hold_back(&mut job, &mut teams, late, 0..size as usize);
            }
        }
    }
}

/// A barrier that one member enters late, which none of `waiting` may leave until then.
fn hold_back(
    job: &mut Job,
    teams: &mut [ironrail_coll::Team],
    late: usize,
    waiting: std::ops::Range<usize>,
) {
    let mut enter =
        |job: &mut Job, at: usize| job.members[at].start(&mut teams[at], Call::Barrier).unwrap();
    let mut runs: Vec<_> =
        (0..job.members.len()).map(|at| (at != late).then(|| enter(job, at))).collect();
    job.settle();
    for at in waiting {
        assert!(runs[at].is_none_or(|run| job.members[at].executor.peek(&run).is_none()));
    }
    runs[late] = Some(enter(job, late));
    job.settle();
    job.outcomes(&runs.into_iter().flatten().collect::<Vec<_>>())
        .into_iter()
        .for_each(Result::unwrap);
}

#[test]
fn between_two_sides() {
    let mut choice = 0;
    for (split, size) in [(1, 2), (1, 5), (3, 4), (2, 4), (3, 8), (7, 12), (11, 20)] {
        let mut job = Job::new(size as u32);
        for placement in [APART, SHARED[0], SHARED[1]] {
            let mut teams = job.sides(&config(&LIMITS, placement), split as u32);
            for late in 0..size {
                hold_back(
                    &mut job,
                    &mut teams,
                    late,
                    if late < split { split..size } else { 0..split },
                );
            }
            for operation in OPERATIONS.into_iter().filter(|name| !name.ends_with("scan")) {
                let case = |root| {
                    choice += 1;
                    let case = Case::new(operation, size, [0, 1, 2, 5, 29][choice % 5]);
                    Case { split: Some(split), root, ..case }.varied(choice)
                };
                check(&mut job, &mut teams, (0..size).map(case));
            }
        }
    }
}

#[test]
fn long_data_with_the_default_limits() {
    for size in [1, 2, 3, 4] {
        let mut job = Job::new(size as u32);
        let mut teams = job.teams(&config(&[], APART));
        for (choice, operation) in OPERATIONS.into_iter().enumerate() {
            let count = if operation == "bcast" { 140_001 } else { 13_001 };
            let case = Case { root: size - 1, ..Case::new(operation, size, count) };
            check(
                &mut job,
                &mut teams,
                [case.varied(choice + size), case.varied(6), case.varied(9)],
            );
        }
    }
}
