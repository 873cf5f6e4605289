//! Hears, through userfaultfd, of changes to the pages behind watched addresses.
//!
//! ```text
//!   any thread                    monitor thread                  a cache
//!   munmap, madvise, mremap --->  sets `reading`
//!   (waits in the kernel)   <---  reads the event
//!                                 logs the range, clears it --->  reads the log before each lookup
//! ```
//!
//! Ranges are registered for write protection, which is never turned on, so no access faults. The
//! thread that waits may hold the allocator's lock, so the monitor never allocates.
//!
//! There is one monitor in a process, and it never stops: a mapping can belong to only one
//! userfaultfd, and while a forked child holds the descriptor, closing it would not end the events,
//! so the next `munmap` would wait for ever.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::{ptr, thread};

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

use super::mappings::{Backing, Mapping, Mappings};

// From <linux/userfaultfd.h>. Each request's structure is a row of 64-bit words.
const USER_MODE_ONLY: i32 = 1;
const API_VERSION: u64 = 0xaa;
const FEATURES_REMAP_REMOVE_UNMAP: u64 = 1 << 2 | 1 << 3 | 1 << 6;
const API: u32 = 0x3f;
const REGISTER: u32 = 0x00;
const REGISTER_MODE_WP: u64 = 2;
const WRITEPROTECT: u32 = 0x06;
const WRITEPROTECT_MODE_DONTWAKE: u64 = 2;
const COPY: u32 = 0x03;
const ZEROPAGE: u32 = 0x04;
const ZEROPAGE_MODE_DONTWAKE: u64 = 1;
const EVENT_REMAP: u8 = 0x14;
const MADV_GUARD_INSTALL: i32 = 102;

/// A reader that falls further behind forgets everything.
const LOG_LEN: usize = 1024;
const WRITABLE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
const EVERYTHING: Range<usize> = 0..usize::MAX;

pub(super) struct MemoryMonitor {
    descriptor: OwnedFd,
    process: u32,
    /// A watched page that is never unmapped.
    sentinel: usize,
    /// A page that cannot be read.
    unreadable: usize,
    /// Set from before an event is read, which lets its cause go on, until it is logged.
    reading: AtomicBool,
    /// Whether the kernel has guard regions, and installs one without a report.
    misses_guards: AtomicBool,
    /// Held while writing to the log, and never across anything that could wait for the thread.
    logging: Mutex<()>,
    logged: AtomicUsize,
    log: [[AtomicUsize; 2]; LOG_LEN],
}

impl MemoryMonitor {
    /// The process's monitor, or why there is none.
    pub(super) fn get() -> Result<Arc<Self>, String> {
        static MONITOR: OnceLock<Result<Arc<MemoryMonitor>, String>> = OnceLock::new();
        if crate::valgrind::is_running() {
            return Err("Valgrind does not know userfaultfd".into());
        }
        let start = || Self::start().map_err(|error| format!("userfaultfd: {error}"));
        let monitor = MONITOR.get_or_init(start).clone()?;
        match monitor.process == std::process::id() {
            true => Ok(monitor),
            false => Err("the monitor stayed with the parent process".into()),
        }
    }

    fn start() -> io::Result<Arc<Self>> {
        let open = |flags: i32| {
            let flags = flags | libc::O_CLOEXEC | libc::O_NONBLOCK;
            // SAFETY: the call takes no pointers, and a descriptor that it returns is new.
            unsafe {
                match libc::syscall(libc::SYS_userfaultfd, flags) {
                    -1 => Err(io::Error::last_os_error()),
                    raw => Ok(OwnedFd::from_raw_fd(raw as i32)),
                }
            }
        };
        let monitor = Arc::new(Self {
            // Kernels before 5.11 do not know the flag.
            descriptor: open(USER_MODE_ONLY).or_else(|_| open(0))?,
            process: std::process::id(),
            sentinel: map(rustix::param::page_size(), WRITABLE)?,
            unreadable: map(rustix::param::page_size(), ProtFlags::empty())?,
            reading: AtomicBool::new(false),
            misses_guards: AtomicBool::new(false),
            logging: Mutex::new(()),
            logged: AtomicUsize::new(0),
            log: [const { [const { AtomicUsize::new(0) }; 2] }; LOG_LEN],
        });
        monitor.request(API, [API_VERSION, FEATURES_REMAP_REMOVE_UNMAP, 0])?;

        // A handler that ran on the thread could unmap memory, and so wait for itself.
        let (theirs, builder) = (monitor.clone(), thread::Builder::new());
        let started = Arc::new(std::sync::Barrier::new(2));
        let signal = started.clone();
        crate::with_signals_blocked(|| {
            builder.name("ironrail-memory".into()).spawn(move || {
                signal.wait();
                theirs.listen();
            })
        })?;
        // A thread allocates as it starts, so nothing is watched before then.
        started.wait();
        let sentinel = monitor.sentinel..monitor.sentinel + rustix::param::page_size();
        monitor
            .register(sentinel)
            .map_err(|error| io::Error::other(format!("no write protection: {error}")))?;
        monitor.self_test()?;
        Ok(monitor)
    }

