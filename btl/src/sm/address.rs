//! What one rank needs to know to attach to another's segment.

use std::{fs, io};

use bytemuck::{Pod, Zeroable};
use rustix::process::{DumpableBehavior, dumpable_behavior, geteuid};

use super::segment::Geometry;
use crate::host::{Host, namespace};

/// Two ranks of one circle can open each other's descriptors.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Circle {
    /// First, so that a circle's bytes begin with its host's.
    host: Host,
    pid_namespace: u64,
    user: u64,
}

impl Circle {
    pub(crate) fn here() -> io::Result<Self> {
        if dumpable_behavior()? != DumpableBehavior::Dumpable {
            return Err(io::Error::other("the process is not dumpable, so peers cannot attach"));
        }
        Ok(Self {
            host: Host::here()?,
            pid_namespace: namespace("pid"),
            user: geteuid().as_raw().into(),
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Address {
    pub(super) circle: Circle,
    /// A random number that opens the segment, which proves that the right one was found.
    pub(super) token: u64,
    /// Where the owner has the token, for trying cross-memory attach; 0 if it has that off.
    pub(super) token_address: u64,
    pub(super) geometry: Geometry,
    pub(super) pid: i32,
    pub(super) segment_fd: i32,
    pub(super) doorbell_fd: i32,
}

impl Address {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }

    /// Opens one of the owner's descriptors.
    pub(super) fn open(&self, fd: i32) -> io::Result<fs::File> {
        use std::os::unix::fs::OpenOptionsExt;
        let path = format!("/proc/{}/fd/{fd}", self.pid);
        let opened =
            fs::File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path);
        opened.map_err(|error| io::Error::new(error.kind(), format!("{path}: {error}")))
    }
}
