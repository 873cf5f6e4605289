//! What the biased lock is built from. The loom tests compile the lock against their own version
//! of this module.

pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;

use rustix::thread::{MembarrierCommand, membarrier};

pub(super) use std::sync::{Mutex, MutexGuard};

/// How many threads can ever get the bias. One that starts later often has the id, and so the seat, of
/// one that has ended.
pub(super) const SEATS: usize = 255;
/// Half the number of entries in a row that earn a thread the bias after its first loss.
pub(super) const FIRST_STREAK: u32 = 128;

/// Whether [`heavy_fence`] works here. It is cheap to ask while the process has one thread.
pub(super) fn enable_heavy_fence() -> bool {
    membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
        && membarrier(MembarrierCommand::PrivateExpedited).is_ok()
}

/// Acts as a full fence in every thread, wherever that thread has a [`light_fence`].
pub(super) fn heavy_fence() {
    // Once it has worked, only lack of memory can make it fail.
    while membarrier(MembarrierCommand::PrivateExpedited).is_err() {
        pause();
    }
}

#[inline(always)]
pub(super) fn light_fence() {
    compiler_fence(Ordering::SeqCst);
}

/// Lets the lock's holder run, even if it shares this CPU.
pub(super) fn pause() {
    std::thread::sleep(Duration::from_micros(10));
}

/// A number that no other live thread has. A thread-local would cost a call in a shared library.
#[inline(always)]
pub(crate) fn thread_id() -> usize {
    let id: usize;
    // SAFETY: the ELF thread-local storage ABI keeps the thread's own pointer at fs:0.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) id, options(nostack, pure, readonly, preserves_flags));
    }
    // SAFETY: reading the thread pointer has no effect.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) id, options(nostack, pure, nomem, preserves_flags));
    }
    // SAFETY: the call has no precondition.
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    unsafe {
        id = libc::pthread_self() as usize;
    }
    id
}
