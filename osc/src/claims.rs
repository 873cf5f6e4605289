//! The words of a window that only an adapter updates, so that one atomic is a whole accumulate.
//!
//! An adapter's atomic would be lost between the get and the put of an accumulate that holds the guard. So an
//! origin first *claims* the word: under the guard, it adds the word to a list in the target's control block.
//! From then on every accumulate that covers the word, of any length, type or operation, changes it by atomics
//! alone. One that has only a part of it must not: an atomic writes all eight bytes, and would undo a store or a
//! put to the others.
//!
//! ```text
//! one element that is a claimed word:   fetch-and-add, or compare-and-swap
//! anything else:                        take the guard, get, atomics on the claimed words, put the rest, drop it
//! ```
//!
//! The guard word holds the length of the list, so whoever takes the guard learns of new claims. A claim is never
//! taken back, since that would need the help of every origin that knows it. Instead the list is short, which
//! bounds what it costs a long accumulate.

use std::collections::BTreeMap;
use std::ops::Range;

use ironrail_btl::{Atomic, Key};
use ironrail_datatype::{Buffer, Op};
use smallvec::SmallVec;

use crate::control::{CLAIMS, DROP_GUARD, GUARD, MOST_CLAIMS, ONE_CLAIM, READ, Word};
use crate::pending::{Holds, Piece};
use crate::regions::runs;
use crate::targets::Target;
use crate::transfer::{Action, Space, Transfer, await_end};
use crate::words::{Place, Purpose};
use crate::{Driver, Operation, Result, Update, Window};

pub(crate) const WORD: usize = size_of::<u64>();
/// The atomics of one accumulate that are in flight together.
const BATCH: usize = 64;

/// A claimed word that an accumulate covers.
pub(crate) struct ClaimedWord {
    address: u64,
    /// Each run of its bytes, and where that begins among the accumulate's packed bytes.
    parts: SmallVec<[(Range<usize>, usize); 1]>,
}

impl ClaimedWord {
    fn copy_to(&self, value: u64, packed: &mut [u8]) {
        for (bytes, at) in &self.parts {
            packed[*at..][..bytes.len()].copy_from_slice(&value.to_ne_bytes()[bytes.clone()]);
        }
    }

    fn with_bytes_of(&self, value: u64, packed: &[u8]) -> u64 {
        let mut value = value.to_ne_bytes();
        for (bytes, at) in &self.parts {
            value[bytes.clone()].copy_from_slice(&packed[*at..][..bytes.len()]);
        }
        u64::from_ne_bytes(value)
    }

    /// The atomic that does its share of an update of `len` bytes, if there is one.
    fn atomic(&self, update: Update, operands: &[u8], len: usize) -> Option<Atomic> {
        let [(_, at)] = self.parts[..] else { return None };
        let own = update.operand_len(at)..update.operand_len(at + WORD);
        (update.element_len(len) == WORD && at % WORD == 0)
            .then(|| update.as_atomic(&operands[own]))?
    }
}

impl Update {
    /// The atomic that does it to an element of one word, if adapters have one.
    pub(crate) fn as_atomic(self, operands: &[u8]) -> Option<Atomic> {
        let word = |index: usize| bytemuck::pod_read_unaligned(&operands[index * WORD..][..WORD]);
        match self {
            Self::Combine(kernel) if kernel.op() == Op::NoOp => Some(READ),
            Self::Combine(kernel) => {
                (kernel.op() == Op::Sum && !kernel.rounds()).then(|| Atomic::FetchAdd(word(0)))
            }
            Self::CompareSwap => Some(Atomic::CompareSwap { expected: word(1), new: word(0) }),
        }
    }
}

impl Target {
    /// The key with which its adapter updates a word. All origins agree on whether there is one.
    pub(crate) fn key_of_word(&self, word: u64) -> Option<Key> {
        self.regions.find(word).filter(|region| region.holds(word, WORD as u64))?.key(0)
    }

    pub(crate) fn is_claimed(&self, word: u64) -> bool {
        (self.address.claims_all != 0 || self.claimed.contains(&word))
            && self.key_of_word(word).is_some()
    }

    fn may_claim(&self, word: u64) -> bool {
        self.claimed.len() < MOST_CLAIMS
            && !self.is_claimed(word)
            && self.key_of_word(word).is_some()
    }

