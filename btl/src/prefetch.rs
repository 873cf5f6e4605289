//! Asking for a cache line ahead of its use.

/// Starts to take the line at an address from other cores' caches.
#[inline(always)]
pub fn prefetch_for_write<T>(line: *const T) {
    prefetch_beyond::<0, T>(line)
}

/// Like [`prefetch_for_write`], for the line `BYTES` further on.
#[inline(always)]
pub(crate) fn prefetch_beyond<const BYTES: usize, T>(line: *const T) {
    // SAFETY: a prefetch changes nothing, and processors without this one ignore it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{} + {}]", in(reg) line, const BYTES, options(nostack, readonly, preserves_flags));
    }
    // SAFETY: a prefetch changes nothing.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) line.wrapping_byte_add(BYTES), options(nostack, readonly, preserves_flags));
    }
    let _ = line;
}

/// Starts to fetch a copy of the line at an address.
#[inline(always)]
pub fn prefetch_for_read<T>(line: *const T) {
    // SAFETY: a prefetch changes nothing.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.cast());
    }
    // SAFETY: a prefetch changes nothing.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
    }
    let _ = line;
}
