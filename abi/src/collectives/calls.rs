//! Turns the arguments of each collective that are significant at this rank into a call of the core.

use ironrail_core::{
    Blocks, Buffer, Call, CommLayout, Error, ErrorClass, Result, Role, predefined_reduction,
};

use super::operands::{
    check_disjoint, check_disjoint_from_blocks, check_pairs_disjoint, repeated_count, total_count,
};
use crate::arguments::{self, Destination, In, Memory, Source};
use crate::handles::{Comm, Datatype, Op};
use crate::ranks::rank_in;
use crate::runtime::runtime;

impl Comm {
    #[inline(always)]
    pub(super) fn layout(self) -> Result<CommLayout> {
        runtime()?.layout(self.id())
    }
}

/// One buffer as C describes it.
pub(super) type Data<M, C> = (M, C, Datatype);

#[inline(always)]
fn buffer_unless_in_place<const WRITTEN: bool>(
    (memory, count, datatype): Data<Memory<WRITTEN>, impl Into<i64>>,
) -> Result<Option<Buffer>> {
    memory.unless_in_place(|memory| memory.buffer(count, datatype))
}

#[inline(always)]
fn not_in_place<T>(operand: Option<T>) -> Result<T> {
    operand.ok_or_else(|| {
        Error::new(
            ErrorClass::Buffer,
            "MPI_IN_PLACE is not allowed at this rank, or on an intercommunicator",
        )
    })
}

/// A rank's own data in a collective with a root, which alone may leave it in place.
#[inline(always)]
fn own_buffer<const WRITTEN: bool>(
    role: Role,
    data: Data<Memory<WRITTEN>, impl Into<i64>>,
) -> Result<Option<Buffer>> {
    match role {
        Role { takes_part: false, .. } => Ok(None),
        Role { is_root: true, .. } => buffer_unless_in_place(data),
        _ => not_in_place(buffer_unless_in_place(data)?).map(Some),
    }
}

#[inline(always)]
pub(super) fn broadcast(
    (buffer, count, datatype): Data<Destination, impl Into<i64>>,
    root: i32,
    comm: Comm,
) -> Result<Call> {
    let Role { root, is_root, takes_part } = comm.layout()?.role(rank_in(root))?;
    let buffer =
        if is_root || takes_part { buffer.buffer(count, datatype)? } else { Buffer::EMPTY };
    Ok(Call::Broadcast { buffer, root })
}

/// A gather if the rank's own data is read, and a scatter if it is written.
#[inline(always)]
pub(super) fn gather_or_scatter<const WRITTEN: bool>(
    data: Data<Memory<WRITTEN>, impl Into<i64>>,
    blocks: impl FnOnce(usize) -> Result<Blocks>,
    varies: bool,
    root: i32,
    comm: Comm,
) -> Result<Call> {
    let layout = comm.layout()?;
    let role = layout.role(rank_in(root))?;
    let (own, all, root) = (
        own_buffer(role, data)?,
        role.is_root.then(|| blocks(layout.peers)).transpose()?,
        role.root,
    );
    check_disjoint_from_blocks(own.as_ref(), all.as_ref())?;
    Ok(match (WRITTEN, varies) {
        (false, false) => Call::Gather { input: own, output: all, root },
        (false, true) => Call::Gatherv { input: own, output: all, root },
        (true, false) => Call::Scatter { input: all, output: own, root },
        (true, true) => Call::Scatterv { input: all, output: own, root },
    })
}

#[inline(always)]
pub(super) fn allgather(
    data: Data<Source, impl Into<i64>>,
    blocks: impl FnOnce(usize) -> Result<Blocks>,
    comm: Comm,
) -> Result<Call> {
    let (input, output) = (buffer_unless_in_place(data)?, blocks(comm.layout()?.peers)?);
    check_disjoint_from_blocks(input.as_ref(), Some(&output))?;
    Ok(Call::Allgather { input, output })
}

#[inline(always)]
pub(super) fn alltoall(
    source: Source,
    sent: impl FnOnce(usize) -> Result<Blocks>,
    received: impl FnOnce(usize) -> Result<Blocks>,
    comm: Comm,
) -> Result<Call> {
    let peers = comm.layout()?.peers;
    let (input, output) = (source.unless_in_place(|_| sent(peers))?, received(peers)?);
    check_pairs_disjoint(input.as_ref(), &output)?;
    Ok(Call::Alltoall { input, output })
}

