//! What can be sent, and what can be received into.

use std::marker::PhantomData;

use ironrail_core::Buffer;
use ironrail_datatype::Datatype;

use crate::{Error, ErrorClass, Plain, Result, plain};

pub(crate) mod sealed {
    use super::{Buffer, Plain};

    /// # Safety
    /// Both methods describe only initialised `Value`s, which a borrow of `self` keeps alive and unchanged.
    pub unsafe trait Readable {
        /// What it holds.
        type Value: Plain;

        /// Where its values lie.
        fn buffer(&self) -> Buffer;

        /// The same bytes, if they are in one run.
        fn run(&self) -> Option<&[u8]>;
    }

    /// # Safety
    /// The buffer has only memory that takes any bits, and that a mutable borrow of `self` has to itself.
    pub unsafe trait Writable {
        /// Where its values lie.
        fn buffer_mut(&mut self) -> Buffer;
    }

    /// The memory stays where it is when the value moves.
    pub trait Stable {}

    /// The memory stays where it is even when the value is dropped.
    pub trait Lent {}

    /// Plain values in a row, which a [`Typed`](super::Typed) can pick from.
    pub trait Storage {
        type Item: Plain;

        fn items(&self) -> &[Self::Item];

        /// A vector gives its own pointer. One from a slice of it would end at the next borrow, and
        /// a prepared collective keeps it for longer.
        fn base(&self) -> *const Self::Item;
    }

    pub trait StorageMut: Storage {
        fn base_mut(&mut self) -> *mut Self::Item;
    }
}

use sealed::{Lent, Readable, Stable, Storage, StorageMut, Writable};

/// Memory that can be sent: a number or a struct that derives [`Plain`], a slice, array or `Vec` of `Plain`
/// values, or a [`Typed`] part of one. With the feature `ndarray`, so is any array or view of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent",
    label = "expected a number, a `#[derive(Plain)]` struct, or a slice, array or `Vec` of those",
    note = "send text as `text.as_bytes()`, a `bool` as a `u8`, and any other value by `send_value` with the feature `serde`",
    note = "for one value of a generic `T: Plain`, pass `&[value]`, or ask for `T: Scalar`"
)]
pub trait Data: Readable {}
#[diagnostic::do_not_recommend]
impl<D: Readable + ?Sized> Data for D {}

/// [`Data`] that can be received into. Any bits are a valid [`Plain`] value, so any message is safe.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be received into",
    label = "expected `&mut` of a number, a `#[derive(Plain)]` struct, or a slice, array or `Vec` of those",
    note = "a message may hold any bits, so `bool`, `char` and enums do not qualify; `recv_value` takes those, with the feature `serde`"
)]
pub trait DataMut: Data + Writable {}
#[diagnostic::do_not_recommend]
impl<D: Readable + Writable + ?Sized> DataMut for D {}

/// [`Data`] that a non-blocking operation can own: a `Vec`, or a [`Typed`] part of one.
#[diagnostic::on_unimplemented(
    message = "a request cannot own a `{Self}`",
    label = "expected a `Vec` of `Plain` values, by value",
    note = "to lend a buffer instead, make the call inside `comm.scope(|scope| ...)`, on `scope`"
)]
pub trait Owned: DataMut + Stable + Send + 'static {}
#[diagnostic::do_not_recommend]
impl<D: DataMut + Stable + Send + 'static> Owned for D {}

/// What an operation in a [`Scope`](crate::Scope) can borrow: references, and what is made of them.
#[diagnostic::on_unimplemented(
    message = "a scope borrows its buffers, and `{Self}` is not a reference",
    label = "pass `&buffer` or `&mut buffer`"
)]
pub trait Borrowed: Lent {}
#[diagnostic::do_not_recommend]
impl<D: Lent> Borrowed for D {}

macro_rules! storage {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Storage for $type {
            type Item = T;

            #[inline(always)]
            fn items(&self) -> &[T] {
                self
            }

            #[inline(always)]
            fn base(&self) -> *const T {
                self.as_ptr()
            }
        }

        impl<$($generics)*> StorageMut for $type {
            #[inline(always)]
            fn base_mut(&mut self) -> *mut T {
                self.as_mut_ptr()
            }
        }

        // SAFETY: these are its values.
        unsafe impl<$($generics)*> Readable for $type {
            type Value = T;

            #[inline(always)]
            fn buffer(&self) -> Buffer {
                plain::buffer(self.as_ptr(), self.len())
            }

            #[inline(always)]
            fn run(&self) -> Option<&[u8]> {
                plain::bytes(self)
            }
        }

        // SAFETY: any bits are `Plain` values.
        unsafe impl<$($generics)*> Writable for $type {
            #[inline(always)]
            fn buffer_mut(&mut self) -> Buffer {
                let count = self.len();
                plain::buffer(self.as_mut_ptr(), count)
            }
        }
    )*};
}

storage! {
    [T: Plain] [T];
    [T: Plain, const N: usize] [T; N];
    [T: Plain] Vec<T>;
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        impl<D: ?Sized> Lent for $reference {}

        impl<D: Storage + ?Sized> Storage for $reference {
            type Item = D::Item;

            #[inline(always)]
            fn items(&self) -> &[D::Item] {
                D::items(self)
            }

            #[inline(always)]
            fn base(&self) -> *const D::Item {
                D::base(self)
            }
        }

        // SAFETY: a borrow of the reference is one of its target.
        unsafe impl<D: Readable + ?Sized> Readable for $reference {
            type Value = D::Value;

            #[inline(always)]
            fn buffer(&self) -> Buffer {
                D::buffer(self)
            }

            #[inline(always)]
            fn run(&self) -> Option<&[u8]> {
                D::run(self)
            }
        }
    )*};
}

