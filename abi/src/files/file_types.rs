//! A datatype as it lies in a file of another representation: its constructors, applied again to named types that have
//! the file's sizes and no alignment. So displacements in elements scale, and those in bytes do not.

use std::slice::Iter;

use ironrail_core::{Derivation, Error, Part, Result};
use ironrail_datatype::{Datatype as Type, Primitive};

use super::representation::Representation;
use crate::call_error::CallError;
use crate::constants::*;
use crate::datatypes::{distribution, storage_order, with_markers};

/// Reads back the arguments that a constructor has recorded, and checked.
struct Arguments<'a> {
    integers: Iter<'a, i32>,
    addresses: Iter<'a, isize>,
    /// Only a large-count constructor has any.
    large_counts: Option<Iter<'a, i64>>,
}

impl Arguments<'_> {
    fn integer(&mut self) -> i32 {
        *self.integers.next().expect("it was recorded")
    }

    fn large(&mut self) -> Option<isize> {
        Some(*self.large_counts.as_mut()?.next()? as isize)
    }

    /// A displacement in elements.
    fn step(&mut self) -> isize {
        self.large().unwrap_or_else(|| self.integer() as isize)
    }

    fn count(&mut self) -> usize {
        self.step() as usize
    }

    fn address(&mut self) -> isize {
        self.large().unwrap_or_else(|| *self.addresses.next().expect("it was recorded"))
    }

    fn many<T>(&mut self, len: usize, read: fn(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| read(self)).collect()
    }
}

fn rebuild(how: &Derivation, parts: &[Type]) -> Result<Type> {
    let mut given = Arguments {
        integers: how.integers.iter(),
        addresses: how.addresses.iter(),
        large_counts: (!how.large_counts.is_empty()).then(|| how.large_counts.iter()),
    };
    let (given, old) = (&mut given, || &parts[0]);
    let (count, step, address, integer) =
        (Arguments::count, Arguments::step, Arguments::address, Arguments::integer);
    let made = match how.combiner {
        MPI_COMBINER_CONTIGUOUS => Type::contiguous(count(given), old()),
        MPI_COMBINER_VECTOR => Type::vector(count(given), count(given), step(given), old()),
        MPI_COMBINER_HVECTOR => Type::hvector(count(given), count(given), address(given), old()),
        MPI_COMBINER_RESIZED => Type::resized(old(), address(given), address(given)),
        MPI_COMBINER_INDEXED | MPI_COMBINER_HINDEXED | MPI_COMBINER_STRUCT => {
            let len = count(given);
            let lengths = given.many(len, count);
            match how.combiner {
                MPI_COMBINER_INDEXED => Type::indexed(&lengths, &given.many(len, step), old()),
                MPI_COMBINER_HINDEXED => Type::hindexed(&lengths, &given.many(len, address), old()),
                _ => with_markers(how, &lengths, &given.many(len, address), parts),
            }
        }
        MPI_COMBINER_INDEXED_BLOCK => {
            let (len, length) = (count(given), count(given));
            Type::indexed_block(length, &given.many(len, step), old())
        }
        MPI_COMBINER_HINDEXED_BLOCK => {
            let (len, length) = (count(given), count(given));
            Type::hindexed_block(length, &given.many(len, address), old())
        }
        MPI_COMBINER_SUBARRAY => {
            let dimensions = integer(given) as usize;
            let [sizes, subsizes, starts] = [(); 3].map(|()| given.many(dimensions, count));
            Type::subarray(&sizes, &subsizes, &starts, storage_order(integer(given))?, old())
        }
        MPI_COMBINER_DARRAY => {
            let [size, rank, dimensions] = [(); 3].map(|()| integer(given) as usize);
            let sizes = given.many(dimensions, count);
            let [kinds, blocks, grid] = [(); 3].map(|()| given.many(dimensions, integer));
            let dealt: Vec<_> =
                kinds.into_iter().zip(blocks).map(distribution).collect::<Result<_>>()?;
            let grid: Vec<_> = grid.into_iter().map(|width| width as usize).collect();
            Type::darray(size, rank, &sizes, &dealt, &grid, storage_order(integer(given))?, old())
        }
        // A duplicate, one of Fortran's kinds, or a value and its index.
        _ => Type::contiguous(parts.iter().map(Type::size).sum(), &Primitive::Byte.into())
            .map(|packed| if parts.len() == 1 { old().clone() } else { packed }),
    };
    made.map_err(Error::from)
}

pub(super) fn in_file(part: &Part, representation: &Representation) -> Result<Type, CallError> {
    if representation.is_native() {
        return Ok(part.datatype.clone());
    }
    part.fold(|part, members| match (&part.derivation, part.permanent) {
        (Some(how), _) => Ok(rebuild(how, members)?),
        (None, handle) => {
            let size = representation.size_of(handle.expect("a named type is permanent"))?;
            Ok(Type::contiguous(size, &Primitive::Byte.into()).map_err(Error::from)?)
        }
    })
}
