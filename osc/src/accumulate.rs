//! Updates that are atomic for each element.
//!
//! Every update of a rank's memory holds that rank's guard word, whoever makes it and by whatever
//! way. An origin that can take the guard and reach the memory unaided does the update itself,
//! within the call. Otherwise the target does, in the order of the requests. The exception is
//! an element that is a word which has been [claimed](crate::claims) for an adapter, which needs no guard.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ironrail_bml::Endpoints;
use ironrail_datatype::{Buffer, Kernel, Op, copy_small};
use smallvec::{SmallVec, smallvec};

use crate::claims::WORD;
use crate::control::{DROP_GUARD, GUARD};
use crate::transfer::{Action, Space, Transfer};
use crate::{Driver, Error, Location, Operation, Osc, Result, Window};

/// The bytes that an origin fetches, updates and stores at a time.
const CHUNK: usize = 128 << 10;

/// How often the short way looks for the guard, which another short accumulate holds for a cache miss or two.
const GUARD_TRIES: u32 = 32;

/// What an accumulate does to each element of the target.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Update {
    /// Combines it with the origin's. With [`Op::NoOp`] the origin has none.
    Combine(Kernel),
    /// Replaces the one element. The origin holds the new value, then the one that must be there.
    CompareSwap,
}

impl Update {
    /// The origin's bytes for `len` bytes of the target.
    #[inline(always)]
    pub(crate) fn operand_len(self, len: usize) -> usize {
        match self {
            Self::Combine(kernel) if kernel.op() == Op::NoOp => 0,
            Self::Combine(_) => len,
            Self::CompareSwap => 2 * len,
        }
    }

    pub(crate) fn element_len(self, len: usize) -> usize {
        match self {
            Self::Combine(kernel) => kernel.element_size(),
            Self::CompareSwap => len.max(1),
        }
    }

    /// Returns whether `values` must be stored.
    ///
    /// # Panics
    /// If `operands` is not of the [length](Self::operand_len) for them.
    #[inline(always)]
    pub(crate) fn apply(self, values: &mut [u8], operands: &[u8]) -> bool {
        assert_eq!(operands.len(), self.operand_len(values.len()));
        match self {
            _ if operands.is_empty() => return false,
            Self::Combine(kernel) if kernel.op() == Op::Replace => copy_small(values, operands),
            Self::Combine(kernel) => {
                let out = values.as_mut_ptr();
                // SAFETY: both slices have this length.
                unsafe { kernel.apply(out, operands.as_ptr(), out, operands.len()) };
            }
            Self::CompareSwap if !is_same(&operands[values.len()..], values) => return false,
            Self::CompareSwap => copy_small(values, &operands[..values.len()]),
        }
        true
    }
}

/// The usual lengths need no call.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    match one.len() {
        4 => one.first_chunk::<4>() == other.first_chunk(),
        8 => one.first_chunk::<8>() == other.first_chunk(),
        _ => one == other,
    }
}

impl Osc {
    /// Does an [accumulate](Window::accumulate) on `len` bytes in one run, if they are mapped here and their
    /// guard is free or soon is. Otherwise it does nothing and returns false.
    ///
    /// # Safety
    /// `operands` is readable for as many bytes as the update takes, and `fetched` is writable for `len`, which is
    /// a whole number of elements.
    #[inline(always)]
    pub unsafe fn try_accumulate(
        &mut self,
        endpoints: &mut Endpoints,
        (window, rank, displacement): (Window, u32, i64),
        (update, len): (Update, usize),
        (operands, fetched): (*const u8, Option<*mut u8>),
    ) -> bool {
        let Some(values) = self.mapped(window, rank, displacement, len) else { return false };
        let Some(state) = self.windows.find(window).filter(|state| !state.uses_adapters) else {
            return false;
        };
        let Some(block) = state.targets.get(rank).and_then(|target| target.control) else {
            return false;
        };
        let (operand_len, guard) = (update.operand_len(len), block.word(GUARD));
        let is_apart =
            |one: *const u8, other: *mut u8, reach| one.addr().abs_diff(other.addr()) >= reach;
        let reach = operand_len.max(len);
        let is_usual = is_apart(operands, values, reach)
            && fetched
                .is_none_or(|old| is_apart(old, values, len) && is_apart(operands, old, reach));
        let take_guard = |tries| {
            (tries == 0 || (std::hint::spin_loop(), guard.load(Relaxed) == 0).1)
                && guard.compare_exchange(0, 1, Acquire, Relaxed).is_ok()
        };
        if !is_usual || !(0..GUARD_TRIES).any(take_guard) {
            return false;
        }
        // SAFETY: the three runs are alive and apart, and we hold the guard of the window's.
        unsafe {
            let values = from_raw_parts_mut(values, len);
            if let Some(old) = fetched {
                copy_small(from_raw_parts_mut(old, len), values);
            }
            update.apply(values, from_raw_parts(operands, operand_len));
        }
        guard.store(0, Release);
        state.wake_sleepers(block, endpoints);
        true
    }
}

