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
//!
//! While nobody uses `lock_all`, exclusive locks count themselves in [groups](crate::lock_groups) instead, and
//! leave rank 0 alone.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use ironrail_bml::Endpoints;
use ironrail_btl::Atomic;

use crate::control::{Block, EPOCHS, GATE, LOCK, OPEN_GROUPS, READ, Tickets};
use crate::epochs::{Access, Epochs};
use crate::lock_groups::Groups;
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
    /// `None` unless it is exclusive and taken.
    way: Option<Way>,
}

impl Held {
    fn is_reader(self) -> bool {
        self.is_taken && self.lock == Lock::Shared
    }
}

/// How an exclusive lock keeps `lock_all` out.
#[derive(Clone, Copy)]
enum Way {
    Group,
    Queue,
    Gate,
}

/// This rank's one place in the window's lock, which all its exclusive locks share. A second
/// request could queue behind a `lock_all` that waits for the first.
#[derive(Default)]
pub(crate) struct Turn {
    users: usize,
    has_come: bool,
    /// The locks on which a waiting `lock_all` may depend although this rank has no turn: the shared ones
    /// that it holds, and the exclusive ones that may be counted in a group or at the gate.
    rights_of_way: usize,
    groups: Groups,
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
        let block = state.targets.get(rank)?.control?;
        state.dead.is_empty().then_some((state, block))
    }

    /// Takes a shared [lock](Window::lock) on a rank of this node, if nobody is in the way. Otherwise it does
    /// nothing and returns false.
    pub fn try_lock_shared(&mut self, window: Window, rank: u32) -> bool {
        let Some((state, block)) = self.with_block(window, rank) else { return false };
        let (Some(target), epochs) = (state.targets.get_mut(rank), &mut state.epochs) else {
            return false;
        };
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
            (Some(Held { lock: Lock::Shared, is_taken: true, way: None }), true);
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
        let Some(target) = state.targets.get_mut(rank) else { return false };
        let is_held = target.is_open
            && matches!(target.lock, Some(Held { lock: Lock::Shared, is_taken: true, .. }));
        if !is_idle || !is_held || !state.errors.is_empty() {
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
    /// Returns the count of the requests before this one.
    fn acquire(
        self,
        driver: &impl Driver,
        rank: u32,
        tickets: Tickets,
        class: Class,
    ) -> Result<u64> {
        let asking = self.begin_update(driver, rank, tickets.asked, Atomic::FetchAdd(class.one))?;
        let reading = self.begin_update(driver, rank, tickets.released, READ);
        let (before, released) = (asking.old_value(driver), reading?.old_value(driver));
        let (before, released) = (before?, released?);
        // A count that was read too early is only too low.
        if !class.may_enter(before, released) {
            self.update_until(driver, rank, tickets.released, READ, |released| {
                class.may_enter(before, released)
            })?;
        }
        Ok(before)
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
        self.update(driver, 0, GATE, Atomic::FetchAdd(class.one))
    }

    fn leave_gate(self, driver: &impl Driver, class: Class) -> Result<()> {
        self.update_unwatched(driver, 0, GATE, Atomic::FetchAdd(class.one.wrapping_neg()))
    }

    /// Waits until nobody of the other class is counted at the gate.
    fn await_gate(self, driver: &impl Driver, class: Class) -> Result<()> {
        self.update_until(driver, 0, GATE, READ, |gate| gate & class.waits_for == 0).map(drop)
    }

    fn with_turn<T>(self, driver: &impl Driver, step: impl FnOnce(&mut Turn) -> T) -> Result<T> {
        driver.with(|osc, _| osc.windows.get(self).map(|state| step(&mut state.epochs.turn)))
    }

    /// Keeps `lock_all` out, for an exclusive lock on a rank.
    fn keep_lock_all_out(self, driver: &impl Driver, rank: u32) -> Result<Way> {
        // Not while another thread queues: the `lock_all` before it would wait for this lock.
        let tries_group = self.with_turn(driver, |turn| {
            let tries = turn.users == 0 && (!turn.groups.seem_closed || turn.rights_of_way > 0);
            turn.rights_of_way += usize::from(tries);
            tries
        })?;
        if tries_group {
            let entered = self.enter_group(driver, rank);
            if entered == Ok(true) {
                return Ok(Way::Group);
            }
            self.with_turn(driver, |turn| {
                turn.rights_of_way -= 1;
                turn.groups.seem_closed = true;
            })?;
            entered?;
        }
        let place = self.with_turn(driver, |turn| {
            let queues = turn.has_come || turn.rights_of_way == 0;
            turn.users += usize::from(queues);
            turn.rights_of_way += usize::from(!queues);
            queues.then_some(turn.users == 1)
        })?;
        match place {
            Some(is_first) => self.await_turn(driver, rank, is_first).map(|()| Way::Queue),
            None => self.pass_gate(driver).map(|()| Way::Gate).inspect_err(|_| {
                _ = self.with_turn(driver, |turn| turn.rights_of_way -= 1);
            }),
        }
    }

    fn pass_gate(self, driver: &impl Driver) -> Result<()> {
        match self.enter_gate(driver, ANY_WRITER)? & ANY_WRITER.waits_for {
            0 => Ok(()),
            _ => self.await_gate(driver, ANY_WRITER),
        }
    }

    /// Takes this rank's turn, and opens the group of `rank` if that is due.
    fn take_turn(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let lock_alls = (self.acquire(driver, 0, EPOCHS, ANY_WRITER)? / READER.one) as u32;
        if self.with_turn(driver, |turn| turn.groups.note_turn(lock_alls))? {
            let opened = self.open_group(driver, rank);
            opened.inspect_err(|_| _ = self.release(driver, 0, EPOCHS, ANY_WRITER))?;
        }
        Ok(())
    }

    /// The first of this rank's exclusive locks takes the turn, and the others wait for that.
    fn await_turn(self, driver: &impl Driver, rank: u32, is_first: bool) -> Result<()> {
        let acquired = if is_first { self.take_turn(driver, rank) } else { Ok(()) };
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
        acquired.and(lost.map_or(Ok(()), Err))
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

    fn take(self, driver: &impl Driver, rank: u32, lock: Lock) -> Result<Option<Way>> {
        let way = (lock == Lock::Exclusive).then(|| self.keep_lock_all_out(driver, rank));
        let way = way.transpose()?;
        let acquired = self.acquire(driver, rank, LOCK, Class::of(lock));
        acquired.inspect_err(|_| _ = self.let_lock_all_in(driver, rank, way)).map(|_| way)
    }

    fn let_lock_all_in(self, driver: &impl Driver, rank: u32, way: Option<Way>) -> Result<()> {
        let left = match way {
            None => return Ok(()),
            Some(Way::Queue) => return self.end_turn(driver),
            Some(Way::Group) => self.leave_group(driver, rank),
            Some(Way::Gate) => self.leave_gate(driver, ANY_WRITER),
        };
        left.and(self.with_turn(driver, |turn| turn.rights_of_way -= 1))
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
        let mut held = Held { lock, is_taken, way: None };
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            state.check_alive(rank)?;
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
            held.way = taken.inspect_err(|_| _ = self.forget_lock(driver, rank, 0))?;
        }
        fence(SeqCst);
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            state.epochs.turn.rights_of_way += usize::from(held.is_reader());
            state.target(rank).map(|target| (target.lock, target.is_open) = (Some(held), true))
        })
    }

    /// Completes the operations to a rank, and gives up the lock on it.
    pub fn unlock(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let held @ Held { lock, is_taken, way } = driver.with(|osc, _| {
            let target = osc.windows.get(self)?.target(rank)?;
            let held = target.lock.filter(|_| std::mem::take(&mut target.is_open));
            held.ok_or(Error::Epoch("this rank holds no lock on that target"))
        })?;
        // The epoch ends whatever goes wrong.
        let mut outcome = self.settle(driver, Some(rank), false);
        if is_taken {
            let released = self.release(driver, rank, LOCK, Class::of(lock));
            outcome = outcome.and(released).and(self.let_lock_all_in(driver, rank, way));
        }
        outcome.and(self.forget_lock(driver, rank, held.is_reader().into()))
    }

    fn take_all(self, driver: &impl Driver) -> Result<()> {
        self.acquire(driver, 0, EPOCHS, READER)?;
        loop {
            // No group opens during this turn, so the two may pass each other.
            let reading = self.begin_update(driver, 0, OPEN_GROUPS, READ)?;
            let (gate, open) = (self.enter_gate(driver, READER), reading.old_value(driver));
            let (nested, open) = (gate? & READER.waits_for, open?);
            if nested == 0 && open == 0 {
                return Ok(());
            }
            self.leave_gate(driver, READER)?;
            match open {
                0 => self.await_gate(driver, READER)?,
                _ => self.close_groups(driver)?,
            }
        }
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
