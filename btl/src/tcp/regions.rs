//! The memory that peers may reach. Every request is checked against it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::wire::RdmaHeader;
use crate::{Access, Key, Registration};

#[derive(Default)]
pub(super) struct Regions {
    by_key: FxHashMap<u64, (Range<u64>, Access)>,
    /// Keys are never reused, so a stale one reaches nothing.
    last_key: u64,
}

impl Regions {
    pub(super) fn insert(&mut self, base: u64, len: u64, access: Access) -> Registration {
        self.last_key += 1;
        self.by_key.insert(self.last_key, (base..base + len, access));
        Registration { handle: self.last_key, key: Key(self.last_key) }
    }

    pub(super) fn remove(&mut self, registration: Registration) {
        self.by_key.remove(&registration.handle);
    }

    pub(super) fn allow(&self, request: &RdmaHeader, needed: Access) -> bool {
        self.by_key.get(&request.key).is_some_and(|(range, access)| {
            let inside =
                request.address.checked_add(request.len).is_some_and(|end| end <= range.end);
            access.contains(needed) && range.start <= request.address && inside
        })
    }
}