    /// Checks that each kind of change is reported.
    fn self_test(&self) -> io::Result<()> {
        let page = rustix::param::page_size();
        let start = map(3 * page, WRITABLE)?;
        self.register(start..start + 3 * page)?;
        let at = |index: usize| (start + index * page) as *mut libc::c_void;
        let mut cursor = self.cursor();
        let mut expect = |index: usize, what: &str| {
            let (mut heard, wanted) = (false, at(index) as usize);
            let settled = self.changes(&mut cursor, |range| heard |= range.start == wanted);
            match heard && settled {
                true => Ok(()),
                false => Err(io::Error::other(format!("{what} went unreported"))),
            }
        };
        // SAFETY: the three pages are this function's own, and only this thread uses them.
        unsafe {
            at(0).write_bytes(1, 1);
            let is_intact = self.is_one_mapping(&(start..start + 3 * page), Backing::Anonymous);
            mm::madvise(at(0), page, Advice::LinuxDontNeed)?;
            expect(0, "madvise")?;
            if libc::madvise(at(0), page, MADV_GUARD_INSTALL) == 0 {
                self.misses_guards.store(expect(0, "a guard").is_err(), SeqCst);
            }
            mm::mremap_fixed(at(2), page, page, MremapFlags::MAYMOVE, at(1))?;
            expect(2, "mremap")?;
            mm::munmap(at(0), 2 * page)?;
            expect(0, "munmap")?;
            is_intact.then_some(()).ok_or(io::Error::other("watched memory cannot be recognised"))
        }
    }

    fn listen(&self) {
        let fd = self.descriptor.as_raw_fd();
        let mut wanted = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // If the program closes the descriptor, `changes` fails too, and nothing is trusted again.
        while wanted.revents & (libc::POLLNVAL | libc::POLLERR) == 0 {
            // SAFETY: `wanted` is one valid entry.
            unsafe { libc::poll(&mut wanted, 1, -1) };
            self.reading.store(true, SeqCst);
            let mut message = [0u64; 4];
            if rustix::io::read(&self.descriptor, bytemuck::bytes_of_mut(&mut message)) == Ok(32) {
                let [_, first, second, len] = message.map(|word| word as usize);
                if message[0].to_ne_bytes()[0] == EVENT_REMAP {
                    self.record(first..first + len);
                    self.record(second..second + len);
                } else {
                    self.record(first..second);
                }
            }
            self.reading.store(false, SeqCst);
        }
    }

    fn record(&self, range: Range<usize>) {
        let _held = self.logging.lock();
        let [start, end] = &self.log[self.logged.load(SeqCst) % LOG_LEN];
        start.store(range.start, SeqCst);
        end.store(range.end, SeqCst);
        self.logged.fetch_add(1, SeqCst);
    }

    pub(super) fn misses_guards(&self) -> bool {
        self.misses_guards.load(SeqCst)
    }

    /// The present end of the log.
    pub(super) fn cursor(&self) -> usize {
        self.logged.load(SeqCst)
    }

    /// Gives each range that changed since `cursor`. Returns false if a change is still under way:
    /// another thread may already have been given the addresses that it freed.
    pub(super) fn changes(
        &self,
        cursor: &mut usize,
        mut changed: impl FnMut(Range<usize>),
    ) -> bool {
        // This does nothing, but is refused from the start of a change until its event is read.
        let page = rustix::param::page_size() as u64;
        let nothing = [self.sentinel as u64, page, WRITEPROTECT_MODE_DONTWAKE];
        let settled = self.request(WRITEPROTECT, nothing).is_ok();
        while self.reading.load(SeqCst) {
            thread::yield_now();
        }
        let (first, end) = (*cursor, self.cursor());
        for index in (first..end).take(LOG_LEN) {
            let [start, end] = &self.log[index % LOG_LEN];
            changed(start.load(SeqCst)..end.load(SeqCst));
        }
        if self.cursor() - first >= LOG_LEN {
            changed(EVERYTHING);
        }
        *cursor = end;
        settled
    }

    /// Whether a range is known to lie in one mapping that has a userfaultfd, which may be the program's own.
    fn lies_under_watcher(&self, range: &Range<usize>, backing: Backing) -> bool {
        // The kernel looks for one, and then fails to read the source, or finds less than a huge page.
        let copy = [range.start, self.unreadable, range.len(), 0, 0].map(|word| word as u64);
        match self.request(COPY, copy).err().and_then(|error| error.raw_os_error()) {
            Some(libc::EINVAL) => backing == Backing::Huge,
            failure => matches!(failure, Some(libc::EFAULT | libc::EEXIST)),
        }
    }

