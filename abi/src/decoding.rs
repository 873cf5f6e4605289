//! Recording how a datatype was made, giving that back, and datatypes' names.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use ironrail_core::{Derivation, Error, ErrorClass, Part, Result};

use crate::arguments::{self, In, Out};
use crate::communicators::trimmed;
use crate::constants::{MPI_COMBINER_NAMED, MPI_MAX_OBJECT_NAME};
use crate::datatypes::resolve;
use crate::environment::{running, runtime};
use crate::errors::Outcome;
use crate::handles::{Datatype, MPI_DATATYPE_NULL};
use crate::predefined::PREDEFINED;

/// A constructor's argument, whose C type decides the array that it comes back in.
pub(crate) trait Argument {
    fn record(self, how: &mut Derivation) -> Result<()>;
}

macro_rules! numbers {
    ($($type:ty: $array:ident),*) => {$(
        impl Argument for $type {
            fn record(self, how: &mut Derivation) -> Result<()> {
                how.$array.push(self);
                Ok(())
            }
        }
    )*};
}

numbers!(c_int: integers, isize: addresses, i64: large_counts);

impl Argument for Datatype {
    fn record(self, how: &mut Derivation) -> Result<()> {
        part(self).map(|part| how.parts.push(part))
    }
}

/// An array and its length.
impl<T: Argument + Copy, N: Into<i64>> Argument for (In<T>, N) {
    fn record(self, how: &mut Derivation) -> Result<()> {
        self.0.map(arguments::count(self.1)?, |value| value.record(how)).map(drop)
    }
}

/// The record of a constructor's call.
macro_rules! derivation {
    ($combiner:expr; $($argument:expr),*) => {{
        let mut how = ironrail_core::Derivation::default();
        how.combiner = $combiner;
        $(crate::decoding::Argument::record($argument, &mut how)?;)*
        how
    }};
}
pub(crate) use derivation;

pub(crate) fn part(handle: Datatype) -> Result<Part> {
    let datatype = resolve(handle)?;
    let derivation = running().and_then(|runtime| runtime.derivation(handle.0));
    let permanent = derivation.as_ref().is_none_or(|how| how.is_permanent).then_some(handle.0);
    Ok(Part { datatype, permanent, derivation })
}

/// A permanent type's part is no argument of its constructor.
fn type_arguments(how: &Derivation) -> &[Part] {
    if how.is_permanent { &[] } else { &how.parts }
}

fn decoded(datatype: Datatype, large: bool) -> Result<Arc<Derivation>> {
    let how = match part(datatype)?.derivation {
        Some(how) => how,
        None => {
            let mut named = Derivation::default();
            named.combiner = MPI_COMBINER_NAMED;
            Arc::new(named)
        }
    };
    if !large && !how.large_counts.is_empty() {
        let cause = "a large-count constructor made the datatype; use the _c form of this call";
        return Err(Error::new(ErrorClass::Type, cause));
    }
    Ok(how)
}

fn room<'call, T>((array, most): (Out<T>, i64), len: usize) -> Result<&'call mut [T]> {
    if most < len as i64 {
        let cause = format_args!("an array has room for {most} of the datatype's {len} arguments");
        return Err(Error::new(ErrorClass::Arg, cause));
    }
    array.array(len)
}

fn contents(
    how: &Derivation,
    integers: (Out<c_int>, i64),
    addresses: (Out<isize>, i64),
    types: (Out<Datatype>, i64),
) -> Outcome {
    if how.combiner == MPI_COMBINER_NAMED {
        return Err(Error::new(ErrorClass::Type, "a named datatype has no contents").into());
    }
    room(integers, how.integers.len())?.copy_from_slice(&how.integers);
    room(addresses, how.addresses.len())?.copy_from_slice(&how.addresses);
    let (parts, runtime) = (type_arguments(how), runtime()?);
    for (place, part) in room(types, parts.len())?.iter_mut().zip(parts) {
        place.0 = match (part.permanent, part.derivation.clone()) {
            (None, Some(how)) => runtime.add_derived(part.datatype.clone(), true, how).0 as usize,
            (permanent, _) => permanent.unwrap_or(MPI_DATATYPE_NULL.0),
        };
    }
    Ok(())
}

fn name(datatype: Datatype) -> Result<Vec<u8>> {
    if datatype == MPI_DATATYPE_NULL {
        return Ok(b"MPI_DATATYPE_NULL".into());
    }
    resolve(datatype)?;
    // Of two names for one handle, the standard calls the second a synonym.
    let standard = match PREDEFINED.iter().find(|row| row.1 == datatype.0).map_or("", |row| row.0) {
        "MPI_LONG_LONG" => "MPI_LONG_LONG_INT",
        "MPI_C_FLOAT_COMPLEX" => "MPI_C_COMPLEX",
        name => name,
    };
    Ok(runtime()?.type_name(datatype.0).unwrap_or_else(|| standard.into()))
}

functions! {
    fn Type_get_envelope(datatype: Datatype, num_integers: Out<c_int>, num_addresses: Out<c_int>, num_datatypes: Out<c_int>, combiner: Out<c_int>) {
        let how = decoded(datatype, false)?;
        num_integers.set(how.integers.len() as c_int)
            .and(num_addresses.set(how.addresses.len() as c_int))
            .and(num_datatypes.set(type_arguments(&how).len() as c_int))
            .and(combiner.set(how.combiner))
    }
    fn Type_get_envelope_c(
        datatype: Datatype, num_integers: Out<i64>, num_addresses: Out<i64>, num_large_counts: Out<i64>,
        num_datatypes: Out<i64>, combiner: Out<c_int>,
    ) {
        let how = decoded(datatype, true)?;
        num_integers.set(how.integers.len() as i64)
            .and(num_addresses.set(how.addresses.len() as i64))
            .and(num_large_counts.set(how.large_counts.len() as i64))
            .and(num_datatypes.set(type_arguments(&how).len() as i64))
            .and(combiner.set(how.combiner))
    }
    fn Type_get_contents(
        datatype: Datatype, max_integers: c_int, max_addresses: c_int, max_datatypes: c_int,
        integers: Out<c_int>, addresses: Out<isize>, datatypes: Out<Datatype>,
    ) {
        let how = decoded(datatype, false)?;
        contents(&how, (integers, max_integers.into()), (addresses, max_addresses.into()), (datatypes, max_datatypes.into()))
    }
    fn Type_get_contents_c(
        datatype: Datatype, max_integers: i64, max_addresses: i64, max_large_counts: i64, max_datatypes: i64,
        integers: Out<c_int>, addresses: Out<isize>, large_counts: Out<i64>, datatypes: Out<Datatype>,
    ) {
        let how = decoded(datatype, true)?;
        room((large_counts, max_large_counts), how.large_counts.len())?.copy_from_slice(&how.large_counts);
        contents(&how, (integers, max_integers), (addresses, max_addresses), (datatypes, max_datatypes))
    }
    fn Type_set_name(datatype: Datatype, type_name: In<c_char>) {
        resolve(datatype)?;
        runtime()?.set_type_name(datatype.0, trimmed(type_name)?);
        Ok(())
    }
    fn Type_get_name(datatype: Datatype, type_name: Out<c_char>, resultlen: Out<c_int>) {
        resultlen.fill(|| type_name.text(name(datatype)?, MPI_MAX_OBJECT_NAME))
    }
}
