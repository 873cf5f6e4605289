//! `MPI_Type_get_envelope`, `MPI_Type_get_contents`, the record that they read, and the names of datatypes.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use ironrail_core::{Derivation, Error, ErrorClass, Part, Result, Runtime};

use crate::arguments::{self, In, Out, object_name};
use crate::call_error::CallResult;
use crate::constants::{MPI_COMBINER_NAMED, MPI_MAX_OBJECT_NAME};
use crate::datatype_handles::resolve;
use crate::handles::{Datatype, Handle, MPI_DATATYPE_NULL};
use crate::runtime::{running, runtime};

/// A constructor's argument, whose C type decides the array that it comes back in.
pub(crate) trait Argument {
    fn record(self, record: &mut Derivation) -> Result<()>;
}

macro_rules! numbers {
    ($($type:ty: $array:ident),*) => {$(
        impl Argument for $type {
            fn record(self, record: &mut Derivation) -> Result<()> {
                record.$array.push(self);
                Ok(())
            }
        }
    )*};
}

numbers!(c_int: integers, isize: addresses, i64: large_counts);

impl Argument for Datatype {
    fn record(self, record: &mut Derivation) -> Result<()> {
        part(self).map(|part| record.parts.push(part))
    }
}

/// An array and its length.
impl<T: Argument + Copy, N: Into<i64>> Argument for (In<T>, N) {
    fn record(self, record: &mut Derivation) -> Result<()> {
        self.0.map(arguments::count(self.1)?, |value| value.record(record)).map(drop)
    }
}

/// The record of a constructor's call.
macro_rules! derivation {
    ($combiner:expr; $($argument:expr),*) => {{
        let mut record = ironrail_core::Derivation::default();
        record.combiner = $combiner;
        $(crate::decoding::Argument::record($argument, &mut record)?;)*
        record
    }};
}
pub(crate) use derivation;

pub(crate) fn part(handle: Datatype) -> Result<Part> {
    let datatype = resolve(handle)?;
    let derivation = running().and_then(|runtime| runtime.derivation(handle.number()));
    let permanent =
        derivation.as_ref().is_none_or(|record| record.is_permanent).then_some(handle.number());
    Ok(Part { datatype, permanent, derivation })
}

/// A handle to give to the program, which must free it unless the type is predefined.
pub(crate) fn handle_of(part: &Part, runtime: &Runtime) -> Datatype {
    Datatype::of(match (part.permanent, part.derivation.clone()) {
        (None, Some(record)) => runtime.add_derived(part.datatype.clone(), true, record).0 as usize,
        (permanent, _) => permanent.unwrap_or(MPI_DATATYPE_NULL),
    })
}

/// The datatypes that the constructor was given. `MPI_Type_create_f90_*` takes none, though it records one.
fn type_arguments(record: &Derivation) -> &[Part] {
    if record.is_permanent { &[] } else { &record.parts }
}

fn decoded(datatype: Datatype, large: bool) -> Result<Arc<Derivation>> {
    let record = match part(datatype)?.derivation {
        Some(record) => record,
        None => {
            let mut named = Derivation::default();
            named.combiner = MPI_COMBINER_NAMED;
            Arc::new(named)
        }
    };
    if !large && !record.large_counts.is_empty() {
        let cause = "a large-count constructor made the datatype; use the _c form of this call";
        return Err(Error::new(ErrorClass::Type, cause));
    }
    Ok(record)
}

fn output_array<'call, T>((array, most): (Out<T>, i64), len: usize) -> Result<&'call mut [T]> {
    if most < len as i64 {
        let cause = format_args!("an array has room for {most} of the datatype's {len} arguments");
        return Err(Error::new(ErrorClass::Arg, cause));
    }
    array.array(len)
}

fn contents(
    record: &Derivation,
    integers: (Out<c_int>, i64),
    addresses: (Out<isize>, i64),
    types: (Out<Datatype>, i64),
) -> CallResult {
    if record.combiner == MPI_COMBINER_NAMED {
        return Err(Error::new(ErrorClass::Type, "a named datatype has no contents").into());
    }
    output_array(integers, record.integers.len())?.copy_from_slice(&record.integers);
    output_array(addresses, record.addresses.len())?.copy_from_slice(&record.addresses);
    let (parts, runtime) = (type_arguments(record), runtime()?);
    for (place, part) in output_array(types, parts.len())?.iter_mut().zip(parts) {
        *place = handle_of(part, runtime);
    }
    Ok(())
}

fn name(datatype: Datatype) -> Result<Vec<u8>> {
    if datatype.is_null() {
        return Ok(b"MPI_DATATYPE_NULL".into());
    }
    resolve(datatype)?;
    let standard = Datatype::PREDEFINED
        .iter()
        .find(|row| row.number == datatype.number())
        .map_or("", |row| row.name);
    Ok(runtime()?.type_name(datatype.number()).unwrap_or_else(|| standard.into()))
}

functions! {
    fn Type_get_envelope(datatype: Datatype, num_integers: Out<c_int>, num_addresses: Out<c_int>, num_datatypes: Out<c_int>, combiner: Out<c_int>) {
        let record = decoded(datatype, false)?;
        num_integers.set(record.integers.len() as c_int)
            .and(num_addresses.set(record.addresses.len() as c_int))
            .and(num_datatypes.set(type_arguments(&record).len() as c_int))
            .and(combiner.set(record.combiner))
    }
    fn Type_get_envelope_c(
        datatype: Datatype, num_integers: Out<i64>, num_addresses: Out<i64>, num_large_counts: Out<i64>,
        num_datatypes: Out<i64>, combiner: Out<c_int>,
    ) {
        let record = decoded(datatype, true)?;
        num_integers.set(record.integers.len() as i64)
            .and(num_addresses.set(record.addresses.len() as i64))
            .and(num_large_counts.set(record.large_counts.len() as i64))
            .and(num_datatypes.set(type_arguments(&record).len() as i64))
            .and(combiner.set(record.combiner))
    }
    fn Type_get_contents(
        datatype: Datatype, max_integers: c_int, max_addresses: c_int, max_datatypes: c_int,
        integers: Out<c_int>, addresses: Out<isize>, datatypes: Out<Datatype>,
    ) {
        let record = decoded(datatype, false)?;
        contents(&record, (integers, max_integers.into()), (addresses, max_addresses.into()), (datatypes, max_datatypes.into()))
    }
    fn Type_get_contents_c(
        datatype: Datatype, max_integers: i64, max_addresses: i64, max_large_counts: i64, max_datatypes: i64,
        integers: Out<c_int>, addresses: Out<isize>, large_counts: Out<i64>, datatypes: Out<Datatype>,
    ) {
        let record = decoded(datatype, true)?;
        output_array((large_counts, max_large_counts), record.large_counts.len())?.copy_from_slice(&record.large_counts);
        contents(&record, (integers, max_integers), (addresses, max_addresses), (datatypes, max_datatypes))
    }
    fn Type_set_name(datatype: Datatype, type_name: In<c_char>) {
        resolve(datatype)?;
        runtime()?.set_type_name(datatype.number(), object_name(type_name)?);
        Ok(())
    }
    fn Type_get_name(datatype: Datatype, type_name: Out<c_char>, resultlen: Out<c_int>) {
        resultlen.fill(|| type_name.text(name(datatype)?, MPI_MAX_OBJECT_NAME))
    }
}
