//! Registrations of the user's memory, for all the ports of a rank.
//!
//! One that is no longer used stays pinned for the next message, but only while the [`monitor`]
//! watches its addresses: otherwise the adapter could be left with pages that the program has
//! since replaced. Half of a locked-memory limit is left to the ports' own buffers and queues.
//!
//! | what can change the pages behind an address | why no stale registration is used |
//! |---|---|
//! | `munmap`, `mmap` with `MAP_FIXED`, `brk` | reported by userfaultfd |
//! | `mremap` from or onto the range, also with `MREMAP_DONTUNMAP` | reported |
//! | `MADV_DONTNEED`, `MADV_DONTNEED_LOCKED`, `MADV_FREE` | reported |
//! | any of these by a raw system call, `process_madvise` or io_uring | reported, by the kernel itself |
//! | `shmat` with `SHM_REMAP`, and `shmdt` after it | not reported, but each lookup checks that the mapping is still watched |
//! | `MADV_GUARD_INSTALL` (Linux 6.13) | not reported; on such kernels each lookup checks [`page_faults`], unless `mpi_leave_pinned` is true |
//! | truncation, hole punching, `MADV_REMOVE`, `remap_file_pages`, copy-on-write of a file | shared and file-backed memory is not cached |
//! | any of these to private, anonymous hugetlb memory | the same; no program has a descriptor of the file behind it |
//! | the first write to the zero page, or to a page that `fork` or KSM shares | pages are pinned for writing, which unshares them first; read-only memory is not cached |
//! | a later `fork`, also with `MADV_WIPEONFORK` or `MADV_DONTFORK` | the parent keeps pinned pages, and the child has no cache |
//! | swapping, `MADV_PAGEOUT`, migration, compaction, KSM, `MADV_COLLAPSE`, `UFFDIO_MOVE` | the kernel leaves pinned pages in place |
//! | the program's own userfaultfd | a mapping that has one cannot be watched, and is not cached |
//!
//! One sequence escapes where faults are not counted: `shmat` over cached pages, `shmdt`, and then the
//! old mapping grows back into the hole by `mremap` or `brk`, all between two lookups.

mod limit;
mod mappings;
mod monitor;
mod overlaps;
mod page_faults;
mod watches;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_mca::Scope;
use ironrail_verbs::{Access, LocalKey, MemoryRegion, ProtectionDomain, RemoteKey};
use rustc_hash::FxHashMap;

pub use self::limit::raise as locked_memory_limit;
use self::monitor::MemoryMonitor;
use self::overlaps::Overlaps;
use self::page_faults::PageFaults;
use self::watches::{Part, Parts, Unwatched, Watches};
use ironrail_rte::warn;

/// Regions past this many push out those that have been idle longest.
const MAX_REGIONS: usize = 4096;
/// Regions that a lookup tries, going down from the wanted address.
const CANDIDATES: usize = 16;

/// `mpi_leave_pinned`; `None` is auto.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LeavePinned(Option<bool>);

impl LeavePinned {
    pub(crate) fn resolve(scope: &mut Scope<'_>) -> Self {
        let choices = [("auto", None), ("-1", None), ("true", Some(true)), ("false", Some(false))];
        let help = "Keep buffers registered with the adapter between messages, where that is safe; true also warns where it is not, and promises that the buffers have no guard regions";
        Self(scope.choice("leave_pinned", None, &choices).level(4).help(help).get())
    }
}

/// A port's number among the users of a cache, and the local key of one of its regions.
type RegionId = (usize, u32);

struct CacheEntry {
    region: MemoryRegion,
    pages: Range<usize>,
    access: Access,
    users: u32,
    last_used: u64,
    /// Whether lookups may find it.
    cached: bool,
    /// Its pages, by watched mapping.
    parts: Parts,
    /// The process's page faults when it was registered, if the cache counts them.
    faults: Option<PageFaults>,
}

pub(crate) struct Cache {
    monitor: Option<Arc<MemoryMonitor>>,
    cursor: usize,
    watches: Watches,
    entries: FxHashMap<RegionId, CacheEntry>,
    /// The cached entries, by port, first address and local key.
    index: BTreeMap<(usize, usize, u32), usize>,
    /// The same, by their pages.
    overlaps: Overlaps,
    /// The cached entries that have no user, by when they were last used.
    idle: BTreeMap<u64, RegionId>,
    pinned: usize,
    limit: Option<usize>,
    clock: u64,
    counts_faults: bool,
    warn_of_unwatched: bool,
    warn_of_limit: bool,
    /// Why there is no monitor, until the user has been told.
    warn_of_no_monitor: Option<String>,
}

/// The cache of a rank. Clones share it.
#[derive(Clone)]
pub(crate) struct SharedCache(Arc<Mutex<Cache>>);

