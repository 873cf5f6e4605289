//! The `sm` component, alone and under two-level algorithms, against the naive reference.

use std::sync::Arc;

use ironrail_coll::{Call, Locality, ShmSetup, Team};
use ironrail_rte::Rank;

use crate::case::{Case, OPERATIONS, check};
use crate::job::{Job, Placement, SHARED, config};

const SMALL_SLOTS: [(&str, &str); 4] = [
    ("coll_sm_fragment_size", "200"),
    ("coll_sm_threshold", "1"),
    ("coll_sm_max_bytes", "3000"),
    ("coll_sm_long_fragment_size", "500"),
];
const TOGETHER: Placement = |_| 0;

fn teams_with_slots(
    job: &mut Job,
    placement: Placement,
    is_allowed: fn(usize) -> bool,
) -> Vec<Team> {
    let mut teams = job.teams(&config(&SMALL_SLOTS, placement));
    job.run(&mut teams, |_| Call::Barrier);
    share(job, &mut teams, is_allowed);
    teams
}

fn share(job: &mut Job, teams: &mut [Team], is_allowed: fn(usize) -> bool) {
    assert!(teams.iter().all(Team::wants_shm_setup));
    let mut setups: Vec<_> = teams
        .iter_mut()
        .enumerate()
        .map(|(at, team)| team.begin_shm_setup(is_allowed(at)))
        .collect();
    while take_step(job, teams, &mut setups) {}
}

/// Returns false once there is none left.
fn take_step(job: &mut Job, teams: &mut [Team], setups: &mut [ShmSetup]) -> bool {
    let steps = setups.iter_mut().zip(&mut *teams);
    let calls: Vec<_> = steps.filter_map(|(setup, team)| setup.next(team)).collect();
    if !calls.is_empty() {
        job.run(teams, |at| calls[at].clone());
    }
    !calls.is_empty()
}

/// As when two threads are in blocking collectives on one communicator.
#[test]
fn two_setups_at_once_build_their_slots_on_memory_of_its_length() {
    let mut job = Job::new(4);
    let mut teams = job.teams(&config(&[("coll_sm_threshold", "1")], TOGETHER));
    let mut begin = || teams.iter_mut().map(|team| team.begin_shm_setup(true)).collect::<Vec<_>>();
    let mut both = [begin(), begin()];
    for turn in 0..6 {
        assert_eq!(take_step(&mut job, &mut teams, &mut both[turn % 2]), turn < 4);
    }
    let long = || (0..8).map(|_| Case::new("allreduce", 4, 50_000));
    check(&mut job, &mut teams, long());
    share(&mut job, &mut teams, |_| true);
    check(&mut job, &mut teams, long());
}

#[test]
fn every_operation_agrees_with_the_reference() {
    let mut choice = 0;
    for size in (2..=33).chain([65]) {
        let mut job = Job::new(size as u32);
        for placement in [TOGETHER, SHARED[size % 3]] {
            let mut teams = teams_with_slots(&mut job, placement, |_| true);
            for &operation in OPERATIONS
                .iter()
                .filter(|operation| !Case::new(operation, size, 0).is_dense() || size < 12)
            {
                let case = |turn: usize| {
                    choice += 1;
                    let case =
                        Case::new(operation, size, [0, 1, 3, 131, 2][choice % 5]).varied(choice);
                    Case { root: (turn + choice / 50) % size, ..case }
                };
                let cases: Vec<_> = (0..if size <= 9 { 20 } else { 4 }).map(case).collect();
                check(&mut job, &mut teams, cases);
            }
        }
    }
}

#[test]
fn a_barrier_holds_everybody_for_the_last_and_needs_messages_only_if_a_rank_cannot_share() {
    for (size, is_allowed, is_shared) in
        [(5, (|_| true) as fn(_) -> _, true), (20, |_| true, true), (5, |at| at != 3, false)]
    {
        let mut job = Job::new(size);
        let mut teams = teams_with_slots(&mut job, TOGETHER, is_allowed);
        let last = teams.len() - 1;
        let mut runs = job.start(&mut teams[..last], |_| Call::Barrier);
        assert_eq!(job.members.iter().any(|member| member.pml.has_work()), !is_shared);
        job.settle();
        assert!(
            job.members.iter().zip(&runs).all(|(member, run)| member.executor.peek(run).is_none())
        );
        runs.push(job.members[last].start(&mut teams[last], Call::Barrier).unwrap());
        job.settle();
        job.outcomes(&runs).into_iter().for_each(Result::unwrap);
    }
}

