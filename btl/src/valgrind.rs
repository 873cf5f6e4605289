//! Tells Valgrind's Memcheck what it cannot see. Outside Valgrind, a request is a few instructions
//! that change nothing.

// The numbers of Valgrind's client requests, which never change.
const RUNNING_ON_VALGRIND: usize = 0x1001;
const CHANGE_ERROR_DISABLEMENT: usize = 0x1801;
const MAKE_DEFINED_IF_ADDRESSABLE: usize = 0x4d43_000b;

/// Returns Valgrind's answer, or 0 without it.
#[inline(always)]
fn request(number: usize, first: usize, second: usize) -> usize {
    let words = [number, first, second, 0, 0, 0];
    let mut answer = 0;
    // SAFETY: the rotations add up to whole turns, and the last instruction changes nothing.
    // Valgrind knows the sequence, reads `words`, and changes only its own records.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), inout("rdx") answer, options(nostack),
        );
    }
    // SAFETY: likewise.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") words.as_ptr(), inout("x3") answer, options(nostack),
        );
    }
    let _ = (words, &mut answer);
    answer
}

/// Whether this process runs under Valgrind.
pub fn is_running() -> bool {
    request(RUNNING_ON_VALGRIND, 0, 0) != 0
}

/// For memory that another process or an adapter writes. What is not allocated stays so.
#[inline]
pub fn mark_defined(address: usize, len: usize) {
    request(MAKE_DEFINED_IF_ADDRESSABLE, address, len);
}

/// Runs a system call whose arguments may rightly be undefined, such as the padding in a program's data.
#[inline]
pub fn unchecked<T>(call: impl FnOnce() -> T) -> T {
    request(CHANGE_ERROR_DISABLEMENT, 1, 0);
    let result = call();
    request(CHANGE_ERROR_DISABLEMENT, usize::MAX, 0);
    result
}
