//! Files that all ranks of a communicator read and write together.
//!
//! A [`File`] holds values of one type. A rank's *view* picks those that it sees, and offsets count in them. A call
//! whose name ends in `_all` is collective: it joins the ranks' short pieces into long ones, and fails on all ranks
//! or on none.
//!
//! ```
//! use ironrail::datatype::Datatype;
//! use ironrail::datatype_of;
//! use ironrail::file::AccessMode;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("numbers");
//! ironrail::run(|mpi| {
//!     let world = mpi.world();
//!     let (rank, size) = (world.rank(), world.size());
//!     let mut file = world.open_file::<u32>(&path, AccessMode::CREATE | AccessMode::READ_WRITE)?;
//!
//!     // The ranks take the file's values in turn.
//!     let every_nth = Datatype::resized(&datatype_of::<u32>(), 0, 4 * size as isize)?;
//!     file.set_view(4 * u64::from(rank), &every_nth)?;
//!     file.write_all(0, &[rank, rank + size])?;
//!
//!     let mut second = [0];
//!     file.read(1, &mut second)?;
//!     assert_eq!(second, [rank + size]);
//!     file.close()
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;

use std::ffi::CString;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

pub use access::Position;
pub use ironrail_io::{AccessMode, Seek};

use ironrail_core::{ErrorHandler, FileId, Info, OpenFile, Runtime};
use ironrail_datatype::Datatype;
use ironrail_io::{Class, View};

use crate::{Communicator, Mpi, Plain, Result, datatype_of};

/// An open file of `T`s, which must be `#[repr(C)]` and have no padding.
///
/// Closing it, or dropping it, waits for its requests and for all ranks. A drop can only print a failure, so
/// [`close`](Self::close) a file that was written. During a panic it is leaked instead.
pub struct File<'mpi, T: Plain> {
    handle: Handle<'mpi>,
    values: PhantomData<fn(T) -> T>,
}

struct Handle<'mpi> {
    runtime: &'mpi Runtime,
    /// `None` once it is closed.
    open: Option<(FileId, Arc<OpenFile>)>,
}

fn info(hints: &[(&str, &str)]) -> ironrail_io::Result<Info> {
    let text =
        |text: &str| CString::new(text).map_err(|error| ironrail_io::Error::new(Class::ARG, error));
    let mut info = Info::default();
    for (key, value) in hints {
        info.set(&text(key)?, &text(value)?);
    }
    Ok(info)
}

/// The standard's offsets are signed, and no file reaches the largest.
fn signed(offset: u64) -> i64 {
    offset.try_into().unwrap_or(i64::MAX)
}

impl<'mpi> Communicator<'mpi> {
    /// Opens a file on all ranks. Each sees the whole of it at first.
    pub fn open_file<T: Plain>(
        &self,
        path: impl AsRef<Path>,
        mode: AccessMode,
    ) -> Result<File<'mpi, T>> {
        self.open_file_with(path, mode, &[])
    }

    /// The same with hints, such as `("cb_nodes", "4")`.
    pub fn open_file_with<T: Plain>(
        &self,
        path: impl AsRef<Path>,
        mode: AccessMode,
        hints: &[(&str, &str)],
    ) -> Result<File<'mpi, T>> {
        let (runtime, handler) = (self.runtime, Some(ErrorHandler::Return));
        let id = runtime.open_file(self.id, (path.as_ref(), mode), info(hints), handler)?;
        let handle = Handle { runtime, open: Some((id, runtime.file(id)?)) };
        let mut file = File { handle, values: PhantomData };
        file.set_view(0, &datatype_of::<T>())?;
        if mode.contains(AccessMode::APPEND) && !mode.contains(AccessMode::SEQUENTIAL) {
            file.seek(Seek::End(0)).and(file.seek_shared(Seek::End(0)))?;
        }
        Ok(file)
    }
}

impl Mpi {
    /// Deletes a file. Only one rank should.
    pub fn delete_file(&self, path: impl AsRef<Path>) -> Result<()> {
        self.runtime().delete_file(path.as_ref())
    }
}

impl<'mpi, T: Plain> File<'mpi, T> {
    fn open(&self) -> &OpenFile {
        &self.handle.open.as_ref().expect("only closing takes it").1
    }

    /// Collective. From the byte `displacement` on, this rank sees the values that copies of `filetype` pick out, and
    /// both file pointers are at 0. A sequential file's view begins at its shared pointer instead.
    pub fn set_view(&mut self, displacement: u64, filetype: &Datatype) -> Result<()> {
        const { assert!(size_of::<T>() > 0) };
        const { assert!(T::SHAPE.is_dense, "a file's type must be #[repr(C)], with no padding") };
        let is_sequential = self.open().local().mode().contains(AccessMode::SEQUENTIAL);
        let displacement = (!is_sequential).then_some(signed(displacement));
        let view = View::new(size_of::<T>(), filetype.clone());
        self.open().set_view(view.map(|view| (displacement, view, Info::default(), None)), 0)
    }

    /// Collective. The file from the byte `displacement` on, as values of another type: what follows a header, say.
    pub fn into_view<U: Plain>(self, displacement: u64) -> Result<File<'mpi, U>> {
        let mut file = File { handle: self.handle, values: PhantomData };
        file.set_view(displacement, &datatype_of::<U>()).map(|()| file)
    }

    /// Moves this rank's own pointer.
    pub fn seek(&mut self, to: Seek) -> Result<()> {
        Ok(self.open().local().seek(to)?)
    }

    /// Collective. Moves the shared pointer.
    pub fn seek_shared(&mut self, to: Seek) -> Result<()> {
        self.open().seek_shared(Ok(to))
    }

    /// Where this rank's own pointer stands.
    pub fn position(&self) -> Result<u64> {
        Ok(self.open().local().position()?)
    }

    /// Where the shared pointer stands.
    pub fn shared_position(&self) -> Result<u64> {
        Ok(self.open().local().shared_position()?)
    }

    /// The file's length in bytes.
    pub fn size(&self) -> Result<u64> {
        Ok(self.open().local().size()?)
    }

    /// Collective. Cuts or extends the file to so many bytes.
    pub fn set_size(&mut self, bytes: u64) -> Result<()> {
        self.open().set_size(signed(bytes))
    }

    /// Collective. Reserves storage for so many bytes, and extends the file to them.
    pub fn preallocate(&mut self, bytes: u64) -> Result<()> {
        self.open().preallocate(signed(bytes))
    }

    /// Collective. Makes each access atomic against those of other ranks, or not.
    pub fn set_atomic(&mut self, is_atomic: bool) -> Result<()> {
        self.open().set_atomic(self.handle.runtime, is_atomic)
    }

    /// Collective. Adds hints.
    pub fn set_hints(&mut self, hints: &[(&str, &str)]) -> Result<()> {
        self.open().set_hints(info(hints))
    }

    /// The hints that are in effect.
    pub fn hints(&self) -> Vec<(&'static str, String)> {
        self.open().local().effective_hints()
    }

    /// Collective. Brings all ranks' writes to the storage device, and lets each rank see the others'.
    pub fn sync(&mut self) -> Result<()> {
        self.open().sync()
    }

    /// Collective. Also reports the failure of a request that was dropped.
    pub fn close(mut self) -> Result<()> {
        self.handle.close()
    }
}

impl Handle<'_> {
    fn close(&mut self) -> Result<()> {
        self.open.take().map(|(id, _)| id).map_or(Ok(()), |id| self.runtime.close_file(id))
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking()
            && let Err(error) = self.close()
        {
            ironrail_rte::warn(&format!("rank {}: {error}", self.runtime.rank()));
        }
    }
}
