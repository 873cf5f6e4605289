//! The one-sided communication calls: put, get and the accumulates.

use std::ffi::c_int;

use ironrail_core::{Access, Buffer, Error, ErrorClass, Result, Runtime, Target, Update};
use ironrail_datatype::{Op as Predefined, copy_small};

use crate::arguments::{self, Destination, Memory, Out, Source};
use crate::call_error::CallResult;
use crate::handles::{Datatype, Handle, Op, Request, Win};
use crate::predefined;
use crate::ranks::rank_in;
use crate::runtime::{running, runtime};

type Data<M, C> = (M, C, Datatype);

/// The window, and the target's rank, displacement, count and type.
struct TargetArguments(Win, c_int, isize, usize, Datatype);

impl TargetArguments {
    fn with<T>(self, call: impl FnOnce(&Runtime, Target<'_>) -> Result<T>) -> Result<T> {
        let Self(win, rank, displacement, count, datatype) = self;
        let datatype = &*datatype.or_any_if_empty(count as i64).committed()?;
        call(
            runtime()?,
            Target {
                window: win.id(),
                rank: rank_in(rank),
                displacement: displacement as i64,
                count,
                datatype,
            },
        )
    }

    fn start(self, access: Access, request: Option<Out<Request>>) -> CallResult {
        // SAFETY: the standard requires the caller to leave the buffers alone until completion.
        unsafe {
            match request {
                Some(request) => request.start(|| {
                    self.with(|runtime, target| runtime.access_with_request(access, target))
                }),
                None => {
                    Ok(self.with(|runtime, target| runtime.access(access, target)).map(drop)?)
                }
            }
        }
    }
}

/// The origin's bytes, if both sides are the same count of the same basic type.
#[inline(always)]
fn matching_bytes<const WRITTEN: bool, C: Into<i64> + Eq>(
    (memory, count, datatype): Data<Memory<WRITTEN>, C>,
    target_count: C,
    target_datatype: Datatype,
) -> Option<(&'static Runtime, (*mut u8, usize))> {
    if count != target_count || datatype != target_datatype {
        return None;
    }
    Some((running()?, memory.contiguous_bytes(count.into(), datatype)?))
}

/// The fast path of an accumulate, whose sides are all the same count of the same basic type.
#[inline(always)]
fn try_accumulate<C: Into<i64> + Copy + Eq>(
    op: Op,
    origin: Data<Source, C>,
    result: Option<Data<Destination, C>>,
    (count, datatype): (C, Datatype),
    (win, rank, displacement): (Win, c_int, isize),
) -> Option<()> {
    let kernel = predefined::kernel(op.predefined()?, datatype.number())?;
    let old =
        result.map_or(Some(None), |result| matching_bytes(result, count, datatype).map(Some))?;
    let (runtime, (operands, len)) = match kernel.op() {
        Predefined::NoOp => {
            old.map(|(runtime, (_, len))| (runtime, (std::ptr::dangling_mut(), len)))
        }
        _ => matching_bytes(origin, count, datatype),
    }?;
    let buffers = (operands.cast_const(), old.map(|(_, (base, _))| base));
    // SAFETY: the caller is in this call, and gave these buffers.
    unsafe {
        runtime.try_accumulate(
            (win.id(), rank, displacement as i64),
            (Update::Combine(kernel), len),
            buffers,
        )
    }
    .then_some(())
}

/// The same for a compare-and-swap, of the new and the expected value.
#[inline(always)]
fn try_swap(
    values: [Source; 2],
    old: Destination,
    datatype: Datatype,
    (win, rank, displacement): (Win, c_int, isize),
) -> Option<()> {
    predefined::kernel(Predefined::BitAnd, datatype.number())?;
    let (mut both, (old, len)) = ([0; 32], old.contiguous_bytes(1, datatype)?);
    let (new, expected) = both.get_mut(..2 * len)?.split_at_mut(len);
    let read = |value: Source, into: &mut [u8]| {
        value.with_bytes(1, datatype, |bytes| (copy_small(into, bytes), true).1)
    };
    (read(values[0], new) && read(values[1], expected)).then_some(())?;
    let (target, buffers) = ((win.id(), rank, displacement as i64), (both.as_ptr(), Some(old)));
    // SAFETY: as above.
    unsafe { running()?.try_accumulate(target, (Update::CompareSwap, len), buffers) }.then_some(())
}

fn update<C: Into<i64> + Copy>(
    op: Op,
    origin: Data<Source, C>,
    result: Option<Data<Destination, C>>,
    (count, target): (C, Datatype),
) -> Result<Access> {
    let op = op.predefined().filter(|&op| op != Predefined::NoOp || result.is_some());
    let op = op.ok_or_else(|| {
        Error::new(
            ErrorClass::Op,
            "an accumulate needs a predefined operation; MPI_NO_OP only if it fetches",
        )
    })?;
    let origin = Some(origin).filter(|_| op != Predefined::NoOp);
    let types = [
        origin.map(|data| data.2.or_any_if_empty(data.1).committed()).transpose()?,
        result.map(|data| data.2.or_any_if_empty(data.1).committed()).transpose()?,
    ];
    let target = (arguments::count(count)?, &*target.or_any_if_empty(count).committed()?);
    let update =
        ironrail_core::accumulation(op, target, types.iter().flatten().map(AsRef::as_ref))?;
    let operands = origin
        .map_or(Ok(Buffer::EMPTY), |(memory, count, datatype)| memory.buffer(count, datatype))?;
    Ok(Access::Update(
        update,
        operands,
        result.map(|(memory, count, datatype)| memory.buffer(count, datatype)).transpose()?,
    ))
}

functions! {
    fn Put, Put_c(origin_addr: Source, origin_count: Count, origin_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, win: Win) on win first {
        matching_bytes((origin_addr, origin_count, origin_datatype), target_count, target_datatype).is_some_and(|(runtime, (base, len))| {
            // SAFETY: the caller is in this call, and gave this buffer.
            unsafe { runtime.try_put(win.id(), (base, len), target_rank, target_disp as i64) }
        })
    } {
        let access = Access::Put(origin_addr.buffer(origin_count, origin_datatype)?);
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, None)
    }
    fn Rput, Rput_c(origin_addr: Source, origin_count: Count, origin_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, win: Win, request: Out<Request>) on win {
        let access = Access::Put(origin_addr.buffer(origin_count, origin_datatype)?);
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, Some(request))
    }
    fn Get, Get_c(origin_addr: Destination, origin_count: Count, origin_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, win: Win) on win first {
        matching_bytes((origin_addr, origin_count, origin_datatype), target_count, target_datatype).is_some_and(|(runtime, (base, len))| {
            // SAFETY: the caller is in this call, and gave this buffer.
            unsafe { runtime.try_get(win.id(), (base, len), target_rank, target_disp as i64) }
        })
    } {
        let access = Access::Get(origin_addr.buffer(origin_count, origin_datatype)?);
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, None)
    }
    fn Rget, Rget_c(origin_addr: Destination, origin_count: Count, origin_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, win: Win, request: Out<Request>) on win {
        let access = Access::Get(origin_addr.buffer(origin_count, origin_datatype)?);
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, Some(request))
    }
    fn Accumulate, Accumulate_c(origin_addr: Source, origin_count: Count, origin_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, op: Op, win: Win) on win first {
        try_accumulate(op, (origin_addr, origin_count, origin_datatype), None, (target_count, target_datatype), (win, target_rank, target_disp)).is_some()
    } {
        let access = update(op, (origin_addr, origin_count, origin_datatype), None::<Data<_, Count>>, (target_count, target_datatype))?;
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, None)
    }
    fn Raccumulate, Raccumulate_c(origin_addr: Source, origin_count: Count, origin_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, op: Op, win: Win, request: Out<Request>) on win {
        let access = update(op, (origin_addr, origin_count, origin_datatype), None::<Data<_, Count>>, (target_count, target_datatype))?;
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, Some(request))
    }
    fn Get_accumulate, Get_accumulate_c(origin_addr: Source, origin_count: Count, origin_datatype: Datatype,
        result_addr: Destination, result_count: Count, result_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, op: Op, win: Win) on win first {
        let result = Some((result_addr, result_count, result_datatype));
        try_accumulate(op, (origin_addr, origin_count, origin_datatype), result, (target_count, target_datatype), (win, target_rank, target_disp)).is_some()
    } {
        let access = update(op, (origin_addr, origin_count, origin_datatype), Some((result_addr, result_count, result_datatype)), (target_count, target_datatype))?;
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, None)
    }
    fn Rget_accumulate, Rget_accumulate_c(origin_addr: Source, origin_count: Count, origin_datatype: Datatype,
        result_addr: Destination, result_count: Count, result_datatype: Datatype,
        target_rank: c_int, target_disp: isize, target_count: Count, target_datatype: Datatype, op: Op, win: Win, request: Out<Request>) on win {
        let access = update(op, (origin_addr, origin_count, origin_datatype), Some((result_addr, result_count, result_datatype)), (target_count, target_datatype))?;
        TargetArguments(win, target_rank, target_disp, arguments::count(target_count)?, target_datatype).start(access, Some(request))
    }
    fn Fetch_and_op(origin_addr: Source, result_addr: Destination, datatype: Datatype,
        target_rank: c_int, target_disp: isize, op: Op, win: Win) on win first {
        try_accumulate(op, (origin_addr, 1, datatype), Some((result_addr, 1, datatype)), (1, datatype), (win, target_rank, target_disp)).is_some()
    } {
        let access = update(op, (origin_addr, 1, datatype), Some((result_addr, 1, datatype)), (1, datatype))?;
        TargetArguments(win, target_rank, target_disp, 1, datatype).start(access, None)
    }
    fn Compare_and_swap(origin_addr: Source, compare_addr: Source, result_addr: Destination, datatype: Datatype,
        target_rank: c_int, target_disp: isize, win: Win) on win first {
        try_swap([origin_addr, compare_addr], result_addr, datatype, (win, target_rank, target_disp)).is_some()
    } {
        let buffers = [origin_addr.buffer(1, datatype)?, compare_addr.buffer(1, datatype)?, result_addr.buffer(1, datatype)?];
        // SAFETY: the standard requires the caller to leave the buffers alone until completion.
        let swap = |runtime: &Runtime, target: Target<'_>| unsafe { runtime.compare_and_swap(buffers, target) };
        Ok(TargetArguments(win, target_rank, target_disp, 1, datatype).with(swap).map(drop)?)
    }
}
