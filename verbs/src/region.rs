//! Memory regions: memory that is pinned and known to the adapter.

use std::ptr::NonNull;

use ironrail_sys::*;

use crate::{ProtectionDomain, Result};

bitflags::bitflags! {
    /// What may be done to a region besides reading it locally.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Access: u32 {
        /// Receives, reads and atomics may put their results here.
        const LOCAL_WRITE = IBV_ACCESS_LOCAL_WRITE;
        /// Peers may read. This alone is possible on read-only memory.
        const REMOTE_READ = IBV_ACCESS_REMOTE_READ;
        /// Peers may write. Includes `LOCAL_WRITE`, as verbs demands.
        const REMOTE_WRITE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE;
        /// Peers may use atomics. Includes `LOCAL_WRITE`, as verbs demands.
        const REMOTE_ATOMIC = IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_LOCAL_WRITE;
        /// The adapter's accesses may pass one another on the bus, so only a completion shows that the data
        /// is there. A device or kernel that cannot do that ignores it.
        const RELAXED_ORDERING = IBV_ACCESS_RELAXED_ORDERING;
    }
}

/// Names a region in this side's work requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalKey(pub u32);

/// Names a region in a peer's work requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemoteKey(pub u32);

/// The registration of memory that something else owns. See also [`Buffer`](crate::Buffer).
pub struct MemoryRegion {
    raw: NonNull<ibv_mr>,
    local_key: LocalKey,
    remote_key: RemoteKey,
    domain: ProtectionDomain,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for MemoryRegion {}
// SAFETY: as for `Send`.
unsafe impl Sync for MemoryRegion {}

impl Drop for MemoryRegion {
    fn drop(&mut self) {
        // SAFETY: the region is registered, and this is its only owner.
        unsafe { (self.domain.context().library().ibv_dereg_mr)(self.raw.as_ptr()) };
    }
}

impl MemoryRegion {
    /// Pins and registers `len` bytes at `start`.
    ///
    /// # Safety
    ///
    /// The memory stays mapped until the region is dropped. Until then a peer with the key can do
    /// what `access` allows at any moment, so no reference may cover bytes that a peer changes.
    pub unsafe fn new(
        domain: &ProtectionDomain,
        start: *const u8,
        len: usize,
        access: Access,
    ) -> Result<Self> {
        let context = domain.context();
        let register = context.library().ibv_reg_mr_iova2;
        // SAFETY: the domain is alive, and the caller vouches for the memory.
        let raw =
            unsafe { register(domain.raw(), start as *mut _, len, start as u64, access.bits()) };
        let raw = context.pinned("ibv_reg_mr", raw)?;
        // SAFETY: the region was just made.
        let region = unsafe { raw.as_ref() };
        Ok(Self {
            raw,
            local_key: LocalKey(region.lkey),
            remote_key: RemoteKey(region.rkey),
            domain: domain.clone(),
        })
    }

    /// The key for this side's work requests.
    #[inline]
    pub fn local_key(&self) -> LocalKey {
        self.local_key
    }

    /// The key to give to peers.
    #[inline]
    pub fn remote_key(&self) -> RemoteKey {
        self.remote_key
    }
}
