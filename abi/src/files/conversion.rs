//! Converts the data of a read or write between memory and a file's representation. An *item* is an element of a
//! named type.

use std::ffi::c_int;
use std::sync::Arc;

use ironrail_core::{Buffer, NamedRuns, TypeId};
use ironrail_io::{Converter, Data, Direction, Result};

use super::representation::Representation;
use crate::call_error::CallError;
use crate::constants::{MPI_ERR_CONVERSION, MPI_ERR_COUNT};
use crate::decoding::part;
use crate::external32::Element;
use crate::handles::{Datatype, Handle};
use crate::runtime::runtime;

/// The most packed bytes that are converted to or from external32 at once.
const PIECE: usize = 16 << 10;

/// A named type that occurs in the data.
struct Kind {
    handle: usize,
    element: Element,
    /// Its bytes in the file.
    size: usize,
}

/// A place among the items.
#[derive(Clone)]
struct Items {
    runs: NamedRuns,
    /// The kind of the present run, and how many of its items are left.
    left: (usize, usize),
}

impl Items {
    /// The kind and number of the next items that are alike, as many as fit in `room` bytes of the file.
    fn take(&mut self, kinds: &[Kind], room: usize) -> Option<(usize, usize)> {
        if self.left.1 == 0 {
            let (handle, bytes) = self.runs.next()?;
            let kind = kinds.iter().position(|kind| kind.handle == handle)?;
            self.left = (kind, bytes / kinds[kind].element.native);
        }
        let count = self.left.1.min(room / kinds[self.left.0].size);
        self.left.1 -= count;
        (count > 0).then_some((self.left.0, count))
    }
}

struct Conversion {
    representation: Representation,
    memory: Buffer,
    /// The call's arguments, for the program's functions.
    arguments: (usize, Datatype),
    _datatype_loan: Option<Arc<()>>,
    kinds: Vec<Kind>,
    file_len: usize,
    items: Items,
    /// How many items, and how many packed bytes, have been converted.
    done: (usize, usize),
}

/// The data of a call, as a file in this representation needs it.
pub(super) fn data(
    representation: Representation,
    direction: Direction,
    memory: Buffer,
    arguments: (usize, Datatype),
) -> Result<Data, CallError> {
    if representation.is_native() || memory.is_empty() {
        return Ok(Data::Native(memory));
    }
    let (part, mut kinds) = (part(arguments.1)?, Vec::<Kind>::new());
    let too_long = || CallError::new(MPI_ERR_COUNT, "the data is too long for a file");
    let each = part.fold(|part, members: &[usize]| -> Result<usize, CallError> {
        let Some(how) = &part.derivation else {
            let handle = part.permanent.expect("a named type is permanent");
            kinds.push(Kind {
                handle,
                element: Element::of(handle),
                size: representation.size_of(handle)?,
            });
            return Ok(kinds[kinds.len() - 1].size);
        };
        let share = |index: usize| {
            if members.len() == 1 { part.datatype.size() } else { how.shares[index] }
        };
        let copies =
            |index: usize| share(index).checked_div(how.parts[index].datatype.size()).unwrap_or(0);
        let add =
            |sum: usize, index: usize| sum.checked_add(members[index].checked_mul(copies(index))?);
        (0..members.len()).try_fold(0, add).ok_or_else(too_long)
    })?;
    if let Representation::Registered(own) = &representation
        && !own.converts(direction)
    {
        let cause = "the representation has no conversion function, but its sizes are not memory's";
        let is_native = kinds.iter().all(|kind| kind.size == kind.element.native);
        return is_native
            .then_some(Data::Native(memory))
            .ok_or_else(|| CallError::new(MPI_ERR_CONVERSION, cause));
    }
    Ok(Data::Converted(Box::new(Conversion {
        file_len: each.checked_mul(memory.len() / part.datatype.size()).ok_or_else(too_long)?,
        items: Items { runs: part.named_runs(memory.len()), left: (0, 0) },
        _datatype_loan: runtime()?.keep_type(TypeId(arguments.1.number() as u32)),
        representation,
        memory,
        arguments,
        kinds,
        done: (0, 0),
    })))
}

impl Conversion {
    /// Converts the next items, as many as `len` bytes of the file hold.
    ///
    /// # Safety
    /// The program's memory, and the bytes at `file`, may be used in that direction.
    unsafe fn convert(&mut self, direction: Direction, file: *mut u8, len: usize) -> Result<()> {
        let (first, mut at, mut packed) = (self.done.0, 0, [0; 2 * PIECE]);
        let is_own = matches!(self.representation, Representation::External32);
        // No type is more than twice as long in memory as in external32.
        let most = if is_own { PIECE } else { len };
        while let Some((kind, count)) = self.items.take(&self.kinds, most.min(len - at)) {
            let Kind { element, size, .. } = &self.kinds[kind];
            let (inside, place, outside) =
                (count * element.native, file.wrapping_add(at), count * size);
            // SAFETY: the items lie within both, for which the caller vouches.
            unsafe {
                if is_own && direction == Direction::Write {
                    self.memory.read(self.done.1, &mut packed[..inside]);
                    element
                        .encode(&packed[..inside], std::slice::from_raw_parts_mut(place, outside));
                } else if is_own {
                    element
                        .decode(std::slice::from_raw_parts(place, outside), &mut packed[..inside]);
                    self.memory.write(self.done.1, &packed[..inside]);
                }
            }
            (at, self.done) = (at + outside, (self.done.0 + count, self.done.1 + inside));
        }
        if let Representation::Registered(own) = &self.representation
            && self.done.0 > first
        {
            // SAFETY: the caller's promises are passed on, and `data` has checked that there is a function.
            unsafe {
                own.convert(
                    direction,
                    self.arguments,
                    (first, (self.done.0 - first) as c_int),
                    file,
                )
            }?;
        }
        Ok(())
    }
}

impl Converter for Conversion {
    fn file_len(&self) -> usize {
        self.file_len
    }

    fn next_len(&self, most: usize) -> usize {
        let longest = self.kinds.iter().map(|kind| kind.size).max().unwrap_or(1);
        // The program's function takes the number of items as an `int`.
        let (most, mut items, mut len) =
            (most.min(c_int::MAX as usize).max(longest), self.items.clone(), 0);
        while let Some((kind, count)) = items.take(&self.kinds, most - len) {
            len += count * self.kinds[kind].size;
        }
        len
    }

    unsafe fn encode(&mut self, file: &mut [u8]) -> Result<()> {
        // SAFETY: the caller's promise is passed on, and the bytes are borrowed.
        unsafe { self.convert(Direction::Write, file.as_mut_ptr(), file.len()) }
    }

    unsafe fn decode(&mut self, file: &mut [u8]) -> Result<()> {
        // SAFETY: likewise.
        unsafe { self.convert(Direction::Read, file.as_mut_ptr(), file.len()) }
    }

    fn converted(&self) -> usize {
        self.done.1
    }
}
