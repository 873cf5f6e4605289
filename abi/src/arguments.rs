//! Pointers that a C caller passed.
//!
//! Only C makes these values. It promises, as the standard demands, that each is null or points to
//! as many values as the call's other arguments say, for as long as the call needs them. So their
//! methods are safe, and check only for null.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;

use ironrail_core::{Buffer, Error, ErrorClass, FIRST_ADDRESS, Result, Runtime, TypeId};

use crate::abis::{self, STATUS_IGNORE};
use crate::call_error::CallError;
use crate::constants::MPI_MAX_OBJECT_NAME;
use crate::handles::{Datatype, Handle};
use crate::predefined;
use crate::runtime::runtime;

pub(crate) const IN_PLACE: usize = abis::address(abis::IN_PLACE);

/// Whether a pointer is null or `MPI_STATUS_IGNORE`.
#[inline(always)]
#[allow(clippy::absurd_extreme_comparisons, reason = "in some ABIs the two are one")]
fn is_absent<T>(pointer: *const T) -> bool {
    pointer.addr() <= abis::address(STATUS_IGNORE)
}

#[cold]
fn null_argument() -> Error {
    Error::new(ErrorClass::Arg, "a pointer argument is null")
}

/// A number that may not be negative.
#[inline(always)]
pub(crate) fn non_negative(value: impl Into<i64>, class: ErrorClass, what: &str) -> Result<usize> {
    let value = value.into();
    usize::try_from(value)
        .map_err(|_| Error::new(class, format!("the {what} is {value}, but may not be negative")))
}

#[inline(always)]
pub(crate) fn count(value: impl Into<i64>) -> Result<usize> {
    non_negative(value, ErrorClass::Count, "count")
}

/// A string that has from `least` characters to one less than `room`.
pub(crate) fn bounded_string<'call>(
    text: In<c_char>,
    least: usize,
    room: c_int,
    code: c_int,
    what: &str,
) -> Result<&'call CStr, CallError> {
    let fitting = text.string().filter(|text| (least..room as usize).contains(&text.count_bytes()));
    fitting.ok_or_else(|| {
        CallError::new(
            code,
            format_args!("the {what} must be a string of {least} to {} bytes", room - 1),
        )
    })
}

/// What the standard keeps of a name: as much as fits, without spaces at its end.
pub(crate) fn object_name<'call>(name: In<c_char>) -> Result<&'call [u8]> {
    let name =
        name.string().ok_or_else(|| Error::new(ErrorClass::Arg, "the name is null"))?.to_bytes();
    let fitting = &name[..name.len().min(MPI_MAX_OBJECT_NAME as usize - 1)];
    Ok(&fitting[..fitting.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)])
}

/// An array that the call reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub(crate) fn get(self) -> Result<T> {
        self.slice(1).map(|values| values[0])
    }

    /// The address, for arguments that may be one of the standard's special addresses, such as `MPI_IN_PLACE`.
    pub(crate) fn address(self) -> usize {
        self.0.addr()
    }

    /// The first `len` values.
    #[inline(always)]
    pub(crate) fn slice<'call>(self, len: usize) -> Result<&'call [T]> {
        match (len, is_absent(self.0)) {
            (0, _) => Ok(&[]),
            (_, true) => Err(null_argument()),
            // SAFETY: the C caller vouches for a pointer that is not null; see the module's comment.
            _ => Ok(unsafe { slice::from_raw_parts(self.0, len) }),
        }
    }

    /// The same, each converted.
    pub(crate) fn map<U>(self, len: usize, convert: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
        self.slice(len)?.iter().copied().map(convert).collect()
    }
}

