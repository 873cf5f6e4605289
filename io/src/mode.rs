//! How a file is opened.

use crate::{Class, Error, Result};

bitflags::bitflags! {
    /// The standard's access modes, with their values in its ABI.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AccessMode: u32 {
        /// The file pointers begin at the end.
        const APPEND = 1;
        /// The file is made if it is not there.
        const CREATE = 2;
        /// Closing the file deletes it.
        const DELETE_ON_CLOSE = 4;
        /// With [`CREATE`](Self::CREATE), a file that is there already is an error.
        const EXCLUSIVE = 8;
        /// It is only read.
        const READ_ONLY = 16;
        /// It is read and written.
        const READ_WRITE = 32;
        /// Only the shared pointer is used.
        const SEQUENTIAL = 64;
        /// Nobody else has it open.
        const UNIQUE_OPEN = 128;
        /// It is only written.
        const WRITE_ONLY = 256;
    }
}

impl AccessMode {
    /// Whether it allows writing.
    pub fn writes(self) -> bool {
        self.intersects(Self::READ_WRITE | Self::WRITE_ONLY)
    }

    pub(crate) fn check(self) -> Result<()> {
        let ways = self & (Self::READ_ONLY | Self::READ_WRITE | Self::WRITE_ONLY);
        let fault = if !Self::all().contains(self) {
            "the access mode has a bit that is no MPI_MODE_ of files"
        } else if ways.bits().count_ones() != 1 {
            "the access mode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
        } else if !self.writes() && self.intersects(Self::CREATE | Self::EXCLUSIVE) {
            "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL"
        } else if self.contains(Self::READ_WRITE | Self::SEQUENTIAL) {
            "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL"
        } else {
            return Ok(());
        };
        Err(Error::new(Class::AMODE, fault))
    }
}
