//! Reads and writes. One is first *prepared*, which checks it and moves its file pointer, and is then run, on any thread.

use std::ops::Range;
use std::sync::atomic::Ordering::Release;
use std::sync::{Arc, PoisonError};

use ironrail_datatype::Buffer;

use crate::agreement::agree;
use crate::independent::Independent;
use crate::tuning::Tuning;
use crate::{AccessMode, Class, Error, File, Hint, Result, View, two_phase};

/// The most bytes of an access that takes less time than handing it to another thread.
const BRIEF: usize = 16 << 10;

/// Which way the bytes go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the file.
    Read,
    /// To the file.
    Write,
}

impl Direction {
    fn verb(self) -> &'static str {
        if self == Self::Read { "read" } else { "write" }
    }
}

/// Where in the view an access begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// At this etype.
    At(i64),
    /// At the individual pointer.
    Individual,
    /// At the shared pointer.
    Shared,
    /// At the shared pointer, after the lower ranks. Preparing such an access is collective.
    Ordered,
}

/// The program's side of an access.
pub enum Data {
    /// Its bytes are the file's.
    Native(Buffer),
    /// It has another representation in the file.
    Converted(Box<dyn Converter>),
}

/// Converts the program's data to or from the file's representation, a stretch at a time and in order.
pub trait Converter: Send {
    /// The bytes of all the data in the file.
    fn file_len(&self) -> usize;

    /// The bytes in the file of the next stretch: as many whole items as fit in `most`, and at least one.
    fn next_len(&self, most: usize) -> usize;

    /// Fills `file` with the next stretch.
    ///
    /// # Safety
    /// The program's memory can be read.
    unsafe fn encode(&mut self, file: &mut [u8]) -> Result<()>;

    /// Stores the whole items of `file`, which is the next stretch or its beginning, and may be changed.
    ///
    /// # Safety
    /// The program's memory can be written.
    unsafe fn decode(&mut self, file: &mut [u8]) -> Result<()>;

    /// The bytes in memory of what has been converted.
    fn converted(&self) -> usize;
}

/// A prepared access.
pub struct Transfer {
    direction: Direction,
    data: Data,
    positions: Range<usize>,
    view: Arc<View>,
    tuning: Arc<Tuning>,
    is_atomic: bool,
}

/// Bytes as they are in the file, and where in a view they go.
pub(crate) struct Stretch<'a> {
    pub(crate) direction: Direction,
    pub(crate) view: &'a View,
    pub(crate) tuning: &'a Tuning,
    pub(crate) positions: Range<usize>,
    pub(crate) data: Buffer,
}

impl Transfer {
    /// Whether it is over sooner than another thread could take it.
    pub fn is_brief(&self) -> bool {
        let is_plain =
            self.tuning.is_local && !self.is_atomic && matches!(self.data, Data::Native(_));
        let is_short = self.positions.len() <= BRIEF;
        is_plain && is_short && self.view.runs(self.positions.clone()).nth(1).is_none()
    }
}

impl File {
    /// Checks an access, and moves its pointer past it.
    pub fn prepare(
        &self,
        direction: Direction,
        position: Position,
        data: Result<Data>,
    ) -> Result<Transfer> {
        self.naming(direction.verb(), || {
            let mut state = self.state();
            let (view, tuning, is_atomic) =
                (state.view.clone(), state.tuning.clone(), state.is_atomic);
            let checked =
                data.and_then(|data| Ok((self.checked_len(direction, &view, &data)?, data)));
            let etypes = checked.as_ref().map_or(0, |(len, _)| (len / view.unit) as u64);
            let (start, (len, data)) = match position {
                Position::At(offset) => {
                    let negative =
                        |_| Error::new(Class::ARG, format_args!("the offset is {offset}"));
                    (self.check_seekable().and(u64::try_from(offset).map_err(negative))?, checked?)
                }
                Position::Individual => (self.check_seekable().map(|()| state.pointer)?, checked?),
                Position::Shared => {
                    let checked = (drop(state), checked?).1;
                    let start = self.advance_shared_pointer(etypes)?;
                    state = self.state();
                    (start, checked)
                }
                Position::Ordered => {
                    drop(state);
                    let placed = self.take_turn(etypes, checked)?;
                    state = self.state();
                    placed
                }
            };
            let positions = view.positions(start, len)?;
            if position == Position::Individual {
                state.pointer += etypes;
            }
            Ok(Transfer { direction, data, positions, view, tuning, is_atomic })
        })
    }

