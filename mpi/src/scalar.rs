//! Single values as buffers.
//!
//! One implementation for every `T: Plain` would overlap those for arrays and references, so each type gets its own.

use crate::collective::Values;
use crate::{DataMut, Plain};

/// A value that is a buffer by itself: a number, or a struct that derives [`Plain`]. Generic code asks
/// for this to pass `&value` where a slice would do.
pub trait Scalar: Plain + DataMut<Value = Self> + Values<Self> {}
impl<T: Plain + DataMut<Value = T> + Values<T>> Scalar for T {}

/// Makes a `Plain` type a `Scalar`. It takes the generic parameters, the type and its bounds.
#[doc(hidden)]
#[macro_export]
macro_rules! scalar {
    ([$($generics:tt)*] $type:ty, $($bounds:tt)*) => {
        // SAFETY: the value is a slice of one.
        unsafe impl $($generics)* $crate::macro_support::Readable for $type $($bounds)* {
            type Value = Self;

            #[inline(always)]
            fn buffer(&self) -> $crate::macro_support::Buffer {
                <[Self] as $crate::macro_support::Readable>::buffer(::core::slice::from_ref(self))
            }

            #[inline(always)]
            fn run(&self) -> ::core::option::Option<&[::core::primitive::u8]> {
                <[Self] as $crate::macro_support::Readable>::run(::core::slice::from_ref(self))
            }
        }

        // SAFETY: as above.
        unsafe impl $($generics)* $crate::macro_support::Writable for $type $($bounds)* {
            #[inline(always)]
            fn buffer_mut(&mut self) -> $crate::macro_support::Buffer {
                <[Self] as $crate::macro_support::Writable>::buffer_mut(::core::slice::from_mut(self))
            }
        }

        // SAFETY: as above.
        unsafe impl $($generics)* $crate::macro_support::Holds<Self> for $type $($bounds)* {}
    };
}
