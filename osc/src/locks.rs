//! Shared and exclusive locks that are granted in the order of asking.
//!
//! A lock is two counters, of requests and of releases, each with a low and a high half for two
//! classes of holder. A rank adds itself to the requests, and waits until the earlier requests that
//! it conflicts with have been released. That takes only fetch-and-add, which every adapter has.
//!
//! | lock | low half | high half |
//! |---|---|---|
//! | each rank's | exclusive: waits for all before it | shared: waits for the low half |
//! | the window's, at rank 0 | holds exclusive locks: waits for the high half | `lock_all`: waits for the low half |
//!
//! So `lock_all` talks to one rank. When a low half wraps, the carry reads as one more request of
//! the high class, which is released together with the last low one before it.
//!
//! A rank that holds a shared lock must not queue behind a `lock_all`: that may be waiting for a
//! writer who waits for the shared lock. So its exclusive locks pass the queue, and count themselves
//! in the low half of the gate. A `lock_all` whose turn has come counts itself in the high half, and
//! backs out while the low one is in use. Only such nested locks can overtake it.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use ironrail_bml::Endpoints;
use ironrail_btl::Atomic;

use crate::control::{Block, EPOCHS, GATE, LOCK, READ, Tickets};
use crate::epochs::{Access, Epochs};
use crate::state::WindowState;
use crate::{Driver, Error, Osc, Result, Window};

/// Who else may hold a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// Nobody.
    Exclusive,
    /// Other shared holders.
    Shared,
}

/// This rank's lock on a target.
#[derive(Clone, Copy)]
pub(crate) struct Held {
    lock: Lock,
    is_taken: bool,
    /// Whether it is exclusive, and went through the gate.
    has_passed: bool,
}

impl Held {
    /// Whether a waiting `lock_all` may depend on it although this rank has no turn.
    fn gives_right_of_way(self) -> bool {
        self.is_taken && (self.lock == Lock::Shared || self.has_passed)
    }
}

/// This rank's one place in the window's lock, which all its exclusive locks share. A second
/// request could queue behind a `lock_all` that waits for the first.
#[derive(Default)]
pub(crate) struct Turn {
    users: usize,
    has_come: bool,
    /// The locks that [give right of way](Held::gives_right_of_way).
    rights_of_way: usize,
}

#[derive(Clone, Copy)]
struct Class {
    one: u64,
    /// The bits in which releases must have caught up with the earlier requests.
    waits_for: u64,
}

const LOW: u64 = u32::MAX as u64;
const WRITER: Class = Class { one: 1, waits_for: u64::MAX };
const READER: Class = Class { one: 1 << 32, waits_for: LOW };
const ANY_WRITER: Class = Class { one: 1, waits_for: !LOW };

impl Class {
    fn of(lock: Lock) -> Self {
        if lock == Lock::Exclusive { WRITER } else { READER }
    }

    fn may_enter(self, asked_before: u64, released: u64) -> bool {
        (asked_before ^ released) & self.waits_for == 0
    }
}

impl Osc {
    /// The window and the target's block, if this rank updates that block itself.
    #[inline]
    fn with_block(&mut self, window: Window, rank: u32) -> Option<(&mut WindowState, Block)> {
        let state = self.windows.find(window).filter(|state| !state.uses_adapters)?;
        let block = state.targets.get(rank as usize)?.control?;
        Some((state, block))
    }

