//! Put and get, and the checks that every operation passes first.

use ironrail_datatype::{Buffer, Datatype, copy_small};

use crate::regions::runs;
use crate::state::WindowState;
use crate::transfer::{Action, Space, Transfer};
use crate::{Driver, Error, Osc, Result, Window};

/// Some of a target's memory.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    pub(crate) rank: u32,
    displacement: i64,
    count: usize,
    datatype: &'a Datatype,
}

impl<'a> Location<'a> {
    /// `count` elements at a displacement in the target's units; in a dynamic window, at an address.
    pub fn new(rank: u32, displacement: i64, count: usize, datatype: &'a Datatype) -> Self {
        Self { rank, displacement, count, datatype }
    }
}

/// An operation that was not done on the spot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation(pub(crate) u64);

impl WindowState {
    fn check_epoch(&mut self, rank: u32) -> Result<()> {
        if !self.target(rank)?.is_open && !self.epochs.is_all_open {
            return Err(Error::Epoch(
                "no epoch to that target is open; begin one with lock, lock_all, fence or start",
            ));
        }
        self.epochs.is_used = true;
        Ok(())
    }

    /// The location in the target's addresses, if all of it is in the window.
    fn check_bounds(&mut self, at: Location<'_>) -> Result<Buffer> {
        let (is_dynamic, target) = (self.is_dynamic, self.target(at.rank)?);
        let (data, offset) =
            (target.address.data, i128::from(at.displacement) * i128::from(target.address.unit));
        let span = at.datatype.span(at.count).unwrap_or(isize::MIN..isize::MAX);
        let bytes = offset + span.start as i128..offset + span.end as i128;
        let there = Buffer::typed(
            data.start.wrapping_add(offset as u64) as *const u8,
            at.count,
            at.datatype,
        );
        let is_inside = |there: &Buffer| match is_dynamic {
            _ if there.is_empty() => true,
            false => bytes.start >= 0 && bytes.end <= data.len.into(),
            true => {
                target.regions.cover(bytes.start as u64, (bytes.end - bytes.start) as u64)
                    || runs(there, 0)
                        .all(|(address, len)| target.regions.cover(address, len as u64))
            }
        };
        there.filter(is_inside).ok_or(match is_dynamic {
            true => Error::NotAttached(at.rank),
            false => Error::Outside { rank: at.rank, bytes, len: data.len },
        })
    }
}

impl Osc {
    /// Where some bytes of a target are mapped, if an epoch is open and they are in its window.
    #[inline(always)]
    pub(crate) fn mapped(
        &mut self,
        window: Window,
        rank: u32,
        displacement: i64,
        len: usize,
    ) -> Option<*mut u8> {
        let state = self.windows.find(window)?;
        let target =
            state.targets.get(rank).filter(|target| target.is_open || state.epochs.is_all_open)?;
        let offset = u64::try_from(displacement).ok()?.checked_mul(target.address.unit)?;
        if len == 0 || offset.checked_add(len as u64)? > target.mapped.1 {
            return None;
        }
        let address = target.mapped.0 + offset as usize;
        state.epochs.is_used = true;
        Some(address as *mut u8)
    }

    /// Does a [put](Window::put) of one run if that takes only a copy. Otherwise it does nothing
    /// and returns false.
    ///
    /// # Safety
    /// `len` bytes at `source` are readable.
    #[inline(always)]
    pub unsafe fn try_put(
        &mut self,
        window: Window,
        (source, len): (*const u8, usize),
        rank: u32,
        displacement: i64,
    ) -> bool {
        let target = self.mapped(window, rank, displacement, len);
        // SAFETY: the target's bytes are mapped, and the caller vouches for the others.
        target.map(|target| unsafe { copy(source, target, len) }).is_some()
    }

    /// The same for a [get](Window::get).
    ///
    /// # Safety
    /// `len` bytes at `destination` are writable.
    #[inline(always)]
    pub unsafe fn try_get(
        &mut self,
        window: Window,
        (destination, len): (*mut u8, usize),
        rank: u32,
        displacement: i64,
    ) -> bool {
        let target = self.mapped(window, rank, displacement, len);
        // SAFETY: the target's bytes are mapped, and the caller vouches for the others.
        target.map(|target| unsafe { copy(target, destination, len) }).is_some()
    }

    /// Whether an operation has let go of this rank's buffers. It may have [failed](Self::failed_peer).
    pub fn is_complete(&self, operation: Operation) -> bool {
        !self.in_flight.has(|piece| piece.operation == Some(operation) && piece.borrows())
    }
}

/// # Safety
/// Both runs are alive. They may overlap, as an origin's buffer may lie in the window.
#[inline(always)]
unsafe fn copy(source: *const u8, destination: *mut u8, len: usize) {
    // SAFETY: the slices are made only if they are apart.
    unsafe {
        if source.addr().abs_diff(destination.addr()) < len {
            destination.copy_from(source, len);
        } else {
            copy_small(
                std::slice::from_raw_parts_mut(destination, len),
                std::slice::from_raw_parts(source, len),
            );
        }
    }
}

impl Window {
    /// Checks the epoch and the bounds, and gives the location in the target's addresses.
    pub(crate) fn locate(self, driver: &impl Driver, at: Location<'_>) -> Result<Buffer> {
        let found = driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            state.check_epoch(at.rank)?;
            (!state.is_dynamic || at.rank == state.rank).then(|| state.check_bounds(at)).transpose()
        })?;
        found.map_or_else(
            || {
                self.refresh(driver, at.rank)?;
                driver.with(|osc, _| osc.windows.get(self)?.check_bounds(at))
            },
            Ok,
        )
    }

    /// Starts to copy `origin` to the target, which must be as long or longer.
    ///
    /// # Safety
    /// The buffer's memory stays alive and unchanged until the operation [is
    /// complete](Osc::is_complete), or a flush or the end of the epoch has returned.
    pub unsafe fn put(
        self,
        driver: &impl Driver,
        origin: Buffer,
        at: Location<'_>,
    ) -> Result<Option<Operation>> {
        let there = self.locate(driver, at)?;
        match origin.len() {
            len if len > there.len() => Err(Error::Mismatch { origin: len, target: there.len() }),
            0 => Ok(None),
            // SAFETY: the caller's promise is passed on, and `locate` checked the target.
            len => unsafe {
                Transfer::new(self, at.rank, Space::Data, Action::Put, origin, there.slice(0..len))
                    .start(driver)
            },
        }
    }

    /// Starts to copy the target to `origin`, which must be as long or longer.
    ///
    /// # Safety
    /// As for [`put`](Self::put), and until then nothing else uses the memory.
    pub unsafe fn get(
        self,
        driver: &impl Driver,
        origin: Buffer,
        at: Location<'_>,
    ) -> Result<Option<Operation>> {
        let there = self.locate(driver, at)?;
        match there.len() {
            len if len > origin.len() => Err(Error::Mismatch { origin: origin.len(), target: len }),
            0 => Ok(None),
            // SAFETY: the caller's promise is passed on, and `locate` checked the target.
            len => unsafe {
                let here = origin.slice(0..len);
                let done = there
                    .run()
                    .map_or(0, |run| self.get_while_polled(driver, at.rank, run as u64, &here));
                if done == len {
                    return Ok(None);
                }
                let [here, there] = [here, there].map(|buffer| buffer.slice(done..len));
                Transfer::new(self, at.rank, Space::Data, Action::Get, here, there).start(driver)
            },
        }
    }
}
