//! What a rank's PMI requests and output are read from: a descriptor, or for a rank on another host a [`Duplex`].

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Result, read, write};

use super::duplex::Duplex;

/// It never blocks once it is in an [`Epoll`](super::epoll::Epoll).
pub(super) enum Handle {
    Descriptor(OwnedFd),
    Duplex(Duplex),
}

impl Handle {
    /// Returns the bytes that have come, and none at the end.
    pub(super) fn read<'a>(&self, space: &'a mut [MaybeUninit<u8>]) -> Result<&'a [u8]> {
        match self {
            Self::Descriptor(fd) => read(fd, space).map(|(bytes, _)| &*bytes),
            Self::Duplex(duplex) => duplex.read(space),
        }
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<usize> {
        match self {
            Self::Descriptor(fd) => write(fd, bytes),
            Self::Duplex(duplex) => duplex.write(bytes),
        }
    }

    /// Whether its reader has taken most of what was written, or is gone.
    pub(super) fn has_room(&self) -> bool {
        match self {
            Self::Descriptor(fd) => {
                poll(&mut [PollFd::new(fd, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
            }
            Self::Duplex(duplex) => duplex.has_room(),
        }
    }
}

impl From<OwnedFd> for Handle {
    fn from(fd: OwnedFd) -> Self {
        Self::Descriptor(fd)
    }
}

impl From<UnixStream> for Handle {
    fn from(socket: UnixStream) -> Self {
        Self::Descriptor(socket.into())
    }
}
