//! What one rank needs to know to attach to another's segment.

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use ironrail_rte::Rank;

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
    /// The number by which the reader of this address knows its owner.
    pub(super) rank: u32,
    /// Non-zero if its shared queue has a [lock](super::queue_lock).
    pub(super) is_robust: u32,
}

pin_layout!(Address, size = 128, {
    domain: 0, secret: 32, secret_address: 40, files: 48, geometry: 104, rank: 120,
    is_robust: 124,
});

impl Address {
    pub(super) fn rank(&self) -> Rank {
        Rank(self.rank)
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }
}
