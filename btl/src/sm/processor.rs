//! What is known of the ways in which this processor copies.

use ironrail_datatype::amd_family;

/// Whether `rep movsb` claims whole lines without fetching them, as it does from AMD's Zen 5 on. It
/// leaves them in the cache, so it beats the other kernels for a near reader and a far one alike.
pub(super) fn string_copy_wins() -> bool {
    amd_family().is_some_and(|family| family >= 0x1a)
}

/// Whether the kernel's copy would be slow. It uses `rep movsb`, which on AMD processors is several
/// times slower when the destination lies just past the source, modulo a page.
pub fn kernel_copy_is_slow(source: u64, destination: u64) -> bool {
    (1..32).contains(&(destination.wrapping_sub(source) % 4096)) && amd_family().is_some()
}
