//! The copy of long runs, for processors on which the C library's is not the fastest.

/// The family of an AMD processor: 0x19 for Zen 3 and Zen 4.
#[doc(hidden)]
#[inline]
pub fn amd_family() -> Option<u32> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid;

        // A virtual machine's host answers, which takes long.
        static FAMILY: std::sync::LazyLock<Option<u32>> = std::sync::LazyLock::new(|| {
            let signature = __cpuid(1).eax;
            (__cpuid(0).ebx.to_le_bytes() == *b"Auth")
                .then_some((signature >> 8 & 0xf) + (signature >> 20 & 0xff))
        });
        *FAMILY
    }
    #[cfg(not(target_arch = "x86_64"))]
    None
}

/// Whether the kernel copies between these addresses several times more slowly than between others. It uses the string
/// copy instruction, which on AMD processors is slow to a place just past the source's within a page.
#[doc(hidden)]
#[inline]
pub fn kernel_copy_is_slow(source: u64, destination: u64) -> bool {
    (1..32).contains(&(destination.wrapping_sub(source) % 4096)) && amd_family().is_some()
}

/// From this length on, the C library may use the string copy instruction.
pub(crate) const LONG: usize = 2048;

/// Up to Zen 4 that instruction is slow to start, and several times slower between some offsets. A copy that
/// is too long for the caches is left to the C library, which streams it.
#[inline(never)]
pub(crate) fn copy_long(to: &mut [u8], from: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    if (LONG..8 << 20).contains(&from.len())
        && amd_family().is_some_and(|family| family < 0x1a)
        && is_x86_feature_detected!("avx2")
    {
        // SAFETY: the processor has the feature.
        return unsafe { by_vectors(to, from) };
    }
    to.copy_from_slice(from);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn by_vectors(to: &mut [u8], from: &[u8]) {
    use std::arch::x86_64::{__m256i, _mm256_loadu_si256, _mm256_storeu_si256};
    const BLOCK: usize = 128;

    assert!(to.len() == from.len() && from.len() >= BLOCK);
    let (last, to) = (from.len() - BLOCK, to.as_mut_ptr());
    // SAFETY: each block below begins at `last` or before.
    let copy_block = |at: usize| unsafe {
        let (from, to) = (from.as_ptr().add(at).cast::<__m256i>(), to.add(at).cast::<__m256i>());
        let vectors = [0, 1, 2, 3].map(|index| _mm256_loadu_si256(from.add(index)));
        (0..4).for_each(|index| _mm256_storeu_si256(to.add(index), vectors[index]));
    };
    copy_block(0);
    for at in (BLOCK - to.addr() % 64..last).step_by(BLOCK) {
        copy_block(at);
        // Or the compiler would make a call of the C library out of the loop.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
    copy_block(last);
}

#[cfg(all(test, target_arch = "x86_64"))]
#[test]
fn copies_its_bytes_and_no_others_at_every_offset() {
    let from: Vec<u8> = (0..3000).map(|at| (at % 251 + 1) as u8).collect();
    for (offset, len) in (0..70).flat_map(|at| (LONG..LONG + 130).map(move |len| (at, len))) {
        let mut to = vec![0; 3000];
        copy_long(&mut to[offset..][..len], &from[3..][..len]);
        assert_eq!(to[offset..][..len], from[3..][..len]);
        assert!(to[..offset].iter().chain(&to[offset + len..]).all(|&byte| byte == 0));
    }
}
