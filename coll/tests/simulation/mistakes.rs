//! Bad arguments, and ranks that disagree.

use ironrail_coll::{Blocks, Call, Error, Root};
use ironrail_pml::Buffer;

use crate::case::{Case, Combiner, OPERATIONS, check};
use crate::job::{APART, Job, SHARED, algorithms, config};
use crate::memory::Memory;

#[test]
fn counts_that_disagree_are_an_error_in_every_algorithm_and_nobody_hangs() {
    const SIZE: usize = 6;
    let mut job = Job::new(SIZE as u32);
    for operation in OPERATIONS {
        let (names, parameter) = algorithms(operation);
        let mut configs: Vec<_> =
            names.iter().map(|name| config(&[(&parameter, name)], SHARED[0])).collect();
        configs.push(config(&[], APART));
        for (config, odd, count) in
            configs.iter().flat_map(|it| [(it, 1, 0), (it, 4, 9), (it, 0, 31), (it, 5, 12)])
        {
            let mut teams = job.teams(config);
            let case =
                |rank| Case::new(operation, SIZE, if rank == odd { count } else { 10 }).varied(odd);
            let parts: Vec<_> =
                (0..SIZE).map(|rank| case(rank).part(rank, &mut Default::default())).collect();
            let runs = job.start(&mut teams, |rank| parts[rank].call.clone());
            job.settle();
            let errors: Vec<_> = job.outcomes(&runs).into_iter().filter_map(Result::err).collect();
            assert!(!errors.is_empty(), "{:?}", case(odd));
            assert!(
                errors
                    .iter()
                    .all(|error| matches!(error, Error::Truncated { .. } | Error::Short { .. }))
            );
            parts.iter().for_each(|part| part.check_gaps());
            check(&mut job, &mut teams, [case(odd)]);
        }
    }
}

#[test]
fn a_ranks_own_block_must_fit_too() {
    let mut job = Job::new(1);
    let mut teams = job.teams(&config(&[], APART));
    let (input, output) = (Memory::new(&[1, 2, 3], false), Memory::new(&[0, 0], true));
    let call =
        Call::Allgather { input: Some(input.buffer()), output: Blocks::Even(output.buffer()) };
    let runs = job.start(&mut teams, |_| call.clone());
    assert_eq!(job.outcomes(&runs), [Err(Error::Truncated { sent: 12, room: 8 })]);
    assert_eq!(output.words(), [1, 2]);
}

#[test]
fn bad_arguments_are_refused_and_leave_the_team_usable() {
    let mut job = Job::new(3);
    let (mut teams, mut sides) =
        (job.teams(&config(&[], APART)), job.sides(&config(&[], APART), 1));
    let memory = Memory::new(&[0; 12], false);
    let bytes = |len| memory.buffer().slice(0..len);
    let (sum, root) = (|| Combiner::Sum.reduction(false), Root::Rank(0));
    let each = |count| Blocks::Each(vec![Buffer::EMPTY; count]);
    let within = [
        (Call::Broadcast { buffer: bytes(4), root: Root::Rank(3) }, "no rank 3 among 3"),
        (Call::Broadcast { buffer: bytes(4), root: Root::This }, "must be a rank"),
        (Call::Gather { input: Some(bytes(4)), output: None, root }, "must give the buffer"),
        (Call::Gather { input: None, output: None, root: Root::Rank(1) }, "must give the buffer"),
        (Call::Gather { input: None, output: Some(each(3)), root }, "v form"),
        (Call::Allgather { input: None, output: Blocks::Even(bytes(4)) }, "does not divide"),
        (Call::Alltoall { input: Some(each(2)), output: each(3) }, "one block for each"),
        (Call::Allreduce { input: None, output: bytes(6), reduction: sum() }, "whole elements"),
        (
            Call::Allreduce { input: Some(bytes(8)), output: bytes(4), reduction: sum() },
            "as long as",
        ),
        (Call::ReduceScatterBlock { input: None, output: bytes(16), reduction: sum() }, "add up"),
        (
            Call::ReduceScatter {
                input: None,
                output: bytes(8),
                lens: vec![4, 4],
                reduction: sum(),
            },
            "one count",
        ),
        (
            Call::ReduceScatter {
                input: None,
                output: bytes(8),
                lens: vec![4, usize::MAX, 5],
                reduction: sum(),
            },
            "add up",
        ),
        (Call::NeighbourAlltoall { input: each(0), output: each(0) }, "topology"),
    ];
    let between = [
        (Call::Broadcast { buffer: bytes(4), root: Root::Rank(2) }, "no rank 2 among 2"),
        (Call::Allreduce { input: None, output: bytes(4), reduction: sum() }, "in place"),
        (
            Call::Scan { input: Some(bytes(0)), output: bytes(0), reduction: sum() },
            "intercommunicator",
        ),
    ];
    let mut refuse = |team: &mut _, (call, reason): (Call, &str)| {
        let error = job.members[0].start(team, call).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    };
    within.into_iter().for_each(|row| refuse(&mut teams[0], row));
    between.into_iter().for_each(|row| refuse(&mut sides[0], row));
    teams[0].set_neighbours(vec![Some(7)], vec![], false);
    refuse(
        &mut teams[0],
        (Call::NeighbourAlltoall { input: each(0), output: each(1) }, "no rank 7"),
    );
    job.run(&mut teams, |_| Call::Barrier);
    job.run(&mut sides, |_| Call::Barrier);
}
