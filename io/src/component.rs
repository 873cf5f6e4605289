//! The interface of a component, which moves the bytes of files.

use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ironrail_mca::Scope;

use crate::{AccessMode, Group, Hints, Result};

/// A kind of storage. A file goes to the component of highest priority that accepts its name.
pub trait Component: Send + Sync + 'static {
    /// Lower-case letters and digits that no other component has.
    fn name(&self) -> &'static str;

    /// What it is, in one line.
    fn description(&self) -> &'static str;

    /// The default of `io_<name>_priority`. That of `posix` is 10.
    fn priority(&self) -> i64;

    /// Declares its parameters, and keeps their values. The scope puts `io_<name>_` before each name.
    fn resolve(&mut self, _scope: &mut Scope<'_>) {}

    /// Whether the file is one of its kind, as by a prefix.
    fn accepts(&self, name: &Path) -> bool;

    /// Opens a file for one rank. Rank 0 does so first, and only its mode asks to create or delete the file.
    fn open(&self, name: &Path, mode: AccessMode, hints: &Hints) -> io::Result<Box<dyn Module>>;

    /// A name for the file that holds even if the program changes its working folder.
    fn absolute(&self, name: &Path) -> PathBuf {
        name.into()
    }

    /// Deletes a file.
    fn delete(&self, name: &Path) -> io::Result<()>;
}

/// What the layer should know of an open file. All ranks use rank 0's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Facts {
    /// Whether it is on this host's own disks or in its memory, where a call is cheap.
    pub is_local: bool,
    /// The bytes of a block that two hosts should not write at once.
    pub block_size: usize,
    /// Over how many servers its blocks are dealt, or 0 if that is not known.
    pub stripe_count: u32,
    /// Whether [`Module::write_scattered`] can do anything.
    pub scatters: bool,
}

impl Default for Facts {
    fn default() -> Self {
        Self { is_local: false, block_size: 1 << 20, stripe_count: 0, scatters: false }
    }
}

/// One rank's open file. Several threads may use it at once. No call may call MPI.
pub trait Module: Send + Sync {
    /// All ranks call it together, once each has opened the file.
    fn settle(&mut self, _group: &dyn Group, _hints: &Hints) -> Result<Facts> {
        Ok(Facts::default())
    }

    /// Takes note of hints, at the start and whenever they change.
    fn advise(&self, _hints: &Hints) {}

    /// Fills the buffers in turn with consecutive bytes, and says with how many. It gives 0 only at the file's end.
    fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize>;

    /// Writes some of the buffers' bytes, from the first on, and says how many.
    fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize>;

    /// Deals bytes out to ascending runs that lie close together, if it has a faster way than a call for each.
    /// Whatever others write between the runs meanwhile must survive. After false, the layer writes every run.
    fn write_scattered(&self, _runs: &[Range<u64>], _bytes: &[u8]) -> io::Result<bool> {
        Ok(false)
    }

    /// The file's length.
    fn size(&self) -> io::Result<u64>;

    /// Cuts or extends the file. Only rank 0 is asked.
    fn set_size(&self, size: u64) -> io::Result<()>;

    /// Reserves storage for the first bytes, and extends the file to them. Only rank 0 is asked.
    fn preallocate(&self, size: u64) -> io::Result<()>;

    /// Brings this rank's writes to the storage device.
    fn sync(&self) -> io::Result<()>;

    /// Closes the file, and reports any failure of earlier writes that is known by now.
    fn close(self: Box<Self>) -> io::Result<()>;
}