    /// Takes a shared [lock](Window::lock) on a rank of this node, if nobody is in the way. Otherwise it does
    /// nothing and returns false.
    pub fn try_lock_shared(&mut self, window: Window, rank: u32) -> bool {
        let Some((state, block)) = self.with_block(window, rank) else { return false };
        let (target, epochs) = (&mut state.targets[rank as usize], &mut state.epochs);
        let others = match epochs.access {
            Access::Closed => 0,
            Access::Locks(count) if target.lock.is_none() => count,
            _ => return false,
        };
        let [asked, released] =
            [LOCK.asked, LOCK.released].map(|word| block.word(word).load(SeqCst));
        let take = || {
            block.word(LOCK.asked).compare_exchange(
                asked,
                asked.wrapping_add(READER.one),
                SeqCst,
                SeqCst,
            )
        };
        if !READER.may_enter(asked, released) || take().is_err() {
            return false;
        }
        (target.lock, target.is_open) =
            (Some(Held { lock: Lock::Shared, is_taken: true, has_passed: false }), true);
        (epochs.access, epochs.is_all_open) = (Access::Locks(others + 1), false);
        epochs.turn.rights_of_way += 1;
        true
    }

    /// The same for its [end](Window::unlock), if no operation is under way or has failed.
    pub fn try_unlock_shared(
        &mut self,
        endpoints: &mut Endpoints,
        window: Window,
        rank: u32,
    ) -> bool {
        let is_idle = self.in_flight.is_empty();
        let Some((state, block)) = self.with_block(window, rank) else { return false };
        let target = &mut state.targets[rank as usize];
        let is_held = target.is_open
            && matches!(target.lock, Some(Held { lock: Lock::Shared, is_taken: true, .. }));
        if !is_idle || !is_held || state.error.is_some() {
            return false;
        }
        (target.lock, target.is_open) = (None, false);
        state.epochs.end_lock(1);
        block.word(LOCK.released).fetch_add(READER.one, SeqCst);
        state.wake_sleepers(block, endpoints);
        true
    }
}

impl Epochs {
    /// Counts the end of a lock, which had so many rights of way.
    fn end_lock(&mut self, rights_of_way: usize) {
        self.turn.rights_of_way -= rights_of_way;
        self.access = match self.access {
            Access::Locks(count @ 2..) => Access::Locks(count - 1),
            _ => Access::Closed,
        };
    }
}

impl Window {
    fn acquire(
        self,
        driver: &impl Driver,
        rank: u32,
        tickets: Tickets,
        class: Class,
    ) -> Result<()> {
        let asking = self.begin_update(driver, rank, tickets.asked, Atomic::FetchAdd(class.one))?;
        let reading = self.begin_update(driver, rank, tickets.released, READ);
        let (before, released) = (asking.old_value(driver), reading?.old_value(driver));
        let (before, released) = (before?, released?);
        // A count that was read too early is only too low.
        if class.may_enter(before, released) {
            return Ok(());
        }
        self.update_until(driver, rank, tickets.released, READ, |released| {
            class.may_enter(before, released)
        })
    }

    fn release(
        self,
        driver: &impl Driver,
        rank: u32,
        tickets: Tickets,
        class: Class,
    ) -> Result<()> {
        self.update_unwatched(driver, rank, tickets.released, Atomic::FetchAdd(class.one))
    }

    /// Counts a holder at the gate, and returns what the gate held.
    fn enter_gate(self, driver: &impl Driver, class: Class) -> Result<u64> {
        self.begin_update(driver, 0, GATE, Atomic::FetchAdd(class.one))?.old_value(driver)
    }

    fn leave_gate(self, driver: &impl Driver, class: Class) -> Result<()> {
        self.update_unwatched(driver, 0, GATE, Atomic::FetchAdd(class.one.wrapping_neg()))
    }

    /// Waits until nobody of the other class is counted at the gate.
    fn await_gate(self, driver: &impl Driver, class: Class) -> Result<()> {
        self.update_until(driver, 0, GATE, READ, |gate| gate & class.waits_for == 0)
    }

