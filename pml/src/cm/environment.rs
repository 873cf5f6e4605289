//! Sets the environment variables by which providers take their settings.
//!
//! `setenv` may free the array that another thread's `getenv` is reading, and a program cannot know
//! that starting MPI would call it. So the array is replaced by a longer copy, and nothing is freed.

use std::env;
use std::ffi::{CString, c_char};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

/// Sets a variable that the user has not. Returns whether it now has this value.
pub(super) fn suggest(name: &str, value: &str) -> bool {
    let entry = CString::new(format!("{name}={value}")).expect("neither has a zero byte");
    // SAFETY: the variable is aligned and lives for ever. Only `setenv` and its kin write it otherwise,
    // and their callers have promised that nobody looks at the environment meanwhile.
    let array = unsafe { AtomicPtr::from_ptr(&raw mut environ) };
    loop {
        let old = array.load(Acquire);
        if let Some(set) = env::var_os(name) {
            return set == value;
        }
        let mut entries = Vec::new();
        // SAFETY: the array is null or ends with a null entry, and stays for the same reason.
        while let Some(&next) = unsafe { old.wrapping_add(entries.len()).as_ref() }
            && !next.is_null()
        {
            entries.push(next);
        }
        entries.extend([entry.as_ptr().cast_mut(), null_mut()]);
        // Several ranks may be starting in this process.
        if array.compare_exchange(old, entries.as_mut_ptr(), AcqRel, Acquire).is_ok() {
            KEPT.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(Kept(entries, entry));
            return true;
        }
    }
}

/// Keeps old arrays within reach, or a leak checker would report them.
static KEPT: std::sync::Mutex<Vec<Kept>> = std::sync::Mutex::new(Vec::new());

#[expect(dead_code, reason = "it only owns them")]
struct Kept(Vec<*mut c_char>, CString);

// SAFETY: nothing follows the pointers.
unsafe impl Send for Kept {}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_reader_of_the_environment_is_not_disturbed() {
        let entries = |array: *mut *mut c_char| {
            // SAFETY: the array ends with a null entry, and that it stays is what is being tested.
            let all = (0..).map(|at| unsafe { *array.add(at) }).take_while(|next| !next.is_null());
            // SAFETY: each entry is a C string.
            all.map(|entry| unsafe { CStr::from_ptr(entry) }.to_owned()).collect::<Vec<_>>()
        };
        assert!(suggest("IRONRAIL_TEST_SUGGESTED", "first"));
        // SAFETY: no other test sets a variable.
        let held = unsafe { environ };
        let before = entries(held);
        for number in 0..100 {
            assert!(suggest(&format!("IRONRAIL_TEST_SUGGESTED_{number}"), "1"));
        }
        assert_eq!(entries(held), before);
        assert_eq!(env::var("IRONRAIL_TEST_SUGGESTED_99").as_deref(), Ok("1"));
        assert!(suggest("IRONRAIL_TEST_SUGGESTED", "first"));
        assert!(!suggest("IRONRAIL_TEST_SUGGESTED", "second"));
    }
}
