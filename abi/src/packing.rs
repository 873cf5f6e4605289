//! Packing and unpacking, in this machine's representation and in external32.

use std::ffi::c_char;

use ironrail_core::{Buffer, Error, ErrorClass, FIRST_ADDRESS, Result};

use crate::arguments::{self, Destination, In, Out, Source, non_negative};
use crate::call_error::{CallError, CallResult};
use crate::constants::{MPI_ERR_UNSUPPORTED_DATAREP, MPI_ERR_VALUE_TOO_LARGE};
use crate::datatype_handles::resolve;
use crate::decoding::part;
use crate::external32::Element;
use crate::handles::{Comm, Datatype};
use crate::runtime::runtime;
use crate::status::or_undefined;

/// The next `len` bytes of a packed buffer, past which the position moves.
fn advance<N>(base: usize, size: N, position: Out<N>, len: usize) -> Result<Buffer>
where
    N: Copy + TryInto<i64> + TryFrom<usize>,
{
    let number = |value: N, class, what| non_negative(value.try_into().unwrap_or(-1), class, what);
    let size = number(size, ErrorClass::Count, "packed buffer's size")?;
    let start = number(*position.place()?, ErrorClass::Arg, "position")?;
    if base < FIRST_ADDRESS && len > 0 {
        return Err(Error::new(ErrorClass::Buffer, "the packed buffer is null"));
    }
    let end = start.checked_add(len).filter(|&end| end <= size);
    *position.place()? = end.and_then(|end| end.try_into().ok()).ok_or_else(|| {
        let cause =
            format_args!("{len} bytes at position {start} overrun a packed buffer of {size}");
        Error::new(ErrorClass::Truncate, cause)
    })?;
    Ok(Buffer::bytes(base.wrapping_add(start) as *const u8, len))
}

fn copy(from: &Buffer, to: &Buffer) -> CallResult {
    // SAFETY: the caller lends both for the call, and the standard forbids them to overlap.
    unsafe { to.copy_from(from) };
    Ok(())
}

fn external_size(
    datarep: In<c_char>,
    count: impl Into<i64> + Copy,
    datatype: Datatype,
) -> Result<usize, CallError> {
    if datarep.string() != Some(c"external32") {
        let cause = "the only data representation is \"external32\"";
        return Err(CallError::new(MPI_ERR_UNSUPPORTED_DATAREP, cause));
    }
    let part = part(datatype.or_any_if_empty(count))?;
    let size: usize = (part.named_runs(part.datatype.size()))
        .map(|(handle, bytes)| (Element::of(handle), bytes))
        .map(|(element, bytes)| bytes / element.native * element.external)
        .sum();
    let total =
        size.checked_mul(arguments::count(count)?).filter(|&all| all <= isize::MAX as usize);
    total.ok_or_else(|| {
        CallError::new(MPI_ERR_VALUE_TOO_LARGE, "the size does not fit in an address")
    })
}

/// Hands `convert` each run of elements of one named type, with its place in both packed forms.
fn each_run(
    datatype: Datatype,
    mut native: &mut [u8],
    mut external: &mut [u8],
    convert: impl Fn(Element, &mut [u8], &mut [u8]),
) -> Result<()> {
    for (handle, bytes) in
        part(datatype.or_any_if_empty(native.len() as i64))?.named_runs(native.len())
    {
        let element = Element::of(handle);
        let outside = external.split_off_mut(..bytes / element.native * element.external);
        let (inside, outside) =
            native.split_off_mut(..bytes).zip(outside).expect("both have room for all");
        convert(element, inside, outside);
    }
    Ok(())
}

functions! {
    fn Pack, Pack_c(inbuf: Source, incount: Count, datatype: Datatype, outbuf: Destination, outsize: Count, position: Out<Count>, comm: Comm) on comm {
        runtime()?.rank_and_size(comm.id())?;
        let data = inbuf.buffer(incount, datatype)?;
        copy(&data, &advance(outbuf.address(), outsize, position, data.len())?)
    }
    fn Unpack, Unpack_c(inbuf: Source, insize: Count, position: Out<Count>, outbuf: Destination, outcount: Count, datatype: Datatype, comm: Comm) on comm {
        runtime()?.rank_and_size(comm.id())?;
        let data = outbuf.buffer(outcount, datatype)?;
        copy(&advance(inbuf.address(), insize, position, data.len())?, &data)
    }
    fn Pack_size, Pack_size_c(incount: Count, datatype: Datatype, comm: Comm, size: Out<Count>) on comm {
        runtime()?.rank_and_size(comm.id())?;
        size.set(or_undefined(resolve(datatype.or_any_if_empty(incount))?.size().checked_mul(arguments::count(incount)?)))
    }

    fn Pack_external, Pack_external_c(
        datarep: In<c_char>, inbuf: Source, incount: Count, datatype: Datatype, outbuf: Destination,
        outsize: Extent, position: Out<Extent>,
    ) {
        let (len, data) = (external_size(datarep, incount, datatype)?, inbuf.buffer(incount, datatype)?);
        let packed = advance(outbuf.address(), outsize, position, len)?;
        // SAFETY: the caller lends the memory for the call.
        let (mut native, mut external) = (unsafe { data.to_vec() }, vec![0; len]);
        each_run(datatype, &mut native, &mut external, |element, native, external| element.encode(native, external))?;
        copy(&Buffer::bytes(external.as_ptr(), len), &packed)
    }
    fn Unpack_external, Unpack_external_c(
        datarep: In<c_char>, inbuf: Source, insize: Extent, position: Out<Extent>, outbuf: Destination,
        outcount: Count, datatype: Datatype,
    ) {
        let (len, data) = (external_size(datarep, outcount, datatype)?, outbuf.buffer(outcount, datatype)?);
        let packed = advance(inbuf.address(), insize, position, len)?;
        // SAFETY: the caller lends the memory for the call.
        let (mut external, mut native) = (unsafe { packed.to_vec() }, vec![0; data.len()]);
        each_run(datatype, &mut native, &mut external, |element, native, external| element.decode(external, native))?;
        copy(&Buffer::bytes(native.as_ptr(), native.len()), &data)
    }
    fn Pack_external_size, Pack_external_size_c(datarep: In<c_char>, incount: Count, datatype: Datatype, size: Out<Extent>) {
        size.set(external_size(datarep, incount, datatype)? as Extent)
    }
}