    /// Keeps `lock_all` out, for one exclusive lock. Returns whether that took the gate.
    fn await_turn(self, driver: &impl Driver) -> Result<bool> {
        let place = driver.with(|osc, _| {
            let turn = &mut osc.windows.get(self)?.epochs.turn;
            let queues = turn.has_come || turn.rights_of_way == 0;
            turn.users += usize::from(queues);
            Ok::<_, Error>(queues.then_some(turn.users == 1))
        })?;
        let Some(is_first) = place else {
            if self.enter_gate(driver, ANY_WRITER)? & ANY_WRITER.waits_for != 0 {
                self.await_gate(driver, ANY_WRITER)?;
            }
            return Ok(true);
        };
        let acquired = if is_first { self.acquire(driver, 0, EPOCHS, ANY_WRITER) } else { Ok(()) };
        let lost = driver.wait(|osc, _| {
            let Some(state) = osc.windows.find(self) else {
                return Some(None);
            };
            let turn = &mut state.epochs.turn;
            turn.has_come |= is_first && acquired.is_ok();
            let gives_up = !turn.has_come && (is_first || state.lost.is_some());
            turn.users -= usize::from(gives_up);
            (turn.has_come || gives_up).then(|| state.lost.clone().filter(|_| gives_up))
        });
        acquired.and(lost.map_or(Ok(false), Err))
    }

    fn end_turn(self, driver: &impl Driver) -> Result<()> {
        let is_last = driver.with(|osc, _| {
            let turn = &mut osc.windows.get(self)?.epochs.turn;
            turn.users -= 1;
            turn.has_come = turn.users > 0;
            Ok::<_, Error>(turn.users == 0)
        })?;
        if is_last { self.release(driver, 0, EPOCHS, ANY_WRITER) } else { Ok(()) }
    }

    /// Returns whether the lock is exclusive, and went through the gate.
    fn take(self, driver: &impl Driver, rank: u32, lock: Lock) -> Result<bool> {
        let has_passed = lock == Lock::Exclusive && self.await_turn(driver)?;
        let acquired = self.acquire(driver, rank, LOCK, Class::of(lock));
        acquired
            .inspect_err(|_| _ = self.let_lock_all_in(driver, lock, has_passed))
            .map(|()| has_passed)
    }

    fn let_lock_all_in(self, driver: &impl Driver, lock: Lock, has_passed: bool) -> Result<()> {
        match lock {
            Lock::Shared => Ok(()),
            Lock::Exclusive if has_passed => self.leave_gate(driver, ANY_WRITER),
            Lock::Exclusive => self.end_turn(driver),
        }
    }

