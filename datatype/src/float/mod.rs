//! The floating-point environment, which belongs to the program and differs between its threads.
//!
//! A reduction rounds as the thread that started it did at the time. That thread takes the reduction's
//! exceptions if it does the work itself. Any other thread takes no trap, and keeps its own flags.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(not(any(target_arch = "aarch64", target_arch = "x86_64")), path = "fenv.rs")]
mod registers;

/// The calling thread's direction of rounding, for arithmetic that is done in software.
#[inline]
pub(crate) fn current_rounding() -> rustc_apfloat::Round {
    registers::rounding_of(registers::control())
}

/// The settings that decide an operation's result: the direction of rounding, what becomes of
/// subnormal numbers, and the x87's precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(pub u8);

impl FloatMode {
    /// The calling thread's.
    pub fn current() -> Self {
        Self(registers::mode_of(registers::control()))
    }

    /// Runs `work` in this mode with no trap enabled, and leaves the thread's settings and flags as they were.
    pub fn run_quietly<T>(self, work: impl FnOnce() -> T) -> T {
        let _saved = registers::Saved::and_set(self.0);
        out_of_line(work)
    }
}

/// The compiler knows nothing of the environment, so inlined arithmetic could move across a change of it.
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    std::hint::black_box(std::hint::black_box(work)())
}

/// The thread that started a reduction, and its floating-point mode at the time. The default is no
/// thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatCaller {
    thread: usize,
    control: u32,
}

impl FloatCaller {
    /// The calling thread.
    #[inline(always)]
    pub fn current() -> Self {
        Self { thread: registers::thread(), control: registers::control() }
    }

    /// Does arithmetic on this caller's behalf.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        if self == Self::current() {
            work()
        } else {
            FloatMode(registers::mode_of(self.control)).run_quietly(work)
        }
    }
}
