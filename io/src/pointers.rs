//! The individual and the shared file pointer. Both count etypes.

use crate::agreement::{agree, check_same, same};
use crate::{Class, Error, File, Result};

/// Where a pointer is moved to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    /// So many etypes from the view's start.
    Start(i64),
    /// From where it stands.
    Current(i64),
    /// From the file's end.
    End(i64),
}

/// It is the group's counter plus a base that all ranks know. So setting it changes only the base, and takes no
/// message unless a rank has added to the counter since.
pub(crate) struct SharedPointer {
    base: u64,
    /// The counter when all ranks last agreed on it.
    known: u64,
    /// Whether this rank has added to it since.
    pub(crate) has_moved: bool,
}

impl SharedPointer {
    pub(crate) fn new(position: u64) -> Self {
        Self { base: position, known: 0, has_moved: false }
    }

    /// Call it only when all ranks know the counter.
    pub(crate) fn set(&mut self, position: u64) {
        self.base = position.wrapping_sub(self.known);
    }
}

impl File {
    /// Where the individual pointer stands.
    pub fn position(&self) -> Result<u64> {
        self.naming("get the position in", || self.check_seekable().map(|()| self.state().pointer))
    }

    /// Where the shared pointer stands.
    pub fn shared_position(&self) -> Result<u64> {
        self.naming("get the shared position in", || self.advance_shared_pointer(0))
    }

    /// Gives its old position.
    pub(crate) fn advance_shared_pointer(&self, etypes: u64) -> Result<u64> {
        let mut state = self.state();
        state.shared.has_moved |= etypes > 0;
        let base = state.shared.base;
        drop(state);
        self.group.fetch_add(etypes).map(|counter| counter.wrapping_add(base))
    }

    /// Tells all ranks the counter, if any `has_moved` it, and gives the position. They must have met just before.
    pub(crate) fn settle_shared_pointer(&self, has_moved: bool) -> Result<u64> {
        let mut counter = [self.state().shared.known];
        if has_moved {
            let read = if self.group.rank() == 0 { self.group.fetch_add(0) } else { Ok(0) };
            counter = [*read.as_ref().unwrap_or(&0)];
            agree(&*self.group, read, &mut counter)?;
        }
        let shared = &mut self.state().shared;
        (shared.known, shared.has_moved) = (counter[0], false);
        Ok(shared.known.wrapping_add(shared.base))
    }

    fn target(&self, to: Seek, current: u64) -> Result<u64> {
        self.check_seekable()?;
        let (from, by) = match to {
            Seek::Start(by) => (0, by),
            Seek::Current(by) => (current, by),
            Seek::End(by) => (self.view().end(self.module.size()?), by),
        };
        from.checked_add_signed(by).filter(|&position| position <= i64::MAX as u64).ok_or_else(
            || {
                let position = i128::from(from) + i128::from(by);
                Error::new(Class::ARG, format_args!("there is no position {position}"))
            },
        )
    }

    /// Moves the individual pointer.
    pub fn seek(&self, to: Seek) -> Result<()> {
        let current = self.state().pointer;
        let target = self.naming("seek in", || self.target(to, current))?;
        self.state().pointer = target;
        Ok(())
    }

    /// Collective. Moves the shared pointer.
    pub fn seek_shared(&self, to: Result<Seek>) -> Result<()> {
        self.naming("seek in", || {
            let (whence, by) = match to {
                Ok(Seek::Start(by)) => (0, by),
                Ok(Seek::Current(by)) => (1, by),
                Ok(Seek::End(by)) => (2, by),
                Err(_) => (0, 0),
            };
            let has_moved = self.state().shared.has_moved;
            let mut values = [same(whence), same(by as u64), [has_moved.into(), 0]];
            let to = agree(&*self.group, to, values.as_flattened_mut())?;
            check_same(&*self.group, &values[0], "whence they seek")?;
            check_same(&*self.group, &values[1], "the offset")?;
            let current = self.settle_shared_pointer(values[2][0] != 0)?;
            let found = if self.group.rank() == 0 { self.target(to, current) } else { Ok(0) };
            let mut target = [*found.as_ref().unwrap_or(&0)];
            agree(&*self.group, found, &mut target)?;
            self.state().shared.set(target[0]);
            Ok(())
        })
    }
}
