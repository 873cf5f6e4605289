//! A message that a matched probe has set aside.

use crate::raw::{self, Buffer, Completion, MessageHandle, Runtime};
use crate::{DataMut, Owned, Request, Result, Status};

/// A message that only this value can receive. Dropping it discards the message.
#[must_use = "a dropped message is discarded"]
pub struct Message<'mpi> {
    runtime: &'mpi Runtime,
    handle: MessageHandle,
    status: Status,
}

impl<'mpi> Message<'mpi> {
    pub(crate) fn new(
        runtime: &'mpi Runtime,
        (handle, status): (MessageHandle, raw::Status),
    ) -> Result<Self> {
        Ok(Self { runtime, handle, status: Status::checked(status)? })
    }

    /// Its source, tag and length.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Receives it into the start of `data`.
    pub fn recv(mut self, data: &mut (impl DataMut + ?Sized)) -> Result<Status> {
        // SAFETY: `data` is borrowed until the wait returns, when the receive is complete.
        let mut request = unsafe { self.runtime.imrecv(&mut self.handle, data.buffer_mut()) }?;
        let status = self.runtime.complete_one(Completion::Wait, &mut request)?;
        Status::checked(status.expect("a wait ends with a status"))
    }

    /// Starts to receive it. The request owns `data`, and gives it back on completion.
    pub fn irecv<D: Owned>(mut self, data: D) -> Result<Request<'mpi, D>> {
        let mut request = Request::idle(self.runtime, true, data);
        // SAFETY: the request keeps the buffer, and shows it to nobody, until the receive is over.
        request.begin(|runtime, data| unsafe {
            runtime.imrecv(&mut self.handle, data.buffer_mut())
        })?;
        Ok(request)
    }
}

impl Drop for Message<'_> {
    fn drop(&mut self) {
        // Receiving none of it lets its sender go on.
        if self.handle != MessageHandle::NULL
            // SAFETY: the buffer is empty.
            && let Ok(mut request) = unsafe { self.runtime.imrecv(&mut self.handle, Buffer::EMPTY) }
        {
            let _ = self.runtime.free_request(&mut request, Box::new(()));
        }
    }
}
