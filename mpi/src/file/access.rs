//! Reading and writing.

use ironrail_core::{Buffer, FileAccess};
use ironrail_io::Direction::{self, Read, Write};

use super::{File, signed};
use crate::flight::Flight;
use crate::{Data, DataMut, Owned, Plain, Request, Result};

/// Where in the view an access begins. A number stands for [`At`](Self::At).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// After so many values.
    At(u64),
    /// At this rank's own pointer, which moves past the access.
    Own,
    /// At the pointer that all ranks share, likewise. In a collective call the ranks come in their order, and even
    /// starting one waits for all.
    Shared,
}

impl From<u64> for Position {
    fn from(offset: u64) -> Self {
        Self::At(offset)
    }
}

impl Position {
    fn alone(self, direction: Direction) -> FileAccess {
        let position = match self {
            Self::At(offset) => ironrail_io::Position::At(signed(offset)),
            Self::Own => ironrail_io::Position::Individual,
            Self::Shared => ironrail_io::Position::Shared,
        };
        FileAccess { direction, position, is_collective: false }
    }

    fn together(self, direction: Direction) -> FileAccess {
        let mut access = FileAccess { is_collective: true, ..self.alone(direction) };
        if self == Self::Shared {
            access.position = ironrail_io::Position::Ordered;
        }
        access
    }
}

impl<'mpi, T: Plain> File<'mpi, T> {
    /// Gives the number of whole values that were moved.
    ///
    /// # Safety
    /// The buffer may be used in the access's direction during the call.
    unsafe fn access(&self, access: FileAccess, buffer: Buffer) -> Result<usize> {
        // SAFETY: the caller's promise is passed on.
        Ok(unsafe { self.open().access(access, Ok(ironrail_io::Data::Native(buffer))) }?
            / size_of::<T>())
    }

    fn start<D: Owned>(&self, access: FileAccess, data: D) -> Result<Request<'mpi, D>> {
        Request::begin(data, |data| {
            // SAFETY: the request owns the buffer, and shows it to nobody until the access is over.
            let handle = unsafe {
                self.open().start(access, Ok(ironrail_io::Data::Native(data.buffer_mut())))
            }?;
            Ok(Flight::new(self.handle.runtime, handle))
        })
    }

    /// Reads, and gives the number of values. It is less than was asked for only at the file's end.
    pub fn read<D: DataMut<Value = T> + ?Sized>(
        &self,
        from: impl Into<Position>,
        data: &mut D,
    ) -> Result<usize> {
        // SAFETY: the data is borrowed, and takes any bits.
        unsafe { self.access(from.into().alone(Read), data.buffer_mut()) }
    }

    /// Writes.
    pub fn write<D: Data<Value = T> + ?Sized>(
        &self,
        to: impl Into<Position>,
        data: &D,
    ) -> Result<()> {
        // SAFETY: the data is borrowed.
        unsafe { self.access(to.into().alone(Write), data.buffer()) }.map(drop)
    }

    /// Collective. Like [`read`](Self::read).
    pub fn read_all<D: DataMut<Value = T> + ?Sized>(
        &mut self,
        from: impl Into<Position>,
        data: &mut D,
    ) -> Result<usize> {
        // SAFETY: as in `read`.
        unsafe { self.access(from.into().together(Read), data.buffer_mut()) }
    }

    /// Collective. Like [`write`](Self::write).
    pub fn write_all<D: Data<Value = T> + ?Sized>(
        &mut self,
        to: impl Into<Position>,
        data: &D,
    ) -> Result<()> {
        // SAFETY: as in `write`.
        unsafe { self.access(to.into().together(Write), data.buffer()) }.map(drop)
    }

    /// Starts a read, which goes on while the program computes. The request is also a future, and its status counts
    /// the values.
    pub fn iread<D: Owned<Value = T>>(
        &self,
        from: impl Into<Position>,
        data: D,
    ) -> Result<Request<'mpi, D>> {
        self.start(from.into().alone(Read), data)
    }

    /// Starts a write. If the request is dropped, the next sync or close reports its failure.
    pub fn iwrite<D: Owned<Value = T>>(
        &self,
        to: impl Into<Position>,
        data: D,
    ) -> Result<Request<'mpi, D>> {
        self.start(to.into().alone(Write), data)
    }

    /// Collective. Like [`iread`](Self::iread).
    pub fn iread_all<D: Owned<Value = T>>(
        &mut self,
        from: impl Into<Position>,
        data: D,
    ) -> Result<Request<'mpi, D>> {
        self.start(from.into().together(Read), data)
    }

    /// Collective. Like [`iwrite`](Self::iwrite).
    pub fn iwrite_all<D: Owned<Value = T>>(
        &mut self,
        to: impl Into<Position>,
        data: D,
    ) -> Result<Request<'mpi, D>> {
        self.start(to.into().together(Write), data)
    }
}
