//! Lets exclusive locks avoid rank 0 while nobody uses `lock_all`.
//!
//! A window's ranks form up to 64 groups of neighbours. While a group is open, an exclusive lock on one of its
//! ranks only counts itself at the group's first rank.
//!
//! ```text
//! closed --an exclusive lock, in its turn at rank 0, if no lock_all has asked lately--> open
//! open   --a lock_all, in its turn, which then waits for the count to fall to zero----> closed
//! ```
//!
//! The [turns](crate::locks) keep opening and closing apart. Rank 0 has a bit for each group, which is set from
//! before the group opens until it is closed and empty, so a `lock_all` visits only the groups in use.

use ironrail_btl::Atomic;

use crate::control::{CLOSER, GROUP, OPEN_GROUPS, READ};
use crate::{Driver, Error, Result, Window};

const GROUPS: u32 = u64::BITS;
/// In a group's word, above its count.
const OPEN: u64 = 1 << 32;
/// The turns that a rank must have had with no `lock_all` between them, before it opens a group again.
const QUIET_TURNS: u32 = 8;

/// What a rank has seen of the groups.
#[derive(Default)]
pub(crate) struct Groups {
    /// Whether the last one that it tried was closed, so that the next probably is.
    pub(crate) seem_closed: bool,
    /// How often `lock_all` had been asked for at its last turn.
    lock_alls: u32,
    turns_to_wait: u32,
}

impl Groups {
    /// Notes a turn at rank 0, and returns whether to open a group in it.
    pub(crate) fn note_turn(&mut self, lock_alls: u32) -> bool {
        let is_quiet = std::mem::replace(&mut self.lock_alls, lock_alls) == lock_alls;
        self.turns_to_wait =
            if is_quiet { self.turns_to_wait.saturating_sub(1) } else { QUIET_TURNS };
        self.seem_closed = self.turns_to_wait > 0;
        !self.seem_closed
    }
}

impl Window {
    fn group_size(self, driver: &impl Driver) -> Result<u32> {
        driver.with(|osc, _| {
            Ok::<_, Error>((osc.windows.get(self)?.targets.members.len() as u32).div_ceil(GROUPS))
        })
    }

    /// Counts an exclusive lock on a rank in its group, unless that is closed. Returns whether it has.
    pub(crate) fn enter_group(self, driver: &impl Driver, rank: u32) -> Result<bool> {
        let first = rank - rank % self.group_size(driver)?;
        let is_open = self.update(driver, first, GROUP, Atomic::FetchAdd(1))? & OPEN != 0;
        if !is_open {
            self.leave_group(driver, rank)?;
        }
        Ok(is_open)
    }

    pub(crate) fn leave_group(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let first = rank - rank % self.group_size(driver)?;
        self.update_unwatched(driver, first, GROUP, Atomic::FetchAdd(u64::MAX))
    }

    /// Opens a rank's group. The caller has the turn of the exclusive locks.
    pub(crate) fn open_group(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let size = self.group_size(driver)?;
        let (bit, mut expected) = (1 << (rank / size), self.update(driver, 0, OPEN_GROUPS, READ)?);
        while expected & bit == 0 {
            let set = Atomic::CompareSwap { expected, new: expected | bit };
            let found = self.update(driver, 0, OPEN_GROUPS, set)?;
            if found == std::mem::replace(&mut expected, found) {
                let first = rank - rank % size;
                return self.update(driver, first, GROUP, Atomic::FetchAdd(OPEN)).map(drop);
            }
        }
        Ok(())
    }

    /// Returns when all groups are closed and empty. The caller has the turn of `lock_all`, and of the ranks
    /// that share it only one does the work.
    pub(crate) fn close_groups(self, driver: &impl Driver) -> Result<()> {
        if self.update(driver, 0, CLOSER, Atomic::CompareSwap { expected: 0, new: 1 })? != 0 {
            return self.update_until(driver, 0, CLOSER, READ, |closer| closer == 0).map(drop);
        }
        let (size, open) = (self.group_size(driver)?, self.update(driver, 0, OPEN_GROUPS, READ)?);
        let firsts = || (0..GROUPS).filter(|group| open >> group & 1 != 0).map(|it| it * size);
        for first in firsts() {
            self.update(driver, first, GROUP, Atomic::FetchAdd(OPEN.wrapping_neg()))?;
        }
        for first in firsts() {
            self.update_until(driver, first, GROUP, READ, |count| count == 0)?;
        }
        self.update(driver, 0, OPEN_GROUPS, Atomic::FetchAdd(open.wrapping_neg()))?;
        self.update(driver, 0, CLOSER, Atomic::FetchAdd(u64::MAX)).map(drop)
    }
}