    pub(super) fn has_watcher(&self, Mapping { range, backing, .. }: &Mapping) -> bool {
        self.lies_under_watcher(&(range.start..range.start + rustix::param::page_size()), *backing)
    }

    /// Whether a range lies in one mapping of ordinary pages that this monitor watches.
    pub(super) fn watches(&self, range: &Range<usize>) -> bool {
        // The second request fails if the watcher is another.
        self.lies_under_watcher(range, Backing::Anonymous) && self.register(range.clone()).is_ok()
    }

    /// Whether `range`, whose first page should be present, still lies in one watched mapping. One
    /// that was put in its place without a report is not watched. The cost does not grow with the range.
    pub(super) fn is_one_mapping(&self, range: &Range<usize>, backing: Backing) -> bool {
        // The kernel looks for such a mapping, and then stops at the first page that is present, or refuses
        // huge ones.
        let expected = if backing == Backing::Huge { libc::EINVAL } else { libc::EEXIST };
        let zeros = [range.start as u64, range.len() as u64, ZEROPAGE_MODE_DONTWAKE, 0];
        self.request(ZEROPAGE, zeros).is_err_and(|error| error.raw_os_error() == Some(expected))
    }

    /// Watches a whole mapping, and whatever another thread has mapped beside it meanwhile. It may add to the log.
    pub(super) fn watch(&self, mappings: &Mappings, mapping: &Mapping) -> bool {
        if self.has_watcher(mapping) {
            // The request fails if the watcher is another.
            return self.register(mapping.range.clone()).is_ok();
        }
        let with_holes = mappings.with_holes(&mapping.range);
        // What was cached at these addresses is gone, and would soon pass for watched again.
        self.record(with_holes.clone());
        [with_holes, mapping.range.clone()].into_iter().any(|range| self.register(range).is_ok())
    }

    fn register(&self, range: Range<usize>) -> io::Result<()> {
        self.request(REGISTER, [range.start as u64, range.len() as u64, REGISTER_MODE_WP, 0])
    }

    fn request<const WORDS: usize>(&self, number: u32, mut words: [u64; WORDS]) -> io::Result<()> {
        let request = libc::_IOWR::<[u64; WORDS]>(API_VERSION as u32, number);
        // SAFETY: the request's code holds the size of `words`, and none used here changes what memory reads as.
        match unsafe { libc::ioctl(self.descriptor.as_raw_fd(), request, words.as_mut_ptr()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn map(len: usize, rights: ProtFlags) -> io::Result<usize> {
    // SAFETY: a new anonymous mapping overlaps nothing.
    Ok(unsafe { mm::mmap_anonymous(ptr::null_mut(), len, rights, MapFlags::PRIVATE) }? as usize)
}

#[cfg(test)]
mod tests {
    use super::super::watches::Watches;
    use super::*;

    #[test]
    #[ignore = "needs userfaultfd"]
    fn what_is_not_reported_is_not_taken_for_watched() {
        let (monitor, page) = (MemoryMonitor::get().unwrap(), rustix::param::page_size());
        let start = map(4 * page, WRITABLE).unwrap();
        let (range, at) =
            (start..start + 4 * page, |index: usize| (start + index * page) as *mut _);
        let (mut watches, plain) = (Watches::default(), Backing::Anonymous);
        // SAFETY: the pages are this test's own.
        unsafe {
            (start as *mut u8).write_bytes(1, 4 * page);
            watches.watch(&monitor, &range).unwrap();
            assert!(monitor.watches(&range) && monitor.is_one_mapping(&range, plain));

            let (mut cursor, mut heard) = (monitor.cursor(), false);
            let has_guards = libc::madvise(at(3), page, MADV_GUARD_INSTALL) == 0;
            monitor.changes(&mut cursor, |changed| heard |= changed.start == start + 3 * page);
            assert_eq!(monitor.misses_guards(), has_guards && !heard);

            let segment = libc::shmget(libc::IPC_PRIVATE, page, 0o600);
            assert_eq!(libc::shmat(segment, at(1), libc::SHM_REMAP), at(1));
            libc::shmctl(segment, libc::IPC_RMID, ptr::null_mut());
            assert!(
                !monitor.is_one_mapping(&range, plain) && watches.watch(&monitor, &range).is_err()
            );
            assert!(!monitor.lies_under_watcher(&(start + page..start + 2 * page), plain));
        }
        // It stands for a program with a userfaultfd of its own.
        assert!(watches.watch(&MemoryMonitor::start().unwrap(), &(start..start + page)).is_err());
    }
}
