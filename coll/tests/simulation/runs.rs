//! The lives of runs: many at once, persistent, released and stale.

use std::sync::Arc;

use ironrail_coll::{Call, Error, Run};

use crate::case::{Case, OPERATIONS, check};
use crate::job::{APART, Job, SHARED, config};

fn mixed(size: usize, count: usize) -> impl Iterator<Item = Case> {
    (0..count).map(move |at| Case {
        root: at % size,
        ..Case::new(OPERATIONS[at % 15], size, at % 37).varied(at / 15)
    })
}

#[test]
fn thousands_in_flight_keep_apart() {
    let mut job = Job::new(4);
    let mut teams = job.teams(&config(&[], SHARED[1]));
    check(&mut job, &mut teams, mixed(4, 5000));
}

#[test]
fn persistent_collectives_start_in_any_order_among_others_and_outlive_their_team() {
    let mut job = Job::new(6);
    let mut teams = job.teams(&config(&[], SHARED[0]));
    let cases: Vec<_> = mixed(6, 60).map(|case| (case, case.parts())).collect();
    let prepare = |rank: usize| -> Vec<_> {
        let (executor, team) = (&mut job.members[rank].executor, &mut teams[rank]);
        // SAFETY: the parts outlive the job's last run.
        cases
            .iter()
            .map(|(_, parts)| unsafe { executor.prepare(team, parts[rank].call.clone()) }.unwrap())
            .collect()
    };
    let prepared: Vec<_> = (0..6).map(prepare).collect();
    for round in 0..3 {
        let mut runs = Vec::new();
        for (rank, member) in job.members.iter_mut().enumerate() {
            for at in (0..60).map(|turn| (turn * 7 + rank * 11 + round) % 60) {
                cases[at].1[rank].reset();
                // SAFETY: as above, and the last round is over.
                runs.push((
                    rank,
                    at,
                    unsafe { member.executor.restart(&prepared[rank][at], &mut member.pml) }
                        .unwrap(),
                ));
            }
        }
        if round == 0 {
            check(&mut job, &mut teams, mixed(6, 70).skip(3));
        }
        teams.clear();
        job.settle();
        for (rank, at, run) in runs {
            assert_eq!(job.members[rank].executor.take(&run), Some(Ok(())));
            cases[at].1[rank].check(&cases[at].0, rank);
        }
    }
}

#[test]
fn a_released_run_finishes_after_its_team_is_gone_and_then_drops_its_owner() {
    let mut job = Job::new(3);
    let mut teams = job.teams(&config(&[], APART));
    let case = Case::new("allreduce", 3, 500);
    let (parts, owner) = (case.parts(), Arc::new(()));
    let runs = job.start(&mut teams, |rank| parts[rank].call.clone());
    drop(teams);
    for (member, run) in job.members.iter_mut().zip(runs) {
        member.executor.release(run, Box::new(owner.clone())).unwrap();
        assert!(matches!(member.executor.take(&run), Some(Err(Error::Message(_)))));
    }
    assert_eq!(Arc::strong_count(&owner), 4);
    // New schedules make the executors drop those that they think unused.
    let mut teams = job.teams(&config(&[], APART));
    check(&mut job, &mut teams, mixed(3, 100));
    assert_eq!(Arc::strong_count(&owner), 1);
    parts.iter().enumerate().for_each(|(rank, part)| part.check(&case, rank));
}

#[test]
fn a_run_can_be_peeked_at_until_it_is_taken_and_is_stale_from_then_on() {
    let mut job = Job::new(1);
    let mut teams = job.teams(&config(&[], APART));
    let member = &mut job.members[0];
    let first = member.start(&mut teams[0], Call::Barrier).unwrap();
    assert!((1 << 16..1 << 28).contains(&first.to_bits()));
    assert_eq!(member.executor.peek(&first), Some(Ok(())));
    assert_eq!(member.executor.take(&Run::from_bits(first.to_bits())), Some(Ok(())));
    let second = member.start(&mut teams[0], Call::Barrier).unwrap();
    for stale in [first, Run::from_bits(0), Run::from_bits(u32::MAX)] {
        assert!(matches!(member.executor.take(&stale), Some(Err(Error::Message(_)))));
        assert!(member.executor.release(stale, Box::new(())).is_err());
    }
    assert_eq!(member.executor.take(&second), Some(Ok(())));
}