    /// The bytes that the data has in the file.
    fn checked_len(&self, direction: Direction, view: &View, data: &Data) -> Result<usize> {
        let len = match data {
            Data::Native(buffer) => buffer.len(),
            Data::Converted(converter) => converter.file_len(),
        };
        if direction == Direction::Write {
            self.check_writable()?;
            if len > 0 && view.is_empty() {
                return Err(Error::new(Class::IO, "the view's filetype is empty"));
            }
        } else if self.mode.contains(AccessMode::WRITE_ONLY) {
            return Err(Error::new(Class::ACCESS, "it was opened with MPI_MODE_WRONLY"));
        }
        if !len.is_multiple_of(view.unit) {
            let cause =
                format_args!("{len} bytes are not a whole number of etypes of {}", view.unit);
            return Err(Error::new(Class::IO, cause));
        }
        Ok(len)
    }

    /// Gives each rank its start in an ordered access. If any has an error, the pointer stays.
    fn take_turn<T>(&self, etypes: u64, checked: Result<T>) -> Result<(u64, T)> {
        let group = &*self.group;
        let checked = agree(group, checked, &mut [])?;
        let before = group.sum_before(etypes)?;
        let is_last = group.rank() + 1 == group.size();
        let moved = if is_last { self.advance_shared_pointer(before + etypes) } else { Ok(0) };
        let mut start = [*moved.as_ref().unwrap_or(&0)];
        agree(group, moved, &mut start)?;
        Ok((start[0] + before, checked))
    }

    /// Runs an independent access, and gives the bytes of memory that it moved.
    ///
    /// # Safety
    /// The data's memory is lent to the call.
    pub unsafe fn run(&self, transfer: Transfer) -> Result<usize> {
        // SAFETY: the caller's promise is passed on.
        self.naming(transfer.direction.verb(), || unsafe { self.run_alone(transfer) })
    }

    unsafe fn run_alone(&self, transfer: Transfer) -> Result<usize> {
        let is_locked = transfer.is_atomic && !transfer.positions.is_empty();
        let _turn =
            is_locked.then(|| self.atomic_turn.lock().unwrap_or_else(PoisonError::into_inner));
        if is_locked {
            self.group.lock(transfer.direction == Direction::Write)?;
        }
        let most = transfer.tuning.limits(transfer.direction).staging;
        // SAFETY: the caller's promise is passed on.
        let outcome = unsafe {
            self.in_stretches(transfer, most, |stretch, _| Ok((self.move_alone(&stretch?)?, false)))
        };
        if is_locked { self.group.unlock().and(outcome) } else { outcome }
    }

