//! Floating-point numbers in forms that raise no exception which the operation does not imply.
//!
//! The compiler takes exceptions to be unobservable. It compares with instructions that object to a quiet
//! NaN, and computes in vector lanes whose results it throws away.

use super::operators::{Complex, Ordered, Real};

/// The bits of a binary format, which are compared as integers.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Bits<T>(T);

macro_rules! compared {
    ($($type:ty: $infinity:expr;)*) => {$(
        impl Ordered for Bits<$type> {
            #[inline(always)]
            fn is_below(self, other: Self) -> bool {
                // From sign and magnitude to two's complement, in which the two zeros are one.
                let value = |bits: $type| if bits < 0 { (bits & <$type>::MAX).wrapping_neg() } else { bits };
                (value(self.0) < value(other.0)) & !self.is_nan() & !other.is_nan()
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                self.0 & <$type>::MAX > $infinity
            }

            /// Unsigned, the order is +0 to +inf, NaNs, -0 to -inf, NaNs. So the later of two wins, unless
            /// it is a negative number.
            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                let (one, other) = (self.0.cast_unsigned(), other.0.cast_unsigned());
                let (earlier, later) = (one.min(other).cast_signed(), one.max(other).cast_signed());
                Self(if later > <$type>::MIN | $infinity { later } else { earlier })
            }

            /// Signed, the order is -0 to -inf, NaNs, +0 to +inf, NaNs. So the later of two wins, unless
            /// it is a positive number.
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                let (earlier, later) = (self.0.min(other.0), self.0.max(other.0));
                Self(if later.cast_unsigned() > $infinity { later } else { earlier })
            }
        }
    )*};
}

compared! { i16: 0x1f << 10; i32: 0xff << 23; i64: 0x7ff << 52; }

/// A number whose arithmetic takes one lane of one instruction.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct OneLane<T>(T);

/// A type that vectors hold.
pub(super) trait Lanes: Copy {
    /// The type's one-lane form, for the elements that do not fill a vector.
    type One: Copy;
}

impl<T: Lanes> Lanes for Complex<T> {
    type One = Complex<T::One>;
}

macro_rules! instruction {
    ($name:ident, $operator:tt, $x86:expr, $arm:expr) => {
        #[inline(always)]
        fn $name(mut self, other: Self) -> Self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the instruction uses only its two registers.
            unsafe {
                std::arch::asm!($x86, inout(xmm_reg) self.0, in(xmm_reg) other.0, options(nomem, nostack))
            };
            #[cfg(target_arch = "aarch64")]
            // SAFETY: likewise.
            unsafe {
                std::arch::asm!($arm, inout(vreg) self.0, in(vreg) other.0, options(nomem, nostack))
            };
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            {
                self.0 = std::hint::black_box(self.0 $operator other.0);
            }
            self
        }
    };
}

macro_rules! one_lane {
    ($($type:ty: $x86:literal, $arm:literal;)*) => {$(
        impl Lanes for $type {
            type One = OneLane<$type>;
        }

        impl Real for OneLane<$type> {
            const NAN: Self = Self(<$type>::NAN);

            #[inline(always)]
            fn has_no_value(self) -> bool {
                self.0.is_nan()
            }

            instruction!(plus, +, concat!("add", $x86), concat!("fadd", $arm));
            instruction!(minus, -, concat!("sub", $x86), concat!("fsub", $arm));
            instruction!(times, *, concat!("mul", $x86), concat!("fmul", $arm));
        }
    )*};
}

one_lane! {
    f32: "ss {0}, {1}", " {0:s}, {0:s}, {1:s}";
    f64: "sd {0}, {1}", " {0:d}, {0:d}, {1:d}";
}
