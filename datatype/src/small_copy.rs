//! A copy for short runs that beats a call to `memcpy`.

use crate::long_copy::{LONG, copy_long};

/// Copies `from` to the equally long `to`, inline if it has 64 bytes or fewer.
#[inline(always)]
pub fn copy_small(to: &mut [u8], from: &[u8]) {
    /// Two moves of `N` bytes, which overlap unless the length is `2 * N`.
    #[inline(always)]
    fn ends<const N: usize>(to: &mut [u8], from: &[u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..][..N].copy_from_slice(&from[last..][..N]);
    }
    assert!(to.len() == from.len());
    let len = from.len();
    if len <= 16 {
        if len >= 8 {
            ends::<8>(to, from);
        } else if len >= 4 {
            ends::<4>(to, from);
        } else if len > 0 {
            for at in [0, len / 2, len - 1] {
                to[at] = from[at];
            }
        }
    } else if len <= 32 {
        ends::<16>(to, from);
    } else if len <= 64 {
        ends::<32>(to, from);
    } else if len >= LONG {
        copy_long(to, from);
    } else {
        to.copy_from_slice(from);
    }
}

#[test]
fn copies_every_short_length() {
    for len in 0..=70 {
        let from: Vec<u8> = (1..=len).collect();
        let mut to = vec![0; from.len()];
        copy_small(&mut to, &from);
        assert_eq!(to, from);
    }
}
