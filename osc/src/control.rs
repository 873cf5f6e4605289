//! The block of the library's own memory that each rank has for each window.
//!
//! ```text
//! | lock, group | epochs, gate, open groups, closer | guard | version, abandoned, sleepers | claims | directory | journal |
//! ```
//!
//! An adapter's atomics are not atomic against a processor's. So in one window either every rank
//! updates these words through the owner's adapter, the owner too, or all use processors.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use ironrail_btl::Atomic;

use crate::table::{CHUNKS, Entry};

/// A word of the block, by its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word(pub(crate) u64);

/// The two counters of a [ticket lock](crate::locks).
#[derive(Clone, Copy)]
pub(crate) struct Tickets {
    pub(crate) asked: Word,
    pub(crate) released: Word,
}

/// The lock on the owner's part of the window.
pub(crate) const LOCK: Tickets = Tickets { asked: Word(0), released: Word(8) };
/// At the first rank of a [group](crate::lock_groups): whether it is open, and its exclusive locks.
pub(crate) const GROUP: Word = Word(16);
/// At rank 0 only: keeps exclusive locks and `lock_all` apart.
pub(crate) const EPOCHS: Tickets = Tickets { asked: Word(128), released: Word(136) };
/// At rank 0 only: keeps `lock_all` apart from the exclusive locks that took no ticket there.
pub(crate) const GATE: Word = Word(144);
/// At rank 0 only: a bit for each group that may be open.
pub(crate) const OPEN_GROUPS: Word = Word(152);
/// At rank 0 only: 1 while a `lock_all` is closing them.
pub(crate) const CLOSER: Word = Word(160);
/// 1 while an accumulate is working on the owner's memory, plus [`ONE_CLAIM`] for each claim.
pub(crate) const GUARD: Word = Word(256);
pub(crate) const ONE_CLAIM: u64 = 2;
/// How often the owner has changed its [table](crate::table) of attached regions.
pub(crate) const VERSION: Word = Word(384);
/// How often an origin has stopped waiting for the owner to [answer a get](crate::polled_get).
pub(crate) const ABANDONED: Word = Word(392);
/// A bit for the ranks, modulo 64, that may be [asleep](crate::sleepers) until another word changes.
pub(crate) const SLEEPERS: Word = Word(400);
/// The addresses of the [claimed](crate::claims) words.
pub(crate) const CLAIMS: u64 = 512;
pub(crate) const MOST_CLAIMS: usize = 64;
/// Only in a dynamic window: where the table's chunks lie, and a ring of its latest changes.
pub(crate) const DIRECTORY: u64 = CLAIMS + 8 * MOST_CLAIMS as u64;
pub(crate) const JOURNAL: u64 = DIRECTORY + (CHUNKS * size_of::<Entry>()) as u64;
pub(crate) const JOURNAL_LEN: u64 = 1024;

pub(crate) const TAKE_GUARD: Atomic = Atomic::CompareSwap { expected: 0, new: 1 };
pub(crate) const DROP_GUARD: Atomic = Atomic::FetchAdd(u64::MAX);
pub(crate) const READ: Atomic = Atomic::FetchAdd(0);

/// The length of the block of a window to which so many regions can be attached.
pub(crate) fn len(regions: usize) -> usize {
    let end =
        if regions == 0 { DIRECTORY } else { JOURNAL + JOURNAL_LEN * size_of::<Entry>() as u64 };
    (end as usize).next_multiple_of(128)
}

/// A block that is mapped in this process.
#[derive(Clone, Copy)]
pub(crate) struct Block(usize);

impl Block {
    /// # Safety
    /// A block lies at `address` for as long as the result or a copy of it is used.
    pub(crate) unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    pub(crate) fn address(self) -> usize {
        self.0
    }

    /// # Panics
    /// If the word is not one of those before the directory.
    #[inline(always)]
    pub(crate) fn word(&self, word: Word) -> &AtomicU64 {
        assert!(word.is_valid());
        // SAFETY: the word is aligned and inside the block, which is alive.
        unsafe { AtomicU64::from_ptr((self.0 + word.0 as usize) as *mut u64) }
    }

    /// Updates a word with the processor, and returns its old value.
    pub(crate) fn update(self, word: Word, operation: Atomic) -> u64 {
        let word = self.word(word);
        match operation {
            Atomic::CompareSwap { expected, new } => {
                word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old)
            }
            Atomic::FetchAdd(operand @ 1..) => word.fetch_add(operand, SeqCst),
            _ => word.load(SeqCst),
        }
    }
}

impl Word {
    pub(crate) fn is_valid(self) -> bool {
        self.0 < DIRECTORY && self.0.is_multiple_of(8)
    }
}
