//! Non-blocking operations, which own their buffers.

use crate::raw::{self, Completion, Runtime};
use crate::{Owned, Result, Status};

/// A send or receive under way. It owns its buffer, so no use of it, not even
/// [`mem::forget`](std::mem::forget), can expose memory that is in flight.
///
/// Dropping it never blocks: a send goes on, and a receive is cancelled unless it has its message.
#[must_use = "a dropped receive is cancelled"]
pub struct Request<'mpi, D: Owned> {
    runtime: &'mpi Runtime,
    /// Null when the operation is over.
    handle: raw::Request,
    /// How it ended.
    status: raw::Status,
    is_receive: bool,
    /// `None` only while the request is being consumed.
    data: Option<D>,
}

impl<'mpi, D: Owned> Request<'mpi, D> {
    /// A request that is over, or not yet begun.
    pub(crate) fn idle(runtime: &'mpi Runtime, is_receive: bool, data: D) -> Self {
        Self {
            runtime,
            handle: raw::Request::NULL,
            status: raw::Status::EMPTY,
            is_receive,
            data: Some(data),
        }
    }

    /// Starts an operation on the buffer, which `begin` must lend to nothing else.
    /// Returns false if the last one is not over.
    #[inline]
    pub(crate) fn begin(
        &mut self,
        begin: impl FnOnce(&Runtime, &mut D) -> Result<raw::Request>,
    ) -> Result<bool> {
        let runtime = self.runtime;
        let Some(data) = self.idle_data() else {
            return Ok(false);
        };
        self.handle = begin(runtime, data)?;
        Ok(true)
    }

    pub(crate) fn idle_data(&mut self) -> Option<&mut D> {
        self.data.as_mut().filter(|_| self.handle == raw::Request::NULL)
    }

    #[inline]
    pub(crate) fn complete(&mut self, how: Completion) -> Result<Option<Status>> {
        if self.handle != raw::Request::NULL {
            let Some(status) = self.runtime.complete_one(how, &mut self.handle)? else {
                return Ok(None);
            };
            self.status = status;
        }
        Status::checked(self.status).map(Some)
    }

    pub(crate) fn finish(&mut self) -> Result<Status> {
        self.complete(Completion::Wait).map(|status| status.expect("a wait ends with a status"))
    }

    /// Waits for completion, and gives the buffer back.
    pub fn wait(mut self) -> Result<(D, Status)> {
        let status = self.finish()?;
        Ok((self.data.take().expect("only a wait takes the buffer"), status))
    }

    /// Polls once. If this gives a status, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<Option<Status>> {
        self.complete(Completion::Test)
    }

    /// Tries to cancel the operation. Its status then says whether that worked.
    pub fn cancel(&self) -> Result<()> {
        if self.handle == raw::Request::NULL { Ok(()) } else { self.runtime.cancel(self.handle) }
    }
}

impl<D: Owned> Drop for Request<'_, D> {
    fn drop(&mut self) {
        if self.handle != raw::Request::NULL {
            // The handle is live, so neither call can fail.
            if self.is_receive {
                let _ = self.cancel();
            }
            let _ = self.runtime.free_request(&mut self.handle, Box::new(self.data.take()));
        }
    }
}
