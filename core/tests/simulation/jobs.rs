//! Two jobs meet, and make communicators together.

use std::sync::{Arc, OnceLock};

use ironrail_core::{
    Buffer, Call, CommId, Completion, ErrorHandler, Info, Result, Runtime, SplitType,
    predefined_reduction,
};
use ironrail_datatype::{Op, Primitive};
use ironrail_mca::Settings;

use crate::network::run_all;

const SIZES: [u32; 2] = [3, 2];

fn sum(runtime: &Runtime, comm: CommId, value: u32) -> Result<u32> {
    let (reduction, mut total) = (predefined_reduction(Op::Sum, &Primitive::U32.into())?, 0);
    let input = Some(Buffer::bytes((&raw const value).cast(), 4));
    let output = Buffer::bytes((&raw mut total).cast(), 4);
    // SAFETY: the buffers are the locals above.
    unsafe { runtime.collective(comm, Call::Allreduce { input, output, reduction }) }
        .map(|()| total)
}

fn work_together(runtime: &Runtime, job: usize, port: &OnceLock<String>) -> Result<()> {
    let (hints, ours) = (Info::default(), runtime.groups(CommId::WORLD)?.0);
    // Each job has used ids that the other will propose.
    let own: Vec<_> =
        (0..=job).map(|_| runtime.duplicate(CommId::WORLD, &hints)).collect::<Result<_>>()?;
    if (job, runtime.rank().0) == (0, 1) {
        port.set(runtime.open_port(usize::MAX)?).unwrap();
    }
    let first = match job {
        0 => runtime.accept(Ok(port.wait()), &hints, 1, CommId::WORLD)?,
        _ => runtime.connect_to(Ok(port.wait()), &hints, 0, CommId::WORLD)?,
    };
    let theirs = runtime.remote_group(first)?;
    let between = runtime
        .create_intercomm_from_groups(
            (&ours, 0),
            (Ok(theirs.clone()), 0),
            b"tag",
            &hints,
            ErrorHandler::Return,
            None,
        )?
        .expect("neither group is empty");
    assert_eq!(sum(runtime, between, 1)?, SIZES[1 - job]);
    let all = runtime.merge(between, job == 1)?;
    let rank = runtime.rank().0 + job as u32 * SIZES[0];
    assert_eq!(runtime.rank_and_size(all)?, (rank, 5));

    // The leaders of these two are rank 0 of each job, and so have the same share of ids.
    let turned = runtime.merge(between, job == 0)?;
    for _ in 0..20 {
        let started =
            [runtime.start_duplicate(all, &hints)?, runtime.start_duplicate(turned, &hints)?];
        for (comm, mut request) in started {
            runtime
                .complete_one(Completion::Wait, &mut request)?
                .expect("it has waited")
                .check()?;
            assert_eq!(sum(runtime, comm, rank)?, 10);
        }
        started.into_iter().try_for_each(|(comm, _)| runtime.free_comm(comm))?;
    }

    let parity = runtime.split(all, Some(rank % 2), 0)?.expect("it has a colour");
    assert_eq!(sum(runtime, parity, rank)?, [6, 4][rank as usize % 2]);
    let node = runtime.split_type(all, Some(SplitType::Shared), 0, &hints)?.expect("it has a node");
    assert_eq!(runtime.rank_and_size(node)?, (rank, 5));
    let both = if job == 0 { ours.union(&theirs) } else { theirs.union(&ours) };
    let whole = runtime.create_group(all, &both, 7)?.expect("it is a member");
    assert_eq!(sum(runtime, whole, rank)?, 10);
    for comm in own {
        assert_eq!(sum(runtime, comm, 1)?, SIZES[job]);
    }
    runtime.barrier(all)
}

#[test]
fn two_jobs_make_communicators_whose_contexts_differ_from_their_own() {
    for transports in ["self,sm", "self,tcp"] {
        let port = Arc::new(OnceLock::new());
        let ranks = (0..2).flat_map(|job| {
            ironrail_rte::in_process(SIZES[job]).into_iter().map(move |rte| (job, rte))
        });
        run_all(ranks.map(|(job, rte)| {
            let (port, mut settings) = (port.clone(), Settings::new());
            settings.set("btl", transports).set("pml", "ob1").set("mpi_context_ids", 16);
            move || {
                let runtime = Runtime::start(settings, Some(rte)).unwrap();
                work_together(&runtime, job, &port).unwrap();
                runtime.finalize().unwrap();
            }
        }));
    }
}
