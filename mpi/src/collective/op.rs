//! The operations of reductions. Each is defined on just the types that MPI allows for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use ironrail_core::Reduction;
use ironrail_datatype::{Datatype, Kernel, Op, Primitive};

use crate::Plain;

mod sealed {
    use super::{Kernel, Reduction};

    /// Generic code can call a sealed trait's methods, but cannot make one of these. A [`Reduction`]
    /// must not reach it: its function takes raw pointers.
    pub struct Inside(pub(in crate::collective) ());

    pub trait Reduces<T> {
        fn reduction(self, _: Inside) -> Reduction;
    }

    pub trait Updates<T> {
        fn kernel(self) -> Kernel;
    }

    pub trait Integral {}
}

pub(super) use sealed::Inside;
use sealed::{Integral, Reduces, Updates};

trait Basic {
    fn datatype() -> &'static Datatype;
}

/// An associative operation on `T`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of `{T}`",
    label = "this operation is not defined on that type",
    note = "for a struct, or an operation of your own, pass `op::Custom::commutative(|a: T, b: T| ...)` with a `move` closure"
)]
pub trait Operation<T>: Reduces<T> {}
#[diagnostic::do_not_recommend]
impl<T, O: Reduces<T>> Operation<T> for O {}

/// An operation of a one-sided accumulate on `T`s: a predefined one, [`Replace`] or [`Keep`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot accumulate values of `{T}`",
    label = "expected `Replace`, `Keep`, or a predefined operation on that type"
)]
pub trait Accumulation<T>: Updates<T> {}
#[diagnostic::do_not_recommend]
impl<T, O: Updates<T>> Accumulation<T> for O {}

/// The types that a one-sided compare-and-swap takes.
#[diagnostic::on_unimplemented(
    message = "a compare-and-swap needs an integer, and `{Self}` is none"
)]
pub trait Integer: Integral {}
#[diagnostic::do_not_recommend]
impl<T> Integer for T where BitAnd: Updates<T> {}
impl<T> Integral for T where BitAnd: Updates<T> {}

/// In an accumulate, stores the origin's value.
#[derive(Clone, Copy, Debug)]
pub struct Replace;

/// In an accumulate, leaves the target's value, which is thus read atomically.
#[derive(Clone, Copy, Debug)]
pub struct Keep;

#[inline]
fn kernel<T: Basic>(op: Op) -> Kernel {
    Kernel::new(op, T::datatype()).expect("MPI allows it")
}

/// A value and where it was found, for [`MinLoc`] and [`MaxLoc`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
#[repr(C, packed)]
pub struct Located<T> {
    /// The value.
    pub value: T,
    /// Its place. Of equal values, the lowest wins.
    pub index: i32,
}

/// A complex number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
#[repr(C)]
pub struct Complex<T> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

macro_rules! basic {
    ($($type:ty: $($member:ident)+,)*) => {$(
        impl Basic for $type {
            #[inline]
            fn datatype() -> &'static Datatype {
                static MADE: OnceLock<Datatype> = OnceLock::new();
                MADE.get_or_init(|| packed(&[$(Primitive::$member),+]))
            }
        }

        impl Updates<$type> for Replace {
            fn kernel(self) -> Kernel {
                kernel::<$type>(Op::Replace)
            }
        }

        impl Updates<$type> for Keep {
            fn kernel(self) -> Kernel {
                kernel::<$type>(Op::NoOp)
            }
        }
    )*};
}

fn packed(members: &[Primitive]) -> Datatype {
    match *members {
        [value, index] => {
            Datatype::structure(&[1, 1], &[0, value.size() as isize], &[value.into(), index.into()])
                .expect("a pair is a valid type")
        }
        _ => members[0].into(),
    }
}

basic! {
    i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: I64,
    u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: U64,
    f32: F32, f64: F64, Complex<f32>: ComplexF32, Complex<f64>: ComplexF64,
    Located<i16>: I16 I32, Located<i32>: I32 I32, Located<i64>: I64 I32,
    Located<f32>: F32 I32, Located<f64>: F64 I32,
}

#[cfg(feature = "half")]
basic! { half::f16: F16, }
#[cfg(feature = "num-complex")]
basic! { num_complex::Complex32: ComplexF32, num_complex::Complex64: ComplexF64, }

