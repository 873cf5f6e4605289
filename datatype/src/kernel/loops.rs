//! The loops that apply an operator, compiled once for each instruction set.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{Ordering, compiler_fence};

use super::lanes::Lanes;
use super::operators::{Complex, Operator, Prod};

/// Left, right, out and bytes, under the contract of [`Kernel::apply`](super::Kernel::apply).
pub(super) type Function = unsafe fn(*const u8, *const u8, *mut u8, usize);

/// An instruction set that this CPU has. NEON is part of plain AArch64.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Instructions {
    Plain,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Instructions {
    #[inline]
    pub(super) fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            let wide = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq");
            return if wide { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Plain
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let ascending = [
            Self::Plain,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512,
        ];
        ascending.into_iter().take(Self::best() as usize + 1)
    }

    pub(super) fn vector<T: Copy, O: Operator<T>>(self) -> Function {
        match self {
            Self::Plain => blocks::<T, T, O>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => avx2::<T, T, O>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => avx512::<T, T, O>,
        }
    }

    /// For arithmetic that may raise exceptions: every lane of every instruction holds operands.
    pub(super) fn full_lanes<T: Lanes, O: Operator<T> + Operator<T::One>>(self) -> Function {
        match self {
            Self::Plain => blocks::<T, T::One, O>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => avx2::<T, T::One, O>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => avx512::<T, T::One, O>,
        }
    }

    /// The complex products of `f32` and of `f64`.
    pub(super) fn complex_products(self) -> [Function; 2] {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => {
                use std::arch::x86_64::{__m256, __m256d};

                use super::avx2::Complexes;
                use super::lanes::OneLane;
                [
                    avx2::<Complexes<__m256>, Complex<OneLane<f32>>, Prod>,
                    avx2::<Complexes<__m256d>, Complex<OneLane<f64>>, Prod>,
                ]
            }
            _ => [self.full_lanes::<Complex<f32>, Prod>(), self.full_lanes::<Complex<f64>, Prod>()],
        }
    }

    pub(super) fn scalar<T: Copy, O: Operator<T>>(self) -> Function {
        scalar::<T, O>
    }
}

#[inline(always)]
pub(super) unsafe fn scalar<T: Copy, O: Operator<T>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
) {
    let (left, right, out) = (left.cast::<T>(), right.cast::<T>(), out.cast::<T>());
    for at in 0..bytes / size_of::<T>() {
        // SAFETY: the element is within `bytes`, and any bits are a valid `T`.
        unsafe {
            let result = O::combine(left.add(at).read_unaligned(), right.add(at).read_unaligned());
            out.add(at).write_unaligned(result);
        }
    }
}

/// A block is read in full before any of it is stored. A plain loop would be vectorised only
/// behind a check for overlap, which fails when `out` is an operand. What follows the last block
/// is taken as `Tail`s, of which a `T` holds one or more.
#[inline(always)]
unsafe fn blocks<T: Copy, Tail: Copy, O: Operator<T> + Operator<Tail>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
) {
    const BLOCK: usize = 128;
    let whole = bytes - bytes % BLOCK;
    // SAFETY: the blocks and the tail lie within `bytes`. The size of `T` divides a block's, so
    // each block is filled before it is copied.
    unsafe {
        for at in (0..whole).step_by(BLOCK) {
            let mut block = MaybeUninit::<[u8; BLOCK]>::uninit();
            scalar::<T, O>(left.add(at), right.add(at), block.as_mut_ptr().cast(), BLOCK);
            ptr::copy_nonoverlapping(block.as_ptr().cast(), out.add(at), BLOCK);
            // Or the compiler may vectorise this loop instead, by gathering across blocks.
            compiler_fence(Ordering::SeqCst);
        }
        let (left, right, out) = (left.add(whole), right.add(whole), out.add(whole));
        if <O as Operator<Tail>>::ROUNDS {
            out_of_line::<Tail, O>(left, right, out, bytes - whole);
        } else {
            scalar::<Tail, O>(left, right, out, bytes - whole);
        }
    }
}

/// A call, before which the compiler clears the upper lanes that would slow SSE instructions down.
#[inline(never)]
unsafe fn out_of_line<T: Copy, O: Operator<T>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
) {
    // SAFETY: the caller's promise is passed on.
    unsafe { scalar::<T, O>(left, right, out, bytes) }
}

macro_rules! compiled_for {
    ($name:ident, $features:literal) => {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = $features)]
        unsafe fn $name<T: Copy, Tail: Copy, O: Operator<T> + Operator<Tail>>(
            left: *const u8,
            right: *const u8,
            out: *mut u8,
            bytes: usize,
        ) {
            // SAFETY: the caller's promise is passed on.
            unsafe { blocks::<T, Tail, O>(left, right, out, bytes) }
        }
    };
}
compiled_for!(avx2, "avx2");
compiled_for!(avx512, "avx512bw,avx512dq");

pub(super) unsafe fn keep_left(left: *const u8, _: *const u8, out: *mut u8, bytes: usize) {
    if left != out {
        // SAFETY: both are valid for `bytes`, and overlap only if they are equal.
        unsafe { ptr::copy_nonoverlapping(left, out, bytes) }
    }
}

pub(super) unsafe fn keep_right(left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe { keep_left(right, left, out, bytes) }
}
