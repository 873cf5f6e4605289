//! Lets a rank shut one peer out of its memory, which cross-memory attach itself cannot do.
//!
//! Each segment has a table with a word for each peer. The peer marks its word as copying around
//! every copy, and the owner marks it as revoked. Both are updates of the same word, so either the
//! peer sees the revocation and does not copy, or the owner sees the copy and waits for its end.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::AtomicU64;

// A word, from the lowest bit: copying 1, revoked 1, the copier's process id 30, its rank plus one 32.
const COPYING: u64 = 1;
const REVOKED: u64 = 2;
const PID_SHIFT: u32 = 2;
const RANK_SHIFT: u32 = 32;

fn is_of(word: u64, rank: u32) -> bool {
    word >> RANK_SHIFT == u64::from(rank) + 1
}

fn is_valid(word: u64, rank: u32) -> bool {
    is_of(word, rank) && word & REVOKED == 0
}

/// One peer's right to copy to and from the owner's memory. Zero belongs to no peer yet.
#[derive(Default)]
#[repr(transparent)]
pub(super) struct Permit(AtomicU64);

#[cfg(not(test))] // The loom test builds this file with larger atomics.
ironrail_datatype::pin_layout!(Permit, size = 8, { 0: 0 });

impl Permit {
    /// The place of a rank's permit in a table whose length is a power of two. The owner and the peer
    /// find the same one, whichever asks first. A full table has none, and the peer must not copy.
    pub(super) fn find(table: &[Self], rank: u32) -> Option<usize> {
        let key = u64::from(rank) + 1;
        // The factor gives neighbouring ranks different cache lines.
        let mut places = (0..table.len()).map(|step| (rank as usize * 9 + step) % table.len());
        // It may lie behind one that has been freed.
        let held = places.clone().find(|&place| is_of(table[place].0.load(Relaxed), rank));
        held.or_else(|| {
            places.find(|&place| {
                let taken = table[place].0.compare_exchange(0, key << RANK_SHIFT, Relaxed, Relaxed);
                taken.map_or_else(|word| is_of(word, rank), |_| true)
            })
        })
    }

    /// For the owner: lets another peer have the revoked permit of a rank that it forgets.
    pub(super) fn free(table: &[Self], rank: u32) {
        let own = table.iter().filter(|permit| is_of(permit.0.load(Relaxed), rank));
        own.for_each(|permit| permit.0.store(0, Relaxed));
    }

    /// For the peer, with its rank and process id: runs `copy`, unless the permit is revoked.
    pub(super) fn while_held<T>(
        &self,
        (rank, pid): (u32, u32),
        copy: impl FnOnce() -> T,
    ) -> Option<T> {
        let mark =
            |word| is_valid(word, rank).then_some(word | u64::from(pid) << PID_SHIFT | COPYING);
        self.0.fetch_update(Acquire, Relaxed, mark).ok()?;
        let result = copy();
        self.0.fetch_and(!COPYING, Release);
        Some(result)
    }

    /// For the owner: refuses all later copies. Returns the peer's process id if it is in one now.
    pub(super) fn revoke(&self) -> Option<u32> {
        let word = self.0.fetch_or(REVOKED, Acquire);
        (word & COPYING != 0).then_some(word as u32 >> PID_SHIFT)
    }

    pub(super) fn is_revoked(&self, rank: u32) -> bool {
        !is_valid(self.0.load(Relaxed), rank)
    }
}
