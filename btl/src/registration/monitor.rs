//! Hears, through userfaultfd, of every change to the pages behind watched addresses.
//!
//! ```text
//!   any thread                    monitor thread                  a cache
//!   munmap, madvise, mremap --->  sets `reading`
//!   (waits in the kernel)   <---  reads the event
//!                                 logs the range, clears it --->  reads the log before each lookup
//! ```
//!
//! Ranges are registered for write protection, which is never turned on, so no access faults. The
//! thread that waits may hold the allocator's lock, so the monitor neither allocates nor locks.
//!
//! There is one monitor in a process, and it never stops: a mapping can belong to only one
//! userfaultfd, and while a forked child holds the descriptor, closing it would not end the events,
//! so the next `munmap` would wait for ever.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::{ptr, thread};

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

// From <linux/userfaultfd.h>. Each request's structure is a row of 64-bit words.
const USER_MODE_ONLY: i32 = 1;
const API_VERSION: u64 = 0xaa;
const FEATURES_REMAP_REMOVE_UNMAP: u64 = 1 << 2 | 1 << 3 | 1 << 6;
const API: u32 = 0x3f;
const REGISTER: u32 = 0x00;
const REGISTER_MODE_WP: u64 = 2;
const WRITEPROTECT: u32 = 0x06;
const WRITEPROTECT_MODE_DONTWAKE: u64 = 2;
const EVENT_REMAP: u8 = 0x14;

/// A reader that falls further behind forgets everything.
const LOG_LEN: usize = 1024;
const EVERYTHING: Range<usize> = 0..usize::MAX;

pub(super) struct Monitor {
    descriptor: OwnedFd,
    process: u32,
    /// A watched page that is never unmapped.
    sentinel: usize,
    /// Set from before an event is read, which lets its cause go on, until it is logged.
    reading: AtomicBool,
    logged: AtomicUsize,
    log: [[AtomicUsize; 2]; LOG_LEN],
}

impl Monitor {
    /// The process's monitor, or why there is none.
    pub(super) fn get() -> Result<Arc<Self>, String> {
        static MONITOR: OnceLock<Result<Arc<Monitor>, String>> = OnceLock::new();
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
            sentinel: map(rustix::param::page_size())?,
            reading: AtomicBool::new(false),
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
        monitor.register(monitor.sentinel..monitor.sentinel + rustix::param::page_size())?;
        monitor.prove()?;
        Ok(monitor)
    }

    /// Checks that each kind of change is reported.
    fn prove(&self) -> io::Result<()> {
        let page = rustix::param::page_size();
        let start = map(3 * page)?;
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
        // SAFETY: the three pages are this function's own, and are never read or written.
        unsafe {
            mm::madvise(at(0), page, Advice::LinuxDontNeed)?;
            expect(0, "madvise")?;
            mm::mremap_fixed(at(2), page, page, MremapFlags::MAYMOVE, at(1))?;
            expect(2, "mremap")?;
            mm::munmap(at(0), 2 * page)?;
            expect(0, "munmap")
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
                // The place that a mapping moves to is reported as unmapped, if it was watched.
                let end = match message[0].to_ne_bytes()[0] {
                    EVENT_REMAP => message[1] + message[3],
                    _ => message[2],
                };
                let entry = &self.log[self.logged.load(SeqCst) % LOG_LEN];
                entry[0].store(message[1] as usize, SeqCst);
                entry[1].store(end as usize, SeqCst);
                self.logged.fetch_add(1, SeqCst);
            }
            self.reading.store(false, SeqCst);
        }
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

    /// Watches `range`, or returns false. Only private, anonymous memory qualifies: the pages of a
    /// file can be replaced from outside the process. Whole mappings are registered, since a part
    /// would be split off, and `mremap` refuses a range that spans a split.
    pub(super) fn watch(&self, range: Range<usize>) -> bool {
        let Ok(maps) = File::open("/proc/self/maps") else {
            return false;
        };
        let mut covered = range.start;
        for line in BufReader::new(maps).split(b'\n').map_while(Result::ok) {
            let Some((mapping, anonymous)) = parse_mapping(&String::from_utf8_lossy(&line)) else {
                return false;
            };
            if mapping.end <= covered {
                continue;
            }
            if mapping.start > covered || !anonymous || self.register(mapping.clone()).is_err() {
                return false;
            }
            covered = mapping.end;
            if covered >= range.end {
                return true;
            }
        }
        false
    }

    fn register(&self, range: Range<usize>) -> io::Result<()> {
        self.request(REGISTER, [range.start as u64, range.len() as u64, REGISTER_MODE_WP, 0])
    }

    fn request<const WORDS: usize>(&self, number: u32, mut words: [u64; WORDS]) -> io::Result<()> {
        let request = libc::_IOWR::<[u64; WORDS]>(API_VERSION as u32, number);
        // SAFETY: the request's code holds the size of `words`, and none used here changes memory.
        match unsafe { libc::ioctl(self.descriptor.as_raw_fd(), request, words.as_mut_ptr()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// The addresses in a line of `/proc/self/maps`, and whether they are private, anonymous and writable.
fn parse_mapping(line: &str) -> Option<(Range<usize>, bool)> {
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let address = |text| usize::from_str_radix(text, 16).ok();
    let (rights, inode) = (fields.next()?, fields.nth(2)?);
    let anonymous = rights.starts_with("rw") && rights.ends_with('p') && inode == "0";
    Some((address(start)?..address(end)?, anonymous))
}

fn map(len: usize) -> io::Result<usize> {
    let rights = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a new anonymous mapping overlaps nothing.
    Ok(unsafe { mm::mmap_anonymous(ptr::null_mut(), len, rights, MapFlags::PRIVATE) }? as usize)
}
