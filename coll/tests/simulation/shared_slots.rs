//! The `sm` component, alone and under two-level algorithms, against the naive reference.

use ironrail_coll::{Call, ShmSetup, Team};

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
    for (size, operation) in (2..=8).flat_map(|size| [(size, "allreduce"), (size, "alltoall")]) {
        let mut job = Job::new(size as u32);
        let mut teams = teams_with_slots(&mut job, TOGETHER, |_| true);
        assert!(!teams[0].wants_shm_setup());
        check(&mut job, &mut teams, [Case::new(operation, size, 1000)]);
        share(&mut job, &mut teams, |_| true);
        job.network.take_traffic();
        check(&mut job, &mut teams, [Case::new(operation, size, 1000)]);
        assert_eq!(job.network.take_traffic().copied, 0);
        check(
            &mut job,
            &mut teams,
            (0..48).map(|choice| Case::new(operation, size, 800 + 37 * choice).varied(choice)),
        );
    }
}
