//! MXCSR, and the x87's control and status words.

use std::arch::asm;
use std::mem::MaybeUninit;

use rustc_apfloat::Round;

const SSE_FLAGS: u32 = 0x3f;
const SSE_MASKS: u32 = 0x1f80;
/// With the reserved bit that always reads as 1.
const X87_MASKS: u16 = 0x7f;

#[inline(always)]
pub(super) fn thread() -> usize {
    let id: usize;
    // SAFETY: the ELF thread-local storage ABI keeps the thread's own pointer at fs:0.
    unsafe { asm!("mov {}, fs:0", out(reg) id, options(nostack, pure, readonly, preserves_flags)) };
    id
}

/// The x87's control word, above MXCSR without its flags.
#[inline(always)]
pub(super) fn control() -> u32 {
    let (mut sse, mut x87) = (MaybeUninit::<u32>::uninit(), MaybeUninit::<u16>::uninit());
    // SAFETY: each instruction fills a local of its size.
    unsafe {
        asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) sse.as_mut_ptr(), in(reg) x87.as_mut_ptr(), options(nostack, preserves_flags));
        u32::from(x87.assume_init()) << 16 | sse.assume_init() & !SSE_FLAGS
    }
}

/// From the lowest bit: SSE's rounding, flush-to-zero and denormals-are-zero, then the x87's precision and rounding.
pub(super) fn mode_of(control: u32) -> u8 {
    (control >> 13 & 7 | (control >> 6 & 1) << 3 | (control >> 24 & 15) << 4) as u8
}

/// The direction that MXCSR gives, which GCC's binary128 arithmetic follows too.
pub(super) fn rounding_of(control: u32) -> Round {
    use Round::*;
    [NearestTiesToEven, TowardNegative, TowardPositive, TowardZero][control as usize >> 13 & 3]
}

/// A thread's environment, which comes back when this is dropped.
pub(super) struct Saved {
    sse: u32,
    x87: [u32; 7],
}

impl Saved {
    /// Changes to a mode, with every exception masked.
    pub(super) fn and_set(mode: u8) -> Self {
        let sse = SSE_MASKS | u32::from(mode & 7) << 13 | u32::from(mode >> 3 & 1) << 6;
        let x87 = X87_MASKS | u16::from(mode >> 4) << 8;
        let mut saved = Self { sse: 0, x87: [0; 7] };
        // SAFETY: the stores fill fields of their sizes, and the loads set no reserved bit. `fnstenv`
        // masks the x87's exceptions, so none that is pending is delivered here.
        unsafe {
            asm!(
                "stmxcsr [{}]", "fnstenv [{}]", "ldmxcsr [{}]", "fldcw [{}]",
                in(reg) &raw mut saved.sse, in(reg) &raw mut saved.x87, in(reg) &raw const sse, in(reg) &raw const x87,
                options(nostack),
            );
        }
        saved
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: the values are this thread's own, and the x87's stack is empty now as it was then.
        unsafe {
            asm!("ldmxcsr [{}]", "fldenv [{}]", in(reg) &raw const self.sse, in(reg) &raw const self.x87, options(nostack))
        };
    }
}
