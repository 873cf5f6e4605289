//! What one rank needs to know to attach to another's segment.

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;

use super::segment::Geometry;
use crate::descriptors::FileLocator;
use crate::host::ShmDomain;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Address {
    pub(super) domain: ShmDomain,
    /// A random number that opens the segment, which proves that the right one was found.
    pub(super) secret: u64,
    /// Where the owner has the secret, for trying cross-memory attach; 0 if it has that off.
    pub(super) secret_address: u64,
    /// Its segment, and the writing end of its doorbell.
    pub(super) files: FileLocator,
    pub(super) geometry: Geometry,
    pub(super) padding: u32,
}

pin_layout!(Address, size = 120, {
    domain: 0, secret: 32, secret_address: 40, files: 48, geometry: 104, padding: 116,
});

// Control frames carry it, and the smallest ring takes no more.
const _: () = assert!(size_of::<Address>() <= 128);

impl Address {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }
}
