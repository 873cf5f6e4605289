//! The types whose values can travel.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use ironrail_core::Buffer;
use ironrail_datatype::{Datatype, Primitive};
use rustc_hash::FxHashMap;

/// A type for which any bits are a valid value, so that any message can be received into it: a
/// number, an array of them, or a struct that derives this. `bool`, `char`, enums and references are not.
///
/// A struct's fields travel in their order and without padding. One that has padding, or that the
/// compiler has reordered, is packed on the way; `#[repr(C)]` with the large fields first avoids that.
///
/// ```
/// #[derive(Clone, Copy, Debug, Default, PartialEq, ironrail::Plain)]
/// struct Particle {
///     kind: u8,
///     position: [f64; 3],
/// }
///
/// let mpi = ironrail::init()?;
/// let (sent, mut received) = ([Particle { kind: 2, position: [0.5; 3] }], [Particle::default()]);
/// mpi.self_comm().sendrecv(&sent, 0, 0, &mut received, 0, 0)?;
/// assert_eq!(received, sent);
/// # Ok::<(), ironrail::Error>(())
/// ```
///
/// # Safety
/// A type that implements it by hand has no padding, and any bits are a valid value of it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a message",
    label = "expected a number, an array, or a struct with `#[derive(Clone, Copy, Plain)]`",
    note = "a message may hold any bits, so use an integer for a `bool`, a `char` or an enum"
)]
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: Shape =
        Shape { packed: size_of::<Self>(), is_dense: true, kind: !(size_of::<Self>() as u64) };

    #[doc(hidden)]
    fn describe() -> Datatype {
        Datatype::contiguous(size_of::<Self>(), &Primitive::Byte.into()).expect(FITS)
    }
}

const FITS: &str = "a Rust type fits in memory";

/// What is known of a [`Plain`] type when it is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The bytes of one value in a message.
    pub(crate) packed: usize,
    /// Whether those are its bytes in memory.
    pub(crate) is_dense: bool,
    /// Equal for types that are runs of the same element, so that their messages match.
    pub(crate) kind: u64,
}

impl Shape {
    /// That of a struct, from its fields' offsets and shapes.
    pub const fn structure<T>(mut fields: &[(usize, Self)]) -> Self {
        let (mut shape, mut hash, mut is_uniform) =
            (Self { packed: 0, is_dense: true, kind: 0 }, 0u64, true);
        while let [(offset, field), rest @ ..] = fields {
            if field.packed > 0 {
                is_uniform &= shape.packed == 0 || shape.kind == field.kind;
                shape.is_dense &= field.is_dense && *offset == shape.packed;
                shape.packed += field.packed;
                shape.kind = field.kind;
                hash = (hash.rotate_left(23) ^ field.kind ^ (field.packed as u64) << 8)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
            fields = rest;
        }
        shape.is_dense &= shape.packed == size_of::<T>();
        if is_uniform { shape } else { Self { kind: hash, ..shape } }
    }

    /// The datatype of a struct, from its fields' offsets and datatypes.
    pub fn describe<T>(fields: &[(usize, Datatype)]) -> Datatype {
        let (offsets, types): (Vec<_>, Vec<_>) =
            fields.iter().map(|(offset, field)| (*offset as isize, field.clone())).unzip();
        Datatype::structure(&vec![1; types.len()], &offsets, &types)
            .and_then(|fields| Datatype::resized(&fields, 0, size_of::<T>() as isize))
            .expect(FITS)
    }
}

macro_rules! numbers {
    ($($type:ty: $primitive:ident,)*) => {$(
        // SAFETY: any bits are a number.
        unsafe impl Plain for $type {
            const SHAPE: Shape = Shape { packed: size_of::<Self>(), is_dense: true, kind: Primitive::$primitive as u64 };

            fn describe() -> Datatype {
                Primitive::$primitive.into()
            }
        }

        crate::scalar!([] $type,);
    )*};
}

numbers! {
    i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: I64,
    u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: U64,
    f32: F32, f64: F64,
}

#[cfg(feature = "half")]
numbers! { half::f16: F16, }

// SAFETY: any 16 bits are a number.
#[cfg(feature = "half")]
unsafe impl Plain for half::bf16 {}
#[cfg(feature = "half")]
crate::scalar!([] half::bf16,);

// SAFETY: it is `repr(C)`, with the layout of an array of two.
#[cfg(feature = "num-complex")]
unsafe impl<T: Plain> Plain for num_complex::Complex<T> {
    const SHAPE: Shape = <[T; 2]>::SHAPE;

    fn describe() -> Datatype {
        <[T; 2]>::describe()
    }
}
#[cfg(feature = "num-complex")]
crate::scalar!([<T: Plain>] num_complex::Complex<T>,);

// SAFETY: an array is its elements, end to end.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const SHAPE: Shape = Shape { packed: N * T::SHAPE.packed, ..T::SHAPE };

    fn describe() -> Datatype {
        Datatype::contiguous(N, &T::describe()).expect(FITS)
    }
}

/// The datatype of one `T`, from which others can be built for [`Typed`](crate::Typed).
pub fn datatype_of<T: Plain>() -> Datatype {
    thread_local! {
        // A generic function cannot have a static for each of its types.
        static KNOWN: RefCell<FxHashMap<TypeId, Datatype>> = RefCell::default();
    }
    let known = KNOWN.try_with(|known| {
        known.borrow_mut().entry(TypeId::of::<T>()).or_insert_with(shared_datatype_of::<T>).clone()
    });
    known.unwrap_or_else(|_| shared_datatype_of::<T>())
}

/// Buffers compare by their datatypes' identity, so all threads must have the very same one.
#[cold]
fn shared_datatype_of<T: Plain>() -> Datatype {
    static KNOWN: Mutex<BTreeMap<TypeId, Datatype>> = Mutex::new(BTreeMap::new());
    let made = T::describe();
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(TypeId::of::<T>()).or_insert(made).clone()
}

pub(crate) fn zeroed<T: Plain>() -> T {
    // SAFETY: any bits are a `T`.
    unsafe { std::mem::zeroed() }
}

/// The values as they travel, if they lie so in memory.
#[inline(always)]
pub(crate) fn bytes<T: Plain>(values: &[T]) -> Option<&[u8]> {
    // SAFETY: a dense type has no padding, so every byte is initialised.
    T::SHAPE
        .is_dense
        .then(|| unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) })
}

/// `count` values that lie in memory at `first`.
#[inline(always)]
pub(crate) fn buffer<T: Plain>(first: *const T, count: usize) -> Buffer {
    match T::SHAPE.is_dense {
        true => Buffer::bytes(first.cast(), count * size_of::<T>()),
        false => Buffer::typed(first.cast(), count, &datatype_of::<T>()).expect(FITS),
    }
}