impl In<c_char> {
    /// The string, or `None` if the pointer is null.
    pub(crate) fn string<'call>(self) -> Option<&'call CStr> {
        // SAFETY: the C caller vouches for a pointer that is not null; see the module's comment.
        (!is_absent(self.0)).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

/// A value or an array that the call writes, and may read.
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T> Out<T> {
    pub(crate) const NULL: Self = Self(std::ptr::null_mut());

    /// For an argument that is only read, although C's type does not say so.
    pub(crate) fn as_in(self) -> In<T> {
        In(self.0)
    }

    /// The value numbered `index`, or `None` if the pointer is null. Keep one at a time.
    #[inline(always)]
    pub(crate) fn optional<'call>(self, index: usize) -> Option<&'call mut T> {
        // SAFETY: the C caller vouches for a pointer that is not null; see the module's comment.
        (!is_absent(self.0)).then(|| unsafe { &mut *self.0.add(index) })
    }

    #[inline(always)]
    pub(crate) fn place<'call>(self) -> Result<&'call mut T> {
        self.optional(0).ok_or_else(null_argument)
    }

    #[inline(always)]
    pub(crate) fn set<E: From<Error>>(self, value: T) -> Result<(), E> {
        *self.place()? = value;
        Ok(())
    }

    /// Stores the result of `make`, which does not run if the pointer is null, so no new object leaks.
    #[inline(always)]
    pub(crate) fn fill<E: From<Error>>(self, make: impl FnOnce() -> Result<T>) -> Result<(), E> {
        self.place()?;
        self.set(make()?)
    }

    /// Like [`fill`](Self::fill), for a fast path. Returns whether it stored a value.
    #[inline(always)]
    pub(crate) fn try_fill(self, make: impl FnOnce() -> Option<T>) -> bool {
        let Some(place) = self.optional(0) else {
            return false;
        };
        make().map(|value| *place = value).is_some()
    }

    #[inline(always)]
    pub(crate) fn array<'call>(self, len: usize) -> Result<&'call mut [T]> {
        match (len, is_absent(self.0)) {
            (0, _) => Ok(&mut []),
            (_, true) => Err(null_argument()),
            // SAFETY: the C caller vouches for a pointer that is not null; see the module's comment.
            _ => Ok(unsafe { slice::from_raw_parts_mut(self.0, len) }),
        }
    }
}

impl<T: Copy> Out<T> {
    /// The address, for arguments that may be one of the standard's special addresses, such as `MPI_IN_PLACE`.
    pub(crate) fn address(self) -> usize {
        self.0.addr()
    }

    /// A copy of the first `len` values.
    pub(crate) fn read(self, len: usize) -> Result<Vec<T>> {
        In(self.0).map(len, Ok)
    }
}

impl Out<c_char> {
    /// Writes as much of `text` as fits in `room` bytes with a final zero, and returns its length.
    pub(crate) fn text(self, text: impl AsRef<[u8]>, room: i32) -> Result<i32> {
        let text = text.as_ref();
        let len = text.len().min(room as usize - 1);
        let bytes = text.iter().copied().take(len).chain([0]);
        self.array(len + 1)?
            .iter_mut()
            .zip(bytes)
            .for_each(|(place, byte)| *place = byte as c_char);
        Ok(len as i32)
    }
}

impl Out<c_void> {
    /// For the `void *` arguments that really point to a pointer.
    pub(crate) fn as_pointer(self) -> Out<usize> {
        Out(self.0.cast())
    }
}

/// The start of a message's memory. `WRITTEN` only decides whether the header says `const`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Memory<const WRITTEN: bool>(*mut u8);

pub(crate) type Source = Memory<false>;
pub(crate) type Destination = Memory<true>;

impl Source {
    /// For a `const void *` whose type other arguments give.
    pub(crate) fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }
}

impl Destination {
    /// For a `void *` whose type other arguments give.
    pub(crate) fn cast<T>(self) -> Out<T> {
        Out(self.0.cast())
    }
}

impl<const WRITTEN: bool> Memory<WRITTEN> {
    pub(crate) fn address(self) -> usize {
        self.0 as usize
    }

    /// Whether it is null or a marker, such as `MPI_IN_PLACE`, which may be negative.
    #[inline(always)]
    pub(crate) fn is_special(self) -> bool {
        (self.0 as isize) < FIRST_ADDRESS as isize
    }

    /// The address for the core, which refuses a low one.
    #[inline(always)]
    pub(crate) fn base(self) -> *mut u8 {
        if self.address() == IN_PLACE { std::ptr::dangling_mut() } else { self.0 }
    }

    /// The start and length of a message of a basic type, if nothing is wrong with it.
    #[inline(always)]
    pub(crate) fn contiguous_bytes(
        self,
        count: i64,
        datatype: Datatype,
    ) -> Option<(*mut u8, usize)> {
        // No basic type is larger than 32 bytes, so the product fits.
        let count = usize::try_from(count).ok().filter(|&count| count < 1 << 58)?;
        let len = predefined::basic_size(datatype)? * count;
        if self.is_special() {
            std::hint::cold_path();
            return (len == 0).then_some((std::ptr::dangling_mut(), 0));
        }
        Some((self.0, len))
    }

    /// Calls `take` with the bytes of a valid message of a basic type. Returns false for any other message.
    #[inline(always)]
    pub(crate) fn with_bytes(
        self,
        count: impl Into<i64>,
        datatype: Datatype,
        take: impl FnOnce(&[u8]) -> bool,
    ) -> bool {
        match self.contiguous_bytes(count.into(), datatype) {
            None => false,
            // This arm is separate, so that the usual case need not copy the address to another register.
            Some(_) if self.is_special() => take(&[]),
            // SAFETY: the C caller vouches for a pointer that is not null; see the module's comment.
            Some((_, len)) => take(unsafe { slice::from_raw_parts(self.0, len) }),
        }
    }

    #[inline(always)]
    pub(crate) fn buffer(self, count: impl Into<i64>, datatype: Datatype) -> Result<Buffer> {
        let count = count.into();
        match self.contiguous_bytes(count, datatype) {
            Some((base, len)) => Ok(Buffer::bytes(base, len)),
            None => self.any_buffer(count, datatype),
        }
    }

    #[inline(never)]
    fn any_buffer(self, elements: i64, datatype: Datatype) -> Result<Buffer> {
        match predefined::datatype(datatype.number()) {
            Some(datatype) => Runtime::typed_buffer(self.base(), count(elements)?, datatype),
            None if elements == 0 => Ok(Buffer::EMPTY),
            None => {
                runtime()?.buffer(self.base(), count(elements)?, TypeId(datatype.number() as u32))
            }
        }
    }
}
