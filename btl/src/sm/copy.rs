//! Copies into a ring, with code chosen for this processor.
//!
//! An ordinary store must first take its line from the consumer's cache, which is slow between
//! distant cores. A streaming store does not, and on some processors neither does the string copy.

/// A destination, and a source of its length.
type SlicePair<'a> = (&'a mut [u8], &'a [u8]);

/// Streams the first copy, whose destination begins on a cache line. The second is empty, or an ordinary
/// copy of the same length, which is made while the streaming stores wait for memory.
pub type StreamingCopy = fn(SlicePair<'_>, SlicePair<'_>);

/// The best streaming copy that this processor has.
pub fn streaming_copy() -> StreamingCopy {
    kernels()[0]
}

/// All that run here, best first.
fn kernels() -> Vec<StreamingCopy> {
    let mut kernels: Vec<StreamingCopy> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has the feature.
            kernels.push(|far, near| unsafe { x86::avx512(far, near) });
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature.
            kernels.push(|far, near| unsafe { x86::avx2(far, near) });
        }
        // SAFETY: every x86-64 processor has the feature.
        kernels.push(|far, near| unsafe { x86::sse2(far, near) });
        let place = if super::processor::string_copy_wins() { 0 } else { kernels.len() };
        kernels.insert(place, x86::string);
    }
    // On Arm the C library's copy is NEON, and the cores stream long runs of stores by themselves.
    kernels.push(|far, near| {
        far.0.copy_from_slice(far.1);
        near.0.copy_from_slice(near.1);
    });
    kernels
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::ops::Range;

    use super::SlicePair;

    /// Some C libraries never use this instruction on AMD processors.
    pub(super) fn string((to, from): SlicePair<'_>, near: SlicePair<'_>) {
        assert!(to.len() == from.len());
        // SAFETY: the slices are equally long and do not overlap. The stores of a string instruction
        // are all ordered before a later one.
        unsafe {
            std::arch::asm!(
                "rep movsb",
                inout("rdi") to.as_mut_ptr() => _,
                inout("rsi") from.as_ptr() => _,
                inout("rcx") from.len() => _,
                options(nostack, preserves_flags),
            );
        }
        near.0.copy_from_slice(near.1);
    }

    /// The two copies take turns of this many bytes.
    const TURN: usize = 256;

    macro_rules! kernel {
        ($name:ident, $feature:literal, $vector:ty, $load:ident, $store:ident, $stream:ident) => {
            #[target_feature(enable = $feature)]
            pub(super) fn $name((to, from): SlicePair<'_>, (near_to, near_from): SlicePair<'_>) {
                assert!(to.len() == from.len() && to.as_ptr().addr().is_multiple_of(64));
                assert!(near_to.len() == near_from.len() && near_to.len() <= to.len());
                let (whole, both) = (from.len() / 64 * 64, near_to.len() / TURN * TURN);
                let mut stream = |range: Range<usize>| {
                    for at in range.step_by(size_of::<$vector>()) {
                        // SAFETY: both vectors lie inside their slices, and the stored one is aligned.
                        unsafe {
                            $stream(
                                to.as_mut_ptr().add(at).cast(),
                                $load(from.as_ptr().add(at).cast()),
                            )
                        };
                    }
                };
                for turn in (0..both).step_by(TURN) {
                    stream(turn..turn + TURN);
                    for at in (turn..turn + TURN).step_by(size_of::<$vector>()) {
                        // SAFETY: both vectors lie inside their slices.
                        unsafe {
                            $store(
                                near_to.as_mut_ptr().add(at).cast(),
                                $load(near_from.as_ptr().add(at).cast()),
                            )
                        };
                    }
                }
                stream(both..whole);
                // Streaming stores are not ordered before the store that publishes the frame.
                _mm_sfence();
                to[whole..].copy_from_slice(&from[whole..]);
                near_to[both..].copy_from_slice(&near_from[both..]);
            }
        };
    }

    kernel!(
        avx512,
        "avx512f",
        __m512i,
        _mm512_loadu_si512,
        _mm512_storeu_si512,
        _mm512_stream_si512
    );
    kernel!(avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_storeu_si256, _mm256_stream_si256);
    kernel!(sse2, "sse2", __m128i, _mm_loadu_si128, _mm_storeu_si128, _mm_stream_si128);
}

#[cfg(test)]
mod tests {
    #[repr(align(64))]
    struct Lines([u8; 1024]);

    #[test]
    fn every_kernel_copies_its_bytes_and_no_others() {
        let source: Vec<u8> = (0..1100).map(|i| (i % 251 + 1) as u8).collect();
        for kernel in super::kernels() {
            for (offset, len, beside) in (0..1000).map(|len| (len % 67, len, len * (len / 3 % 2))) {
                let (mut lines, mut near) = (Lines([0; 1024]), [0; 1024]);
                kernel(
                    (&mut lines.0[..len], &source[offset..offset + len]),
                    (&mut near[..beside], &source[..beside]),
                );
                assert_eq!(lines.0[..len], source[offset..offset + len]);
                assert_eq!(near[..beside], source[..beside]);
                assert!(lines.0[len..].iter().chain(&near[beside..]).all(|&byte| byte == 0));
            }
        }
    }
}
