//! The fast path of the blocking collectives, for basic types and predefined operations.

use std::ffi::c_int;

use ironrail_core::{Collective, ExchangeCall, Result, ShortCall, Side};

use super::calls::Data;
use super::operands::{CountType, Displacements};
use crate::arguments::{Destination, IN_PLACE, In, Memory, Source};
use crate::handles::{Comm, Op};
use crate::runtime::running;

#[inline(always)]
fn side<const WRITTEN: bool>(
    (memory, count, datatype): Data<Memory<WRITTEN>, impl Into<i64>>,
) -> Side {
    match memory.address() {
        IN_PLACE => Side::Absent,
        _ => memory
            .contiguous_bytes(count.into(), datatype)
            .map_or(Side::Other, |(start, len)| Side::Blocks(start, len)),
    }
}

#[inline(always)]
pub(super) fn broadcast(data: Data<Destination, impl Into<i64>>, root: c_int) -> Option<ShortCall> {
    Some(ShortCall {
        operation: Collective::Broadcast,
        root: root as u32,
        input: Side::Absent,
        output: side(data),
        kernel: None,
    })
}

#[inline(always)]
pub(super) fn copying<C: Into<i64>>(
    operation: Collective,
    (sent, received): (Data<Source, C>, Data<Destination, C>),
    root: c_int,
) -> Option<ShortCall> {
    Some(ShortCall {
        operation,
        root: root as u32,
        input: side(sent),
        output: side(received),
        kernel: None,
    })
}

#[inline(always)]
pub(super) fn reducing<C: Into<i64> + Copy>(
    operation: Collective,
    (source, received): (Source, Data<Destination, C>),
    op: Op,
    root: c_int,
) -> Option<ShortCall> {
    let call = copying(operation, ((source, received.1, received.2), received), root)?;
    Some(ShortCall { kernel: Some(op.kernel(received.2)?), ..call })
}

/// Returns `None`, having done nothing, in any but the usual case.
#[inline(always)]
pub(super) fn run(call: Option<ShortCall>, comm: Comm) -> Option<Result<()>> {
    // SAFETY: the caller is in this call, and gave these buffers. A reduction's blocks count its kernel's type.
    unsafe { running()?.try_short_collective(comm.id(), call?) }
}

/// The start and the length of a block, by its number.
pub(super) trait BlockAt: Fn(usize) -> Option<(*mut u8, usize)> {}

impl<F: Fn(usize) -> Option<(*mut u8, usize)>> BlockAt for F {}

/// One buffer, which stands for every block.
pub(super) fn whole<const WRITTEN: bool>(
    data: Data<Memory<WRITTEN>, impl CountType>,
) -> impl BlockAt {
    move |_| match side(data) {
        Side::Blocks(start, len) => Some((start, len)),
        _ => None,
    }
}

pub(super) fn equal<const WRITTEN: bool>(
    data: Data<Memory<WRITTEN>, impl CountType>,
) -> impl BlockAt {
    move |number| {
        whole(data)(0).map(|(start, len)| (start.wrapping_add(len.wrapping_mul(number)), len))
    }
}

pub(super) fn varying<const WRITTEN: bool, C: CountType>(
    (memory, counts, datatype): Data<Memory<WRITTEN>, In<C>>,
    displacements: Displacements<C>,
) -> impl BlockAt {
    move |number| {
        // With `MPI_IN_PLACE` the arrays mean nothing.
        let counts = (memory.address() != IN_PLACE).then(|| counts.slice(number + 1).ok())??;
        memory.basic_block(counts[number], displacements.slice(number + 1).ok()?[number], datatype)
    }
}

/// Like [`run`], for a collective whose blocks go straight to their ranks.
#[inline(always)]
pub(super) fn exchange(
    operation: Collective,
    input: impl BlockAt,
    output: impl BlockAt,
    root: c_int,
    comm: Comm,
) -> Option<Result<()>> {
    let call = ExchangeCall { operation, root: root as u32, input: &input, output: &output };
    // SAFETY: the caller is in this call, and gave these buffers.
    unsafe { running()?.try_exchange(comm.id(), call) }
}