#[inline(always)]
pub(super) fn neighbour_allgather(
    data: Data<Source, impl Into<i64>>,
    blocks: impl FnOnce(usize) -> Result<Blocks>,
    comm: Comm,
) -> Result<Call> {
    let output = blocks(comm.layout()?.neighbours()?.0)?;
    Ok(Call::NeighbourAllgather { input: not_in_place(buffer_unless_in_place(data)?)?, output })
}

#[inline(always)]
pub(super) fn neighbour_alltoall(
    sent: impl FnOnce(usize) -> Result<Blocks>,
    received: impl FnOnce(usize) -> Result<Blocks>,
    comm: Comm,
) -> Result<Call> {
    let (sources, destinations) = comm.layout()?.neighbours()?;
    Ok(Call::NeighbourAlltoall { input: sent(destinations)?, output: received(sources)? })
}

#[inline(always)]
pub(super) fn reduce(
    source: Source,
    (destination, count, datatype): Data<Destination, impl Into<i64> + Copy>,
    op: Op,
    root: i32,
    comm: Comm,
) -> Result<Call> {
    let role = comm.layout()?.role(rank_in(root))?;
    let input = own_buffer(role, (source, count, datatype))?;
    let output = role.is_root.then(|| destination.buffer(count, datatype)).transpose()?;
    input.iter().zip(&output).try_for_each(|(input, output)| check_disjoint(input, output))?;
    // With `MPI_PROC_NULL` as the root, no other argument means anything.
    let reduction = match role.is_root || role.takes_part {
        true => op.on(count, datatype)?,
        false => predefined_reduction(
            ironrail_datatype::Op::BitOr,
            &ironrail_datatype::Primitive::Byte.into(),
        )?,
    };
    Ok(Call::Reduce { input, output, reduction, root: role.root })
}

/// The input, unless it is in place, and the output of a reduction in which every rank has both.
#[inline(always)]
pub(super) fn reduction_buffers(
    source: Source,
    (destination, count, datatype): Data<Destination, impl Into<i64> + Copy>,
) -> Result<(Option<Buffer>, Buffer)> {
    let (input, output) =
        (buffer_unless_in_place((source, count, datatype))?, destination.buffer(count, datatype)?);
    input.iter().try_for_each(|input| check_disjoint(input, &output))?;
    Ok((input, output))
}

#[inline(always)]
pub(super) fn exscan(
    source: Source,
    (destination, count, datatype): Data<Destination, impl Into<i64> + Copy>,
    op: Op,
    comm: Comm,
) -> Result<Call> {
    // Rank 0 gets no result, so its receive buffer may be anything.
    let (input, output) = match buffer_unless_in_place((source, count, datatype))? {
        Some(input) if destination.address() == 0 && comm.layout()?.rank == 0 => (None, input),
        _ => reduction_buffers(source, (destination, count, datatype))?,
    };
    Ok(Call::Exscan { input, output, reduction: op.on(count, datatype)? })
}

/// The buffers of a reduce-scatter whose input has `all` elements, of which this rank gets `own_buffer`.
#[inline(always)]
fn reduce_scatter_buffers(
    source: Source,
    destination: Destination,
    (all, own): (i64, i64),
    datatype: Datatype,
) -> Result<(Option<Buffer>, Buffer)> {
    let input = buffer_unless_in_place((source, all, datatype))?;
    let output = destination.buffer(if input.is_some() { own } else { all }, datatype)?;
    input.iter().try_for_each(|input| check_disjoint(input, &output))?;
    Ok((input, output))
}

#[inline(always)]
pub(super) fn reduce_scatter_block(
    source: Source,
    (destination, count, datatype): Data<Destination, impl Into<i64> + Copy>,
    op: Op,
    comm: Comm,
) -> Result<Call> {
    let counts = (repeated_count(count, comm.layout()?.size)?, count.into());
    let (input, output) = reduce_scatter_buffers(source, destination, counts, datatype)?;
    Ok(Call::ReduceScatterBlock { input, output, reduction: op.on(count, datatype)? })
}

pub(super) fn reduce_scatter(
    source: Source,
    (destination, counts, datatype): Data<Destination, In<impl Into<i64> + Copy>>,
    op: Op,
    comm: Comm,
) -> Result<Call> {
    let layout = comm.layout()?;
    let counts = counts.map(layout.size, arguments::count)?;
    let count = total_count(&counts)?;
    let (input, output) =
        reduce_scatter_buffers(source, destination, (count, counts[layout.rank] as i64), datatype)?;
    let size = datatype.or_any_if_empty(count).committed()?.size();
    let lens = counts.iter().map(|count| count * size).collect();
    Ok(Call::ReduceScatter { input, output, lens, reduction: op.on(count, datatype)? })
}