macro_rules! predefined {
    ($($(#[$doc:meta])* $name:ident = $op:ident on $($kind:ident)+;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;
        $(predefined!(@$kind $name $op);)+
    )*};
    (@integers $name:ident $op:ident) => {
        predefined!(@each $name $op i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
    };
    (@reals $name:ident $op:ident) => {
        predefined!(@each $name $op f32, f64);
        #[cfg(feature = "half")]
        predefined!(@each $name $op half::f16);
    };
    (@complex $name:ident $op:ident) => {
        predefined!(@each $name $op Complex<f32>, Complex<f64>);
        #[cfg(feature = "num-complex")]
        predefined!(@each $name $op num_complex::Complex32, num_complex::Complex64);
    };
    (@pairs $name:ident $op:ident) => {
        predefined!(@each $name $op Located<i16>, Located<i32>, Located<i64>, Located<f32>, Located<f64>);
    };
    (@each $name:ident $op:ident $($type:ty),*) => {$(
        impl Reduces<$type> for $name {
            #[inline]
            fn reduction(self, _: Inside) -> Reduction {
                Reduction::Builtin(kernel::<$type>(Op::$op))
            }
        }

        impl Updates<$type> for $name {
            #[inline]
            fn kernel(self) -> Kernel {
                kernel::<$type>(Op::$op)
            }
        }
    )*};
}

predefined! {
    /// The sum. Integers wrap.
    Sum = Sum on integers reals complex;
    /// The product. Integers wrap.
    Product = Prod on integers reals complex;
    /// The least value; a NaN if there is one.
    Min = Min on integers reals;
    /// The greatest value; a NaN if there is one.
    Max = Max on integers reals;
    /// 1 if no value is 0, and otherwise 0.
    LogicalAnd = LogicalAnd on integers;
    /// 0 if every value is 0, and otherwise 1.
    LogicalOr = LogicalOr on integers;
    /// 1 if an odd number of the values are not 0, and otherwise 0.
    LogicalXor = LogicalXor on integers;
    /// The bits that every value has.
    BitAnd = BitAnd on integers;
    /// The bits that any value has.
    BitOr = BitOr on integers;
    /// The bits that an odd number of the values have.
    BitXor = BitXor on integers;
    /// The least value, and its index.
    MinLoc = MinLoc on pairs;
    /// The greatest value, and its index.
    MaxLoc = MaxLoc on pairs;
}

/// MPI has no such type, so these run as closures do.
#[cfg(feature = "half")]
macro_rules! on_bf16 {
    ($($name:ident: $function:expr,)*) => {$(
        impl Reduces<half::bf16> for $name {
            fn reduction(self, inside: Inside) -> Reduction {
                Reduces::<half::bf16>::reduction(Custom::commutative($function), inside)
            }
        }
    )*};
}

#[cfg(feature = "half")]
on_bf16! {
    Sum: std::ops::Add::add,
    Product: std::ops::Mul::mul,
    Min: |a: half::bf16, b: half::bf16| if !b.is_nan() && (a.is_nan() || a.total_cmp(&b).is_le()) { a } else { b },
    Max: |a: half::bf16, b: half::bf16| if !b.is_nan() && (a.is_nan() || a.total_cmp(&b).is_ge()) { a } else { b },
}

/// A closure as an operation. It runs on a thread that is waiting or testing in MPI, and a panic in
/// it ends the job. What it captures may call MPI when it is dropped. That happens with the collective's
/// handle or scope or, if the collective is still under way then, in a later call on any thread.
#[derive(Clone, Copy, Debug)]
pub struct Custom<F> {
    function: F,
    commutative: bool,
}

impl<F> Custom<F> {
    /// An associative function, whose left argument comes from the lower ranks.
    pub fn ordered(function: F) -> Self {
        Self { function, commutative: false }
    }

    /// An associative function whose arguments may change places.
    pub fn commutative(function: F) -> Self {
        Self { function, commutative: true }
    }
}

/// A closure, until it is dropped. That can happen inside another collective's call, from which unwinding could free
/// buffers that are in flight.
struct Captured<F>(Option<F>);

impl<F> Captured<F> {
    fn get(&self) -> &F {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl<F> Drop for Captured<F> {
    fn drop(&mut self) {
        catch_unwind(AssertUnwindSafe(|| self.0 = None)).unwrap_or_else(|_| std::process::abort());
    }
}

impl<T: Plain, F: Fn(T, T) -> T + Send + Sync + 'static> Reduces<T> for Custom<F> {
    fn reduction(self, _: Inside) -> Reduction {
        let (captured, commutative) = (Captured(Some(self.function)), self.commutative);
        let function = Arc::new(move |left: *const u8, right: *mut u8, count| {
            let function = captured.get();
            for index in 0..count {
                // SAFETY: both point to `count` values of the datatype below, and any bits are a `T`.
                unsafe {
                    let (left, right) = (left.cast::<T>().add(index), right.cast::<T>().add(index));
                    right.write_unaligned(function(left.read_unaligned(), right.read_unaligned()));
                }
            }
        });
        let datatype = crate::datatype_of::<T>();
        Reduction::User { function, datatype, commutative }
    }
}
