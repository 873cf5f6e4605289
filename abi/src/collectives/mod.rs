//! Collective operations, each in its blocking, non-blocking and persistent form.

mod calls;
pub(crate) mod operands;
mod short;

use std::ffi::c_int;

use ironrail_core::{Call, Collective, ShortCall};

use self::operands::BlockLayout::{OneType, TypePerBlock};
use self::operands::Displacements;
use self::short::{equal, varying, whole};
use crate::arguments::{Destination, In, Out, Source};
use crate::call_error::CallResult;
use crate::handles::{Comm, Datatype, Info, Op, Request};
use crate::runtime::runtime;

fn prepare(call: Call, comm: Comm, request: Out<Request>) -> CallResult {
    // SAFETY: the standard requires the caller to leave the buffers alone until completion.
    request.start(|| unsafe { runtime()?.prepare_collective(comm.id(), call) })
}

/// A row is the names of the three forms, the arguments before the communicator, the [fast path](short)
/// of the first if there is one, and the call.
macro_rules! collectives {
    ($([$($blocking:ident),+] [$($started:ident),+] [$persistent:ident $(, $large:ident)?]
       ($($argument:ident: $type:ty),*) $comm:ident $([$short:expr])? $call:block)*) => {
        /// Open MPI 4 has the persistent forms as an extension.
        #[cfg(abi = "openmpi")]
        mod extension {
            use super::*;

            functions! { prefix "MPIX_"; $(
                fn $persistent($($argument: $type,)* $comm: Comm, info: Info, request: Out<Request>) on $comm {
                    prepare($call, $comm, request)
                }
            )*}
        }

        functions! {$(
            fn $($blocking),+($($argument: $type,)* $comm: Comm) on $comm {
                $(if let Some(outcome) = $short {
                    return Ok(outcome?);
                })?
                let call = $call;
                // SAFETY: the standard requires the caller to leave the buffers alone until completion.
                Ok(unsafe { runtime()?.collective($comm.id(), call) }?)
            }
            fn $($started),+($($argument: $type,)* $comm: Comm, request: Out<Request>) on $comm {
                let call = $call;
                // SAFETY: likewise.
                request.start(|| unsafe { runtime()?.start_collective($comm.id(), call) })
            }
            fn $persistent $(, $large)?($($argument: $type,)* $comm: Comm, info: Info, request: Out<Request>) on $comm {
                prepare($call, $comm, request)
            }
        )*}
    };
}

