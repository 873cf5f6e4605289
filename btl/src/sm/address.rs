//! What one rank needs to know to attach to another's segment.

use bytemuck::{Pod, Zeroable};
use rustix::process::geteuid;

use super::segment::Geometry;
use crate::descriptors::Locator;
use crate::host::Host;

/// Two ranks of one circle share memory: they have one host and one user ID.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Circle {
    /// First, so that a circle's bytes begin with its host's.
    host: Host,
    user: u64,
}

impl Circle {
    pub(crate) fn here() -> Self {
        Self { host: Host::here(), user: geteuid().as_raw().into() }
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
    /// Its segment, and the writing end of its doorbell.
    pub(super) files: Locator,
    pub(super) geometry: Geometry,
    pub(super) padding: u32,
}

// Control frames carry it, and the smallest ring takes no more.
const _: () = assert!(size_of::<Address>() <= 128);

impl Address {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }
}
