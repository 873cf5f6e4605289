//! Partitioned sends and receives.

use std::ffi::c_int;

use ironrail_core::{Address, Error, ErrorClass, StoredRequest};

use crate::arguments::{self, Destination, In, Memory, Out, Source, non_negative};
use crate::call_error::CallResult;
use crate::handles::{Comm, Datatype, Info, Request};
use crate::info::hints;
use crate::runtime::runtime;

/// A count that is an `int` in the standard's header and an `MPI_Count` in MPICH's. Both arrive in
/// one register, whose upper half an `int` leaves undefined.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct EitherCount(i64);

impl From<EitherCount> for i64 {
    /// Uses all 64 bits if they are a plausible count, and otherwise the low half as an `int`.
    fn from(EitherCount(bits): EitherCount) -> Self {
        let is_whole = (0..1 << 40).contains(&bits) && bits >> 16 != 0xffff;
        if is_whole { bits } else { (bits as i32).into() }
    }
}

/// The memory's type says whether this is a receive.
fn prepare<const RECEIVES: bool>(
    buf: Memory<RECEIVES>,
    (partitions, count): (c_int, i64),
    datatype: Datatype,
    peer: Address,
    info: Info,
    request: Out<Request>,
) -> CallResult {
    hints(info)?;
    let parts = non_negative(partitions, ErrorClass::Arg, "number of partitions")?;
    arguments::count(count)?;
    let buffer = buf.buffer(count.saturating_mul(partitions.into()), datatype)?;
    request.start(|| runtime()?.partitioned(peer, buffer, parts, !RECEIVES))
}

fn ready(request: Request, partitions: impl Iterator<Item = c_int>) -> CallResult {
    // SAFETY: the standard requires the caller to leave a ready partition alone until the send completes.
    Ok(unsafe { runtime()?.mark_ready(request.get(), partitions) }?)
}

functions! {
    fn Psend_init(buf: Source, partitions: c_int, count: EitherCount, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, info: Info, request: Out<Request>) on comm {
        prepare(buf, (partitions, count.into()), datatype, comm.at(dest, tag), info, request)
    }
    fn Psend_init_c(buf: Source, partitions: c_int, count: i64, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, info: Info, request: Out<Request>) on comm {
        prepare(buf, (partitions, count), datatype, comm.at(dest, tag), info, request)
    }
    fn Precv_init(buf: Destination, partitions: c_int, count: EitherCount, datatype: Datatype, source: c_int, tag: c_int, comm: Comm, info: Info, request: Out<Request>) on comm {
        prepare(buf, (partitions, count.into()), datatype, comm.at(source, tag), info, request)
    }
    fn Precv_init_c(buf: Destination, partitions: c_int, count: i64, datatype: Datatype, source: c_int, tag: c_int, comm: Comm, info: Info, request: Out<Request>) on comm {
        prepare(buf, (partitions, count), datatype, comm.at(source, tag), info, request)
    }
    fn Pready(partition: c_int, request: Request) {
        ready(request, partition..=partition)
    }
    fn Pready_range(partition_low: c_int, partition_high: c_int, request: Request) {
        if partition_low > partition_high {
            return Err(Error::new(ErrorClass::Arg, "the first partition lies after the last").into());
        }
        ready(request, partition_low..=partition_high)
    }
    fn Pready_list(length: c_int, partitions: In<c_int>, request: Request) {
        ready(request, partitions.map(arguments::count(length)?, Ok)?.into_iter())
    }
    fn Parrived(request: Request, partition: c_int, flag: Out<c_int>) {
        flag.fill(|| Ok(runtime()?.has_arrived(request.get(), partition)?.into()))
    }
}
