//! Making, describing and freeing datatypes.

use std::ffi::c_int;

use ironrail_core::{Derivation, Error, ErrorClass, Result, TypeId};
use ironrail_datatype::{Datatype as Type, Distribution, Order};

use crate::arguments::{self, In, Out, Source, non_negative};
use crate::attributes::HasAttributes;
use crate::call_error::CallResult;
use crate::constants::*;
use crate::datatype_handles::{look_up, resolve};
use crate::decoding::{Argument, derivation, part};
use crate::handles::{Datatype, Handle};
use crate::predefined::{MPI_LB, MPI_UB};
use crate::runtime::runtime;
use crate::status::or_undefined;

pub(crate) fn add(
    newtype: Out<Datatype>,
    record: Derivation,
    made: Type,
    committed: bool,
) -> CallResult {
    newtype.fill(|| {
        Ok(Datatype::of(runtime()?.add_derived(made, committed, record.into()).0 as usize))
    })
}

fn create(
    newtype: Out<Datatype>,
    record: Derivation,
    made: Result<Type, ironrail_datatype::Error>,
) -> CallResult {
    add(newtype, record, made.map_err(Error::from)?, false)
}

fn length(value: impl Into<i64>) -> Result<usize> {
    non_negative(value, ErrorClass::Arg, "length, size or index")
}

fn lengths<N: Copy + Into<i64>>(values: In<N>, count: impl Into<i64>) -> Result<Vec<usize>> {
    values.map(arguments::count(count)?, length)
}

/// Every C integer that holds a displacement fits an address.
fn offset(value: impl TryInto<isize>) -> isize {
    value.try_into().unwrap_or(isize::MAX)
}

fn offsets<N: Copy + TryInto<isize>>(values: In<N>, count: impl Into<i64>) -> Result<Vec<isize>> {
    values.map(arguments::count(count)?, |value| Ok(offset(value)))
}

fn dimensions(ndims: c_int) -> Result<i64> {
    non_negative(ndims, ErrorClass::Arg, "number of dimensions").map(|_| ndims.into())
}

pub(crate) fn storage_order(order: c_int) -> Result<Order> {
    match order {
        MPI_ORDER_C => Ok(Order::C),
        MPI_ORDER_FORTRAN => Ok(Order::Fortran),
        _ => Err(Error::new(
            ErrorClass::Arg,
            format_args!("{order} is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN"),
        )),
    }
}

pub(crate) fn distribution((kind, block): (c_int, c_int)) -> Result<Distribution> {
    let block = || (block != MPI_DISTRIBUTE_DFLT_DARG).then(|| length(block)).transpose();
    match kind {
        MPI_DISTRIBUTE_NONE => Ok(Distribution::None),
        MPI_DISTRIBUTE_BLOCK => block().map(Distribution::Block),
        MPI_DISTRIBUTE_CYCLIC => block().map(Distribution::Cyclic),
        _ => Err(Error::new(
            ErrorClass::Arg,
            format_args!("{kind} is not one of the MPI_DISTRIBUTE_ kinds"),
        )),
    }
}

fn distributions(kinds: In<c_int>, blocks: In<c_int>, ndims: i64) -> Result<Vec<Distribution>> {
    let (kinds, blocks) = (kinds.map(ndims as usize, Ok)?, blocks.map(ndims as usize, Ok)?);
    kinds.into_iter().zip(blocks).map(distribution).collect()
}

fn free(handle: Datatype) -> Result<Datatype> {
    if part(handle)?.permanent.is_some() {
        return Err(Error::new(ErrorClass::Type, "a predefined datatype cannot be freed"));
    }
    runtime()?.delete_attributes(handle.object()?)?;
    runtime()?.free_type(TypeId(handle.number() as u32)).map(|()| Datatype::null())
}

