//! Shows that no page was replaced, without any report from the kernel.
//!
//! A page that was dropped is either still missing, or has come back through a page fault. So while
//! the process has had no fault at all, pages that are present are the ones that it had.

use std::mem::MaybeUninit;
use std::ops::Range;

/// How many page faults the process has had, in all its threads and system calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PageFaults(libc::c_long);

impl PageFaults {
    pub(super) fn now() -> Option<Self> {
        let mut usage = MaybeUninit::uninit();
        // SAFETY: the call fills in the structure if it succeeds.
        let usage = unsafe {
            (libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr()) == 0)
                .then(|| usage.assume_init())?
        };
        Some(Self(usage.ru_minflt + usage.ru_majflt))
    }

    /// Whether `pages`, which were present and pinned at this count, are still the same.
    pub(super) fn leave_intact(self, pages: &Range<usize>) -> bool {
        let (page, mut present) = (rustix::param::page_size(), [0u8; 1024]);
        let most = present.len() * page;
        let is_present = |start: usize| {
            let len = most.min(pages.end - start);
            // SAFETY: the call writes a byte for each page, and `present` has room for them.
            let known = unsafe { libc::mincore(start as *mut _, len, present.as_mut_ptr()) } == 0;
            known && present[..len / page].iter().all(|state| state & 1 != 0)
        };
        pages.clone().step_by(most).all(is_present) && Self::now() == Some(self)
    }
}

#[cfg(test)]
mod tests {
    use rustix::mm::{self, Advice, MapFlags, ProtFlags};

    use super::*;

    #[test]
    fn a_dropped_page_is_noticed_before_and_after_it_comes_back() {
        let (page, rights) = (rustix::param::page_size(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the pages are this test's own.
        unsafe {
            let base =
                mm::mmap_anonymous(std::ptr::null_mut(), 3 * page, rights, MapFlags::PRIVATE);
            let base = base.unwrap().cast::<u8>();
            let pages = base.addr()..base.addr() + 3 * page;
            base.write_bytes(1, 3 * page);
            // Other tests of this process have faults too, until they end.
            let undisturbed = |_| {
                std::thread::sleep(std::time::Duration::from_millis(1));
                PageFaults::now().filter(|faults| faults.leave_intact(&pages))
            };
            let faults = (0..60_000).find_map(undisturbed).unwrap();
            mm::madvise(base.add(page).cast(), page, Advice::LinuxDontNeed).unwrap();
            assert!(!faults.leave_intact(&pages));
            base.add(page).write_volatile(2);
            assert!(!faults.leave_intact(&pages));
        }
    }
}
