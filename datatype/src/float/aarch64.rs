//! FPCR and FPSR.

use std::arch::asm;

use rustc_apfloat::Round;

/// The bits of FPCR that change results: FIZ, AH, FZ16, the two of RMode, FZ, DN and AHP.
const MODE_BITS: [u32; 8] = [0, 1, 19, 22, 23, 24, 25, 26];

#[inline(always)]
pub(super) fn thread() -> usize {
    let id: usize;
    // SAFETY: the register holds the thread's own pointer, and may always be read.
    unsafe {
        asm!("mrs {}, tpidr_el0", out(reg) id, options(nostack, pure, nomem, preserves_flags))
    };
    id
}

#[inline(always)]
pub(super) fn control() -> u32 {
    let control: u64;
    // SAFETY: the register may always be read.
    unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nostack, nomem, preserves_flags)) };
    control as u32
}

pub(super) fn mode_of(control: u32) -> u8 {
    MODE_BITS.iter().enumerate().map(|(place, bit)| ((control >> bit & 1) as u8) << place).sum()
}

pub(super) fn rounding_of(control: u32) -> Round {
    use Round::*;
    [NearestTiesToEven, TowardPositive, TowardNegative, TowardZero][control as usize >> 22 & 3]
}

/// A thread's environment, which comes back when this is dropped.
pub(super) struct Saved {
    control: u64,
    status: u64,
}

impl Saved {
    /// Changes to a mode, with no trap enabled.
    pub(super) fn and_set(mode: u8) -> Self {
        let new: u64 = MODE_BITS
            .iter()
            .enumerate()
            .map(|(place, bit)| u64::from(mode >> place & 1) << bit)
            .sum();
        let (control, status): (u64, u64);
        // SAFETY: a program may use both registers, and a processor ignores the bits that it lacks.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, {}", out(reg) control, out(reg) status, in(reg) new, options(nostack));
        }
        Self { control, status }
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: the values are this thread's own.
        unsafe {
            asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status, options(nostack))
        };
    }
}
