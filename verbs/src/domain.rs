//! Protection domains.

use std::ptr::NonNull;
use std::sync::Arc;

use ironrail_sys::ibv_pd;

use crate::{Context, Result};

/// A set of queue pairs and the memory that they may reach. Clones share it.
#[derive(Clone)]
pub struct ProtectionDomain {
    inner: Arc<Inner>,
}

struct Inner {
    raw: NonNull<ibv_pd>,
    context: Context,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for Inner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Inner {}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: every object in the domain held it, so none is left.
        unsafe { (self.context.library().ibv_dealloc_pd)(self.raw.as_ptr()) };
    }
}

impl ProtectionDomain {
    /// Makes an empty domain.
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: the context is open.
        let raw = unsafe { (context.library().ibv_alloc_pd)(context.raw()) };
        let raw = context.created("ibv_alloc_pd", raw)?;
        let context = context.clone();
        Ok(Self { inner: Arc::new(Inner { raw, context }) })
    }

    /// The device that the domain belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.inner.context
    }

    pub(crate) fn raw(&self) -> *mut ibv_pd {
        self.inner.raw.as_ptr()
    }
}
