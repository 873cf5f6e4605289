//! What each operation does to two elements.

use std::marker::PhantomData;

pub(super) trait Operator<T> {
    /// Whether it is floating-point arithmetic.
    const ROUNDS: bool = false;

    fn combine(left: T, right: T) -> T;
}

pub(super) trait Ordered: Copy {
    /// False if either is a NaN.
    fn is_below(self, other: Self) -> bool;

    #[inline(always)]
    fn is_nan(self) -> bool {
        false
    }

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if Max::beats(other, self) { other } else { self }
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if Min::beats(other, self) { other } else { self }
    }
}

pub(super) trait Real: Copy {
    const NAN: Self;

    /// Whether it is a NaN.
    fn has_no_value(self) -> bool;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    /// Which of two NaNs an instruction returns depends on the order of its operands, which the
    /// compiler is free to choose anew for each instruction set. So all become one.
    #[inline(always)]
    fn canonical(self) -> Self {
        if self.has_no_value() { Self::NAN } else { self }
    }
}

pub(super) struct Max;
pub(super) struct Min;
pub(super) struct Sum;
pub(super) struct Prod;
pub(super) struct LogicalAnd;
pub(super) struct LogicalOr;
pub(super) struct LogicalXor;
pub(super) struct BitAnd;
pub(super) struct BitOr;
pub(super) struct BitXor;
pub(super) struct Located<E>(PhantomData<E>);

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Complex<T>(T, T);

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Pair<V, I>(V, I);

pub(super) trait Extreme {
    /// A NaN beats every number.
    fn beats<T: Ordered>(one: T, other: T) -> bool;
}

impl Extreme for Max {
    #[inline(always)]
    fn beats<T: Ordered>(one: T, other: T) -> bool {
        other.is_below(one) | (one.is_nan() & !other.is_nan())
    }
}

impl Extreme for Min {
    #[inline(always)]
    fn beats<T: Ordered>(one: T, other: T) -> bool {
        one.is_below(other) | (one.is_nan() & !other.is_nan())
    }
}

macro_rules! operators {
    ($(impl[$($generics:tt)*] $operator:ty, $type:ty $(where $rounds:ident)?: |$left:ident, $right:ident| $result:expr;)*) => {$(
        impl<$($generics)*> Operator<$type> for $operator {
            $(const $rounds: bool = true;)?

            #[inline(always)]
            fn combine($left: $type, $right: $type) -> $type {
                $result
            }
        }
    )*};
}

operators! {
    impl[T: Ordered] Max, T: |a, b| a.greater(b);
    impl[T: Ordered] Min, T: |a, b| a.lesser(b);
    impl[T: Real] Sum, T where ROUNDS: |a, b| a.plus(b).canonical();
    impl[T: Real] Prod, T where ROUNDS: |a, b| a.times(b).canonical();
    impl[T: Real] Sum, Complex<T> where ROUNDS: |a, b| Complex(Sum::combine(a.0, b.0), Sum::combine(a.1, b.1));
    impl[T: Real] Prod, Complex<T> where ROUNDS: |a, b| Complex(
        a.0.times(b.0).minus(a.1.times(b.1)).canonical(),
        a.0.times(b.1).plus(a.1.times(b.0)).canonical(),
    );
    impl[E: Extreme, V: Ordered, I: Ordered] Located<E>, Pair<V, I>: |a, b| {
        if E::beats(b.0, a.0) || (!E::beats(a.0, b.0) && I::is_below(b.1, a.1)) { b } else { a }
    };
}

macro_rules! integers {
    ($($signed:ty, $type:ty;)*) => {$(
        integers!($signed);
        integers!($type);
        operators! {
            impl[] Sum, $type: |a, b| a.wrapping_add(b);
            impl[] Prod, $type: |a, b| a.wrapping_mul(b);
            impl[] LogicalAnd, $type: |a, b| ((a != 0) & (b != 0)).into();
            impl[] LogicalOr, $type: |a, b| ((a | b) != 0).into();
            impl[] LogicalXor, $type: |a, b| ((a != 0) ^ (b != 0)).into();
            impl[] BitAnd, $type: |a, b| a & b;
            impl[] BitOr, $type: |a, b| a | b;
            impl[] BitXor, $type: |a, b| a ^ b;
        }
    )*};
    ($type:ty) => {
        impl Ordered for $type {
            #[inline(always)]
            fn is_below(self, other: Self) -> bool {
                self < other
            }
        }
    };
}

integers! { i8, u8; i16, u16; i32, u32; i64, u64; i128, u128; }
