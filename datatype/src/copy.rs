//! The innermost loops: runs and strided runs, between scattered memory and a packed buffer.

use std::mem::MaybeUninit;
use std::ptr;

/// The packed side of a transfer, advancing as bytes are moved: into it if `PACK`, else out of it.
///
/// Every method requires that the runs it is given are valid to read (`PACK`) or to write, that
/// the packed buffer has room for all of them, and that the two do not overlap.
pub(crate) struct Stream<const PACK: bool>(pub(crate) *mut u8);

impl<const PACK: bool> Stream<PACK> {
    /// Moves one run.
    #[inline(always)]
    pub(crate) unsafe fn run(&mut self, memory: *mut u8, length: usize) {
        // SAFETY: each arm meets the bounds on `length` that `ends` states.
        unsafe {
            match length {
                8..=16 => self.ends::<8>(memory, length),
                4..8 => self.ends::<4>(memory, length),
                17..=32 => self.ends::<16>(memory, length),
                33..=64 => self.ends::<32>(memory, length),
                2..4 => self.ends::<2>(memory, length),
                1 => self.exact::<1>(memory),
                _ => self.long(memory, length),
            }
        }
    }

    /// Moves `count` runs that are `stride` apart, choosing the way to copy only once.
    pub(crate) unsafe fn strided(
        &mut self,
        memory: *mut u8,
        length: usize,
        count: usize,
        stride: isize,
    ) {
        macro_rules! each {
            ($method:ident $(::<$n:literal>)? ($($length:ident)?)) => {{
                // A local copy stays in a register, whatever the stores may alias.
                let (mut stream, mut at) = (Self(self.0), memory);
                for _ in 0..count {
                    // SAFETY: the caller vouches for each run, and the arm below fits its length.
                    unsafe { stream.$method $(::<$n>)? (at $(, $length)?) };
                    at = at.wrapping_offset(stride);
                }
                *self = stream;
            }};
        }
        match length {
            1 => each!(exact::<1>()),
            2 => each!(exact::<2>()),
            4 => each!(exact::<4>()),
            8 => each!(exact::<8>()),
            16 => each!(exact::<16>()),
            32 => each!(exact::<32>()),
            64 => each!(exact::<64>()),
            3 => each!(ends::<2>(length)),
            5..8 => each!(ends::<4>(length)),
            9..16 => each!(ends::<8>(length)),
            17..32 => each!(ends::<16>(length)),
            33..64 => each!(ends::<32>(length)),
            65..=128 => each!(ends::<64>(length)),
            _ => each!(long(length)),
        }
    }

    /// The source and destination of the next `length` bytes, which it steps past.
    #[inline(always)]
    fn advance(&mut self, memory: *mut u8, length: usize) -> (*const u8, *mut u8) {
        let packed = self.0;
        self.0 = packed.wrapping_add(length);
        if PACK { (memory, packed) } else { (packed, memory) }
    }

    #[inline(always)]
    unsafe fn exact<const N: usize>(&mut self, memory: *mut u8) {
        let (from, to) = self.advance(memory, N);
        // SAFETY: both sides have `N` bytes.
        unsafe { word::<N>(from, to) }
    }

    /// Moves a run of `N` to `2 * N` bytes as its first and last `N`, which may overlap.
    #[inline(always)]
    unsafe fn ends<const N: usize>(&mut self, memory: *mut u8, length: usize) {
        let (from, to) = self.advance(memory, length);
        // SAFETY: both sides have `length` bytes, which is at least `N`.
        unsafe {
            word::<N>(from, to);
            word::<N>(from.add(length - N), to.add(length - N));
        }
    }

    #[inline(always)]
    unsafe fn long(&mut self, memory: *mut u8, length: usize) {
        let (from, to) = self.advance(memory, length);
        // SAFETY: both sides have `length` bytes, and they do not overlap.
        unsafe { ptr::copy_nonoverlapping(from, to, length) }
    }
}

/// Copies `N` bytes, which may be padding that was never written, with plain loads and stores.
#[inline(always)]
unsafe fn word<const N: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller gives `N` bytes on each side, and the type has an alignment of 1.
    unsafe { *to.cast::<MaybeUninit<[u8; N]>>() = *from.cast() }
}
