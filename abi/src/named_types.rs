//! The calls that find a predefined datatype from a description of it.

use std::ffi::c_int;

use ironrail_core::{Derivation, Error, ErrorClass, Result};

use crate::arguments::Out;
use crate::call_error::CallResult;
use crate::constants::*;
use crate::datatype_handles::{named, resolve};
use crate::datatypes::add;
use crate::decoding::derivation;
use crate::handles::{Datatype, Handle};

/// The size, decimal digits and decimal exponent range of each IEEE 754 format.
const REALS: [(c_int, c_int, c_int); 3] = [(4, 6, 37), (8, 15, 307), (16, 33, 4931)];
/// The size and decimal range of each integer.
const INTEGERS: [(c_int, c_int); 5] = [(1, 2), (2, 4), (4, 9), (8, 18), (16, 38)];

/// A value type, an index type, and their pair.
const PAIRS: [[&str; 3]; 9] = [
    ["MPI_FLOAT", "MPI_INT", "MPI_FLOAT_INT"],
    ["MPI_DOUBLE", "MPI_INT", "MPI_DOUBLE_INT"],
    ["MPI_LONG", "MPI_INT", "MPI_LONG_INT"],
    ["MPI_INT", "MPI_INT", "MPI_2INT"],
    ["MPI_SHORT", "MPI_INT", "MPI_SHORT_INT"],
    ["MPI_LONG_DOUBLE", "MPI_INT", "MPI_LONG_DOUBLE_INT"],
    ["MPI_REAL", "MPI_REAL", "MPI_2REAL"],
    ["MPI_DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION", "MPI_2DOUBLE_PRECISION"],
    ["MPI_INTEGER", "MPI_INTEGER", "MPI_2INTEGER"],
];

/// Such as `MPI_REAL8`.
fn sized(class: c_int, size: Option<c_int>) -> Result<Datatype> {
    let classes = [
        (MPI_TYPECLASS_INTEGER, "INTEGER"),
        (MPI_TYPECLASS_REAL, "REAL"),
        (MPI_TYPECLASS_COMPLEX, "COMPLEX"),
    ];
    let stem = classes.iter().find(|known| known.0 == class).map(|known| known.1);
    let found = stem.zip(size).and_then(|(stem, size)| named(&format!("MPI_{stem}{size}")));
    found.ok_or_else(|| {
        Error::new(ErrorClass::Arg, "no datatype has that class and size, precision or range")
    })
}

/// The smallest real that is wide enough. One of the two figures may be `MPI_UNDEFINED`.
fn real_size(digits: c_int, range: c_int) -> Option<c_int> {
    let fitting = REALS.iter().find(|real| digits <= real.1 && range <= real.2);
    fitting.map(|real| real.0).filter(|_| (digits, range) != (MPI_UNDEFINED, MPI_UNDEFINED))
}

/// The type of a Fortran kind, which is predefined but has no name.
fn of_kind(mut record: Derivation, newtype: Out<Datatype>) -> CallResult {
    record.is_permanent = true;
    let datatype = record.parts[0].datatype.clone();
    add(newtype, record, datatype, true)
}

functions! {
    fn Type_match_size(typeclass: c_int, size: c_int, datatype: Out<Datatype>) {
        datatype.set(sized(typeclass, Some(size))?)
    }
    fn Type_create_f90_integer(r: c_int, newtype: Out<Datatype>) {
        let size = INTEGERS.iter().find(|integer| r <= integer.1).map(|integer| integer.0);
        of_kind(derivation!(MPI_COMBINER_F90_INTEGER; r, sized(MPI_TYPECLASS_INTEGER, size)?), newtype)
    }
    fn Type_create_f90_real(p: c_int, r: c_int, newtype: Out<Datatype>) {
        of_kind(derivation!(MPI_COMBINER_F90_REAL; p, r, sized(MPI_TYPECLASS_REAL, real_size(p, r))?), newtype)
    }
    fn Type_create_f90_complex(p: c_int, r: c_int, newtype: Out<Datatype>) {
        let size = real_size(p, r).map(|size| 2 * size);
        of_kind(derivation!(MPI_COMBINER_F90_COMPLEX; p, r, sized(MPI_TYPECLASS_COMPLEX, size)?), newtype)
    }
    fn Type_get_value_index(value_type: Datatype, index_type: Datatype, pair_type: Out<Datatype>) {
        resolve(value_type).and(resolve(index_type))?;
        let pair = PAIRS.iter().find(|[value, index, _]| (named(value), named(index)) == (Some(value_type), Some(index_type)));
        pair_type.set(pair.and_then(|[_, _, pair]| named(pair)).unwrap_or(Datatype::null()))
    }
}
