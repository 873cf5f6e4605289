//! Arithmetic in the IEEE 754 formats.

use half::f16;
use rustc_apfloat::{Float, ieee};

use super::operators::{Ordered, Real};
use crate::float::current_rounding;

/// Hides a constant from the compiler.
#[inline(always)]
pub(super) fn opaque(mut value: u64) -> u64 {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags))
    };
    value
}

macro_rules! native {
    ($($type:ty: $bits:ty),*) => {$(
        impl Real for $type {
            const NAN: Self = <$type>::NAN;

            #[inline(always)]
            fn has_no_value(self) -> bool {
                self.is_nan()
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                // If it saw a subtraction, the compiler would both add and subtract in every lane of a
                // complex product, and throw half of the results away.
                let sign = opaque(1 << (<$bits>::BITS - 1)) as $bits;
                self + Self::from_bits(other.to_bits() ^ sign)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }
        }
    )*};
}

native!(f16: u16, f32: u32, f64: u64);

/// The bits of a binary128, which is computed in software, in the thread's rounding mode.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Quad(u128);

impl Quad {
    fn soft(self) -> ieee::Quad {
        ieee::Quad::from_bits(self.0)
    }
}

impl Ordered for Quad {
    fn is_below(self, other: Self) -> bool {
        self.soft() < other.soft()
    }

    fn is_nan(self) -> bool {
        self.0 << 1 > 0x7fff << 113
    }
}

impl Real for Quad {
    const NAN: Self = Self(0xffff << 111);

    fn has_no_value(self) -> bool {
        self.is_nan()
    }

    fn plus(self, other: Self) -> Self {
        Self(self.soft().add_r(other.soft(), current_rounding()).value.to_bits())
    }

    fn minus(self, other: Self) -> Self {
        Self(self.soft().sub_r(other.soft(), current_rounding()).value.to_bits())
    }

    fn times(self, other: Self) -> Self {
        Self(self.soft().mul_r(other.soft(), current_rounding()).value.to_bits())
    }
}
