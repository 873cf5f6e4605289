//! The bits of floating-point results, and what users' functions are given.

use std::collections::HashSet;
use std::sync::Arc;

use ironrail_coll::{Call, Config, Error, Reduction, Root};
use ironrail_datatype::{Datatype, Kernel, Op, Primitive};
use ironrail_pml::Buffer;

use crate::case::Case;
use crate::job::{APART, Job, SHARED, algorithms, config};
use crate::memory::Memory;

/// The first 16 sums of `count` in which every order rounds differently, as each rank gets them.
/// With a reduce-scatter, rank 0 gets them all.
fn sums(job: &mut Job, config: &Config, operation: &str, count: usize) -> Vec<Vec<u32>> {
    let size = job.members.len();
    let value = |rank: usize, at: usize| {
        ((rank * 37 + at * 11) as f32).sin() * 3f32.powi((rank * at % 11) as i32)
    };
    let memories = |rank| {
        let words: Vec<_> = (0..count).map(|at| value(rank, at).to_bits()).collect();
        Memory::new(&words, false)
    };
    let memories: Vec<_> = (0..size).map(memories).collect();
    let (mut teams, root) = (job.teams(config), count % size);
    job.run(&mut teams, |rank| {
        let reduction = Reduction::Builtin(Kernel::new(Op::Sum, &Primitive::F32.into()).unwrap());
        let output = memories[rank].buffer();
        let lens = (0..size).map(|rank| if rank == 0 { 4 * count } else { 0 }).collect();
        match operation {
            "allreduce" => Call::Allreduce { input: None, output, reduction },
            "reduce_scatter" => Call::ReduceScatter { input: None, output, lens, reduction },
            _ => {
                let (input, output) =
                    if rank == root { (None, Some(output)) } else { (Some(output), None) };
                Call::Reduce { input, output, reduction, root: Root::Rank(root as u32) }
            }
        }
    });
    let receivers = match operation {
        "allreduce" => 0..size,
        "reduce" => root..root + 1,
        _ => 0..1,
    };
    receivers.map(|rank| memories[rank].words()[..16].to_vec()).collect()
}

/// How many different results the algorithms, placements, roots and sizes give.
fn results(job: &mut Job, reproducible: &str) -> usize {
    let mut results = HashSet::new();
    for operation in ["allreduce", "reduce", "reduce_scatter"] {
        let (names, parameter) = algorithms(operation);
        for (name, placement) in
            names.iter().flat_map(|name| [APART, SHARED[0], SHARED[2]].map(|it| (name, it)))
        {
            let limits = [("coll_nbc_reduce_long", "100"), ("coll_nbc_piece_size", "20")];
            let config = config(
                &[limits[0], limits[1], (&parameter, name), ("coll_reproducible", reproducible)],
                placement,
            );
            for count in [16, 43, 150] {
                let [first, again] = [(); 2].map(|()| sums(job, &config, operation, count));
                assert!(
                    first.iter().chain(&again).all(|sums| *sums == first[0]),
                    "{operation} by {name}"
                );
                results.extend(first);
            }
        }
    }
    results.len()
}

#[test]
fn all_ranks_get_the_same_bits_and_reproducible_fixes_them() {
    for size in [6, 8, 13] {
        let mut job = Job::new(size);
        assert!(results(&mut job, "0") > 1);
        assert_eq!(results(&mut job, "1"), 1);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Located {
    value: f64,
    index: i32,
}

fn located() -> Datatype {
    Datatype::structure(&[1, 1], &[0, 8], &[Primitive::F64, Primitive::I32].map(Datatype::from))
        .unwrap()
}

#[test]
fn padded_pairs_reduce_by_kernel_by_function_and_from_absolute_addresses() {
    const COUNT: usize = 700;
    let mut job = Job::new(5);
    let mut teams = job
        .teams(&config(&[("coll_nbc_reduce_long", "100"), ("coll_nbc_piece_size", "20")], APART));
    let pair =
        |rank: usize, at: usize| Located { value: ((rank + at) % 3) as f64, index: rank as i32 };
    for form in ["kernel", "function", "absolute"] {
        let mut data: Vec<Vec<_>> =
            (0..5).map(|rank| (0..COUNT).map(|at| pair(rank, at)).collect()).collect();
        job.run(&mut teams, |rank| {
            let start = data[rank].as_mut_ptr().cast::<u8>();
            let shift = if form == "absolute" { start.expose_provenance() } else { 0 };
            let datatype = Datatype::hindexed(&[1], &[shift as isize], &located()).unwrap();
            let output = Buffer::typed(start.wrapping_sub(shift), COUNT, &datatype).unwrap();
            let function = Arc::new(move |left: *const u8, right: *mut u8, count: usize| {
                let (left, right) = (
                    left.wrapping_add(shift).cast::<Located>(),
                    right.wrapping_add(shift).cast::<Located>(),
                );
                for at in 0..count {
                    // SAFETY: both hold `count` whole, aligned structs.
                    unsafe {
                        if (*left.add(at)).value >= (*right.add(at)).value {
                            *right.add(at) = *left.add(at);
                        }
                    }
                }
            });
            let reduction = match form {
                "kernel" => Reduction::Builtin(Kernel::new(Op::MaxLoc, &datatype).unwrap()),
                _ => Reduction::User { function, datatype, commutative: false },
            };
            Call::Allreduce { input: None, output, reduction }
        });
        let expected: Vec<_> = (0..COUNT).map(|at| pair(2 - at % 3, at)).collect();
        assert!(data.iter().all(|pairs| *pairs == expected), "{form}");
    }
}

#[test]
fn a_users_function_runs_only_in_a_job_and_a_skipped_job_is_an_error() {
    let mut job = Job::new(2);
    let mut teams = job.teams(&config(&[], APART));
    let case = Case::new("allreduce", 2, 3).varied(4);
    let parts = case.parts();
    let runs = job.start(&mut teams, |rank| parts[rank].call.clone());
    for member in [0, 1].repeat(1000) {
        let member = &mut job.members[member];
        member.pml.progress();
        member.executor.progress(&mut member.pml);
    }
    for (member, run) in job.members.iter().zip(&runs) {
        assert!(member.executor.has_jobs() && member.executor.peek(run).is_none());
        assert_eq!(member.executor.contexts().count(), 1);
    }
    let skipped = job.members[1].executor.take_job().unwrap();
    job.members[1].executor.finish_job(skipped);
    job.settle();
    assert!(matches!(job.outcomes(&runs)[..], [Ok(()), Err(Error::Invalid(_))]));
    parts[0].check(&case, 0);
}