impl SharedCache {
    pub(crate) fn new(LeavePinned(wanted): LeavePinned) -> Self {
        let monitor = (wanted != Some(false)).then(MemoryMonitor::get);
        if let (Some(true), Some(Err(why))) = (wanted, &monitor) {
            warn(&format!(
                "mpi_leave_pinned has no effect, because unmapped memory would go unnoticed \
                 ({why}); allow the userfaultfd system call, or set it to auto"
            ));
        }
        let is_news = wanted.is_none() && !crate::valgrind::is_running();
        let warn_of_no_monitor = monitor.clone().and_then(Result::err).filter(|_| is_news);
        let monitor = monitor.and_then(Result::ok);
        Self(Arc::new(Mutex::new(Cache {
            cursor: monitor.as_ref().map_or(0, |monitor| monitor.cursor()),
            counts_faults: wanted.is_none()
                && monitor.as_ref().is_some_and(|monitor| monitor.misses_guards()),
            monitor,
            entries: FxHashMap::default(),
            index: BTreeMap::new(),
            watches: Watches::default(),
            overlaps: Overlaps::default(),
            idle: BTreeMap::new(),
            pinned: 0,
            limit: limit::raise(),
            clock: 0,
            warn_of_unwatched: wanted == Some(true),
            warn_of_limit: true,
            warn_of_no_monitor,
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs something that pins memory, evicting idle regions for as long as it meets the limit.
    pub(crate) fn retry_with_eviction<T>(
        &self,
        mut pin: impl FnMut() -> ironrail_verbs::Result<T>,
    ) -> ironrail_verbs::Result<T> {
        loop {
            match pin() {
                Err(ironrail_verbs::Error::LockedMemory { .. }) if self.lock().evict() => {}
                result => return result,
            }
        }
    }
}

impl Cache {
    /// The locked-memory limit, if one binds this process.
    pub(crate) fn limit(&self) -> Option<usize> {
        self.limit
    }

    /// Whether registrations are kept for the next message at all.
    pub(crate) fn is_caching(&self) -> bool {
        self.monitor.is_some()
    }

    /// Finds or makes a region of `port` that covers `bytes`.
    ///
    /// # Safety
    /// As for [`MemoryRegion::new`], until the matching [`release`](Self::release).
    pub(crate) unsafe fn acquire(
        &mut self,
        port: usize,
        domain: &ProtectionDomain,
        bytes: Range<usize>,
        access: Access,
    ) -> Result<(LocalKey, RemoteKey), String> {
        let page = rustix::param::page_size();
        let pages = bytes.start / page * page..bytes.end.next_multiple_of(page);
        let mut cached = self.invalidate_changed();
        if cached && let Some(entry) = self.find(port, &pages, access) {
            let (keys, last_used) =
                ((entry.region.local_key(), entry.region.remote_key()), entry.last_used);
            entry.users += 1;
            self.idle.remove(&last_used);
            return Ok(keys);
        }
        self.make_room(pages.len())?;
        // Watching comes first, so that no change can fall between the two.
        let monitor = self.monitor.as_ref().filter(|_| cached);
        let watched = monitor.map(|monitor| self.watches.watch(monitor, &pages));
        // A window stays registered for as long as it lives, so it loses nothing.
        let is_window = access.contains(Access::REMOTE_READ)
            && access.intersects(Access::REMOTE_WRITE | Access::REMOTE_ATOMIC);
        if !is_window {
            self.explain_no_caching(matches!(watched, Some(Err(Unwatched::Unfit))));
        }
        let parts = watched.and_then(Result::ok);
        cached = parts.is_some() && self.invalidate_changed();
        // A page that was pinned only for reading may be replaced at its first write.
        let writable = access | Access::LOCAL_WRITE;
        // SAFETY: the caller vouches for the bytes. The rest of their pages, and all of them after release,
        // are named by no request.
        let (region, access) = match cached.then(|| unsafe { self.pin(domain, &pages, writable) }) {
            Some(Ok(region)) => (region, writable),
            // `mprotect` is not reported, so a watched mapping may have become read-only.
            _ => {
                cached = false;
                // SAFETY: likewise.
                (unsafe { self.pin(domain, &bytes, access) }?, access)
            }
        };
        let keys = (region.local_key(), region.remote_key());
        if cached {
            self.index.insert((port, pages.start, keys.0.0), pages.end);
            self.overlaps.insert(&pages, (port, keys.0.0));
        }
        self.pinned += pages.len();
        let (parts, faults) =
            (parts.unwrap_or_default(), self.counts_faults.then(PageFaults::now).flatten());
        let entry =
            CacheEntry { region, pages, access, users: 1, last_used: 0, cached, parts, faults };
        self.entries.insert((port, keys.0.0), entry);
        Ok(keys)
    }

    /// # Safety
    /// As for [`MemoryRegion::new`].
    unsafe fn pin(
        &mut self,
        domain: &ProtectionDomain,
        span: &Range<usize>,
        access: Access,
    ) -> Result<MemoryRegion, String> {
        loop {
            // SAFETY: the caller's promise is passed on.
            match unsafe { MemoryRegion::new(domain, span.start as _, span.len(), access) } {
                Err(ironrail_verbs::Error::LockedMemory { limit, .. }) => {
                    if !self.evict() {
                        return Err(self.refuse(limit as usize));
                    }
                }
                made => return made.map_err(|error| error.to_string()),
            }
        }
    }

    /// Says, once for each cause, why a buffer's registration is not kept.
    fn explain_no_caching(&mut self, is_unfit: bool) {
        if let Some(why) = self.warn_of_no_monitor.take() {
            ironrail_rte::warn_once(
                "registration cache",
                &format!(
                    "the registration cache is off, so long messages are slower ({why}); it needs Linux 5.7 \
                 (6.10 on Arm) and the userfaultfd system call, or set mpi_leave_pinned to false"
                ),
            );
        }
        if is_unfit && std::mem::take(&mut self.warn_of_unwatched) {
            warn(
                "mpi_leave_pinned does not apply to a buffer in shared, read-only or \
                 file-backed memory; allocate it with malloc, or set mpi_leave_pinned to auto",
            );
        }
    }

    pub(crate) fn release(&mut self, port: usize, key: LocalKey) {
        let Some(entry) = self.entries.get_mut(&(port, key.0)) else {
            return;
        };
        self.clock += 1;
        entry.last_used = self.clock;
        entry.users -= 1;
        match (entry.users, entry.cached) {
            (0, true) => _ = self.idle.insert(self.clock, (port, key.0)),
            (0, false) => self.invalidate((port, key.0)),
            _ => {}
        }
    }

    /// Ends every registration of a port.
    pub(crate) fn close(&mut self, port: usize) {
        self.index.retain(|&(owner, ..), _| owner != port);
        self.idle.retain(|_, &mut (owner, _)| owner != port);
        for (name, entry) in self.entries.extract_if(|&(owner, _), _| owner == port) {
            self.overlaps.remove(&entry.pages, name);
            self.pinned -= entry.pages.len();
        }
    }

    /// Unpins what the program has unmapped. Returns whether the rest can be trusted now.
    pub(crate) fn invalidate_changed(&mut self) -> bool {
        let Some(monitor) = &self.monitor else {
            return false;
        };
        let mut stale = Vec::new();
        let settled = monitor.changes(&mut self.cursor, |changed| {
            self.watches.forget(&changed);
            stale.extend(self.overlaps.find(changed));
        });
        stale.into_iter().for_each(|name| self.invalidate(name));
        settled
    }

    fn find(
        &mut self,
        port: usize,
        pages: &Range<usize>,
        access: Access,
    ) -> Option<&mut CacheEntry> {
        let below = self.index.range((port, 0, 0)..=(port, pages.start, u32::MAX));
        let (&(_, _, key), _) = below.rev().take(CANDIDATES).find(|&(&(_, _, key), &end)| {
            end >= pages.end && self.entries[&(port, key)].access.contains(access)
        })?;
        if !self.is_intact(&self.entries[&(port, key)], pages) {
            self.invalidate((port, key));
            return None;
        }
        self.entries.get_mut(&(port, key))
    }

    /// Looks for the changes to an entry's `pages` that are not reported.
    fn is_intact(&self, entry: &CacheEntry, pages: &Range<usize>) -> bool {
        let is_watched = |Part { range: part, backing }: &Part| {
            let used = part.start.max(pages.start)..part.end.min(pages.end);
            used.is_empty()
                || self
                    .monitor
                    .as_ref()
                    .is_some_and(|monitor| monitor.is_one_mapping(&used, *backing))
        };
        (!self.counts_faults || entry.faults.is_some_and(|faults| faults.leave_intact(pages)))
            && entry.parts.iter().all(is_watched)
    }

    fn make_room(&mut self, len: usize) -> Result<(), String> {
        if self.entries.len() >= MAX_REGIONS {
            self.evict();
        }
        while let Some(limit) = self.limit.filter(|limit| self.pinned + len > limit / 2) {
            if len > limit / 2 || !self.evict() {
                return Err(self.refuse(limit));
            }
        }
        Ok(())
    }

    /// Unpins the region that has been idle longest, if any is idle.
    fn evict(&mut self) -> bool {
        self.idle.pop_first().map(|(_, name)| self.invalidate(name)).is_some()
    }

    /// Hides a region from lookups, and unpins it unless it is in use.
    fn invalidate(&mut self, name: RegionId) {
        let Some(entry) = self.entries.get_mut(&name) else {
            return;
        };
        entry.cached = false;
        self.index.remove(&(name.0, entry.pages.start, name.1));
        self.overlaps.remove(&entry.pages, name);
        if entry.users == 0 {
            self.idle.remove(&entry.last_used);
            self.pinned -= entry.pages.len();
            self.entries.remove(&name);
        }
    }

    fn refuse(&mut self, limit: usize) -> String {
        let why = format!(
            "the locked-memory limit of {} KiB is too small to pin some buffers, so they take a \
             slower path; raise it with `ulimit -l unlimited`, or memlock in /etc/security/limits.conf",
            limit / 1024
        );
        if std::mem::take(&mut self.warn_of_limit) {
            warn(&why);
        }
        why
    }
}