    /// Ends this rank's record of a lock, which had so many rights of way.
    fn forget_lock(self, driver: &impl Driver, rank: u32, rights_of_way: usize) -> Result<()> {
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            state.target(rank)?.lock = None;
            state.epochs.end_lock(rights_of_way);
            Ok(())
        })
    }

    fn end_access(self, driver: &impl Driver) -> Result<()> {
        driver
            .with(|osc, _| osc.windows.get(self).map(|state| state.epochs.access = Access::Closed))
    }

    /// Opens an epoch to a rank, and returns when the lock is held. Without `is_taken` the caller
    /// promises that no other lock conflicts, and nothing is sent.
    pub fn lock(self, driver: &impl Driver, rank: u32, lock: Lock, is_taken: bool) -> Result<()> {
        let mut held = Held { lock, is_taken, has_passed: false };
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            if state.target(rank)?.lock.is_some() {
                return Err(Error::Epoch("this rank has locked that target already"));
            }
            match &mut state.epochs.access {
                Access::Locks(count) => *count += 1,
                _ => state.epochs.begin(Access::Locks(1))?,
            }
            state.target(rank).map(|target| target.lock = Some(held))
        })?;
        if is_taken {
            let taken = self.take(driver, rank, lock);
            held.has_passed = taken.inspect_err(|_| _ = self.forget_lock(driver, rank, 0))?;
        }
        fence(SeqCst);
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            state.epochs.turn.rights_of_way += usize::from(held.gives_right_of_way());
            state.target(rank).map(|target| (target.lock, target.is_open) = (Some(held), true))
        })
    }

    /// Completes the operations to a rank, and gives up the lock on it.
    pub fn unlock(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let held @ Held { lock, is_taken, has_passed } = driver.with(|osc, _| {
            let target = osc.windows.get(self)?.target(rank)?;
            let held = target.lock.filter(|_| std::mem::take(&mut target.is_open));
            held.ok_or(Error::Epoch("this rank holds no lock on that target"))
        })?;
        // The epoch ends whatever goes wrong.
        let mut outcome = self.settle(driver, Some(rank), false);
        if is_taken {
            let released = self.release(driver, rank, LOCK, Class::of(lock));
            outcome = outcome.and(released).and(self.let_lock_all_in(driver, lock, has_passed));
        }
        outcome.and(self.forget_lock(driver, rank, held.gives_right_of_way().into()))
    }

    fn take_all(self, driver: &impl Driver) -> Result<()> {
        self.acquire(driver, 0, EPOCHS, READER)?;
        while self.enter_gate(driver, READER)? & READER.waits_for != 0 {
            self.leave_gate(driver, READER)?;
            self.await_gate(driver, READER)?;
        }
        Ok(())
    }

    /// Like a shared [`lock`](Self::lock) on every rank.
    pub fn lock_all(self, driver: &impl Driver, is_taken: bool) -> Result<()> {
        driver.with(|osc, _| osc.windows.get(self)?.epochs.begin(Access::LockedAll(is_taken)))?;
        if is_taken {
            self.take_all(driver).inspect_err(|_| _ = self.end_access(driver))?;
        }
        fence(SeqCst);
        driver.with(|osc, _| osc.windows.get(self).map(|state| state.epochs.is_all_open = true))
    }

    /// Completes all operations, and ends the epoch that [`lock_all`](Self::lock_all) opened.
    pub fn unlock_all(self, driver: &impl Driver) -> Result<()> {
        let is_taken = driver.with(|osc, _| {
            let epochs = &mut osc.windows.get(self)?.epochs;
            match epochs.access {
                Access::LockedAll(is_taken) if std::mem::take(&mut epochs.is_all_open) => {
                    Ok(is_taken)
                }
                _ => Err(Error::Epoch("unlock_all needs an epoch begun with lock_all")),
            }
        })?;
        let mut outcome = self.settle(driver, None, false);
        // After a failure the locks stay taken: a part of an operation may still reach its target.
        if is_taken && outcome.is_ok() {
            outcome = self.leave_gate(driver, READER).and(self.release(driver, 0, EPOCHS, READER));
        }
        outcome.and(self.end_access(driver))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Requests and releases in a seeded order, across the wrap of both halves.
    fn exercise(classes: [Class; 2], conflict: impl Fn(usize, usize) -> bool) {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let start = u64::MAX - (3 << 32) - 20;
            let (mut asked, mut released, mut queue) = (start, start, Vec::new());
            for _ in 0..300 {
                if queue.is_empty() || queue.len() < 8 && random.bool() {
                    let class = random.usize(..2);
                    queue.push((class, asked));
                    asked = asked.wrapping_add(classes[class].one);
                }
                let may_enter = |&at: &usize| classes[queue[at].0].may_enter(queue[at].1, released);
                let holders: Vec<_> = (0..queue.len()).filter(may_enter).collect();
                assert_eq!(holders.first(), Some(&0), "the oldest request waits");
                for &at in &holders {
                    assert!(queue[..at].iter().all(|earlier| !conflict(earlier.0, queue[at].0)));
                }
                if random.bool() {
                    let (class, _) = queue.remove(holders[random.usize(..holders.len())]);
                    released = released.wrapping_add(classes[class].one);
                }
            }
        }
    }

    #[test]
    fn nobody_passes_a_request_that_it_conflicts_with() {
        exercise([WRITER, READER], |one, other| one == 0 || other == 0);
        exercise([ANY_WRITER, READER], |one, other| one != other);
    }
}