    pub(crate) fn claimed_words(&self, there: &Buffer) -> Vec<ClaimedWord> {
        if self.address.claims_all == 0 && self.claimed.is_empty() {
            return Vec::new();
        }
        let (mut found, mut packed) =
            (BTreeMap::<u64, SmallVec<[(Range<usize>, usize); 1]>>::new(), 0);
        for (start, len) in runs(there, 0) {
            let words = start - start % WORD as u64..start + len as u64;
            let mut add = |word: u64| {
                let (first, end) = (word.max(start), words.end.min(word + WORD as u64));
                let bytes = (first - word) as usize..(end - word) as usize;
                if self.key_of_word(word).is_some() {
                    found.entry(word).or_default().push((bytes, packed + (first - start) as usize));
                }
            };
            match self.address.claims_all {
                0 => self.claimed.iter().filter(|it| words.contains(it)).for_each(|&it| add(it)),
                _ => words.clone().step_by(WORD).for_each(add),
            }
            packed += len;
        }
        found.retain(|_, parts| parts.iter().map(|part| part.0.len()).sum::<usize>() >= WORD);
        found.into_iter().map(|(address, parts)| ClaimedWord { address, parts }).collect()
    }
}

/// The packed bytes, of `len`, that lie in none of the words.
fn unclaimed(words: &[ClaimedWord], len: usize) -> Vec<Range<usize>> {
    let parts = words.iter().flat_map(|word| &word.parts);
    let mut claimed: Vec<_> = parts.map(|(bytes, at)| (*at, at + bytes.len())).collect();
    claimed.sort_unstable();
    let starts = [0].into_iter().chain(claimed.iter().map(|part| part.1));
    let ends = claimed.iter().map(|part| part.0).chain([len]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}

impl Window {
    /// Takes a target's guard, and learns of the claims that have been made there.
    pub(crate) fn take_guard(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let known = || {
            self.with_target(driver, rank, |it| Ok((it.claimed.len(), it.address.control.start)))
        };
        let mut free = known()?.0 as u64 * ONE_CLAIM;
        loop {
            let take = Atomic::CompareSwap { expected: free, new: free + 1 };
            free = match self.update(driver, rank, GUARD, take)? {
                found if found == free => break,
                found if found % ONE_CLAIM == 0 => found,
                _ => self.update_until(driver, rank, GUARD, READ, |it| it % ONE_CLAIM == 0)?,
            };
        }
        let learn = || {
            let (count, control) = known()?;
            let mut new = vec![0u64; (free / ONE_CLAIM) as usize - count];
            self.read(driver, rank, control + CLAIMS + (count * WORD) as u64, &mut new)?;
            self.with_target(driver, rank, |target| {
                target.claimed.append(&mut new);
                Ok(())
            })
        };
        match free {
            0 => Ok(()),
            _ => {
                learn().inspect_err(|_| _ = self.update_unwatched(driver, rank, GUARD, DROP_GUARD))
            }
        }
    }

    /// Claims a word, unless it is claimed or cannot be.
    pub(crate) fn claim(self, driver: &impl Driver, rank: u32, word: u64) -> Result<()> {
        let free_slot = || {
            self.with_target(driver, rank, |it| Ok(it.may_claim(word).then_some(it.claimed.len())))
        };
        if free_slot()?.is_none() {
            return Ok(());
        }
        self.take_guard(driver, rank)?;
        let added = free_slot().and_then(|slot| {
            let Some(slot) = slot else { return Ok(0) };
            self.update(driver, rank, Word(CLAIMS + (slot * WORD) as u64), Atomic::FetchAdd(word))?;
            self.with_target(driver, rank, |target| Ok((target.claimed.push(word), ONE_CLAIM).1))
        });
        let drop_guard = Atomic::FetchAdd(added.as_ref().unwrap_or(&0).wrapping_sub(1));
        added.and(self.update_unwatched(driver, rank, GUARD, drop_guard))
    }

    /// Starts an accumulate that is one atomic on a claimed word. Atomics may overtake each other, so it
    /// waits for an earlier one on that word.
    ///
    /// # Safety
    /// `fetched` is lent until the operation is over.
    pub(crate) unsafe fn start_atomic(
        self,
        driver: &impl Driver,
        (rank, word): (u32, u64),
        atomic: Atomic,
        fetched: Option<Buffer>,
    ) -> Result<Operation> {
        driver.wait(|osc, endpoints| {
            if osc.in_flight.has(|piece| piece.word_at(self, rank) == Some(word)) {
                return None;
            }
            let operation = osc.in_flight.next_operation();
            let landing = fetched.as_ref().map(|fetched| fetched.slice(0..WORD));
            let purpose = Purpose { operation: Some(operation), landing, holds: Holds::Word(word) };
            let started =
                osc.try_update(endpoints, (self, rank), Place::Data(word), atomic, purpose);
            Some(started.transpose()?.map(|_| operation))
        })
    }

    /// Waits for the accumulates to a rank that [`start_atomic`](Self::start_atomic) has started so far.
    pub(crate) fn await_atomics(self, driver: &impl Driver, rank: u32) {
        let mut last = None;
        driver.wait(|osc, _| {
            let last = last.get_or_insert(osc.in_flight.last_operation()).0;
            let is_earlier = |piece: &Piece| {
                piece.word_at(self, rank).is_some()
                    && piece.operation.is_some_and(|it| it.0 <= last)
            };
            (!osc.in_flight.has(is_earlier)).then_some(())
        });
    }

    /// Returns the old value of each word.
    fn update_each(
        self,
        driver: &impl Driver,
        rank: u32,
        updates: &[(u64, Atomic)],
    ) -> Result<Vec<u64>> {
        let mut values = Vec::with_capacity(updates.len());
        for batch in updates.chunks(BATCH) {
            let begin =
                |&(word, atomic)| self.begin_update(driver, rank, Place::Data(word), atomic);
            let begun: Vec<_> = batch.iter().map(begin).collect();
            // Each must be waited for, also after an error.
            let ended: Vec<_> = begun.into_iter().map(|it| it?.old_value(driver)).collect();
            values.extend(ended.into_iter().collect::<Result<Vec<_>>>()?);
        }
        Ok(values)
    }

    /// Updates memory in which there are claimed words, and returns its old bytes.
    ///
    /// # Safety
    /// `there` is in the window. The caller holds its guard, unless it is one element that is a claimed word.
    pub(crate) unsafe fn update_with_claims(
        self,
        driver: &impl Driver,
        (rank, there, words): (u32, &Buffer, &[ClaimedWord]),
        update: Update,
        operands: &[u8],
    ) -> Result<Vec<u8>> {
        let (mut old, gaps) = (vec![0; there.len()], unclaimed(words, there.len()));
        let transfer = |action, packed: &mut [u8], part: Range<usize>| {
            let here = Buffer::bytes(packed[part.clone()].as_mut_ptr(), part.len());
            Transfer::new(self, rank, Space::Data, action, here, there.slice(part))
        };
        if !gaps.is_empty() {
            // SAFETY: `old` outlives the get, and the caller vouches for `there`.
            unsafe { transfer(Action::Get, &mut old, 0..there.len()).finish(driver) }?;
        }
        let atomic = |word: &ClaimedWord| word.atomic(update, operands, there.len());
        let firsts: Vec<_> =
            words.iter().map(|it| (it.address, atomic(it).unwrap_or(READ))).collect();
        let values = self.update_each(driver, rank, &firsts)?;
        let mut pending: Vec<_> = words.iter().zip(values).collect();
        let (mut new, has_changed) = loop {
            pending.iter().for_each(|(word, value)| word.copy_to(*value, &mut old));
            let mut new = old.clone();
            let has_changed = update.apply(&mut new, operands);
            pending.retain(|&(it, value)| {
                atomic(it).is_none() && it.with_bytes_of(value, &new) != value
            });
            let swap = |&(word, expected): &(&ClaimedWord, u64)| {
                let new = word.with_bytes_of(expected, &new);
                (word.address, Atomic::CompareSwap { expected, new })
            };
            let swaps: Vec<_> = pending.iter().map(swap).collect();
            let tried = pending.iter().zip(self.update_each(driver, rank, &swaps)?);
            let failed = tried.filter(|((_, expected), found)| expected != found);
            pending = failed.map(|(&(word, _), found)| (word, found)).collect();
            if pending.is_empty() {
                break (new, has_changed);
            }
        };
        // SAFETY: `new` outlives the puts, which are all waited for below.
        let put = |gap| unsafe { transfer(Action::Put, &mut new, gap).start(driver) };
        let started: Vec<_> = gaps.into_iter().filter(|_| has_changed).map(put).collect();
        let ended: Vec<_> = started.into_iter().map(|put| await_end(driver, put?)).collect();
        ended.into_iter().collect::<Result<()>>().map(|()| old)
    }
}
