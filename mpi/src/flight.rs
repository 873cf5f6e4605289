//! An operation under way, apart from whoever keeps its buffers alive.

use std::task::{Context, Poll};

use ironrail_core::{Address, Buffer, Completion, Runtime};

use crate::label::Labelled;
use crate::{Data, DataMut, Mode, Result, Status};

/// A future asks to be polled again this many times before it sleeps: an answer that comes within
/// microseconds should not wait for a thread to wake up.
const EAGER_POLLS: u8 = 8;
/// How often each of those polls the transports.
const TESTS_PER_POLL: u32 = 16;

/// Its buffers must stay lent to it until it has completed, or been [released](Self::release).
pub struct Flight<'mpi> {
    pub(crate) runtime: &'mpi Runtime,
    pub(crate) handle: ironrail_core::Request,
    /// How it ended. `None` while it is under way.
    outcome: Option<Result<Status>>,
    labelled: Option<Box<Labelled>>,
    is_receive: bool,
    polls: u8,
}

impl<'mpi> Flight<'mpi> {
    #[inline(always)]
    pub(crate) fn new(runtime: &'mpi Runtime, handle: ironrail_core::Request) -> Self {
        Self { runtime, handle, outcome: None, labelled: None, is_receive: false, polls: 0 }
    }

    /// One that is over, or is a persistent request that has not been started.
    #[inline(always)]
    pub(crate) fn idle(runtime: &'mpi Runtime, handle: ironrail_core::Request) -> Self {
        Self {
            outcome: Some(Status::checked(runtime, ironrail_core::Status::EMPTY)),
            ..Self::new(runtime, handle)
        }
    }

    /// # Safety
    /// See [the type](Self).
    #[inline(always)]
    pub(crate) unsafe fn send<D: Data + ?Sized>(
        runtime: &'mpi Runtime,
        to: Address,
        mode: Mode,
        data: &D,
    ) -> Result<Self> {
        let is_plain = mode == Mode::Standard && !runtime.checks_types();
        if is_plain && data.run().is_some_and(|bytes| runtime.try_send(to, bytes)) {
            return Ok(Self::idle(runtime, ironrail_core::Request::NULL));
        }
        let buffer = data.buffer();
        // SAFETY: `data` is borrowed now, and the caller vouches for later. The flight keeps a copy.
        unsafe {
            let mut labelled =
                runtime.checks_types().then(|| Labelled::outgoing::<D::Value>(&buffer));
            let handle =
                runtime.isend(to, labelled.as_mut().map_or(buffer, |copy| copy.buffer()), mode)?;
            Ok(Self { labelled, ..Self::new(runtime, handle) })
        }
    }

    /// # Safety
    /// See [the type](Self).
    #[inline(always)]
    pub(crate) unsafe fn receive(
        runtime: &'mpi Runtime,
        from: Address,
        data: &mut (impl DataMut + ?Sized),
    ) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            Self::receive_by(runtime, data, |buffer| {
                let usual =
                    buffer.run().and_then(|base| runtime.try_irecv(from, base, buffer.len()));
                usual.map_or_else(|| runtime.irecv(from, buffer), Ok)
            })
        }
    }

    /// # Safety
    /// See [the type](Self).
    #[inline(always)]
    pub(crate) unsafe fn receive_by<D: DataMut + ?Sized>(
        runtime: &'mpi Runtime,
        data: &mut D,
        start: impl FnOnce(Buffer) -> Result<ironrail_core::Request>,
    ) -> Result<Self> {
        let buffer = data.buffer_mut();
        let mut labelled =
            runtime.checks_types().then(|| Labelled::incoming::<D::Value>(buffer.clone()));
        let handle = start(labelled.as_mut().map_or(buffer, |copy| copy.buffer()))?;
        Ok(Self { labelled, is_receive: true, ..Self::new(runtime, handle) })
    }

    pub(crate) fn is_over(&self) -> bool {
        self.outcome.is_some()
    }

    /// Once it is over, this gives the same result every time.
    #[inline]
    pub(crate) fn complete(&mut self, how: Completion) -> Result<Option<Status>> {
        if self.outcome.is_none() {
            let Some(mut status) = self.runtime.complete_one(how, &mut self.handle)? else {
                return Ok(None);
            };
            // SAFETY: the buffer is lent until now.
            let delivered =
                self.labelled.take().map_or(Ok(()), |copy| unsafe { copy.deliver(&mut status) });
            self.outcome = Some(delivered.and_then(|()| Status::checked(self.runtime, status)));
        }
        self.outcome.clone().transpose()
    }

    #[inline]
    pub(crate) fn wait(&mut self) -> Result<Status> {
        self.complete(Completion::Wait).map(|status| status.expect("a wait ends with a status"))
    }

    pub(crate) fn test(&mut self) -> Result<Option<Status>> {
        self.complete(Completion::Test)
    }

    pub(crate) fn poll(&mut self, task: &Context<'_>) -> Poll<Result<Status>> {
        let is_eager = self.polls < EAGER_POLLS;
        for _ in 0..if is_eager { TESTS_PER_POLL } else { 1 } {
            if let Some(outcome) = self.test().transpose() {
                return Poll::Ready(outcome);
            }
        }
        self.polls += u8::from(is_eager);
        if is_eager || !self.runtime.wake_after(self.handle, task.waker()) {
            task.waker().wake_by_ref();
        }
        Poll::Pending
    }

    pub(crate) fn cancel(&self) -> Result<()> {
        if self.is_over() { Ok(()) } else { self.runtime.cancel(self.handle) }
    }

    /// Lets it finish unwatched, unless it is a receive that can still be cancelled. The engine drops
    /// `buffers` when it has.
    #[inline]
    pub(crate) fn release(&mut self, buffers: impl Send + 'static) {
        if self.handle != ironrail_core::Request::NULL {
            // The handle is live, so neither call can fail.
            if self.is_receive {
                let _ = self.cancel();
            }
            let _ = self
                .runtime
                .free_request(&mut self.handle, Box::new((buffers, self.labelled.take())));
        }
    }
}