    /// Collective. Like [`run`](Self::run), with what preparing the access gave.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    pub unsafe fn run_collective(
        &self,
        direction: Direction,
        transfer: Result<Transfer>,
    ) -> Result<usize> {
        let group = &*self.group;
        let (tuning, is_atomic) = match &transfer {
            Ok(transfer) => (transfer.tuning.clone(), transfer.is_atomic),
            Err(_) => {
                let state = self.state();
                (state.tuning.clone(), state.is_atomic)
            }
        };
        if is_atomic || group.size() == 1 || tuning.limits(direction).buffers == Some(false) {
            // SAFETY: the caller's promise is passed on.
            return agree(
                group,
                transfer.and_then(|transfer| unsafe { self.run(transfer) }),
                &mut [],
            );
        }
        let round = |stretch: Result<Stretch<'_>>, has_more: bool| {
            // SAFETY: the caller's promise is passed on.
            let moved = unsafe { two_phase::run(self, &tuning, stretch.as_ref().ok()) };
            let mut more = [has_more.into()];
            let moved = stretch.and_then(|_| self.naming(direction.verb(), || moved));
            agree(group, moved, &mut more).map(|moved| (moved, more[0] != 0))
        };
        let most = tuning.effective[Hint::CbBufferSize] as usize;
        match transfer {
            // SAFETY: likewise.
            Ok(transfer) => unsafe { self.in_stretches(transfer, most, round) },
            Err(error) => round(Err(error), false).map(|_| 0),
        }
    }

    /// Has `step` move the data: all at once if it is native, and else about `most` bytes at a time. A step is told of
    /// any error and whether this rank has more. It gives the bytes moved, and whether it must be called again anyway.
    unsafe fn in_stretches(
        &self,
        transfer: Transfer,
        most: usize,
        mut step: impl FnMut(Result<Stretch<'_>>, bool) -> Result<(usize, bool)>,
    ) -> Result<usize> {
        let Transfer { direction, data, mut positions, view, tuning, .. } = transfer;
        let stretch =
            |positions, data| Stretch { direction, view: &view, tuning: &tuning, positions, data };
        let mut converter = match data {
            Data::Native(data) => {
                let data = data.slice(0..positions.len());
                let (moved, mut goes_on) = step(Ok(stretch(positions, data)), false)?;
                while goes_on {
                    (_, goes_on) = step(Ok(stretch(0..0, Buffer::EMPTY)), false)?;
                }
                return Ok(moved);
            }
            Data::Converted(converter) => converter,
        };
        let mut decoded = Ok(());
        loop {
            let len = if positions.is_empty() { 0 } else { converter.next_len(most) };
            let offset = if len == 0 { 0 } else { view.offset_of(positions.start) };
            let mut staging = decoded.and_then(|()| self.pool.take(len, offset));
            if let (Ok(bytes), Direction::Write, 1..) = (&mut staging, direction, len) {
                // SAFETY: the caller vouches for the memory.
                staging = unsafe { converter.encode(bytes) }.and(staging);
            }
            let here = positions.start..positions.start + len;
            positions.start = here.end;
            let given = staging.as_mut().map_err(|error| error.clone());
            let given = given.map(|bytes| stretch(here, Buffer::bytes(bytes.base(), len)));
            // After a read there is always one more step, in which all ranks hear of a failure to convert.
            let decodes = direction == Direction::Read && len > 0;
            let has_more = decodes || !positions.is_empty();
            let (moved, goes_on) = step(given, has_more)?;
            decoded = match decodes {
                // SAFETY: the caller vouches for the memory.
                true => unsafe { converter.decode(&mut staging?[..moved]) },
                false => Ok(()),
            };
            if moved < len {
                positions.start = positions.end;
            }
            if !has_more && !goes_on {
                return Ok(converter.converted());
            }
        }
    }

    fn independent(&self, direction: Direction, tuning: &Tuning) -> Independent<'_> {
        Independent { module: &*self.module, pool: &self.pool, limits: tuning.limits(direction) }
    }

    /// # Safety
    /// The data, which is as long as the runs together, can be read.
    pub(crate) unsafe fn write_runs(
        &self,
        tuning: &Tuning,
        runs: impl Iterator<Item = Range<u64>>,
        data: &Buffer,
    ) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        let written = unsafe { self.independent(Direction::Write, tuning).write(runs, data) };
        // Afterwards, or another thread's sync could clear it too soon.
        self.is_dirty.store(true, Release);
        written
    }

    /// # Safety
    /// The stretch's memory is lent to the call.
    pub(crate) unsafe fn move_alone(&self, stretch: &Stretch<'_>) -> Result<usize> {
        let Stretch { direction, view, tuning, positions, data } = stretch;
        if positions.is_empty() {
            return Ok(0);
        }
        let runs = view.runs(positions.clone());
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match direction {
                Direction::Read => self.independent(*direction, tuning).read(runs, data),
                Direction::Write => self.write_runs(tuning, runs, data).map(|()| data.len()),
            }
        }
    }
}
