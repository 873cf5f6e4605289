//! Keeps a panic from unwinding out of the engine, which would free buffers that are in flight.

/// Ends the process if it is dropped before it is [passed](Self::pass). It costs no instruction otherwise.
pub(super) struct AbortOnPanic;

impl AbortOnPanic {
    #[inline(always)]
    pub(super) fn pass(self) {
        std::mem::forget(self);
    }
}

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        std::process::abort();
    }
}

/// Runs the program's code inside a wait. Unwinding out of that would free buffers that are in flight.
pub(crate) fn without_unwinding<T>(code: impl FnOnce() -> T) -> T {
    let guard = AbortOnPanic;
    let result = code();
    guard.pass();
    result
}
