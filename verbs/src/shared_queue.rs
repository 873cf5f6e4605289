//! Shared receive queues.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use ironrail_sys::{IBV_SRQ_LIMIT, ibv_post_srq_recv, ibv_srq, ibv_srq_attr, ibv_srq_init_attr};

use crate::work::post_receives;
use crate::{ProtectionDomain, Result, Segment};

/// Receive buffers that many connections draw from. Clones share it.
#[derive(Clone)]
pub struct SharedReceiveQueue {
    inner: Arc<Inner>,
}

struct Inner {
    raw: NonNull<ibv_srq>,
    domain: ProtectionDomain,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for Inner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Inner {}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: every queue pair that used the queue held it, so none is left.
        unsafe { (self.domain.context().library().ibv_destroy_srq)(self.raw.as_ptr()) };
    }
}

impl SharedReceiveQueue {
    /// Makes a queue with room for at least `depth` buffers.
    pub fn new(domain: &ProtectionDomain, depth: u32) -> Result<Self> {
        let context = domain.context();
        let mut attributes = ibv_srq_init_attr::default();
        attributes.attr.max_wr = depth;
        attributes.attr.max_sge = 1;
        // SAFETY: the domain is alive and `attributes` is valid for writing.
        let raw = unsafe { (context.library().ibv_create_srq)(domain.raw(), &mut attributes) };
        let raw = context.pinned("ibv_create_srq", raw)?;
        Ok(Self { inner: Arc::new(Inner { raw, domain: domain.clone() }) })
    }

    /// Posts buffers, each with the identifier for its completion, at one doorbell for every 32.
    /// After an error some of them may have been posted.
    ///
    /// # Safety
    ///
    /// Nothing else uses a buffer until its completion is polled or the queue is destroyed.
    #[inline]
    pub unsafe fn post(&self, buffers: impl IntoIterator<Item = (u64, Segment)>) -> Result<()> {
        // SAFETY: the queue is alive, the chain is valid, and the caller vouches for the buffers.
        let post = |first| unsafe { ibv_post_srq_recv(self.raw(), first, &mut ptr::null_mut()) };
        let status = post_receives(buffers, post);
        self.domain().context().check("ibv_post_srq_recv", status)
    }

    /// Asks for one [`Event`](crate::Event) when a message leaves fewer than `limit` buffers.
    pub fn arm(&self, limit: u32) -> Result<()> {
        let context = self.domain().context();
        let mut attributes = ibv_srq_attr { srq_limit: limit, ..Default::default() };
        let modify = context.library().ibv_modify_srq;
        // SAFETY: the queue is alive and `attributes` is valid for writing.
        let status = unsafe { modify(self.raw(), &mut attributes, IBV_SRQ_LIMIT as _) };
        context.check("ibv_modify_srq", status)
    }

    #[inline]
    pub(crate) fn domain(&self) -> &ProtectionDomain {
        &self.inner.domain
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut ibv_srq {
        self.inner.raw.as_ptr()
    }
}
