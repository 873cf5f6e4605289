//! What is known of the ways in which this processor copies.

use ironrail_datatype::amd_family;

/// Whether `rep movsb` claims whole lines without fetching them, as it does from AMD's Zen 5 on. It
/// leaves them in the cache, so it beats the other kernels for a near reader and a far one alike.
pub(super) fn string_copy_wins() -> bool {
    amd_family().is_some_and(|family| family >= 0x1a)
}
