//! Copies into a ring, with vector code chosen for this processor.
//!
//! An ordinary store must first take its line from the consumer's cache, which is slow between
//! distant cores. A streaming store does not.

/// Copies `source` to an equally long `destination` that begins on a cache line.
pub(super) type Kernel = fn(&mut [u8], &[u8]);

/// The best streaming copy that this processor has. Its destination must begin on a cache line.
pub fn streaming() -> fn(&mut [u8], &[u8]) {
    kernels()[0]
}

/// All that run here, best first.
fn kernels() -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has the feature.
            kernels.push(|to, from| unsafe { x86::avx512(to, from) });
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature.
            kernels.push(|to, from| unsafe { x86::avx2(to, from) });
        }
        // SAFETY: every x86-64 processor has the feature.
        kernels.push(|to, from| unsafe { x86::sse2(to, from) });
    }
    // On Arm the C library's copy is NEON, and the cores stream long runs of stores by themselves.
    kernels.push(|to, from| to.copy_from_slice(from));
    kernels
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    macro_rules! kernel {
        ($name:ident, $feature:literal, $vector:ty, $load:ident, $stream:ident) => {
            #[target_feature(enable = $feature)]
            pub(super) fn $name(to: &mut [u8], from: &[u8]) {
                assert!(to.len() == from.len() && to.as_ptr().addr().is_multiple_of(64));
                let whole = from.len() / 64 * 64;
                for at in (0..whole).step_by(size_of::<$vector>()) {
                    // SAFETY: both vectors lie inside their slices, and the stored one is aligned.
                    unsafe {
                        $stream(to.as_mut_ptr().add(at).cast(), $load(from.as_ptr().add(at).cast()))
                    };
                }
                // Streaming stores are not ordered before the store that publishes the frame.
                _mm_sfence();
                to[whole..].copy_from_slice(&from[whole..]);
            }
        };
    }

    kernel!(avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512);
    kernel!(avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256);
    kernel!(sse2, "sse2", __m128i, _mm_loadu_si128, _mm_stream_si128);
}

#[cfg(test)]
mod tests {
    #[repr(align(64))]
    struct Lines([u8; 512]);

    #[test]
    fn every_kernel_copies_its_bytes_and_no_others() {
        let source: Vec<u8> = (0..600).map(|i| (i % 251 + 1) as u8).collect();
        for kernel in super::kernels() {
            for (offset, len) in (0..500).map(|len| (len % 67, len)) {
                let mut lines = Lines([0; 512]);
                kernel(&mut lines.0[..len], &source[offset..offset + len]);
                assert_eq!(lines.0[..len], source[offset..offset + len]);
                assert!(lines.0[len..].iter().all(|&byte| byte == 0));
            }
        }
    }
}