pub(crate) fn hvector<C: Argument + Copy + Into<i64>, E: Argument + Copy + TryInto<isize>>(
    count: C,
    blocklength: C,
    stride: E,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> CallResult {
    let record = derivation!(MPI_COMBINER_HVECTOR; count, blocklength, stride, oldtype);
    create(
        newtype,
        record,
        Type::hvector(
            arguments::count(count)?,
            length(blocklength)?,
            offset(stride),
            &resolve(oldtype)?,
        ),
    )
}

pub(crate) fn hindexed<C: Argument + Copy + Into<i64>, E: Argument + Copy + TryInto<isize>>(
    count: C,
    blocklengths: In<C>,
    displacements: In<E>,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> CallResult {
    let record = derivation!(MPI_COMBINER_HINDEXED; count, (blocklengths, count), (displacements, count), oldtype);
    create(
        newtype,
        record,
        Type::hindexed(
            &lengths(blocklengths, count)?,
            &offsets(displacements, count)?,
            &resolve(oldtype)?,
        ),
    )
}

pub(crate) fn structure<C: Argument + Copy + Into<i64>, E: Argument + Copy + TryInto<isize>>(
    count: C,
    blocklengths: In<C>,
    displacements: In<E>,
    types: In<Datatype>,
    newtype: Out<Datatype>,
) -> CallResult {
    let mut record = derivation!(MPI_COMBINER_STRUCT; count, (blocklengths, count), (displacements, count), (types, count));
    let types: Vec<_> = record.parts.iter().map(|part| part.datatype.clone()).collect();
    let lengths = lengths(blocklengths, count)?;
    record.shares = types
        .iter()
        .zip(&lengths)
        .map(|(member, &length)| member.size().saturating_mul(length))
        .collect();
    let made = with_markers(&record, &lengths, &offsets(displacements, count)?, &types);
    create(newtype, record, made)
}

/// A structure whose members may be MPI 1's `MPI_LB` and `MPI_UB`, which are empty and set its bounds.
pub(crate) fn with_markers(
    record: &Derivation,
    lengths: &[usize],
    offsets: &[isize],
    types: &[Type],
) -> Result<Type, ironrail_datatype::Error> {
    let made = Type::structure(lengths, offsets, types)?;
    let places = |marker| {
        let members = record.parts.iter().zip(lengths).zip(offsets);
        members
            .filter(move |((part, length), _)| part.permanent == Some(marker) && **length > 0)
            .map(|(_, &offset)| offset)
    };
    let (lower, upper) = (places(MPI_LB).min(), places(MPI_UB).max());
    if lower.or(upper).is_none() {
        return Ok(made);
    }
    let upper = upper.unwrap_or(made.lower_bound().wrapping_add(made.extent()));
    let lower = lower.unwrap_or(made.lower_bound());
    Type::resized(&made, lower, upper.wrapping_sub(lower))
}

functions! {
    fn Type_contiguous, Type_contiguous_c(count: Count, oldtype: Datatype, newtype: Out<Datatype>) {
        let record = derivation!(MPI_COMBINER_CONTIGUOUS; count, oldtype);
        create(newtype, record, Type::contiguous(arguments::count(count)?, &resolve(oldtype)?))
    }
    fn Type_vector, Type_vector_c(count: Count, blocklength: Count, stride: Count, oldtype: Datatype, newtype: Out<Datatype>) {
        let record = derivation!(MPI_COMBINER_VECTOR; count, blocklength, stride, oldtype);
        create(newtype, record, Type::vector(arguments::count(count)?, length(blocklength)?, offset(stride), &resolve(oldtype)?))
    }
    fn Type_create_hvector, Type_create_hvector_c(count: Count, blocklength: Count, stride: Extent, oldtype: Datatype, newtype: Out<Datatype>) {
        hvector(count, blocklength, stride, oldtype, newtype)
    }
    fn Type_indexed, Type_indexed_c(count: Count, blocklengths: In<Count>, displacements: In<Count>, oldtype: Datatype, newtype: Out<Datatype>) {
        let record = derivation!(MPI_COMBINER_INDEXED; count, (blocklengths, count), (displacements, count), oldtype);
        create(newtype, record, Type::indexed(&lengths(blocklengths, count)?, &offsets(displacements, count)?, &resolve(oldtype)?))
    }
    fn Type_create_hindexed, Type_create_hindexed_c(count: Count, blocklengths: In<Count>, displacements: In<Extent>, oldtype: Datatype, newtype: Out<Datatype>) {
        hindexed(count, blocklengths, displacements, oldtype, newtype)
    }
    fn Type_create_indexed_block, Type_create_indexed_block_c(count: Count, blocklength: Count, displacements: In<Count>, oldtype: Datatype, newtype: Out<Datatype>) {
        let record = derivation!(MPI_COMBINER_INDEXED_BLOCK; count, blocklength, (displacements, count), oldtype);
        create(newtype, record, Type::indexed_block(length(blocklength)?, &offsets(displacements, count)?, &resolve(oldtype)?))
    }
    fn Type_create_hindexed_block, Type_create_hindexed_block_c(count: Count, blocklength: Count, displacements: In<Extent>, oldtype: Datatype, newtype: Out<Datatype>) {
        let record = derivation!(MPI_COMBINER_HINDEXED_BLOCK; count, blocklength, (displacements, count), oldtype);
        create(newtype, record, Type::hindexed_block(length(blocklength)?, &offsets(displacements, count)?, &resolve(oldtype)?))
    }
    fn Type_create_struct, Type_create_struct_c(count: Count, blocklengths: In<Count>, displacements: In<Extent>, types: In<Datatype>, newtype: Out<Datatype>) {
        structure(count, blocklengths, displacements, types, newtype)
    }
    fn Type_create_subarray, Type_create_subarray_c(
        ndims: c_int, sizes: In<Count>, subsizes: In<Count>, starts: In<Count>, order: c_int,
        oldtype: Datatype, newtype: Out<Datatype>,
    ) {
        dimensions(ndims)?;
        let record = derivation!(MPI_COMBINER_SUBARRAY; ndims, (sizes, ndims), (subsizes, ndims), (starts, ndims), order, oldtype);
        let (sizes, subsizes, starts) = (lengths(sizes, ndims)?, lengths(subsizes, ndims)?, lengths(starts, ndims)?);
        create(newtype, record, Type::subarray(&sizes, &subsizes, &starts, storage_order(order)?, &resolve(oldtype)?))
    }
    fn Type_create_darray, Type_create_darray_c(
        size: c_int, rank: c_int, ndims: c_int, gsizes: In<Count>, distribs: In<c_int>, dargs: In<c_int>,
        psizes: In<c_int>, order: c_int, oldtype: Datatype, newtype: Out<Datatype>,
    ) {
        dimensions(ndims)?;
        let record = derivation!(MPI_COMBINER_DARRAY; size, rank, ndims, (gsizes, ndims), (distribs, ndims), (dargs, ndims), (psizes, ndims), order, oldtype);
        let (ndims, rank) = (i64::from(ndims), non_negative(rank, ErrorClass::Rank, "rank")?);
        let (sizes, dealt, grid) = (lengths(gsizes, ndims)?, distributions(distribs, dargs, ndims)?, lengths(psizes, ndims)?);
        create(newtype, record, Type::darray(length(size)?, rank, &sizes, &dealt, &grid, storage_order(order)?, &resolve(oldtype)?))
    }
    fn Type_create_resized, Type_create_resized_c(oldtype: Datatype, lb: Extent, extent: Extent, newtype: Out<Datatype>) {
        let record = derivation!(MPI_COMBINER_RESIZED; lb, extent, oldtype);
        create(newtype, record, Type::resized(&resolve(oldtype)?, offset(lb), offset(extent)))
    }
    fn Type_dup(oldtype: Datatype, newtype: Out<Datatype>) {
        let (datatype, committed) = look_up(oldtype)?;
        add(newtype, derivation!(MPI_COMBINER_DUP; oldtype), datatype, committed)?;
        let new = *newtype.place()?;
        if let Err(error) = runtime()?.copy_attributes(oldtype.object()?, new.object()?) {
            *newtype.place()? = free(new)?;
            return Err(error.into());
        }
        Ok(())
    }

    fn Type_commit(datatype: Out<Datatype>) {
        let handle = *datatype.place()?;
        if look_up(handle)?.1 { Ok(()) } else { Ok(runtime()?.commit_type(TypeId(handle.number() as u32))?) }
    }
    fn Type_free(datatype: Out<Datatype>) {
        let handle = *datatype.place()?;
        datatype.set(free(handle)?)
    }

    fn Type_size, Type_size_c(datatype: Datatype, size: Out<Count>) {
        size.set(or_undefined(Some(resolve(datatype)?.size())))
    }
    fn Type_get_extent, Type_get_extent_c(datatype: Datatype, lb: Out<Extent>, extent: Out<Extent>) {
        let datatype = resolve(datatype)?;
        lb.set(datatype.lower_bound() as Extent).and(extent.set(datatype.extent() as Extent))
    }
    fn Type_get_true_extent, Type_get_true_extent_c(datatype: Datatype, true_lb: Out<Extent>, true_extent: Out<Extent>) {
        let datatype = resolve(datatype)?;
        true_lb.set(datatype.true_lower_bound() as Extent).and(true_extent.set(datatype.true_extent() as Extent))
    }
    fn Type_size_x(datatype: Datatype, size: Out<i64>) {
        size.set(resolve(datatype)?.size() as i64)
    }
    fn Type_get_extent_x(datatype: Datatype, lb: Out<i64>, extent: Out<i64>) {
        let datatype = resolve(datatype)?;
        lb.set(datatype.lower_bound() as i64).and(extent.set(datatype.extent() as i64))
    }
    fn Type_get_true_extent_x(datatype: Datatype, true_lb: Out<i64>, true_extent: Out<i64>) {
        let datatype = resolve(datatype)?;
        true_lb.set(datatype.true_lower_bound() as i64).and(true_extent.set(datatype.true_extent() as i64))
    }
    fn Get_address(location: Source, address: Out<isize>) {
        address.set(location.address() as isize)
    }
}

values! {
    fn Aint_add(base: isize, disp: isize) -> isize {
        base.wrapping_add(disp)
    }
    fn Aint_diff(addr1: isize, addr2: isize) -> isize {
        addr1.wrapping_sub(addr2)
    }
}
