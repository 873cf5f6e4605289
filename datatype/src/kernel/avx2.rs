//! Complex products a whole vector at a time.
//!
//! Left to itself, the compiler parts the real from the imaginary numbers and joins them again, which with
//! AVX2's shuffles takes as long as the arithmetic.

use std::arch::x86_64::*;

use super::operators::{Operator, Prod};
use super::real::opaque;

/// A vector of complex numbers. Only code that is compiled for AVX2 may combine these.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Complexes<V>(V);

impl Operator<Complexes<__m256>> for Prod {
    #[inline(always)]
    fn combine(
        Complexes(a): Complexes<__m256>,
        Complexes(b): Complexes<__m256>,
    ) -> Complexes<__m256> {
        // SAFETY: the CPU has AVX2.
        unsafe {
            let real_signs = _mm256_castsi256_ps(_mm256_set1_epi64x(opaque(1 << 31) as i64));
            let straight = _mm256_mul_ps(_mm256_moveldup_ps(a), b);
            let crossed = _mm256_mul_ps(_mm256_movehdup_ps(a), _mm256_permute_ps::<0b1011_0001>(b));
            let sum = _mm256_add_ps(straight, _mm256_xor_ps(crossed, real_signs));
            let is_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(sum, sum);
            Complexes(_mm256_blendv_ps(sum, _mm256_set1_ps(f32::NAN), is_nan))
        }
    }
}

impl Operator<Complexes<__m256d>> for Prod {
    #[inline(always)]
    fn combine(
        Complexes(a): Complexes<__m256d>,
        Complexes(b): Complexes<__m256d>,
    ) -> Complexes<__m256d> {
        // SAFETY: the CPU has AVX2.
        unsafe {
            let sign = opaque(1 << 63) as i64;
            let real_signs = _mm256_castsi256_pd(_mm256_setr_epi64x(sign, 0, sign, 0));
            let straight = _mm256_mul_pd(_mm256_movedup_pd(a), b);
            let crossed =
                _mm256_mul_pd(_mm256_permute_pd::<0b1111>(a), _mm256_permute_pd::<0b0101>(b));
            let sum = _mm256_add_pd(straight, _mm256_xor_pd(crossed, real_signs));
            let is_nan = _mm256_cmp_pd::<_CMP_UNORD_Q>(sum, sum);
            Complexes(_mm256_blendv_pd(sum, _mm256_set1_pd(f64::NAN), is_nan))
        }
    }
}
