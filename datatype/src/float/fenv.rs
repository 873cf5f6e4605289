//! Any other processor, through the C library. Only the direction of rounding is carried between threads.

use std::ffi::c_int;

use rustc_apfloat::Round;

#[link(name = "m")]
unsafe extern "C" {
    safe fn pthread_self() -> usize;
    safe fn fegetround() -> c_int;
    safe fn fesetround(direction: c_int) -> c_int;
    fn feholdexcept(saved: *mut Saved) -> c_int;
    fn fesetenv(saved: *const Saved) -> c_int;
}

pub(super) fn thread() -> usize {
    pthread_self()
}

pub(super) fn control() -> u32 {
    fegetround() as u32
}

/// POWER, RISC-V and s390x number the directions from 0.
pub(super) fn mode_of(control: u32) -> u8 {
    control as u8
}

pub(super) fn rounding_of(control: u32) -> Round {
    // RISC-V numbers downward before upward. POWER and s390x do the opposite.
    let upward = if cfg!(target_arch = "riscv64") { 3 } else { 2 };
    match control {
        1 => Round::TowardZero,
        2 | 3 if control == upward => Round::TowardPositive,
        2 | 3 => Round::TowardNegative,
        _ => Round::NearestTiesToEven,
    }
}

/// Room for a thread's `fenv_t`, which comes back when this is dropped.
#[repr(C)]
pub(super) struct Saved([u64; 8]);

impl Saved {
    /// Changes to a mode, with no trap enabled.
    pub(super) fn and_set(mode: u8) -> Self {
        let mut saved = Self([0; 8]);
        // SAFETY: no processor's `fenv_t` is larger.
        unsafe { feholdexcept(&mut saved) };
        fesetround(mode.into());
        saved
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: `feholdexcept` filled it.
        unsafe { fesetenv(self) };
    }
}