impl Window {
    /// Updates the target with `operands`, and stores its old values in `fetched`.
    ///
    /// # Safety
    /// `operands` is alive and unchanged during the call, within which it is read. `fetched` is lent as
    /// to a [`get`](Self::get).
    pub unsafe fn accumulate(
        self,
        driver: &impl Driver,
        update: Update,
        operands: Buffer,
        fetched: Option<Buffer>,
        at: Location<'_>,
    ) -> Result<Option<Operation>> {
        let there = self.locate(driver, at)?;
        let len = there.len();
        if operands.len() != update.operand_len(len) || len % update.element_len(len) != 0 {
            return Err(Error::Mismatch { origin: operands.len(), target: len });
        }
        if let Some(fetched) = fetched.as_ref().filter(|fetched| fetched.len() < len) {
            return Err(Error::Mismatch { origin: fetched.len(), target: len });
        }
        if len == 0 {
            return Ok(None);
        }
        let find_way = |osc: &mut Osc, endpoints: &mut Endpoints| -> Result<_> {
            let state = osc.windows.get(self)?;
            let shift = state.target(at.rank)?.shift;
            if shift.is_some() || state.uses_adapters || state.module.is_some() {
                return Ok(Some((shift, true, state.uses_adapters && state.module.is_none())));
            }
            Ok(state.path(endpoints, at.rank)?.map(|path| (shift, path.attaches, false)))
        };
        let (shift, is_unaided, has_claims) =
            driver.wait(|osc, endpoints| find_way(osc, endpoints).transpose())?;
        if !is_unaided {
            let action = Action::Update(update, fetched.is_some());
            let mut transfer = Transfer::new(self, at.rank, Space::Data, action, operands, there);
            transfer.fetched = fetched;
            // SAFETY: the caller's promise is passed on, and `locate` checked the target.
            return unsafe { transfer.start(driver) };
        }

        let mut needs_guard = true;
        if has_claims {
            let start = there.run().map(|start| start as u64);
            let is_one_word = len == WORD && update.element_len(len) == WORD;
            if let Some(word) = start.filter(|start| is_one_word && start % WORD as u64 == 0) {
                let packed = &mut [0; 2 * WORD][..operands.len()];
                // SAFETY: the caller vouches for the buffer.
                unsafe { operands.read(0, packed) };
                let atomic = update.as_atomic(packed);
                if atomic.is_some() {
                    self.claim(driver, at.rank, word)?;
                }
                needs_guard = !self.with_target(driver, at.rank, |it| Ok(it.is_claimed(word)))?;
                if let Some(atomic) = atomic.filter(|_| !needs_guard) {
                    // SAFETY: the caller's promise is passed on.
                    return unsafe { self.start_atomic(driver, (at.rank, word), atomic, fetched) }
                        .map(Some);
                }
            }
            self.await_atomics(driver, at.rank);
        }
        if needs_guard {
            self.take_guard(driver, at.rank)?;
        }
        let step = CHUNK.next_multiple_of(update.element_len(len));
        let updated = (0..len).step_by(step).try_for_each(|start| {
            let range = start..len.min(start + step);
            let operands =
                operands.slice(update.operand_len(range.start)..update.operand_len(range.end));
            let (fetched, there) =
                (fetched.as_ref().map(|all| all.slice(range.clone())), there.slice(range));
            // SAFETY: the caller vouches for its buffers, and we hold the guard if `there` needs it.
            unsafe {
                self.update_chunk(
                    driver,
                    (at.rank, there, shift),
                    (update, has_claims),
                    &operands,
                    fetched,
                )
            }
        });
        if needs_guard {
            self.update_unwatched(driver, at.rank, GUARD, DROP_GUARD)?;
        }
        updated.map(|()| None)
    }

    /// # Safety
    /// The buffers are alive, `there` is in the window, and the caller holds its guard, unless it is claimed.
    unsafe fn update_chunk(
        self,
        driver: &impl Driver,
        (rank, there, shift): (u32, Buffer, Option<usize>),
        (update, has_claims): (Update, bool),
        operands: &Buffer,
        fetched: Option<Buffer>,
    ) -> Result<()> {
        let len = there.len();
        let words = match has_claims {
            true => self.with_target(driver, rank, |target| Ok(target.claimed_words(&there)))?,
            false => Vec::new(),
        };
        let mapped = shift.and_then(|shift| there.shifted(shift).run());
        // The origin's buffer may lie in the window, or be the one for the old values.
        let overlaps = |base: *mut u8| {
            mapped.is_some_and(|target| base.addr().abs_diff(target.addr()) < 2 * len)
        };
        let (mut packed, mut copy): (SmallVec<[u8; 64]>, SmallVec<[u8; 64]>);
        // SAFETY: the caller vouches for all the memory, and `copy` outlives each transfer.
        unsafe {
            let operands = match operands.run().filter(|&base| fetched.is_none() && !overlaps(base))
            {
                Some(base) => from_raw_parts(base, operands.len()),
                None => {
                    packed = smallvec![0; operands.len()];
                    operands.read(0, &mut packed);
                    &packed
                }
            };
            if !words.is_empty() {
                let old =
                    self.update_with_claims(driver, (rank, &there, &words), update, operands)?;
                fetched.inspect(|fetched| fetched.write(0, &old));
                return Ok(());
            }
            if let Some(base) = mapped {
                if let Some(fetched) = fetched {
                    fetched.copy_from(&Buffer::bytes(base, len));
                }
                update.apply(from_raw_parts_mut(base, len), operands);
                return Ok(());
            }
            copy = smallvec![0; len];
            let transfer = |action, copy: &mut [u8]| {
                let here = Buffer::bytes(copy.as_mut_ptr(), len);
                Transfer::new(self, rank, Space::Data, action, here, there.clone()).finish(driver)
            };
            if fetched.is_some()
                || !matches!(update, Update::Combine(kernel) if kernel.op() == Op::Replace)
            {
                transfer(Action::Get, &mut copy)?;
            }
            if let Some(fetched) = fetched {
                fetched.write(0, &copy);
            }
            if update.apply(&mut copy, operands) {
                transfer(Action::Put, &mut copy)?;
            }
        }
        Ok(())
    }
}