#[test]
fn long_calls_get_slots_of_their_own_and_then_need_no_messages() {
    let shared_out =
        ["allreduce", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "exscan"];
    let copied = ["bcast", "allgather", "allgatherv", "alltoall"];
    for (size, operation) in [2, 3, 5, 8]
        .into_iter()
        .flat_map(|size| shared_out.into_iter().chain(copied).map(move |it| (size, it)))
    {
        let count = match operation {
            _ if size == 2 && copied.contains(&operation) => continue,
            _ if size == 2 => 9000,
            _ => 1000,
        };
        let mut job = Job::new(size as u32);
        let mut teams = teams_with_slots(&mut job, TOGETHER, |_| true);
        assert!(!teams[0].wants_shm_setup());
        check(&mut job, &mut teams, [Case::new(operation, size, count)]);
        share(&mut job, &mut teams, |_| true);
        job.network.take_traffic();
        check(&mut job, &mut teams, [Case::new(operation, size, count)]);
        assert_eq!(job.network.take_traffic().copied, 0, "{operation} on {size}");
        let case = |choice: usize| {
            Case::new(operation, size, count + 67 * choice).varied(choice * 5 + size)
        };
        check(&mut job, &mut teams, (0..12).map(case));
    }
}

/// Ranks are dealt in turn to two packages, each with two NUMA nodes of two caches.
#[test]
fn a_large_node_of_any_shape_agrees_with_the_reference_and_needs_no_messages() {
    for size in [9, 24, 70] {
        let mut config = config(&SMALL_SLOTS, TOGETHER);
        config.set_locality(Arc::new(|Rank(rank)| Locality {
            package: rank % 2,
            numa_node: rank % 4,
            cache: rank % 8,
        }));
        let mut job = Job::new(size as u32);
        let mut teams = job.teams(&config);
        job.run(&mut teams, |_| Call::Barrier);
        share(&mut job, &mut teams, |_| true);
        check(&mut job, &mut teams, [Case::new("allreduce", size, 600)]);
        share(&mut job, &mut teams, |_| true);
        job.network.take_traffic();
        for operation in ["bcast", "reduce", "allreduce"] {
            let case = |choice: usize| {
                let case = Case::new(operation, size, [1, 40, 600][choice % 3]).varied(choice * 7);
                Case { root: choice * 5 % size, ..case }
            };
            check(&mut job, &mut teams, (0..12).map(case));
        }
        assert_eq!(job.network.take_traffic().copied, 0);
    }
}

#[test]
fn the_last_rank_alerts_those_that_have_armed_themselves_and_no_others() {
    let mut job = Job::new(4);
    let mut teams = teams_with_slots(&mut job, TOGETHER, |_| true);
    for sleepers in [0, 2, 0, 3] {
        let mut runs = job.start(&mut teams[..3], |_| Call::Barrier);
        job.settle();
        job.members[..sleepers].iter().for_each(|member| member.executor.arm());
        job.network.take_traffic();
        runs.push(job.members[3].start(&mut teams[3], Call::Barrier).unwrap());
        assert_eq!(job.network.take_traffic().alerts, sleepers);
        job.settle();
        job.outcomes(&runs).into_iter().for_each(Result::unwrap);
    }
}

#[test]
fn ranks_that_disagree_on_the_size_of_a_slot_keep_to_messages() {
    let mut job = Job::new(3);
    let mut teams = job.teams(&config(&SMALL_SLOTS, TOGETHER));
    teams[1] = job.view(
        &config(&[&SMALL_SLOTS[1..], &[("coll_sm_fragment_size", "250")]].concat(), TOGETHER),
        1,
    );
    job.run(&mut teams, |_| Call::Barrier);
    share(&mut job, &mut teams, |_| true);
    check(&mut job, &mut teams, [Case::new("allreduce", 3, 60)]);
}

#[test]
fn every_reproducible_reduction_keeps_to_messages() {
    let mut job = Job::new(4);
    let mut teams =
        job.teams(&config(&[("coll_sm_threshold", "1"), ("coll_reproducible", "1")], TOGETHER));
    job.run(&mut teams, |_| Call::Barrier);
    share(&mut job, &mut teams, |_| true);
    for operation in
        OPERATIONS.into_iter().filter(|name| name.contains("reduce") || name.contains("scan"))
    {
        job.network.take_traffic();
        check(&mut job, &mut teams, [Case::new(operation, 4, 3)]);
        assert!(job.network.take_traffic().copied > 0, "{operation}");
    }
}
