//! What can be sent, and what can be received into.

use bytemuck::Pod;
use ironrail_datatype::Datatype;

use crate::raw::Buffer;
use crate::{Error, ErrorClass, Result};

pub(crate) mod sealed {
    use super::Buffer;

    pub trait Readable {
        fn buffer(&self) -> Buffer;

        /// The same bytes, if they are in one run.
        fn run(&self) -> Option<&[u8]>;
    }

    pub trait Writable {
        fn buffer_mut(&mut self) -> Buffer;
    }

    /// The memory stays where it is when the value moves.
    pub trait Stable {}

    /// Plain values in one run, which a [`Typed`](super::Typed) can pick from.
    pub trait Storage {
        /// The size of one value.
        const VALUE: usize;

        fn bytes(&self) -> &[u8];
    }

    pub trait StorageMut: Storage {
        fn bytes_mut(&mut self) -> &mut [u8];
    }
}

use sealed::{Readable, Stable, Storage, StorageMut, Writable};

/// Memory that can be sent: a slice, array or `Vec` of [`Pod`] values, or a [`Typed`] part of one.
pub trait Data: Readable {}
impl<D: Readable + ?Sized> Data for D {}

/// [`Data`] that can be received into. Any bits are a valid [`Pod`] value, so any message is safe.
pub trait DataMut: Data + Writable {}
impl<D: Readable + Writable + ?Sized> DataMut for D {}

/// [`Data`] that a non-blocking operation can own: a `Vec`, or a [`Typed`] part of one.
pub trait Owned: DataMut + Stable + Send + 'static {}
impl<D: DataMut + Stable + Send + 'static> Owned for D {}

macro_rules! storage {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Storage for $type {
            const VALUE: usize = size_of::<T>();

            #[inline(always)]
            fn bytes(&self) -> &[u8] {
                bytemuck::cast_slice(&self[..])
            }
        }

        impl<$($generics)*> StorageMut for $type {
            #[inline(always)]
            fn bytes_mut(&mut self) -> &mut [u8] {
                bytemuck::cast_slice_mut(&mut self[..])
            }
        }

        impl<$($generics)*> Readable for $type {
            #[inline(always)]
            fn buffer(&self) -> Buffer {
                Buffer::bytes(self.bytes().as_ptr(), self.bytes().len())
            }

            #[inline(always)]
            fn run(&self) -> Option<&[u8]> {
                Some(self.bytes())
            }
        }

        impl<$($generics)*> Writable for $type {
            #[inline(always)]
            fn buffer_mut(&mut self) -> Buffer {
                let bytes = self.bytes_mut();
                let len = bytes.len();
                Buffer::bytes(bytes.as_mut_ptr(), len)
            }
        }
    )*};
}

storage! {
    [T: Pod] [T];
    [T: Pod, const N: usize] [T; N];
    [T: Pod] Vec<T>;
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        impl<D: Storage + ?Sized> Storage for $reference {
            const VALUE: usize = D::VALUE;

            #[inline(always)]
            fn bytes(&self) -> &[u8] {
                D::bytes(self)
            }
        }

        impl<D: Readable + ?Sized> Readable for $reference {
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
    fn bytes_mut(&mut self) -> &mut [u8] {
        D::bytes_mut(self)
    }
}

impl<D: Writable + ?Sized> Writable for &mut D {
    #[inline(always)]
    fn buffer_mut(&mut self) -> Buffer {
        D::buffer_mut(self)
    }
}

impl<T: Pod> Stable for Vec<T> {}
impl<T: Pod> Stable for Typed<Vec<T>> {}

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
    pub fn new(storage: S, count: usize, datatype: Datatype) -> Result<Self> {
        let room = storage.bytes().len();
        let empty =
            crate::raw::types::describe(storage.bytes().as_ptr(), count, &datatype)?.is_empty();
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

    fn at(&self, base: *const u8) -> Buffer {
        Buffer::typed(base, self.count, &self.datatype).expect("`new` checked the size")
    }
}

impl<S: Storage> Readable for Typed<S> {
    fn buffer(&self) -> Buffer {
        self.at(self.storage.bytes().as_ptr())
    }

    fn run(&self) -> Option<&[u8]> {
        None
    }
}

impl<S: StorageMut> Writable for Typed<S> {
    fn buffer_mut(&mut self) -> Buffer {
        let base = self.storage.bytes_mut().as_mut_ptr();
        self.at(base)
    }
}
