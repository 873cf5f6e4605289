//! Completion channels: how a thread sleeps until a completion arrives.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use ironrail_sys::ibv_comp_channel;

use crate::{Context, Error, Result};

/// A descriptor that becomes readable when an [armed](crate::CompletionQueue::arm) queue gets a
/// completion. Clones share it.
///
/// To miss nothing: drain the channel, arm the queue, poll the queue, and only then sleep.
#[derive(Clone)]
pub struct CompletionChannel {
    inner: Arc<Inner>,
}

struct Inner {
    raw: NonNull<ibv_comp_channel>,
    context: Context,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for Inner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Inner {}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: every queue on the channel held it, so none is left.
        unsafe { (self.context.library().ibv_destroy_comp_channel)(self.raw.as_ptr()) };
    }
}

impl CompletionChannel {
    /// Makes a channel.
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: the context is open.
        let raw = unsafe { (context.library().ibv_create_comp_channel)(context.raw()) };
        let raw = context.created("ibv_create_comp_channel", raw)?;
        let channel = Self { inner: Arc::new(Inner { raw, context: context.clone() }) };
        context.set_nonblocking(channel.as_fd().as_raw_fd())?;
        Ok(channel)
    }

    /// Takes all notifications without waiting, and counts them. Each one disarmed its queue.
    pub fn drain(&self) -> Result<usize> {
        let context = self.context();
        let library = context.library();
        let (mut queue, mut unused) = (ptr::null_mut(), ptr::null_mut());
        let mut count = 0;
        // SAFETY: the channel is alive and both outputs are valid for writing.
        while unsafe { (library.ibv_get_cq_event)(self.raw(), &mut queue, &mut unused) } == 0 {
            // SAFETY: destroying the queue waits for this acknowledgement.
            unsafe { (library.ibv_ack_cq_events)(queue, 1) };
            count += 1;
        }
        let cause = io::Error::last_os_error();
        match cause.kind() {
            io::ErrorKind::WouldBlock => Ok(count),
            _ => Err(Error::call("ibv_get_cq_event", context.name(), cause)),
        }
    }

    pub(crate) fn context(&self) -> &Context {
        &self.inner.context
    }

    pub(crate) fn raw(&self) -> *mut ibv_comp_channel {
        self.inner.raw.as_ptr()
    }
}

impl AsFd for CompletionChannel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the channel.
        unsafe { BorrowedFd::borrow_raw((*self.raw()).fd) }
    }
}