collectives! {
    [Barrier] [Ibarrier] [Barrier_init]
    () comm [short::run(Some(ShortCall::BARRIER), comm)] {
        Call::Barrier
    }

    [Bcast, Bcast_c] [Ibcast, Ibcast_c] [Bcast_init, Bcast_init_c]
    (buffer: Destination, count: Count, datatype: Datatype, root: c_int) comm
    [short::run(short::broadcast((buffer, count, datatype), root), comm)] {
        calls::broadcast((buffer, count, datatype), root, comm)?
    }

    [Gather, Gather_c] [Igather, Igather_c] [Gather_init, Gather_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype, root: c_int) comm
    [short::run(short::copying(Collective::Gather, ((sendbuf, sendcount, sendtype), (recvbuf, recvcount, recvtype)), root), comm)] {
        let received = |blocks| recvbuf.equal_blocks(recvcount, recvtype, blocks);
        calls::gather_or_scatter((sendbuf, sendcount, sendtype), received, false, root, comm)?
    }

    [Gatherv, Gatherv_c] [Igatherv, Igatherv_c] [Gatherv_init, Gatherv_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcounts: In<Count>, displs: Displacements<Count>, recvtype: Datatype,
     root: c_int) comm
    [short::exchange(Collective::Gatherv, whole((sendbuf, sendcount, sendtype)), varying((recvbuf, recvcounts, recvtype), displs), root, comm)] {
        let received = |blocks| recvbuf.varying_blocks(OneType(recvcounts, displs, recvtype), blocks);
        calls::gather_or_scatter((sendbuf, sendcount, sendtype), received, true, root, comm)?
    }

    [Scatter, Scatter_c] [Iscatter, Iscatter_c] [Scatter_init, Scatter_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype, root: c_int) comm
    [short::run(short::copying(Collective::Scatter, ((sendbuf, sendcount, sendtype), (recvbuf, recvcount, recvtype)), root), comm)] {
        let sent = |blocks| sendbuf.equal_blocks(sendcount, sendtype, blocks);
        calls::gather_or_scatter((recvbuf, recvcount, recvtype), sent, false, root, comm)?
    }

    [Scatterv, Scatterv_c] [Iscatterv, Iscatterv_c] [Scatterv_init, Scatterv_init_c]
    (sendbuf: Source, sendcounts: In<Count>, displs: Displacements<Count>, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype, root: c_int) comm
    [short::exchange(Collective::Scatterv, varying((sendbuf, sendcounts, sendtype), displs), whole((recvbuf, recvcount, recvtype)), root, comm)] {
        let sent = |blocks| sendbuf.varying_blocks(OneType(sendcounts, displs, sendtype), blocks);
        calls::gather_or_scatter((recvbuf, recvcount, recvtype), sent, true, root, comm)?
    }

    [Allgather, Allgather_c] [Iallgather, Iallgather_c] [Allgather_init, Allgather_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype) comm
    [short::run(short::copying(Collective::Allgather, ((sendbuf, sendcount, sendtype), (recvbuf, recvcount, recvtype)), 0), comm)] {
        let received = |blocks| recvbuf.equal_blocks(recvcount, recvtype, blocks);
        calls::allgather((sendbuf, sendcount, sendtype), received, comm)?
    }

    [Allgatherv, Allgatherv_c] [Iallgatherv, Iallgatherv_c] [Allgatherv_init, Allgatherv_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcounts: In<Count>, displs: Displacements<Count>, recvtype: Datatype) comm {
        let received = |blocks| recvbuf.varying_blocks(OneType(recvcounts, displs, recvtype), blocks);
        calls::allgather((sendbuf, sendcount, sendtype), received, comm)?
    }

    [Alltoall, Alltoall_c] [Ialltoall, Ialltoall_c] [Alltoall_init, Alltoall_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype) comm
    [short::run(short::copying(Collective::Alltoall, ((sendbuf, sendcount, sendtype), (recvbuf, recvcount, recvtype)), 0), comm)] {
        let sent = |blocks| sendbuf.equal_blocks(sendcount, sendtype, blocks);
        let received = |blocks| recvbuf.equal_blocks(recvcount, recvtype, blocks);
        calls::alltoall(sendbuf, sent, received, comm)?
    }

    [Alltoallv, Alltoallv_c] [Ialltoallv, Ialltoallv_c] [Alltoallv_init, Alltoallv_init_c]
    (sendbuf: Source, sendcounts: In<Count>, sdispls: Displacements<Count>, sendtype: Datatype,
     recvbuf: Destination, recvcounts: In<Count>, rdispls: Displacements<Count>, recvtype: Datatype) comm
    [short::exchange(Collective::Alltoallv, varying((sendbuf, sendcounts, sendtype), sdispls),
        varying((recvbuf, recvcounts, recvtype), rdispls), 0, comm)] {
        let sent = |blocks| sendbuf.varying_blocks(OneType(sendcounts, sdispls, sendtype), blocks);
        let received = |blocks| recvbuf.varying_blocks(OneType(recvcounts, rdispls, recvtype), blocks);
        calls::alltoall(sendbuf, sent, received, comm)?
    }

    [Alltoallw, Alltoallw_c] [Ialltoallw, Ialltoallw_c] [Alltoallw_init, Alltoallw_init_c]
    (sendbuf: Source, sendcounts: In<Count>, sdispls: Displacements<Count>, sendtypes: In<Datatype>,
     recvbuf: Destination, recvcounts: In<Count>, rdispls: Displacements<Count>, recvtypes: In<Datatype>) comm {
        let sent = |blocks| sendbuf.varying_blocks(TypePerBlock(sendcounts, sdispls, sendtypes), blocks);
        let received = |blocks| recvbuf.varying_blocks(TypePerBlock(recvcounts, rdispls, recvtypes), blocks);
        calls::alltoall(sendbuf, sent, received, comm)?
    }

    [Neighbor_allgather, Neighbor_allgather_c] [Ineighbor_allgather, Ineighbor_allgather_c] [Neighbor_allgather_init, Neighbor_allgather_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype) comm
    [short::exchange(Collective::NeighbourAllgather, whole((sendbuf, sendcount, sendtype)), equal((recvbuf, recvcount, recvtype)), 0, comm)] {
        let received = |blocks| recvbuf.equal_blocks(recvcount, recvtype, blocks);
        calls::neighbour_allgather((sendbuf, sendcount, sendtype), received, comm)?
    }

    [Neighbor_allgatherv, Neighbor_allgatherv_c] [Ineighbor_allgatherv, Ineighbor_allgatherv_c] [Neighbor_allgatherv_init, Neighbor_allgatherv_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcounts: In<Count>, displs: Displacements<Count>, recvtype: Datatype) comm
    [short::exchange(Collective::NeighbourAllgather, whole((sendbuf, sendcount, sendtype)),
        varying((recvbuf, recvcounts, recvtype), displs), 0, comm)] {
        let received = |blocks| recvbuf.varying_blocks(OneType(recvcounts, displs, recvtype), blocks);
        calls::neighbour_allgather((sendbuf, sendcount, sendtype), received, comm)?
    }

    [Neighbor_alltoall, Neighbor_alltoall_c] [Ineighbor_alltoall, Ineighbor_alltoall_c] [Neighbor_alltoall_init, Neighbor_alltoall_init_c]
    (sendbuf: Source, sendcount: Count, sendtype: Datatype,
     recvbuf: Destination, recvcount: Count, recvtype: Datatype) comm
    [short::exchange(Collective::NeighbourAlltoall, equal((sendbuf, sendcount, sendtype)), equal((recvbuf, recvcount, recvtype)), 0, comm)] {
        let sent = |blocks| sendbuf.equal_blocks(sendcount, sendtype, blocks);
        let received = |blocks| recvbuf.equal_blocks(recvcount, recvtype, blocks);
        calls::neighbour_alltoall(sent, received, comm)?
    }

    [Neighbor_alltoallv, Neighbor_alltoallv_c] [Ineighbor_alltoallv, Ineighbor_alltoallv_c] [Neighbor_alltoallv_init, Neighbor_alltoallv_init_c]
    (sendbuf: Source, sendcounts: In<Count>, sdispls: Displacements<Count>, sendtype: Datatype,
     recvbuf: Destination, recvcounts: In<Count>, rdispls: Displacements<Count>, recvtype: Datatype) comm
    [short::exchange(Collective::NeighbourAlltoall, varying((sendbuf, sendcounts, sendtype), sdispls),
        varying((recvbuf, recvcounts, recvtype), rdispls), 0, comm)] {
        let sent = |blocks| sendbuf.varying_blocks(OneType(sendcounts, sdispls, sendtype), blocks);
        let received = |blocks| recvbuf.varying_blocks(OneType(recvcounts, rdispls, recvtype), blocks);
        calls::neighbour_alltoall(sent, received, comm)?
    }

    [Neighbor_alltoallw, Neighbor_alltoallw_c] [Ineighbor_alltoallw, Ineighbor_alltoallw_c] [Neighbor_alltoallw_init, Neighbor_alltoallw_init_c]
    (sendbuf: Source, sendcounts: In<Count>, sdispls: In<isize>, sendtypes: In<Datatype>,
     recvbuf: Destination, recvcounts: In<Count>, rdispls: In<isize>, recvtypes: In<Datatype>) comm {
        let sent = |blocks| sendbuf.varying_blocks(TypePerBlock(sendcounts, sdispls, sendtypes), blocks);
        let received = |blocks| recvbuf.varying_blocks(TypePerBlock(recvcounts, rdispls, recvtypes), blocks);
        calls::neighbour_alltoall(sent, received, comm)?
    }

    [Reduce, Reduce_c] [Ireduce, Ireduce_c] [Reduce_init, Reduce_init_c]
    (sendbuf: Source, recvbuf: Destination, count: Count, datatype: Datatype, op: Op,
     root: c_int) comm
    [short::run(short::reducing(Collective::Reduce, (sendbuf, (recvbuf, count, datatype)), op, root), comm)] {
        calls::reduce(sendbuf, (recvbuf, count, datatype), op, root, comm)?
    }

    [Allreduce, Allreduce_c] [Iallreduce, Iallreduce_c] [Allreduce_init, Allreduce_init_c]
    (sendbuf: Source, recvbuf: Destination, count: Count, datatype: Datatype, op: Op) comm
    [short::run(short::reducing(Collective::Allreduce, (sendbuf, (recvbuf, count, datatype)), op, 0), comm)] {
        let (input, output) = calls::reduction_buffers(sendbuf, (recvbuf, count, datatype))?;
        Call::Allreduce { input, output, reduction: op.on(count, datatype)? }
    }

    [Scan, Scan_c] [Iscan, Iscan_c] [Scan_init, Scan_init_c]
    (sendbuf: Source, recvbuf: Destination, count: Count, datatype: Datatype, op: Op) comm
    [short::run(short::reducing(Collective::Scan, (sendbuf, (recvbuf, count, datatype)), op, 0), comm)] {
        let (input, output) = calls::reduction_buffers(sendbuf, (recvbuf, count, datatype))?;
        Call::Scan { input, output, reduction: op.on(count, datatype)? }
    }

    [Exscan, Exscan_c] [Iexscan, Iexscan_c] [Exscan_init, Exscan_init_c]
    (sendbuf: Source, recvbuf: Destination, count: Count, datatype: Datatype, op: Op) comm
    [short::run(short::reducing(Collective::Exscan, (sendbuf, (recvbuf, count, datatype)), op, 0), comm)] {
        calls::exscan(sendbuf, (recvbuf, count, datatype), op, comm)?
    }

    [Reduce_scatter_block, Reduce_scatter_block_c] [Ireduce_scatter_block, Ireduce_scatter_block_c] [Reduce_scatter_block_init, Reduce_scatter_block_init_c]
    (sendbuf: Source, recvbuf: Destination, recvcount: Count, datatype: Datatype, op: Op) comm
    [short::run(short::reducing(Collective::ReduceScatterBlock, (sendbuf, (recvbuf, recvcount, datatype)), op, 0), comm)] {
        calls::reduce_scatter_block(sendbuf, (recvbuf, recvcount, datatype), op, comm)?
    }

    [Reduce_scatter, Reduce_scatter_c] [Ireduce_scatter, Ireduce_scatter_c] [Reduce_scatter_init, Reduce_scatter_init_c]
    (sendbuf: Source, recvbuf: Destination, recvcounts: In<Count>, datatype: Datatype, op: Op) comm {
        calls::reduce_scatter(sendbuf, (recvbuf, recvcounts, datatype), op, comm)?
    }
}
