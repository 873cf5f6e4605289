//! Registrations of the user's memory, for all the ports of a rank.
//!
//! One that is no longer used stays pinned for the next message, but only while the [`monitor`]
//! watches its addresses: otherwise the adapter could be left with pages that the program has
//! since replaced. Half of a locked-memory limit is left to the ports' own buffers and queues.

mod limit;
mod monitor;

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_mca::Scope;
use ironrail_verbs::{Access, LocalKey, MemoryRegion, ProtectionDomain, RemoteKey};
use rustc_hash::FxHashMap;

pub use self::limit::raise as locked_memory_limit;
use self::monitor::Monitor;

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
        let help =
            "Keep buffers registered between messages, where it is safe; true warns if it is not";
        Self(scope.choice("leave_pinned", None, &choices).level(4).help(help).get())
    }
}

/// A port's number among the users of a cache, and the local key of one of its regions.
type Name = (usize, u32);

struct Entry {
    region: MemoryRegion,
    pages: Range<usize>,
    access: Access,
    users: u32,
    last_used: u64,
    /// Whether lookups may find it.
    cached: bool,
}

pub(crate) struct Cache {
    monitor: Option<Arc<Monitor>>,
    cursor: usize,
    entries: FxHashMap<Name, Entry>,
    /// The cached entries, by port, first address and local key.
    index: BTreeMap<(usize, usize, u32), usize>,
    pinned: usize,
    limit: Option<usize>,
    clock: u64,
    warn_of_unwatched: bool,
    warn_of_limit: bool,
}

/// The cache of a rank. Clones share it.
#[derive(Clone)]
pub(crate) struct SharedCache(Arc<Mutex<Cache>>);

impl SharedCache {
    pub(crate) fn new(LeavePinned(wanted): LeavePinned) -> Self {
        let monitor = (wanted != Some(false)).then(Monitor::get);
        if let (Some(true), Some(Err(why))) = (wanted, &monitor) {
            warn(&format!(
                "mpi_leave_pinned has no effect, because unmapped memory would go unnoticed \
                 ({why}); allow the userfaultfd system call, or set it to auto"
            ));
        }
        let monitor = monitor.and_then(Result::ok);
        Self(Arc::new(Mutex::new(Cache {
            cursor: monitor.as_ref().map_or(0, |monitor| monitor.cursor()),
            monitor,
            entries: FxHashMap::default(),
            index: BTreeMap::new(),
            pinned: 0,
            limit: limit::raise(),
            clock: 0,
            warn_of_unwatched: wanted == Some(true),
            warn_of_limit: true,
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs something that pins memory, evicting idle regions for as long as it meets the limit.
    pub(crate) fn with_room<T>(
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

    /// Finds or makes a region of `port` that covers `bytes`.
    ///
    /// # Safety
    /// As for [`MemoryRegion::new`], until the matching [`release`](Self::release).
    pub(crate) unsafe fn acquire(
        &mut self,
        port: usize,
        domain: &ProtectionDomain,
        bytes: Range<usize>,
        mut access: Access,
    ) -> Result<(LocalKey, RemoteKey), String> {
        let page = rustix::param::page_size();
        let pages = bytes.start / page * page..bytes.end.next_multiple_of(page);
        let mut cached = self.forget_changed();
        if cached && let Some(entry) = self.find(port, &pages, access) {
            entry.users += 1;
            return Ok((entry.region.local_key(), entry.region.remote_key()));
        }
        self.make_room(pages.len())?;
        // Watching comes first, so that no change can fall between the two.
        if cached && !self.monitor.as_ref().is_some_and(|monitor| monitor.watch(pages.clone())) {
            cached = false;
            // A window stays registered for as long as it lives, so it loses nothing.
            let is_window = access.contains(Access::REMOTE_READ)
                && access.intersects(Access::REMOTE_WRITE | Access::REMOTE_ATOMIC);
            if !is_window && std::mem::take(&mut self.warn_of_unwatched) {
                warn(
                    "mpi_leave_pinned does not apply to a buffer in shared, read-only or \
                     file-backed memory; allocate it with malloc, or set mpi_leave_pinned to auto",
                );
            }
        }
        let mut span = bytes;
        if cached {
            // A page that was pinned only for reading may be replaced at its first write.
            access |= Access::LOCAL_WRITE;
            span = pages.clone();
        }
        let region = loop {
            // SAFETY: the caller vouches for the bytes. The rest of their pages, and all of them
            // after release, are named by no request.
            match unsafe { MemoryRegion::new(domain, span.start as _, span.len(), access) } {
                Ok(region) => break region,
                Err(ironrail_verbs::Error::LockedMemory { limit, .. }) => {
                    if !self.evict() {
                        return Err(self.refuse(limit as usize));
                    }
                }
                Err(error) => return Err(error.to_string()),
            }
        };
        let keys = (region.local_key(), region.remote_key());
        if cached {
            self.index.insert((port, pages.start, keys.0.0), pages.end);
        }
        self.pinned += pages.len();
        let entry = Entry { region, pages, access, users: 1, last_used: 0, cached };
        self.entries.insert((port, keys.0.0), entry);
        Ok(keys)
    }

    pub(crate) fn release(&mut self, port: usize, key: LocalKey) {
        let Some(entry) = self.entries.get_mut(&(port, key.0)) else {
            return;
        };
        self.clock += 1;
        entry.last_used = self.clock;
        entry.users -= 1;
        if entry.users == 0 && !entry.cached {
            self.retire((port, key.0));
        }
    }

    /// Ends every registration of a port.
    pub(crate) fn close(&mut self, port: usize) {
        self.index.retain(|&(owner, ..), _| owner != port);
        for (_, entry) in self.entries.extract_if(|&(owner, _), _| owner == port) {
            self.pinned -= entry.pages.len();
        }
    }

    /// Unpins what the program has unmapped. Returns whether the rest can be trusted now.
    pub(crate) fn forget_changed(&mut self) -> bool {
        let Some(monitor) = &self.monitor else {
            return false;
        };
        let mut stale = Vec::new();
        let settled = monitor.changes(&mut self.cursor, |changed| {
            let overlapping = (self.index.iter())
                .filter(|&(&(_, start, _), &end)| start < changed.end && changed.start < end);
            stale.extend(overlapping.map(|(&(port, _, key), _)| (port, key)));
        });
        stale.into_iter().for_each(|name| self.retire(name));
        settled
    }

    fn find(&mut self, port: usize, pages: &Range<usize>, access: Access) -> Option<&mut Entry> {
        let below = self.index.range((port, 0, 0)..=(port, pages.start, u32::MAX));
        let (&(_, _, key), _) = below.rev().take(CANDIDATES).find(|&(&(_, _, key), &end)| {
            end >= pages.end && self.entries[&(port, key)].access.contains(access)
        })?;
        self.entries.get_mut(&(port, key))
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
        let idle = self.entries.iter().filter(|(_, entry)| entry.users == 0);
        let oldest = idle.min_by_key(|(_, entry)| entry.last_used).map(|(&name, _)| name);
        oldest.map(|name| self.retire(name)).is_some()
    }

    /// Hides a region from lookups, and unpins it unless it is in use.
    fn retire(&mut self, name: Name) {
        let Some(entry) = self.entries.get_mut(&name) else {
            return;
        };
        entry.cached = false;
        self.index.remove(&(name.0, entry.pages.start, name.1));
        if entry.users == 0 {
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

fn warn(text: &str) {
    // One write, so that lines of several ranks do not mix. A closed stream is no reason to stop.
    let _ = std::io::stderr().write_all(format!("ironrail: warning: {text}\n").as_bytes());
}