references!(&D, &mut D);

impl<D: StorageMut + ?Sized> StorageMut for &mut D {
    #[inline(always)]
    fn base_mut(&mut self) -> *mut D::Item {
        D::base_mut(self)
    }
}

// SAFETY: as for reading.
unsafe impl<D: Writable + ?Sized> Writable for &mut D {
    #[inline(always)]
    fn buffer_mut(&mut self) -> Buffer {
        D::buffer_mut(self)
    }
}

impl<T: Plain> Stable for Vec<T> {}
impl<T: Plain> Stable for Typed<Vec<T>> {}
impl<S: Lent> Lent for Typed<S> {}

/// Appends data to `bytes` in the form in which it travels.
pub fn pack(data: &(impl Data + ?Sized), bytes: &mut Vec<u8>) {
    let (buffer, start) = (data.buffer(), bytes.len());
    bytes.resize(start + buffer.len(), 0);
    // SAFETY: `data` is borrowed.
    unsafe { buffer.read(0, &mut bytes[start..]) };
}

/// Fills `data` from the start of what [`pack`] wrote, and returns the rest.
pub fn unpack<'a>(bytes: &'a [u8], data: &mut (impl DataMut + ?Sized)) -> Result<&'a [u8]> {
    let buffer = data.buffer_mut();
    let (first, rest) = bytes.split_at_checked(buffer.len()).ok_or_else(|| {
        let cause =
            format_args!("{} packed bytes do not fill a buffer of {}", bytes.len(), buffer.len());
        Error::new(ErrorClass::Truncate, cause)
    })?;
    // SAFETY: `data` is borrowed, and takes any bits.
    unsafe { buffer.write(0, first) };
    Ok(rest)
}

/// Packed data that is still known by its values' type.
pub(crate) struct Packed<T>(Vec<u8>, PhantomData<T>);

pub(crate) fn copy_of<D: Data + ?Sized>(data: &D) -> Packed<D::Value> {
    let mut bytes = Vec::new();
    pack(data, &mut bytes);
    Packed(bytes, PhantomData)
}

// SAFETY: these are its bytes.
unsafe impl<T: Plain> Readable for Packed<T> {
    type Value = T;

    fn buffer(&self) -> Buffer {
        self.0.buffer()
    }

    fn run(&self) -> Option<&[u8]> {
        Some(&self.0)
    }
}

/// The part of a slice, array or `Vec` that a [`Datatype`] picks out.
///
/// ```
/// use ironrail::Typed;
/// use ironrail::datatype::{Datatype, Primitive};
///
/// let mpi = ironrail::init()?;
/// let matrix = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
/// let column = Datatype::vector(2, 1, 3, &Datatype::primitive(Primitive::F64))?;
/// let mut copy = [0.0f64; 2];
/// mpi.self_comm().sendrecv(&Typed::new(&matrix[1..], 1, column)?, 0, 0, &mut copy, 0, 0)?;
/// assert_eq!(copy, [2.0, 5.0]);
/// # Ok::<(), ironrail::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Typed<S> {
    storage: S,
    count: usize,
    datatype: Datatype,
}

impl<S: Storage> Typed<S> {
    /// `count` elements of `datatype`, from the start of `storage`, inside which they must lie.
    /// Its values must have no padding, which the datatype could otherwise read.
    pub fn new(storage: S, count: usize, datatype: Datatype) -> Result<Self> {
        if S::Item::SHAPE.packed != size_of::<S::Item>() {
            let name = std::any::type_name::<S::Item>();
            return Err(Error::new(
                ErrorClass::Type,
                format_args!("a datatype cannot pick from {name}, which has padding"),
            ));
        }
        let (base, room) = (storage.base().cast(), size_of_val(storage.items()));
        let empty = ironrail_core::describe_buffer(base, count, &datatype)?.is_empty();
        match datatype.span(count) {
            Some(span) if !empty && (span.start < 0 || span.end > room as isize) => {
                let cause =
                    format_args!("the datatype reaches bytes {span:?} of a buffer of {room}");
                Err(Error::new(ErrorClass::Buffer, cause))
            }
            _ => Ok(Self { storage, count, datatype }),
        }
    }

    /// The storage.
    pub fn into_inner(self) -> S {
        self.storage
    }

    fn at(&self, base: *const S::Item) -> Buffer {
        Buffer::typed(base.cast(), self.count, &self.datatype).expect("`new` checked the size")
    }
}

// SAFETY: `new` checked that the datatype stays inside values without padding.
unsafe impl<S: Storage> Readable for Typed<S> {
    type Value = S::Item;

    fn buffer(&self) -> Buffer {
        self.at(self.storage.base())
    }

    fn run(&self) -> Option<&[u8]> {
        None
    }
}

// SAFETY: as for reading.
unsafe impl<S: StorageMut> Writable for Typed<S> {
    fn buffer_mut(&mut self) -> Buffer {
        let base = self.storage.base_mut();
        self.at(base)
    }
}
